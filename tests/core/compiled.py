"""Doors from Python to single kernels, compiled as they are inside the core."""

import numpy as np

from tracker.core import arithmetic
from tracker.core.jit.compile import entry
from tracker.core.noise.bands import accumulate, divide, new_bands
from tracker.core.noise.spectrum import patch, strongest, transform
from tracker.core.search.cost import cost
from tracker.core.search.detector import new_detector
from tracker.core.solver import cholesky, gram, waves
from tracker.core.solver.edit import settle
from tracker.core.solver.model import fold, new_fit, new_window


def fit_of(samples, terms=(), tapered=False):
    """A fit that lists the terms, none of them yet taken out of the samples."""
    n = len(samples)
    window = new_window(n, np.isrealobj(samples), len(terms) + 1)
    fit = new_fit(window)
    window.re[:] = fit.re[:] = samples.real
    window.im[:] = fit.im[:] = samples.imag
    window.energy = fit.rss = np.vdot(samples, samples).real
    window.peak = np.abs(samples).max()
    window.least_energy = 1e-13 * window.energy
    fit.count, fit.tolerance = len(terms), 1e-7
    fit.weighted = fit.tapered = tapered
    fit.weight[:] = window.taper
    fit.lines[:] = np.zeros((), fit.lines.dtype)
    window.members[:] = np.arange(len(window.members))
    for row, term in zip(fit.lines, terms, strict=False):
        row["freq"], row["amp"], row["slack"] = term.freq, term.amp, np.inf
        row["phase_degree"], row["envelope_degree"] = 1 + len(term.phase), len(term.envelope)
        row["terms"].imag[2 : 2 + len(term.phase)] = term.phase
        row["terms"].real[1 : 1 + len(term.envelope)] = term.envelope
        row["segments"] = len(term.gate)
        for i, (end, level) in enumerate(term.gate):
            row["edge"][i + 1], row["level"][i] = round(end * n), level
    return fit


@entry
def cis(turns, out):
    for i in range(len(turns)):
        out[i] = arithmetic.cis(turns[i])


@entry
def make_waves(fit):
    for k in range(fit.count):
        waves.make_wave(fit.window, fit.lines[k], k)


@entry
def spell_out(fit):
    for k in range(fit.count):
        waves.spell_out(fit.window, k)


@entry
def subtract_first(fit):
    waves.add_wave(fit.window, (fit.re, fit.im), (fit.re, fit.im), 0, -fit.lines[0].amp)
    waves.measure(fit)


@entry
def project(fit, top, out):
    waves.project(fit, 0, top, out)


@entry
def products(fit, mirror, top):
    window, weight = fit.window, fit.weight[: fit.window.n if fit.weighted else 0]
    waves.products(window, window.wave_re, window.wave_im, window.u, weight, 0, 1, mirror, top)


@entry
def fold_first(fit):
    fold(fit.window, fit.lines[0])


@entry
def gauss_newton(fit, linear):
    count = gram.list_parameters(fit, fit.count, linear)
    gram.gauss_newton(fit, fit.count, linear)
    return count


@entry
def solve(window, count, amplitudes, damping):
    """The promised gain, or NaN if the matrix is refused."""
    return cholesky.solve(window, count) if cholesky.factorise(window, count, amplitudes, damping) else np.nan


@entry
def minimise(fit):
    settle(fit)


@entry
def highest_peak(spectrum, fit, centre, reach):
    transform(spectrum, fit)
    return strongest(spectrum, centre, reach, np.inf)


@entry
def patch_out_first(spectrum, fit):
    patch(spectrum, fit, fit.lines[0], -1.0)


@entry
def description_length(detector, bands, with_lines, cell_dof, averaged):
    """The detector's cost, or only that of dividing `bands`. One entry for both, to compile them once."""
    if not with_lines:
        accumulate(bands, len(bands.power))
        return divide(bands, len(bands.power), cell_dof, averaged)
    transform(detector.spectrum, detector.fit)
    return cost(detector, detector.fit, detector.spectrum)


def division(power, room, lines, cell_dof, sloped, averaged):
    """The least cost of these cells, and the bands with what was found."""
    bands, unused = new_bands(len(power)), new_detector(new_window(8, False, 1), False)
    bands.power[:], bands.room[:], bands.lines[:], bands.sloped = power, room, lines, sloped
    return description_length(unused, bands, False, cell_dof, averaged), bands
