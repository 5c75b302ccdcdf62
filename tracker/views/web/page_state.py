"""What the page is sent. Frequencies go in the unit of its axes, and levels in dB."""

from typing import Any, NamedTuple

import msgspec
import numpy as np

from tracker.results import Results
from tracker.views import units, wording
from tracker.views.board import Board, Channel
from tracker.views.history import power_of
from tracker.views.stream_facts import Stream, source_name
from tracker.views.tables.ended import ended_table
from tracker.views.web import history_state
from tracker.views.web.spectra import MOST_SPECTRA, Spectra, Spectrum
from tracker.views.web.window_state import window_state

_AS_LOUD = 0.9


class Request(msgspec.Struct):
    channel: int = 0
    history: str = ""
    """Names the history that the page holds. If it is another one, the page is sent all of its own."""
    after: int = 0
    """The serial number up to which the page holds it."""
    until: int | None = None
    """For a paused page, the serial number at which it stands."""
    at_s: float | None = None
    """The time of the window to show, in place of the latest."""
    reach_s: float = 0.0
    """How far from that time the picture cannot tell the difference."""
    ended: int = -1
    """How many ended signals the page's list stands for."""
    brief: bool = False
    """Asks only how the run is doing."""


class Shown(NamedTuple):
    which: str
    """`latest`, `loudest` or `picked`."""
    window: Results
    spectrum: Spectrum | None


class PageState:
    """It is read from the server's thread, while the sinks' thread writes to the board and the spectra."""

    def __init__(self, board: Board, spectra: Spectra, truth: wording.Truth | None, endpoint: str) -> None:
        self._board, self._spectra, self._truth = board, spectra, truth
        self._endpoint = units.printable(endpoint)

    def encode(self, request: Request) -> bytes:
        board = self._board
        # In this order, so that a run is never said to be over before its last results are there.
        run, is_over = self._run(), board.is_over
        serial, channels = board.serial, list(board.channels.values())
        if request.brief:
            return msgspec.json.encode({"run": run})
        number = request.channel if 0 <= request.channel < len(channels) else 0
        state = {
            "run": run,
            "serial": serial,
            "source": source_name(board.header) or self._endpoint,
            "channels": [units.printable(channel.latest.window.channel) for channel in channels],
            "channel": number,
            "look": {"palette": units.PALETTE, "grey": units.GREY, "fade_db": units.FADE_DB},
        }
        if channels:
            state |= self._channel(channels[number], number, request, serial, is_over)
        return msgspec.json.encode(state)

    def _channel(
        self, channel: Channel, number: int, request: Request, serial: int, is_over: bool
    ) -> dict[str, Any]:
        window, stream, roster = channel.latest
        history = f"{window.run_id}/{number}/{stream.unit.name}"
        is_held = request.history == history
        spectra = [each for each in self._spectra.of(window.channel) if each.time_s <= window.time_s]
        shown = _shown(channel, spectra, request, is_over and bool(self._board.length()))
        if shown is None and is_held:  # the page keeps the window that it has
            return {"gone": True}
        if shown is None:
            return self._channel(channel, number, Request(), serial, is_over) | {"gone": True}
        if request.until is not None:
            serial = min(serial, request.until)
        news = range(request.after + 1 if is_held else 0, serial + 1)
        picked = shown.window[0]
        moment = channel.latest._replace(window=picked, stream=Stream.of(self._board.header, picked))
        clock = units.time_unit(window.time_s, stream.rate_known)
        state = {
            "serial": serial,
            "run_id": window.run_id,
            "history": history,
            "settings": stream.describe(),
            "axis": stream.axis_name,
            "unit": stream.unit.name,
            "band": [edge / stream.unit.size for edge in stream.band_hz],
            "bin": stream.bin_hz / stream.unit.size,
            "clock": clock._asdict(),
            "oldest_s": channel.history.start_s,
            "row_capacity": MOST_SPECTRA,
            "points": history_state.points(channel.history.pieces(news), stream),
            "rows": [history_state.row(each, stream) for each in spectra if each.serial in news],
            "window": window_state(moment, shown.which, shown.spectrum, self._truth),
        }
        if news or not is_held:
            state["boxes"] = history_state.boxes(channel, is_over)
        if not is_held or request.ended != roster.signals.ended_count:
            state["ended"] = ended_table(channel.latest)
        return state

    def _run(self) -> dict[str, Any]:
        board = self._board
        phase, progress = board.phase, board.progress()
        health = [wording.Figure("speed", wording.board_speed(board) or "-")]
        if phase == "running" and progress is None:
            health.append(wording.Figure("lag", units.duration(board.lag_s)))
        elif progress and progress[1] is not None:
            health.append(wording.Figure("time left", units.duration(max(round(progress[1]), 1))))
        health += [wording.Figure("windows", f"{board.windows:,}"), *wording.losses(board.counters)]
        latest = [channel.latest for channel in list(board.channels.values())]
        registers = [each.roster.signals for each in latest]
        found = sum(register.ended_count + len(register.live) for register in registers)
        return {
            "id": latest[0].window.run_id if latest else None,
            "endpoint": self._endpoint,
            "phase": phase,
            "progress": progress and progress[0],
            "health": health,
            "found": wording.counted(found, "signal")
            + f" in {len(registers)} channels" * (len(registers) > 1),
        }


def _shown(channel: Channel, spectra: list[Spectrum], request: Request, is_whole: bool) -> Shown | None:
    """The one window that all the panels show; None if the one that was picked is gone.

    Only some windows have a spectrum. One of those stands in, if it cannot be told from the one meant.
    """
    if request.at_s is None and not is_whole:
        if spectra:
            return Shown("latest", spectra[-1].window, spectra[-1])
        return Shown("latest", channel.history.pieces()[-1][-1:], None)
    if request.at_s is not None:
        return _near(channel, spectra, "picked", request.at_s, request.reach_s)
    power, loudest = channel.loudest
    # A level alarm may have no tones, and no window lists it.
    alarms = [each for each in channel.latest.roster.signals.all() if each.rise_db is not None]
    if (alarm := max(alarms, key=lambda each: each.power, default=None)) and alarm.power > power:
        half_s = (alarm.end_s - alarm.start_s) / 2
        if shown := _near(channel, spectra, "loudest", alarm.start_s + half_s, half_s):
            return shown
    powers = power_of(Results.concatenate(each.window for each in spectra))
    alike = [spectra[i] for i in np.flatnonzero((powers >= _AS_LOUD * power) & (_AS_LOUD * powers <= power))]
    typical = alike[len(alike) // 2] if alike else None
    return Shown("loudest", typical.window if typical else loudest, typical)


def _near(channel: Channel, spectra: list[Spectrum], which: str, at_s: float, reach_s: float) -> Shown | None:
    kept = Results.concatenate([*(each.window for each in spectra), *channel.history.pieces()])
    meant = kept[[int(np.argmin(np.abs(kept.time_s - at_s)))]]
    meant_s = meant.time_s[0]
    if at_s <= channel.history.dropped_s and abs(meant_s - at_s) > reach_s:
        return None
    for each in sorted(spectra, key=lambda each: abs(each.time_s - meant_s)):
        if abs(each.time_s - meant_s) <= reach_s and _contents(each.window) == _contents(meant):
            return Shown(which, each.window, each)
    return Shown(which, meant, None)


def _contents(window: Results) -> set[int]:
    """Its signals, with -1 for a strongest tone that has none yet."""
    tones = window.tones
    listed = tones["signal"][
        (tones["signal"] >= 0) | (tones["amplitude"] == tones["amplitude"].max(initial=0))
    ]
    return {*listed.tolist(), *window.signals["signal"].tolist()}
