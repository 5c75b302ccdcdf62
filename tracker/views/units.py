"""Numbers and names as people read them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tracker.storage.file_names import spelled

PALETTE = (
    "#38bdf8", "#fb923c", "#4ade80", "#f472b6", "#facc15",
    "#a78bfa", "#2dd4bf", "#f87171", "#a3e635", "#e879f9",
)  # fmt: skip
"""Signal n has colour n modulo the length, in every view."""
GREY = "#94a0b0"
"""For a tone that belongs to no signal."""
FADE_DB = 45.0
"""What is this far under the strongest is drawn as faintly as anything is."""
_FEW_FAINT = 3


class Unit(NamedTuple):
    name: str
    size: float


def frequency_unit(top_hz: float, rate_known: bool = True) -> Unit:
    """The unit for a stream whose band reaches `top_hz`. As on a radio's dial: 7074 kHz, but 1090 MHz."""
    if not rate_known:
        return Unit("cycles/sample", 1.0)
    steps = ((1e10, "GHz", 1e9), (1e7, "MHz", 1e6), (1e5, "kHz", 1e3), (0.1, "Hz", 1.0), (1e-3, "mHz", 1e-3))
    return next((Unit(name, size) for least, name, size in steps if top_hz >= least), Unit("µHz", 1e-6))


def time_unit(seconds: float, rate_known: bool = True) -> Unit:
    """The unit for a time, or a time axis, that reaches `seconds`."""
    if not rate_known:
        return Unit("samples", 1.0)
    steps = (
        (259200, "d", 86400.0),
        (10800, "h", 3600.0),
        (1000, "min", 60.0),
        (1, "s", 1.0),
        (1e-3, "ms", 1e-3),
    )
    return next(
        (Unit(name, size) for least, name, size in steps if seconds >= least),
        Unit("µs", 1e-6) if seconds > 0 else Unit("s", 1.0),
    )


def duration(seconds: float, rate_known: bool = True) -> str:
    if not rate_known:
        return f"{seconds:,.0f}"
    unit = time_unit(seconds)
    return f"{three_digits(seconds / unit.size)} {unit.name}"


def prefixed(value: float, symbol: str) -> str:
    """2.4e6 and "S/s" give "2.4 MS/s"."""
    power = min(max(math.floor(math.log10(abs(value)) / 3), -2), 3) if value else 0
    return f"{three_digits(value / 1000.0**power)} {('µ', 'm', '', 'k', 'M', 'G')[power + 2]}{symbol}"


def rounded(value: float, resolution: float, unit: Unit) -> str:
    """A frequency or a time in `unit`, down to the first digit of `resolution`."""
    resolution = max(resolution if math.isfinite(resolution) else 0.0, abs(value) * 1e-11)
    decimals = math.ceil(-math.log10(resolution / unit.size)) if 0 < resolution < math.inf else 0
    return f"{value / unit.size:z.{min(max(decimals, 0), 9)}f}"


def power_decibels(power: np.ndarray) -> np.ndarray:
    """Levels that are always finite, so that digital silence can be drawn."""
    return 10 * np.log10(np.fmin(np.fmax(power, 1e-60), 1e60))


def weight(level_db: ArrayLike, top_db: float) -> np.ndarray:
    """How boldly to show a level, from 1 for the strongest down to 0."""
    return np.fmin(np.fmax(1 + (np.asarray(level_db) - top_db) / FADE_DB, 0.0), 1.0)


def top_level(level_db: np.ndarray) -> float:
    """What stands for the strongest of many tones: one odd window must not make all the others faint."""
    return float(np.percentile(level_db, 99.5)) if len(level_db) else 0.0


def folded(level_db: np.ndarray, length_s: np.ndarray) -> np.ndarray:
    """Which to leave out as faint, beside the one with most energy. A few are no clutter, and stay."""
    energy_db = level_db + power_decibels(length_s)
    is_faint = level_db < level_db[np.argmax(energy_db)] - FADE_DB if len(level_db) else np.zeros(0, bool)
    return is_faint & (np.count_nonzero(is_faint) > _FEW_FAINT)


def order_ceiling(order: np.ndarray, others: np.ndarray) -> int:
    """The top of a scale for all of `order`, and for as much of q1 and WMDL as will not flatten it."""
    most = int(order.max(initial=1))
    return max(most, min(int(np.percentile(others, 95)), 2 * most + 2))


def align_points(numbers: Sequence[str]) -> list[str]:
    """Pad numbers on the right, so that their decimal points line up in a right-aligned column."""
    tails = [len(number) - len(number.partition(".")[0]) for number in numbers]
    widest = max(tails, default=0)
    return [number + " " * (widest - tail) for number, tail in zip(numbers, tails, strict=True)]


def printable(name: object) -> str:
    """A user's name for a file or channel, with control characters spelled out and so made harmless."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in spelled(str(name)))


def three_digits(value: float) -> str:
    return f"{value:.3g}" if abs(value) < 999 else f"{value:.0f}"
