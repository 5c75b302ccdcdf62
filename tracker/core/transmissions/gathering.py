"""Gathers patches into groups, one for each sender: its lobes, its pulses, and its by-products."""

from enum import Enum, auto
from itertools import pairwise
from math import log10, sqrt

import numpy as np

from tracker.core.transmissions import tuning
from tracker.core.transmissions.measures import band_holding, correlate_changes, has_constant_envelope
from tracker.core.transmissions.patches import Patch
from tracker.core.transmissions.stretch import Stretch
from tracker.core.transmissions.tuning import CELL, CORE, SAME_LEVEL, TOGETHER

_SIGMAS, _LEAST_CHANGES = 4.3, 11


class Claim(Enum):
    PART = auto()
    BY_PRODUCT = auto()


class Group:
    """Frames count from the present stretch's start, so those of an earlier one are negative."""

    def __init__(self, patch: Patch) -> None:
        self.patches = [patch]
        """Those of the present stretch."""
        self.first, self.stop, self.top, self.head, self.tail = (
            patch.first,
            patch.stop,
            patch.top,
            patch.head,
            patch.tail,
        )
        self.pulses, self.regions = patch.pulses, {patch.region}
        self.energy = self.spectrum = patch.energy
        self.earlier = self.by_products = self.earlier_by_products = np.zeros(len(patch.energy))
        """Mean powers. The earlier ones are of the last stretch."""
        self._update()

    @property
    def span(self) -> tuple[int, int]:
        """The frames of its patches."""
        return min(each.first for each in self.patches), max(each.stop for each in self.patches)

    @property
    def bins(self) -> np.ndarray:
        return self.spectrum.nonzero()[0]

    def carry_over(self, frames: int) -> None:
        """Go on into a stretch that starts so many frames later."""
        if self.patches:
            self.spectrum = self.energy / (self.span[1] - self.span[0])
            self.earlier_by_products, self.top = self.by_products, max(each.top for each in self.patches)
        self.earlier, self.patches, self.regions = self.spectrum, [], set()
        self.energy = self.by_products = np.zeros(len(self.energy))
        self.first, self.stop = self.first - frames, self.stop - frames
        self.pulses = [(a - frames, b - frames) for a, b in self.pulses[-4 * tuning.LEAST_PULSES :]]
        self._update()

    def take(self, other: "Group", claim: Claim) -> None:
        self.regions |= other.regions
        self.by_products = np.maximum(self.by_products, other.by_products)
        if claim is Claim.BY_PRODUCT:
            self.by_products = np.maximum(self.by_products, other.spectrum)
            return
        if other.top * SAME_LEVEL > self.top:
            is_keyed = self.pulses and other.pulses
            self.pulses = sorted({*self.pulses, *other.pulses}) if is_keyed else []
        self.head = other.head if other.first < self.first - TOGETHER else self.head
        self.tail = other.tail if other.stop > self.stop + TOGETHER else self.tail
        self.first, self.stop = min(self.first, other.first), max(self.stop, other.stop)
        self.top = max(self.top, other.top)
        self.patches += other.patches
        self.energy = self.energy + other.energy
        self._update()

    def _update(self) -> None:
        first, stop = self.span if self.patches else (0, 1)
        self.spectrum = np.maximum(self.earlier, self.energy / (stop - first))
        self.power = float(self.spectrum.sum())
        self.low, self.high = band_holding(self.spectrum, CORE)
        self.pause: float = tuning.PAUSE
        if self.pulses:
            if len(self.pulses) < tuning.LEAST_PULSES:
                pause = tuning.PAUSE_PER_PULSE * max(b - a for a, b in self.pulses)
            else:
                pause = tuning.PAUSE_PER_GAP * max(b[0] - a[1] for a, b in pairwise(self.pulses))
            self.pause = min(max(pause, tuning.KEYED_PAUSES[0]), tuning.KEYED_PAUSES[1])


def gather(stretch: Stretch, known: list[Group], patches: list[Patch]) -> list[Group]:
    """The known groups and then the strongest take in what is theirs, until none can take more."""
    others = list(map(Group, patches))
    while True:
        groups = known.copy()
        for other in sorted(others, key=lambda group: (-round(log10(group.top)), -group.energy.sum())):
            # An open row has the first word on its own, or one chance likeness would take that for good.
            own = [group for group in known if _goes_on(stretch, group, other)]
            for group in own or groups:
                if claim := _claim(stretch, group, other):
                    group.take(other, claim)
                    break
            else:
                groups.append(other)
        if len(groups) in (len(known) + len(others), len(known), 1):
            return groups
        others = groups[len(known) :]


def _gap(stretch: Stretch, group: Group, other: Group) -> int | None:
    """The frames between them, unless that is more than a pause."""
    gap = max(other.first - group.stop, group.first - other.stop)
    pause = max(group.pause, other.pause) if group.pulses and other.pulses else tuning.PAUSE
    return gap if gap <= (pause if stretch.hold is None else stretch.hold) else None


def _claim(stretch: Stretch, group: Group, other: Group) -> Claim | None:
    if (gap := _gap(stretch, group, other)) is None:
        return None
    if _goes_on(stretch, group, other):
        return Claim.PART
    is_during = -gap >= 0.8 * (other.stop - other.first) - TOGETHER
    ratio = group.top / other.top
    if not is_during or ratio < 1 / SAME_LEVEL:
        is_alike = gap < CELL and 1 / SAME_LEVEL < ratio < SAME_LEVEL
        return Claim.PART if is_alike and _correlation(stretch, group, other) < 0 else None
    apart = max(other.low - group.high, group.low - other.high)
    if apart < -(other.high - other.low) / 2:
        return Claim.PART
    is_weak = group.power > tuning.WEAKER * other.power
    # Two lobes that are half the band apart are nearer round its ends, where no edges could describe them.
    claim = Claim.BY_PRODUCT if is_weak or apart > tuning.FRAME / 2 else Claim.PART
    shadow = np.maximum(group.earlier, group.earlier_by_products)[other.bins].sum()
    if other.power < SAME_LEVEL * shadow or _switch_together(stretch, group, other, is_weak):
        return claim
    if group.top > tuning.FAINT * other.power and _is_splatter(stretch, group, other):
        return Claim.BY_PRODUCT
    correlation = _correlation(stretch, group, other)
    return claim if correlation < 0 or (correlation > 0 and is_weak) else None


def _goes_on(stretch: Stretch, group: Group, other: Group) -> bool:
    """Whether the other is more of the same: in its band at its level, or fading into it, or sweeping on."""
    shared = min(group.high, other.high) - max(group.low, other.low)
    if shared <= -1 or (gap := _gap(stretch, group, other)) is None:
        return False
    widths = group.high - group.low, other.high - other.low
    ratio = _ratio(group.top, other.top)
    if shared > 0.3 * max(widths):
        earlier, later = (group, other) if group.first <= other.first else (other, group)
        return ratio < SAME_LEVEL or (gap <= 2 * CELL and _ratio(earlier.tail, later.head) < SAME_LEVEL)
    if shared > 0.5 * min(widths) and gap <= 0:
        return ratio < SAME_LEVEL
    return ratio < tuning.SAME_SWEEP and gap > -tuning.PER_LONG


def _ratio(one: float, other: float) -> float:
    return max(one, other) / max(min(one, other), 1e-300)


def _switch_together(stretch: Stretch, group: Group, other: Group, is_weak: bool) -> bool:
    """Both edges agree. An end of the stretch is no edge, and one edge is enough only for a weak patch."""
    slack = TOGETHER * (1 + 2 * is_weak)
    first, stop = min(group.first, other.first), max(group.stop, other.stop)
    seen = (first > TOGETHER) + (stop < len(stretch.power) - TOGETHER)
    agree = abs(max(group.first, 0) - other.first) <= slack and abs(group.stop - other.stop) <= slack
    return agree and seen + is_weak >= 2


def _is_splatter(stretch: Stretch, group: Group, other: Group) -> bool:
    """It touches the group, or the whole floor is up, and it is not plainly a sender of its own."""
    gain = stretch.gain[other.first // CELL : other.stop // CELL + 1]
    if not (group.regions & other.regions or (len(gain) and gain.mean() > tuning.ON)):
        return False
    bins = other.bins
    return not has_constant_envelope(stretch.power, max(other.first, 0), other.stop, bins[0], bins[-1] + 1)


def _correlation(stretch: Stretch, group: Group, other: Group) -> float:
    """Of the changes in their powers, if it is beyond chance, and else 0. Negative if they take turns."""
    first, stop = max(group.first, other.first, 0), min(group.stop, other.stop)
    is_during = 2 * (stop - first) > other.stop - other.first
    if not is_during:
        reach = 8 * tuning.PER_LONG
        first, stop = (
            max(first - reach, min(group.first, other.first), 0),
            min(stop + reach, max(group.stop, other.stop)),
        )
    first, stop = first + 2, min(stop - 2, first + 1024)
    if (changes := (stop - first - 1) // 2) < _LEAST_CHANGES:
        return 0.0
    whole, but_junctions, along = correlate_changes(
        stretch.power, first, stop, group.spectrum, other.spectrum
    )
    is_far = max(other.low - group.high, group.low - other.high) > 2 * (other.high - other.low)
    least = max(tuning.LINKED_AFAR if is_far else tuning.LINKED, min(_SIGMAS / sqrt(changes), 0.75))
    against = whole if is_during else but_junctions
    return against if against < -least else along if along > least else 0.0
