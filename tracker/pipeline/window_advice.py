"""A live run keeps its window. This says once if another would clearly be better."""

from collections.abc import Mapping
from threading import Thread
from typing import Any

import numpy as np

from sources.block import Block
from sources.log import log
from tracker.pipeline.analysis import Analysis
from tracker.pipeline.auto_window import choose_from

_ENOUGH = 1 << 18
"""Samples to look at, over all channels."""
_PATIENCE_S, _LEAST_WINDOWS = 30.0, 16
"""A slow stream is looked at after this long, once it has filled so many windows."""
_BACKOFF = 4
"""Each look begins when the run is this many times as old as at the last, so looks soon cost nothing."""
_REST = 1 << 25
"""Samples between looks, or else `_PATIENCE_S`: a look costs as much as fitting a few million."""


class WindowAdviser:
    """Looks at a stretch of the stream now and then, on a thread of its own."""

    def __init__(self, analysis: Analysis, asked: Mapping[str, Any]) -> None:
        self._analysis, self._asked = analysis, asked
        self._held: list[Block] = []
        self._seen = self._due = self._count = 0
        self._look: Thread | None = None
        self._has_spoken = False

    def see(self, block: Block) -> None:
        """Take note of a block that has been analysed."""
        self._seen += (count := block.samples.shape[1])
        if self._has_spoken or self._seen < self._due:
            return
        before = self._held[-1] if self._held else block
        if (before.rate_hz, before.center_hz) != (block.rate_hz, block.center_hz):
            self._held, self._count = [], 0
        self._held.append(block)
        self._count += count
        least = min(_LEAST_WINDOWS * self._analysis.window, 2 * _ENOUGH)
        enough = min(_ENOUGH // len(block.samples), _PATIENCE_S * (block.rate_hz or np.inf))
        if self._count >= max(least, enough) and not (self._look and self._look.is_alive()):
            self._look = Thread(target=self._advise, args=[self._held], name="adviser", daemon=True)
            self._look.start()
            rest = min(_REST, _PATIENCE_S * (block.rate_hz or np.inf))
            self._held, self._count, self._due = [], 0, max(_BACKOFF * self._seen, self._seen + int(rest))

    def finish(self) -> None:
        """A run too short for a look gets one now."""
        if self._look:
            self._look.join()
        elif self._count >= _LEAST_WINDOWS * self._analysis.window:
            self._advise(self._held)

    def _advise(self, blocks: list[Block]) -> None:
        window = self._analysis.window
        choice = choose_from(blocks, self._analysis.info, {**self._asked, "window": window, "hop": None})
        if choice and choice.window != window:
            self._has_spoken = True
            log.warning(f"--window {choice.window} would be better: {choice.reason}")
