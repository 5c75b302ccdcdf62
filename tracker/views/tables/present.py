"""The signals of one window, each with its tones."""

import math
from collections.abc import Sequence
from dataclasses import replace

from tracker.results.records import Tone
from tracker.views import units, wording
from tracker.views.board import Moment
from tracker.views.sightings import Sighting, of_tone, sightings, silent
from tracker.views.tables import Cell, Heading, Row, Table, decibel_cell, kind_cell


def present_table(moment: Moment, truth: wording.Truth | None, most: int, with_silent: bool = False) -> Table:
    """Up to `most` rows: any true tones that were missed, then the novel signals and the strongest."""
    heard = sightings(moment)
    maker = _RowMaker(moment, truth, max((each.level_db for each in heard), default=0.0))
    missed, listed = maker.missed_rows(), heard + (silent(moment, heard) if with_silent else [])
    rows = (missed + [maker.signal_row(each) for each in listed[:most]])[:most]
    count = len(missed) + len(listed)
    cut = f"The {len(rows)} strongest of {count:,}." if count > len(rows) else ""
    return Table(list(maker.headings.values()), rows, count, cut)


def tone_details(tone: Tone, moment: Moment) -> str:
    """What a tone's row has no column for."""
    stream = moment.stream
    second = "s" if stream.rate_known else "sample"
    size = f"{stream.amplitude_name.lower()} {wording.amplitude(tone.leading_amplitude)}"
    if tone.leading_amplitude == tone.amplitude:
        parts = [f"{size}{_error_bar(tone.amplitude_std)}"]
    else:
        parts = [f"starts at {size}{_error_bar(tone.start_amplitude_std)}"]
    if math.isfinite(tone.phase_rad):
        parts.append(f"phase {tone.phase_rad:z.3f}{_error_bar(tone.phase_std_rad)} rad")
    if tone.shaft_order is not None:
        parts.append(f"shaft order {tone.shaft_order:z.3f}")
    if tone.drift_hz_per_s:
        drift = wording.signed(tone.drift_hz_per_s / stream.fine_unit.size)
        parts.append(f"drift {drift} {stream.fine_unit.name}/{second}")
    if tone.decay_per_s:
        parts.append(f"decay {tone.decay_per_s:.3g}{_error_bar(tone.decay_std_per_s)} per {second}")
    if tone.on_fraction is not None:
        parts.append(f"on for {tone.on_fraction:.0%} of the window")
    return " · ".join(parts)


class _RowMaker:
    def __init__(self, moment: Moment, truth: wording.Truth | None, top_db: float) -> None:
        self._moment, self._top_db = moment, top_db
        window, stream, _ = moment
        true_hz = [freq_hz for freq_hz, _ in truth(window.time_s)] if truth else []
        self._true_hz, self._missed_hz = _pair(window.tones, true_hz, stream.bin_hz)
        amplitude = Heading(stream.amplitude_name, "Hz" * (stream.demod == "fm"), spare=not stream.demod)
        headings = [
            Heading("Signal"),
            Heading("Kind"),
            Heading("Frequency", stream.unit.name),
            Heading(
                "±",
                stream.fine_unit.name if stream.rate_known else "",
                spare=bool(window.rpm is not None or stream.demod),
            ),
            Heading("Truth", stream.unit.name, spare=True) if truth else amplitude,
            *([Heading("Shaft order")] if window.rpm is not None else []),
            Heading("Level", "dB"),
            Heading("SNR", "dB"),
            Heading("Age"),
        ]
        self.headings = {heading.name: heading for heading in headings}

    def signal_row(self, seen: Sighting) -> Row:
        is_silent = math.isnan(seen.level_db)
        cells = self._figures(seen) | {
            "Signal": Cell("-") if seen.signal is None else Cell(str(seen.signal), seen.signal),
            "Kind": kind_cell(seen.kind, seen.rise_db),
        }
        if is_silent:
            cells["Level"] = Cell("silent")
        return Row(
            f"lone {seen.tones[0].track}" if seen.signal is None else f"signal {seen.signal}",
            seen.signal,
            self._in_order(cells),
            0.0 if is_silent else float(units.weight(seen.level_db, self._top_db)),
            "" if is_silent else self._note(seen),
            seen.novel,
            tracks=[self._track_row(tone, seen.signal) for tone in seen.tones],
        )

    def missed_rows(self) -> list[Row]:
        return [
            Row(
                f"missed {number}",
                None,
                self._in_order({"Signal": Cell("missed"), "Truth": self._truth_cell(freq_hz)}),
                0.5,
                missed=True,
            )
            for number, freq_hz in enumerate(self._missed_hz)
        ]

    def _track_row(self, tone: Tone, signal: int | None) -> Row:
        seen = replace(of_tone(tone, self._moment), signal=signal)
        cells = self._figures(seen) | {
            "Signal": Cell(f"track {tone.track}", tone.track),
            "Kind": Cell(wording.harmonic_name(tone.harmonic)),
        }
        weight = float(units.weight(seen.level_db, self._top_db))
        details = tone_details(tone, self._moment)
        return Row(f"track {tone.track}", seen.signal, self._in_order(cells), weight, details)

    def _figures(self, seen: Sighting) -> dict[str, Cell]:
        window, stream, _ = self._moment
        cells = {
            "Frequency": Cell(wording.frequency(seen, stream), seen.freq_hz),
            "Level": decibel_cell(seen.level_db),
            "SNR": decibel_cell(seen.snr_db),
            "Age": Cell("new", 0.0) if seen.signal is None else Cell(),
        }
        if seen.start_s is not None:
            age_s = max(window.time_s - seen.start_s, 0.0)
            cells["Age"] = Cell(stream.duration(age_s), age_s)
        if math.isfinite(seen.freq_std_hz):
            cells["±"] = Cell(wording.spread(seen.freq_std_hz / stream.fine_unit.size), seen.freq_std_hz)
        if window.rpm:
            order = 60 * seen.freq_hz / window.rpm
            cells["Shaft order"] = Cell(f"{order:z.3f}", order)
        if seen.kind == "tone" and seen.tones:
            tone = max(seen.tones, key=lambda tone: tone.leading_amplitude)
            cells[stream.amplitude_name] = Cell(
                wording.amplitude(tone.leading_amplitude), tone.leading_amplitude
            )
            true_hz = self._true_hz.get(tone.track)
            cells["Truth"] = Cell("none") if true_hz is None else self._truth_cell(true_hz)
        if seen.kind == "harmonic":
            truths = [
                self._true_hz[t.track] / t.harmonic
                for t in seen.tones
                if t.harmonic and t.track in self._true_hz
            ]
            cells["Truth"] = self._truth_cell(truths[0]) if truths else Cell("none")
        return cells

    def _note(self, seen: Sighting) -> str:
        if seen.kind == "wide":
            return wording.extent(seen.low_hz, seen.high_hz, seen.rise_db, self._moment.stream)
        if seen.kind == "harmonic":
            return wording.makeup([tone.harmonic for tone in seen.tones if tone.harmonic], seen.thd)
        return ""

    def _truth_cell(self, freq_hz: float) -> Cell:
        stream = self._moment.stream
        return Cell(stream.frequency(freq_hz, stream.bin_hz / 1000), freq_hz)

    def _in_order(self, cells: dict[str, Cell]) -> list[Cell]:
        return [cells.get(name, Cell()) for name in self.headings]


def _error_bar(std: float | None) -> str:
    return "" if std is None else f" ± {wording.spread(std)}"


def _pair(
    tones: Sequence[Tone], true_hz: list[float], reach_hz: float
) -> tuple[dict[int, float], list[float]]:
    """By track, the nearest true frequency in reach; and the true ones that are left."""
    found: dict[int, int] = {}
    near = sorted((abs(tone.freq_hz - hz), tone.track, j) for tone in tones for j, hz in enumerate(true_hz))
    for distance, track, j in near:
        if distance <= reach_hz and track not in found and j not in found.values():
            found[track] = j
    missed = [hz for j, hz in enumerate(true_hz) if j not in found.values()]
    return {track: true_hz[j] for track, j in found.items()}, missed
