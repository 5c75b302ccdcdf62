"""Tachometers as they really are: sharp, overloaded, fading, or short of a tooth."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from sources.block import Block, StreamInfo
from tracker.pipeline.shaft_analysis import ShaftAnalysis
from tracker.results import Results
from tracker.settings import with_tacho

RATE, TURN = 16_000, 2 * np.pi
T = np.arange(8 * RATE) / RATE
MOTIONS = {
    "steady": 28.43 * T + 0.3,
    "run-up": 14 * T + 1.5 * T**2,
    "coast-down": 400 * (1 - np.exp(-T / 10)),
    "wavering": 23 * T + 0.05 * np.sin(TURN * 0.5 * T),
}
RUN_UP, RUN_UP_RPM = MOTIONS["run-up"], 60 * (14 + 3 * T)


def analysed(turns, tacho, cuts=(), **asked):
    """Of a machine with the orders 2 and 6.5."""
    noise = np.random.default_rng(4).normal(0, 0.01, len(T))
    samples = np.array([np.cos(TURN * 2 * turns) + 0.5 * np.cos(TURN * 6.5 * turns) + noise, tacho])
    info = StreamInfo("rig", "test", "f64", real=True, channels=("x", "tacho"), rate_hz=RATE)
    analysis = ShaftAnalysis(info, with_tacho({"tacho": "tacho", **asked}))
    blocks = [Block(samples[:, a:b], a, RATE) for a, b in pairwise([0, *cuts, len(T)])]
    return Results.concatenate([*map(analysis.feed, blocks), analysis.finish()])


def square(cycles):
    return 5.0 * (cycles % 1 < 0.5)


def wheel(turns, teeth, missing, sensor):
    place = turns * teeth % teeth
    if sensor == "hall":
        return square(place) * (place < teeth - missing)
    grid = np.arange(100 * teeth) / 100
    flux = gaussian_filter1d(square(grid) * (grid < teeth - missing), 17, mode="wrap")
    volts = np.interp(place, grid, np.gradient(flux)) + np.random.default_rng(5).normal(0, 0.001, len(T))
    return volts if sensor == "pickup" else -volts


def assert_just_the_orders(results, turns):
    assert len(results) >= 4 and not results.flagged("shaft_unknown").any()
    assert np.mean(results.order == 2) >= 0.9
    assert results.rpm == pytest.approx(
        60 * RATE * np.interp(results.time_s, T, np.gradient(turns)), rel=3e-3
    )
    strong = results.tones[results.tones["amplitude"] > 0.003]
    assert strong["shaft_order"] == pytest.approx([2, 6.5] * len(results), abs=0.003)


@pytest.mark.parametrize("per_rev", [1, 7, 60])
@pytest.mark.parametrize("motion", MOTIONS)
def test_sharp_edges_give_no_false_orders(motion, per_rev):
    turns = MOTIONS[motion]
    assert_just_the_orders(analysed(turns, square(per_rev * turns), pulses_per_rev=per_rev), turns)


def test_sharp_edges_still_follow_an_engines_uneven_turning():
    turns = 21.7 * T + 0.003 * np.sin(TURN * 2 * 21.7 * T)
    tones = analysed(turns, square(48 * turns), pulses_per_rev=48).tones
    assert np.sort(tones["amplitude"])[-1] == pytest.approx(1, rel=0.01)
    others = tones[(abs(tones["shaft_order"] - 2) > 0.01) & (abs(tones["shaft_order"] - 6.5) > 0.01)]
    assert others["amplitude"].max(initial=0) < 0.003  # an even shaft's angle would leave 0.03


@pytest.mark.parametrize("sensor", ["hall", "pickup", "reversed pickup"])
@pytest.mark.parametrize(("teeth", "missing"), [(36, 1), (60, 2), (12, 1)])
@pytest.mark.parametrize("motion", ["steady", "run-up"])
def test_a_wheel_may_lack_teeth(motion, teeth, missing, sensor):
    turns = MOTIONS[motion]
    assert_just_the_orders(analysed(turns, wheel(turns, teeth, missing, sensor), pulses_per_rev=teeth), turns)


def test_a_wheel_gives_no_speed_by_the_wrong_count_and_a_lost_tooth_is_flagged():
    tacho = wheel(RUN_UP, 36, 1, "hall")
    assert analysed(RUN_UP, tacho, pulses_per_rev=35).flagged("shaft_unknown").all()
    tacho[(RUN_UP * 36).astype(int) == 36 * 100 + 9] = 0
    results = analysed(RUN_UP, tacho, pulses_per_rev=36)
    assert results.flagged("shaft_unknown").sum() == 1
    assert_just_the_orders(results[~results.flagged("shaft_unknown")], RUN_UP)


@pytest.mark.parametrize("window", ["8rev", 2048])
def test_a_wheel_gives_the_same_however_it_is_chunked(window):
    tacho = wheel(RUN_UP, 60, 2, "hall")
    cuts = sorted({*range(0, len(T), 997), *range(30_000, 33_000, 5)} - {0})
    cut, whole = (analysed(RUN_UP, tacho, each, pulses_per_rev=60, window=window) for each in (cuts, ()))
    assert not whole.flagged("shaft_unknown").any()
    np.testing.assert_array_equal(cut.rpm, whole.rpm)
    np.testing.assert_array_equal(cut.tones["freq_hz"], whole.tones["freq_hz"])


@pytest.mark.parametrize("place", [slice(0, 1), slice(50_000, 50_001), slice(50_000, 52_000)])
@pytest.mark.parametrize("value", [9.9e37, -9.9e37, 1e7, 2e4])
@pytest.mark.parametrize("kind", ["speed", "pulses"])
def test_an_overload_costs_only_its_own_windows(kind, value, place):
    tacho = RUN_UP_RPM.copy() if kind == "speed" else square(3 * RUN_UP)
    tacho[place] = value
    scale = {"rpm_per_unit": 1} if kind == "speed" else {"pulses_per_rev": 3}
    results = analysed(RUN_UP, tacho, **scale)
    flagged = results.flagged("shaft_unknown")
    assert (abs(results.time_s[flagged] - place.start / RATE) < 1).all()
    assert_just_the_orders(results[~flagged], RUN_UP)


@pytest.mark.parametrize("per_rev", [1, 24])
@pytest.mark.parametrize("height", [0.2, 0.03])
def test_pulses_may_fall(height, per_rev):
    tacho = square(per_rev * RUN_UP) * np.where(T < 2, 1, height)
    results = analysed(RUN_UP, tacho, pulses_per_rev=per_rev)
    assert_just_the_orders(results[results.time_s > 3.2], RUN_UP)


@pytest.mark.parametrize("speed_hz", [20, 49])
def test_hum_is_no_speed_once_the_pulses_have_gone(speed_hz):
    tacho = square(speed_hz * T) * (T < 3) + 0.2 * np.sin(TURN * 50 * T)
    results = analysed(speed_hz * T, tacho, pulses_per_rev=1)
    assert list(results.flagged("shaft_unknown")) == list(results.time_s > 3)


@pytest.mark.parametrize("hum_hz, speed_hz", [(50, 20), (60, 49), (100, 7), (120, 130)])
def test_hum_of_nearly_a_quarter_of_the_pulses_is_no_speed(hum_hz, speed_hz):
    tacho = square(speed_hz * T) * (T < 3) + 0.6 * np.sin(TURN * hum_hz * T)
    results = analysed(speed_hz * T, tacho, pulses_per_rev=1, window=4000)
    assert results.flagged("shaft_unknown")[results.time_s > 3].all() and (results.time_s > 3).any()


@pytest.mark.parametrize("shape", [square, lambda cycles: np.sin(TURN * cycles)], ids=["square", "sine"])
def test_pulses_at_the_pace_of_mains_may_fall_to_a_fifth(shape):
    results = analysed(25 * T, shape(50 * T + 0.3) * np.where(T < 2, 1, 0.2), pulses_per_rev=2)
    assert_just_the_orders(results[results.time_s > 3.2], 25 * T)


def test_a_slow_edge_that_comes_on_time_is_a_pulse():
    cycles = 20 * T
    climbs = np.where(cycles.astype(int) % 7 == 3, 0.9, 0.05)  # as noise stretches a sawtooth's
    tacho = np.clip((cycles % 1 - 0.5) / climbs, -0.5, 0.5)
    assert not analysed(cycles, tacho, pulses_per_rev=1).flagged("shaft_unknown").any()


def test_a_dip_of_noise_does_not_end_a_speed():
    tacho = RUN_UP_RPM.copy()
    tacho[5000::20_000] *= 0.01
    assert_just_the_orders(analysed(RUN_UP, tacho, rpm_per_unit=1), RUN_UP)
