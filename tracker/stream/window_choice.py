"""Chooses a window's length from excerpts of the signal: the usual one, unless another is clearly better.

docs/choosing-a-window.md gives the rule in words, and what it chooses for the recordings.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from tracker.settings import DEFAULT_WINDOW
from tracker.stream.line_share import Excerpt, Resolved, resolve

SHORTEST = 256
"""A shorter window takes a whole transmission, or a chirp of it, for one line."""

_LEAST_SHARE, _CHANCE_LINE = 0.01, 100.0
"""Less of the power is no evidence, in lines or out of them. Nor are so many samples' worth in lines."""
_MANY_LINES = 256
"""All that a window holds by default. Whatever repeats is as many sidebands to a long enough window."""
_CLEARLY, _NEARLY = 0.4, 0.3
"""The merit by which a length must beat the usual one, and by which it may fall short of the best."""
_MOSTLY = 0.6
"""Lines must hold this much of the signal for a shorter window. A modulated hump reaches about half.
Where they do so already, a shorter one gains only by taking neighbours for one line."""
_UNSTEADY, _STILL = 0.93, 0.98
"""A band's long window is given up below the first share of the best result, for one above the second."""
_SHORT_CAPTURE, _SLOW_SHARE = 16 * DEFAULT_WINDOW, 0.8
"""A capture up to so long is taken whole if means of `SHORTEST` samples hold that share of its variance."""
_LEAST_BAND_BINS = 2


class Choice(NamedTuple):
    window: int
    reason: str


def choose_window(
    channels: Sequence[Sequence[Excerpt]],
    usual: int,
    lengths: Sequence[int],
    band: tuple[float, float] | None = None,
    factor: int = 1,
    *,
    stretched: bool = False,
) -> Choice:
    """One of `lengths`, or `usual`. `band` is in cycles per sample.

    factor     the excerpts have been decimated by this, and the lengths have not
    stretched  `usual` is long only because the band is narrow, so it stands only if the tones hold still
    """
    sizes = [len(each.samples) for channel in channels for each in channel]
    shortest = max(SHORTEST * factor, _LEAST_BAND_BINS / (band[1] - band[0]) if band else 0)
    longest = max(sizes, default=0) * factor
    lengths = sorted(n for n in {*lengths, usual} if min(shortest, usual) <= n <= longest)
    if not lengths or not (stretched or usual in lengths):
        return Choice(usual, "there is too little signal to compare lengths on")
    if usual < lengths[-1] == longest <= _SHORT_CAPTURE and not band and _is_slow(channels):
        return Choice(longest, "the capture is short, and most of its power is slow")
    found = cache(lambda length: resolve(channels, length // factor, band))
    chance = _CHANCE_LINE * len(channels) / sum(sizes)

    start = rival = usual if usual in lengths else lengths[-1]
    if stretched:
        start = _longest_still(found, rival, [n for n in lengths if DEFAULT_WINDOW / 2 < n < rival], chance)
    chosen = _clearly_better(found, start, lengths, chance)
    if chosen < start and _is_keyed([found(n) for n in lengths if chosen <= n < start]):
        # Keying is one signal as it is. Shorter, it gives a track a symbol, and longer, one a sideband.
        if start == rival:
            return Choice(usual, "the signal is keyed, and another length would break it up")
        chosen = start
    if chosen == rival:
        return Choice(usual, "no other length is clearly better")
    verb, new, old = "hold", found(chosen).share, found(rival).share
    if old > 0.9:
        verb, new, old = "leave", 1 - new, 1 - old
    power = "the power in the band" if band else "the power"
    return Choice(chosen, f"lines {verb} {_percent(new)} of {power}, against {_percent(old)} at {rival}")


def _merit(share: float, lines: float, chance: float) -> float:
    """Grows as lines take more of the power, and as they leave less of it: ln(share / sqrt(rest))."""
    held, left = share + _LEAST_SHARE + chance, 1 - share + _LEAST_SHARE
    return math.log(held / math.sqrt(left) / (1 + lines / _MANY_LINES))


def _clearly_better(found: Callable[[int], Resolved], start: int, lengths: list[int], chance: float) -> int:
    """The nearest to `start` of the lengths that are about as good as the best, if that clearly beats it."""
    needed = _merit(found(start).share, found(start).lines, chance) + _CLEARLY
    merits = {
        n: _merit(found(n).lasting_share if n > start else found(n).signal_share, found(n).lines, chance)
        for n in (lengths if needed < _merit(1, 0, chance) else ())
        if n > start or (found(start).share < _MOSTLY and found(n).signal_share >= _MOSTLY * found(n).signal)
    }
    best = max(merits, key=merits.__getitem__, default=start)
    if best == start or merits[best] < needed:
        return start
    good = [n for n in merits if merits[n] >= merits[best] - _NEARLY]
    return min(n for n in good if n > start) if best > start else max(n for n in good if n < start)


def _longest_still(found: Callable[[int], Resolved], start: int, shorter: list[int], chance: float) -> int:
    """`start`, unless the tones change within it."""
    most = max((found(n).signal_share for n in shorter), default=0.0)
    if found(start).share >= _UNSTEADY * most - _LEAST_SHARE - chance:
        return start
    return max(n for n in shorter if found(n).signal_share >= _STILL * most)


def _is_keyed(rising: list[Resolved]) -> bool:
    """Whether the first length shows one line at a time, and none shows it sweeping through the bins."""
    return rising[0].lines < 2 and all(2 * each.gliding_share <= each.signal_share for each in rising)


def _is_slow(channels: Sequence[Sequence[Excerpt]]) -> bool:
    """Whether each channel's power lies mostly in the first bins, where part of a cycle is no peak."""
    pieces = [each.samples[len(each.samples) % SHORTEST :] for channel in channels for each in channel]
    return all(x.size and x.reshape(-1, SHORTEST).mean(axis=1).var() > _SLOW_SHARE * x.var() for x in pieces)


def octaves(window: int, longest: int) -> list[int]:
    """`window` halved and doubled any number of times, up to `longest`."""
    lengths = (round(window * 2.0**step) for step in range(-24, 25))
    return [length for length in lengths if SHORTEST <= length <= longest]


def _percent(share: float) -> str:
    return f"{100 * share:.{1 if 0.0005 <= share < 0.0995 else 0}f} %"
