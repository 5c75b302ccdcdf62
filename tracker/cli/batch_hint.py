"""Tells whoever waits for a long file that `batch` would use the other cores."""

import argparse
import os

from sources.log import log
from tracker.batch.cutting import cut
from tracker.pipeline.auto_window import is_recording
from tracker.pipeline.feed import Feed
from tracker.pipeline.sampling import outline_of
from tracker.results.records import Status
from tracker.sink import Sink
from tracker.views import units

_JUDGED_AFTER_S = 3.0
_WORTH_S = 60.0
"""A shorter run gains too little: the workers take some seconds to start."""
_SHORT_WINDOWS = 1 << 13
"""Nothing this short is cut, so its outline need not be read."""


class BatchHint(Sink):
    """Speaks once, as soon as the run's speed shows that it will be long."""

    def __init__(self, length: int, cores: int) -> None:
        self._length, self._cores, self._said = length, cores, False

    def status(self, status: Status) -> None:
        done = status.counters.samples_analysed + status.counters.samples_skipped
        if self._said or not done or status.elapsed_s < _JUDGED_AFTER_S:
            return
        if (left_s := status.elapsed_s * (self._length / done - 1)) > _WORTH_S:
            self._said = True
            left = units.duration(float(f"{left_s:.2g}"))
            log.info(
                f"about {left} to go; `ordertrack batch` would share this file among {self._cores} cores"
            )


def batch_hints(feed: Feed, args: argparse.Namespace) -> list[Sink]:
    """The hint, if `batch` can do the same job and has cores to do it sooner."""
    source, analysis, cores = feed.source, feed.analysis, os.cpu_count() or 1
    channels, length = len(source.info.channels), source.info.length or 0
    only_in_run = args.realtime or args.windows or args.publish or args.publish_pmt or analysis.header.tacho
    only_in_run = only_in_run or getattr(args, "time_s", None)
    if only_in_run or cores <= channels or not is_recording(source) or length < _SHORT_WINDOWS * analysis.hop:
        return []
    outline = outline_of(source)
    is_cut = outline and len(cut(outline, analysis.settings, channels, None)) > 1
    return [BatchHint(length, cores)] if is_cut else []
