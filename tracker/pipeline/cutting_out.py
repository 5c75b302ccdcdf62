"""`cut`: tracks a recording, and says which samples hold each signal as it ends."""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import closing
from threading import Event
from typing import NamedTuple

import numpy as np

from tracker.pipeline.feed import Feed
from tracker.results.columns import RETUNED
from tracker.results.records import Signal, Window

_SLACK_WINDOWS, _SLACK_SHARE = 2, 0.05
"""A signal that comes this near to both ends lasts the whole recording: the lesser of the two counts."""
_LEAST_BINS = 8
"""The width given to a steady tone, so that its keying and wander are kept."""


class Cut(NamedTuple):
    signal: Signal
    first: int
    stop: int
    """Stream indices, padding included."""
    rate_hz: float
    least_width_hz: float


def find_cuts(feed: Feed, pad_s: float, stop: Event) -> Iterator[Cut]:
    """One for each signal that does not last the whole recording."""
    anchors: list[Window] = []  # the first window at each rate, which ties time to samples
    from_the_start: list[Cut] = []
    end = 0
    with closing(feed.steps(stop)) as steps:
        for results, _ in steps:
            window = feed.analysis.window
            if len(results):
                end = int(results.start_sample[-1]) + window
                for row in np.flatnonzero(results.flags & RETUNED).tolist() if anchors else [0]:
                    if not anchors or results[row].sample_rate_hz != anchors[-1].sample_rate_hz:
                        anchors.append(results[row])
            for signal in results.signal_records():
                if signal.event == "end" and not stop.is_set():
                    cut = _locate(signal, anchors, window)
                    if cut.first <= anchors[0].start_sample + _SLACK_WINDOWS * window:
                        from_the_start.append(cut)
                    else:
                        yield _padded(cut, pad_s)
    for cut in from_the_start:
        start = anchors[0].start_sample
        slack = min(_SLACK_WINDOWS * feed.analysis.window, _SLACK_SHARE * (end - start))
        if cut.first > start + slack or cut.stop < end - slack:
            yield _padded(cut, pad_s)


def _locate(signal: Signal, anchors: list[Window], window: int) -> Cut:
    middle_s = (signal.start_s + signal.end_s) / 2
    anchor = anchors[max(bisect_right(anchors, middle_s, key=lambda each: each.time_s) - 1, 0)]
    rate_hz, centre = anchor.sample_rate_hz, anchor.start_sample + (window - 1) / 2
    reach = 0 if signal.kind == "wide" else window / 2  # the times of lines are the centres of windows
    first = round(centre + (signal.start_s - anchor.time_s) * rate_hz - reach)
    stop = round(centre + (signal.end_s - anchor.time_s) * rate_hz + reach)
    return Cut(signal, first, stop, rate_hz, 0.0 if signal.kind == "wide" else _LEAST_BINS * rate_hz / window)


def _padded(cut: Cut, pad_s: float) -> Cut:
    pad = round(pad_s * cut.rate_hz)
    return cut._replace(first=max(cut.first - pad, 0), stop=cut.stop + pad)
