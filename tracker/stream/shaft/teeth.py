"""Puts back the pulses of the teeth that a wheel lacks, as a 36-1 or a 60-2 does."""

import numpy as np

_WIDEST = 5
"""In periods: three teeth in a row, and the edge after them."""


class Teeth:
    """A period of several teeth is the wheel's own if it recurs after a revolution, unlike a lost pulse."""

    def __init__(self, per_rev: float) -> None:
        self._per_rev = per_rev
        self._recent = np.full(3, np.nan)  # times of the last pulses
        self._tooth = 0  # the number of the last, with the missing ones counted
        self._gaps: dict[float, int] = {}  # of the last revolution: their widths, by the tooth before each

    @property
    def due(self) -> int:
        """How many periods the next pulse may take."""
        return self._gaps.get(self._tooth - self._per_rev, 1)

    @property
    def widest(self) -> int:
        return max(self._gaps.values(), default=1)

    def fill(
        self, times: np.ndarray, jitters: np.ndarray, look_ahead: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The next pulses, with the missing ones evenly among them.

        look_ahead  a later revolution among these vouches for a gap too, as it must for a stream's first
        """
        if not len(times):
            return times, jitters
        pulses = np.append(self._recent, times)
        self._recent, periods = pulses[-3:], np.diff(pulses[2:])
        usual = (pulses[2:-1] - pulses[:-3]) / 2
        if look_ahead and len(times) > 4:  # the first periods have none before them
            usual[1:3] = np.median(periods[1:6])
        widths = np.round(periods / usual)
        widths = np.where((widths > 1) & (widths <= _WIDEST), widths, 1).astype(int)
        before = self._tooth + np.cumsum(widths) - widths
        self._tooth += int(widths.sum())

        wide = np.flatnonzero(widths > 1)
        gaps = self._gaps | dict(zip(before[wide].tolist(), widths[wide].tolist(), strict=True))
        self._gaps = {tooth: width for tooth, width in gaps.items() if tooth >= self._tooth - self._per_rev}
        for i in wide:
            partners = before[i] - self._per_rev, before[i] + self._per_rev
            if widths[i] not in map(gaps.get, partners[: 1 + look_ahead]):
                widths[i] = 1
        early = np.cumsum(widths).repeat(widths) - np.arange(1, widths.sum() + 1)  # in teeth
        pitches = np.nan_to_num(periods / widths).repeat(widths)
        return times.repeat(widths) - early * pitches, jitters.repeat(widths)
