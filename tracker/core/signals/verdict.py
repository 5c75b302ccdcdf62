"""Tells a modulated transmission from lines, from a click, and from noise that has grown louder."""

from tracker.core.jit.compile import kernel
from tracker.core.signals.bursts import Bursts, span, start_together
from tracker.core.signals.spectrogram import Spectrogram, past, share_edges, total
from tracker.core.signals.tuning import (
    BLOCK,
    BODY,
    EDGE,
    HANN_BINS,
    HISTORY,
    LEAST_EVIDENCE,
    LEAST_LOOKS,
    LEAST_WIDTH,
    LIKE_FLOOR,
    LIVELY,
    MOSTLY_LINES,
    PENDING_LOOKS,
    PLAIN_LINE,
    RESTLESS_BINS,
    STEADY_POWER,
    STRAY_BLOCKS,
    SURELY_WIDE,
    TOGETHER,
    UNLIKE_FLOOR,
    WEAKER,
)


@kernel
def _variation(gram: Spectrogram, start: int, stop: int, looks: int, width: int) -> float:
    """How much sums of `width` of those blocks vary from look to look, over what Gaussian noise's would.

    For noise, var(sum) = HANN_BINS sum_bins mean^2. Differences leave out slow fading.
    """
    unit = total(gram.totals[past(gram, 0)][start:stop])  # so that squares stay in range
    of_noise = changes = 0.0
    for b in range(start, stop):
        mean = 0.0
        for ago in range(looks):
            mean += gram.totals[past(gram, ago)][b] / unit
        of_noise += HANN_BINS * (mean / looks) ** 2 / BLOCK
    for ago in range(1, looks):
        earlier, later = gram.totals[past(gram, ago)], gram.totals[past(gram, ago - 1)]
        for b in range(start, stop, width):
            changes += ((total(later[b : b + width]) - total(earlier[b : b + width])) / unit) ** 2
    return changes / (2 * (looks - 1) * of_noise)


@kernel
def has_steady_power(gram: Spectrogram, start: int, stop: int, looks: int) -> bool:
    return _variation(gram, start, stop, looks, stop - start) < STEADY_POWER


@kernel
def is_lively(gram: Spectrogram, start: int, stop: int, looks: int) -> bool:
    return _variation(gram, start, stop, looks, 1) > LIVELY


@kernel
def is_restless(gram: Spectrogram, start: int, stop: int, looks: int) -> bool:
    """Whether the centre of power went back and forth, as in keying or FM, and not in a step or a sweep."""
    up = down = later = 0.0
    for ago in range(looks):
        totals, moment = gram.totals[past(gram, ago)][start:stop], 0.0
        for b in range(len(totals)):
            moment += BLOCK * b * totals[b]
        centre = moment / total(totals)
        move, later = centre - later if ago else 0.0, centre
        up, down = up + max(move, 0.0), down + max(-move, 0.0)
    return 2.0 * min(up, down) > RESTLESS_BINS * looks


@kernel
def is_broad(bursts: Bursts, index: int) -> bool:
    burst = bursts.rows[index]
    low, high = share_edges(bursts.spectra[index][BLOCK * burst.start : BLOCK * burst.stop], BODY)
    return high - low >= LEAST_WIDTH


@kernel
def is_lone_line(bursts: Bursts, index: int) -> bool:
    """Whether a pending burst is plainly one line, and not the lobe of something that began with it."""
    burst = bursts.rows[index]
    for other in range(bursts.count):
        rival = bursts.rows[other]
        is_like = max(rival.level, burst.level) < WEAKER * min(rival.level, burst.level)
        if other != index and rival.open and is_like and start_together(burst, rival):
            return False
    return burst.in_lines >= PLAIN_LINE * burst.energy and not is_broad(bursts, index)


@kernel
def _likeness(bursts: Bursts, index: int) -> float:
    """How much of the floor's own shape it has, over its width and as much again on each side."""
    burst, spectrum, floor = bursts.rows[index], bursts.spectra[index], bursts.background.floor
    low, high = span(burst)
    start, stop = max(2 * low - high, 0), min(2 * high - low, bursts.gram.blocks)
    noise, own, shared = (
        total(floor[start:stop]),
        total(bursts.spectra[index][BLOCK * burst.start : BLOCK * burst.stop]),
        0.0,
    )
    for b in range(max(start, burst.start), min(stop, burst.stop)):
        shared += min(floor[b] / noise, total(spectrum[BLOCK * b : BLOCK * (b + 1)]) / own)
    return shared


@kernel
def is_ripe(bursts: Bursts, index: int) -> bool:
    """Whether it can be judged. Before the first survey, it may be a stray from a signal in the floor."""
    if bursts.gram.looks >= HISTORY:
        return True
    burst, background, gram = bursts.rows[index], bursts.background, bursts.gram
    low, high = span(burst)
    start, stop = max(low - STRAY_BLOCKS, 0), min(high + STRAY_BLOCKS, bursts.gram.blocks)
    around = total(background.floor[start:stop]) + total(background.lines[start + 1 : stop + 1])
    added = (
        total(gram.totals[past(gram, 0)]) - total(background.floor[: gram.blocks]) - total(background.lines)
    )
    return burst.energy > EDGE * burst.looks * around and (EDGE * added > burst.power or not burst.on)


@kernel
def is_wide(bursts: Bursts, index: int, last_chance: bool) -> bool:
    burst = bursts.rows[index]
    if burst.looks < LEAST_LOOKS or burst.evidence < LEAST_EVIDENCE or not is_broad(bursts, index):
        return False
    start, stop = span(burst)
    looks = min(burst.looks, PENDING_LOOKS) - TOGETHER
    is_steady = last_chance and burst.on and has_steady_power(bursts.gram, start, stop, looks)
    if burst.in_lines > (MOSTLY_LINES if last_chance else SURELY_WIDE) * burst.energy:
        return is_steady and is_restless(bursts.gram, start, stop, looks)
    # When all the floor rises, its strongest part may rise further.
    least = WEAKER * burst.rise if burst.rise > EDGE else EDGE
    if burst.energy < least * burst.looks * total(bursts.background.floor[start:stop]):
        return is_steady
    return is_steady or _likeness(bursts, index) < (LIKE_FLOOR if last_chance else UNLIKE_FLOOR)
