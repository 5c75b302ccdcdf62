"""The core's one door: windows of one channel in, rows of results out."""

from typing import NamedTuple

import numpy as np

from tracker.core import loop
from tracker.core.clusters.joint import new_joint
from tracker.core.families.follow import new_finder
from tracker.core.fourier import hann
from tracker.core.loading import HUGE
from tracker.core.paper.criteria import TONE_PARAMETERS, all_orders
from tracker.core.paper.fisher import fisher_rcond
from tracker.core.paper.ladder import new_ladder, rung_start
from tracker.core.report import Report
from tracker.core.search.detector import new_detector, threshold_for
from tracker.core.signals.follow import new_signals, tune_signals
from tracker.core.signals.novelty import Novelty
from tracker.core.signals.tuning import MOST_WAITING
from tracker.core.signals.wide import post
from tracker.core.solver.model import new_window
from tracker.core.tracks.memory import new_tracks
from tracker.core.transmissions.finder import Finder, Transmission
from tracker.core.tuning import DETECTOR_ROOM, KNOWN_MARGIN
from tracker.results import columns
from tracker.results.conversions import Rungs
from tracker.settings import CRITERIA, Settings

_BUFFER_ROWS = 4096
_EVENT_ROWS, _EVENTS_PER_LINE = 256, 8
"""Room for the events of many windows, and for all that any one can bring."""
_FLOAT = np.dtype(np.float64)


class Fitted(NamedTuple):
    tables: columns.Tables
    """`tones` and `signals`, window after window, and the events in order of time."""
    rungs: list[Rungs] | None
    """One per window, with the full ladder only."""


class View(NamedTuple):
    """The last window, for display. Powers are scaled so that a tone peaks at its amplitude squared."""

    freq_hz: np.ndarray
    spectrum: np.ndarray
    floor: np.ndarray
    ladder: np.ndarray


def _power_ratio(decibels: float) -> float:
    return 10 ** (decibels / 10)


class Engine:
    """Fits the windows of one channel, and remembers its noise floor and tracks between them."""

    def __init__(self, settings: Settings, real: bool, clip_level: float | None = None) -> None:
        """`settings` has its defaults filled in, and its `window` counts the samples given to `run`."""
        window, max_order, full_ladder = settings.window, settings.max_order, settings.full_ladder
        min_snr_db, dynamic_range_db = settings.min_snr_db, settings.dynamic_range_db
        assert window and max_order
        self._real = real
        self._false_alarm, self._hold_s = settings.false_alarm, settings.hold_s
        # The detector always has its usual room: tones left unfitted would bias those that are kept.
        capacity = max(max_order, min(window // int(TONE_PARAMETERS * (2 if real else 1)), DETECTOR_ROOM)) + 1
        frame = new_window(window, real, capacity)
        detector = new_detector(frame, settings.warm_start)
        classic = settings.criterion != "auto"
        self._report = Report(
            least_snr=0.0 if min_snr_db is None else _power_ratio(min_snr_db),
            least_share=0.0 if dynamic_range_db is None else _power_ratio(-dynamic_range_db),
            max_order=max_order,
            min_duration_s=settings.min_duration_s,
            order=np.zeros(capacity, int),
            owners=np.zeros(capacity, int),
            tones=columns.TONES.blank(_BUFFER_ROWS + max_order),
            events=columns.TRACKS.blank(_EVENT_ROWS + _EVENTS_PER_LINE * capacity + 2 * MOST_WAITING),
        )
        published = new_tracks(frame) if classic else detector.tracks
        finder = new_finder(detector, published, completes=not classic)
        self._signals = new_signals(window, real, self._report, finder.families)
        self._frames, self._wides = self._signals.frames, self._signals.wides
        self._transmissions = Finder(self._frames, window, settings.hold_s)
        self._posted: list[Transmission] = []
        self._is_streaming = False
        self._unsent: list[columns.Tables] = []
        self._ledger = self._signals.ledger
        self._channel = loop.Channel(
            window=frame,
            detector=detector,
            joint=new_joint(detector),
            ladder=new_ladder(frame, max_order, full_ladder),
            report=self._report,
            published=published,
            finder=finder,
            signals=self._signals,
            criterion=CRITERIA.index(settings.criterion),
            clip_level=np.inf if clip_level is None else clip_level,
            last_time_s=np.nan,
            rung_rows=columns.TONES.blank(rung_start(max_order + 1) if full_ladder else 0),
        )
        self._full_ladder = full_ladder
        self._tone_bytes = self._report.tones.view(np.uint8).data
        self.tune(1.0)

    def tune(
        self,
        rate_hz: float,
        *,
        shift_hz: float = 0.0,
        band_hz: tuple[float, float] | None = None,
        ignore_hz: float | None = None,
        gain: float = 1.0,
        noise_gain: float = 1.0,
    ) -> None:
        """Say how the samples given to `run` relate to the user's input.

        A tone of f cycles per sample is reported at `shift_hz + f * rate_hz`, with its amplitude times
        `gain`. Noise power is reported times `noise_gain`, and SNR times `gain**2 / noise_gain`. Tones
        outside `band_hz`, or at `ignore_hz`, are fitted but neither counted nor reported.
        """
        channel, report = self._channel, self._report
        n = channel.window.n
        report.bin_hz = bin_hz = rate_hz / n
        channel.published.hold = np.nan if self._hold_s is None else self._hold_s * bin_hz
        report.shift_hz, report.gain, report.noise_gain = shift_hz, gain, noise_gain
        low, high = 0.0 if self._real else -n / 2, n / 2
        if band_hz is not None:
            low, high = (
                max(low, (band_hz[0] - shift_hz) / bin_hz),
                min(high, (band_hz[1] - shift_hz) / bin_hz),
            )
        report.low, report.high = low, high
        families = channel.finder.families
        families.origin, families.low, families.high = shift_hz / bin_hz, low, high
        tune_signals(self._signals)
        channel.ladder.band_centre, channel.ladder.band_reach = (low + high) / 2, (high - low) / 2
        channel.detector.threshold = threshold_for(self._false_alarm, max(high - low, 1.0))
        channel.detector.known_threshold = KNOWN_MARGIN - np.log(self._false_alarm)
        ignored = np.nan if ignore_hz is None else (ignore_hz - shift_hz) / bin_hz
        channel.detector.ignored_freq = 0.0 if self._real else ignored if abs(ignored) <= n / 2 else np.nan

    def count_within(self, low_hz: float, high_hz: float) -> None:
        """Narrow the band for tones alone, until the next `tune`. That of live signals must keep its bins."""
        report = self._report
        report.low = max(report.low, (low_hz - report.shift_hz) / report.bin_hz)
        report.high = min(report.high, (high_hz - report.shift_hz) / report.bin_hz)

    def run(self, samples: np.ndarray, hop: int, windows: np.ndarray) -> Fitted:
        """Fit `len(windows)` windows, the i-th starting at `samples[i * hop]`, and complete their rows.

        `samples` is contiguous and writable: float64 if real, else complex128. It is left unchanged.
        The core reads the passing of time from `time_s`, so a gap of known length needs no other notice.
        """
        parts = samples.view(_FLOAT)
        if not self._is_streaming:
            self._begin(float(windows["time_s"][0]))
        done, rungs = 0, []
        pieces, self._unsent = self._unsent, []
        while done < len(windows):
            stop = done + 1 if self._full_ladder else len(windows)
            rest = parts[done * hop * (1 if self._real else 2) :] if done else parts
            done += loop.run(self._channel, loop.FIT, rest, hop, windows[done:stop])
            pieces.append(self._collect())
            if self._full_ladder:
                rungs.append(self._rungs())
            if self._frames.is_due:
                pieces.append(self._take_judgement(self._transmissions.judge(), windows[done - 1 : done]))
        tables = pieces[0] if len(pieces) == 1 else columns.join_tables(pieces)
        return Fitted(tables, rungs if self._full_ladder else None)

    def hear_rest(self, samples: np.ndarray) -> None:
        """Take in the samples that follow the last window, which may hold a transmission."""
        if self._is_streaming and len(samples):
            loop.run(self._channel, loop.HEAR_REST, samples.view(_FLOAT), len(samples), columns.WINDOWS.empty)

    def catch_up(self) -> None:
        """Judge what has been heard, though its stretch is not full. The next call returns the events."""
        if self._is_streaming:
            found = self._transmissions.judge(at_once=True)
            self._unsent.append(self._take_judgement(found, columns.WINDOWS.empty))

    def _begin(self, time_s: float) -> None:
        """A stream begins, with a window that is centred at that time."""
        report = self._report
        self._transmissions.prepare(time_s - 0.5 / report.bin_hz, report.noise_gain / report.gain)
        self._is_streaming, self._wides.decided_s = True, -np.inf

    def _post(self, found: list[Transmission]) -> None:
        self._posted = post(self._wides, self._posted, found)
        # A line may be first seen in a window whose centre is before the transmission's start.
        self._wides.decided_s = self._transmissions.decided_s - 0.5 / self._report.bin_hz

    def _take_judgement(self, found: list[Transmission], window: np.ndarray) -> columns.Tables:
        self._post(found)
        loop.run(self._channel, loop.TAKE_JUDGEMENT, np.empty(0), 1, window)
        rows = self._wides.rows
        for index in np.flatnonzero(rows["has_grown"]):
            self._posted[index].restart(float(rows["start_s"][index]))
        return self._collect()

    def run_afresh(self, parts: np.ndarray, row: np.ndarray) -> columns.Tables:
        """`reset` with ids and then `run` on one window, in one call. Complex samples come as pairs."""
        loop.run(self._channel, loop.FIT_AFRESH, parts, len(parts) // (1 if self._real else 2), row)
        return self._collect()

    def _collect(self) -> columns.Tables:
        """Copies of the rows that the last call wrote. As plain bytes they copy several times faster."""
        report, ledger = self._report, self._ledger
        tones = report.tone_count
        copied = bytearray(self._tone_bytes[: tones * columns.TONE.itemsize])
        tables: columns.Tables = {"tones": np.ndarray(tones, columns.TONE, copied)}
        if count := report.event_count:
            tables["events"] = columns.TRACKS.join([report.events[:count]])
        if count := ledger.part_count:
            tables["signals"] = columns.WINDOW_SIGNALS.join([ledger.parts[:count]])
        if count := ledger.event_count:
            tables["signal_events"] = columns.SIGNALS.join([ledger.events[:count]])
        return tables

    def _rungs(self) -> Rungs:
        channel = self._channel
        n, height = channel.window.n, channel.ladder.height
        values = channel.ladder.values[: height + 1].copy()
        if height == 0:  # bad samples or silence
            orders = dict.fromkeys(CRITERIA, channel.auto_order)
            count = 0 if channel.auto_order < 0 else channel.ladder.max_order + 1
            return Rungs(values.repeat(count), np.ones(count), orders, (np.empty(0, columns.TONE),) * count)
        spans = [slice(rung_start(q), rung_start(q + 1)) for q in range(height + 1)]
        rows = [channel.rung_rows[span] for span in spans]
        return Rungs(
            ladder=values,
            fisher_rcond=np.array([fisher_rcond(channel.ladder.kept[span], n, self._real) for span in spans]),
            criteria={"auto": channel.auto_order, **all_orders(values, n, real=self._real)},
            tones=tuple(row[np.argsort(row["freq_hz"])] for row in rows),
        )

    def _events_of(self, job: int) -> columns.Tables:
        loop.run(self._channel, job, np.empty(0), 1, columns.WINDOWS.empty)
        tables = self._collect()
        if self._unsent and job != loop.LIST_LIVE:
            tables, self._unsent = columns.join_tables([*self._unsent, tables]), []
        return {
            name: tables[name].take(np.argsort(tables[name][key], kind="stable"))
            for name, key in (("events", "track"), ("signal_events", "signal"))
            if name in tables
        }

    def reset(self, ids: bool = False) -> columns.Tables:
        """Drop all history, and return the events that this ends. With `ids`, ids start again too."""
        if self._is_streaming:
            self._post(self._transmissions.judge(is_over=True))
        tables = self._events_of(loop.START_AFRESH if ids else loop.END_ALL)
        if self._is_streaming:
            self._transmissions.reset()
            self._is_streaming, self._posted, self._wides.rows = False, [], self._wides.rows[:0].copy()
        return tables

    def live(self) -> columns.Tables:
        """A start event, with the figures so far, for each track and signal that has not ended."""
        return self._events_of(loop.LIST_LIVE)

    def take_signal_id(self) -> int:
        """For a signal that is found outside the core."""
        self._ledger.next_id += 1
        return self._ledger.next_id - 1

    @property
    def novelty(self) -> Novelty:
        """What `novel` is judged by, for a baseline to read and set."""
        return self._signals.novelty

    def view(self) -> View:
        """The last window's spectrum, floor and ladder."""
        channel, report = self._channel, self._report
        window, floor = channel.window, channel.detector.floor
        size = floor.spectrum.fourier.size
        taper = hann(window.n)  # so that the floor shows
        samples = window.re + 1j * window.im if window.energy < HUGE else np.zeros(window.n)
        scale = report.gain * (2 if self._real else 1) / taper.sum()
        spectrum = np.abs(np.fft.fft(samples * taper, size) * scale) ** 2
        points = np.arange(size // 2 + 1) if self._real else np.arange(-size // 2, size // 2)
        noise = (0.5 if self._real else 1) * (taper**2).sum() * scale**2
        cells = floor.last_noise if floor.had_bands else floor.level * floor.shape
        return View(
            freq_hz=report.shift_hz + points * report.bin_hz * window.n / size,
            spectrum=spectrum[points],
            floor=noise * np.interp(points % size, 2 * np.arange(floor.cells), cells),
            ladder=channel.ladder.values[: channel.ladder.height + 1].copy(),
        )
