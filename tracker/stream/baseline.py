"""What is usual on a channel: learned from the first stretch of a stream, and kept in a file."""

import math
import os
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, Self

import msgspec
import numpy as np

from sources.block import Unavailable
from sources.log import log
from tracker.core.signals.novelty import LEARNING, WATCHING, covered, learn_spectrum, watch
from tracker.drafts import replacing
from tracker.settings import LINE_NOVEL_DB, Settings
from tracker.stream.fitter import Fitter
from tracker.stream.level_alarms import LevelAlarms
from tracker.stream.levels import Levels
from tracker.stream.sample_clock import Clock

_writing = threading.Lock()  # the channels of a run share one file
_REAL_RANGE_DB = 60.0
"""Under the usual power. Ordinary mains has spurs that come and go from 70 dB down."""
_SAME_RATE = 0.01
_MEAN_POINTS = 2


class Tuning(msgspec.Struct):
    """What was learned at one centre frequency and rate. Each list has a power for each frequency."""

    first_hz: float
    """A radio frequency, if the centre is known."""
    step_hz: float
    looks: int
    """How many spectra `spectrum` is the mean of."""
    spectrum: list[float]
    tones: list[float]
    wides: list[float]
    """The greatest power of the signals of those kinds there."""
    learned_s: float | None = None
    """For how long. Older files do not say."""
    demod: str | None = None
    """The flags by which the samples were demodulated."""


class BaselineFile(msgspec.Struct):
    type: Literal["baseline"]
    schema: Literal[1]
    channels: dict[str, list[Tuning]]
    levels: dict[str, list[Levels]] = {}
    """Of the real channels."""


class Baseline:
    """Sets the core to learn, then to watch, and carries what it has learned across retunes."""

    def __init__(self, settings: Settings, channel: str, channels: Sequence[str]) -> None:
        learn_s, path = settings.learn_s, settings.baseline
        self._learn_s = math.inf if learn_s == "all" else learn_s
        self._settings, self._path = settings, Path(path) if path else None
        self._channel, self._channels = channel, channels
        band = " --band={:.12g}:{:.12g}".format(*settings.band) if settings.band else ""
        self._demod = settings.demod and f"--demod {settings.demod}{band}"
        self._levels: list[Levels] = []
        self._until_s: float | None = None
        self._is_learning = learn_s is not None
        self._tunings: dict[tuple[float, float], Tuning] = {}
        self._fitter: Fitter | None = None  # while it is set for the present tuning
        self._center_hz = self._first_s = self._last_s = 0.0
        if self._path and self._is_learning:
            _check_writable(self._path)
        elif self._path:
            self._load(self._path)

    @classmethod
    def of(cls, settings: Settings, channel: str, channels: Sequence[str]) -> Self | None:
        wanted = settings.learn_s is not None or settings.baseline is not None
        return cls(settings, channel, channels) if wanted else None

    def begin(self, real: bool, clock: Clock, fitter: Fitter) -> LevelAlarms | None:
        """The stream's kind is now known. Real samples have their levels watched too."""
        self._real, self._clock = real or self._demod is not None, clock
        return LevelAlarms(self._settings, self._learn_s, self._levels_at, clock, fitter) if real else None

    def stretches(self, fitter: Fitter, windows: np.ndarray) -> Iterator[tuple[int, int]]:
        """Cut the windows where learning ends. The core is ready for each stretch as it is yielded."""
        first, center_hz = 0, float(np.nan_to_num(windows["center_hz"][0]))
        if self._learn_s is not None and self._is_learning:
            if self._until_s is None:
                self._until_s = windows["time_s"][0] + self._learn_s
            first = int(np.searchsorted(windows["time_s"], self._until_s))
            if first:
                if self._fitter is None:
                    self._first_s = float(windows["time_s"][0])
                self._last_s = float(windows["time_s"][first - 1])
                self._enter(fitter, center_hz)
                yield 0, first
            if first == len(windows):
                return
            self._stop_learning()
        self._enter(fitter, center_hz)
        yield first, len(windows)

    def leave(self) -> None:
        """The tuning is about to change."""
        fitter, self._fitter = self._fitter, None
        if fitter is None or not self._is_learning:
            return
        fitter.catch_up()  # or the last packets that were usual would be judged as newcomers
        novelty = fitter.novelty
        if not novelty.looks and (view := fitter.view()).spectrum.any():  # the core skips a first window
            learn_spectrum(novelty, view.freq_hz, view.spectrum)
        first_hz, step_hz, count = covered(novelty)
        if not (novelty.looks and count):
            return
        key, looks = (self._center_hz + first_hz, step_hz), novelty.looks
        total, tones, wides = novelty.spectrum[:count], novelty.tones[:count], novelty.wides[:count]
        learned_s = self._last_s - self._first_s + 1 / step_hz
        if old := self._tunings.get(key):
            total, looks = total + old.looks * np.array(old.spectrum), looks + old.looks
            tones, wides = np.maximum(tones, old.tones), np.maximum(wides, old.wides)
            learned_s += _duration_s([old])
        powers = (total / looks).tolist(), tones.tolist(), wides.tolist()
        self._tunings[key] = Tuning(*key, looks, *powers, learned_s, self._demod)

    def finish(self, cut_short: bool) -> None:
        """A stream that ends while learning saves what it has learned."""
        if self._is_learning and self._until_s is not None:
            self._stop_learning(cut_short)

    def _load(self, path: Path) -> None:
        held, name = _read(path), self._channel
        names = list(held.channels)
        if name not in names and name in self._channels and len(names) == len(self._channels):
            name = names[self._channels.index(name)]
        if name not in names or (name != self._channel and name in self._channels):
            raise ValueError(f"{path} has no baseline of channel {self._channel}, only of {', '.join(names)}")
        for each in held.channels[name]:
            if each.demod != self._demod:
                raise ValueError(
                    f"{path} was learned with {each.demod or 'no --demod'}, and this run has "
                    f"{self._demod or 'none'}: give the same, or learn another baseline"
                )
            self._tunings[each.first_hz, each.step_hz] = each
        self._levels = held.levels.get(name, [])

    def _levels_at(self, rate_hz: float, learning: bool) -> Levels:
        """A file that has none at this rate, as an older one has not, gives them from its mean spectrum."""
        for levels in self._levels:
            if math.isclose(levels.rate_hz, rate_hz, rel_tol=_SAME_RATE):
                return levels
        if learning:
            self._levels.append(Levels.blank(rate_hz))
            return self._levels[-1]
        tunings = self._tunings.values() if self._learn_s is None and not self._demod else ()
        center_hz = self._clock.center_hz or 0.0
        spectra = [(each.first_hz - center_hz, each.step_hz, each.looks, each.spectrum) for each in tunings]
        return Levels.of_spectra(rate_hz, spectra)

    def _least_power(self, tuning: Tuning) -> float:
        """Of a newcomer that counts: the dynamic range under the usual power, less the mean's."""
        range_db = self._settings.dynamic_range_db or (_REAL_RANGE_DB if self._real else math.inf)
        points = (tuning.first_hz - self._center_hz) / tuning.step_hz + np.arange(len(tuning.spectrum))
        total = np.sum(tuning.spectrum, where=self._real | (abs(points) > _MEAN_POINTS))
        return float(total * 10 ** (-range_db / 10))

    def _enter(self, fitter: Fitter, center_hz: float) -> None:
        if self._fitter is not None:
            return
        self._fitter, self._center_hz, novelty = fitter, center_hz, fitter.novelty
        novelty.mode, novelty.looks = LEARNING if self._is_learning else WATCHING, 0
        novelty.growth = 10 ** ((self._settings.novel_db or LINE_NOVEL_DB) / 10)
        novelty.spectrum[:] = novelty.tones[:] = novelty.wides[:] = 0.0
        if self._is_learning:
            return
        overlaps = [
            each
            for each in self._tunings.values()
            if watch(
                novelty, each.first_hz - center_hz, each.step_hz, each.looks, *map(np.array, _powers(each))
            )
        ]
        novelty.least = max(map(self._least_power, overlaps), default=0.0)
        if not overlaps:
            log.warning("the baseline holds none of these frequencies, so every signal is novel")

    def _stop_learning(self, cut_short: bool = False) -> None:
        self.leave()
        self._is_learning = False
        if self._path:
            self._save(self._path, cut_short)

    def _save(self, path: Path, cut_short: bool) -> None:
        channel, tunings = self._channel, list(self._tunings.values())
        if not tunings:
            log.warning(f"channel {channel} had no usable window to learn from, so {path} is not written")
            return
        with _writing:
            held = _read(path) if path.exists() else BaselineFile("baseline", 1, {})
            new_s, old_s = _duration_s(tunings), _duration_s(held.channels.get(channel, []))
            if cut_short:
                stopped = f"learning on channel {channel} was cut short after {new_s:.4g} s"
                if new_s < old_s:
                    log.warning(f"{stopped}, so {path} keeps its baseline of {old_s:.4g} s")
                    return
            held.channels[channel], held.levels[channel] = tunings, self._levels
            for name in filter(held.channels.__contains__, self._channels):  # threads come in any order
                held.channels[name] = held.channels.pop(name)
            try:
                with replacing(path, tag=str(os.getpid())) as draft:
                    draft.write(msgspec.json.encode(held) + b"\n")
            except OSError as error:
                raise Unavailable(f"cannot write the baseline {path}: {error.strerror}") from error
            if cut_short:
                log.warning(f"{stopped}, and {path} now holds that much")


def _duration_s(tunings: list[Tuning]) -> float:
    """Where a file does not say: looks are half a window apart by default, and begin with the second."""
    return sum(each.learned_s or (each.looks / 2 + 1) / each.step_hz for each in tunings)


def _powers(tuning: Tuning) -> tuple[list[float], ...]:
    return tuning.spectrum, tuning.tones, tuning.wides


def _read(path: Path) -> BaselineFile:
    try:
        held = msgspec.json.decode(path.read_bytes(), type=BaselineFile)
    except OSError as error:
        raise ValueError(f"cannot read the baseline {path}: {error.strerror}; --learn writes one") from None
    except msgspec.DecodeError as error:
        raise ValueError(f"{path} is not a baseline that --learn wrote: {error}") from None
    for tuning in (tuning for tunings in held.channels.values() for tuning in tunings):
        lengths = set(map(len, _powers(tuning)))
        if len(lengths) > 1 or not (min(lengths) and tuning.looks > 0 and tuning.step_hz > 0):
            raise ValueError(f"{path} is not a baseline that --learn wrote: its figures do not fit together")
    if not all(each.is_sound for levels in held.levels.values() for each in levels):
        raise ValueError(f"{path} is not a baseline that --learn wrote: its levels do not fit together")
    return held


def _check_writable(path: Path) -> None:
    """Now, not when the learning is done. Only a baseline may be written over."""
    if path.exists():
        _read(path)
    if not os.access(path.absolute().parent, os.W_OK):
        raise ValueError(f"cannot write the baseline {path}: its folder is missing or read-only")
