"""The rival of a cluster of lines: noise with one Butterworth hump, by its exact Gaussian likelihood.

Enough lines fit any hump. Whittle's likelihood cannot judge them, since it takes a loud hump's leakage for
noise of its own. With time from the window's centre, and alternating signs, the bins have a real covariance:

    R_kl = (1 + S(k) / 2) [k = l] + sum over half bins f of S(f) / (2 N^2 sin a_k sin a_l)

Here a_k = pi (f - k) / N. Since 1 / (sin a sin b) = (cot a - cot b) / sin(b - a), no entry needs its own sum.
"""

import math

import numpy as np

from tracker.core.arithmetic import cis, exponential, log_ratio, norm
from tracker.core.jit.compile import kernel
from tracker.core.jit.state import Complexes, Floats, State
from tracker.core.solver.cholesky import factorise, forward
from tracker.core.solver.model import Window, distance
from tracker.core.tuning import HUMP_POLES, NARROWEST_HUMP, TIE, TINY

_CENTRE, _WIDTH, _HEIGHT, _POLES = range(4)
_FIRST_STEPS = np.array([0.12, 0.25, 1.2, 0.4])
"""In widths for the centre, and in nepers for the rest."""
_FIRST_POLES, _ROUNDS, _MOST_STEPS = 5.0, 3, 4
_ENTRY_WORK = 24
"""A likelihood takes about as long as a pass over this many samples for each entry of R."""


class Hump(State):
    window: Window
    cotangents: Floats
    """Of pi (m + 1/2) / N, for m from minus the most bins."""
    cosecants: Floats
    density: Floats
    sums: Floats
    shape: Floats
    """The centre in bins, and the logarithms of the width, the height and the poles."""


def new_hump(window: Window, bins: int) -> Hump:
    angle = np.pi / window.n
    return Hump(
        window=window,
        cotangents=1 / np.tan(angle * (np.arange(-bins, bins) + 0.5)),
        cosecants=1 / np.sin(angle * np.arange(bins).clip(1)),
        density=np.zeros(bins),
        sums=np.zeros(bins),
        shape=np.zeros(len(_FIRST_STEPS)),
    )


@kernel
def _fill_density(hump: Hump, density: Floats, first: float) -> None:
    """Over the floor, at steps of a bin."""
    window, shape = hump.window, hump.shape
    reach, centre = 0.5 * max(math.exp(shape[_WIDTH]), NARROWEST_HUMP), shape[_CENTRE] - first
    height, steepness = math.exp(shape[_HEIGHT]), 2.0 * min(math.exp(shape[_POLES]), HUMP_POLES)
    for k in range(len(density)):
        off = distance(window, float(k), centre) + TIE
        density[k] = height / (1.0 + exponential(min(max(steepness * log_ratio(off, reach), -99.0), 99.0)))


@kernel
def _cost(hump: Hump, bins: Complexes) -> float:
    """M ln(Y' inverse(R) Y) + ln det R: the cost of the bins at the best level of the floor."""
    window, count, density, sums = hump.window, len(bins), hump.density, hump.sums
    covariance, scale = window.hessian, 0.5 * window.per_n**2
    _fill_density(hump, density, 0.5)
    _fill_density(hump, sums, 0.0)
    for k in range(count):
        cotangents, total, own = hump.cotangents[len(density) - k :], 0.0, 0.0
        for j in range(count):
            total, own = total + density[j] * cotangents[j], own + density[j] * (1.0 + cotangents[j] ** 2)
        sums[k], covariance[k, k] = scale * total, 1.0 + 0.5 * sums[k] + scale * own
        for m in range(k):
            covariance[m, k] = (sums[k] - sums[m]) * hump.cosecants[k - m]
    window.work += _ENTRY_WORK * count * count // max(window.n, 256)
    if not factorise(window, count, 0, 0.0):
        return np.inf
    log_det = 0.0
    for k in range(count):
        window.step[k], window.probe[k] = bins[k].real, bins[k].imag
        log_det -= 2.0 * math.log(window.scales[k])
    energy = forward(window, window.step, 0, count) + forward(window, window.probe, 0, count)
    return count * math.log(energy + TINY) + log_det


@kernel
def hump_gain(hump: Hump, bins: Complexes, noise: float, enough: float) -> float:
    """The nats by which the best hump beats white noise. The search stops once it has found `enough`.

    `noise` is a guess at the floor's share of the bins' energy.
    """
    shape, total, squares, turn = hump.shape, TINY, 0.0, 0.0j
    for k in range(len(bins)):
        total += norm(bins[k])
    for k in range(len(bins)):
        share = norm(bins[k]) / total
        squares, turn = squares + share * share, turn + share * cis(k / len(bins))
    width = 1.5 / (squares + TINY)
    shape[_CENTRE] = len(bins) * (math.atan2(turn.imag, turn.real) / (2.0 * np.pi) % 1.0)
    shape[_WIDTH], shape[_POLES] = math.log(width), math.log(_FIRST_POLES)
    shape[_HEIGHT] = math.log(len(bins) / (width * noise))
    white, least = len(bins) * math.log(total), _cost(hump, bins)
    for round_ in range(_ROUNDS):
        for which in range(len(shape)):
            step = _FIRST_STEPS[which] * 0.6**round_ * (width if which == _CENTRE else 1.0)
            for attempt in range(_MOST_STEPS):
                if white - least > enough:
                    return white - least
                shape[which] += step
                cost = _cost(hump, bins)
                if cost < least:
                    least = cost
                    continue
                shape[which], step = shape[which] - step, -step
                if attempt:
                    break
    return white - least
