"""The producer and the consumer: a thread reads the source into the backlog, and `Feed` analyses it."""

import time
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from threading import Event, Lock, Thread
from typing import Any, NamedTuple

import msgspec
import numpy as np

from sources.block import Block, Source
from sources.log import log
from tracker.pipeline.analysis import Analysis, load_kernels
from tracker.pipeline.arrival import ArrivalMeter
from tracker.pipeline.auto_window import choose_for, choose_from, is_recording
from tracker.pipeline.backlog import Backlog
from tracker.pipeline.opening import Opening
from tracker.pipeline.pacing import paced, stamped
from tracker.pipeline.resolve import AUTO, WHOLE
from tracker.pipeline.shaft_analysis import ShaftAnalysis
from tracker.pipeline.window_advice import WindowAdviser
from tracker.results import Results
from tracker.results.columns import RATE_MISMATCH
from tracker.results.records import Counters
from tracker.settings import DEFAULT_MAX_LAG_S, finite_number, whole_number

DRAIN_S = 0.5
"""How long after a stop the samples already read are still analysed. The rest stay pending."""

_LONG_FIT_S = 0.3
_LAG_HOPS = 4
_OVERLOAD_NOTICE_S = 60.0
_POLL_S = 0.05
_STEP_S = 0.05
_STEP_SAMPLES = 2**18
# Of the lag allowed, waiting in the backlog takes this share. A step spends the rest in the analysis, the
# sinks' queue and the sinks, and may cost 30 times the one before when tones change, so it is kept short.
_WAIT_SHARE, _STEP_SHARE = 0.6, 0.01


class Step(NamedTuple):
    results: Results
    arrived_at: float
    """When the oldest of the new samples came in, by `time.monotonic`."""


class _Abandoned(BaseException):
    """Unwinds the thread of a fit that nobody waits for any more."""


class Feed:
    """A source's results, in short steps. Bad settings raise ValueError here, before anything is read.

    windows    end after this many windows of each channel
    realtime   replay a recording at its own speed
    max_lag_s  on a live source, skip windows rather than fall further behind than this. By default the lag
               may also reach four hops or one window, since a fit that keeps up may last a hop
    """

    def __init__(
        self,
        source: Source,
        asked: Mapping[str, Any],
        *,
        windows: int | None = None,
        realtime: bool = False,
        max_lag_s: float | None = None,
    ) -> None:
        self.analysis: Analysis
        self._asked, self._adviser = asked, None
        if asked.get("tacho"):
            self.source, self.analysis = source, ShaftAnalysis(source.info, asked, windows)
        else:
            self.source, choice = choose_for(source, asked)
            self.analysis = Analysis(source.info, asked, choice=choice)
            if not is_recording(source):
                self.analysis.awaits_window = asked.get("window") == AUTO
                self._adviser = WindowAdviser(self.analysis, asked)
        self.longest_step: int | None = None
        """In samples, for a consumer that wants to look in often."""
        self.cut_short = False
        """Whether a stop came before the end."""
        self._windows = None if windows is None else whole_number("windows", windows, 1, 2**62)
        self._lag_grows = max_lag_s is None
        max_lag_s = DEFAULT_MAX_LAG_S if max_lag_s is None else finite_number("max_lag_s", max_lag_s, above=0)
        self._realtime = realtime and not source.live
        if self._realtime and source.info.rate_hz is None and source.info.length is not None:
            raise ValueError("--realtime needs the sample rate: give --rate")
        if source.live and asked.get("window") == WHOLE:
            raise ValueError("--window all needs an input that ends: give a number of samples or a time")
        self._backlog = Backlog(max_lag_s * _WAIT_SHARE if source.live else None)
        self._step_s = min(_STEP_S, max_lag_s * _STEP_SHARE) if source.live else _STEP_S
        self._meter = ArrivalMeter(source.info.name)
        self._missing = self._bad = self._mismatched = 0
        self._halt = Event()
        self._read_error: BaseException | None = None
        self._reader = Thread(target=self._read, name="reader", daemon=True)
        self._fit_lock = Lock()
        self._in_flight: tuple[float, Counters] | None = None  # when a fit began, and the counters before it
        self._abandoned = False
        self._dropped_said, self._notice_due = 0, 0.0
        load_kernels(asked, source.info.real)

    def steps(self, stop: Event) -> Generator[Step, None, None]:
        """Yield until the input ends or `stop` is set. A silent source still gives empty steps.

        The last step ends the live tracks, and comes before any error of the source.
        """
        self._backlog.kept_until = float("inf") if self.analysis.awaits_window else 0
        self._reader.start()
        try:
            if self.analysis.awaits_window:
                yield from self._choose_window(stop)
            yield from self._analyse(stop)
        finally:
            self._stop_reading()
        complete = not (self.cut_short or self._read_error)
        # Only a recording has an end of its own: a pipe also ends when Ctrl-C stops its writer.
        info = self.source.info
        is_whole = complete and (info.length or info.estimated_length) and self._windows_left() != 0
        finish = partial(self.analysis.finish, cut_short=not is_whole)
        yield Step(self._fit(finish, complete), time.monotonic())
        if self._adviser:
            self._adviser.finish()
        if self._read_error and self._windows_left() != 0:
            raise self._read_error

    @contextmanager
    def in_long_fit(self) -> Iterator[bool]:
        """For another thread: whether a long fit is under way. If so, `steps` yields nothing meanwhile."""
        with self._fit_lock:
            yield bool(self._in_flight and time.monotonic() - self._in_flight[0] > _LONG_FIT_S)

    def abandon(self) -> None:
        """Give up the fit that `in_long_fit` has found. `steps` then yields no more."""
        self._abandoned = self.cut_short = True
        self._stop_reading()

    def counters(self) -> Counters:
        """Received = analysed + skipped + pending. The samples of a fit under way are pending."""
        in_flight, intake = self._in_flight, self._backlog.intake()
        counters = in_flight[1] if in_flight else self.analysis.counters()
        skipped = counters.samples_skipped + intake.dropped
        pending = intake.received - counters.samples_analysed - skipped
        return msgspec.structs.replace(
            counters,
            samples_received=intake.received,
            samples_skipped=skipped,
            samples_pending=pending,
            samples_missing=self._missing,
            samples_bad=self._bad,
            windows_rate_mismatch=self._mismatched,
        )

    def _fit(self, call: Callable[[Any], Results], argument: Any) -> Results:
        self._in_flight = time.monotonic(), self.analysis.counters()
        try:
            return call(argument)
        finally:
            with self._fit_lock:
                if self._abandoned:
                    raise _Abandoned
                self._in_flight = None

    def _stop_reading(self) -> None:
        self._halt.set()
        self._backlog.close()
        self._reader.join(0.3)

    def _warn_of_overload(self, now: float) -> None:
        if now >= self._notice_due and (dropped := self._backlog.intake().dropped) > self._dropped_said:
            log.warning(
                f"overloaded: skipped {dropped - self._dropped_said:,} samples to stay current; "
                "try a longer --hop, a --band, a lower --max-order, or a faster output or loop"
            )
            self._dropped_said, self._notice_due = dropped, now + _OVERLOAD_NOTICE_S

    def _read(self) -> None:
        try:
            blocks = self.source.blocks(self._halt)
            if self.source.live:
                blocks = stamped(blocks)
            elif self._realtime:
                blocks = paced(blocks, self._halt)
            for block in blocks:
                if block.samples.size:
                    self._inspect(block)
                    self._backlog.put(block)
        except BaseException as error:
            self._read_error = error
        finally:
            self._backlog.close()

    def _inspect(self, block: Block) -> None:
        if self.source.live:
            self._meter.arrived(block, time.monotonic())
        if not np.isfinite(np.vdot(block.samples, block.samples)):  # far quicker than a test of each sample
            self._missing += int(np.count_nonzero(~np.isfinite(block.samples).all(axis=0)))
            self._bad += int(np.count_nonzero(np.isinf(block.samples).any(axis=0)))

    def _flagged(self, results: Results) -> Results:
        if self._meter.mismatch and len(results):
            results.windows["flags"] |= RATE_MISMATCH
            self._mismatched += len(results)
        return results

    def _choose_window(self, stop: Event) -> Iterator[Step]:
        """From the stream's first samples, which then go back to be analysed like any others."""
        opening = Opening(self._backlog, len(self.source.info.channels))
        while not stop.is_set() and opening.gather(_POLL_S):
            yield Step(Results(), time.monotonic())
        choice = None
        if blocks := [arrival.block for arrival in opening.arrivals]:
            self.analysis.learn_tuning(blocks[0])
            whole = opening.is_whole and not self._read_error
            choice = choose_from(blocks, self.analysis.info, self._asked, whole=whole)
        self.analysis.take_window(choice)
        self._backlog.put_back(opening.arrivals)
        self._backlog.kept_until = blocks[-1].stop if blocks else 0

    def _analyse(self, stop: Event) -> Iterator[Step]:
        size = 1  # the first sample settles the hop
        deadline = float("inf")
        while not self._backlog.exhausted and (left := self._windows_left()) != 0:
            if stop.is_set() and not self.cut_short:
                self.cut_short, deadline = True, time.monotonic() + DRAIN_S
                self._halt.set()
            hop = self.analysis.hop
            # So many hops can complete no more windows than are left.
            limit = min(size, self.longest_step or size, left * hop if left else size)
            if self._lag_grows:
                self._backlog.spared = round(max(_LAG_HOPS * hop, self.analysis.window) * _WAIT_SHARE)
            arrival = self._backlog.take(limit, _POLL_S, hop)
            began = time.monotonic()
            self._warn_of_overload(began)
            if arrival is None:
                yield Step(Results(), began)
            else:
                yield Step(self._flagged(self._fit(self.analysis.feed, arrival.block)), arrival.at)
                size = self._next_size(size, arrival.block.samples.shape[1], time.monotonic() - began)
                if self._adviser:
                    self._adviser.see(arrival.block)
            if time.monotonic() > deadline:
                return

    def _next_size(self, size: int, taken: int, spent_s: float) -> int:
        """Long enough to spread the cost of a call, and short enough to stop, flush and skip in time."""
        least = min(self.analysis.hop, self.analysis.window)
        affordable = int(taken * self._step_s / max(spent_s, 1e-6))
        if spent_s < self._step_s:
            affordable = max(size, min(affordable, 4 * taken))
        return max(least, min(affordable, max(_STEP_SAMPLES, 16 * least)))

    def _windows_left(self) -> int | None:
        if self._windows is None:
            return None
        return max(self._windows - self.analysis.counters().windows // len(self.analysis.info.channels), 0)
