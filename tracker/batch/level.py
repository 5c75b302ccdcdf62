"""A recording's level, summed up block by block and segment by segment."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from sources.block import Block


class Level:
    """Each channel's variance, by Chan's sums, which a large mean does not spoil, less lost samples."""

    def __init__(self, channels: int) -> None:
        self._count, self._mean, self._squares = (
            np.zeros(channels),
            np.zeros(channels, complex),
            np.zeros(channels),
        )

    def measuring(self, blocks: Iterable[Block], first: int) -> Iterator[Block]:
        """Pass the blocks on, and take in their samples from stream index `first`."""
        for block in blocks:
            for channel, samples in enumerate(block.samples[:, max(first - block.start, 0) :]):
                if len(kept := samples[np.isfinite(samples)].astype(np.result_type(samples, float))):
                    with np.errstate(over="ignore", invalid="ignore"):
                        self._add(channel, len(kept), kept.mean(), len(kept) * kept.var())
            yield block

    def join(self, other: "Level") -> None:
        for channel in np.flatnonzero(other._count).tolist():
            self._add(channel, other._count[channel], other._mean[channel], other._squares[channel])

    @property
    def loudest_db(self) -> float | None:
        variance = (self._squares / self._count.clip(1)).max()
        return 10 * math.log10(variance) if 0 < variance < math.inf else None

    def _add(self, channel: int, count: float, mean: complex, squares: float) -> None:
        step, share = mean - self._mean[channel], count / (self._count[channel] + count)
        self._squares[channel] += squares + abs(step) ** 2 * self._count[channel] * share
        self._mean[channel] += step * share
        self._count[channel] += count
