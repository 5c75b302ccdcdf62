"""What the waterfall is sent: tones, spectra and the boxes of signals."""

from typing import Any

import numpy as np

from tracker.results import Results
from tracker.results.columns import leading_amplitudes
from tracker.views import units, wording
from tracker.views.board import Channel
from tracker.views.roster import importance
from tracker.views.spectra import strongest
from tracker.views.stream_facts import Stream
from tracker.views.web.spectra import Spectrum

_ROW_BINS = 2048
_ROW_STEP_DB = 0.5
_BOXES = 300


def points(pieces: list[Results], stream: Stream) -> dict[str, list[Any]]:
    """Columns with an entry for each window, and columns with `tone_count` entries for each."""
    results = Results.concatenate(pieces)
    tones = results.tones
    columns = {name: getattr(results, name) for name in ("time_s", "order", "q1", "wmdl", "tone_count")}
    columns |= {
        "track": tones["track"],
        "signal": tones["signal"],
        "frequency": (np.nan_to_num(results.center_hz)[results.tone_window] + tones["freq_hz"])
        / stream.unit.size,
        "level_db": units.power_decibels(leading_amplitudes(tones) ** 2).round(1),
    }
    return {name: column.tolist() for name, column in columns.items()}


def row(spectrum: Spectrum, stream: Stream) -> dict[str, Any]:
    """One spectrum as a byte for each bin, in steps down from its strongest."""
    level_db = strongest(spectrum.level_db.astype(np.float32), _ROW_BINS)
    top_db = float(level_db.max())
    return {
        "time_s": spectrum.time_s,
        "low": spectrum.low_hz / stream.unit.size,
        "high": spectrum.high_hz / stream.unit.size,
        "top_db": top_db,
        "step_db": _ROW_STEP_DB,
        "floor_db": float(np.median(spectrum.floor_db[::8].astype(np.float32))),
        "depths": np.minimum((top_db - level_db) / _ROW_STEP_DB + 0.5, 255).astype(np.uint8).tobytes(),
    }


def boxes(channel: Channel, is_over: bool) -> list[dict[str, Any]]:
    """The signals that the history reaches, the novel and the strongest first."""
    window, stream, roster = channel.latest
    # A live signal's record is up to a second old, so the latest window brings it up to date.
    now = {tone.signal: (tone.freq_hz, tone.freq_hz) for tone in window.tones if not is_over}
    now |= {part.signal: (part.low_hz, part.high_hz) for part in window.signals if not is_over}
    alarms = [each for each in list(roster.signals.live.values()) if each.rise_db is not None]
    now |= {alarm.signal: (alarm.low_hz, alarm.high_hz) for alarm in alarms}
    start_s = channel.history.start_s
    signals = [each for each in roster.signals.all() if each.end_s >= start_s or each.signal in now]
    found = []
    for signal in sorted(signals, key=importance, reverse=True)[:_BOXES]:
        edges = signal.low_hz, signal.high_hz, *now.get(signal.signal, ())
        center_hz, level_db = signal.center_hz or 0.0, stream.level_db(signal.power)
        where = wording.edges(min(edges), max(edges), stream.tuned_to(signal.center_hz))
        name = wording.kind(signal.kind, signal.rise_db)
        found.append(
            {
                "signal": signal.signal,
                "kind": signal.kind,
                "name": name,
                "novel": bool(signal.novel),
                "start_s": signal.start_s,
                "end_s": max(signal.end_s, window.time_s) if signal.signal in now else signal.end_s,
                "low": (center_hz + min(edges)) / stream.unit.size,
                "high": (center_hz + max(edges)) / stream.unit.size,
                "level_db": level_db,
                "text": f"signal {signal.signal} · {name}{', novel' * bool(signal.novel)}\n"
                f"{where} · mean {level_db:z.1f} dB",
            }
        )
    return found
