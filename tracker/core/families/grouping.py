"""Sorts a window's lines into combs, each for as long as it shortens their description.

A line at f, among others of density p, saves ln[Normal(f - k f0; v) / p] nats as member k of a comb, where
v = k^2 var(f0) + its own variance + slack^2. A comb pays for its fundamental, for its slack, and for
saying which m of its K slots are filled: ln[K (K + 1)^2 C(K, m)].
"""

import math
from typing import Annotated, Any

import numpy as np
from scipy.special import gammaln

from tracker.core.families import tuning
from tracker.core.families.memory import Families
from tracker.core.jit.compile import kernel
from tracker.core.jit.state import Floats, Ints, State, copy_row
from tracker.core.report import is_trend
from tracker.core.solver.model import Fit
from tracker.core.tracks.association import freq_noise
from tracker.core.tracks.tuning import EXPECTED_SIGMAS

PEAK = np.dtype(
    [
        ("freq", "f8"),
        ("var", "f8"),
        ("energy", "f8"),
        ("price", "f8"),  # for having been a stranger
        ("density", "f8"),  # of the lines about it, times sqrt(2 pi)
        ("line", "i8"),
        ("number", "i8"),  # in the comb last tried, or 0
    ]
)
COMB = np.dtype(
    [
        ("freq", "f8"),
        ("var", "f8"),
        ("slack", "f8"),
        ("fill", "f8"),
        ("profit", "f8"),
        ("members", "i8"),
        ("top", "i8"),
        ("seed", "i8"),
        ("seed_number", "i8"),
        ("family", "i8"),  # that whose prediction seeded it, or 0
    ]
)
Comb = Annotated[Any, COMB, 0]

_LOG_FACTORIALS = gammaln(np.arange(tuning.MOST_HARMONICS + 3) + 1.0)
_ROOT_TURN = math.sqrt(2.0 * math.pi)
_NEIGHBOURS = 2
_MEMBER_STEPS = 5
_SLACK_PRICE = math.log(len(tuning.SLACKS))


class Sieve(State):
    families: Families
    peaks: Annotated[np.ndarray, PEAK, 1]
    """The lines that no comb has taken, by rising frequency."""
    count: int
    seeds: Ints
    combs: Annotated[np.ndarray, COMB, 1]
    """Those found. The next is the best so far, and the last is on trial."""
    found: int
    log_factorials: Floats


def new_sieve(families: Families) -> Sieve:
    return Sieve(
        families=families,
        peaks=np.empty(len(families.window.gap), PEAK),
        seeds=np.zeros(tuning.SEEDS, int),
        combs=np.zeros(tuning.MOST_FAMILIES + 2, COMB),  # and one too many, and one on trial
        log_factorials=_LOG_FACTORIALS,
    )


@kernel
def unlabel(fit: Fit) -> None:
    for k in range(fit.count):
        fit.lines[k].family, fit.lines[k].harmonic, fit.lines[k].bound = 0, 0, False


@kernel
def _list_peaks(sieve: Sieve, fit: Fit, afresh: bool) -> None:
    families, peaks, count = sieve.families, sieve.peaks, 0
    for k in range(fit.count):
        line = fit.lines[k]
        freq = line.freq + families.origin
        is_in_band = families.low <= line.freq <= families.high and abs(freq) > tuning.LOWEST_FUNDAMENTAL
        # A family's faint members lie where it put them, so they say nothing of it.
        track = families.tracks.rows[max(line.track, 0)]
        is_echo = line.track >= 0 and track.family > 0
        is_echo &= line.energy < tuning.ECHO * line.floor and not afresh
        if is_in_band and not (line.nuisance or is_echo or is_trend(fit, line)):
            i = count
            while i and peaks[i - 1].freq > freq:
                copy_row(peaks[i], peaks[i - 1])
                i -= 1
            peak, count = peaks[i], count + 1
            peak.freq, peak.var, peak.energy, peak.line = freq, freq_noise(line), line.energy, k
            age = max(track.on_for - tuning.YOUNG, 0.0) if line.track >= 0 and not track.family else 0.0
            peak.price = min(tuning.AGE_PRICE * math.log1p(age), tuning.MOST_AGE_PRICE)
    sieve.count = count


@kernel
def _measure_density(sieve: Sieve) -> None:
    """Lines crowd, as sidebands and keyed tones do. Against an even density, half of all crowds are combs."""
    peaks = sieve.peaks
    for i in range(sieve.count):
        low, high = max(i - _NEIGHBOURS, 0), min(i + _NEIGHBOURS, sieve.count - 1)
        local = (high - low) / max(peaks[high].freq - peaks[low].freq, 1.0)
        peaks[i].density = _ROOT_TURN * max(local, 0.5 / abs(peaks[i].freq))


@kernel
def _pattern_price(sieve: Sieve, slots: int, members: int) -> float:
    """ln[K (K + 1)^2 C(K, m)] = ln[(K + 1)!^2 / ((K - 1)! m! (K - m)!)]."""
    logs = sieve.log_factorials
    return 2.0 * logs[slots + 1] - logs[slots - 1] - logs[members] - logs[slots - members]


@kernel
def _grow(sieve: Sieve, comb: Comb, top: int) -> int:
    """Walk outwards from 0 Hz, refining the fundamental by each line that fits, and end the comb where its
    profit is greatest. Number the lines up to slot `top`, and return how many fit."""
    peaks, seed, slack = sieve.peaks, sieve.peaks[comb.seed], comb.slack**2
    freq, var = seed.freq / comb.seed_number, (seed.var + slack) / comb.seed_number**2
    comb.freq, comb.var, comb.profit, comb.members, comb.top = freq, var, -np.inf, 1, comb.seed_number
    side, inverse = 1 if freq > 0.0 else -1, 1.0 / freq
    saving, members, last, lowest, is_odd = 0.0, 0, 0, 0, True
    family, waived = sieve.families.rows[comb.family], 0.0
    known = family.top if comb.family and family.settled and family.absent <= 1.0 else 0
    families = sieve.families
    beneath = max(
        ((families.low if side > 0 else families.high) + families.origin) * inverse - 1.0, 0.0
    )  # out of band
    for step in range(sieve.count):
        i = step if side > 0 else sieve.count - 1 - step
        peak = peaks[i]
        place = np.rint(peak.freq * inverse)
        peak.number = 0
        miss, spread = peak.freq - place * freq, place * place * var + peak.var + slack
        if lowest and place > lowest + tuning.LEAP + tuning.LEAP_EACH * members:
            continue
        if i != comb.seed:
            if miss * miss > tuning.GATE * spread or not last < place <= top or place == comb.seed_number:
                continue
            gain = -0.5 * (miss * miss / spread + math.log(spread * peak.density**2)) - peak.price
            rival = peaks[min(max(i + side, 0), sieve.count - 1)]
            is_outdone = (
                rival.freq - place * freq
            ) ** 2 < tuning.GATE * spread and rival.energy > peak.energy
            if gain < 0.0 or is_outdone:
                continue
            saving, freq = saving + gain, freq + place * var / spread * miss
            var, inverse = var * (peak.var + slack) / spread, 1.0 / freq
        last = peak.number = comb.seed_number if i == comb.seed else int(place)
        members, lowest, is_odd = members + 1, lowest or last, is_odd and last % 2 == 1
        if (
            last >= comb.seed_number
            and members > (1 if lowest == 1 or comb.family else 2)
            and members <= last
        ):
            price = _pattern_price(sieve, last, members) + tuning.GAPS_PRICE
            if members == last:
                price = math.log(last * (last + 1)) + tuning.WHOLE_PRICE
            elif is_odd:
                price = min(price, _pattern_price(sieve, (last + 1) // 2, members) + tuning.ODD_PRICE)
            waived = price * (1.0 - tuning.CARRIED_SHARE) if last <= known else waived
            profit = saving - price + waived
            if profit > comb.profit and members >= comb.fill * (last - beneath):
                comb.freq, comb.var, comb.profit, comb.members, comb.top = freq, var, profit, members, last
    sieve.families.saved_work -= sieve.count + _MEMBER_STEPS * members
    return members


@kernel
def _is_subharmonic(sieve: Sieve, comb: Comb) -> bool:
    """Whether nearly all its power lies in a comb of a multiple of its fundamental.

    If all of it does, a known family may yet have faint members between.
    """
    peaks, strongest, divisor, multiples = sieve.peaks, 0.0, 0, 0
    for i in range(sieve.count):
        strongest = max(strongest, peaks[i].energy if 0 < peaks[i].number <= comb.top else 0.0)
    for i in range(sieve.count):
        if 0 < peaks[i].number <= comb.top and peaks[i].energy >= tuning.NEGLIGIBLE * strongest:
            divisor = math.gcd(divisor, peaks[i].number)
    for i in range(sieve.count if divisor > 1 else 0):
        multiples += 0 < peaks[i].number <= comb.top and peaks[i].number % divisor == 0
    return 1 < multiples < comb.members + (comb.family == 0)


@kernel
def _try(sieve: Sieve, seed: int, number: float, family: int) -> None:
    """Keep the comb that has this line as that member, if it is the best so far."""
    peak, comb, best = sieve.peaks[seed], sieve.combs[-1], sieve.combs[sieve.found]
    if not 1 <= number <= min(abs(peak.freq) / tuning.LOWEST_FUNDAMENTAL, tuning.MOST_HARMONICS):
        return
    comb.seed, comb.seed_number, comb.family = seed, int(number), family
    price = _SLACK_PRICE + math.log(tuning.RANGE_NEPERS * abs(peak.freq) * peak.density / _ROOT_TURN)
    price += tuning.LEAST_PROFIT
    if family:
        known = sieve.families.rows[family]
        spread = number * number * known.expected_var + peak.var + tuning.SLACKS[0] ** 2
        surprise = (peak.freq - number * known.expected) ** 2 / spread + math.log(spread * peak.density**2)
        price = min(max(0.5 * surprise, 0.0), price)
    for kind in range(len(tuning.SLACKS)):
        comb.slack, comb.fill = tuning.SLACKS[kind], tuning.FILLS[kind]
        if _grow(sieve, comb, tuning.MOST_HARMONICS) < 2:
            return
        comb.profit -= price
        if comb.profit > best.profit and not _is_subharmonic(sieve, comb):
            copy_row(best, comb)


@kernel
def _choose_seeds(sieve: Sieve, index: int, most: int) -> int:
    """List the strongest lines: of all, or of those where that family expects one. Return how many."""
    family, seeds, peaks, count = sieve.families.rows[index], sieve.seeds, sieve.peaks, 0
    for i in range(sieve.count):
        if index:
            number = np.rint(peaks[i].freq / family.expected)
            spread = math.sqrt(number * number * family.expected_var + peaks[i].var)
            reach = EXPECTED_SIGMAS * spread + tuning.NEAR_SHARE * abs(peaks[i].freq)
            if not 1 <= number <= family.top or abs(peaks[i].freq - number * family.expected) > reach:
                continue
        place = count
        while place and peaks[seeds[place - 1]].energy < peaks[i].energy:
            if place < most:
                seeds[place] = seeds[place - 1]
            place -= 1
        if place < most:
            seeds[place], count = i, min(count + 1, most)
    return count


@kernel
def _try_known(sieve: Sieve) -> None:
    for index in range(1, len(sieve.families.rows)):
        family = sieve.families.rows[index]
        is_due = family.live and family.absent <= tuning.COASTS_FOR and not family.proposed
        for earlier in range(sieve.found):
            is_due &= sieve.combs[earlier].family != index
        for i in range(_choose_seeds(sieve, index, tuning.CARRIED_SEEDS) if is_due else 0):
            best = sieve.combs[sieve.found]
            if best.family != index or 2 * best.members <= family.members:
                _try(
                    sieve, sieve.seeds[i], np.rint(sieve.peaks[sieve.seeds[i]].freq / family.expected), index
                )


@kernel
def _try_new(sieve: Sieve) -> None:
    peaks = sieve.peaks
    for i in range(_choose_seeds(sieve, 0, tuning.SEEDS)):
        seed = sieve.seeds[i]
        for number in range(1, tuning.SEED_NUMBERS + 1):
            _try(sieve, seed, number, 0)
        for other in range(max(seed - _NEIGHBOURS, 0), min(seed + _NEIGHBOURS + 1, sieve.count)):
            by_spacing = np.rint(abs(peaks[seed].freq / (peaks[other].freq - peaks[seed].freq)))
            if by_spacing > tuning.SEED_NUMBERS:
                _try(sieve, seed, by_spacing, 0)


@kernel
def take_best(sieve: Sieve, known: bool, new: bool) -> int:
    """Add the most profitable comb to those found, number its peaks, and return how many it has."""
    _measure_density(sieve)
    best, comb = sieve.combs[sieve.found], sieve.combs[-1]
    best.profit, best.family = 0.0, 0
    if known:
        _try_known(sieve)
    if new:
        _try_new(sieve)
    if best.profit <= 0.0:
        return 0
    sieve.found += 1
    copy_row(comb, best)
    return _grow(sieve, comb, best.top)


@kernel
def group(sieve: Sieve, fit: Fit, afresh: bool) -> None:
    """Fill `combs`, the most profitable first, and give each member's line 1 + its comb's index as `family`.

    Without `afresh`, only the known families are tried. `peaks` is left with the strangers.
    """
    _list_peaks(sieve, fit, afresh)
    sieve.found = 0
    while sieve.count > 1 and take_best(sieve, True, afresh):
        if sieve.found > tuning.MOST_FAMILIES:
            sieve.found, fit.window.overflowed = tuning.MOST_FAMILIES, True
            return
        left = 0
        for i in range(sieve.count):
            peak = sieve.peaks[i]
            if peak.number:
                fit.lines[peak.line].family, fit.lines[peak.line].harmonic = sieve.found, peak.number
            else:
                copy_row(sieve.peaks[left], peak)
                left += 1
        sieve.count = left
