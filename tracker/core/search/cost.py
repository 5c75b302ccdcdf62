"""The one cost: the length, in nats, of a description of the window as lines, bands of noise and a floor.

    C = the noise's cost (see noise/bands.py) + the sum over lines of (price + d ln S)

A line takes d complex values out of noise of level S. With rho its energy over S, and K = OCCAM_ENERGY,

    price = max(threshold, place + 1.5 ln(rho / K)) + sum over terms of (term's price + 0.5 ln+(rho_term / K))

The logarithms are Occam's factors: a stronger line needs more digits. `place` says where it lies, and is less
beside a stronger line or where a track expects it. The threshold keeps the promised rate of false alarms.
"""

import math
from typing import Any

from tracker.core.jit.compile import kernel
from tracker.core.noise.bands import STEP, divide
from tracker.core.noise.floor import (
    cell_of,
    clear_noise,
    degrees_taken,
    footprint,
    is_white,
    noise_at,
    rise_beside,
    significance,
    slot_of,
    tabulate,
    wrap_cell,
)
from tracker.core.noise.spectrum import Spectrum
from tracker.core.search.bans import is_allowed
from tracker.core.search.detector import Detector
from tracker.core.search.priors import is_as_expected, is_where_expected
from tracker.core.solver.extent import energy_alone, loudness
from tracker.core.solver.gate import edge_price
from tracker.core.solver.gram import half_width
from tracker.core.solver.model import Fit, Line, distance, is_confined
from tracker.core.tracks.evidence import is_intermittent
from tracker.core.tuning import (
    BAND_DOF,
    BANDS_WORK,
    CARRIER_BINS,
    CARRIER_RATIO,
    CLUSTER_BINS,
    COST_WORK,
    COSTED_BINS,
    DEPTH_PRICE,
    EXPECTED_PRICE,
    FADE_PRICE,
    FIRST_TERM_PRICE,
    FORBIDDEN,
    GATE_PRICE,
    MISFIT_PRICE,
    MOST_DEPTH_PRICE,
    NEIGHBOUR_BINS,
    NEIGHBOUR_PRICE,
    NEXT_TERM_PRICE,
    OCCAM_ENERGY,
    RECALL,
    RETURNING_PRICE,
    RUMBLE_BINS,
    RUMBLE_PRICE,
    SIDEBAND_PRICE,
    SKIRT_RISE,
    STEEPNESS_PRICE,
    TINY,
)

_MEAN_SQUARE: Any = (1.0, 1 / 3, 4 / 45, 4 / 175, 64 / 11025)
"""Of each polynomial."""
_LINE_DOF = 1.5


@kernel
def _digits(ratio: float) -> float:
    """Occam's factor for one real parameter that explains this many times the noise."""
    return 0.5 * math.log(max(ratio / OCCAM_ENERGY, 1.0))


@kernel
def term_energy(line: Line, degree: int, envelope: bool) -> float:
    """Wald's estimate of what a term of the line's shape explains."""
    term = line.terms[degree].real if envelope else line.terms[degree].imag
    return line.energy * _MEAN_SQUARE[degree] * line.spread**degree * term * term


@kernel
def term_price(line: Line, degree: int, envelope: bool, noise: float) -> float:
    price = FIRST_TERM_PRICE if degree == (1 if envelope else 2) else NEXT_TERM_PRICE
    if envelope and degree == 1:
        price += min(STEEPNESS_PRICE * line.terms[1].real ** 2, MOST_DEPTH_PRICE)
    if envelope and degree == 2:
        price = FADE_PRICE + min(DEPTH_PRICE * max(-line.terms[2].real, 0.0), MOST_DEPTH_PRICE)
    return price + _digits(term_energy(line, degree, envelope) / noise)


@kernel
def gate_price(fit: Fit, line: Line, noise: float) -> float:
    price = GATE_PRICE + (line.segments - 1) * edge_price(fit.window) if line.segments else 0.0
    for i in range(line.segments):
        if line.level[i] != 0.0 and line.level[i] != 1.0:
            price += 2.0 * _digits(line.energy / (line.segments * noise))
    return price


@kernel
def shape_price(detector: Detector, line: Line, noise: float) -> float:
    price = gate_price(detector.fit, line, noise)
    for degree in range(2, line.phase_degree + 1):
        price += term_price(line, degree, False, noise)
    for degree in range(1, line.envelope_degree + 1):
        price += term_price(line, degree, True, noise)
    return price


@kernel
def wanders(line: Line) -> bool:
    """Whether its phase bends, or it has a skirt where that was not fitted."""
    return line.phase_degree > 1 or line.floor > SKIRT_RISE * line.clear_floor > 0.0


@kernel
def line_price(detector: Detector, fit: Fit, k: int, noise: float, misfit: float) -> tuple[float, float]:
    """Line k's price in this noise, and the part of it that guards against false alarms."""
    window, line = fit.window, fit.lines[k]
    if line.nuisance:
        return 0.0, 0.0
    if not is_allowed(fit, k):
        return FORBIDDEN, FORBIDDEN
    threshold = place = detector.threshold
    if not is_white(detector.floor):
        threshold = place = threshold + RUMBLE_PRICE * max(1.0 - abs(line.freq) / RUMBLE_BINS, 0.0)
    rumble = place - detector.threshold
    sideband = False
    energy, surcharge = max(energy_alone(window, line), line.energy), 0.0
    for other in range(fit.count):
        stronger = fit.lines[other]
        apart = distance(window, line.freq, stronger.freq)
        if apart > COSTED_BINS or stronger.energy <= line.energy or stronger.nuisance or stronger.dissolved:
            continue
        if apart < CARRIER_BINS and stronger.energy > CARRIER_RATIO * line.energy:
            sideband |= wanders(stronger)
        if apart < NEIGHBOUR_BINS:
            place, energy = min(place, NEIGHBOUR_PRICE + rumble), line.energy
        if apart < CLUSTER_BINS + half_width(stronger):
            surcharge = MISFIT_PRICE * max(misfit, 0.0)
    if sideband:  # what bends a carrier also gives it faint sidebands
        price = threshold = detector.threshold + SIDEBAND_PRICE
    elif is_as_expected(detector, line):
        price = threshold = detector.known_threshold
    else:
        if is_where_expected(detector, line):
            threshold, place = detector.known_threshold, EXPECTED_PRICE
            if is_intermittent(detector.tracks.rows[line.track]):
                threshold = place = RETURNING_PRICE
        price = (
            max(threshold, place + _LINE_DOF * math.log(energy / (OCCAM_ENERGY * noise) + TINY)) + surcharge
        )
    return price + shape_price(detector, line, noise), threshold


@kernel
def weigh(detector: Detector, fit: Fit, line: Line) -> None:
    """Measure the noise about a line, and how far it stands out of that, net of its shape's price."""
    floor = detector.floor
    line.floor, dof = noise_at(floor, line.freq)
    line.clear_floor = clear_noise(floor, line.freq, half_width(line))
    # A burst of noise must not pass for a burst of tone.
    burst = line.clear_floor * loudness(fit, line) if is_confined(line) or line.segments else 0.0
    noise, rise = max(line.floor, burst), rise_beside(floor, line.freq)
    energy = max(line.energy - shape_price(detector, line, noise) * noise, 0.0)
    line.significance = line.prominence = significance(energy, noise * rise, dof)
    # Whether a band about it is its own width, or noise that hides it, is for `cost` to say.
    if (floor.surprised or (detector.doubting and not floor.flat)) and line.energy > RECALL * line.floor:
        noise = max(line.clear_floor, burst)
        energy = max(line.energy - shape_price(detector, line, noise) * noise, 0.0)
        line.prominence = significance(energy, noise * rise, max(dof, BAND_DOF))


@kernel
def focus(detector: Detector, centre: float, reach: float) -> None:
    """Choose the stretch of spectrum that `cost` covers."""
    floor = detector.floor
    half = STEP * int(min(reach * floor.per_bin, floor.cells) / STEP + 1.0)
    first = cell_of(floor, centre) // STEP * STEP - half
    if floor.spectrum.window.real:
        detector.first_cell = max(first, 0)
        detector.cell_count = min(first + 2 * half, floor.cells) - detector.first_cell
    else:
        detector.cell_count = min(2 * half, floor.cells)
        detector.first_cell = (first + half - detector.cell_count // 2) % floor.cells


@kernel
def cost(detector: Detector, fit: Fit, spectrum: Spectrum) -> float:
    """C over the stretch in focus, given the spectrum of the fit's residual."""
    floor, bands, first, count = detector.floor, detector.bands, detector.first_cell, detector.cell_count
    tabulate(floor, bands, spectrum, fit, first, count)
    total = divide(bands, count, floor.cell_dof, False)
    fit.window.work += COST_WORK + BANDS_WORK * count // fit.window.n
    last = wrap_cell(floor, first + count - 1)
    outer = floor.level * min(bands.level[0] * floor.shape[first], bands.level[count - 1] * floor.shape[last])
    for k in range(fit.count):
        line = fit.lines[k]
        cell = cell_of(floor, line.freq)
        slot = slot_of(floor, cell, first)
        if line.dissolved or not 0 <= slot < count:
            continue
        log_level, aside = 0.0, max(int(0.5 * footprint(floor, line)), 1)
        for step in (-aside, 0, 0, aside):
            beside = min(max(slot + step, 0), count - 1)
            log_level += 0.25 * math.log(bands.level[beside]) if bands.is_band[beside] else 0.0
        noise = floor.level * floor.shape[cell] * math.exp(log_level)
        total += (
            line_price(detector, fit, k, noise, math.log(noise / outer))[0] + degrees_taken(line) * log_level
        )
    return total
