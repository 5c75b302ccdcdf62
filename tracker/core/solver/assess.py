"""What each line of a refined group explains, and how well its frequency is known."""

import numpy as np

from tracker.core.arithmetic import fill, norm
from tracker.core.jit.compile import kernel
from tracker.core.solver.cholesky import factorise, forward
from tracker.core.solver.gram import gauss_newton, in_basis, list_parameters
from tracker.core.solver.model import Fit, Line, Window, distance, is_steady
from tracker.core.tuning import FISHER_RISE, ISOLATED_BINS, TINY

_P2_SQUARED = 4 / 45
"""The mean square of the second polynomial."""


@kernel
def nearest_member(fit: Fit, size: int, k: int) -> float:
    """Bins from member k to the closest other member or mirror image."""
    window = fit.window
    line = fit.lines[window.members[k]]
    freq = line.freq
    gap = distance(window, freq, -freq) if window.real and line.phase_degree else np.inf
    for other in range(size):
        if other != k:
            gap = min(gap, distance(window, freq, fit.lines[window.members[other]].freq))
    return gap


@kernel
def _marginal_energy(window: Window, amp: complex, k: int, size: int) -> float:
    """What the fit would lose without member k, if the others could change amplitude but not move."""
    first, second = window.probe[: 2 * size], window.step[: 2 * size]
    fill(first, 0.0)
    fill(second, 0.0)
    first[2 * k] = second[2 * k + 1] = 1.0
    var_re, var_im = forward(window, first, 2 * k, 2 * size), forward(window, second, 2 * k, 2 * size)
    cross = 0.0
    for i in range(2 * k, 2 * size):
        cross += first[i] * second[i]
    if var_re == 0.0:  # frozen, as at Nyquist
        return amp.imag**2 / var_im if var_im else 0.0
    rest = var_im - cross * cross / var_re
    return amp.real**2 / var_re + ((amp.imag - cross / var_re * amp.real) ** 2 / rest if rest > 0.0 else 0.0)


@kernel
def assess_alone(fit: Fit, line: Line, k: int) -> None:
    """Set what a line would have with no neighbour. `drift_gain` is Rao's score test, from projections k."""
    window = fit.window
    sums, power = window.power_sums[int(fit.tapered)], (0.5 if window.real else 1.0) * norm(line.amp)
    line.energy, line.freq_var = sums[0] * power, 0.5 / (np.pi**2 * sums[2] * power)
    slope = (line.amp.conjugate() * in_basis(window.projections[k], 2, 0)).imag
    line.drift_gain = slope * slope / (line.energy * _P2_SQUARED + TINY) if is_steady(line) else 0.0


@kernel
def assess(fit: Fit, size: int, factored: bool, damping: float) -> None:
    """Set each member's `energy` and `freq_var` from the Fisher matrix, which `factor` may hold already."""
    window = fit.window
    count = list_parameters(fit, size, False)
    p = 2 * size
    for k in range(size):
        line = fit.lines[window.members[k]]
        assess_alone(fit, line, k)
        gap = nearest_member(fit, size, k)
        if (
            gap < ISOLATED_BINS
            or (window.real and not line.phase_degree and not line.nuisance)
            or line.envelope_degree
            or line.segments
        ):
            if not factored:
                gauss_newton(fit, size, False)
                while not factorise(window, count, 2 * size, damping) and damping < np.inf:
                    damping = FISHER_RISE * damping + TINY
                factored = True
            line.energy = _marginal_energy(window, line.amp, k, size)
            if line.phase_degree:
                fill(window.probe[p:count], 0.0)
                window.probe[p] = 1.0
                line.freq_var = 0.5 * forward(window, window.probe, p, count) / np.pi**2
        line.energy *= fit.kept
        line.freq_var /= fit.kept
        p += line.phase_degree + line.envelope_degree
