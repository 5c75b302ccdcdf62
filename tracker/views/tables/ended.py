"""The signals that have ended, each with its tracks."""

import heapq
from collections import defaultdict

from tracker.results.live import key_of
from tracker.results.records import Signal, Track, decibels
from tracker.views import units, wording
from tracker.views.board import Moment
from tracker.views.families import Family
from tracker.views.roster import importance
from tracker.views.stream_facts import Stream
from tracker.views.tables import Cell, Heading, Row, Table, decibel_cell, kind_cell

GREATEST, LATEST = 100, 30
_TRACKS_EACH = 30
_ALWAYS_ON = 0.95


def ended_table(moment: Moment) -> Table:
    """The novel and the strongest, and the latest however weak."""
    window, stream, roster = moment
    ended, count = list(roster.signals.ended.values()), roster.signals.ended_count
    latest = ended[-LATEST:]
    signals = heapq.nlargest(GREATEST, ended[:-LATEST], key=importance) + latest
    tracks: dict[int | None, list[Track]] = defaultdict(list)
    for track in list(roster.tracks.ended.values()):
        tracks[track.signal].append(track)
    clock, step_s = units.time_unit(window.time_s, stream.rate_known), stream.window / stream.rate_hz / 2
    top_db = max((stream.level_db(signal.power) for signal in signals), default=0.0)

    def figures(record: Track | Signal, freq_hz: float, end_s: float, level_db: float) -> list[Cell]:
        # An ended record has a centre of its own, as the radio may have been retuned since.
        freq_hz += record.center_hz or 0.0
        length_s, is_wide = end_s - record.start_s, isinstance(record, Signal) and record.kind == "wide"
        return [
            Cell(units.rounded(freq_hz, stream.bin_hz / (1 if is_wide else 100), stream.unit), freq_hz),
            *(Cell(units.rounded(time_s, step_s, clock), time_s) for time_s in (record.start_s, end_s)),
            Cell(stream.duration(length_s), length_s),
            decibel_cell(level_db),
            decibel_cell(record.peak_snr_db if isinstance(record, Track) else record.snr_db),
        ]

    def track_row(track: Track) -> Row:
        level_db = decibels(track.median_amplitude or track.peak_amplitude)
        cells = [
            Cell(f"track {track.track}"),
            Cell(wording.harmonic_name(roster.families.numbers.get(key_of(track)))),
            *figures(track, track.mean_freq_hz, track.time_s, level_db),
        ]
        weight = float(units.weight(level_db, top_db))
        return Row(f"track {track.track}", track.signal, cells, weight, _track_details(track, stream))

    def signal_row(signal: Signal) -> Row:
        level_db, freq_hz = stream.level_db(signal.power), signal.fundamental_hz or signal.freq_hz
        names = [Cell(str(signal.signal), signal.signal), kind_cell(signal.kind, signal.rise_db)]
        members = heapq.nlargest(_TRACKS_EACH, tracks[signal.signal], key=lambda track: track.peak_amplitude)
        notes = _notes(signal, roster.families.get(key_of(signal)), stream.tuned_to(signal.center_hz))
        if len(members) < len(tracks[signal.signal]):
            notes.append(f"opens to its {len(members)} strongest tracks")
        return Row(
            f"signal {signal.signal}",
            signal.signal,
            names + figures(signal, freq_hz, signal.end_s, level_db),
            float(units.weight(level_db, top_db)),
            " · ".join(notes),
            bool(signal.novel),
            tracks=[track_row(track) for track in sorted(members, key=lambda track: track.mean_freq_hz)],
        )

    headings = [
        Heading("Signal"),
        Heading("Kind"),
        Heading("Frequency", stream.unit.name),
        Heading("Start", clock.name),
        Heading("End", clock.name),
        Heading("Length", spare=True),
        Heading("Level", "dB"),
        Heading("SNR", "dB"),
    ]
    cut = (
        f"{len(signals)} of {count:,}: the {LATEST} latest, and the strongest of the rest. "
        "--signals FILE.csv logs all."
    )
    return Table(headings, list(map(signal_row, signals)), count, cut if count > len(signals) else "")


def _notes(signal: Signal, family: Family | None, stream: Stream) -> list[str]:
    if signal.kind == "wide":
        return [wording.extent(signal.low_hz, signal.high_hz, signal.rise_db, stream)]
    span = wording.span(family if signal.kind == "harmonic" else signal, stream)
    notes = [f"moves over {span}"] if span else []
    return [*notes, wording.makeup(family.harmonics, family.thd)] if family else notes


def _track_details(track: Track, stream: Stream) -> str:
    unit, second = stream.fine_unit, "s" if stream.rate_known else "sample"
    parts = [
        f"peak {decibels(track.peak_amplitude):z.1f} dB",
        f"drift {wording.signed(track.drift_hz_per_s / unit.size)} {unit.name}/{second}",
    ]
    if track.duty is not None and track.duty < _ALWAYS_ON:
        parts.append(f"on for {track.duty:.0%}")
    if track.damping_ratio:
        parts.append(f"damping {100 * track.damping_ratio:#.3g} %")
    return " · ".join(parts)
