"""A set of lines fitted to one window, and what they leave of it.

Time is u = (sample - centre) / (N / 2), in (-1, 1), and frequency is in bins. A line is

    amp * gate(u) * exp(j pi freq u + sum_m terms[m] P_m(u)),    or its real part for real samples,

where P_m(u) = u^m - LEGENDRE[m] u^(m - 2) are nearly orthogonal. The real parts of `terms` bend the envelope
(degree 1 is decay) and the imaginary parts the phase (degree 2 is drift). The gate is constant between edges.
The paper's tone has no shape and no gate.
"""

import math
from typing import Annotated, Any

import numpy as np

from tracker.core.arithmetic import copy_floats
from tracker.core.jit.compile import inlined, kernel
from tracker.core.jit.lanes import MOST_LANES
from tracker.core.jit.state import (
    Complexes,
    Complexes2D,
    Floats,
    Floats2D,
    Ints,
    State,
    aligned,
    aligned_rows,
    clear_row,
    copy_row,
)
from tracker.core.solver.nufft import Nufft, new_nufft
from tracker.core.solver.quadrature import NODES, gauss_rules, taper_table, times, tukey
from tracker.core.tuning import CONFINED, GATE_BLOCKS, RIDGE

MAX_DEGREE = 4
MAX_SEGMENTS = 12
MAX_GROUP = 24
"""The most lines that one Newton step moves together."""
LEGENDRE = (0.0, 0.0, 1 / 3, 3 / 5, 6 / 7)
SEEDS = 4 * MOST_LANES
"""Room for the phasors that a steady wave grows from."""

LINE = np.dtype(
    [
        ("amp", "c16"),
        ("freq", "f8"),
        ("terms", "c16", MAX_DEGREE + 1),
        ("phase_degree", "i8"),  # the free terms: 0 pins the frequency, 1 is steady, 2 drifts, ...
        ("envelope_degree", "i8"),
        ("segments", "i8"),  # 0 for no gate
        ("edge", "i4", MAX_SEGMENTS + 2),  # segment i is samples edge[i] to edge[i + 1]
        ("level", "c16", MAX_SEGMENTS),
        # Kept by the solver.
        ("placed", "?"),  # taken out of the residual
        ("unconverged", "?"),
        ("slack", "f8"),  # energy that refining it again might gain
        ("energy", "f8"),  # energy that no other line could take over without moving
        ("freq_var", "f8"),  # Cramer-Rao bound over the noise floor
        ("drift_gain", "f8"),  # energy that freeing a steady line's drift would explain, to first order
        ("mass", "f8"),  # the mean square of its waveform
        ("centre", "f8"),  # the mean of u under that square
        ("spread", "f8"),  # three times the variance of u: 1 if it fills the window
        # Kept by the solver's users.
        ("nuisance", "?"),  # fitted, but no term of the order: a mean, or DC when it is ignored
        ("track", "i8"),
        ("family", "i8"),  # see families/memory.py; 0 for none
        ("harmonic", "i8"),
        ("added", "?"),  # its family has fitted it, and will again
        ("bound", "?"),  # to the track that has its family and number
        ("floor", "f8"),  # the energy that one complex parameter takes from the noise at this frequency
        ("significance", "f8"),  # the log likelihood ratio of the line to none, in that floor
        ("prominence", "f8"),  # the same, if the band about it is its own width
        ("clear_floor", "f8"),  # the same floor without the line's own skirt
        ("gate_gain", "f8"),  # energy that the gate explains
        ("contested_at", "f8"),  # the noise about it at its last contest in this window, or 0
        ("subtracted", "?"),  # the detector's spectrum is without it
        ("gate_tried", "?"),  # in this window, because its track is keyed
        ("dissolved", "?"),  # to be costed as noise, and removed if that is cheaper
        ("judged", "?"),  # its cluster has been costed in this round
        ("gathered", "?"),  # too weak for one window, but a member of a family
        ("on_path", "?"),  # the same, but found along a path through the spectrogram
        ("pinned_var", "f8"),  # of the frequency at which it was pinned, if other windows gave that
        ("joint", "?"),  # a joint fit of its band has found it, in this window
        ("vouched", "?"),  # a better test than its own price has passed it: see search/prune.py
        ("shown", "?"),
        ("errors", "f8", 4),  # see errors.py
    ],
    align=True,
)
Line = Annotated[Any, LINE, 0]
Lines = Annotated[np.ndarray, LINE, 1]


class Window(State):
    """The samples being fitted, and the scratch space that all fits of them share."""

    n: int
    per_n: float
    """1 / n"""
    real: bool
    re: Floats
    im: Floats
    mean: float
    """Of real samples; it has been taken out of `re`."""
    energy: float
    peak: float
    """The greatest size of a sample."""
    missing: int
    present: Floats
    """If any sample is missing: 0 for those, 1 for the rest."""
    least_energy: float
    """Anything weaker is rounding."""
    u: Floats
    taper: Floats
    nodes: Floats2D
    node_weights: Floats2D
    """[tapered, node]. There are no nodes if the samples are hardly more."""
    taper_table: Complexes2D
    """[row, m]: the mean of taper u^m exp(j pi spacing u), for spacings as far as it matters."""
    taper_noise: float
    taper_spread: float
    """What the taper multiplies the noise, and a frequency's variance, by beyond what its weights suggest."""
    power_sums: Floats2D
    """[tapered, m]: the sum of u^m, plain or under the taper."""
    overflowed: bool
    """A line, a track or a family was lost for want of a row."""
    work: int
    """Passes over the samples so far, to bound the cost of a window."""
    work_limit: float
    work_stop: float
    """Beyond the first, refining takes only a few steps. Beyond the second, a fit is left as it is."""

    nufft: Nufft
    members: Ints
    """The group of lines being refined."""
    group_floor: float
    least_pivot: float
    """An amplitude is frozen if the others account for all but this share of it."""
    gap: Floats
    freqs: Floats
    reaches: Floats
    slacks: Floats
    strictness: Floats
    """While a fit is settled, copies from its lines that can be scanned fast; the last is 1 / tolerance."""
    before: Lines
    wave_re: Floats2D
    wave_im: Floats2D
    node_re: Floats2D
    node_im: Floats2D
    at_nodes: Annotated[np.ndarray, np.bool_, 1]
    """The members' waveforms at the nodes, and whether they have been made for the present matrix."""
    compact: Annotated[np.ndarray, np.bool_, 1]
    """Whether a member's wave has one value for each group of samples: see waves.py."""
    seed_re: Floats2D
    seed_im: Floats2D
    """[member, SEEDS]"""
    base_re: Floats
    base_im: Floats
    lifted: bool
    """Whether `base` holds the residual with the members put back. A wild step would spoil a running sum."""
    scratch_re: Floats
    scratch_im: Floats
    projections: Complexes2D
    gram: Complexes2D
    owner: Ints
    degree: Ints
    direction: Complexes
    reach_scale: Floats
    """What a step's square counts for: a line that is confined in time may move further."""
    hessian: Floats2D
    factor: Floats2D
    scales: Floats
    gradient: Floats
    step: Floats
    probe: Floats
    block_levels: Complexes


class Fit(State):
    window: Window
    lines: Lines
    count: int
    re: Floats
    im: Floats
    rss: float
    """Weighted sum of squares of the residual `re + j im`."""
    tolerance: float
    """Refining stops at gains this small, in units of the noise."""
    local_noise: bool
    """The noise is each line's `floor`, not the mean residual power."""
    far_rss: float
    """While one neighbourhood is searched, the part of `rss` that lies outside it; else infinite."""
    leeway: float
    """How far lines may grow to cancel each other: 1 keeps a pair about a tenth of a bin apart."""
    weight: Floats
    weighted: bool
    blanked: int
    kept: float
    """The share of the weight that missing and blanked samples have left."""
    tapered: bool


def new_window(n: int, real: bool, capacity: int) -> Window:
    u, taper, re, im, base_re, base_im, scratch_re, scratch_im = aligned(8, n)
    u[:] = times(n)
    taper[:] = tukey(u)
    power_sums, term = np.zeros((2, 2 * MAX_DEGREE + 1)), np.ones(n)
    for m in range(0, 2 * MAX_DEGREE + 1, 2):
        power_sums[:, m] = term.sum(), (term * taper).sum()
        term *= u * u
    group = min(MAX_GROUP, capacity)
    params = group * (2 * MAX_DEGREE + 2)
    nodes, node_weights = gauss_rules(n)
    gap, freqs, reaches, slacks, strictness = np.zeros((5, capacity))
    return Window(
        nodes=nodes,
        node_weights=n * node_weights,
        node_re=aligned_rows(group, NODES),
        node_im=aligned_rows(group, NODES),
        n=n,
        per_n=1 / n,
        real=real,
        re=re,
        im=im,
        u=u,
        least_pivot=RIDGE,
        present=np.ones(n),
        work_limit=np.inf,
        work_stop=np.inf,
        taper=taper,
        taper_table=taper_table(2 * MAX_DEGREE),
        taper_noise=(noise := taper.sum() / (taper * taper).sum()),
        taper_spread=noise * ((taper * u) ** 2).sum() / power_sums[1, 2],
        power_sums=power_sums,
        nufft=new_nufft(n),
        members=np.zeros(group, int),
        gap=gap,
        freqs=freqs,
        reaches=reaches,
        slacks=slacks,
        strictness=strictness,
        before=np.zeros(group, LINE),
        wave_re=aligned_rows(group, max(n, SEEDS)),
        wave_im=aligned_rows(group, max(n, SEEDS)),
        at_nodes=np.zeros(group, bool),
        compact=np.zeros(group, bool),
        seed_re=aligned_rows(group, SEEDS),
        seed_im=aligned_rows(group, SEEDS),
        base_re=base_re,
        base_im=base_im,
        scratch_re=scratch_re,
        scratch_im=scratch_im,
        projections=np.zeros((group, MAX_DEGREE + 2), complex),
        gram=np.zeros((2, 2 * MAX_DEGREE + 1), complex),
        owner=np.zeros(params, int),
        degree=np.zeros(params, int),
        reach_scale=np.ones(params),
        direction=np.zeros(params, complex),
        hessian=aligned_rows(params, params),
        factor=aligned_rows(params, params),
        scales=np.zeros(params),
        gradient=np.zeros(params),
        step=np.zeros(params),
        probe=np.zeros(params),
        block_levels=np.zeros(GATE_BLOCKS, complex),
    )


def new_fit(window: Window, leeway: float = 1.0) -> Fit:
    re, im, weight = aligned(3, window.n)
    lines = np.empty(len(window.gap), LINE)
    return Fit(
        window=window, lines=lines, re=re, im=im, weight=weight, leeway=leeway, far_rss=np.inf, kept=1.0
    )


@kernel
def reset_fit(fit: Fit) -> None:
    """Go back to no lines, and no weights but those of missing samples."""
    copy_floats(fit.re, fit.window.re)
    copy_floats(fit.im, fit.window.im)
    fit.count = 0
    fit.rss = fit.window.energy
    fit.weighted, fit.tapered = fit.window.missing > 0, False
    fit.blanked, fit.kept = 0, 1.0 - fit.window.missing / fit.window.n
    if fit.weighted:
        copy_floats(fit.weight, fit.window.present)


@kernel
def copy_fit(target: Fit, source: Fit) -> None:
    """Copy the lines and the residual. The target keeps its own weights."""
    copy_floats(target.re, source.re)
    copy_floats(target.im, source.im)
    for k in range(source.count):
        copy_row(target.lines[k], source.lines[k])
    target.count = source.count
    target.rss = source.rss


@kernel
def copy_weights(target: Fit, source: Fit) -> None:
    target.weighted, target.tapered = source.weighted, source.tapered
    target.blanked, target.kept = source.blanked, source.kept
    if source.weighted:
        copy_floats(target.weight, source.weight)


@kernel
def append(fit: Fit, freq: float) -> int:
    """List a steady line of no amplitude, and return its index. The caller sees to it that there is room."""
    line = fit.lines[fit.count]
    clear_row(line)
    line.freq = freq
    line.phase_degree = 1
    line.slack = np.inf
    line.track = -1
    line.mass = line.spread = 1.0
    fit.count += 1
    return fit.count - 1


@kernel
def is_hurried(window: Window) -> bool:
    return window.work > window.work_limit


@kernel
def must_stop(window: Window) -> bool:
    return window.work > window.work_stop


@kernel
def is_full(fit: Fit) -> bool:
    return fit.count == len(fit.lines)


@kernel
def is_steady(line: Line) -> bool:
    return line.phase_degree <= 1 and line.envelope_degree == 0 and line.segments == 0


@kernel
def set_degrees(line: Line, phase: int, envelope: int) -> None:
    """Free the terms up to these degrees and zero the rest. The line must not be placed if any is lost."""
    if envelope == 0 and line.envelope_degree:
        line.amp *= math.sqrt(line.mass)  # a steep envelope leaves it out of all proportion
        line.mass, line.centre, line.spread = 1.0, 0.0, 1.0
    line.phase_degree = phase
    line.envelope_degree = envelope
    for m in range(1, MAX_DEGREE + 1):
        term = line.terms[m]
        line.terms[m] = complex(term.real if m <= envelope else 0.0, term.imag if m <= phase else 0.0)


@kernel
def make_steady(line: Line) -> None:
    set_degrees(line, 1, 0)
    line.segments = 0


@inlined
def polynomial(m: int, u: float) -> float:
    """P_m(u), for m from 1."""
    return u if m == 1 else (u * u - LEGENDRE[m]) * (1.0 if m == 2 else u if m == 3 else u * u)


@kernel
def is_confined(line: Line) -> bool:
    """Whether most of its energy lies in a part of the window."""
    return line.spread < CONFINED


@kernel
def drift(line: Line) -> float:
    """The mean rate of change of frequency, in bins per window: terms[2] u^2 = j pi drift (u / 2)^2."""
    return 4.0 / np.pi * line.terms[2].imag


@inlined
def offset_between(window: Window, freq: float, other: float) -> float:
    """freq - other, the short way round."""
    difference = freq - other
    return difference - window.n * np.rint(difference * window.per_n)


@inlined
def distance(window: Window, freq: float, other: float) -> float:
    return abs(offset_between(window, freq, other))


@kernel
def freq_variance(line: Line) -> float:
    """Of a weighed line's frequency, without the taper's share."""
    return line.pinned_var if line.pinned_var and not line.phase_degree else line.freq_var * line.floor


@kernel
def nearest_line(fit: Fit, freq: float) -> tuple[int, float]:
    """The index of the line nearest a frequency, and how far it is; or -1 and infinity."""
    nearest, gap = -1, np.inf
    for k in range(fit.count):
        apart = distance(fit.window, fit.lines[k].freq, freq)
        if apart < gap:
            nearest, gap = k, apart
    return nearest, gap


@kernel
def fold(window: Window, line: Line) -> None:
    """Move a line to its alias in [-n/2, n/2), or in [0, n/2] for real samples."""
    laps = np.floor(line.freq / window.n + 0.5)
    line.freq -= laps * window.n
    if int(laps) * (window.n - 1) % 2:  # the centre lies between two samples
        line.amp = -line.amp
    if window.real and line.freq < 0.0:
        line.freq = -line.freq
        line.amp = line.amp.conjugate()
        for m in range(MAX_DEGREE + 1):
            line.terms[m] = line.terms[m].conjugate()
        for i in range(line.segments):
            line.level[i] = line.level[i].conjugate()
