"""All that the page shows of one window. It is sent as one, so that no two panels can disagree."""

import math
from typing import Any

from tracker.results.records import Tone
from tracker.views import units, wording
from tracker.views.board import Moment
from tracker.views.sightings import Sighting, of_tone, sightings
from tracker.views.status_windows import UNKNOWN
from tracker.views.tables.present import present_table, tone_details
from tracker.views.web.spectra import Spectrum

_TABLE_ROWS = 100
_PLACES = 4


def window_state(
    moment: Moment, which: str, spectrum: Spectrum | None, truth: wording.Truth | None
) -> dict[str, Any]:
    """`which` says how the window was chosen: it is the `latest`, the `loudest`, or `picked`."""
    window, stream, _ = moment
    heard = sightings(moment)
    named = sorted(heard[:_PLACES], key=lambda each: each.freq_hz)
    top_db = max((each.level_db for each in heard), default=0.0)
    figures = wording.flags(moment) + wording.orders(moment, truth)
    if window.rpm is not None:
        figures.append(wording.Figure("rpm", f"{window.rpm:,.1f}"))
    return {
        "which": which,
        "time_s": window.time_s,
        "name": wording.moment_name(moment),
        "from_status": window.window_index == UNKNOWN,
        "answer": wording.answer(moment, heard),
        "places": [
            {
                "signal": each.signal,
                "text": wording.place(each, stream),
                "novel": each.novel,
                "weight": float(units.weight(each.level_db, top_db)),
            }
            for each in named
        ],
        "weaker": len(heard) - len(named),
        "figures": figures,
        "order": window.order,
        "q1": window.q1,
        "signals": present_table(moment, truth, _TABLE_ROWS, with_silent=True),
        "marks": [_mark(tone, each, moment) for each in heard for tone in each.tones],
        "bands": [_band(each, moment) for each in heard if each.kind == "wide"],
        "ladder": spectrum.ladder.tolist() if spectrum else window.ladder,
        "spectrum": spectrum and _spectrum(spectrum, stream.unit.size),
    }


def _spectrum(spectrum: Spectrum, size: float) -> dict[str, Any]:
    return {
        "low": spectrum.low_hz / size,
        "high": spectrum.high_hz / size,
        "level_db": spectrum.level_db.astype(float).round(1).tolist(),
        "floor_db": spectrum.floor_db.astype(float).round(1).tolist(),
    }


def _mark(tone: Tone, owner: Sighting, moment: Moment) -> dict[str, Any]:
    stream, seen = moment.stream, of_tone(tone, moment)
    harmonic = wording.harmonic_name(tone.harmonic)
    names = [
        "no signal yet" if owner.signal is None else f"signal {owner.signal}",
        harmonic,
        f"track {tone.track}",
    ]
    where = f"{wording.frequency(seen, stream)} {stream.unit.name}"
    if math.isfinite(tone.freq_std_hz):
        where += f" ± {wording.spread(tone.freq_std_hz / stream.fine_unit.size)} {stream.fine_unit.name}"
    if tone is owner.tones[0] and owner.signal is not None and owner.kind != "wide":
        label = f"{owner.signal} {harmonic}".strip()
    else:
        label = harmonic
    return {
        "signal": owner.signal,
        "frequency": ((stream.center_hz or 0.0) + tone.freq_hz) / stream.unit.size,
        "level_db": max(seen.level_db, -600.0),
        "label": label,
        "text": f"{' · '.join(filter(None, names))}\n"
        f"{where} · {seen.level_db:z.1f} dB · SNR {tone.snr_db:z.1f} dB\n{tone_details(tone, moment)}",
    }


def _band(seen: Sighting, moment: Moment) -> dict[str, Any]:
    center_hz, size = moment.stream.center_hz or 0.0, moment.stream.unit.size
    return {
        "signal": seen.signal,
        "name": wording.kind(seen.kind, seen.rise_db),
        "novel": seen.novel,
        "low": (center_hz + seen.low_hz) / size,
        "high": (center_hz + seen.high_hz) / size,
    }
