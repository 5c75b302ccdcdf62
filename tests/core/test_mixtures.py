"""The study of random mixtures, on windows short enough to take a few seconds."""

import functools
from dataclasses import replace

import pytest

from tests.core.runs import noise
from tools.accuracy.mixtures import MIXTURES, judge, tally
from tools.scenes.mixtures import mixture


@functools.cache
def counts(criterion):
    return tally(range(150 if criterion == "auto" else 40), criterion, longest=2048)


@pytest.mark.parametrize("lengths", [range(16, 64), range(64, 2049)], ids=str)
def test_every_line_that_a_plain_fft_shows_is_a_tone_or_in_a_band(lengths):
    drawn = (mixture(seed, longest=2048) for seed in range(150))
    judged = [judge(each, "auto") for each in drawn if len(each.samples) in lengths]
    assert len(judged) > 10
    assert sum(each["missed"] for each in judged) == 0


def test_a_classic_criterion_misses_no_such_line_either():
    assert counts("mdl")["missed"] == 0


@pytest.mark.parametrize("criterion", MIXTURES)
def test_no_lone_tone_is_higher_than_the_samples_can_hold(criterion):
    assert counts(criterion)["tone"] > 30
    assert counts(criterion)["too high"] == 0


def test_lines_that_are_not_in_the_samples_count_as_missed():
    for drawn in (mixture(seed, longest=512) for seed in range(20)):
        judged = judge(replace(drawn, samples=noise(len(drawn.samples))), "auto")
        assert judged["missed"] == sum(peak.is_plain for peak in drawn.peaks)
