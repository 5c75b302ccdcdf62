"""Published records back into sinks, with an exact count of the windows that did not arrive."""

import time
from collections.abc import Sequence
from contextlib import closing
from threading import Event
from typing import Literal

import msgspec

from sources.wire.receiver import Receiver
from tracker.pipeline.changes import picker
from tracker.pipeline.delivery import Delivery
from tracker.results import Results
from tracker.results.decoding import decode
from tracker.results.records import SCHEMA, Counters, End, Header, Message, Signal, Status, Track, Window
from tracker.sink import Sink

_STATUS_WAIT_S = 2.0
_MISSED_NOTICE_S = 10.0
_SILENCE_S = 5.0
"""A publisher sends a status each second, so one that is silent for this long is frozen or cut off."""
_KNOWN_PREFIXES = tuple(
    b'{"type":"%s"' % name for name in (b"window", b"track", b"signal", b"status", b"end")
)


class Ledger:
    """Counts one run's missed windows: at once from holes in their indices, and exactly at each status.

    What was published before the subscriber joined is not counted as missed.
    """

    def __init__(self, every_window: bool) -> None:
        self.missed = 0
        self._every_window = every_window
        self._received = 0
        self._before_joining: int | None = None
        self._next_index: dict[str, int] = {}

    def note(self, window: Window) -> None:
        self._received += 1
        hole = window.window_index - self._next_index.get(window.channel, window.window_index)
        if hole > 0 and self._every_window and not {"gap", "retuned"}.intersection(window.flags):
            self.missed += hole
        self._next_index[window.channel] = window.window_index + 1

    def reconcile(self, counters: Counters) -> None:
        absent = counters.windows_emitted - self._received
        if self._before_joining is None:
            self._before_joining = absent - self.missed
        self.missed = max(self.missed, absent - self._before_joining)


class Subscription:
    """Follows a publisher until its `end`, through restarts that sent none.

    follow     go on after an `end` too, and wait for the next run
    timeout_s  fail when a publisher that was heard has been gone for this long
    windows    end after this many window records
    """

    def __init__(
        self,
        receiver: Receiver,
        sinks: Sequence[Sink],
        *,
        stop: Event,
        emit: Literal["all", "changes"] = "all",
        follow: bool = False,
        timeout_s: float = float("inf"),
        windows: int | None = None,
    ) -> None:
        self._receiver, self._say, self._stop = receiver, receiver.notices.say, stop
        self._delivery = Delivery(sinks, stop)
        self._pick = picker(emit)
        self._follow, self._timeout_s, self._windows_left = follow, timeout_s, windows
        self._run_id: str | None = None
        self._ledger = Ledger(True)
        self._missed_in_past_runs = self._missed_said = 0
        self._held: list[Message] = []
        self._counters, self._elapsed_s = Counters(), 0.0  # the publisher's, as last told
        self._end: End | None = None
        self._in_interlude = True
        self._held_since = self._notice_due = time.monotonic()

    def run(self) -> None:
        """Raises RuntimeError if the publisher failed or vanished, once the sinks have been finished."""
        with closing(self._delivery):
            self._delivery.announce()
            vanished = not self._receive()
            self._relay(self._held, patient=False)
            end = self._end or self._own_end("failed" if vanished else "stopped")
            end.counters.records_missed = self._missed()
            self._delivery.finish(end)
        if self._delivery.error:
            raise self._delivery.error
        if vanished:
            raise RuntimeError(
                f"{self._receiver.endpoint} has been gone for {self._timeout_s:g} s and no end arrived; "
                "--follow waits for it for ever"
            )
        if end.reason == "failed":
            raise RuntimeError("the publisher's run failed; its own log names the cause")

    def _receive(self) -> bool:
        """False if the publisher has gone for good."""
        seen_at = heard_at = float("inf")
        while not (self._end or self._stop.is_set()):
            messages = self._receiver.receive().messages
            now = time.monotonic()
            if messages or (self._run_id and self._receiver.connected):
                seen_at = now
            elif now - seen_at > self._timeout_s:
                return False
            if not self._held:
                self._held_since = now
            decoded = [message for frames in messages if (message := self._parse(frames[0]))]
            self._relay(self._held + decoded, patient=now - self._held_since < _STATUS_WAIT_S)
            if messages:
                heard_at = now
            elif not self._receiver.connected or now - heard_at > _SILENCE_S:
                self._begin_interlude(None)
        return True

    def _begin_interlude(self, end: End | None) -> None:
        if not self._in_interlude:
            self._in_interlude = True
            self._delivery.interlude(end)

    def _parse(self, frame: bytes) -> Message | None:
        try:
            return decode(frame, Message)
        except (msgspec.DecodeError, ValueError, RecursionError):
            if not frame.startswith(b'{"type":"'):
                self._say(
                    f"{self._receiver.endpoint} sent something other than results; for samples use `run`"
                )
            elif frame.startswith(_KNOWN_PREFIXES):
                self._say("dropped a malformed record")
            return None

    def _relay(self, messages: list[Message], patient: bool) -> None:
        """Pass messages on. While `patient`, those of a new run wait for a status to tell its settings."""
        self._held = []
        news: list[Window | Track | Signal] = []
        for number, message in enumerate(messages):
            if message.run_id != self._run_id or not isinstance(message, Window | Track | Signal):
                self._write(news)
                news = []
            if self._end:
                return
            if message.run_id != self._run_id and not self._join(messages[number:], patient):
                self._held = messages[number:]
                return
            self._in_interlude = False
            if isinstance(message, Status | End):
                self._take_stock(message)
            elif not isinstance(message, Header):
                news.append(message)
                if isinstance(message, Window) and self._is_last(message):
                    self._write(news)
                    self._end = self._own_end("finished")
                    return
        self._write(news)

    def _join(self, messages: list[Message], patient: bool) -> bool:
        run_id = messages[0].run_id
        own = [message for message in messages if message.run_id == run_id]
        status = next((message for message in own if isinstance(message, Status)), None)
        if status is None and patient and not any(isinstance(message, End) for message in own):
            return False
        if self._run_id:
            self._say("the publisher has restarted, so track ids start again", 60)
        self._run_id = run_id
        self._missed_in_past_runs += self._ledger.missed
        self._ledger = Ledger(every_window=status is None or status.emit == "all")
        unknown = Header(schema=SCHEMA, run_id=run_id, version="", source={}, settings={})
        self._delivery.start(_header_of(status) if status else unknown)
        return True

    def _is_last(self, window: Window) -> bool:
        self._ledger.note(window)
        if self._windows_left is not None:
            self._windows_left -= 1
        return self._windows_left == 0

    def _write(self, news: list[Window | Track | Signal]) -> None:
        if not news:
            return
        try:
            results = Results.from_records(news)
        except (ValueError, OverflowError):  # well-formed JSON with an impossible number or date
            if len(news) == 1:
                self._say("dropped a malformed record")
            else:
                for message in news:
                    self._write([message])
            return
        self._delivery.write(results, self._pick(results), time.monotonic())

    def _take_stock(self, message: Status | End) -> None:
        self._counters, self._elapsed_s = message.counters, message.elapsed_s
        self._ledger.reconcile(message.counters)
        message.counters.records_missed, missed = self._ledger.missed, self._missed()
        if missed > self._missed_said and (isinstance(message, End) or time.monotonic() > self._notice_due):
            self._say(f"missed {missed - self._missed_said:,} window records: this listener fell behind", 60)
            self._missed_said, self._notice_due = missed, time.monotonic() + _MISSED_NOTICE_S
        if isinstance(message, Status):
            self._delivery.revise(_header_of(message))
            self._delivery.status(message)
        elif self._follow:
            self._say(f"the run has ended ({message.reason}); waiting for the next", 60)
            self._begin_interlude(message)
        else:
            self._end = message

    def _missed(self) -> int:
        return self._missed_in_past_runs + self._ledger.missed

    def _own_end(self, reason: Literal["finished", "stopped", "failed"]) -> End:
        return End(
            schema=SCHEMA,
            run_id=self._run_id or "",
            reason=reason,
            elapsed_s=self._elapsed_s,
            counters=msgspec.structs.replace(self._counters),
        )


def _header_of(status: Status) -> Header:
    return Header(
        schema=status.schema,
        run_id=status.run_id,
        version=status.version,
        source=status.source,
        settings=status.settings,
        window_reason=status.window_reason,
        tacho=status.tacho,
    )
