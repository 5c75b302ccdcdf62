"""What grouping works on: a window's lines as peaks, and the combs that are tried on them."""

from typing import Annotated, Any

import numpy as np
from scipy.special import gammaln

from tracker.core.families import tuning
from tracker.core.families.memory import Families
from tracker.core.jit.state import Floats, Ints, State

PEAK = np.dtype(
    [
        ("freq", "f8"),
        ("var", "f8"),
        ("energy", "f8"),
        ("price", "f8"),  # for having been a stranger
        ("density", "f8"),  # of the lines about it, times sqrt(2 pi)
        ("line", "i8"),
        ("family", "i8"),  # that whose member its track is, or 0
        ("number", "i8"),  # in the comb last tried, or 0
    ]
)
COMB = np.dtype(
    [
        ("freq", "f8"),
        ("var", "f8"),
        ("slack", "f8"),
        ("fill", "f8"),
        ("stretch", "f8"),  # B: member k lies at k freq sqrt(1 + B (k^2 - 1)), as on a stiff string
        ("stretch_var", "f8"),  # before any line is seen; 0 for a plain comb
        ("power", "f8"),  # its members' energy
        ("merit", "f8"),
        ("strongest", "f8"),
        ("strongest_number", "i8"),
        ("strongest_family", "i8"),
        ("profit", "f8"),
        ("members", "i8"),
        ("top", "i8"),
        ("seed", "i8"),
        ("seed_number", "i8"),
        ("family", "i8"),  # that whose prediction seeded it, or 0
    ]
)
Peak = Annotated[Any, PEAK, 0]
Comb = Annotated[Any, COMB, 0]

_LOG_FACTORIALS = gammaln(np.arange(tuning.MOST_HARMONICS + 3) + 1.0)


class Pool(State):
    families: Families
    peaks: Annotated[np.ndarray, PEAK, 1]
    """The lines that no comb has taken, by rising frequency."""
    count: int
    listed: int
    energy: float
    """The count and the energy of the lines, before any comb took its own."""
    seeds: Ints
    combs: Annotated[np.ndarray, COMB, 1]
    """Those found. The next is the best so far, and the last is on trial."""
    found: int
    log_factorials: Floats


def new_pool(families: Families) -> Pool:
    return Pool(
        families=families,
        peaks=np.empty(len(families.window.gap), PEAK),
        seeds=np.zeros(tuning.SEEDS, int),
        combs=np.zeros(tuning.MOST_FAMILIES + 2, COMB),  # and one too many, and one on trial
        log_factorials=_LOG_FACTORIALS,
    )
