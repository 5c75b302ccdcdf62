"""What is asked of each recording, and what came of it."""

from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec

from sources.block import SourceOptions
from tracker.storage.file_names import spelled


@dataclass(frozen=True, slots=True)
class Recipe:
    """How every recording of a batch is read, tracked and written."""

    options: SourceOptions = field(default_factory=SourceOptions)
    settings: dict[str, Any] = field(default_factory=dict)
    """As `resolve_settings` takes them."""
    suffix: str = ".jsonl"
    emit: str = "all"
    track_log: bool = False
    signal_log: bool = False


class Outcome(msgspec.Struct, kw_only=True):
    """A row of the summary table."""

    recording: str
    status: Literal["done", "skipped", "failed", "stopped"]
    result: str = ""
    channels: int | None = None
    sample_rate_hz: float | None = None
    duration_s: float | None = None
    windows: int | None = None
    mean_order: float | None = None
    highest_order: int | None = None
    tracks: int | None = None
    gaps: int | None = None
    message: str = ""
    """Why it failed, or the warnings from reading it."""
    level_db: float | None = None
    """The variance of its loudest channel."""
    novel_signals: int | None = None

    def __post_init__(self) -> None:
        self.recording, self.result, self.message = map(spelled, (self.recording, self.result, self.message))
