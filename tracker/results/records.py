"""The published records. A field here is a key, a part of the JSON Schema, a column and an attribute.

A new field goes last in its class, with a default of None, so that results saved before it still open.
"""

import math
from typing import Annotated, Any, Literal, NamedTuple, get_args

import msgspec

SCHEMA = 1
STEEP = 2.0
"""A tone that starts this many times larger than it is at the window's centre is best known by its start."""

Int32 = Annotated[int, "i4"]
SignalKind = Literal["tone", "harmonic", "wide"]
SIGNAL_KINDS = get_args(SignalKind)


class Radio(NamedTuple):
    """Marks a radio frequency. It needs no place in a row, being `center_hz` plus the field named."""

    offset: str


class Record(msgspec.Struct, tag_field="type", omit_defaults=True, gc=False):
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
    rf_hz: Annotated[float | None, Radio("freq_hz")] = None
    signal: int | None = None
    shaft_order: float | None = None
    harmonic: int | None = None
    amplitude_std: float | None = None
    phase_std_rad: float | None = None
    decay_std_per_s: float | None = None
    start_amplitude: float | None = None
    start_amplitude_std: float | None = None

    @property
    def leading_amplitude(self) -> float:
        """The one to show: `start_amplitude` if it decays steeply, and else `amplitude`."""
        start = self.start_amplitude or 0.0
        return start if start > STEEP * self.amplitude else self.amplitude

    def __repr__(self) -> str:
        extras = "".join(
            f", {name}={value:.4g}"
            for name in (
                "drift_hz_per_s",
                "decay_per_s",
                "start_amplitude",
                "on_fraction",
                "shaft_order",
                "harmonic",
            )
            if (value := getattr(self, name))
        )
        return (
            f"Tone(track={self.track}, freq_hz={self.freq_hz:.9g}, amplitude={self.amplitude:.4g}, "
            f"phase_rad={self.phase_rad:.3f}, snr_db={self.snr_db:.1f}{extras})"
        )


class WindowSignal(msgspec.Struct, omit_defaults=True, gc=False):
    """A signal of several lines, or of none, as one window holds it."""

    signal: int
    kind: SignalKind
    low_hz: float
    high_hz: float
    power: float
    snr_db: float
    start_s: float
    fundamental_hz: float | None = None
    fundamental_std_hz: float | None = None
    thd: float | None = None
    sinad_db: float | None = None
    sfdr_db: float | None = None


class Window(Record, tag="window"):
    """The orders and tones of one window of one channel."""

    channel: str
    window_index: int
    start_sample: int
    time_s: float
    sample_rate_hz: float
    order: Int32
    q1: Int32
    wmdl: Int32
    noise_power: float | None
    flags: list[str]
    tones: list[Tone]
    center_hz: float | None = None
    utc: str | None = None
    offset: float | None = None
    ladder: list[float] | None = None
    criteria: dict[str, int] | None = None
    fisher_rcond: list[float] | None = None
    signals: list[WindowSignal] = []
    changes: int | None = None
    """How many signals were announced or ended with this window."""
    rpm: float | None = None


class Track(Record, tag="track"):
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
    rf_hz: Annotated[float | None, Radio("freq_hz")] = None
    utc: str | None = None
    signal: int | None = None
    low_hz: float | None = None
    high_hz: float | None = None
    median_amplitude: float | None = None
    duty: float | None = None
    decay_per_s: float | None = None
    mean_freq_std_hz: float | None = None
    start_amplitude: float | None = None
    """Only of a track that rings down, as is the next."""
    damping_ratio: float | None = None


class Signal(Record, tag="signal"):
    """What a person would call one thing: announced at its `start`, summed up at its `end`."""

    event: Literal["start", "end"]
    signal: int
    channel: str
    kind: SignalKind
    start_s: float
    end_s: float
    low_hz: float
    high_hz: float
    freq_hz: float
    power: float
    snr_db: float
    tracks: int
    novel: bool | None = None
    center_hz: float | None = None
    rf_hz: Annotated[float | None, Radio("freq_hz")] = None
    low_rf_hz: Annotated[float | None, Radio("low_hz")] = None
    high_rf_hz: Annotated[float | None, Radio("high_hz")] = None
    utc: str | None = None
    fundamental_hz: float | None = None
    rise_db: float | None = None
    """Only of a level alarm."""


class Header(Record, tag="header", kw_only=True):
    """What made the results that follow."""

    version: str
    source: dict[str, Any]
    """The fields of `StreamInfo`."""
    settings: dict[str, Any]
    """The tracker's keywords, with every default filled in."""
    window_reason: str | None = None
    """Why `--window auto` chose that window, if it was the one to choose."""
    tacho: dict[str, Any] | None = None
    """The tachometer's channel and scale, and the window and hop if those are in revolutions."""


class Counters(msgspec.Struct, kw_only=True):
    """Samples are counted per channel, and received = analysed + skipped + pending."""

    samples_received: int = 0
    samples_analysed: int = 0
    samples_skipped: int = 0
    samples_pending: int = 0
    samples_missing: int = 0
    samples_bad: int = 0
    windows: int = 0
    windows_skipped: int = 0
    windows_transient: int = 0
    windows_rate_mismatch: int = 0
    windows_emitted: int = 0
    gaps: int = 0
    records_missed: int = 0
    outputs_failed: int = 0


class Status(Record, tag="status", kw_only=True):
    """Sent each second, so that a late joiner learns the settings and the live tracks and signals."""

    version: str
    source: dict[str, Any]
    settings: dict[str, Any]
    emit: Literal["all", "changes"] = "all"
    elapsed_s: float
    lag_s: float
    counters: Counters
    tracks: list[Track]
    signals: list[Signal] = []
    window_reason: str | None = None
    tacho: dict[str, Any] | None = None


class End(Record, tag="end", kw_only=True):
    """The last message of a run."""

    reason: Literal["finished", "stopped", "failed"]
    elapsed_s: float
    counters: Counters


Message = Header | Window | Track | Signal | Status | End


def json_schema() -> dict[str, Any]:
    """A schema that every line of a `.jsonl` file or pipe, and every published message, satisfies."""
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"order-tracker record, schema {SCHEMA}",
        **msgspec.json.schema(Message),
    }


def finished(header: Header) -> End:
    """The end of a file that holds only a part of that run."""
    return End(schema=SCHEMA, run_id=header.run_id, reason="finished", elapsed_s=0.0, counters=Counters())


def window_length(header: Header | None, window: Window) -> int:
    """In samples. With no header, the distance from a window's start to its centre tells it."""
    stated = header.settings.get("window") if header else None
    return max(stated or round(2 * (window.time_s * window.sample_rate_hz - window.start_sample) + 1), 1)


def decibels(amplitude: float) -> float:
    """The level of an amplitude, where 1 is 0 dB."""
    return 20 * math.log10(amplitude) if amplitude > 0 else -math.inf


def power_db(power: float) -> float:
    """The level of a power. With the noise removed, a saved one may be under 0."""
    return decibels(power) / 2
