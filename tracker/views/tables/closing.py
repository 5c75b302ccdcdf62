"""The lines and rows of the closing summary. A row maps each heading to its cell."""

from collections.abc import Sequence

from tracker.results.live import key_of
from tracker.results.records import Signal, Track, decibels
from tracker.views import units, wording
from tracker.views.families import Families, Family
from tracker.views.leaders import length_s
from tracker.views.stream_facts import Stream


def novelty(signal: Signal, stream: Stream) -> str:
    return f"{wording.kind(signal.kind, signal.rise_db)}, {_frequency(signal, None, stream)}"


def fundamental(signal: Signal, family: Family | None, stream: Stream) -> str:
    parts = [_frequency(signal, family, stream)]
    if family:
        parts.append(wording.makeup(family.harmonics, family.thd))
        if not family.thd and 1 not in family.harmonics:
            parts.append("no THD without harmonic 1")
    return " · ".join(parts)


def mention(record: Track | Signal, stream: Stream) -> str:
    freq_hz = record.mean_freq_hz if isinstance(record, Track) else record.fundamental_hz or record.freq_hz
    where = stream.tuned_to(record.center_hz).frequency(freq_hz, stream.bin_hz / 10)
    return f"{_level(record, stream)} dB at {where} {stream.unit.name}"


def signal_row(
    signal: Signal, families: Families, listed: Sequence[Signal], stream: Stream
) -> dict[str, str]:
    family = families.get(key_of(signal))
    is_marked = signal.novel and signal.rise_db is None  # a level alarm is always novel
    return {
        "Channel": _name(signal, listed),
        "Signal": str(signal.signal),
        "Kind": wording.kind(signal.kind, signal.rise_db) + ", novel" * bool(is_marked),
        **_times(signal, stream, _clock(listed, stream)),
        f"Frequency {stream.unit.name}": _frequency(signal, family, stream).rpartition(" ")[0],
        "Level dB": _level(signal, stream),
        "SNR dB": f"{signal.snr_db:z.1f}",
        "THD %": units.three_digits(100 * family.thd) if family and family.thd else "",
    }


def track_row(track: Track, families: Families, listed: Sequence[Track], stream: Stream) -> dict[str, str]:
    clock, fine = _clock(listed, stream), units.frequency_unit(min(stream.rate_hz / 2, 1.0))
    drift = f"Drift {fine.name}/{clock.name if clock.size > 1 else 's'}" if stream.rate_known else "Drift"
    amplitude = stream.amplitude_name + " Hz" * (stream.demod == "fm")
    mean = stream.tuned_to(track.center_hz).frequency(track.mean_freq_hz, stream.bin_hz / 200)
    return {
        "Channel": _name(track, listed),
        "Track": str(track.track),
        **_times(track, stream, clock),
        f"Mean {stream.unit.name}": mean,
        drift: wording.signed(track.drift_hz_per_s * max(clock.size, 1) / fine.size),
        "Peak dB": _level(track, stream),
        "SNR dB": f"{track.peak_snr_db:z.1f}",
        amplitude: wording.amplitude(track.peak_amplitude) if stream.demod else "",
        "": wording.harmonic_name(families.numbers.get(key_of(track))),
        "Damping": f"{100 * track.damping_ratio:#.3g}%" if track.damping_ratio else "",
    }


def _frequency(signal: Signal, family: Family | None, stream: Stream) -> str:
    """A tone's or a fundamental's mean, or its range if it sweeps; a wide signal's edges."""
    stream = stream.tuned_to(signal.center_hz)
    if signal.kind == "wide":
        return wording.edges(signal.low_hz, signal.high_hz, stream)
    moved = family if signal.kind == "harmonic" else signal
    return wording.pitch(signal.fundamental_hz or signal.freq_hz, moved, stream)


def _level(record: Track | Signal, stream: Stream) -> str:
    if isinstance(record, Track):
        return f"{decibels(record.peak_amplitude):z.1f}"
    return f"{stream.level_db(record.power, record.channel):z.1f}"


def _clock(listed: Sequence[Track | Signal], stream: Stream) -> units.Unit:
    return units.time_unit(max(each.start_s + length_s(each) for each in listed), stream.rate_known)


def _times(record: Track | Signal, stream: Stream, clock: units.Unit) -> dict[str, str]:
    times_s = {"Start": record.start_s, "End": record.start_s + length_s(record)}
    step_s = stream.window / stream.rate_hz / 4
    return {f"{name} {clock.name}": units.rounded(time_s, step_s, clock) for name, time_s in times_s.items()}


def _name(record: Track | Signal, listed: Sequence[Track | Signal]) -> str:
    return units.printable(record.channel) if any(each.channel != "0" for each in listed) else ""
