"""`fit`: one window with no history. Each thread keeps what the last call built, for the next like it."""

import os
import threading
from dataclasses import fields
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tracker.core.engine import Engine
from tracker.results import Result
from tracker.results.columns import WINDOW, WINDOWS
from tracker.results.conversions import to_records
from tracker.settings import MAX_WINDOW, MIN_WINDOW, Settings
from tracker.stream.tracker import Tracker
from tracker.stream.windows import as_samples

_LONGEST_SPARE = 16384
_engine_key = attrgetter(*(field.name for field in fields(Settings) if field.name != "sample_rate_hz"))


class _Spare(threading.local):
    engine_key: object = None
    engine: Engine
    call: object = None
    """The length, kind and keywords that `fit` is ready to repeat."""
    tracker: "_OneWindow"


_spare = _Spare()


def fit(samples: ArrayLike, **settings: Any) -> Result:
    """Count and measure the tones in `samples`, taken as one window with no history.

    >>> result = fit(samples, sample_rate_hz=48e3)
    >>> result.order, [tone.freq_hz for tone in result.tones]

    The keywords are those of `Tracker`.
    """
    array = as_samples(samples)
    length, real = len(array), array.dtype.kind != "c"
    # The types come first: True equals 1 but is no count, and an array does not compare as a whole.
    call = length, real, [*map(type, settings.values())], settings
    if call == _spare.call:
        return _spare.tracker.fit_afresh(array)
    _spare.call = None
    if not MIN_WINDOW <= length <= MAX_WINDOW:
        raise ValueError(f"fit takes {MIN_WINDOW} to {MAX_WINDOW:,} samples, not {length:,}")
    if settings.get("window") not in (None, length):
        raise ValueError(f"fit takes all {length:,} samples as one window; use Tracker for several")
    keywords: dict[str, Any] = settings | {"window": length}
    tracker = _OneWindow(**keywords)
    if not tracker.is_plain or np.ndarray in call[2]:
        return tracker.push(array)[0]
    tracker.prepare(real)
    _spare.tracker, _spare.call = tracker, call
    return tracker.fit_afresh(array)


def _spare_engine(settings: Settings, real: bool, clip_level: float | None) -> Engine:
    """This thread's last engine if it suits, since building one takes longer than a short fit."""
    if (settings.window or 0) > _LONGEST_SPARE:
        return Engine(settings, real, clip_level)
    if _spare.engine_key != (key := (_engine_key(settings), real, clip_level)):
        _spare.engine, _spare.engine_key = Engine(settings, real, clip_level), key
    _spare.engine.reset(ids=True)
    return _spare.engine


class _OneWindow(Tracker):
    _make_engine = staticmethod(_spare_engine)

    @property
    def is_plain(self) -> bool:
        """Whether the engine alone does all the work, and is small enough to keep."""
        asked = self.settings
        has_stages = asked.band or asked.demod or asked.full_ladder or self._baseline
        return not has_stages and self.window <= _LONGEST_SPARE

    def prepare(self, real: bool) -> None:
        self._begin(real, 0)
        self._engine = _spare.engine
        self._samples = np.empty(self.window, float if real else complex)
        self._parts = self._samples.view(float)
        self._stamp = self._clock.stamp(0, 1).tobytes()

    def fit_afresh(self, samples: np.ndarray) -> Result:
        """What the first `push` of a new tracker would give."""
        self._samples[:] = samples
        row = np.ndarray(1, WINDOW, bytearray(self._stamp))
        tables = self._engine.run_afresh(self._parts, row)
        streams = ((self._given_run_id or os.urandom(4).hex(), self.channel),)
        result: Result = to_records(WINDOWS, row, streams, tables, kind=Result)[0]
        return result
