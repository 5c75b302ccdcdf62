"""Judges the frames a stretch at a time, and keeps each transmission's figures from one to the next."""

import math
from dataclasses import dataclass

import numpy as np

from tracker.core.transmissions import tuning
from tracker.core.transmissions.floor import Floor
from tracker.core.transmissions.frames import Frames, drop_frames, make_room
from tracker.core.transmissions.gathering import Group, gather
from tracker.core.transmissions.measures import band_holding
from tracker.core.transmissions.patches import find_patches
from tracker.core.transmissions.stretch import Stretch, smoothed
from tracker.core.transmissions.tuning import CELL, FINE, FRAME, PER_LONG, STEP
from tracker.core.transmissions.verdict import fine_excess, is_transmission

_NARROW_BINS = 24
"""The taper would widen a narrower signal by a tenth, so its edges are taken from the long frames."""
_MOST_SNR = 1e15


def stretch_samples(rate_hz: float, decimation: float = 1.0) -> int:
    """From one judgement to the next."""
    least = max(tuning.LEAST_STRETCH / max(decimation, 1.0), tuning.LEAST_NARROWED)
    return int(min(max(tuning.STRETCH_S * rate_hz, least), tuning.MOST_STRETCH))


@dataclass(slots=True, eq=False)
class Transmission:
    group: Group
    start_s: float
    has_onset: bool
    """False if it was on already when its first stretch began."""
    energy: np.ndarray
    """At each fine point, over all its frames."""
    noise: np.ndarray
    """For each bin, likewise."""
    end_s: float = -math.inf
    frames: int = 0
    sample_s: float = 1.0
    """When it was last on."""
    level: float = 0.0
    """Its power in the latest stretch."""
    reach: tuple[int, int] = (0, 0)
    """The bins that it and its by-products have lately covered."""
    doubts: int = 0
    has_ended: bool = False

    def restart(self, start_s: float) -> None:
        """Its figures count from then on."""
        self.energy *= self.level / self.energy.sum()
        self.noise /= self.frames
        self.start_s, self.frames = start_s, 1

    def figures(self, frames: Frames) -> dict[str, float]:
        """In the user's units, by the names that a signal's record has."""
        first_hz = frames.first_hz * (frames.sample_s / self.sample_s)
        bin_hz, total = 1 / (FRAME * self.sample_s), float(self.energy.sum())
        low, high = band_holding(self.energy, tuning.OCCUPIED)
        centre = self.energy @ np.arange(len(self.energy)) / total + 0.5
        low_hz, high_hz, freq_hz = (
            first_hz + max(point - 0.5 - FINE // 2, 0.0) / FINE * bin_hz for point in (low, high, centre)
        )
        noise = self.noise[int(low / FINE) : int(high / FINE) + 1].mean() * (high - low) / FINE
        return {
            "start_s": self.start_s,
            "end_s": self.end_s,
            "low_hz": low_hz,
            "high_hz": high_hz,
            "freq_hz": freq_hz,
            "power": total / self.frames,
            "snr_db": 10 * math.log10(min(total / noise, _MOST_SNR)),
            "level": self.level,
            "top": self.group.top,
            "reach_low_hz": first_hz + (self.reach[0] - 1) * bin_hz,
            "reach_high_hz": first_hz + self.reach[1] * bin_hz,
            "has_onset": self.has_onset,
            "has_ended": self.has_ended,
        }


class Finder:
    """Stretches end at multiples of their length, so runs that start at different samples come to agree."""

    def __init__(self, frames: Frames, window: int, hold_s: float | None) -> None:
        self._frames, self._window, self._hold_s = frames, window, hold_s
        self._length = self._put_off = self._most = 0
        self.reset()

    def reset(self) -> None:
        self._floor, self._open = Floor(), list[Transmission]()
        self._groups: list[Group] = []
        """Of the stretch that is being judged."""
        self.decided_s = -math.inf
        """Whatever began earlier has been judged."""
        frames = self._frames
        frames.count = frames.counted = 0
        frames.step = math.inf
        frames.end_s, frames.has_floor, frames.is_due = math.nan, False, False

    def prepare(self, start_s: float, decimation: float) -> None:
        """Make ready for a stream that begins at that time."""
        frames = self._frames
        if (length := stretch_samples(1 / frames.sample_s, decimation)) != self._length:
            self._length = length
            self._put_off = round(tuning.PUT_OFF * max(length, tuning.LEAST_KEPT) / STEP)
            self._most = length // STEP + max(2 * self._put_off, tuning.LEAST_KEPT // STEP)
            make_room(frames, self._most * STEP + 2 * self._window)
        self._plan(start_s + tuning.PUT_OFF * length * frames.sample_s)

    def judge(self, at_once: bool = False, is_over: bool = False) -> list[Transmission]:
        """Return those that have ended, and then the open ones. `at_once` takes a part stretch too."""
        frames, ended = self._frames, []
        while frames.is_due:
            count = min(int(np.searchsorted(frames.times_s[: frames.count], frames.due_s)), self._most)
            if frames.due_s <= frames.end_s:  # after a gap, the next may be many stretches on
                next_s = frames.times_s[count] if count < frames.count else frames.end_s
                self._plan(max(next_s, frames.due_s + 0.5 * self._length * frames.sample_s))
            ended += self._judge(count, round(tuning.PUT_OFF * self._length / STEP))
            frames.is_due = frames.due_s <= frames.end_s or frames.count > self._most
        if at_once or is_over:
            ended += self._judge(frames.count, 0)
        if is_over:
            ended, self._open, self.decided_s = ended + self._open, [], math.inf
        for each in ended:
            each.has_ended = True
        return ended + self._open

    def _plan(self, after_s: float) -> None:
        length_s = self._length * self._frames.sample_s
        self._frames.due_s = (math.floor(after_s / length_s) + 1) * length_s

    def _judge(self, count: int, put_off: int) -> list[Transmission]:
        """Judge the first `count` frames, and drop those that are done with. Return what has ended."""
        frames = self._frames
        if count < tuning.LEAST_FRAMES:
            return []
        is_early = put_off and self._length < tuning.LEAST_KEPT and count * STEP < tuning.LEAST_KEPT
        stretch, kept = self._stretch(count), 0 if is_early else count - PER_LONG
        known = [each.group for each in self._open]
        if self._floor.learn(stretch, sum((group.spectrum for group in known), np.zeros(len(frames.floor)))):
            frames.floor[:], frames.has_floor = stretch.floor, True
            self._groups = gather(stretch, known, list(find_patches(stretch)))
            new = self._groups[len(known) :]
            late = [group.first for group in new if group.first > count - self._put_off]
            kept = min([kept, *(first - CELL for first in late)]) if put_off else kept
            for each in self._open:
                self._go_on(stretch, each)
            for group in sorted(new, key=lambda group: group.first):
                if group.first <= count - put_off and is_transmission(stretch, group):
                    self._begin(stretch, group)
        kept = max(kept, 0) // PER_LONG * PER_LONG
        self.decided_s = frames.times_s[kept if put_off else count - 1]
        ended = [each for each in self._open if self._has_ended(stretch, each, kept)]
        self._open = [each for each in self._open if each not in ended]
        for each in self._open:
            each.group.carry_over(kept)
        drop_frames(frames, kept)
        return ended

    def _stretch(self, count: int) -> Stretch:
        frames = self._frames
        frame_s = STEP * frames.sample_s
        return Stretch(
            frames.power[:count],
            frames.fine[: count // PER_LONG],
            frames.followed[: -(-count // PER_LONG)],
            frames.in_families[: -(-count // PER_LONG)],
            frames.gain * frames.step**2 / (6 * FRAME) if frames.step < math.inf else 0.0,
            frames.real,
            -frames.first_hz * FRAME * frames.sample_s,
            frames.real or frames.gain > 1,
            self._window,
            max(tuning.PULSE, tuning.PULSE_S / frame_s),
            None if self._hold_s is None else self._hold_s / frame_s,
        )

    def _begin(self, stretch: Stretch, group: Group) -> None:
        frames, bins = self._frames, len(stretch.floor)
        has_onset = group.first > tuning.TOGETHER
        start_s = frames.times_s[group.first if has_onset else 0] - STEP * frames.sample_s * (
            1 - has_onset / 2
        )
        self._open.append(
            Transmission(group, max(start_s, 0.0), has_onset, np.zeros(FINE * bins), np.zeros(bins))
        )
        self._add(stretch, self._open[-1])

    def _go_on(self, stretch: Stretch, transmission: Transmission) -> None:
        group = transmission.group
        if group.patches:
            first, stop = group.span
            low, high = band_holding(group.energy, tuning.CORE)
            is_idle = high - low < tuning.NARROW_BINS  # a station's carrier, in a silence
            is_long = stop - first > len(stretch.power) / 2
            is_doubtful = is_long and not is_idle and not is_transmission(stretch, group)
            transmission.doubts = transmission.doubts + 1 if is_doubtful else 0
            self._add(stretch, transmission)

    def _has_ended(self, stretch: Stretch, transmission: Transmission, kept: int) -> bool:
        group = transmission.group
        pause = group.pause if stretch.hold is None else stretch.hold
        return group.stop + pause < kept or transmission.doubts >= tuning.MOST_DOUBTS

    def _add(self, stretch: Stretch, transmission: Transmission) -> None:
        """Add the frames that it has not had yet. A pause before them counts as time, but not as energy."""
        frames, group = self._frames, transmission.group
        first, stop = group.span
        frame_s = STEP * frames.sample_s
        end_s = frames.times_s[stop - 1] + frame_s / 2
        fresh = stop - max(first, int(np.searchsorted(frames.times_s[:stop], transmission.end_s)))
        if fresh <= 0:
            return
        spectrum = _with_skirts(stretch, group, self._groups)
        points = spectrum.repeat(FINE) / FINE
        own = spectrum.nonzero()[0]
        bins = slice(own[0], own[-1] + 1)
        if group.high - group.low < _NARROW_BINS:
            fine = np.maximum(fine_excess(stretch, first, stop, bins).sum(axis=0), 0.0)
            fine = np.minimum(
                fine, tuning.DROP * (stop - first) * points[FINE * bins.start : FINE * bins.stop]
            )
            if stop - first >= 3 * PER_LONG and not group.pulses and fine.any():
                points[FINE * bins.start : FINE * bins.stop] = fine * (spectrum.sum() / fine.sum())
        paused = (
            max(round((frames.times_s[first] - transmission.end_s) / frame_s), 0)
            if transmission.frames
            else 0
        )
        transmission.frames += fresh + min(paused, tuning.KEYED_PAUSES[1])
        transmission.sample_s = float(frames.samples_s[(first + stop) // 2])
        transmission.energy += fresh * points
        transmission.noise += fresh * stretch.noise
        transmission.end_s, transmission.level = end_s, float(spectrum.sum())
        covered = (spectrum + group.by_products).nonzero()[0]
        transmission.reach = int(covered[0]), int(covered[-1]) + 1
        if stretch.gain[min(first // CELL, len(stretch.gain) - 1) : stop // CELL + 1].mean() > tuning.ON:
            transmission.reach = 0, len(spectrum)  # its splatter has raised the whole floor


def _with_skirts(stretch: Stretch, group: Group, groups: list[Group]) -> np.ndarray:
    """Its mean power in each bin. Beyond its patches, that is all that goes on falling away from them."""
    first, stop = group.span
    spectrum = group.energy / (stop - first)
    cells = slice(min(first // CELL, len(stretch.cells) - 1), -(-stop // CELL))
    all_there = stretch.cells[cells].mean(axis=0) - stretch.gain[cells].mean() * stretch.floor
    all_there[all_there < stretch.floor] = 0.0
    envelope = smoothed(smoothed(all_there))
    for other in groups:
        if other is not group and other.first < stop and other.stop > first:
            envelope[(other.spectrum > all_there / tuning.DROP) & (other.spectrum > 0)] = 0.0
    own = spectrum.nonzero()[0]
    for side in slice(own[-1], None), slice(own[0], None, -1):
        falling = np.minimum(all_there[side], 2 * np.minimum.accumulate(envelope[side]))
        spectrum[side][1:] = falling[1:]
    # Skirts are much alike on the two sides of the core, and a neighbour within one of them is not.
    low, high = band_holding(spectrum, tuning.CORE)
    places = np.arange(len(spectrum))
    mirrored = np.interp(low + high - 1 - places, places, smoothed(spectrum))
    is_skirt = (places + 1 < low) | (places > high)
    spectrum[is_skirt] = np.minimum(spectrum, tuning.SAME_LEVEL * mirrored)[is_skirt]
    return spectrum
