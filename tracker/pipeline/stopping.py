"""The first SIGINT or SIGTERM asks for a clean stop; the second ends the process at once."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def stop_on_signals() -> Iterator[Event]:
    """An event that the first signal sets. For the main thread only."""
    stop = Event()

    def on_signal(number: int, frame: object) -> None:
        # The default action needs no interpreter, so it also ends a process that is stuck in a kernel.
        for each in _SIGNALS:
            signal.signal(each, signal.SIG_DFL)
        stop.set()

    previous = {number: signal.signal(number, on_signal) for number in _SIGNALS}
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
