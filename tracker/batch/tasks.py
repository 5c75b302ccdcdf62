"""What the workers do. Any task may be run again after a worker is lost, so none changes what it is given."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event

import numpy as np

from sources.block import Block, Source
from sources.log import held_back
from sources.opening import open_source
from tracker.batch.cutting import Segment, cut
from tracker.batch.job import Recipe
from tracker.batch.joining import Renaming, Seams
from tracker.batch.joining_signals import Crossing, SignalSeams
from tracker.batch.level import Level
from tracker.pipeline.analysis import Analysis
from tracker.pipeline.auto_window import choose_for
from tracker.pipeline.changes import picker
from tracker.pipeline.resolve import resolve_settings
from tracker.pipeline.spans import to_samples
from tracker.results import Results
from tracker.results.records import Header, finished
from tracker.sink import Sink
from tracker.storage.formats import open_output
from tracker.stream.window_choice import Choice

_WINDOWS_PER_WRITE = 1024


@dataclass(frozen=True, slots=True)
class Digest:
    """What the client learns of a fitted segment. Its results are written by the worker."""

    header: Header
    streams: tuple[tuple[str, str], ...]
    seams: Seams
    orders: Counter[int]
    """How many windows had each order."""
    gaps: int
    end_s: float
    """When the recording ends, if the rate stays as it is."""
    warnings: list[str]
    own: Results | None
    """All its own windows, if its tracks are to be summed up."""
    level: Level


def plan_segments(path: str, recipe: Recipe, segment: str | None) -> tuple[list[Segment], Choice | None]:
    """Open a recording, choose its window and cut it up. `segment` is a number of samples or a time."""
    with held_back(), open_source(path, recipe.options) as source:
        info, outline = source.info, source.outline()
        choice = choose_for(source, recipe.settings)[1]
    if outline is None:
        return [Segment()], choice
    samples = None if segment is None else to_samples("segment", segment, info.rate_hz)
    settings = resolve_settings(info, recipe.settings | ({"window": choice.window} if choice else {}))
    return cut(outline, settings, len(info.channels), samples), choice


def fit_segment(
    path: str, recipe: Recipe, run_id: str, segment: Segment, choice: Choice | None = None
) -> tuple[Results, Digest]:
    """The segment's own windows, with ids of its own."""
    with held_back() as warnings, open_source(path, recipe.options) as source:
        analysis = Analysis(source.info, recipe.settings, run_id, choice)
        level = Level(len(source.info.channels))
        counted_from = segment.first and segment.first + max(analysis.window - analysis.hop, 0)
        blocks = level.measuring(_blocks(source, segment), counted_from)
        before, after, head = _feed(analysis, blocks, segment.first)
    tail = [] if segment.is_last else Crossing.all_of(analysis)
    live = Results.from_records(analysis.live_tracks())
    ending = analysis.finish(complete=segment.stop is None)
    after.append(ending if segment.is_last else live)  # at a cut, nothing ends or gets its last chance
    signals = [record for part in after for record in part.signal_records()]
    fitted = Results.concatenate([*before, *after])
    del before, after
    hop_s = analysis.hop / fitted.sample_rate_hz[-1]
    fitted.header = analysis.header
    lead_in = np.count_nonzero(fitted.start_sample < segment.first)
    own = fitted[lead_in:]
    length = analysis.info.length or analysis.counters().samples_received
    to_end = max(length - own.start_sample[-1], analysis.window) - (analysis.window - 1) / 2
    ids = zip(own.stream.repeat(own.signal_count).tolist(), own.signals["signal"].tolist(), strict=True)
    listed = [(own.streams[stream][1], signal) for stream, signal in dict.fromkeys(ids)]
    digest = Digest(
        analysis.header,
        own.streams,
        Seams.of(
            fitted[:lead_in], own, analysis.window, SignalSeams(head, signals, tail, float(hop_s), listed)
        ),
        Counter(own.order.tolist()),
        int(np.count_nonzero(own.flagged("gap"))) // len(own.streams),
        float(own.time_s[-1] + to_end / own.sample_rate_hz[-1]),
        warnings,
        own.without_events() if recipe.track_log else None,
        level,
    )
    if recipe.emit != "all":
        picked = picker(recipe.emit)(fitted)
        own = picked[picked.start_sample >= segment.first]
    return own, digest


def digest_of(fitted: tuple[Results, Digest]) -> Digest:
    return fitted[1]


def write_part(fitted: tuple[Results, Digest], renaming: Renaming, folder: str, suffix: str) -> str:
    """Write a segment as a result file of its own, and return its name in `folder`."""
    results, digest = fitted
    name = os.urandom(8).hex() + suffix  # a worker that was given up for lost may still be writing its copy
    write_whole(open_output(Path(folder, name)), digest.header, renaming.apply(results))
    return name


def write_whole(sink: Sink, header: Header, results: Results) -> None:
    """Take a sink through a whole run, and close it."""
    with closing(sink):
        sink.start(header)
        for batch in results.batches(_WINDOWS_PER_WRITE):
            sink.write(batch)
        sink.finish(finished(header))


def _feed(
    analysis: Analysis, blocks: Iterator[Block], first: int
) -> tuple[list[Results], list[Results], list[Crossing]]:
    """The results of the lead-in, those from the window at `first` on, and the signals that cross between."""
    before: list[Results] = []
    after: list[Results] = []
    head: list[Crossing] | None = None if first else []
    for block in blocks:
        if head is None and block.stop >= (cut_at := first + analysis.window):
            if length := max(cut_at - 1 - block.start, 0):
                before.append(analysis.feed(replace(block, samples=block.samples[:, :length])))
                block = Block(block.samples[:, length:], block.start + length, block.rate_hz, block.center_hz)
            head = Crossing.all_of(analysis)
        (before if head is None else after).append(analysis.feed(block))
    return before, after, head or []


def _blocks(source: Source, segment: Segment) -> Iterator[Block]:
    channels, dtype = len(source.info.channels), float if source.info.real else complex
    for block in segment.history:
        yield replace(block, samples=np.zeros((channels, block.samples.shape[1]), dtype))
    for block in source.blocks(Event(), segment.read_from):
        if segment.stop is not None and block.stop >= segment.stop:
            yield replace(block, samples=block.samples[:, : segment.stop - block.start])
            return
        yield block
