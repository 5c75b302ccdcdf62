"""The published records: their one definition, for encoding, decoding and the JSON Schema."""

from typing import Any, Literal

import msgspec

SCHEMA = 1


class Record(msgspec.Struct, tag_field="type", kw_only=True, omit_defaults=True, gc=False):
    """A message. Its JSON begins with its type, so that subscribers can filter on a prefix."""

    schema: int
    run_id: str


class Tone(msgspec.Struct, omit_defaults=True, gc=False):
    """One term of the model, with time measured from the window's centre."""

    track: int
    freq_hz: float
    amplitude: float
    phase_rad: float
    snr_db: float
    freq_std_hz: float
    drift_hz_per_s: float
    decay_per_s: float
    on_fraction: float | None = None
    rf_hz: float | None = None


class Window(Record, tag="window", kw_only=True):
    """The orders and tones of one window of one channel."""

    channel: str
    window_index: int
    start_sample: int
    time_s: float
    sample_rate_hz: float
    order: int
    q1: int
    wmdl: int
    noise_power: float | None
    flags: list[str]
    tones: list[Tone]
    center_hz: float | None = None
    utc: str | None = None
    offset: float | None = None
    ladder: list[float] | None = None
    criteria: dict[str, int] | None = None
    fisher_rcond: list[float] | None = None


class Track(Record, tag="track", kw_only=True):
    """A confirmed track: announced at its `start`, summed up at its `end`."""

    event: Literal["start", "end"]
    track: int
    channel: str
    start_s: float
    time_s: float
    windows: int
    freq_hz: float
    amplitude: float
    snr_db: float
    mean_freq_hz: float
    drift_hz_per_s: float
    peak_amplitude: float
    peak_snr_db: float
    center_hz: float | None = None
    rf_hz: float | None = None
    utc: str | None = None


class Header(Record, tag="header", kw_only=True):
    """What made the results that follow."""

    version: str
    source: dict[str, Any]
    """The fields of `StreamInfo`."""
    settings: dict[str, Any]
    """The tracker's keywords, with every default filled in."""


class Counters(msgspec.Struct, kw_only=True):
    """Samples are counted per channel, and received = analysed + skipped + pending."""

    samples_received: int = 0
    samples_analysed: int = 0
    samples_skipped: int = 0
    samples_pending: int = 0
    windows: int = 0
    windows_skipped: int = 0
    windows_transient: int = 0
    windows_emitted: int = 0
    gaps: int = 0
    records_missed: int = 0


class Status(Record, tag="status", kw_only=True):
    """Sent each second, so that a late joiner learns the settings and the live tracks."""

    version: str
    source: dict[str, Any]
    settings: dict[str, Any]
    emit: Literal["all", "changes"] = "all"
    elapsed_s: float
    lag_s: float
    counters: Counters
    tracks: list[Track]


class End(Record, tag="end", kw_only=True):
    """The last message of a run."""

    reason: Literal["finished", "stopped", "failed"]
    elapsed_s: float
    counters: Counters


Message = Header | Window | Track | Status | End
