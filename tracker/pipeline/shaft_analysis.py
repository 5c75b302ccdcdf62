"""`--tacho`: one channel of the source tells the shaft's angle, and the others are tracked beside it."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from sources.block import Block, Source, SourceError, SourceOptions, StreamInfo
from sources.channels import pick_channels
from sources.log import log
from sources.opening import open_sources
from tracker.pipeline.analysis import Analysis
from tracker.pipeline.backlog import follows, split
from tracker.pipeline.resolve import revolutions
from tracker.results import Results
from tracker.results.columns import SHAFT_UNKNOWN
from tracker.settings import Settings, Tacho
from tracker.stream import Tracker
from tracker.stream.shaft.history import AngleHistory
from tracker.stream.shaft.orders import RevolutionTracker, add_orders
from tracker.stream.shaft.revolutions import resample_part
from tracker.stream.shaft.tachometer import Angles, Tachometer, open_tachometer
from tracker.stream.shaft.trigger import Trigger

_NO_RATE = "--tacho needs the sample rate: give --rate"
_PACE = 64
"""What the pipeline takes for a window and a hop, where those vary with the speed."""


def load_shaft_kernels() -> None:
    """Compile, or load from the cache, before a live source starts to send."""
    Trigger(np.zeros(1), 1.0, 1.0, 1.0).pulses(np.zeros(1), 0)
    resample_part(np.zeros(2), np.arange(2.0), np.empty(2))


def open_with_tacho(names: Sequence[str], options: SourceOptions, tacho: Tacho) -> Source:
    """A source that has the tachometer's channel, last if `--channel` picks others."""
    if options.iq:
        raise ValueError("--tacho cannot be combined with --iq, which would pair its channel with another")
    if options.channel:
        picked = tuple(channel for channel in options.channel if channel != tacho.channel)
        options = replace(options, channel=(*picked, tacho.channel))
    try:
        return open_sources(names, replace(options, channels_known=True))
    except SourceError as error:
        raise _naming_the_flag(error, tacho) from None


class ShaftAnalysis(Analysis):
    """Holds each block until the shaft's angle is known all through it, which takes a pulse or two."""

    def __init__(self, info: StreamInfo, asked: Mapping[str, Any], most_windows: int | None = None) -> None:
        self.revolutions = revolutions(asked)
        self._row = _tacho_row(info, asked["tacho"])
        if info.rate_hz is None and (info.length or info.first_length):
            raise ValueError(_NO_RATE)
        label = info.channels[self._row]
        channels = tuple(each for each in info.channels if each != label)
        real = tuple(each for each in info.real_channels if each != label)
        self._most_windows = most_windows
        self._tachometer: Tachometer | None = None
        self._angles = AngleHistory()
        self._waiting: deque[Block] = deque()
        self._last: Block | None = None
        self._known = 0
        self._tacho: Tacho = replace(asked["tacho"], channel=label)
        all_real = len(real) == len(channels)
        info = replace(
            info, channels=channels, real=info.real or all_real, real_channels=() if all_real else real
        )
        super().__init__(info, asked)

    def feed(self, block: Block) -> Results:
        parts = []
        if self._last is None or not follows(self._last, block):
            if block.rate_hz is None:
                raise ValueError(_NO_RATE)
            parts.append(self._end_stretch())
            self._tachometer = open_tachometer(self._tacho, block.rate_hz)
            self._angles.reset(block.start)
        assert self._tachometer
        self._last = block
        signals = np.delete(block.samples, self._row, axis=0)
        self._waiting.append(replace(block, samples=signals.real if self.info.real else signals))
        parts.append(self._release(self._tachometer.push(block.samples[self._row].real)))
        return Results.concatenate(parts)

    def finish(self, complete: bool = True, cut_short: bool = False) -> Results:
        last = self._end_stretch()
        if complete and self.revolutions and not self._counters.windows:
            raise SourceError(
                f"{self.info.name} has no {self.revolutions.window:g} revolutions in a row: "
                "give a shorter --window, or check --tacho and its scale"
            )
        results = Results.concatenate([last, super().finish(complete, cut_short)])
        if self._counters.windows and not self._known:
            log.warning(
                f"channel {self._tacho.channel!r} gave no speed in any window, so there are no orders: "
                "check --tacho, and whether it carries pulses or a speed"
            )
        return results

    def _resolve(self, asked: Mapping[str, Any]) -> None:
        super()._resolve(asked)
        self.header.tacho = {key: value for key, value in asdict(self._tacho).items() if value is not None}
        if size := self.revolutions:
            self.window = self.hop = _PACE
            self.header.settings |= {"window": None, "hop": None}
            self.header.tacho |= {
                "window_revs": size.window,
                "hop_revs": size.hop,
                "samples_per_rev": size.samples_per_rev,
            }

    def _new_tracker(self, settings: Settings, **facts: Any) -> Tracker:
        if self.revolutions is None:
            return super()._new_tracker(settings, **facts)
        real = self.info.real or facts["channel"] in self.info.real_channels
        return RevolutionTracker(settings, self.revolutions, self._angles, real, **facts)

    def _begin(self) -> Results:
        """Of blocks held from before a break, none fills a window, and their angles are gone."""
        if self.revolutions:
            self._held = [block for block in self._held if block.start >= self._angles.start]
        return super()._begin()

    def _push(self, block: Block) -> Results:
        results = super()._push(block)
        if self.revolutions is None:
            add_orders(results, self._angles, self.window)
        self._known += int(np.count_nonzero(results.flags & SHAFT_UNKNOWN == 0))
        return results

    def _end_stretch(self) -> Results:
        tachometer, self._tachometer = self._tachometer, None
        return self._release(tachometer.finish()) if tachometer else Results()

    def _release(self, angles: Angles) -> Results:
        """Analyse the samples that these angles belong to."""
        self._angles.append(angles.turns)
        self._angles.jitters.append(angles.jitters)
        parts, most = [], self._safe_step(angles.turns)
        while self._waiting and (ready := self._angles.stop - self._waiting[0].start) > 0:
            block = self._waiting.popleft()
            if self._most_windows and self._counters.windows >= self._most_windows * len(self.info.channels):
                continue
            if min(ready, most) < block.samples.shape[1]:
                block, rest = split(block, min(ready, most))
                self._waiting.appendleft(rest)
            parts.append(super().feed(block))
        if self._trackers:
            first, needed = self._trackers[0], self._angles.stop - self.window
            self._angles.forget_before(first.needs_from if isinstance(first, RevolutionTracker) else needed)
        return Results.concatenate(parts)

    def _safe_step(self, angles: np.ndarray) -> int:
        """Samples that complete at most one window, if the run is to end after a number of them."""
        if self._most_windows is None:
            return max(len(angles), 1)
        if self.revolutions is None:
            return self.hop
        fastest = np.fmax.reduce(np.diff(angles), initial=0.0)
        return max(int(self.revolutions.hop / 2 / fastest), 1) if fastest else _PACE


def _tacho_row(info: StreamInfo, tacho: Tacho) -> int:
    try:
        picked = info.options.get("channel")
        (row,) = [len(info.channels) - 1] if picked else pick_channels(info.channels, [tacho.channel])
    except SourceError as error:
        raise _naming_the_flag(error, tacho) from None
    if len(info.channels) < 2:
        raise SourceError(f"--tacho takes the only channel of {info.name}: it needs another one to track")
    if not info.real and info.channels[row] not in info.real_channels:
        raise SourceError(
            f"--tacho needs a real channel, and {info.channels[row]!r} of {info.name} is complex: "
            "check --format"
        )
    return row


def _naming_the_flag(error: SourceError, tacho: Tacho) -> SourceError:
    """The source takes the tachometer for one more `--channel`."""
    error.args = (str(error).replace(f"--channel {tacho.channel!r}", f"--tacho {tacho.channel!r}"),)
    return error
