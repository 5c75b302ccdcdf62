"""A numeric array in a MAT-file, whichever version stores it."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from sources.decode import SampleFormat

MAX_VARIABLES = 4096
MAX_DEPTH = 8


class Damaged(ValueError):
    """The file breaks its format. The message says how."""


class Variable(NamedTuple):
    name: str
    """With dots between a struct and its fields."""
    frames: int
    channels: int
    real: bool
    format: SampleFormat
    """Of each part, as stored."""
    read: Callable[[int, int], Iterator[np.ndarray]]
    """Given a first frame and a step, yields [column, n]: every real part, then every imaginary part.

    Every array but the last has `step` frames, and the last is short of the end if the file is cut off.
    """

    def scalar(self) -> float:
        """Its first value. An integer is not scaled as a sample would be."""
        values = next(self.read(0, 1))
        if not values.size:
            return math.nan
        if (full_scale := self.format.full_scale) is None:
            return float(values[0, 0])
        return round((float(values[0, 0]) + (self.format.kind == "u")) * full_scale) * 1.0
