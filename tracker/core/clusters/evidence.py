"""The cost of a band's M values as K lines in white noise of unknown level: minus the log of their evidence.

    C = M ln Q + ln det(S H S + P) / 2 + K ln M - ln K! + the prices of shapes and gates

This is Laplace's approximation. H is the lines' Gauss-Newton matrix, so that each pays for no more digits
than its neighbours leave it. The amplitudes have a Gaussian prior of the lines' mean energy, which adds K
times the noise to the residual Q. S and P scale each parameter by that noise and by its prior.
"""

import math

import numpy as np

from tracker.core.jit.compile import kernel
from tracker.core.search.cost import gate_price
from tracker.core.solver.cholesky import factorise
from tracker.core.solver.extent import energy_alone
from tracker.core.solver.gram import gauss_newton, list_parameters
from tracker.core.solver.model import Fit, is_steady
from tracker.core.solver.waves import make_wave
from tracker.core.tuning import FORBIDDEN, FREQ_DOUBT, SHAPE_PRICE, TERM_RANGE, TINY


@kernel
def joint_cost(fit: Fit, size: int, values: float, left: float) -> float:
    """C for the first `size` of `window.members`, which leave this much energy in so many complex values."""
    window, terms, mean, shaped = fit.window, 0, 0.0, False
    for k in range(size):
        line = fit.lines[window.members[k]]
        make_wave(window, line, k)
        terms, shaped = terms + (not line.nuisance), shaped or not is_steady(line)
        mean += 0.0 if line.nuisance else energy_alone(window, line)
    noise = max(left, window.least_energy) / max(values - terms, 1.0)
    total = values * math.log(noise) + SHAPE_PRICE * shaped
    count, hessian = list_parameters(fit, size, False), window.hessian
    gauss_newton(fit, size, False)
    for p in range(count):
        line = fit.lines[window.members[window.owner[p]]]
        if line.nuisance:  # it is in every rival alike
            for other in range(count):
                hessian[min(p, other), max(p, other)] = p == other
        elif p < 2 * size:
            precision = noise * terms / (mean + TINY) * line.mass * window.n * (0.5 if window.real else 1.0)
            hessian[p, p] += precision
            total += 0.5 * (gate_price(fit, line, noise) - math.log(precision))
        else:  # in radians or nepers at the window's edge, where a bin is pi
            is_freq = line.phase_degree > 0 and (p == 2 * size or window.owner[p - 1] != window.owner[p])
            span, doubt = (np.pi, np.pi * FREQ_DOUBT) if is_freq else (TERM_RANGE, 1.0)
            hessian[p, p] += 0.5 * noise / doubt**2
            total += 0.5 * math.log(span * span / (np.pi * noise))
    if not factorise(window, count, 0, 0.0):
        return FORBIDDEN
    for p in range(count):
        total -= math.log(window.scales[p])
    for k in range(terms):
        total += math.log(values / (k + 1))
    return total
