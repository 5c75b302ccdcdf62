"""`--window auto`: samples a stream, and offers the rule the lengths that the other settings allow."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from threading import Event
from typing import Any

from sources.block import Block, Source, StreamInfo
from tracker.pipeline.backlog import unbroken_spans
from tracker.pipeline.resolve import AUTO, resolve_settings
from tracker.pipeline.sampling import SAMPLE, ReadAhead, by_channel, outline_of, places, read_excerpt
from tracker.settings import DEFAULT_WINDOW, MIN_WINDOW, Settings
from tracker.stream.footprint import check_memory
from tracker.stream.line_share import demodulated
from tracker.stream.window_choice import Choice, choose_window, octaves

_EXCERPT = 1 << 16
"""Samples, and so the longest window that a long recording can get without a band."""


def is_recording(source: Source) -> bool:
    """Whether all of it is there already, unlike a pipe or a live stream."""
    return not source.live and (source.info.length or source.info.estimated_length) is not None


def choose_for(source: Source, asked: Mapping[str, Any]) -> tuple[Source, Choice | None]:
    """The source to read in this one's place, and the choice, unless the window is not for us to choose."""
    info = source.info
    usually = None if info.container == "synthetic" else AUTO
    if (asked.get("window") or usually) != AUTO or not is_recording(source):
        return source, None
    if (outline := outline_of(source)) is not None:
        return source, choose_from(outline, info, asked, whole=True, read=partial(source.blocks, Event()))
    resolve_settings(info, asked)  # refuse bad ones before the reading
    ahead = ReadAhead(source)
    return ahead, choose_from(ahead.head, info, asked, whole=ahead.is_whole)


def choose_from(
    blocks: Sequence[Block],
    info: StreamInfo,
    asked: Mapping[str, Any],
    *,
    whole: bool = False,
    read: Callable[[int], Iterator[Block]] | None = None,
) -> Choice | None:
    """A window in place of the one that `asked` gives, or None if the run will refuse so few samples.

    whole  the stream has no more than these blocks
    read   gives the samples from an index on, if the blocks are only an outline
    """
    settings = resolve_settings(info, asked)
    assert settings.window and settings.hop
    usual, band = settings.window, _band_in_cycles(settings, info)
    pieces = []
    for place in places(blocks, min(max(_EXCERPT, 2 * usual), SAMPLE // 2), info):
        piece = read_excerpt(read(place[1]) if read else iter(blocks), *place)
        if piece and (not band or (piece.rate_hz, piece.center_hz) == (info.rate_hz, info.center_hz)):
            pieces.append((place[0], piece.samples[0]))
    channels, factor = by_channel(info, pieces, settings.ignore_dc), 1
    if settings.demod:
        channels, factor = demodulated(channels, settings.demod, band)
        band = None

    # A window of over half the longest stretch would leave much of it out, unless it takes all.
    spans = [stop - start for start, stop in unbroken_spans(blocks)]
    longest = max(spans, default=0)
    unbounded = resolve_settings(replace(info, length=None, first_length=None), asked)
    lengths = octaves(unbounded.window or usual, longest // 2)
    if whole and len(spans) == 1:
        lengths.append(longest)
        usual = min(usual, longest)
        if longest < MIN_WINDOW:
            return None
    elif len(spans) > 1 and asked.get("window") in (None, AUTO):
        usual = _fitting(spans, usual)
    if asked.get("hop") is not None:  # a shorter window would skip samples
        lengths = [length for length in lengths if length >= settings.hop]
    stretched = band is not None and usual > DEFAULT_WINDOW and asked.get("window") in (None, AUTO)
    while True:
        choice = choose_window(channels, usual, lengths, band, factor, stretched=stretched)
        if choice.window == usual or _is_allowed(info, {**asked, "window": choice.window}):
            return choice
        lengths = [n for n in lengths if (n < choice.window if choice.window > usual else n > choice.window)]


def _fitting(spans: list[int], usual: int) -> int:
    """Or, if most samples lie in stretches too short for it, the longest window that suits nine in ten."""
    if 2 * sum(span for span in spans if span >= usual) >= sum(spans):
        return usual
    ordered = sorted(spans, reverse=True)
    return max(ordered[bisect_left([*accumulate(ordered)], 0.9 * sum(spans))], MIN_WINDOW)


def _band_in_cycles(settings: Settings, info: StreamInfo) -> tuple[float, float] | None:
    """The band as offsets, in cycles per sample."""
    if settings.band is None:
        return None
    origin_hz, rate_hz = settings.band_origin_hz(info.real, info.center_hz), info.rate_hz or 1.0
    return (settings.band[0] - origin_hz) / rate_hz, (settings.band[1] - origin_hz) / rate_hz


def _is_allowed(info: StreamInfo, asked: Mapping[str, Any]) -> bool:
    """Whether the other settings and the memory leave room for this window."""
    try:
        check_memory(resolve_settings(info, asked), info.real, info.center_hz, len(info.channels))
    except ValueError:
        return False
    return True
