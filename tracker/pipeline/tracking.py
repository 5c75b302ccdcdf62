"""`track`: the command line's pipeline, as a Python iterator."""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import fields
from itertools import chain
from threading import Event
from typing import Any, Self

from sources.block import Source, SourceOptions
from sources.opening import is_live_name, open_sources
from tracker.pipeline.analysis import load_kernels
from tracker.pipeline.feed import Feed
from tracker.pipeline.resolve import check_settings
from tracker.pipeline.shaft_analysis import load_shaft_kernels, open_with_tacho
from tracker.pipeline.spans import parse_stretch
from tracker.results import Result, Results
from tracker.results.records import Counters, Header
from tracker.settings import with_tacho


class Tracking(Iterator[Result]):
    """The windows of a source, one `Result` at a time. The source closes at its end, or with this object."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._batches = _batches(feed)
        next(self._batches)  # enter its `with`, so that dropping this object closes the source
        self._windows = chain.from_iterable(self._batches)

    def __next__(self) -> Result:
        return next(self._windows)

    def batches(self) -> Iterator[Results]:
        """The remaining windows and track events in columns, which is quicker than one object at a time."""
        return self._batches

    def collect(self) -> Results:
        """Read to the end, and return all the remaining windows and track events."""
        results = Results.concatenate(self._batches)
        results.header = self.header
        return results

    @property
    def header(self) -> Header:
        """The version, source and settings."""
        return self._feed.analysis.header

    @property
    def counters(self) -> Counters:
        """How many samples were received, analysed and skipped so far."""
        return self._feed.counters()

    def close(self) -> None:
        self._batches.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()


def track(
    source: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    *,
    sample_rate_hz: float | None = None,
    channel: str | int | Sequence[str | int] = (),
    time: str | tuple[float | None, float | None] | None = None,
    windows: int | None = None,
    realtime: bool = False,
    max_lag_s: float | None = None,
    **keywords: Any,
) -> Tracking:
    """Track the tones of a recording or a live stream: any SOURCE of `ordertrack run`, or a list of files.

    >>> for result in track("capture.sigmf-meta", window=4096):
    ...     print(result.time_s, result.order)
    >>> table = track("pump.csv", window="2s", channel="x").collect().to_pandas()

    The keywords are those of `Settings`, where `window` and `hop` may be times and `window` may be "all" or
    "auto" (the default for a file), and the input flags of the command line: format, center_hz, channel,
    channels, iq, swap_iq, socket, bind, topic, gain_db and ppm. With `tacho`, and `rpm_per_unit` or
    `pulses_per_rev`, tones get their shaft order. `time` picks a stretch of a file, as (10, 20) or
    "90s:2min". Bad settings or input raise ValueError.
    Warnings, and events on a live source, go to the "tracker" logger.
    """
    sources: Sequence[Any] = source if isinstance(source, list | tuple) else [source]
    if not (sources and all(isinstance(each, str | os.PathLike) for each in sources)):
        raise ValueError("track takes a path or an address; for samples in memory use Tracker or fit")
    reading = {
        field.name: keywords.pop(field.name) for field in fields(SourceOptions) if field.name in keywords
    }
    names = [channel] if isinstance(channel, str) or not isinstance(channel, Sequence) else channel
    reading.setdefault("rate_hz", sample_rate_hz)
    if (stretch := reading.get("time_s") if time is None else time) is not None:
        reading["time_s"] = parse_stretch(stretch)
    options = SourceOptions(channel=tuple(map(str, names)), **reading)
    keywords = with_tacho(keywords)
    opened = open_prepared(list(map(os.fspath, sources)), options, keywords)
    try:
        return Tracking(Feed(opened, keywords, windows=windows, realtime=realtime, max_lag_s=max_lag_s))
    except BaseException:
        opened.close()
        raise


def open_prepared(names: Sequence[str], options: SourceOptions, asked: dict[str, Any]) -> Source:
    """Open a source once the settings are checked, and a live one only once the kernels are ready."""
    check_settings(asked)
    if is_live_name(names[0]):
        load_kernels(asked, False, True)
    if tacho := asked.get("tacho"):
        load_shaft_kernels()
        return open_with_tacho(names, options, tacho)
    return open_sources(names, options)


def _batches(feed: Feed) -> Generator[Results, None, None]:
    with feed.source, closing(feed.steps(Event())) as steps:
        yield Results()
        yield from (results for results, _ in steps if len(results) or results.has_events)
