"""A logger that stalls stamps its rows late until it has caught up, though it took them on time."""

from collections.abc import Iterable, Iterator

import numpy as np

from sources.files.timing.even_grid import NEIGHBOURS
from sources.files.timing.placing import MAX_HELD
from sources.files.timing.stretch import Rows
from sources.log import log

_LEAST_WAIT, _LEAST_GAIN = 1.5, 0.02
"""In steps: of a stall, and of each row that catches up."""
_UNPAID = 0.25
"""Of a wait: the most that may be put down to lost rows. More is a pause before a faster stretch.

Where the rows end first, it is the least that must have been made up for.
"""
_AROUND = 512
"""Rows on each side of a stall that show the usual step and its jitter."""


class Stalls:
    """Evens out or blanks the stamps from a wait up to the row at which quicker steps have made up for it."""

    def __init__(self, name: str, head: np.ndarray) -> None:
        spans = np.diff(head[np.abs(head) < 1e100])
        self._name, self._step = name, float(np.median(spans)) if spans.size else 0.0
        self._unpaid_near: float | None = None
        self._said = False
        self.suspected = False
        """Quicker steps have followed a wait, and made up for no more than that."""

    def mended(self, chunks: Iterable[tuple[Rows, bool]]) -> Iterator[tuple[Rows, bool]]:
        """Holds a stall back until it is over. Each chunk says whether it is the last."""
        held, before = None, np.nan
        for chunk, last in chunks:
            rows = chunk.after(held)
            times = self.corrected(np.append(before, rows.times), last or rows.times.size > MAX_HELD)
            held, before = rows.since(times.size - 1), times[-1]
            if self._unpaid_near is not None and not self._said:
                self._said = True
                log.warning(
                    f"{self._name} stalled near {self._unpaid_near:.10g} and did not catch up in full: "
                    "any rows that it lost there may be misplaced"
                )
            yield Rows(rows.values[:, : times.size - 1], times[1:]), last

    def corrected(self, times: np.ndarray, whole: bool = True) -> np.ndarray:
        """Unless they are `whole`, only the times before a stall that may not be over."""
        if not self._step > 1e-100:
            return times
        excess = np.nan_to_num(np.diff(times.clip(-1e100, 1e100), prepend=np.nan) / self._step - 1)
        if not (waits := np.flatnonzero(excess > _LEAST_WAIT)).size:
            return times
        times, lag = times.copy(), np.cumsum(excess.clip(-2, MAX_HELD) + _LEAST_GAIN)
        on_time = np.flatnonzero(lag <= np.minimum.accumulate(lag[::-1])[::-1])
        ends, firsts = np.unique(on_time[on_time.searchsorted(waits)], return_index=True)
        stalls = (ends - waits[firsts] >= NEIGHBOURS // 2) | (ends + NEIGHBOURS > times.size)
        for first, end in zip(waits[firsts][stalls], ends[stalls], strict=True):
            if (unfinished := end + NEIGHBOURS > times.size) and not whole:
                return times[:first]
            around = np.r_[0, excess[max(first - _AROUND, 0) : first], excess[end + 1 : end + _AROUND]]
            jitter, wait = 1.5 * np.median(np.abs(around)), excess[first : end + 1].max()
            unpaid = (excess[first : end + 1] - around[np.abs(around) < 0.7].mean()).sum()
            doubt = 0.5 + jitter * (1 + 2 * (end - first) / _AROUND)
            if end - first < NEIGHBOURS // 2 or unpaid < -2 * doubt:
                continue
            self.suspected = True
            if wait < 8 * jitter:
                continue
            if unpaid > doubt:
                self._unpaid_near = times[first]
            if unpaid < doubt and not unfinished:
                times[first - 1 : end + 1] = np.linspace(times[first - 1], times[end], end - first + 2)
            elif unpaid < doubt + wait * (1 - _UNPAID if unfinished else _UNPAID):
                times[first : None if unfinished else end] = np.nan
        return times
