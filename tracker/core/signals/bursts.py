"""Bursts: stretches of spectrum that stand over the background, followed from look to look.

A burst is pending until `verdict.py` finds it to be a wide signal, or hands it to the background.
"""

import math
from typing import Annotated, Any

import numpy as np

from tracker.core.arithmetic import count_above
from tracker.core.jit.compile import inlined, kernel
from tracker.core.jit.state import Floats, Floats2D, Ints, State, clear_row
from tracker.core.signals.background import Background, excess, key_clicks, old_lines
from tracker.core.signals.spectrogram import Spectrogram, past, share_edges, total
from tracker.core.signals.tuning import (
    BLOCK,
    DIP,
    EDGE,
    FADED,
    FADED_SIGMAS,
    FAINT,
    FLOOR_LOOKS,
    HANN_BINS,
    HIDDEN_PACE,
    LEAST_LOOKS,
    LEVEL_PACE,
    MOST_BURSTS,
    OCCUPIED,
    PENDING_LOOKS,
    SEED_TESTS,
    TOGETHER,
    WEAKER,
    WIDEST_SHIFT,
)

NONE = -1
_SEED, _FED = 1, 2

BURST = np.dtype(
    [
        ("open", "?"),
        ("surveyed", "?"),  # it was found in the background, so its onset was not seen
        ("on_slope", "?"),  # and the floor under it is a guess, which may be far too low
        ("earlier", "i8"),  # looks before that survey's for which its hump had stood
        ("entry", "i8"),  # in the ledger, once it is a signal
        ("parent", "i8"),  # the burst whose product it is
        ("born", "i8"),  # the look
        ("looks", "i8"),  # in which it was on
        ("start", "i8"),  # the blocks that it has ever touched
        ("stop", "i8"),
        ("low", "f8"),  # its edges, in points
        ("high", "f8"),
        ("power", "f8"),  # in the present look
        ("level", "f8"),  # its power of late, while on
        ("energy", "f8"),  # power, summed over its looks
        ("in_lines", "f8"),
        ("evidence", "f8"),
        ("rise", "f8"),  # of the floor, when it was last on
        ("on", "?"),
        ("silent", "?"),  # the present look is, so it shows no floor
        ("first_s", "f8"),  # the centres of its first and last looks
        ("last_s", "f8"),
        ("head", "f8", 2),  # its power in the first two, and the last two
        ("tail", "f8", 2),
        ("pause_s", "f8"),  # so far
        ("longest_pause_s", "f8"),
        ("grown", "i8"),
    ],
    align=True,
)
Burst = Annotated[Any, BURST, 0]
_PIECE = np.dtype([("start", "i8"), ("stop", "i8"), ("owner", "i8"), ("height", "f8")])


class Bursts(State):
    gram: Spectrogram
    background: Background
    rows: Annotated[np.ndarray, BURST, 1]
    count: int
    """No row from here on is open."""
    overflowed: bool
    """The last look had a burst for which there was no row."""
    spectra: Floats2D
    """[burst, point]: its power over the background, summed over its looks."""
    owner: Ints
    """For each block, the strongest burst whose edges enclose it."""
    skirt: Ints
    """For each block, the burst that it is joined to in the present look."""
    held: Ints
    """For each block, the last look at which it lay in a signal."""
    marks: Ints
    heights: Floats
    pieces: Annotated[np.ndarray, _PIECE, 1]
    run_lines: float
    """The power of the known lines in or beside the run that is being shared out."""
    time_s: float
    """Of the present look."""
    look_s: float
    """From one look to the next."""


def new_bursts(background: Background) -> Bursts:
    gram, blocks = background.gram, len(background.floor)
    most = min(MOST_BURSTS, blocks)
    return Bursts(
        gram=gram,
        background=background,
        rows=np.zeros(most, BURST),
        spectra=np.zeros((most, len(gram.power))),
        owner=np.full(blocks, NONE),
        skirt=np.full(blocks, NONE),
        held=np.zeros(blocks, int),
        marks=np.zeros(blocks, int),
        heights=np.zeros(blocks),
        pieces=np.zeros(blocks, _PIECE),
    )


@inlined
def span(burst: Burst) -> tuple[int, int]:
    """The blocks between its edges."""
    return int((burst.low + 0.5) / BLOCK), min(int((burst.high + 0.5) / BLOCK) + 1, burst.stop)


@kernel
def open_burst(bursts: Bursts, start: int, stop: int) -> int:
    """A new burst over those blocks, or NONE if there is no room."""
    for turn in range(2 * len(bursts.rows)):  # failing a free row, that of a product which has paused
        index = turn % len(bursts.rows)
        burst = bursts.rows[index]
        if not burst.open or (turn > index and burst.parent != NONE and burst.pause_s > 0.0):
            clear_row(burst)
            burst.open, burst.entry, burst.parent = True, NONE, NONE
            burst.born, burst.first_s = bursts.gram.looks, bursts.time_s
            burst.start, burst.stop, burst.low, burst.high = start, stop, BLOCK * start, BLOCK * stop - 1
            bursts.spectra[index][BLOCK * start : BLOCK * stop] = 0.0
            bursts.count = max(bursts.count, index + 1)
            return index
    bursts.overflowed = True
    return NONE


@kernel
def close_burst(bursts: Bursts, index: int, heir: int) -> None:
    """Its products pass to `heir`, or close with it."""
    bursts.rows[index].open = False
    for other in range(bursts.count):
        product = bursts.rows[other]
        if product.open and product.parent == index:
            product.parent, product.open = heir, heir != NONE


@kernel
def _widen(bursts: Bursts, index: int, start: int, stop: int) -> None:
    burst, spectrum = bursts.rows[index], bursts.spectra[index]
    spectrum[BLOCK * start : BLOCK * burst.start] = 0.0
    spectrum[BLOCK * burst.stop : BLOCK * stop] = 0.0
    burst.start, burst.stop = min(burst.start, start), max(burst.stop, stop)


@kernel
def find_edges(bursts: Bursts, index: int) -> None:
    burst = bursts.rows[index]
    low, high = share_edges(bursts.spectra[index][BLOCK * burst.start : BLOCK * burst.stop], OCCUPIED)
    if high > low:
        burst.low, burst.high = BLOCK * burst.start + low, BLOCK * burst.start + high


@kernel
def _feed(bursts: Bursts, index: int, start: int, stop: int) -> None:
    """Add those blocks of the present look to a burst."""
    _widen(bursts, index, start, stop)
    background, burst, spectrum = bursts.background, bursts.rows[index], bursts.spectra[index]
    totals, lines, power = (
        bursts.gram.totals[past(bursts.gram, 0)],
        bursts.gram.in_lines[past(bursts.gram, 0)],
        bursts.gram.power,
    )
    for b in range(start, stop):
        over = excess(background, b)
        burst.power += over
        bursts.marks[b] = _FED
        burst.in_lines += lines[b] - old_lines(background, b)
        burst.evidence += background.ratio[b] - 1.0
        share = over / totals[b] if over > 0.0 else 0.0
        for i in range(BLOCK * b, BLOCK * (b + 1)):
            spectrum[i] += share * power[i]


@inlined
def _mark_sums(marks: Ints, ratio: Floats, width: int, limit: float) -> bool:
    found = False
    for start in range(0, len(ratio) - width + 1, (width + 1) // 2):
        whole = 0.0
        for b in range(width):
            whole += ratio[start + b]
        for b in range(width if whole > width * limit else 0):
            marks[start + b], found = _SEED, True
    return found


@kernel
def _mark_seeds(bursts: Bursts) -> bool:
    """Mark the blocks of each sum that noise would not reach. Return whether there is any."""
    ratio, marks = bursts.background.ratio[: bursts.gram.blocks], bursts.marks
    marks[:] = 0
    if not count_above(ratio, SEED_TESTS[-1][1]):
        return False
    # One by one, so that each width is a constant.
    found = _mark_sums(marks, ratio, SEED_TESTS[0][0], SEED_TESTS[0][1])
    found |= _mark_sums(marks, ratio, SEED_TESTS[1][0], SEED_TESTS[1][1])
    found |= _mark_sums(marks, ratio, SEED_TESTS[2][0], SEED_TESTS[2][1])
    return found


@inlined
def _is_raised(ratio: Floats, b: int) -> bool:
    return ratio[max(b - 1, 0)] + ratio[b] + ratio[min(b + 1, len(ratio) - 1)] > 3.0 * EDGE


@kernel
def _place(bursts: Bursts, start: int, stop: int, owner: int, chief: int, is_skirt: bool) -> int:
    """Give a piece of the look to the burst that it continues or starts, and return that.

    `chief` has the tallest piece of the same run, and `is_skirt` says that this one is faint beside it.
    """
    background, power, beyond = bursts.background, 0.0, 0.0
    for b in range(start, stop):
        power += excess(background, b)
        beyond += excess(background, b) if bursts.owner[b] != owner else 0.0
    if chief != NONE and (owner == NONE or bursts.rows[owner].parent == chief):
        head = bursts.rows[chief]
        if is_skirt or (head.looks < FLOOR_LOOKS and WEAKER * power < head.power):  # a side lobe
            _feed(bursts, chief, start, stop)
            return chief
    if owner != NONE:
        burst = bursts.rows[owner]
        level = max(burst.level, burst.energy / burst.looks)
        is_rising = burst.looks < LEAST_LOOKS and power < FAINT * level
        if is_rising or (power < WEAKER * level and beyond < EDGE * level):
            _feed(bursts, owner, start, stop)
            return owner
    if is_skirt or power <= bursts.run_lines / FADED + key_clicks(background, start, stop):
        return NONE
    index = open_burst(bursts, start, stop)
    if index != NONE:
        _feed(bursts, index, start, stop)
    return index


@kernel
def _cut_run(bursts: Bursts, start: int, stop: int) -> int:
    """Cut a run of raised blocks into `pieces`, at deep valleys and between bursts. Return how many."""
    heights, owners, count = bursts.heights, bursts.owner, 0
    before, here = 0.0, bursts.background.ratio[start]
    for b in range(start, stop):
        after = bursts.background.ratio[b + 1] if b + 1 < stop else 0.0
        heights[b], before, here = before + here + after, here, after
    while start < stop:
        peak, valley, owner, end = start, start, NONE, stop
        for b in range(start, stop):
            if DIP * heights[valley] < min(heights[peak], heights[b]):
                end = valley
                break
            if owner != NONE and owners[b] != NONE and owners[b] != owner:
                end = b
                break
            owner = owner if owners[b] == NONE else owners[b]
            peak = b if heights[b] > heights[peak] else peak
            valley = b if peak == b or heights[b] < heights[valley] else valley
        piece = bursts.pieces[count]
        piece.start, piece.stop, piece.height = start, end, heights[peak]
        piece.owner = NONE if owner != NONE and span(bursts.rows[owner])[0] >= end else owner
        start, count = end, count + 1
    return count


@kernel
def _share_run(bursts: Bursts, start: int, stop: int) -> None:
    pieces, count = bursts.pieces, _cut_run(bursts, start, stop)
    bursts.run_lines, tallest = total(bursts.background.lines[max(start - 2, 0) : stop + 4]), 0
    for i in range(count):
        tallest = i if pieces[i].height > pieces[tallest].height else tallest
    chief = _place(bursts, pieces[tallest].start, pieces[tallest].stop, pieces[tallest].owner, NONE, False)
    for i in range(count):
        if i != tallest:
            is_skirt = FAINT * pieces[i].height < pieces[tallest].height
            _place(bursts, pieces[i].start, pieces[i].stop, pieces[i].owner, chief, is_skirt)
    bursts.skirt[start:stop] = chief


@kernel
def _find_faded(bursts: Bursts, index: int) -> None:
    """A known signal needs less proof than a new one."""
    burst, background = bursts.rows[index], bursts.background
    start, stop = span(burst)
    power = 0.0
    for b in range(start, stop):
        if bursts.owner[b] != index:
            return
        power += excess(background, b)
    if FADED * power > burst.level:
        _feed(bursts, index, start, stop)


@kernel
def _tally(bursts: Bursts, index: int, elapsed_s: float) -> None:
    """Close a burst's account of the present look."""
    burst = bursts.rows[index]
    if burst.entry != NONE and burst.power == 0.0:
        _find_faded(bursts, index)
    start, stop = span(burst)
    for b in range(start, stop if FAINT * burst.power > burst.level else start):  # its faint parts count too
        if bursts.owner[b] == index and bursts.marks[b] != _FED:
            _feed(bursts, index, b, b + 1)
    noise = bursts.background.rise * total(bursts.background.floor[start:stop])
    error = math.sqrt(HANN_BINS / (BLOCK * (stop - start))) * noise
    burst.on = FAINT * burst.power > burst.level and (burst.power > FADED_SIGMAS * error or not burst.looks)
    if burst.on_slope:
        burst.on &= WEAKER * burst.power * burst.looks > burst.energy
    if not burst.on:
        middle = bursts.owner[int(0.5 * (burst.low + burst.high)) // BLOCK]
        is_hidden = middle not in (index, NONE) and burst.entry != NONE
        burst.pause_s += elapsed_s * (HIDDEN_PACE if is_hidden else 1.0)
        return
    if burst.looks < len(burst.head):
        burst.head[burst.looks] = burst.power
    burst.tail[0], burst.tail[1] = 0.0 if burst.pause_s else burst.tail[1], burst.power
    burst.looks += 1
    burst.energy += burst.power
    burst.level += LEVEL_PACE * (burst.power - burst.level)
    if burst.looks < LEAST_LOOKS:
        burst.level = max(burst.level, burst.power)
    burst.longest_pause_s, burst.pause_s = max(burst.longest_pause_s, burst.pause_s), 0.0
    burst.last_s, burst.rise = bursts.time_s, bursts.background.rise
    if burst.looks <= PENDING_LOOKS or burst.looks % LEAST_LOOKS == 0:
        find_edges(bursts, index)


@kernel
def merge(bursts: Bursts, index: int, other: int) -> None:
    """Make `other`, which is no signal yet, part of a burst."""
    burst, part = bursts.rows[index], bursts.rows[other]
    _widen(bursts, index, part.start, part.stop)
    spectrum, added = bursts.spectra[index], bursts.spectra[other]
    for i in range(BLOCK * part.start, BLOCK * part.stop):
        spectrum[i] += added[i]
    burst.power += part.power
    burst.level += part.level if burst.entry == NONE else 0.0
    burst.energy += part.energy
    burst.in_lines += part.in_lines
    burst.evidence += part.evidence
    for i in range(len(burst.head)):
        burst.head[i] += part.head[i] if part.born == burst.born else 0.0
        burst.tail[i] += part.tail[i] if part.last_s == burst.last_s else 0.0
    burst.last_s, burst.pause_s = max(burst.last_s, part.last_s), min(burst.pause_s, part.pause_s)
    burst.on |= part.on
    find_edges(bursts, index)
    close_burst(bursts, other, index)


@inlined
def _gap(burst: Burst, rival: Burst) -> float:
    return max(burst.low - rival.high, rival.low - burst.high)


@inlined
def start_together(burst: Burst, rival: Burst) -> bool:
    return abs(burst.born - rival.born) <= TOGETHER and not rival.surveyed


@kernel
def _takes_over(bursts: Bursts, burst: Burst, rival: Burst) -> bool:
    """Whether a new burst has the power that its rival has just lost: a carrier has swung, or been keyed."""
    if rival.born >= burst.born or rival.pause_s > TOGETHER * bursts.look_s:
        return False
    if rival.entry == NONE:
        is_like = rival.level < FADED * burst.power and burst.looks <= TOGETHER
    else:
        is_like = rival.level < FAINT * burst.power and 2.0 * _gap(burst, rival) < rival.high - rival.low
    return is_like and burst.power < EDGE * (rival.level - rival.power)


@kernel
def _is_product(bursts: Bursts, burst: Burst, index: int) -> bool:
    """Whether a far weaker burst is the splatter of the one at `index`, or a product of its clipping."""
    rival = bursts.rows[index]
    if start_together(burst, rival):
        return True
    if not rival.on or burst.born < rival.born:
        return False
    if _gap(burst, rival) < BLOCK or rival.looks < PENDING_LOOKS:
        return True
    middle = int(0.5 * (burst.low + burst.high)) // BLOCK
    is_joined = bursts.background.rise > 1.0 or bursts.skirt[middle] == index
    return FAINT * burst.level < rival.level and (is_joined or _gap(burst, rival) < rival.high - rival.low)


@kernel
def _is_lobe(burst: Burst, rival: Burst) -> bool:
    """Whether a burst is part of a rival of like power. The younger joins the older, or the signal."""
    if burst.looks <= TOGETHER or (burst.born < rival.born and rival.entry == NONE):
        return False
    gap, width = _gap(burst, rival), max(burst.high - burst.low, rival.high - rival.low)
    return gap < BLOCK or (start_together(burst, rival) and gap < WIDEST_SHIFT * width)


@kernel
def _relate(bursts: Bursts, index: int) -> None:
    """Find whether a pending burst is part of another, or its product."""
    burst = bursts.rows[index]
    if burst.parent != NONE:
        parent = bursts.rows[burst.parent]
        if not burst.on or WEAKER * burst.energy * parent.looks < parent.energy * burst.looks:
            return
        burst.parent = NONE
    for other in range(bursts.count):
        rival = bursts.rows[other]
        if other == index or not rival.open or rival.parent != NONE:
            continue
        is_like = max(burst.level, rival.level) < WEAKER * min(burst.level, rival.level)
        if _takes_over(bursts, burst, rival) or (is_like and _is_lobe(burst, rival)):
            merge(bursts, other, index)
            return
        if WEAKER * burst.level < rival.level and _is_product(bursts, burst, other):
            for product in range(bursts.count):
                if bursts.rows[product].parent == index:
                    bursts.rows[product].parent = other
            burst.parent = other
            return


@kernel
def is_on_air(bursts: Bursts) -> bool:
    """Whether the last look showed a wide signal."""
    for index in range(bursts.count):
        burst = bursts.rows[index]
        if burst.open and burst.on and burst.entry != NONE:
            return True
    return False


@kernel
def map_owners(bursts: Bursts) -> None:
    """Set `owner`, and keep the background from learning bursts. It does learn the skirts of old ones."""
    while bursts.count and not bursts.rows[bursts.count - 1].open:
        bursts.count -= 1
    owner, skirt, busy = bursts.owner, bursts.skirt, bursts.background.busy
    owner[:], busy[:] = NONE, 0
    is_splattered = False
    for index in range(bursts.count):
        burst = bursts.rows[index]
        if burst.open:
            is_splattered |= burst.on and burst.looks < FLOOR_LOOKS and bursts.background.rise > EDGE
            start, stop = span(burst)
            margin = (
                stop - start
            ) // BLOCK  # or its tails would turn into floor, and its edges creep inwards
            busy[max(start - margin, 0) : stop + margin] = 1
            for b in range(start, stop):
                if owner[b] == NONE or bursts.rows[owner[b]].level < burst.level:
                    owner[b] = index
                bursts.held[b] = bursts.held[b] if burst.entry == NONE else bursts.gram.looks
    for b in range(bursts.gram.blocks):
        if skirt[b] != NONE and not bursts.rows[skirt[b]].open:
            skirt[b] = NONE
        is_young = skirt[b] != NONE and bursts.rows[skirt[b]].looks < FLOOR_LOOKS
        busy[b] |= is_splattered or is_young


@kernel
def follow_bursts(bursts: Bursts, elapsed_s: float) -> bool:
    """Share out the present look among the bursts, and start new ones. Return whether there are any."""
    found = _mark_seeds(bursts)
    if not found and not bursts.count:
        return False
    ratio = bursts.background.ratio[: bursts.gram.blocks]
    bursts.skirt[:] = NONE
    for index in range(bursts.count):
        bursts.rows[index].power, bursts.rows[index].silent = 0.0, False
    start, seeded = 0, False
    for b in range(len(ratio) + 1 if found else 0):
        if b < len(ratio) and _is_raised(ratio, b):
            seeded |= bursts.marks[b] != 0
            continue
        if seeded:
            _share_run(bursts, start, b)
        start, seeded = b + 1, False
    for index in range(bursts.count):
        if bursts.rows[index].open:
            _tally(bursts, index, elapsed_s)
    for index in range(bursts.count):
        if bursts.rows[index].open and bursts.rows[index].entry == NONE:
            _relate(bursts, index)
    return True


@kernel
def rest_bursts(bursts: Bursts, elapsed_s: float) -> None:
    """A look of silence."""
    bursts.skirt[:] = NONE
    for index in range(bursts.count):
        burst = bursts.rows[index]
        burst.on, burst.silent, burst.power = False, True, 0.0
        burst.pause_s += elapsed_s
