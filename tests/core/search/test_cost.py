import numpy as np
import pytest

from tests.core import compiled, twins
from tests.core.search import twin
from tests.core.twins import Term
from tracker.core.search.detector import new_detector, threshold_for

N = 128
SETS = {
    "none": [],
    "faint": [Term(20.3, 0.3)],
    "far apart": [Term(-40.2, 5j), Term(20.3, 1)],
    "near 0 Hz": [Term(-1.4, 2)],
    "neighbours": [Term(20.3, 4), Term(24.1, 1j)],
    "faint half-bin pair": [Term(20.3, 0.5), Term(20.8, 0.3j)],
    "unresolved pair": [Term(20.3, 4), Term(20.4, 2j)],
    "sidebands": [Term(20.3, 30), Term(19.2, 2), Term(21.7, 1)],
    "a carrier and its modulation": [Term(20.3, 30), Term(19.5, 1.5), Term(21.1, 1.5)],
    "too close": [Term(20.3, 4), Term(20.36, 3)],
    "drift": [Term(20.3, 3, phase=(2.5,))],
    "under a drifting carrier": [Term(20.3, 200, phase=(0.5,)), Term(32.0, 1)],
    "decays": [Term(20.3, 3, envelope=(-0.8,)), Term(-30.0, 0.5, envelope=(-3.0,))],
    "in a decay's skirts": [Term(20.3, 3, envelope=(-4.0,)), Term(22.0, 1, envelope=(-3.0,))],
    "too short": [Term(20.3, 1e-9, envelope=(-24.0,))],
    "too high": [Term(20.3, 100), Term(20.35, -90)],
}


def compiled_cost(samples, terms, floor, coloured):
    """The solver has its own twin, so what it would note on each line comes from this one."""
    fit = compiled.fit_of(samples, terms)
    detector = new_detector(fit.window, False)
    residual = samples - twins.total(terms, N, real=False)
    fit.re[:], fit.im[:] = residual.real, residual.imag
    for row, line in zip(fit.lines, twin.lines_of(terms, N), strict=False):
        row["energy"], row["spread"], row["track"] = line.energy, line.spread, -1
        row["mass"] = line.alone / (N * abs(line.term.amp) ** 2)
    detector.fit.count, detector.fit.kept = fit.count, fit.kept
    for name in ("lines", "re", "im"):
        getattr(detector.fit, name)[:] = getattr(fit, name)
    detector.threshold = threshold_for(twin.FALSE_ALARM, N)
    detector.floor.level, detector.floor.cell_dof, detector.floor.surprised = floor, 1.0, coloured
    detector.cell_count, detector.bands.sloped = N, True
    return compiled.description_length(detector, detector.bands, True, 1.0, False)


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize("hump", [False, True])
def test_the_cost_is_that_of_the_twin(name, hump):
    noise = twins.noise(np.random.default_rng(list(name.encode())), N)
    gain = np.where(abs(np.arange(N) - 21) < 8, 4.0 if hump else 1.0, 1.0)
    samples = twins.total(SETS[name], N, real=False) + np.fft.ifft(gain * np.fft.fft(noise))
    given = samples, SETS[name], 1.2, hump
    assert compiled_cost(*given) == pytest.approx(twin.cost(*given), abs=1e-4)  # as for the bands
