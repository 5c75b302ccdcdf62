"""The order rules of "Model Order Selection for Summation Models", on a ladder L(0), L(1), ..., L(Q)."""

import math

from tracker.core.jit.compile import kernel
from tracker.core.jit.state import Floats
from tracker.settings import CRITERIA

TONE_PARAMETERS = 3.0
"""Amplitude, phase and frequency."""
_RULES = ("aic", "mdl", "map")
MDL = _RULES.index("mdl")
_FIRST_RULE, _RULE_COUNT = CRITERIA.index(_RULES[0]), len(_RULES)
"""`CRITERIA` ends with these, and then their windowed forms."""


@kernel
def curvature(ladder: Floats, q: int) -> float:
    return ladder[q + 1] + ladder[q - 1] - 2.0 * ladder[q]


@kernel
def knee(ladder: Floats) -> int:
    """q1, equation (6): the rung of greatest curvature. A ladder too short to bend gives its top rung."""
    best = min(1, len(ladder) - 1)
    for q in range(2, len(ladder) - 1):
        if curvature(ladder, q) > curvature(ladder, best):
            best = q
    return best


@kernel
def steepest_ratio(ladder: Floats) -> int:
    """q2, equation (7): the rung with the greatest |L(q)| / |L(q - 1)|."""
    best = min(1, len(ladder) - 1)
    for q in range(2, len(ladder)):
        if abs(ladder[q] * ladder[best - 1]) > abs(ladder[best] * ladder[q - 1]):
            best = q
    return best


@kernel
def penalised(ladder: Floats, scale: float, per_term: float, last: int) -> int:
    """The q in 0..last that minimises scale L(q) + per_term q."""
    best = 0
    for q in range(1, last + 1):
        if scale * (ladder[q] - ladder[best]) + per_term * (q - best) < 0.0:
            best = q
    return best


@kernel
def penalty(rule: int, n: int, params: float) -> float:
    """What AIC (rule 0), MDL (1) and MAP (2) charge for a term, as in section 6.

    MAP charges a frequency three times as much as any other parameter, since its variance falls as 1 / n^3.
    """
    if rule == 0:
        return params
    return 0.5 * (params + 2 * (rule - 1)) * math.log(n)


@kernel
def classic_order(ladder: Floats, criterion: int, n: int, params: float, real: bool) -> int:
    """The order by `CRITERIA[criterion]`, which is not `auto`."""
    if criterion == 1:
        return knee(ladder)
    if criterion == 2:
        return steepest_ratio(ladder)
    windowed, rule = divmod(criterion - _FIRST_RULE, _RULE_COUNT)
    last = knee(ladder) if windowed else len(ladder) - 1
    return penalised(ladder, 0.5 if real else 1.0, penalty(rule, n, params), last)


def all_orders(ladder: Floats, n: int, params: float = TONE_PARAMETERS, real: bool = False) -> dict[str, int]:
    """The eight classic orders of a ladder fitted to n samples, with `params` parameters a term."""
    return {name: classic_order(ladder, i, n, params, real) for i, name in enumerate(CRITERIA) if i}
