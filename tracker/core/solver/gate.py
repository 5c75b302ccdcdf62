"""Finds when a keyed line is on: a two-level path through the samples, then a level for each stretch."""

import math

import numpy as np

from tracker.core.arithmetic import fill, norm
from tracker.core.jit.compile import kernel
from tracker.core.jit.state import Complexes, Floats
from tracker.core.solver.edit import lift
from tracker.core.solver.extent import is_on, samples_on
from tracker.core.solver.model import MAX_SEGMENTS, Fit, Line, Window, set_degrees
from tracker.core.solver.waves import make_wave, spell_out
from tracker.core.tuning import (
    BLOCK_NOISE,
    BLOCK_SAMPLES,
    EDGE_JITTER,
    EDGE_PRICE,
    EDGE_SHARE,
    EXPECTED_EDGE_SHARE,
    FEW_STRETCHES,
    GATE_ROUNDS,
    GATE_WORK,
    HALF_ON,
    LEAST_DETERMINANT,
    LEAST_GATE_NOISE,
    LEAST_PULSE,
    LEVEL_RIDGE,
    ONSET_WORK,
    PATH_STEPS,
    PULSE_SCATTER,
    SAME_PULSE,
    SHORTEST_BURST,
    SHORTEST_PULSE,
    TINY,
)


@kernel
def edge_price(window: Window) -> float:
    """What an edge must explain, in units of the noise: it could be at any sample, and brings a level."""
    return math.log(window.n) + EDGE_PRICE


@kernel
def _level(fit: Fit, start: int, stop: int) -> complex:
    """The least-squares amplitude of the waveform in slot 0, over some samples."""
    window = fit.window
    re, im = fit.re[start:stop], fit.im[start:stop]
    wave_re, wave_im = window.wave_re[0, start:stop], window.wave_im[0, start:stop]
    a = b = cross = cosines = 0.0
    for i in range(len(re)):
        a += re[i] * wave_re[i] + im[i] * wave_im[i]
        b += im[i] * wave_re[i] - re[i] * wave_im[i]
        cross += wave_re[i] * wave_im[i]
        cosines += wave_re[i] * wave_re[i]
    if not window.real:
        return complex(a, b) / len(re)
    # The ridge holds the level down in a stretch too short to show the phase.
    sines, ridge = len(re) - cosines, 0.0
    if cosines * sines - cross * cross < LEAST_DETERMINANT * len(re) ** 2:
        ridge = LEVEL_RIDGE * len(re)
    cosines, sines = cosines + ridge, sines + ridge
    return complex(sines * a + cross * b, cross * a + cosines * b) / (cosines * sines - cross * cross)


@kernel
def _branch_metrics(fit: Fit, levels: Complexes, high: float, low: float) -> None:
    """Fill `scratch_im` with what each sample gains from being at the high level, in its block's phase."""
    window, blocks = fit.window, len(levels)
    for block in range(blocks):
        local = levels[max(block - 1, 0)] + 2.0 * levels[block] + levels[min(block + 1, blocks - 1)]
        phase = local / math.sqrt(norm(local)) if norm(local) else 1.0 + 0.0j
        start, stop = block * window.n // blocks, (block + 1) * window.n // blocks
        re, im, gain = fit.re[start:stop], fit.im[start:stop], window.scratch_im[start:stop]
        wave_re, wave_im = window.wave_re[0, start:stop], window.wave_im[0, start:stop]
        imaginary = 0.0 if window.real else 1.0
        for i in range(len(re)):
            a = phase.real * wave_re[i] - phase.imag * wave_im[i]
            b = imaginary * (phase.real * wave_im[i] + phase.imag * wave_re[i])
            gain[i] = (high - low) * (2.0 * (re[i] * a + im[i] * b) - (high + low) * (a * a + b * b))


@kernel
def _viterbi(gain: Floats, lead: Floats, line: Line, price: float) -> bool:
    """Set the edges of the best path, in steps, by Viterbi's algorithm. False if it has too many."""
    ahead = 0.0  # how much better it is to be high now than low
    for i in range(len(gain)):
        lead[i] = ahead = min(max(ahead, -price), price) + gain[i]
    high, count = ahead > 0.0, 1
    line.edge[0] = len(gain)
    for i in range(len(gain) - 2, -1, -1):
        if lead[i] < -price if high else lead[i] > price:
            if count == MAX_SEGMENTS:
                return False
            line.edge[count] = i + 1
            high, count = not high, count + 1
    line.edge[count] = 0
    for i in range((count + 1) // 2):
        line.edge[i], line.edge[count - i] = line.edge[count - i], line.edge[i]
    line.segments = count
    return True


@kernel
def _find_edges(window: Window, line: Line, price: float) -> None:
    """Find the path through sums of the samples' gains, and then move each edge to its best sample."""
    gain, stride = window.scratch_im, max(window.n // PATH_STEPS, 1)
    steps = window.n // stride
    sums, lead = window.base_re[:steps], window.scratch_re
    fill(sums, 0.0)
    for offset in range(stride):
        for i in range(steps):
            sums[i] += gain[stride * i + offset]
    while not _viterbi(sums, lead, line, price):
        price = 2.0 * price + TINY
    line.edge[line.segments], high = window.n, lead[line.edge[1] - 1] > 0.0
    for i in range(1, line.segments):
        middle, total, most = stride * line.edge[i], 0.0, -np.inf
        for sample in range(max(middle - stride, line.edge[i - 1]), middle + stride - 1):
            total += gain[sample] if high else -gain[sample]
            if total > most:
                line.edge[i], most = sample + 1, total
        high = not high


@kernel
def _frequency_error(fit: Fit, line: Line) -> float:
    """Bins by which the phase turns within the stretches. It ignores jumps between them."""
    turn = weight = 0.0
    for i in range(line.segments):
        start, stop = line.edge[i], line.edge[i + 1]
        if stop - start >= BLOCK_SAMPLES and line.level[i] != 0.0:
            middle, span = (start + stop) // 2, 0.5 * (stop - start) / fit.window.n
            step = _level(fit, middle, stop) * _level(fit, start, middle).conjugate()
            share = span**3 * math.sqrt(norm(step))  # the inverse of a frequency's variance
            turn += share * math.atan2(step.imag, step.real) / (2.0 * np.pi * span)
            weight += share
    return turn / weight if weight else 0.0


@kernel
def _set_levels(fit: Fit, line: Line, noise: float, leeway: float) -> tuple[float, bool]:
    """Give each stretch its level, 0 where it is only noise, and one level to pulses that agree.

    Return the energy that they explain, and whether the pulses agree to within `leeway` of it.
    """
    share = 0.5 if fit.window.real else 1.0
    energy, most = 0.0, -1.0
    for i in range(line.segments):
        level = _level(fit, line.edge[i], line.edge[i + 1])
        part = share * norm(level) * (line.edge[i + 1] - line.edge[i])
        line.level[i] = level if part > LEAST_PULSE * noise else 0.0
        energy += part if part > LEAST_PULSE * noise else 0.0
        if part > most:
            line.amp, most = level, part
    total, samples, pulses, apart = 0.0j, 0, 0, 0.0
    for i in range(line.segments):
        if norm(line.level[i]) > SAME_PULSE * norm(line.amp):
            length = line.edge[i + 1] - line.edge[i]
            total, samples, pulses = total + length * line.level[i], samples + length, pulses + 1
            apart += share * length * norm(line.level[i])
    if not samples:
        return 0.0, True
    agree = apart - share * norm(total) / samples < PULSE_SCATTER * pulses * noise + leeway * energy
    strongest = line.amp
    if agree:
        line.amp = total / samples
    for i in range(line.segments):
        pulse = norm(line.level[i]) > SAME_PULSE * norm(strongest)
        line.level[i] = 1.0 if pulse and agree else line.level[i] / line.amp
    return energy, agree


@kernel
def start_at(window: Window, line: Line, onset: int, gain: float) -> None:
    """Gate a line that is not placed to be on from a sample, which explains this much energy."""
    line.segments, line.gate_gain = 2 if onset else 0, gain
    line.edge[0], line.edge[1], line.edge[2] = 0, onset, window.n
    line.level[0], line.level[1] = 0.0, 1.0


@kernel
def fit_onset(fit: Fit, k: int) -> bool:
    """Start a decaying line where it explains most, and leave it to be settled. True if that is a change."""
    window, line = fit.window, fit.lines[k]
    before = line.edge[1] if line.segments else 0
    lift(fit, k)
    line.segments = 0
    make_wave(window, line, 0)
    spell_out(window, 0)
    wave_re, wave_im, weighted = window.wave_re[0], window.wave_im[0], fit.weighted
    along, mass, most, onset = 0.0j, TINY, 0.0, 0
    for i in range(window.n - 1, -1, -1):
        wave = complex(wave_re[i], -wave_im[i]) * (fit.weight[i] if weighted else 1.0)
        along += complex(fit.re[i], fit.im[i]) * wave
        mass += wave.real * wave_re[i] - wave.imag * wave_im[i]
        if norm(along) > most * mass and not 0 < i < SHORTEST_BURST:
            most, onset = norm(along) / mass, i
    window.work += ONSET_WORK
    start_at(window, line, onset, (most - norm(along) / mass) * (1 + window.real))
    return onset != before


@kernel
def fit_gate(fit: Fit, k: int, noise: float, expected: float, leeway: float) -> float:
    """Give line k the gate that fits best, or none, and leave it to be settled.

    `expected` is its amplitude while on, or 0 if that is not known. Return the share of the line's
    modulation that the gate explains: near 1 for true keying, 0.8 at most for the beat of steady lines.
    """
    window, line = fit.window, fit.lines[k]
    lift(fit, k)
    set_degrees(line, min(max(line.phase_degree, 1), 2), 0)
    share = 0.5 if window.real else 1.0
    levels = window.block_levels[: max(2, window.n // BLOCK_SAMPLES)]
    steady = modulation = distant = energy = 0.0
    for attempt in range(GATE_ROUNDS):
        line.segments = 0
        make_wave(window, line, 0)
        spell_out(window, 0)
        window.work += GATE_WORK
        mean, squares, high, low = 0.0j, 0.0, 0.0, np.inf
        for block in range(len(levels)):
            level = _level(fit, block * window.n // len(levels), (block + 1) * window.n // len(levels))
            levels[block] = level
            mean, squares = mean + level / len(levels), squares + norm(level) / len(levels)
            high, low = max(high, norm(level)), min(low, norm(level))
        if attempt == 0:
            steady = share * window.n * norm(mean)
            # Louder noise elsewhere shakes the edges.
            distant = (fit.rss / window.n - share * squares) / share
            # The floor about a keyed line may be its own sidebands, but is not under the floor elsewhere.
            noise = min(noise, max(distant, LEAST_GATE_NOISE * noise))
            modulation = share * window.n * squares - steady - BLOCK_NOISE * len(levels) * noise
        line.amp = mean
        # Noise lifts the loudest block, so the high level is the mean of the loud ones.
        loud = total = 0.0
        for level in levels:
            if norm(level) > 0.5 * high:
                loud, total = loud + 1.0, total + math.sqrt(norm(level))
        high = max(total / max(loud, 1.0), expected)
        low = math.sqrt(low) if low < 0.5 * high * high else 0.0
        _branch_metrics(fit, levels, high, low)
        least = EXPECTED_EDGE_SHARE if expected else EDGE_SHARE
        price = max(edge_price(window) * noise, least * share * window.n * (high - low) ** 2)
        price += EDGE_JITTER * (high - low) * math.sqrt(max(distant - noise, 0.0))
        _find_edges(window, line, price)
        if line.segments == 1:
            line.segments = 0
            return 0.0
        energy, agree = _set_levels(fit, line, noise, leeway)
        if agree or attempt == GATE_ROUNDS - 1:
            break
        error = _frequency_error(fit, line)
        if error * error * energy < noise:
            break
        line.freq += error
    line.gate_gain = energy - steady
    if energy == 0.0 or (not expected and line.gate_gain < (line.segments - 1) * edge_price(window) * noise):
        line.segments = 0
        return 0.0
    pulses = 0
    for i in range(1, line.segments - 1):
        pulses += is_on(line, i)
    if pulses >= 2 and samples_on(window, line) < pulses * window.n / SHORTEST_PULSE:
        return 0.0  # a train of clicks is a comb of harmonics
    if window.real and abs(line.freq) * samples_on(window, line) < 2.0 * window.n:
        return 0.0  # under two cycles make no pulse
    for i in range(line.segments if line.segments > FEW_STRETCHES else 0):
        if HALF_ON[0] < norm(line.level[i]) < HALF_ON[1]:  # many steps of odd sizes can follow any beat
            return 0.0
    return line.gate_gain / max(modulation, noise)
