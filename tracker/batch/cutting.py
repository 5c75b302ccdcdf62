"""Cuts a recording into segments whose windows are exactly those of one run from its start."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import numpy as np

from sources.block import Block
from tracker.core.transmissions.finder import stretch_samples
from tracker.pipeline.backlog import unbroken_spans
from tracker.settings import Settings

_LEAD_IN_LENGTHS = 256
"""Window lengths fitted before a cut and thrown away, so that the floor and the weak tones are known."""
_LEAD_IN_STRETCHES = 2
"""And at least so many judgements of wide signals, so that both sides of a cut agree on what is pending."""
_SEGMENT_PER_LEAD_IN = 32
_MOST_WINDOWS = 1 << 17
"""In a segment, over all its channels: a worker holds their results in memory."""


@dataclass(frozen=True, slots=True)
class Segment:
    """Stream indices. Its own windows start from `first` on; those from `read_from` are its lead-in."""

    read_from: int = 0
    first: int = 0
    stop: int | None = None
    """The end of its last window; None when it is the whole recording."""
    history: tuple[Block, ...] = ()
    """Blocks with no channels that tell a tracker's clock what came before `read_from`."""
    is_last: bool = True


def cut(outline: Sequence[Block], settings: Settings, channels: int, samples: int | None) -> list[Segment]:
    """Segments of about that many samples (None: a good size), given the source's outline."""
    window, hop = settings.window, settings.hop
    assert window and hop
    stretches = [(start, stop) for start, stop in unbroken_spans(outline) if stop - start >= window]
    firsts = [0, *accumulate((stop - start - window) // hop + 1 for start, stop in stretches)]

    def start_of(number: int) -> int:
        """Where the recording's window of that number starts: they begin afresh in each stretch."""
        stretch = bisect_right(firsts, number) - 1
        return stretches[stretch][0] + (number - firsts[stretch]) * hop

    judged = _LEAD_IN_STRETCHES * stretch_samples(settings.sample_rate_hz or 1.0) // min(hop, window)
    lead_in = max(_LEAD_IN_LENGTHS * -(-window // hop), min(judged, _MOST_WINDOWS // _SEGMENT_PER_LEAD_IN))
    lead_in += int(
        min(
            (settings.min_duration_s + (settings.hold_s or 0.0)) * (settings.sample_rate_hz or 1.0) / hop,
            firsts[-1],
        )
    )
    if samples:
        count = round(firsts[-1] / max(samples // hop, 1))
    else:
        size = max(min(_SEGMENT_PER_LEAD_IN * lead_in, _MOST_WINDOWS // channels), lead_in)
        count = 2 * round(firsts[-1] / size / 2)  # an even number shares out better
    if count < 2 or settings.learn_s is not None:  # a later segment would not know what was learned
        return [Segment()]
    segments = []
    for first, stop in pairwise(firsts[-1] * k // count for k in range(count + 1)):
        read_from = start_of(first - lead_in) if first > lead_in else 0
        end, history = start_of(stop - 1) + window, _history(outline, read_from)
        segments.append(Segment(read_from, start_of(first), end, history, is_last=stop == firsts[-1]))
    return segments


def _history(outline: Sequence[Block], read_from: int) -> tuple[Block, ...]:
    """The first tuning, each change of rate, and the last word on the time of day."""
    past = outline[: bisect_right(outline, read_from - 1, key=lambda block: block.start)]
    timed = next((block for block in reversed(past) if block.gap or block.utc_ns is not None), None)
    history = [replace(block, samples=np.empty((0, 1))) for block in past[:1]]
    nothing = np.empty((0, 0))
    for before, block in pairwise(past):
        if block.rate_hz != before.rate_hz:
            history.append(Block(nothing, before.stop, before.rate_hz, before.center_hz))
        if block.rate_hz != before.rate_hz or block is timed:
            history.append(replace(block, samples=nothing))
    if past and past[-1].stop <= read_from:  # a new rate would begin where this block ends
        history.append(Block(nothing, past[-1].stop, past[-1].rate_hz, past[-1].center_hz))
    return tuple(history)
