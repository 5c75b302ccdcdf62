"""Keeps two Hann spectrograms of the samples since the last judgement, whatever the window is.

Powers are in the user's units, and a frame's sum to the mean square. Complex spectra run from -1/2 upward.
"""

import math

import numpy as np

from tracker.core.arithmetic import fill, sum_of_squares
from tracker.core.fourier import Fourier, hann, new_fourier, run_fourier, write_powers
from tracker.core.jit.compile import inlined, kernel
from tracker.core.jit.state import Floats, Floats2D, State
from tracker.core.transmissions.tuning import (
    FINE,
    FRAME,
    LINE_IN_NOISE,
    LINE_SWING,
    LONG_FRAME,
    ON,
    PER_LONG,
    STEP,
)

_LARGEST = 1e60
"""Beyond this a sample is bad: the squares of powers must stay finite."""
_SAME_SAMPLE = 0.01


class Frames(State):
    real: bool
    re: Floats
    im: Floats
    """The latest samples, with a long frame's worth before `next`."""
    filled: int
    next: int
    """Where the next frame ends."""
    centred: Floats
    mean: float
    short: Fourier
    long: Fourier
    short_taper: Floats
    long_taper: Floats
    power: Floats2D
    """[frame, bin]"""
    times_s: Floats
    """Of each frame's middle."""
    samples_s: Floats
    """`sample_s` at each frame, which changes in windows of whole revolutions."""
    fine: Floats2D
    """[frame // PER_LONG, FINE points for each bin]"""
    followed: Floats2D
    """[frame // PER_LONG, bin]: the energy of lines that tracks or families account for."""
    in_families: Floats2D
    """The part of that in families."""
    step: float
    """The least change from one sample to the next so far: the converter's step."""
    count: int
    counted: int
    """The frames before those of the latest window."""
    floor: Floats
    has_floor: bool
    """Whether a judgement has set it. Until then it is a guess."""
    gain: float
    first_hz: float
    sample_s: float
    end_s: float
    """The time of the sample after the last; NaN before the first."""
    due_s: float
    """When the next judgement is."""
    is_due: bool


def new_frames(real: bool) -> Frames:
    bins = FRAME // 2 if real else FRAME
    re, im, centred = np.zeros((3, 4 * LONG_FRAME))
    return Frames(
        real=real,
        re=re,
        im=im,
        centred=centred,
        short=new_fourier(FRAME, real),
        long=new_fourier(LONG_FRAME, real),
        short_taper=hann(FRAME),
        long_taper=hann(LONG_FRAME),
        power=np.zeros((0, bins)),
        times_s=np.zeros(0),
        samples_s=np.zeros(0),
        fine=np.zeros((0, FINE * bins)),
        followed=np.zeros((0, bins)),
        in_families=np.zeros((0, bins)),
        floor=np.zeros(bins),
        end_s=np.nan,
    )


def make_room(frames: Frames, samples: int) -> None:
    """Drop all frames, and be ready for that many samples."""
    rows, bins = samples // LONG_FRAME + 3, len(frames.floor)
    frames.power = np.zeros((rows * PER_LONG, bins))
    frames.times_s, frames.samples_s = np.zeros((2, rows * PER_LONG))
    frames.fine = np.zeros((rows, FINE * bins))
    frames.followed, frames.in_families = np.zeros((2, rows, bins))
    frames.count = frames.counted = 0


def drop_frames(frames: Frames, count: int) -> None:
    """Drop the oldest: a whole number of long frames."""
    rows, end = count // PER_LONG, frames.count // PER_LONG + 1
    for array in frames.power, frames.times_s, frames.samples_s:
        array[: frames.count - count] = array[count : frames.count]
    for array in frames.fine, frames.followed, frames.in_families:
        array[: end - rows] = array[rows:end]
    frames.count -= count
    frames.counted = max(frames.counted - count, 0)


@inlined
def bin_at(frames: Frames, freq_hz: float) -> int:
    place = (freq_hz - frames.first_hz) * frames.sample_s * FRAME
    return int(min(max(place, 0.0), len(frames.floor) - 1.0) + 0.5)


@kernel
def _transform(frames: Frames, fourier: Fourier, taper: Floats, power: Floats, lead: int) -> None:
    """Write the spectrum of the samples up to `next`, with its lowest point at `lead`."""
    size = len(taper)
    re, im = frames.re[frames.next - size : frames.next], frames.im[frames.next - size : frames.next]
    if frames.real:
        mean = 0.0
        for i in range(size):
            mean += re[i]
        frames.mean = mean = mean / size
        centred = frames.centred[:size]
        for i in range(size):
            centred[i] = re[i] - mean
        re = centred
    energy = sum_of_squares(re, im)
    if energy <= 1e-24 * frames.mean**2:
        fill(power, 0.0)
        return
    run_fourier(fourier, re, im, taper, energy)
    scale = frames.gain / (3 / 8 * size * size)  # Hann's mean square is 3/8
    if frames.real:
        write_powers(fourier, 0, 2.0 * scale, power[lead:])
    else:
        write_powers(fourier, size // 2 - lead, scale, power[: size // 2 + lead])
        write_powers(fourier, 0, scale, power[size // 2 + lead :])


@kernel
def _guess_floor(frames: Frames) -> None:
    """Flat, at the geometric mean of the frames so far, which a few strong bins hardly move."""
    logs = 0.0
    for b in range(len(frames.floor)):
        total = 0.0
        for t in range(frames.count):
            total += frames.power[t, b]
        logs += math.log(total / frames.count + 1e-300)
    fill(frames.floor, math.exp(logs / len(frames.floor)))


@kernel
def _measure_step(frames: Frames) -> None:
    step, samples = frames.step, frames.re[frames.next - FRAME : frames.next]
    for i in range(FRAME - 1):
        change = abs(samples[i + 1] - samples[i])
        step = change if 0.0 < change < step else step
    frames.step = step


@kernel
def _add_frame(frames: Frames) -> None:
    row, place = frames.count // PER_LONG, frames.count % PER_LONG
    _transform(frames, frames.short, frames.short_taper, frames.power[frames.count], 0)
    frames.times_s[frames.count] = frames.end_s - (frames.filled - frames.next + STEP) * frames.sample_s
    frames.samples_s[frames.count] = frames.sample_s
    if place == 0:
        fill(frames.followed[row], 0.0)
        fill(frames.in_families[row], 0.0)
        _measure_step(frames)
    elif place == PER_LONG - 1:
        _transform(frames, frames.long, frames.long_taper, frames.fine[row], FINE // 2)
    frames.count += 1
    frames.next += STEP
    if not frames.has_floor and frames.count <= PER_LONG:
        _guess_floor(frames)


@kernel
def _append(frames: Frames, parts: Floats) -> None:
    """A bad sample becomes the mean. Complex samples come as pairs."""
    count = len(parts) if frames.real else len(parts) // 2
    if frames.filled + count > len(frames.re):
        spent = frames.filled - LONG_FRAME
        for i in range(LONG_FRAME):
            frames.re[i], frames.im[i] = frames.re[spent + i], frames.im[spent + i]
        frames.filled, frames.next = LONG_FRAME, frames.next - spent
    re, im, mean = frames.re[frames.filled :], frames.im[frames.filled :], frames.mean
    if frames.real:
        for i in range(count):
            re[i] = parts[i] if abs(parts[i]) < _LARGEST else mean
    else:
        for i in range(count):
            x, y = parts[2 * i], parts[2 * i + 1]
            re[i], im[i] = x if abs(x) < _LARGEST else 0.0, y if abs(y) < _LARGEST else 0.0
    frames.filled += count


@kernel
def hear(frames: Frames, parts: Floats, end_s: float, hop: int) -> None:
    """Take in what is new of a window, whose last sample is the one before `end_s`.

    No short frame spans a gap, nor the joint of two windows that were resampled each by itself.
    """
    width = 1 if frames.real else 2
    length, fresh = len(parts) // width, hop
    if math.isnan(frames.end_s):
        fill(frames.re, 0.0)
        frames.filled, frames.mean, fresh = LONG_FRAME, 0.0, length
        # Frames start at multiples of STEP, so that they are the same wherever a run begins.
        frames.next = LONG_FRAME + FRAME + (length - int(np.rint(end_s / frames.sample_s))) % STEP
    else:
        elapsed = (end_s - frames.end_s) / frames.sample_s
        if hop > length or abs(elapsed - hop) > _SAME_SAMPLE:
            fresh = int(min(max(elapsed + STEP, FRAME), length))
            frames.next = frames.filled + FRAME
    frames.counted = frames.count
    for first in range(length - fresh, length, LONG_FRAME):
        stop = min(first + LONG_FRAME, length)
        _append(frames, parts[width * first : width * stop])
        frames.end_s = end_s - (length - stop) * frames.sample_s
        while frames.next <= frames.filled:
            _add_frame(frames)
    is_full = frames.count + length // STEP + 2 * PER_LONG > len(frames.times_s)
    frames.is_due = is_full or not end_s < frames.due_s


@kernel
def note_followed(frames: Frames, freq_hz: float, power: float, is_member: bool) -> None:
    """A line of the latest window is accounted for."""
    b = bin_at(frames, freq_hz)
    for row in range(frames.counted // PER_LONG, (frames.count + PER_LONG - 1) // PER_LONG):
        shared = min((row + 1) * PER_LONG, frames.count) - max(row * PER_LONG, frames.counted)
        frames.followed[row, b] += power * shared
        frames.in_families[row, b] += power * shared * is_member


@kernel
def power_between(frames: Frames, low_hz: float, high_hz: float, count: int) -> float:
    """The mean over the last so many frames, less the floor."""
    first, total = max(frames.count - count, 0), 0.0
    low, high = max(bin_at(frames, low_hz) - 1, 0), bin_at(frames, high_hz) + 2
    floor = frames.floor[low:high]
    for t in range(first, frames.count):
        power = frames.power[t][low:high]
        for b in range(len(power)):
            total += power[b] - floor[b]
    return total / max(frames.count - first, 1)


@kernel
def is_restless(frames: Frames, freq_hz: float, count: int) -> bool:
    """Whether the last so many frames hold more there than the floor, and it is no steady line."""
    middle, count = (
        bin_at(frames, freq_hz),
        min(frames.count, count),
    )
    for b in range(max(middle - 2, 0), min(middle + 3, len(frames.floor))):
        mean = square = 0.0
        for t in range(frames.count - count, frames.count):
            mean += frames.power[t, b] / count
            square += frames.power[t, b] ** 2 / count
        noise = frames.floor[b]
        if mean > ON * noise and square - mean**2 > mean * (LINE_SWING * mean + LINE_IN_NOISE * noise):
            return True
    return False
