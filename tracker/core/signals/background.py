"""What each block usually holds: a floor of noise, and the lines that have stood there of late."""

import math

import numpy as np

from tracker.core.jit.compile import inlined, kernel
from tracker.core.jit.state import Floats, Ints, State
from tracker.core.signals.spectrogram import Spectrogram, past, rounding_noise
from tracker.core.signals.tuning import (
    ADOPTED_LOOKS,
    BLOCK,
    EDGE,
    FAINT,
    FIRST_LOOKS,
    FLOOR_CLIP,
    FLOOR_LOOKS,
    KEY_CLICK,
    LINE_MEMORY,
    NOISE_QUARTILE,
    RAISED_QUARTILE,
    REMEMBERED,
    UNSETTLED_LOOKS,
    WEAKER,
)

_TINY = 1e-290
_BISECTIONS = 5


class Background(State):
    gram: Spectrogram
    floor: Floats
    lines: Floats
    """The greatest power of lines in each block, fading. It has a spare block at either end."""
    doubt: Ints
    """Looks that each block has yet to learn before its floor is more than a guess."""
    rise: float
    """How far the whole floor is raised in the present look, by a click or a change of gain."""
    ratio: Floats
    """The present look over the raised floor and the lines."""
    busy: Ints
    """Blocks that a burst keeps from being learned."""


def new_background(gram: Spectrogram) -> Background:
    blocks = len(gram.power) // BLOCK
    return Background(
        gram=gram,
        floor=np.zeros(blocks),
        lines=np.zeros(blocks + 2),
        doubt=np.zeros(blocks, int),
        ratio=np.zeros(blocks),
        busy=np.zeros(blocks, int),
    )


@kernel
def forget_background(background: Background) -> None:
    background.floor[:] = _TINY
    background.lines[:] = 0.0
    background.busy[:], background.doubt[:] = 0, UNSETTLED_LOOKS
    background.rise = 1.0


@kernel
def _is_over_quartile(ratio: Floats, limit: float) -> bool:
    count = 0
    for b in range(len(ratio)):
        count += ratio[b] < limit
    return 4 * count >= len(ratio)


@kernel
def _rise(ratio: Floats) -> float:
    """From the lower quartile, which signals leave alone unless they fill three quarters of the band."""
    if _is_over_quartile(ratio, RAISED_QUARTILE):
        return 1.0
    low, high = RAISED_QUARTILE, 2.0
    while high < 1.0 / _TINY and not _is_over_quartile(ratio, high):
        low, high = high, 4.0 * high
    for _ in range(_BISECTIONS):
        middle = math.sqrt(low) * math.sqrt(high)
        low, high = (low, middle) if _is_over_quartile(ratio, middle) else (middle, high)
    return high / NOISE_QUARTILE


@kernel
def compare(background: Background) -> None:
    """Set `rise` and `ratio` for the present look. A line may move by a block."""
    gram = background.gram
    totals, floor, lines = gram.totals[past(gram, 0)], background.floor, background.lines
    ratio = background.ratio[: len(totals)]
    for b in range(len(totals)):
        ratio[b] = totals[b] / floor[b]
    rise = background.rise = _rise(ratio)
    for b in range(len(totals)):
        ratio[b] = totals[b] / (rise * floor[b] + lines[b] + lines[b + 1] + lines[b + 2])


@inlined
def old_lines(background: Background, block: int) -> float:
    """The power of a block's present lines that was there before."""
    return min(background.lines[block + 1], background.gram.in_lines[past(background.gram, 0)][block])


@inlined
def excess(background: Background, block: int) -> float:
    over = background.gram.totals[past(background.gram, 0), block] - background.rise * background.floor[block]
    return over - min(background.lines[block + 1], max(over, 0.0))


@kernel
def key_clicks(background: Background, start: int, stop: int) -> float:
    """The most power that the known lines which have just changed could have thrown into those blocks."""
    gram, power = background.gram, 0.0
    now, before = gram.totals[past(gram, 0)], gram.totals[past(gram, 1)]
    for b in range(gram.blocks):
        line = background.lines[b + 1]
        if line > 0.0 and FAINT * abs(now[b] - before[b]) > line:
            gap = max(start - b, b + 1 - stop, 1)
            power += KEY_CLICK * line * (1.0 / gap - 1.0 / (gap + stop - start))  # the sum of 1 / distance^2
    return power


@kernel
def _drop_floor(background: Background) -> None:
    """A floor that was guessed may have held a burst. Where that has plainly gone, unlearn it at once."""
    gram, floor = background.gram, background.floor
    totals = gram.totals[past(gram, 0)]
    for b in range(gram.blocks):
        if background.doubt[b] > 0 and WEAKER * totals[b] < floor[b]:
            most = rounding_noise(gram)
            for ago in range(FIRST_LOOKS):
                most = max(most, gram.totals[past(gram, ago), b])
            floor[b] = max(most, _TINY) if WEAKER * most < floor[b] else floor[b]


@kernel
def guess_floor(background: Background, block: int, floor: float) -> None:
    background.floor[block], background.doubt[block] = max(floor, _TINY), UNSETTLED_LOOKS


@kernel
def keep_doubting(background: Background) -> None:
    """Between silences there may have been nothing but bursts, so a floor settles only without a break."""
    doubt = background.doubt
    for b in range(len(doubt)):
        doubt[b] = UNSETTLED_LOOKS if doubt[b] > 0 else doubt[b]


@kernel
def learn(background: Background) -> None:
    if background.gram.looks > FIRST_LOOKS:
        _drop_floor(background)
    doubt = background.doubt
    gram, floor, memory, busy = background.gram, background.floor, background.lines[1:], background.busy
    totals, lines = gram.totals[past(gram, 0)], gram.in_lines[past(gram, 0)]
    pace, least = 1.0 / min(gram.looks, FLOOR_LOOKS), max(rounding_noise(gram), _TINY)
    most = FLOOR_CLIP if gram.looks > FIRST_LOOKS else np.inf
    for b in range(len(totals)):
        line = lines[b] if lines[b] > REMEMBERED * floor[b] else 0.0
        noise = min(totals[b] - line, most * floor[b])
        floor[b] = floor[b] if busy[b] else max(floor[b] + pace * (noise - floor[b]), least)
        doubt[b] -= not busy[b]
        memory[b] = memory[b] if busy[b] else max(LINE_MEMORY * memory[b] - _TINY, line)


@kernel
def adopt(background: Background, block: int) -> None:
    """Take what a block held in the last few looks as usual."""
    gram, noise = background.gram, 0.0
    for ago in range(ADOPTED_LOOKS):
        lines = gram.in_lines[past(gram, ago), block]
        lines = lines if lines > REMEMBERED * background.floor[block] else 0.0
        noise += (gram.totals[past(gram, ago), block] - lines) / ADOPTED_LOOKS
        background.lines[block + 1] = max(background.lines[block + 1], lines)
    if noise > EDGE * background.floor[block]:
        guess_floor(background, block, noise)
