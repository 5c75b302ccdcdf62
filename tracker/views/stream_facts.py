"""What a view needs to know of a stream, from its header if there is one and from a window."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import PurePath
from typing import TYPE_CHECKING, Self

from tracker.results.records import Header, Window, decibels, window_length
from tracker.views import units

if TYPE_CHECKING:
    from tracker.stream.demodulation import Demodulator

_DEMODULATED = {"am": ("AM envelope", "Depth", "full depth"), "fm": ("FM deviation", "Deviation", "1 Hz")}
"""What was tracked, what an amplitude is, and what has a level of 0 dB."""


@dataclass(frozen=True, slots=True)
class Stream:
    rate_hz: float
    rate_known: bool
    center_hz: float | None
    window: int
    band_hz: tuple[float, float]
    """Where tones are counted, in radio frequencies when the centre is known."""
    unit: units.Unit
    real: bool
    window_revs: float | None = None
    real_channels: tuple[str, ...] = ()
    """If only some are."""
    demod: str | None = None
    demodulator: "Demodulator | None" = None
    carrier: str = ""
    """The band that was demodulated, in words."""

    @classmethod
    def of(cls, header: Header | None, sample: Window) -> Self:
        settings, source = (header.settings, header.source) if header else ({}, {})
        rate_hz, rate_known = sample.sample_rate_hz, "rate_unknown" not in sample.flags
        demod = settings.get("demod")
        length, revs = window_length(header, sample), ((header and header.tacho) or {}).get("window_revs")
        # A demodulated window has no centre, and its tones are real whatever the samples were.
        center_hz = (source.get("center_hz") if demod else sample.center_hz) or 0.0
        some = tuple(source.get("real_channels", ()))
        real = bool(source.get("real")) or sample.channel in some or (sample.offset is not None and not demod)
        low, high = center_hz - (0.0 if real else rate_hz / 2), center_hz + rate_hz / 2
        if band := settings.get("band"):
            origin = 0.0 if low <= (band[0] + band[1]) / 2 <= high else center_hz
            low, high = origin + band[0], origin + band[1]
        unit = units.frequency_unit(max(abs(low), abs(high)), rate_known)
        stream = cls(rate_hz, rate_known, sample.center_hz, length, (low, high), unit, real, revs)
        if not demod:
            return replace(stream, real_channels=some)
        cycles = band and ((low - center_hz) / rate_hz, (high - center_hz) / rate_hz)
        demodulator = _demodulator(demod, cycles, length, real)
        carrier = f" of {low / unit.size:.10g} to {high / unit.size:.10g} {unit.name}" if band else ""
        top_hz = demodulator.top * rate_hz
        stream = replace(stream, center_hz=None, real=True, unit=units.frequency_unit(top_hz, rate_known))
        return replace(stream, band_hz=(0.0, top_hz), demod=demod, demodulator=demodulator, carrier=carrier)

    @property
    def bin_hz(self) -> float:
        return self.rate_hz / self.window

    @property
    def fine_unit(self) -> units.Unit:
        """For errors and drifts."""
        return units.frequency_unit(min(self.rate_hz / 2, 1.0), self.rate_known)

    @property
    def amplitude_name(self) -> str:
        return _DEMODULATED[self.demod][1] if self.demod else "Amplitude"

    @property
    def axis_name(self) -> str:
        return f"{'Modulation frequency' if self.demod else 'Frequency'} ({self.unit.name})"

    def tuned_to(self, center_hz: float | None) -> Self:
        return replace(self, center_hz=center_hz)

    def frequency(self, offset_hz: float, resolution_hz: float) -> str:
        """In `unit`, and as a radio frequency if the centre is known."""
        return units.rounded((self.center_hz or 0.0) + offset_hz, resolution_hz, self.unit)

    def level_db(self, power: float, channel: str | None = None) -> float:
        """The level of a tone that has this mean square, in this stream or in another `channel` of it."""
        real = channel in self.real_channels if channel and self.real_channels else self.real
        return decibels(max((2 if real else 1) * power, 1e-60) ** 0.5)

    def duration(self, seconds: float) -> str:
        return units.duration(seconds, self.rate_known)

    def describe(self) -> str:
        parts = [f"window {self.window}"]
        if self.window_revs:
            parts = [units.prefixed(self.rate_hz, "S/s"), f"window {self.window_revs:g}rev"]
        elif self.rate_known:
            length, width = self.duration(self.window / self.rate_hz), units.prefixed(self.bin_hz, "Hz")
            parts = [units.prefixed(self.rate_hz, "S/s"), f"{parts[0]} ({length}, bins of {width})"]
        if self.center_hz:
            parts.insert(0, f"{self.center_hz / self.unit.size:.10g} {self.unit.name}")
        if self.demod:
            tracked, _, reference = _DEMODULATED[self.demod]
            parts = [tracked + self.carrier, f"0 dB is {reference}", *parts]
        return " · ".join(parts)


@lru_cache(8)
def _demodulator(kind: str, band: tuple[float, float] | None, window: int, real: bool) -> "Demodulator":
    from tracker.stream.demodulation import Demodulator  # it loads Numba, which other runs' views can spare

    return Demodulator(kind, band and (max(band[0], 0.0 if real else -0.5), min(band[1], 0.5)), window, real)


def is_history(header: Header | None) -> bool:
    """Whether the source is several files, with a gap after each."""
    return bool(header and header.source.get("first_length"))


def source_name(header: Header | None) -> str:
    """An address in full, or a file's name without its folder."""
    name = str(header.source.get("name", "")) if header else ""
    return units.printable(name if "://" in name else PurePath(name).name)
