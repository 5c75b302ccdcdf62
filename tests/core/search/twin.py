"""The cost and the search in plain NumPy and SciPy, sharing only constants with the kernels.

They cover a first window of complex samples, where no track expects anything, and lines that are steady,
drift or decay. A cell is a bin here, as it is in the core when N is a power of two.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq, least_squares

from tests.core.noise.twin import divide
from tests.core.twins import Term, polynomial, times, total
from tracker.core import tuning

FALSE_ALARM = 1e-3


def threshold(n):
    """For a line sought among n bins, by Rice's rate of peaks above x."""
    rate = -np.log1p(-FALSE_ALARM)
    return brentq(lambda x: (n * np.sqrt(np.pi * x / 3) + 1) * np.exp(-x) - rate, 1, 100)


def periodogram(samples):
    """At two points a bin."""
    return np.abs(np.fft.fft(samples, 2 * len(samples))) ** 2 / len(samples)


def waves(terms, n):
    return np.array([replace(term, amp=1.0).wave(n) for term in terms]).reshape(-1, n).T


@dataclass(frozen=True, eq=False)
class Line:
    """A term, and what the cost asks about it."""

    term: Term
    n: int
    energy: float
    """That which the other terms cannot take over by changing their amplitudes."""
    alone: float
    spread: float
    """Three times its variance in time: 1 if it fills the window."""
    half_width: float
    taken: float
    """Complex values of the noise that fitting it uses up: half of its real parameters."""

    @property
    def footprint(self):
        return max(self.taken + self.half_width, tuning.LOBE_CELLS)

    def bins_from(self, freq):
        return abs((self.term.freq - freq + self.n / 2) % self.n - self.n / 2)


def lines_of(terms, n):
    basis, u, lines = waves(terms, n), times(n), []
    variances = np.diag(np.linalg.pinv(basis.conj().T @ basis)).real
    for term, variance in zip(terms, variances, strict=True):
        power = abs(term.wave(n)) ** 2
        spread = 3 * np.cov(u, aweights=power, ddof=0) if term.envelope else 1.0
        half_width = (abs(sum(term.envelope)) + 2 * abs(sum(term.phase))) / np.pi
        taken = (3 + len(term.phase) + len(term.envelope)) / 2
        lines.append(Line(term, n, abs(term.amp) ** 2 / variance, power.sum(), spread, half_width, taken))
    return lines


# The cost


def is_modulated(carrier, lines):
    """Whether three or more lines in its lobe add up to nearly one steady line."""
    lobe = [line.term for line in lines if line.bins_from(carrier.term.freq) < tuning.CLUSTER_BINS]
    u = np.linspace(-1, 1, 5)
    z = sum(term.amp * np.exp(1j * np.pi * (term.freq - carrier.term.freq) * u) for term in lobe)
    steady = z[2] * np.exp(0.5j * np.angle(z[-1] / z[0]) * u)
    return len(lobe) > 2 and abs(z - steady).max() < tuning.MOST_SWING * abs(z[2])


def is_banned(line, stronger, lines, peak):
    """Too short to have a frequency, too high for the samples, or a mere change to a stronger line."""
    decay = sum(line.term.envelope)
    height, most = abs(line.term.amp) * np.exp(abs(decay)), tuning.MOST_HEIGHT * (1 + np.clip(-decay, 0, 1))
    if line.spread * line.n**2 < tuning.SHORTEST_BURST**2 or height > most * peak:
        return True
    for other in stronger:
        apart = line.bins_from(other.term.freq)
        widths = max(abs(decay), abs(sum(other.term.envelope))) / np.pi * bool(line.term.envelope)
        if apart < max(tuning.LEAST_SPACING, widths):
            return True
        if apart < tuning.CLUSTER_BINS and is_modulated(other, lines):
            return True
    skirts = 0.0
    for other in stronger:
        if other.term.phase or other.term.envelope:
            width = other.half_width + 1 / np.pi
            skirts += other.energy * width / np.pi / (width**2 + line.bins_from(other.term.freq) ** 2)
    own = line.energy / (1 + np.pi * line.half_width)
    return bool(line.term.envelope) and line.half_width > tuning.WIDE_LINE and own < tuning.SAME_MODE * skirts


def shape_price(line, noise):
    """Each term's own price, and Occam's factor for the energy that it explains."""
    terms = [(2, drift, 0.0) for drift in line.term.phase]
    terms += [(1, d, min(tuning.STEEPNESS_PRICE * d**2, tuning.MOST_DEPTH_PRICE)) for d in line.term.envelope]
    price = 0.0
    for degree, size, steepness in terms:
        explained = line.energy * line.spread**degree * np.mean((size * polynomial(degree, times(4096))) ** 2)
        price += (
            tuning.FIRST_TERM_PRICE + steepness + np.log(max(explained / noise / tuning.OCCAM_ENERGY, 1)) / 2
        )
    return price


def line_price(line, lines, peak, noise, misfit, coloured):
    stronger = [other for other in lines if other.energy > line.energy]
    if is_banned(line, stronger, lines, peak):
        return tuning.FORBIDDEN
    anywhere = threshold(line.n)
    rumble = coloured * tuning.RUMBLE_PRICE * max(1 - abs(line.term.freq) / tuning.RUMBLE_BINS, 0)
    place, energy, surcharges = anywhere, line.alone, [0.0]
    for other in stronger:
        apart = line.bins_from(other.term.freq)
        if (
            other.term.phase
            and apart < tuning.CARRIER_BINS
            and other.energy > tuning.CARRIER_RATIO * line.energy
        ):
            return anywhere + tuning.SIDEBAND_PRICE + shape_price(line, noise)
        a, b = line.term.amp, other.term.amp
        twins = apart < 0.5 and abs(b) < tuning.FAINT_TWIN * peak and line.half_width == other.half_width == 0
        if twins and abs(b) > tuning.TWIN_HEIGHT * (abs(a + b) + abs(a - b) * np.sin(np.pi * apart / 2)):
            return tuning.FORBIDDEN
        if apart < tuning.NEIGHBOUR_BINS:
            place, energy = min(anywhere, tuning.NEIGHBOUR_PRICE), line.energy
        if apart < tuning.CLUSTER_BINS + other.half_width:
            surcharges.append(tuning.MISFIT_PRICE * misfit)
    price = max(anywhere, place + 1.5 * np.log(energy / noise / tuning.OCCAM_ENERGY))
    return price + rumble + max(surcharges) + shape_price(line, noise)


def cost(samples, terms, floor, coloured=False):
    """C = the cheapest division of the residual's spectrum + the sum over lines of (price + d ln S)."""
    n, lines = len(samples), lines_of(terms, len(samples))
    points = periodogram(samples - total(terms, n, real=False)) / floor
    power = (np.roll(points, 1) + 2 * points + np.roll(points, -1))[::2] / 4
    room, counts = np.ones(n), np.zeros(n)
    for line in lines:
        triangle = np.maximum(line.footprint - line.bins_from(np.arange(n)), 0)
        room -= line.taken * triangle / triangle.sum()
        counts[round(line.term.freq) % n] += 1
    nats, level, is_band = divide(power, room, counts)
    for line in lines:
        about = round(line.term.freq) % n + max(int(line.footprint / 2), 1) * np.array([-1, 0, 0, 1])
        log_level = np.mean((is_band * np.log(level))[np.clip(about, 0, n - 1)])
        noise, misfit = floor * np.exp(log_level), log_level - np.log(min(level[0], level[-1]))
        nats += line_price(line, lines, abs(samples).max(), noise, misfit, coloured) + line.taken * log_level
    return nats


# The search


def refined(samples, terms):
    """The nearest least-squares fit with terms of these kinds. The amplitudes follow from the rest."""

    def terms_at(values):
        each = iter(values)
        moved = [
            Term(next(each), 1.0, *(tuple(next(each) for _ in part) for part in (term.phase, term.envelope)))
            for term in terms
        ]
        amps = np.linalg.lstsq(waves(moved, len(samples)), samples)[0]
        return [replace(term, amp=amp) for term, amp in zip(moved, amps, strict=True)]

    def residual(values):
        return (samples - total(terms_at(values), len(samples), real=False)).view(float)

    start = [value for term in terms for value in (term.freq, *term.phase, *term.envelope)]
    return terms_at(least_squares(residual, start, ftol=1e-6, max_nfev=20).x) if terms else []


def kinds(freq):
    return Term(freq), Term(freq, phase=(0.0,)), Term(freq, envelope=(0.0,))


def moves(terms, highest):
    """Add a line of any kind at the residual's highest peak; or remove one, split it, or change its kind."""
    for new in kinds(highest):
        yield [*terms, new]
    for term in terms:
        others = [other for other in terms if other is not term]
        yield others
        yield [*others, Term(term.freq - 0.25), Term(term.freq + 0.25)]
        for changed in kinds(term.freq):
            yield [*others, changed]


def search(samples):
    """From no lines, make the move that lowers C most, until none does."""
    n, terms = len(samples), []
    while True:
        points = periodogram(samples - total(terms, n, real=False))
        floor = np.median(points) / np.log(2)  # the mean of noise, were it alone
        trials = [refined(samples, move) for move in moves(terms, n * np.fft.fftfreq(2 * n)[points.argmax()])]
        costs = [cost(samples, trial, floor) for trial in trials]
        if min(costs) > cost(samples, terms, floor) - tuning.ROUGH_TOLERANCE:
            return sorted(terms, key=lambda term: term.freq)
        terms = trials[np.argmin(costs)]
