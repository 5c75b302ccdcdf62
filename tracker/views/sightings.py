"""A window's contents as signals: each with its tones, and what is known of its life."""

import math
from collections import defaultdict
from dataclasses import dataclass, field, replace

from tracker.results.records import Signal, Tone, WindowSignal, decibels
from tracker.views.board import Moment
from tracker.views.roster import Roster


@dataclass(slots=True)
class Sighting:
    """A signal in one window, or a tone that belongs to none yet. Frequencies are offsets from the centre."""

    signal: int | None
    kind: str
    freq_hz: float
    """A family's fundamental, or the middle of a wide signal."""
    low_hz: float
    high_hz: float
    level_db: float = math.nan
    snr_db: float = math.nan
    freq_std_hz: float = math.nan
    thd: float | None = None
    start_s: float | None = None
    novel: bool = False
    rise_db: float | None = None
    """Only of a level alarm."""
    tones: list[Tone] = field(default_factory=list)


def sightings(moment: Moment) -> list[Sighting]:
    """What is on in the window: the novel first, and then the strongest."""
    window, stream, roster = moment
    members: dict[int | None, list[Tone]] = defaultdict(list)
    spanning = [each for each in roster.signals.all() if _spans(each, window.time_s, roster)]
    for tone in window.tones:
        members[tone.signal if tone.signal is not None else _later_owner(tone, roster, spanning)].append(tone)
    found = [_of_part(part, members.pop(part.signal, []), moment) for part in window.signals]
    found += [of_tone(tone, moment) for tone in members.pop(None, [])]
    for signal, tones in members.items():
        seen = of_tone(max(tones, key=lambda tone: tone.leading_amplitude), moment)
        if (record := roster.signals.get(signal)) and record.kind == "wide":
            level_db = decibels(math.hypot(*(tone.leading_amplitude for tone in tones)))
            seen = replace(_of_record(record), level_db=level_db)
        found.append(replace(seen, signal=signal, tones=tones))
    # No window lists a level alarm, nor a transmission that has yet to be announced.
    unlisted = {each.signal for each in spanning if each.kind == "wide"} - {each.signal for each in found}
    found += [
        replace(_of_record(each), level_db=stream.level_db(each.power), snr_db=each.snr_db)
        for each in spanning
        if each.signal in unlisted
    ]
    for each in found:
        if record := roster.signals.get(each.signal):
            each.start_s, each.novel = record.start_s, bool(record.novel)
    return sorted(found, key=lambda each: (not each.novel, -each.level_db))


def silent(moment: Moment, heard: list[Sighting]) -> list[Sighting]:
    """The signals that have started and not ended, but are in a pause."""
    on, live = {each.signal for each in heard}, list(moment.roster.signals.live.values())
    paused = [signal for signal in live if signal.signal not in on and signal.end_s <= moment.window.time_s]
    return [_of_record(signal) for signal in sorted(paused, key=lambda signal: -signal.power)]


def of_tone(tone: Tone, moment: Moment) -> Sighting:
    track = moment.roster.tracks.get(tone.track)
    return Sighting(
        tone.signal,
        "tone",
        tone.freq_hz,
        tone.freq_hz,
        tone.freq_hz,
        decibels(tone.leading_amplitude),
        tone.snr_db,
        tone.freq_std_hz,
        start_s=track.start_s if track else None,
        tones=[tone],
    )


def _spans(signal: Signal, time_s: float, roster: Roster) -> bool:
    """A live record is up to a second old, but an alarm has no pauses: it is on until it ends."""
    is_sounding = signal.rise_db is not None and signal.signal in roster.signals.live
    return signal.start_s <= time_s and (time_s <= signal.end_s or is_sounding)


def _later_owner(tone: Tone, roster: Roster, spanning: list[Signal]) -> int | None:
    """A tone has no signal until that is announced, but of a past window we may have learned it since."""
    track = roster.tracks.get(tone.track)
    for signal in spanning:
        if signal.kind == "tone" and track and track.signal == signal.signal:
            return signal.signal
    wide = (signal for signal in spanning if signal.kind == "wide" and signal.rise_db is None)
    return next((signal.signal for signal in wide if signal.low_hz <= tone.freq_hz <= signal.high_hz), None)


def _of_part(part: WindowSignal, tones: list[Tone], moment: Moment) -> Sighting:
    return Sighting(
        part.signal,
        part.kind,
        part.fundamental_hz or (part.low_hz + part.high_hz) / 2,
        part.low_hz,
        part.high_hz,
        moment.stream.level_db(part.power),
        part.snr_db,
        part.fundamental_std_hz or math.nan,
        part.thd,
        part.start_s,
        tones=tones,
    )


def _of_record(signal: Signal) -> Sighting:
    return Sighting(
        signal.signal,
        signal.kind,
        signal.fundamental_hz or signal.freq_hz,
        signal.low_hz,
        signal.high_hz,
        start_s=signal.start_s,
        novel=bool(signal.novel),
        rise_db=signal.rise_db,
    )
