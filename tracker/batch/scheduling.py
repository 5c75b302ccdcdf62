"""Takes recordings through the cluster: plan, fit the segments, join their tracks, write, publish.

Workers fit and encode. The client sees only the seams, from which it names the tracks, and copies the
finished parts into one file. Each recording under way has a thread here that waits for its tasks in order.
"""

import os
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from functools import partial
from itertools import count, islice
from pathlib import Path
from threading import Event
from typing import Any

from tracker.batch import tasks
from tracker.batch.assembling import assemble
from tracker.batch.cluster import is_lost
from tracker.batch.cutting import Segment
from tracker.batch.folder import Slot
from tracker.batch.job import Outcome, Recipe
from tracker.batch.joining import Joiner, Renaming
from tracker.batch.level import Level
from tracker.batch.progress import BatchProgress
from tracker.batch.track_log import TrackLog
from tracker.results import Results
from tracker.storage.logs import SignalLogSink, TrackLogSink

_TASKS_PER_THREAD = 3
"""Fits asked for ahead of time. More would only hold more results in the workers' memory."""
_MOST_RECORDINGS = 256
_WAIT_S = 0.2


class Scheduling:
    """Runs one batch on a `distributed.Client`."""

    def __init__(self, client: Any, recipe: Recipe, segment: str | None, progress: BatchProgress) -> None:
        self._client, self._recipe, self._segment, self._progress = client, recipe, segment, progress
        self._stop = Event()

    def run(self, slots: Sequence[Slot], report: Callable[[Slot, Outcome], None]) -> None:
        """Report each recording as it ends. If interrupted, it leaves nothing half written."""
        with ThreadPoolExecutor(min(self._depth(), _MOST_RECORDINGS), "recording") as threads:
            try:
                running = {threads.submit(self._outcome, slot, rank): slot for rank, slot in enumerate(slots)}
                for future in as_completed(running):
                    report(running[future], future.result())
                    self._progress.advance(running[future], 1.0, finished=True)
            finally:
                self._stop.set()
                threads.shutdown(cancel_futures=True)

    def _depth(self) -> int:
        return _TASKS_PER_THREAD * max(sum(self._client.nthreads().values()), 1)

    def _outcome(self, slot: Slot, rank: int) -> Outcome:
        try:
            with slot.workspace() as folder:
                return self._process(slot, rank, folder)
        except Exception as error:  # whatever befalls one recording must not stop the others
            if not self._stop.is_set() and is_lost(self._client):
                raise
            known = isinstance(error, ValueError | OSError)
            message = str(error) if known else f"{type(error).__name__}: {error}"
            return Outcome(recording=str(slot.recording), status="failed", message=message)

    def _process(self, slot: Slot, rank: int, folder: Path) -> Outcome:
        totals = _Totals()
        made = [assemble(self._parts(slot, rank, folder, totals))]
        if slot.track_log:
            made.append(folder / "tracks.csv")
            events = Results(events=totals.tracks.rows(), streams=totals.last.streams)
            tasks.write_whole(TrackLogSink(made[-1]), totals.last.header, events)
        if slot.signal_log:
            made.append(folder / "signals.csv")
            tasks.write_whole(
                SignalLogSink(made[-1]), totals.last.header, Results.from_records(totals.joiner.signals())
            )
        outcome = totals.outcome(slot)
        slot.publish(made, outcome)
        return outcome

    def _parts(self, slot: Slot, rank: int, folder: Path, totals: "_Totals") -> Iterator[Path]:
        """The written segments, in order."""
        path, recipe, run_id = str(slot.recording), self._recipe, os.urandom(4).hex()

        # What frees memory goes first, then the fits of the earliest recording.
        submit = partial(self._client.submit, pure=False, priority=1)

        def start_fit(segment: Segment) -> tuple[Any, Any]:
            fitted = submit(tasks.fit_segment, path, recipe, run_id, segment, choice, priority=-rank)
            return fitted, submit(tasks.digest_of, fitted)

        segments, choice = self._result(submit(tasks.plan_segments, path, recipe, self._segment))
        upcoming, depth = map(start_fit, segments), self._depth()
        fits = deque(islice(upcoming, depth))
        writes: deque[Any] = deque()
        written = count(1)
        while fits:
            fitted, digest = fits.popleft()
            renaming = totals.add(self._result(digest))
            writes.append(submit(tasks.write_part, fitted, renaming, str(folder), recipe.suffix))
            depth = self._depth()  # workers come and go
            fits.extend(islice(upcoming, max(depth - len(fits), 0)))
            while writes and (writes[0].done() or len(writes) > depth or not fits):
                yield folder / self._result(writes.popleft())
                self._progress.advance(slot, next(written) / len(segments))

    def _result(self, future: Any) -> Any:
        done = Event()
        future.add_done_callback(lambda _: done.set())
        while not self._stop.is_set():
            if done.wait(_WAIT_S):
                return future.result()
        raise CancelledError


class _Totals:
    """Adds up the digests of one recording."""

    last: tasks.Digest

    def __init__(self) -> None:
        self._orders: Counter[int] = Counter()
        self.joiner, self.tracks = Joiner(), TrackLog()
        self._gaps = 0
        self._level: Level | None = None
        self._warnings: dict[str, None] = {}

    def add(self, digest: tasks.Digest) -> Renaming:
        """Take the next segment, and return the ids that it is to be written with."""
        self.last = digest
        self._level = self._level or Level(len(digest.header.source["channels"]))
        self._level.join(digest.level)
        self._orders.update(digest.orders)
        self._gaps += digest.gaps
        self._warnings.update(dict.fromkeys(digest.warnings))
        renaming = self.joiner.join(digest.seams)
        if digest.own is not None:
            window, hop = (digest.header.settings[name] for name in ("window", "hop"))
            self.tracks.add(
                digest.own, digest.seams.announced, renaming, self.joiner.may_go_on(), window, hop
            )
        return renaming

    def outcome(self, slot: Slot) -> Outcome:
        good = Counter({order: windows for order, windows in self._orders.items() if order >= 0})
        tones = sum(order * windows for order, windows in good.items())
        is_watched = self.last.header.settings["baseline"] or self.last.header.settings["learn_s"]
        return Outcome(
            recording=str(slot.recording),
            status="done",
            result=str(slot.result),
            channels=len(self.last.streams),
            sample_rate_hz=self.last.header.source["rate_hz"],
            duration_s=self.last.end_s,
            windows=self._orders.total(),
            mean_order=tones / good.total() if good else None,
            highest_order=max(good, default=None),
            tracks=self.joiner.track_count(),
            gaps=self._gaps,
            message="; ".join(self._warnings),
            level_db=self._level.loudest_db if self._level else None,
            novel_signals=sum(bool(each.novel) for each in self.joiner.signals()) if is_watched else None,
        )
