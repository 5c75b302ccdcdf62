"""Rows of a file, before and after they are given their place in time."""

from typing import NamedTuple

import numpy as np


class Rows(NamedTuple):
    values: np.ndarray
    """[column, n]"""
    times: np.ndarray = np.empty(0)
    """Empty without a time column. NaN for a row whose time is missing."""

    def after(self, earlier: "Rows | None") -> "Rows":
        if earlier is None or not earlier.times.size:
            return self
        return Rows(np.hstack([earlier.values, self.values]), np.concatenate([earlier.times, self.times]))

    def since(self, row: int) -> "Rows":
        return Rows(self.values[:, row:], self.times[row:])


class Stretch(NamedTuple):
    """Evenly spaced samples."""

    values: np.ndarray
    lost: int = 0
    """Samples missing before it."""
    gap: bool = False
    """Time went back before it, so nobody knows how many are missing."""
    rate_hz: float | None = None
    utc_ns: int | None = None
