"""The compiled loop over the windows of a block."""

import math
from typing import Annotated

import numpy as np

from tracker.core.clusters.joint import Joint
from tracker.core.clusters.schedule import reset_schedule
from tracker.core.faint.follow import lose_paths
from tracker.core.families.follow import Finder, find_families, reset_finder
from tracker.core.families.motion import predict_family
from tracker.core.jit.compile import entry, kernel
from tracker.core.jit.state import Floats, State
from tracker.core.loading import load
from tracker.core.noise.floor import is_white
from tracker.core.paper.criteria import TONE_PARAMETERS, classic_order
from tracker.core.paper.fitted import fit_rungs, fitted_rung, limit_amplitudes, needs_fitting
from tracker.core.paper.ladder import Ladder, rung_start
from tracker.core.paper.whitened import weigh_rungs, weighed_rung
from tracker.core.report import (
    Report,
    ToneRows,
    WindowRow,
    choose,
    is_trend,
    write_shown,
    write_tone,
)
from tracker.core.search.cost import weigh
from tracker.core.search.detector import Detector, reset_detector
from tracker.core.search.search import detect, remember
from tracker.core.signals.follow import (
    Signals,
    end_all,
    end_family,
    end_track,
    follow,
    has_room,
    list_all,
    take_judgement,
)
from tracker.core.signals.ledger import clear_output, count_changes
from tracker.core.solver.errors import bound_errors
from tracker.core.solver.model import Fit, Window, is_full
from tracker.core.tracks.association import match
from tracker.core.tracks.evidence import has_expired, is_crowded_out
from tracker.core.tracks.follow import arrange, drop, predict, update
from tracker.core.tracks.memory import Tracks
from tracker.core.transmissions.frames import hear
from tracker.core.tuning import SHORT_WINDOW
from tracker.results import columns
from tracker.settings import CRITERIA

_Q1, _WMDL = CRITERIA.index("q1"), CRITERIA.index("wmdl")

FIT, LIST_LIVE, END_ALL, START_AFRESH, FIT_AFRESH, HEAR_REST, TAKE_JUDGEMENT = range(7)
_OFF_ZERO = 1e-9
"""Keeps sin(x) / x, the mean of a line, from 0 / 0."""


class Channel(State):
    window: Window
    detector: Detector
    joint: Joint
    ladder: Ladder
    report: Report
    published: Tracks
    """The detector's own tracks, unless another criterion chooses the tones."""
    finder: Finder
    signals: Signals
    criterion: int
    clip_level: float
    last_time_s: float
    auto_order: int
    rung_rows: ToneRows
    """With the full ladder, the tones of every rung of the last window."""


@kernel
def _pass_time(channel: Channel, tracks: Tracks, elapsed: float, hop: float) -> None:
    predict(tracks, elapsed, hop)
    for index in range(tracks.count - 1, -1, -1):
        track = tracks.rows[index]
        expired = has_expired(tracks, track)
        if expired or is_crowded_out(tracks, track):
            channel.window.overflowed |= track.announced and not expired
            end_track(channel.signals, track, False)
            drop(tracks, index)
    arrange(tracks)


@kernel
def _rung_as_fit(channel: Channel, q: int) -> Fit:
    """Rung q's tones, weighed against the detector's floor."""
    ladder, detector = channel.ladder, channel.detector
    fit = fitted_rung(ladder, q) if ladder.fitted else weighed_rung(ladder, detector.fit, detector.floor, q)
    for k in range(fit.count):
        weigh(detector, fit, fit.lines[k])
        fit.lines[k].on_path = False  # that names one of the detector's own tracks
    return fit


@kernel
def _offset(fit: Fit) -> float:
    """The fitted mean, with any trend that is not reported as a tone."""
    offset = fit.lines[0].amp.real
    for k in range(fit.count):
        line = fit.lines[k]
        if is_trend(fit, line):
            angle = np.pi * line.freq + _OFF_ZERO
            offset += line.amp.real * math.sin(angle) / angle
    return offset


@kernel
def _analyse(channel: Channel, row: WindowRow) -> None:
    window, detector, ladder, report = channel.window, channel.detector, channel.ladder, channel.report
    detect(detector, channel.joint, row.window_index, channel.signals.wides.is_on_air)
    fit = detector.fit
    searched = window.work
    ladder.fitted = ladder.full
    if not ladder.full:
        weigh_rungs(ladder, fit, detector.floor)
        ladder.fitted = window.n <= SHORT_WINDOW and is_white(detector.floor) and needs_fitting(ladder, fit)
    if ladder.fitted:
        fit_rungs(ladder, fit)
    window.work = searched  # the ladder must never starve the search
    values = ladder.values[: ladder.height + 1]
    row.q1 = classic_order(values, _Q1, window.n, TONE_PARAMETERS, window.real)
    row.wmdl = classic_order(values, _WMDL, window.n, TONE_PARAMETERS, window.real)
    if not channel.criterion:
        find_families(channel.finder, detector, fit)
    update(detector.tracks, fit)
    channel.auto_order, saturated = choose(report, fit)
    offset = _offset(fit) if window.real else np.nan
    for q in range(ladder.height + 1 if ladder.full else 0):
        rung = _rung_as_fit(channel, q)
        bound_errors(rung)
        for k in range(q):
            write_tone(report, rung, rung.lines[k], channel.rung_rows[rung_start(q) + k])
    if channel.criterion:
        q = classic_order(values, channel.criterion, window.n, TONE_PARAMETERS, window.real)
        fit = _rung_as_fit(channel, q)
        if ladder.fitted:
            limit_amplitudes(ladder, fit)
        match(channel.published, fit)
        find_families(channel.finder, detector, fit)
        update(channel.published, fit)
        saturated = choose(report, fit)[1]
        if window.real:
            offset = ladder.offsets[q] if ladder.fitted else _offset(fit)
    saturated |= window.overflowed or is_full(detector.fit)
    remember(detector, row.window_index)
    write_shown(report, fit, channel.published, row)
    row.flags |= columns.SATURATED if saturated else 0
    row.offset = window.mean + offset
    fitted_dof = TONE_PARAMETERS * (1.0 if window.real else 0.5) * row.order + (1.0 if window.real else 0.0)
    row.noise_power = (
        report.noise_gain * fit.rss / max(fit.kept * window.power_sums[int(fit.tapered), 0] - fitted_dof, 1.0)
    )


@kernel
def _fit_window(channel: Channel, samples: Floats, row: WindowRow, hop: float) -> None:
    window, detector, ladder = channel.window, channel.detector, channel.ladder
    elapsed = (row.time_s - channel.last_time_s) * channel.report.bin_hz
    # Whole samples, so that results do not depend on how far into the stream they are.
    elapsed = max(np.rint(elapsed * window.n), 1.0) / window.n if elapsed > 0.0 else hop
    channel.last_time_s, window.overflowed = row.time_s, False
    _pass_time(channel, detector.tracks, elapsed, hop)
    if channel.criterion:
        _pass_time(channel, channel.published, elapsed, hop)
    families = channel.finder.families
    for index in range(len(families.rows) if families.count else 0):
        if families.rows[index].live and not predict_family(families, index):
            end_family(channel.signals, index, False)
    row.flags |= load(window, samples, channel.clip_level)
    bad = row.flags & columns.BAD_SAMPLES
    if not bad and window.energy > window.least_energy:
        _analyse(channel, row)
        follow(channel.signals, row, window.re, window.im, hop)
        return
    row.order = row.q1 = row.wmdl = channel.auto_order = -1 if bad else 0
    row.tone_count, row.noise_power = 0, 0.0
    row.offset = window.mean if window.real and not bad else np.nan
    ladder.height = 0
    follow(channel.signals, row, window.re[:0], window.im[:0], hop)
    if not bad:  # silence ends every tone, but says nothing of the floor
        ladder.values[0] = window.n * math.log(window.least_energy / window.n)
        detector.fit.count = 0
        update(detector.tracks, detector.fit)
        update(channel.published, detector.fit)
        lose_paths(detector)


@kernel
def _reset(channel: Channel, ids: bool) -> None:
    """End every track and signal, and drop all history."""
    detector = channel.detector
    end_all(channel.signals)
    channel.published.count = detector.tracks.count = 0
    channel.last_time_s = np.nan
    reset_detector(detector)
    reset_schedule(channel.joint.schedule)
    reset_finder(channel.finder)
    if ids:
        channel.published.next_id = detector.tracks.next_id = channel.signals.ledger.next_id = 0


@kernel
def _run(
    channel: Channel, job: int, samples: Floats, hop: int, rows: Annotated[np.ndarray, columns.WINDOW, 1]
) -> int:
    report, window, tracks, signals = channel.report, channel.window, channel.published, channel.signals
    report.tone_count = report.event_count = 0
    clear_output(signals.ledger)
    frames, parts = signals.frames, 1 if window.real else 2
    if job == TAKE_JUDGEMENT:  # `rows` is the window that has just been fitted, if there is one
        take_judgement(signals)
        for i in range(len(rows)):
            earlier = max(rows[i].changes, 0)
            count_changes(signals.ledger, rows[i])
            rows[i].changes += earlier * (signals.ledger.event_count > 0)
        return 0
    if job == HEAR_REST:
        hear(frames, samples, frames.end_s + hop * frames.sample_s, hop)
    elif job == LIST_LIVE:
        list_all(signals)
    elif job != FIT:
        _reset(channel, job != END_ALL)
    if job == FIT_AFRESH:  # the ended tracks are of no interest
        report.event_count = 0
        clear_output(signals.ledger)
    for i in range(len(rows)):
        no_room = report.tone_count + report.max_order > len(report.tones)
        no_room |= report.event_count + 2 * (tracks.count + report.max_order) > len(report.events)
        if no_room or not has_room(signals):
            return i
        own = samples[parts * i * hop : parts * (i * hop + window.n)]
        if job == FIT:
            hear(frames, own, rows[i].time_s + 0.5 * (window.n + 1) * frames.sample_s, hop)
        _fit_window(channel, own, rows[i], hop / window.n)
        if frames.is_due:
            return i + 1
    return len(rows)


@entry
def run(channel: Channel, job: int, samples: Floats, hop: int, rows: np.ndarray) -> int:
    """Fit windows until a buffer is full or a judgement is due, and return how many.

    Complex samples come as pairs.
    """
    return _run(channel, job, samples, hop, rows)
