"""The first SIGINT or SIGTERM asks for a clean stop; the second ends the process at once."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_ECHO_S = 0.05
"""A signal this soon after the first is the same one: `timeout` signals its child, and then its group."""


@contextmanager
def stop_on_signals(event: Event | None = None) -> Iterator[Event]:
    """An event that the first signal sets. For the main thread only."""
    stop = event or Event()

    def on_signal(number: int, frame: object) -> None:
        for each in _SIGNALS:
            signal.signal(each, lambda *_: None)
        Thread(target=stop.set).start()  # this handler may have interrupted a holder of the event's lock
        time.sleep(_ECHO_S)
        # The default action needs no interpreter, so it also ends a process that is stuck in a kernel.
        for each in _SIGNALS:
            signal.signal(each, signal.SIG_DFL)

    previous = {number: signal.signal(number, on_signal) for number in _SIGNALS}
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            if signal.getsignal(number) is on_signal:  # otherwise the next signal is the second
                signal.signal(number, handler)
