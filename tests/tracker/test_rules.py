import numpy as np
import pytest

import tracker
from tests.tracker.stream.signals import tones

# The drops are 100, 80, 13, 8, 4 and 1. For n = 100, AIC charges 3 a term, MDL 6.9 and MAP 11.5.
LADDER = [-20, -120, -200, -213, -221, -225, -226]
PENALISED = ("aic", "mdl", "map_", "waic", "wmdl", "wmap")


def orders(ladder, *arguments, **keywords):
    return [getattr(tracker, rule)(ladder, *arguments, **keywords) for rule in PENALISED]


def test_each_rule_on_a_ladder_worked_out_on_paper():
    assert (tracker.q1(LADDER), tracker.q2(LADDER)) == (2, 1)
    assert orders(LADDER, 100) == [5, 4, 3, 2, 2, 2]
    assert orders(LADDER, 100, real=True) == [4, 2, 2, 2, 2, 2]
    assert orders(LADDER, 100, params=40) == [2, 1, 1, 2, 1, 1]


def test_they_give_the_orders_of_a_fit():
    result = tracker.fit(tones(64, (0.1, 1), (0.3, 0.1), noise=0.1), full_ladder=True, max_order=8)
    assert orders(result.ladder, 64) == [result.criteria[rule.rstrip("_")] for rule in PENALISED]
    assert (tracker.q1(result.ladder), tracker.q2(result.ladder)) == (result.q1, result.criteria["q2"])


@pytest.mark.parametrize(
    "arguments", [(None, 9), ([1], 9), ([[1, 2]], 9), ([1, -np.inf], 9), (LADDER, 0), (LADDER, 9, 0)]
)
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(ValueError, match="must"):
        tracker.mdl(*arguments)
