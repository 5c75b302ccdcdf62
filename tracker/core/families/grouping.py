"""Sorts a window's lines into combs, each for as long as it shortens their description.

A line at f, among others of density p, saves ln[Normal(f - k f0; v) / p] nats as member k of a comb, where
v = k^2 var(f0) + its own variance + slack^2. A comb pays for its fundamental, for its slack, and for
saying which m of its K slots are filled: ln[K (K + 1)^2 C(K, m)]. Of the combs that profit, the one is
taken whose profit times its power is greatest, and power beyond a break in the comb counts for little.
"""

import math

import numpy as np

from tracker.core.families import tuning
from tracker.core.families.pool import Comb, Pool
from tracker.core.families.products import carrier_of, number_folded, sideband_saving, whole_of
from tracker.core.jit.compile import inlined, kernel
from tracker.core.jit.state import clear_row, copy_row
from tracker.core.report import is_trend
from tracker.core.solver.model import Fit
from tracker.core.tracks.association import freq_noise
from tracker.core.tracks.tuning import EXPECTED_SIGMAS
from tracker.core.tuning import TINY

_ROOT_TURN = math.sqrt(2.0 * math.pi)
_NEIGHBOURS = 2
_MEMBER_STEPS = 5
_SLACK_PRICE = math.log(len(tuning.SLACKS))


@kernel
def unlabel(fit: Fit) -> None:
    for k in range(fit.count):
        fit.lines[k].family, fit.lines[k].harmonic, fit.lines[k].bound = 0, 0, False


@kernel
def _list_peaks(pool: Pool, fit: Fit, afresh: bool) -> None:
    families, peaks, count = pool.families, pool.peaks, 0
    pool.energy = 0.0
    for k in range(fit.count):
        line = fit.lines[k]
        freq = line.freq + families.origin
        is_in_band = families.low <= line.freq <= families.high and abs(freq) > tuning.LOWEST_FUNDAMENTAL
        # A family's faint members lie where it put them, so they say nothing of it.
        track = families.tracks.rows[max(line.track, 0)]
        family = track.family if line.track >= 0 and track.harmonic > 0 else 0
        is_echo = family > 0 and line.energy < tuning.ECHO * line.floor and not afresh
        if is_in_band and not (line.nuisance or is_echo or is_trend(fit, line)):
            i = count
            while i and peaks[i - 1].freq > freq:
                copy_row(peaks[i], peaks[i - 1])
                i -= 1
            peak, count = peaks[i], count + 1
            peak.freq, peak.var, peak.energy, peak.line = freq, freq_noise(line), line.energy, k
            is_stranger = line.track >= 0 and track.present and not (track.family or track.returns)
            age = max(track.on_for - tuning.YOUNG, 0.0) if is_stranger else 0.0
            peak.price = min(tuning.AGE_PRICE * math.log1p(age), tuning.MOST_AGE_PRICE)
            peak.family, pool.energy = family, pool.energy + line.energy
    pool.listed = pool.count = count


@kernel
def _measure_density(pool: Pool) -> None:
    """Lines crowd, as sidebands and keyed tones do. Against an even density, half of all crowds are combs."""
    peaks = pool.peaks
    for i in range(pool.count):
        low, high = max(i - _NEIGHBOURS, 0), min(i + _NEIGHBOURS, pool.count - 1)
        local = (high - low) / max(peaks[high].freq - peaks[low].freq, 1.0)
        peaks[i].density = _ROOT_TURN * max(local, 0.5 / abs(peaks[i].freq))


@kernel
def _pattern_price(pool: Pool, slots: int, members: int) -> float:
    """ln[K (K + 1)^2 C(K, m)] = ln[(K + 1)!^2 / ((K - 1)! m! (K - m)!)]."""
    logs = pool.log_factorials
    return 2.0 * logs[slots + 1] - logs[slots - 1] - logs[members] - logs[slots - members]


@inlined
def _widening(stretch: float, number: float) -> float:
    return math.sqrt(1.0 + stretch * (number * number - 1.0)) if stretch > 0.0 and number > 1.0 else 1.0


@kernel
def _grow(pool: Pool, comb: Comb, top: int) -> int:
    """Walk outwards from 0 Hz, refining the fundamental by each line that fits, and end the comb where its
    profit is greatest. Number the lines up to slot `top`, and return how many fit.

    The fundamental and the stretch are the two states of a Kalman filter, and `cross` is their covariance.
    """
    peaks, seed, slack = pool.peaks, pool.peaks[comb.seed], comb.slack**2
    freq, var = seed.freq / comb.seed_number, (seed.var + slack) / comb.seed_number**2
    comb.freq, comb.var, comb.profit, comb.members, comb.top = freq, var, -np.inf, 1, comb.seed_number
    stretch, stretch_var, lever = 0.0, comb.stretch_var, 0.5 * freq * (comb.seed_number**2 - 1)
    var, cross, comb.stretch = var + lever * lever * stretch_var, -lever * stretch_var, 0.0
    side, inverse = 1 if freq > 0.0 else -1, 1.0 / freq
    saving, members, last, lowest, is_odd = 0.0, 0, 0, 0, True
    family, waived = pool.families.rows[comb.family], 0.0
    known = family.top if comb.family and family.settled and family.absent <= 1.0 else 0
    families = pool.families
    beneath = max(
        ((families.low if side > 0 else families.high) + families.origin) * inverse - 1.0, 0.0
    )  # out of band
    for step in range(pool.count):
        i = step if side > 0 else pool.count - 1 - step
        peak = peaks[i]
        place = np.rint(peak.freq * inverse / _widening(stretch, last + 1.0))
        peak.number = 0
        widening = _widening(stretch, place)
        times, lever = place * widening, 0.5 * freq * place * (place * place - 1.0) / widening
        with_freq, with_stretch = times * var + lever * cross, times * cross + lever * stretch_var
        miss, spread = peak.freq - times * freq, times * with_freq + lever * with_stretch + peak.var + slack
        if lowest and place > lowest + tuning.LEAP + tuning.LEAP_EACH * members:
            continue
        if i != comb.seed:
            if miss * miss > tuning.GATE * spread or not last < place <= top or place == comb.seed_number:
                continue
            gain = -0.5 * (miss * miss / spread + math.log(spread * peak.density**2)) - peak.price
            rival = peaks[min(max(i + side, 0), pool.count - 1)]
            is_outdone = (
                rival.freq - times * freq
            ) ** 2 < tuning.GATE * spread and rival.energy > peak.energy
            if gain < 0.0 or is_outdone:
                continue
            saving, freq = saving + gain, freq + with_freq / spread * miss
            var, inverse = var - with_freq**2 / spread, 1.0 / freq
            stretch, cross = stretch + with_stretch / spread * miss, cross - with_freq * with_stretch / spread
            stretch_var -= with_stretch**2 / spread
        last = peak.number = comb.seed_number if i == comb.seed else int(place)
        members, lowest, is_odd = members + 1, lowest or last, is_odd and last % 2 == 1
        if (
            last >= comb.seed_number
            and members > (1 if lowest == 1 or comb.family else 2)
            and members <= last
        ):
            price = _pattern_price(pool, last, members) + tuning.GAPS_PRICE
            if members == last:
                price = math.log(last * (last + 1)) + tuning.WHOLE_PRICE
            elif is_odd:
                price = min(price, _pattern_price(pool, (last + 1) // 2, members) + tuning.ODD_PRICE)
            waived = price * (1.0 - tuning.CARRIED_SHARE) if last <= known else waived
            profit = saving - price + waived
            if profit > comb.profit and members >= comb.fill * (last - beneath):
                comb.freq, comb.var, comb.profit, comb.members, comb.top = freq, var, profit, members, last
                comb.stretch = stretch if stretch > 0.0 and stretch**2 > tuning.GATE * stretch_var else 0.0
    pool.families.saved_work -= pool.count + _MEMBER_STEPS * members
    return members


@kernel
def _add_up(pool: Pool, comb: Comb) -> float:
    """Note its power and its strongest member. Return the energy of member 1."""
    comb.power = comb.strongest = first = 0.0
    for i in range(pool.count):
        peak = pool.peaks[i]
        if 0 < peak.number <= comb.top:
            comb.power += peak.energy
            first = peak.energy if peak.number == 1 else first
            if peak.energy > comb.strongest:
                comb.strongest, comb.strongest_number = peak.energy, peak.number
                comb.strongest_family = peak.family
    return first


@kernel
def _power_saving(pool: Pool, comb: Comb) -> float:
    """Chance picks weak lines as often as strong ones, so it seldom leaves little power unexplained."""
    left = (pool.energy - comb.power) / (pool.energy - comb.strongest + TINY)
    return -math.log(max(left, tuning.LEAST_LEFT))


@kernel
def _unbroken_share(pool: Pool, comb: Comb, first: float) -> float:
    """Of its power, that up to the first two slots in a row that hold no sizeable member.

    It is all, if the comb is nearly whole or its member 1 is about the strongest.
    """
    power, lowest, last, count = 0.0, 0, 0, 0
    for i in range(pool.count):
        peak = pool.peaks[i if comb.freq > 0.0 else pool.count - 1 - i]
        lowest = lowest or peak.number
        is_sizeable = peak.energy > tuning.SIZEABLE_SHARE * comb.strongest
        if is_sizeable and 0 < peak.number <= (min(last + 2, comb.top) if last else comb.top):
            power, last, count = power + peak.energy, peak.number, count + 1
    if 2.0 * first > comb.strongest or comb.members >= tuning.NEARLY_WHOLE * (comb.top - lowest + 1):
        return 1.0
    return power / comb.power if count > 1 or last <= 2 else 0.0


@kernel
def _is_lattice(pool: Pool, comb: Comb, first: float) -> bool:
    """Whether its strongest member stands alone. Two combs and their sidebands lie on
    such a finer one, whenever their fundamentals are near a ratio of whole numbers."""
    peaks, high, step, beside = pool.peaks, comb.strongest_number, 2, first
    for i in range(pool.count):
        step = 1 if 0 < peaks[i].number <= comb.top and peaks[i].number % 2 == 0 else step
    run = longest = last = 0
    for i in range(pool.count):
        peak = peaks[i if comb.freq > 0.0 else pool.count - 1 - i]
        if 0 < peak.number <= comb.top:
            run, last = run + 1 if peak.number == last + step else 1, peak.number
            longest = run if last - step * run < high <= last else longest
            beside = max(beside, peak.energy) if abs(last - high) == step else beside
    if high <= tuning.LOW_NUMBERS:
        return not beside
    is_unbroken = longest >= tuning.UNBROKEN_SHARE * (high / step + 1)
    return not is_unbroken and beside < tuning.BESIDE_SHARE * comb.strongest


@kernel
def _is_subharmonic(pool: Pool, comb: Comb) -> bool:
    """Whether nearly all its power lies in a comb of a multiple of its fundamental.

    If all of it does, a known family may yet have faint members between.
    """
    peaks, divisor, multiples = pool.peaks, 0, 0
    for i in range(pool.count):
        if 0 < peaks[i].number <= comb.top and peaks[i].energy >= tuning.NEGLIGIBLE * comb.strongest:
            divisor = math.gcd(divisor, peaks[i].number)
    for i in range(pool.count if divisor > 1 else 0):
        multiples += 0 < peaks[i].number <= comb.top and peaks[i].number % divisor == 0
    return 1 < multiples < comb.members + (comb.family == 0)


@kernel
def _offer(pool: Pool, comb: Comb, price: float) -> None:
    """Keep a comb that has just been grown, if it is the best so far."""
    comb.profit -= price
    if comb.profit <= math.log(tuning.LEAST_LEFT):
        return
    best, first = pool.combs[pool.found], _add_up(pool, comb)
    if first:
        comb.profit += max(_power_saving(pool, comb), sideband_saving(pool, comb) if pool.found else 0.0)
    if comb.profit * comb.power <= best.merit:
        return
    # A family that has settled on its strongest line may have as fine a comb as its members need.
    is_proven = comb.family == comb.strongest_family and pool.families.rows[comb.family].settled
    unbroken = 1.0 if is_proven else max(_unbroken_share(pool, comb, first), tuning.BROKEN_SHARE)
    comb.merit = comb.profit * comb.power * unbroken**2
    if comb.merit <= best.merit or _is_subharmonic(pool, comb):
        return
    if is_proven or not _is_lattice(pool, comb, first):
        copy_row(best, comb)


@kernel
def _try(pool: Pool, seed: int, number: float, family: int) -> None:
    """Offer the combs that have this line as that member."""
    peak, comb = pool.peaks[seed], pool.combs[-1]
    if not 1 <= number <= min(abs(peak.freq) / tuning.LOWEST_FUNDAMENTAL, tuning.MOST_HARMONICS):
        return
    comb.seed, comb.seed_number, comb.family = seed, int(number), family
    price = _SLACK_PRICE + math.log(tuning.RANGE_NEPERS * abs(peak.freq) * peak.density / _ROOT_TURN)
    price += tuning.LEAST_PROFIT
    if family:
        known = pool.families.rows[family]
        spread = number * number * known.expected_var + peak.var + tuning.SLACKS[0] ** 2
        surprise = (peak.freq - number * known.expected) ** 2 / spread + math.log(spread * peak.density**2)
        price = min(max(0.5 * surprise, 0.0), price)
    if pool.families.rows[family].stretch if family else number <= tuning.STRETCHED_SEEDS:
        comb.slack, comb.fill, comb.stretch_var = (
            tuning.SLACKS[1],
            tuning.STRETCHED_FILL,
            tuning.STRETCH_SD**2,
        )
        _grow(pool, comb, tuning.MOST_HARMONICS)
        shift = abs(comb.freq) * comb.top * (_widening(comb.stretch, comb.top) - 1.0)
        if comb.members >= tuning.FEWEST_STRETCHED and shift > 2.0 * tuning.SLACKS[0]:
            _offer(pool, comb, price + tuning.STRETCH_PRICE)
    comb.stretch_var = 0.0
    for kind in range(len(tuning.SLACKS)):
        comb.slack, comb.fill = tuning.SLACKS[kind], tuning.FILLS[kind]
        if _grow(pool, comb, tuning.MOST_HARMONICS) < 2:
            return
        _offer(pool, comb, price)


@kernel
def _choose_seeds(pool: Pool, index: int, most: int) -> int:
    """List the strongest lines: of all, or of those where that family expects one. Return how many."""
    family, seeds, peaks, count = pool.families.rows[index], pool.seeds, pool.peaks, 0
    for i in range(pool.count):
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
def _try_known(pool: Pool) -> None:
    for index in range(1, len(pool.families.rows)):
        family = pool.families.rows[index]
        is_due = family.live and family.absent <= tuning.COASTS_FOR and not family.proposed
        for earlier in range(pool.found):
            is_due &= pool.combs[earlier].family != index
        for i in range(_choose_seeds(pool, index, tuning.CARRIED_SEEDS) if is_due else 0):
            best = pool.combs[pool.found]
            if best.family != index or 2 * best.members <= family.members:
                _try(pool, pool.seeds[i], np.rint(pool.peaks[pool.seeds[i]].freq / family.expected), index)


@kernel
def _try_new(pool: Pool, seeds: int) -> None:
    peaks = pool.peaks
    for i in range(_choose_seeds(pool, 0, seeds)):
        seed = pool.seeds[i]
        for number in range(1, tuning.SEED_NUMBERS + 1):
            _try(pool, seed, number, 0)
        for other in range(max(seed - _NEIGHBOURS, 0), min(seed + _NEIGHBOURS + 1, pool.count)):
            by_spacing = np.rint(abs(peaks[seed].freq / (peaks[other].freq - peaks[seed].freq)))
            if by_spacing > tuning.SEED_NUMBERS:
                _try(pool, seed, by_spacing, 0)


@kernel
def take_best(pool: Pool, known: bool, seeds: int) -> int:
    """Add the best comb to those found, number its peaks, and return how many it has."""
    _measure_density(pool)
    best, comb = pool.combs[pool.found], pool.combs[-1]
    best.profit, best.merit, best.family = 0.0, 0.0, 0
    if known:
        _try_known(pool)
    if seeds:
        _try_new(pool, seeds)
    if best.profit <= 0.0:
        return 0
    pool.found += 1
    copy_row(comb, best)
    return _grow(pool, comb, best.top)


@kernel
def _take_folded(pool: Pool) -> bool:
    """Take the strongest line as a comb, if its harmonics show though they have all folded."""
    comb = pool.combs[0]
    if pool.found or not _choose_seeds(pool, 0, 1):
        return False
    clear_row(comb)
    comb.seed, comb.seed_number, comb.slack = pool.seeds[0], 1, tuning.SLACKS[-1]
    _grow(pool, comb, 1)
    _add_up(pool, comb)
    comb.profit = number_folded(pool, comb) + _power_saving(pool, comb) - tuning.FOLDED_PRICE
    pool.found = int(comb.profit > 0.0)
    return comb.profit > 0.0


@kernel
def group(pool: Pool, fit: Fit, seeds: int) -> None:
    """Fill `combs`, the best first, and give each of their lines 1 + its comb's index as `family`.

    New combs are sought from so many `seeds`, beside the known families. `peaks` is left with the strangers.
    """
    _list_peaks(pool, fit, seeds > 0)
    pool.found = 0
    while pool.count > 1 and (take_best(pool, True, seeds) > 0 or _take_folded(pool)):
        if pool.found > tuning.MOST_FAMILIES:
            pool.found, fit.window.overflowed = tuning.MOST_FAMILIES, True
            return
        number_folded(pool, pool.combs[pool.found - 1])
        left, whole = 0, whole_of(pool)
        for i in range(pool.count):
            peak = pool.peaks[i]
            if whole:
                owner, peak.number = whole if peak.number else 0, 0
            else:
                owner = pool.found if peak.number else carrier_of(pool, peak)
            if owner:
                fit.lines[peak.line].family, fit.lines[peak.line].harmonic = owner, peak.number
            else:
                copy_row(pool.peaks[left], peak)
                left += 1
        pool.count, pool.found = left, pool.found - (whole > 0)
