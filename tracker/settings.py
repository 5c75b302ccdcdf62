"""The settings, with their defaults, limits and checks. `--help` reads them, so nothing heavy is here."""

import math
import os
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal, NamedTuple, Self

CRITERIA = ("auto", "q1", "q2", "aic", "mdl", "map", "waic", "wmdl", "wmap")
DEMODULATIONS = ("am", "fm")

DEFAULT_WINDOW = 1024
MIN_WINDOW = 8
MAX_WINDOW = 1 << 24
MAX_HOP = 1 << 40
DEFAULT_MAX_ORDER = 256
MAX_ORDER = 1024
MAX_FULL_LADDER = 256
DEFAULT_MAX_LAG_S = 0.5
DEFAULT_REVOLUTIONS = 32
DEFAULT_SAMPLES_PER_REV = 256
LINE_NOVEL_DB, LEVEL_NOVEL_DB = 10.0, 6.0

BAND_GUARD = 0.5
"""The band filter's transition, as a share of the band's width."""

_MOST_NOVEL_DB = 300.0
_MIN_DEMOD_WINDOW = 256
_DEMOD_OCTAVES = 4
"""A demodulated window lasts about a second, but is at most so many octaves longer than a plain one."""
_ENVELOPE_DECIMATION = 4
_SHORT_LADDER_CRITERIA = ("auto", "q1", "wmdl")


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """The keywords of `Tracker`, `fit` and `track`. A bad one raises ValueError.

    None asks for a default that depends on the stream; `for_stream` fills those in.
    """

    window: int | None = None
    """Input samples per window: 1024, times the decimation with a `band`; about a second with `demod`."""
    hop: int | None = None
    """Input samples from one window's start to the next: half a window."""
    sample_rate_hz: float | None = None
    """Without it the rate is 1, so frequencies are in cycles per sample and flagged `rate_unknown`."""
    criterion: str = "auto"
    """The rule that sets `order` and `tones`."""
    false_alarm: float = 1e-3
    """For `auto`, the chance per window of a tone that is not there."""
    max_order: int | None = None
    """The most tones per window: a third of the window (a sixth if real), up to 256 (full ladder: 32)."""
    ignore_dc: bool = False
    """Do not count a tone at 0 Hz in a complex stream."""
    full_ladder: bool = False
    """Fit every rung up to `max_order`. Criteria other than `auto`, `q1` and `wmdl` imply it."""
    warm_start: bool = True
    """Start each fit from the last window's tones."""
    band: tuple[float, float] | None = None
    """Count only from (low, high) Hz: offsets, or radio frequencies when the centre is known."""
    min_snr_db: float | None = None
    """Leave out tones with a lower SNR."""
    dynamic_range_db: float | None = None
    """Leave out tones further than this below the strongest."""
    min_duration_s: float = 0.0
    """Announce a track only once it has lasted this long."""
    hold_s: float | None = None
    """The longest pause within one track or signal. By default it suits each one."""
    learn_s: float | Literal["all"] | None = None
    """Take this first stretch, or the whole run, as usual, and mark later signals `novel` or not."""
    baseline: str | None = None
    """The file that `learn_s` writes. Without `learn_s`, it is read."""
    demod: str | None = None
    """Track the envelope ("am") or the instantaneous frequency ("fm"), of `band` if there is one."""
    novel_db: float | None = None
    """The rise over what was usual that is `novel`: by default 10 dB for a line, and 6 for a level."""

    def __post_init__(self) -> None:
        for name, value in self._checked().items():
            object.__setattr__(self, name, value)  # as plain Python values, so that they can be saved
        self._check_order_fits(real=False)

    def for_stream(self, real: bool | None = None, center_hz: float | None = None) -> Self:
        """These settings with `window` and `hop` filled in, and `max_order` too once `real` is known."""
        window = self.window or self._default_window()
        max_order = self.max_order
        if real is not None and max_order is None:
            max_order = min(window // (6 if real else 3), 32 if self.full_ladder else DEFAULT_MAX_ORDER)
        sizes = window, self.hop or window // 2, max_order
        filled = self
        if sizes != (self.window, self.hop, self.max_order):
            filled = replace(self, window=window, hop=sizes[1], max_order=max_order)
        filled._check_order_fits(bool(real))
        filled.band_origin_hz(bool(real), center_hz)
        return filled

    def band_origin_hz(self, real: bool, center_hz: float | None) -> float:
        """What to take from `band` to get offsets: the centre if it is in radio frequencies, else 0."""
        if self.band is None:
            return 0.0
        low, high = self.band
        top = (self.sample_rate_hz or 1.0) / 2
        bottom = 0.0 if real else -top
        slack = 1e-6 * top  # a rate measured from time stamps is rarely round
        for origin in (center_hz, 0.0) if center_hz and low >= 0 else (0.0,):
            if bottom - slack <= low - origin and high - origin <= top + slack:
                return origin
        if self.sample_rate_hz is None:
            span = "cycles per sample; give the sample rate to use Hz"
        elif center_hz:
            span = f"Hz, or {center_hz + bottom:.12g}:{center_hz + top:.12g} Hz as radio frequencies"
        else:
            span = "Hz; give the centre frequency to use radio frequencies"
        raise ValueError(f"band {low:.12g}:{high:.12g} must lie within {bottom:.12g}:{top:.12g} {span}")

    def _default_window(self) -> int:
        window = DEFAULT_WINDOW * self._default_decimation()
        if self.demod is None:
            return window
        octaves = round(math.log2(self.sample_rate_hz / window)) if self.sample_rate_hz else 2
        return min(window << min(max(octaves, 0), _DEMOD_OCTAVES), MAX_WINDOW)

    def _default_decimation(self) -> int:
        if self.band is None:
            return _ENVELOPE_DECIMATION if self.demod else 1
        most = (self.sample_rate_hz or 1.0) / ((self.band[1] - self.band[0]) * (1 + BAND_GUARD))
        factor = int(min(max(most, 1), 4096))
        spare_bits = max(factor.bit_length() - 3, 0)
        return factor >> spare_bits << spare_bits  # a round number, so that the hop has many divisors

    def _check_order_fits(self, real: bool) -> None:
        if self.window and self.max_order and self.max_order > (most := most_tones(self.window, real)):
            raise ValueError(
                f"max_order {self.max_order} is too high for a window of {self.window} "
                f"{'real ' if real else ''}samples: use at most {most}, or a longer window"
            )

    def _checked(self) -> dict[str, Any]:
        if not isinstance(self.criterion, str) or self.criterion not in CRITERIA:
            raise ValueError(f"criterion must be one of {', '.join(CRITERIA)}, not {self.criterion!r}")
        values: dict[str, Any] = {
            name: _switch(name, getattr(self, name)) for name in ("ignore_dc", "full_ladder", "warm_start")
        }
        values["full_ladder"] |= self.criterion not in _SHORT_LADDER_CRITERIA
        for name, low, high in (
            ("window", MIN_WINDOW, MAX_WINDOW),
            ("hop", 1, MAX_HOP),
            ("max_order", 1, MAX_FULL_LADDER if values["full_ladder"] else MAX_ORDER),
        ):
            if getattr(self, name) is not None:
                values[name] = whole_number(name, getattr(self, name), low, high)
        if self.demod not in (None, *DEMODULATIONS):
            raise ValueError(f"demod must be {' or '.join(DEMODULATIONS)}, not {self.demod!r}")
        if self.demod and (window := values.get("window", _MIN_DEMOD_WINDOW)) < _MIN_DEMOD_WINDOW:
            raise ValueError(f"demod needs a window of {_MIN_DEMOD_WINDOW} samples or more, not {window}")
        floors = {"sample_rate_hz": 0.0, "min_snr_db": -math.inf, "dynamic_range_db": 0.0, "learn_s": 0.0}
        if isinstance(self.learn_s, str) and self.learn_s == "all":
            del floors["learn_s"]
        for name, floor in (floors | {"novel_db": 0.0}).items():
            if getattr(self, name) is not None:
                values[name] = finite_number(name, getattr(self, name), above=floor)
        if values.get("novel_db", 0.0) > _MOST_NOVEL_DB:
            raise ValueError(f"novel_db must be at most {_MOST_NOVEL_DB:g}, not {self.novel_db}")
        if self.novel_db is not None and self.learn_s is None and self.baseline is None:
            raise ValueError("novel_db needs something usual to compare with: give --learn or --baseline")
        values["false_alarm"] = finite_number("false_alarm", self.false_alarm)
        if not 0 < self.false_alarm < 1:
            raise ValueError(f"false_alarm must lie between 0 and 1, such as 0.001, not {self.false_alarm}")
        values["min_duration_s"] = finite_number("min_duration_s", self.min_duration_s)
        if self.min_duration_s < 0:
            raise ValueError(f"min_duration_s must be 0 or more, not {self.min_duration_s}")
        if self.hold_s is not None:
            values["hold_s"] = finite_number("hold_s", self.hold_s)
            if self.hold_s < 0:
                raise ValueError(f"hold_s must be 0 or more, not {self.hold_s}")
        if self.baseline is not None:
            if not isinstance(self.baseline, str | os.PathLike):
                raise ValueError(f"baseline must be the path of a file, not {self.baseline!r}")
            values["baseline"] = os.fspath(self.baseline)
        if self.band is not None:
            values["band"] = _band(self.band)
        return values


@dataclass(frozen=True, slots=True)
class Tacho:
    """The channel that tells a shaft's speed, and how to read it. A bad value raises ValueError."""

    channel: str
    rpm_per_unit: float | None = None
    """For a channel that is proportional to the speed."""
    pulses_per_rev: float | None = None
    samples_per_rev: int | None = None
    """In a window of revolutions."""

    def __post_init__(self) -> None:
        if (self.rpm_per_unit is None) == (self.pulses_per_rev is None):
            raise ValueError(
                "--tacho needs either --rpm-per-unit X, for a channel that holds the speed, "
                "or --pulses-per-rev N, for one that holds pulses"
            )
        for name in ("rpm_per_unit", "pulses_per_rev"):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, finite_number(name, value, above=0))
        if self.samples_per_rev is not None:
            per_rev = whole_number("samples_per_rev", self.samples_per_rev, 4, 1 << 16)
            object.__setattr__(self, "samples_per_rev", per_rev)


TACHO_KEYWORDS = ("tacho", "rpm_per_unit", "pulses_per_rev", "samples_per_rev")


def with_tacho(keywords: dict[str, Any]) -> dict[str, Any]:
    """The keywords, with those of the tachometer gathered into a `Tacho` under "tacho"."""
    given = {name: keywords[name] for name in TACHO_KEYWORDS if keywords.get(name) is not None}
    rest = {name: value for name, value in keywords.items() if name not in TACHO_KEYWORDS}
    if "tacho" in given:
        return rest | {"tacho": Tacho(str(given.pop("tacho")), **given)}
    if given:
        raise ValueError(f"--{next(iter(given)).replace('_', '-')} needs --tacho CHANNEL")
    return rest


class Revolutions(NamedTuple):
    """A window and a hop in revolutions of the shaft."""

    window: float
    hop: float
    samples_per_rev: int

    @property
    def samples(self) -> int:
        """In a resampled window."""
        return round(self.window * self.samples_per_rev)


def most_tones(window: int, real: bool) -> int:
    """The highest order that leaves a window some samples to tell the noise from."""
    return (window - 2) // 3 if real else window // 2


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    """`value` as an int from `low` to `high`; 1e6 counts as whole."""
    if type(value) is int and low <= value <= high:
        return value
    if not (_is_number(value) and low <= value <= high and value == int(value)):
        raise ValueError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")
    return int(value)


def finite_number(name: str, value: Any, above: float = -math.inf) -> float:
    """`value` as a finite float greater than `above`."""
    if not (_is_number(value) and above < value < math.inf):
        wanted = "a finite number" + (f" above {above:g}" if above > -math.inf else "")
        raise ValueError(f"{name} must be {wanted}, not {value!r}")
    return float(value)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _switch(name: str, value: Any) -> bool:
    if not (isinstance(value, int) or (getattr(value, "dtype", None) == "bool" and not value.shape)):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def _band(value: Any) -> tuple[float, float]:
    import numpy as np

    if np.shape(value) != (2,):
        raise ValueError(f"band must be a pair (low, high) in Hz, not {value!r}")
    low, high = (finite_number("each edge of band", edge) for edge in value)
    if low >= high:
        raise ValueError(f"band must run from low to high, not {low:.12g}:{high:.12g}")
    return low, high
