import numpy as np
import pytest
from pytest import approx

from tests.core import twins
from tests.core.runs import bins_of, noise, run, tone
from tools.peers import reference
from tools.scenes import catalogue
from tracker import fit
from tracker.settings import CRITERIA

either = pytest.mark.parametrize("real", [False, True])
N = 64


def three(real, seed=0):
    tones = tone(N, 7.2, 9, real=real) + tone(N, 15.5, 5, 2, real=real) + tone(N, 16.4, 4, -1, real=real)
    return tones + noise(N, 0.3, real, seed) + 3 * real


@either
def test_each_rung_is_the_likelihood_of_its_own_tones(real):
    samples = three(real)
    result = fit(samples, full_ladder=True, max_order=6)
    assert len(result.ladder) == len(result.fisher_rcond) == 7
    assert (np.diff(result.ladder) < 0).all()
    for q, rung in enumerate(result.ladder):
        tones = result.tones_at(q)
        left = samples - sum(tone(N, t.freq_hz * N, t.amplitude, t.phase_rad, real=real) for t in tones)
        assert len(tones) == q
        assert bins_of(tones, N) == sorted(bins_of(tones, N))
        assert rung == approx(N * np.log(np.mean(abs(left - real * left.mean()) ** 2)), abs=0.01)


@either
@pytest.mark.parametrize("warm_start", [True, False])
def test_the_rungs_are_as_low_as_an_independent_search_finds(real, warm_start):
    windows = [three(real, seed) for seed in range(8)]
    results = run(np.concatenate(windows), N, hop=N, full_ladder=True, max_order=4, warm_start=warm_start)
    for samples, result in zip(windows, results, strict=True):
        assert (result.ladder[:4] <= reference.ladder(samples, 3) + 0.1).all()


@either
@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_criterion_sets_the_order_and_the_tones(real, criterion):
    samples = three(real) + tone(N, 26, 0.5, real=real)
    full, result = fit(samples, full_ladder=True, max_order=8), fit(samples, criterion=criterion, max_order=8)
    assert len(set(full.criteria.values())) > 2  # they disagree here, so a mix-up would show
    assert result.order == full.criteria[criterion]
    assert (result.q1, result.wmdl) == (full.criteria["q1"], full.criteria["wmdl"])
    expected = full.tones if criterion == "auto" else full.tones_at(result.order)
    assert bins_of(result.tones, N) == approx(bins_of(expected, N), abs=0.01)


@pytest.mark.parametrize("scene", ["four", "graded", "half-bin", "harmonics", "few-cycles"])
def test_the_default_ladder_gives_the_full_ladders_orders(scene):
    agree = []
    for seed in range(6):
        samples, _ = catalogue.draw(scene, seed, 256, 256 * 10)
        short, full = run(samples, hop=256), run(samples, hop=256, full_ladder=True, max_order=10)
        agree += list((short.q1 == full.q1) & (short.wmdl == full.wmdl))
    assert agree.count(False) <= 7  # of 60; at the promised 3 %, more come once in 2,500 times


@either
def test_the_fisher_condition_is_that_of_a_numerical_jacobian(real):
    result = fit(three(real), full_ladder=True, max_order=3)
    assert result.fisher_rcond[0] == 1
    for q in (1, 2, 3):
        tones = result.tones_at(q)
        top = max(t.amplitude for t in tones)
        terms = [twins.Term(t.freq_hz * N, t.amplitude / top * np.exp(1j * t.phase_rad)) for t in tones]
        polar = np.eye(3 * q)  # from the parts of each amplitude to its size and phase
        for k, term in enumerate(terms):
            along, across = term.amp / abs(term.amp), 1j * term.amp
            polar[2 * k : 2 * k + 2, 2 * k : 2 * k + 2] = [
                [along.real, along.imag],
                [across.real, across.imag],
            ]
        fisher = polar @ twins.gauss_newton(terms, N, real) @ polar.T
        assert result.fisher_rcond[q] == approx(1 / np.linalg.cond(fisher), rel=1e-5)


@either
@pytest.mark.parametrize("amplitude", [0, 1])
def test_with_nothing_left_to_fit_the_ladder_goes_level(real, amplitude):
    result = fit(tone(N, 9.3, amplitude, real=real), full_ladder=True, max_order=5)
    assert np.isfinite(result.ladder).all()
    assert result.ladder[1:] == approx([result.ladder[1]] * 5)
    assert result.order == result.criteria["mdl"] == amplitude
