"""`Tracker`: samples in, results out."""

import os
import pickle
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import wraps
from itertools import chain
from types import EllipsisType
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from tracker.core.engine import Engine
from tracker.core.transmissions.patches import load_cutter
from tracker.results import Results, Snapshot, records
from tracker.results.columns import GAP, RETUNED, WINDOWS, Tables, join_tables
from tracker.settings import Settings, finite_number, whole_number
from tracker.stream.baseline import Baseline
from tracker.stream.copying import dumps
from tracker.stream.fitter import Fitter, open_fitter
from tracker.stream.footprint import check_memory
from tracker.stream.level_alarms import LevelAlarms
from tracker.stream.sample_clock import Clock
from tracker.stream.windows import PIECE, Counts, WindowCutter, as_samples

_MAX_INDEX = 1 << 62
_MAX_UTC_NS = (1 << 63) - 1

_Arguments = ParamSpec("_Arguments")
_Returned = TypeVar("_Returned")


def _locked(
    method: Callable[Concatenate["Tracker", _Arguments], _Returned],
) -> Callable[Concatenate["Tracker", _Arguments], _Returned]:
    """The core runs without the GIL, and even its getters write to the buffers that a fit is filling."""

    @wraps(method)
    def in_turn(tracker: "Tracker", /, *args: _Arguments.args, **keywords: _Arguments.kwargs) -> _Returned:
        with tracker._lock:
            return method(tracker, *args, **keywords)

    return in_turn


class Tracker:
    """Counts, measures and follows the tones of one channel, as its samples come.

    >>> tracker = Tracker(window=1024, hop=512, sample_rate_hz=2.4e6)
    >>> for result in tracker.push(samples):
    ...     print(result.time_s, [tone.freq_hz for tone in result.tones])

    It takes a `Settings`, or its keywords, and these facts about the stream:

    center_hz   the radio's centre frequency, which gives each tone an `rf_hz`
    utc_ns      when sample 0 was taken, in nanoseconds since 1970
    clip_level  a window with a real or imaginary part this large is flagged `clipped`
    channel, run_id   labels for the results
    channels    all the stream's labels, so that a baseline of as many channels serves by position

    Calls from several threads take turns, and separate trackers run in parallel. A copy or a pickle of a
    tracker goes on from where it was.
    """

    settings: Settings
    """With the defaults filled in; `max_order` only once the samples are known to be real or complex."""
    _clock: Clock
    _real: bool | None
    _make_engine: Callable[..., Engine] = Engine

    def __init__(
        self,
        settings: Settings | None = None,
        /,
        *,
        center_hz: float | None = None,
        utc_ns: int | None = None,
        clip_level: float | None = None,
        channel: str = "0",
        run_id: str | None = None,
        channels: Sequence[str] = (),
        **keywords: Any,
    ) -> None:
        self._asked = (
            replace(settings, **keywords) if settings and keywords else settings or Settings(**keywords)
        )
        self.center_hz = _checked_center(center_hz)
        self.channel, self._channels = str(channel), tuple(map(str, channels))
        self._utc_ns = None if utc_ns is None else _checked_utc(utc_ns)
        self._clip_level = None if clip_level is None else finite_number("clip_level", clip_level, above=0)
        self._given_run_id = run_id
        self._lock = threading.RLock()
        self.reset()

    @_locked
    def reset(self) -> None:
        """Forget all history, as a new tracker would: samples, noise floor, tracks, counts and indices."""
        self.run_id = self._given_run_id or os.urandom(4).hex()
        self._streams = ((self.run_id, self.channel),)
        self._position: int | None = None  # stream index of the next sample
        self._ended: list[Tables] = []  # events not yet handed out
        self._last_windows = WINDOWS.empty
        self._configure(self._asked, self.center_hz)
        self._baseline = Baseline.of(self._asked, self.channel, self._channels)
        self._level_changes = 0  # events that no window has counted yet

    @property
    def window(self) -> int:
        """Input samples per window."""
        assert self.settings.window
        return self.settings.window

    @property
    def hop(self) -> int:
        """Input samples from one window to the next."""
        assert self.settings.hop
        return self.settings.hop

    @property
    def sample_rate_hz(self) -> float:
        """The present rate, 1 if none was given."""
        return self.settings.sample_rate_hz or 1.0

    @property
    @_locked
    def counts(self) -> Counts:
        """How many of the samples pushed were analysed, were skipped, and are pending."""
        return self._cutter.counts if self._cutter else Counts()

    def push(
        self,
        samples: ArrayLike,
        start_sample: int | None = None,
        *,
        gap: bool = False,
        utc_ns: int | None = None,
    ) -> Results:
        """Take any number of samples, real or complex, and return the windows that they complete.

        start_sample  the stream index of the first one. A jump forward is a gap of known length.
        gap           an unknown number of samples was lost just before, so history is dropped
        utc_ns        when the first one was taken, in nanoseconds since 1970
        """
        array = as_samples(samples)
        length, real = len(array), array.dtype.kind != "c"
        with self._lock:  # not `_locked`, whose extra call would show on short windows
            goes_on = (
                start_sample in (None, self._position) and not gap and utc_ns is None and real is self._real
            )
            if not goes_on:
                self._prepare(real if length else None, start_sample, gap, utc_ns)
            push = self._push_watched if self._levels else self._push_piece
            if length <= PIECE and not self._ended:
                return push(array)
            parts = [self._only_events()] if self._ended else []
            parts += [push(array[first : first + PIECE]) for first in range(0, length, PIECE)]
            return Results.concatenate(parts)

    @_locked
    def retune(
        self, *, center_hz: float | EllipsisType | None = ..., sample_rate_hz: float | None = None
    ) -> None:
        """The next sample has a new centre frequency or rate. A centre of None is one that is not known.

        Tracks end, windows restart and the next is flagged `retuned`. Nothing happens if nothing changed.
        """
        center_hz = self.center_hz if center_hz is ... else _checked_center(center_hz)
        asked = self._asked if sample_rate_hz is None else replace(self._asked, sample_rate_hz=sample_rate_hz)
        if center_hz == self.center_hz and asked == self._asked:
            return
        if self._fitter is None:
            self._configure(asked, center_hz)
            return
        assert self._position is not None
        self._asked, self.center_hz = asked, center_hz
        self.settings = replace(self.settings, sample_rate_hz=asked.sample_rate_hz)
        self._break(RETUNED, self._position, reset=True)
        self._clock.retune(self._position, asked.sample_rate_hz, self._tones_center_hz)
        if self._baseline:
            self._baseline.leave()
        self._fitter.tune(self.sample_rate_hz, center_hz)
        self._tune_levels()

    @_locked
    def finish(self, *, cut_short: bool = False) -> Results:
        """The stream is over: end the live tracks and signals. A part window stays pending.

        cut_short  it was stopped, so a stretch that is still being learned replaces no longer baseline
        """
        if self._fitter and self._cutter:
            self._fitter.hear_rest(self._cutter.rest)
        if self._fitter:
            self._end_signals()
        if self._baseline:
            self._baseline.finish(cut_short)
        return self._only_events()

    @_locked
    def live_tracks(self) -> list[records.Track]:
        """The tracks that were announced and have not ended."""
        return self._live().track_records()

    @_locked
    def live_signals(self) -> list[records.Signal]:
        """The signals that have started and have not ended, with their figures so far."""
        return self._live().signal_records()

    @_locked
    def snapshot(self) -> Snapshot | None:
        """The last window's spectrum, noise floor and ladder; None before the first and after a retune."""
        if self._fitter is None or not len(self._last_windows):
            return None
        time_s = float(self._last_windows["time_s"][-1])
        return Snapshot(self.channel, time_s, self._tones_center_hz, *self._fitter.view())

    @_locked
    def warm_up(self, real: bool) -> None:
        """Check the settings for real or complex samples and load the kernels, so that `push` need not."""
        if self._fitter is None:
            self.settings = self._asked.for_stream(real, self.center_hz)
        load_cutter()
        for band in [(0.0, 0.01), (0.2, 0.21)] if self.settings.band or self.settings.demod else [None]:
            window = 1024 if band else 64
            scratch = Tracker(
                window=window, band=band, max_order=2, full_ladder=self.settings.full_ladder, clip_level=1.0
            )
            scratch.push(np.cos(np.arange(2 * window)).astype(float if real else complex))
            scratch.snapshot()
            scratch.live_tracks()
            scratch.finish()

    @_locked
    def __getstate__(self) -> bytes:
        return dumps({name: value for name, value in vars(self).items() if name != "_lock"})

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(pickle.loads(state), _lock=threading.RLock())

    def __repr__(self) -> str:
        return (
            f"Tracker(window={self.window}, hop={self.hop}, sample_rate_hz={self.sample_rate_hz:.12g}, "
            f"criterion={self.settings.criterion!r})"
        )

    @property
    def _tones_center_hz(self) -> float | None:
        return None if self._asked.demod else self.center_hz

    def _configure(self, asked: Settings, center_hz: float | None) -> None:
        """Fill in what can be known before the first sample."""
        self.settings = asked.for_stream(None, center_hz)
        self._asked, self.center_hz = asked, center_hz
        self._clock = Clock(self.window, self.hop, asked.sample_rate_hz, self._tones_center_hz)
        self._clock.set_utc(0, self._utc_ns)
        self._real = None
        self._cutter: WindowCutter | None = None
        self._fitter: Fitter | None = None
        self._levels: LevelAlarms | None = None

    def _push_watched(self, samples: np.ndarray) -> Results:
        """As `_push_piece`, with each level alarm's events in their place among the windows."""
        assert self._levels and self._position is not None
        parts, done = [], 0
        for stop in chain(self._levels.push(samples, self._position), [len(samples)]):
            if events := self._levels.take_events():
                parts.append(Results(self._streams, None, None, **events))
                self._level_changes += len(events["signal_events"])
            parts.append(fitted := self._push_piece(samples[done:stop]))
            if self._level_changes and len(fitted):
                fitted.windows["changes"][0] = max(fitted.changes[0], 0) + self._level_changes
                self._level_changes = 0
            done = stop
        return parts[0] if len(parts) == 1 else Results.concatenate(parts)

    def _tune_levels(self) -> None:
        if self._levels:
            low_hz, high_hz = self.settings.band or (0.0, np.inf)
            origin_hz = self.center_hz if self.center_hz and low_hz >= self.center_hz else 0.0
            self._levels.tune(self.sample_rate_hz, (low_hz - origin_hz, high_hz - origin_hz))

    def _end_signals(self) -> None:
        assert self._fitter
        self._ended.append(self._fitter.reset())
        if self._levels:
            self._levels.end()
            self._ended.append(self._levels.take_events())

    def _push_piece(self, samples: np.ndarray) -> Results:
        if self._cutter is None or self._fitter is None or self._position is None or not len(samples):
            return self._only_events()
        self._position += len(samples)
        span, start, count = self._cutter.cut(samples)
        if span is None:
            return self._only_events()
        return self._fit(span, self._clock.stamp(start, count))

    def _fit(self, span: np.ndarray, windows: np.ndarray) -> Results:
        assert self._fitter
        self._last_windows = windows
        if self._baseline is None:
            tables, rungs = self._fitter.run(span, windows)
            return Results(self._streams, rungs, None, windows=windows, **tables)
        parts = []
        for first, stop in self._baseline.stretches(self._fitter, windows):
            part = span[first * self.hop : (stop - 1) * self.hop + self.window]
            tables, rungs = self._fitter.run(part, windows[first:stop])
            parts.append(Results(self._streams, rungs, None, windows=windows[first:stop], **tables))
        return parts[0] if len(parts) == 1 else Results.concatenate(parts)

    def _live(self) -> Results:
        live = [stage.live() for stage in (self._fitter, self._levels) if stage]
        return Results(self._streams, None, None, **join_tables(live))

    def _prepare(self, real: bool | None, start_sample: int | None, gap: bool, utc_ns: int | None) -> None:
        """Act on what a push says about its samples, once it is known that none of that is refused."""
        start = expected = self._position or 0
        if start_sample is not None:
            start = whole_number("start_sample", start_sample, 0, _MAX_INDEX)
        if start < expected:
            raise ValueError(f"start_sample {start} goes back from {expected}; call reset() for a new stream")
        if utc_ns is not None:
            utc_ns = _checked_utc(utc_ns)
        if real is not None and real is not self._real:
            self._begin(real, start)
        if gap or (self._position is not None and start != expected):
            self._break(GAP, start, reset=gap)
        if gap or utc_ns is not None:
            self._clock.set_utc(start, utc_ns)
        if real is not None or start_sample is not None:
            self._position = start

    def _begin(self, real: bool, start: int) -> None:
        """The first samples decide whether the stream is real or complex."""
        if self._real is not None:
            came, began = ("real", "complex") if real else ("complex", "real")
            raise ValueError(f"{came} samples in a stream that began {began}; convert them, or call reset()")
        self.settings = self._asked.for_stream(real, self.center_hz)
        check_memory(self.settings, real, self.center_hz)
        self._fitter = open_fitter(self.settings, real, self._clip_level, self.center_hz, self._make_engine)
        self._cutter = WindowCutter(self.window, self.hop, real, start)
        self._real = real
        self._levels = self._baseline.begin(real, self._clock, self._fitter) if self._baseline else None
        self._tune_levels()

    def _break(self, flag: int, start: int, reset: bool) -> None:
        """Let no window reach across this point."""
        self._clock.next_flags |= flag
        if self._cutter and self._fitter:
            self._cutter.reset(start)
            if reset:
                self._end_signals()
                self._last_windows = WINDOWS.empty

    def _only_events(self) -> Results:
        if not self._ended:
            return Results(self._streams)
        ended, self._ended = self._ended, []
        return Results(self._streams, None, None, **join_tables(ended))


def _checked_center(center_hz: float | None) -> float | None:
    return None if center_hz is None else finite_number("center_hz", center_hz)


def _checked_utc(utc_ns: int) -> int:
    return whole_number("utc_ns", utc_ns, -_MAX_UTC_NS, _MAX_UTC_NS)
