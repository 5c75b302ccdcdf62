"""When in the window a line is on, and how large it is then."""

import cmath
import math

from tracker.core.arithmetic import norm
from tracker.core.jit.compile import kernel
from tracker.core.solver.model import LEGENDRE, MAX_DEGREE, Fit, Line, Window, is_steady, polynomial
from tracker.core.solver.waves import make_wave
from tracker.core.tuning import MOST_HEIGHT, ON_POWER, TINY


@kernel
def is_on(line: Line, segment: int) -> bool:
    return norm(line.level[segment]) > ON_POWER


@kernel
def samples_on(window: Window, line: Line) -> int:
    count = 0 if line.segments else window.n
    for i in range(line.segments):
        count += line.edge[i + 1] - line.edge[i] if is_on(line, i) else 0
    return count


@kernel
def middle_time(window: Window, line: Line) -> float:
    """The mean of u over the samples for which it is on."""
    middle = 0.0
    for i in range(line.segments):
        start, stop = line.edge[i], line.edge[i + 1]
        middle += (stop - start) * ((start + stop) / window.n - 1.0) if is_on(line, i) else 0.0
    return middle / max(samples_on(window, line), 1)


@kernel
def start_time(window: Window, line: Line) -> float:
    """The u of the first sample for which it is on."""
    for i in range(line.segments):
        if is_on(line, i):
            return window.u[line.edge[i]]
    return window.u[0]


@kernel
def centre_amp(window: Window, line: Line) -> complex:
    """The complex amplitude at the window's centre. A gated line has the size of the middle of its pulses."""
    if is_steady(line):
        return line.amp
    return line.amp * cmath.exp(line.terms[1].real * middle_time(window, line) - LEGENDRE[2] * line.terms[2])


@kernel
def log_envelope(line: Line, u: float) -> float:
    """In nepers over `amp`, without the gate."""
    total = 0.0
    for m in range(1, MAX_DEGREE + 1):
        total += line.terms[m].real * polynomial(m, u)
    return total


@kernel
def power_while_on(window: Window, line: Line) -> float:
    """The mean square of its envelope, over the samples for which it is on."""
    if line.envelope_degree == 0:
        return norm(line.amp)
    return norm(line.amp) * line.mass * window.n / max(samples_on(window, line), 1)


@kernel
def energy_alone(window: Window, line: Line) -> float:
    """Its energy with no other line to share it."""
    return norm(line.amp) * line.mass * window.n * (0.5 if window.real else 1.0)


@kernel
def height(window: Window, line: Line) -> float:
    """The greatest size of its envelope, from the ends and the middle of each stretch."""
    most = 0.0 if line.envelope_degree else 1.0
    for i in range(max(line.segments, 1) if line.envelope_degree else 0):
        start, stop = (line.edge[i], line.edge[i + 1]) if line.segments else (0, window.n)
        for place in (0.0, 0.5, 1.0):
            exponent = log_envelope(line, 2.0 * (start + place * (stop - start)) / window.n - 1.0)
            most = max(most, math.exp(2.0 * exponent) * (norm(line.level[i]) if line.segments else 1.0))
    return math.sqrt(most * norm(line.amp))


@kernel
def is_trend(window: Window, line: Line) -> bool:
    """Whether it is under a cycle of real samples. The mean then hides most of it, so it may be huge."""
    return window.real and abs(line.freq) < 1.0


@kernel
def most_height(window: Window, line: Line) -> float:
    """What the samples can hold. Modes that are struck in antiphase have died down before they part."""
    fall = min(max(-line.terms[1].real, 0.0), 1.0) if line.envelope_degree == 1 else 0.0
    return window.peak * MOST_HEIGHT * (1.0 + fall)


@kernel
def is_too_high(window: Window, line: Line) -> bool:
    """Whether the samples cannot hold it, so that it must be cancelling something."""
    return height(window, line) > most_height(window, line)


@kernel
def loudness(fit: Fit, line: Line) -> float:
    """The residual's power under the line's envelope, over its mean power; at least 1."""
    window = fit.window
    if line.envelope_degree:
        make_wave(window, line, 0)
    under = envelope = 0.0
    for segment in range(max(line.segments, 1)):
        start, stop = (line.edge[segment], line.edge[segment + 1]) if line.segments else (0, window.n)
        level, shaped = norm(line.level[segment]) if line.segments else 1.0, line.envelope_degree > 0
        re, im, weight, weighted = fit.re[start:stop], fit.im[start:], fit.weight[start:], fit.weighted
        wave_re, wave_im = window.wave_re[0, start:], window.wave_im[0, start:]
        for i in range(len(re) if level else 0):
            square = (wave_re[i] ** 2 + wave_im[i] ** 2 if shaped else level) * (
                weight[i] if weighted else 1.0
            )
            under += square * (re[i] ** 2 + im[i] ** 2)
            envelope += square
    mean = fit.rss / (fit.kept * window.power_sums[int(fit.tapered), 0])
    return max(1.0, under / max(envelope * mean, TINY))
