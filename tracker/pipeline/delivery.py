"""Hands results to the sinks on a thread of their own, and keeps one sink's trouble from the others."""

import errno
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from threading import Condition, Event, Lock, Thread, current_thread

from sources.log import log
from tracker.results import Results, Snapshot
from tracker.results.records import End, Header, Status
from tracker.sink import Sink

SAVE_S = 4.0
"""How often files are saved. A crash loses at most this long, and the time that a save takes."""

_QUEUED_STEPS = 2
_PATIENCE_S = 0.6
"""After a stop, a sink that spends this long in one call is left behind."""

_Call = tuple[Sink, Callable[[], None]]


class Delivery:
    """The sinks of one run. Calls are queued in order, and wait while two earlier ones are undelivered.

    Files are started only with the first results, so a run that is refused late has not touched them.
    A sink that fails is dropped, its error kept in `error`, and `stop` set. One whose reader has left is only
    dropped, unless it was the last output.
    """

    def __init__(self, sinks: Sequence[Sink], stop: Event) -> None:
        self.error: BaseException | None = None
        self.has_results = False
        self._sinks = list(sinks)
        self._started: list[Sink] = []
        self._stop = stop
        self._header: Header | None = None
        self._queue: deque[deque[_Call]] = deque()
        self._changed = Condition()
        self._busy: tuple[Sink, float] | None = None
        self._closed = False
        self._stopped_at: float | None = None
        self._end: End | None = None
        self._failed_outputs = 0
        self._worst_lag_s = 0.0
        self._files = Lock()  # held during any call of a sink that is saved
        self._saved: list[Sink] = []
        self._over = Event()
        self._hire()
        # A thread of its own, as neither a long fit nor a frozen pipe may keep results from the disk.
        Thread(target=self._save_often, name="saver", daemon=True).start()

    def announce(self) -> None:
        for url in filter(None, (sink.url for sink in self._sinks)):
            log.info(f"serving {url}")

    def start(self, header: Header) -> None:
        """Begin a run, and wait for the sinks: a publisher may want a subscriber first."""
        self._header = header
        self._start([sink for sink in self._sinks if self.has_results or not sink.path])
        self._wait_until(lambda: not self._queue)

    def revise(self, header: Header) -> None:
        """Before the first results, the header may still change: views start again, files open with it."""
        if not self.has_results and header != self._header:
            self._header = header
            self._start([sink for sink in self._started if not sink.follows_emit])

    def write(self, results: Results, emitted: Results, arrived_at: float) -> None:
        """`emitted` goes to the sinks that follow --emit, and `results` to the rest."""
        self._start_files()
        self.has_results = True
        sinks = self._started
        calls = [(sink, partial(sink.write, emitted if sink.follows_emit else results)) for sink in sinks]
        self._put([*calls, (_NOBODY, partial(self._delivered, arrived_at))])

    def status(self, status: Status) -> None:
        self._put([(sink, partial(sink.status, status)) for sink in self._started])

    def interlude(self, end: End | None) -> None:
        self._put([(sink, partial(sink.interlude, end)) for sink in self._started])

    def show(self, snapshots: list[Snapshot]) -> None:
        sinks = [sink for sink in self._started if sink.wants_snapshots]
        self._put([(sink, partial(sink.show, snapshot)) for sink in sinks for snapshot in snapshots])

    def take_worst_lag(self) -> float:
        """The longest from arrival to delivery since this was last asked, in seconds."""
        worst, self._worst_lag_s = self._worst_lag_s, 0.0
        return worst

    def finish(self, end: End) -> None:
        """Deliver all that is queued, and then `end`, as failed if a sink did."""
        self._wait_until(lambda: not self._queue)
        self._stop_saving()
        self._end = end
        self._mark_end()
        if end.reason != "failed":
            self._start_files()
        quiet = isinstance(self.error, BrokenPipeError)  # then only files and sockets hear of the end
        sinks = [sink for sink in self._started if sink.follows_emit or not quiet]
        self._put([(sink, partial(sink.finish, end)) for sink in sinks])
        self._wait_until(lambda: not self._queue)

    def close(self) -> None:
        """Let the thread go. Whoever opened the sinks closes them."""
        self._wait_until(lambda: not self._queue)
        self._stop_saving()
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _mark_end(self) -> None:
        if self._end is None:
            return
        self._end.counters.outputs_failed = self._failed_outputs
        if self.error and not isinstance(self.error, BrokenPipeError):
            self._end.reason = "failed"

    def _start_files(self) -> None:
        if self._header and not self.has_results:
            self._start([sink for sink in self._sinks if sink not in self._started])

    def _start(self, sinks: list[Sink]) -> None:
        assert self._header
        self._started = [sink for sink in self._sinks if sink in sinks or sink in self._started]
        self._put([(sink, partial(self._start_one, sink, self._header)) for sink in sinks])

    def _start_one(self, sink: Sink, header: Header) -> None:
        sink.start(header)
        if _is_on_disk(sink) and sink not in self._saved:
            self._saved.append(sink)

    def _save_often(self) -> None:
        while not self._over.wait(SAVE_S):
            for sink in self._saved:
                self._call(sink, partial(self._save, sink))

    def _save(self, sink: Sink) -> None:
        if not self._over.is_set():
            sink.save()

    def _stop_saving(self) -> None:
        with self._files:
            self._over.set()

    def _delivered(self, arrived_at: float) -> None:
        lag_s = time.monotonic() - arrived_at
        self._worst_lag_s = max(self._worst_lag_s, lag_s)
        for sink in self._sinks:
            sink.delivered(lag_s)

    def _put(self, calls: Sequence[_Call]) -> None:
        if calls:
            self._wait_until(lambda: len(self._queue) < _QUEUED_STEPS)
            with self._changed:
                self._queue.append(deque(calls))
                self._changed.notify_all()

    def _wait_until(self, done: Callable[[], bool]) -> None:
        with self._changed:
            while not self._changed.wait_for(done, 0.05):
                if self._stop.is_set():
                    self._leave_if_stuck()

    def _leave_if_stuck(self) -> None:
        """A write to a pipe that nobody reads cannot be interrupted, so another thread serves the rest."""
        now = time.monotonic()
        self._stopped_at = self._stopped_at or now
        if self._busy and self._busy[0].may_hang and now - max(self._busy[1], self._stopped_at) > _PATIENCE_S:
            self._drop(self._busy[0])
            self._busy = None
            log.warning("nothing is reading the output, so its last records are left unwritten")
            self._hire()

    def _drop(self, sink: Sink) -> None:
        self._sinks = [each for each in self._sinks if each is not sink]
        self._failed_outputs += sink.follows_emit
        self._mark_end()

    def _hire(self) -> None:
        self._worker = Thread(target=self._work, name="sinks", daemon=True)
        self._worker.start()

    def _work(self) -> None:
        while call := self._next_call():
            self._call(*call)

    def _call(self, sink: Sink, action: Callable[[], None]) -> None:
        with self._files if _is_on_disk(sink) else nullcontext():
            try:
                if sink is _NOBODY or sink in self._sinks:
                    action()
            except BaseException as error:
                self._drop(sink)
                self._take_error(sink, error)

    def _take_error(self, sink: Sink, error: BaseException) -> None:
        if not _reader_left(error, sink):
            if self.error is None or isinstance(self.error, BrokenPipeError):
                self.error = _explained(error, sink)
        elif any(each.follows_emit or each.url for each in self._sinks):
            log.warning(f"nothing reads {sink.path or 'stdout'} any more; the other outputs go on")
            return
        else:
            self.error = self.error or BrokenPipeError()
        self._mark_end()
        self._stop.set()

    def _next_call(self) -> _Call | None:
        with self._changed:
            while self._worker is current_thread() and not self._closed:
                self._busy = None
                if not self._queue:
                    self._changed.wait()
                elif not self._queue[0]:
                    self._queue.popleft()
                    self._changed.notify_all()
                else:
                    call = self._queue[0].popleft()
                    self._busy = call[0], time.monotonic()
                    return call
        return None


_NOBODY = Sink()


def _is_on_disk(sink: Sink) -> bool:
    return sink.path is not None and not sink.may_hang


def _reader_left(error: BaseException, sink: Sink) -> bool:
    """Whether a pipe was closed, or a terminal hung up."""
    causes = error, error.__context__  # rich turns a closed pipe into SystemExit
    numbers = {each.errno for each in causes if isinstance(each, OSError)}
    return not _is_on_disk(sink) and bool(numbers & {errno.EPIPE, errno.EIO})


def _explained(error: BaseException, sink: Sink) -> BaseException:
    """The error as one line that names the output, and counts as a failure, not as bad usage."""
    where = sink.path or "the output"
    error = error.__cause__ if isinstance(error.__cause__, OSError) else error
    cause = error.strerror if isinstance(error, OSError) and error.strerror else repr(error)
    failure = RuntimeError(f"cannot write {where}: {cause}")
    failure.__cause__ = error
    return failure
