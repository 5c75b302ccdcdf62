"""Blocks in, results out: a `Tracker` for each channel of a source, and the counts of what they did."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import msgspec
import numpy as np

import tracker
from sources.block import Block, SourceError, StreamInfo
from tracker.pipeline.backlog import unbroken_spans
from tracker.pipeline.resolve import WHOLE, resolve_beside_iq, resolve_settings, without_tuning
from tracker.pipeline.stopping import interruptibly
from tracker.results import Results, Snapshot
from tracker.results.columns import GAP, TRANSIENT
from tracker.results.records import SCHEMA, Counters, Header, Signal, Track
from tracker.settings import Settings
from tracker.storage.file_names import spelled
from tracker.stream import Tracker
from tracker.stream.fitter import turn
from tracker.stream.footprint import check_memory
from tracker.stream.window_choice import Choice

_THREADED_SAMPLES = 2**13
"""Below this many samples in a block, waking threads for its channels costs more than it saves."""


def load_kernels(asked: Mapping[str, Any], *kinds: bool) -> None:
    """Compile, or load from the cache, what these settings need for real (True) or complex samples."""
    needs = {name: asked[name] for name in ("criterion", "full_ladder", "demod") if name in asked}
    for real in kinds:
        interruptibly(partial(Tracker(**needs, band=asked.get("band") and (0.0, 0.01)).warm_up, real))


class Analysis:
    """Tracks every channel of one stream. `asked` holds the settings as `resolve_settings` takes them.

    Some streams tell their rate only with their first block, and their length only by ending. So blocks are
    held until they fill a window, and `header` and `settings` are provisional until the first results.
    """

    def __init__(
        self,
        info: StreamInfo,
        asked: Mapping[str, Any],
        run_id: str | None = None,
        choice: Choice | None = None,
    ) -> None:
        self._window_reason: str | None = None
        self.info = info
        self.run_id = run_id or os.urandom(4).hex()
        self._asked = asked
        self._trackers: list[Tracker] = []
        self._threads: ThreadPoolExecutor | None = None
        self._held: list[Block] = []
        self._held_samples = 0
        self._counters = Counters()
        self._next_index = 0
        may_learn_tuning = info.length is None and (info.rate_hz is None or info.center_hz is None)
        try:
            self._resolve(asked)
            self.awaits_tuning = False
        except ValueError:
            if not may_learn_tuning:
                raise
            self._resolve(without_tuning(asked, info.rate_hz))
            self.awaits_tuning = True
        self.take_window(choice)

    def take_window(self, choice: Choice | None) -> None:
        """Before the first block."""
        self.awaits_window = False
        if choice:
            self._window_reason = choice.reason
            if choice.window != self.window:
                self._asked = {**self._asked, "window": choice.window}
            self._resolve(self._asked)

    def feed(self, block: Block) -> Results:
        """The windows that this block completes, in order of time and then of channel."""
        if self._trackers:
            return self._push(block)
        if not self._held:
            self.learn_tuning(block)
        self._held.append(block)
        self._held_samples += block.samples.shape[1]
        if self._held_samples < self.window:
            return Results()
        if self._asked.get("window") == WHOLE and not (self.info.length or self.info.first_length):
            if self._held_samples == self.window:
                return Results()
            self._learn_length(self._held_samples)  # refuses it as too long
        return self._begin()

    def finish(self, complete: bool = True, cut_short: bool = False) -> Results:
        """End the live tracks. `complete` says that the input ended by itself, so its length is now known."""
        parts = []
        if complete and not self._trackers:
            self._learn_length(max((stop - start for start, stop in unbroken_spans(self._held)), default=0))
            parts.append(self._begin())
        parts += [each.finish(cut_short=cut_short) for each in self._trackers]
        if self._threads:
            self._threads.shutdown()
        if complete and not self._counters.windows:
            raise SourceError(
                f"{self.info.name} has no {self.window:,} samples in a row without a gap or a retune: "
                "give a shorter --window"
            )
        return Results.concatenate(parts)

    def counters(self) -> Counters:
        """What became of the samples fed so far."""
        analysed, skipped, pending = (
            self._trackers[0].counts if self._trackers else (0, 0, self._held_samples)
        )
        return msgspec.structs.replace(
            self._counters,
            samples_received=analysed + skipped + pending,
            samples_analysed=analysed,
            samples_skipped=skipped,
            samples_pending=pending,
        )

    def live_tracks(self) -> list[Track]:
        return [track for each in self._trackers for track in each.live_tracks()]

    def live_signals(self) -> list[Signal]:
        return [signal for each in self._trackers for signal in each.live_signals()]

    def snapshots(self) -> list[Snapshot]:
        return [snapshot for each in self._trackers if (snapshot := each.snapshot())]

    def _resolve(self, asked: Mapping[str, Any]) -> None:
        self.settings: Settings = resolve_settings(self.info, asked)
        self._real_settings = {
            channel: resolve_beside_iq(self.info, asked) for channel in self.info.real_channels
        }
        assert self.settings.window and self.settings.hop
        self.window, self.hop = self.settings.window, self.settings.hop
        if asked.get("window") != WHOLE or self.info.length or self.info.first_length:
            check_memory(self.settings, self.info.real, self.info.center_hz, len(self.info.channels))
        self.header = Header(
            schema=SCHEMA,
            run_id=self.run_id,
            version=tracker.__version__,
            source=asdict(self.info) | {"name": spelled(self.info.name)},
            settings=asdict(self.settings),
            window_reason=self._window_reason,
        )

    def learn_tuning(self, block: Block) -> None:
        for name in ("rate_hz", "center_hz"):
            if (value := getattr(block, name)) not in (None, getattr(self.info, name)):
                self.info = replace(self.info, origins=self.info.origins | {name: "stream"}, **{name: value})
        self._resolve(self._asked)
        self.awaits_tuning = False

    def _learn_length(self, length: int) -> None:
        self.info = replace(self.info, length=length)
        self._resolve(self._asked)

    def _begin(self) -> Results:
        info = self.info
        self._trackers = [
            self._new_tracker(
                self._real_settings.get(channel, self.settings),
                center_hz=info.center_hz,
                utc_ns=info.utc_ns,
                clip_level=info.clip_level,
                channel=channel,
                run_id=self.run_id,
                channels=info.channels,
            )
            for channel in info.channels
        ]
        if (workers := min(len(info.channels), os.cpu_count() or 1)) > 1:
            self._threads = ThreadPoolExecutor(workers, "channel")
        held, self._held = self._held, []
        return Results.concatenate([self._push(block) for block in held])

    def _new_tracker(self, settings: Settings, **facts: Any) -> Tracker:
        return Tracker(settings, **facts)

    def _push(self, block: Block) -> Results:
        def push(each: Tracker, channel: str, samples: np.ndarray) -> Results:
            if channel in self._real_settings:
                samples = samples.real
            if block.rate_hz != each.settings.sample_rate_hz or block.center_hz != each.center_hz:
                each.retune(center_hz=block.center_hz, sample_rate_hz=block.rate_hz)
            results = each.push(samples, block.start, gap=block.gap, utc_ns=block.utc_ns)
            if (skew_s := self.info.skews_s.get(channel)) and len(results):
                _remove_skew(results, skew_s)
            return results

        spread = self._threads.map if self._threads and block.samples.size >= _THREADED_SAMPLES else map
        parts = list(spread(push, self._trackers, self.info.channels, block.samples))
        results = parts[0] if len(parts) == 1 else _interleaved(parts)
        if len(results):
            self._count(parts[0], results)
        return results

    def _count(self, first_channel: Results, results: Results) -> None:
        counters, indices = self._counters, first_channel.window_index
        if counters.windows:
            counters.windows_skipped += int(indices[0] - self._next_index) * len(self._trackers)
        self._next_index = int(indices[-1]) + 1
        counters.windows += len(results)
        counters.windows_transient += int(np.count_nonzero(results.flags & TRANSIENT))
        counters.gaps += bool(first_channel.flags[0] & GAP)  # a block has no gap inside


def _remove_skew(results: Results, skew_s: float) -> None:
    """Turn the phases of a channel that was sampled late back to the clock that all channels share."""
    for tones in [results.tones, *(rung for rungs in results.rungs or () if rungs for rung in rungs.tones)]:
        turn(tones, -2 * np.pi * skew_s * tones["freq_hz"])


def _interleaved(channels: list[Results]) -> Results:
    results = Results.concatenate(channels)
    return results[np.argsort(results.window_index, kind="stable")]
