"""A recording's spectrogram and mean spectrum, on the axes of the results that were made from it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from threading import Event
from typing import NamedTuple

import numpy as np

from sources.block import Block, Source
from sources.history import History
from tracker.views.plots.chart import Chart
from tracker.views.spectra import strongest

_COLUMNS = 1400
_ROWS = 700
_MOST_SAMPLES = 1 << 24
"""In all the transforms together: short windows get several per column, and very long ones fewer columns."""
_SEEK_BEYOND = 1 << 21
_MOST_POINTS = 1 << 17

Blocks = Callable[[int], Iterator[Block]]
"""One channel's blocks, from a stream index on."""


class Spectra(NamedTuple):
    """Over a chart's band, with tones at their amplitude squared. They are NaN where there are no samples."""

    power: np.ndarray
    """[frequency, time]"""
    mean: np.ndarray


def source_blocks(source: Source, row: int) -> Blocks:
    is_real = source.info.channels[row] in source.info.real_channels

    def blocks(start: int) -> Iterator[Block]:
        for block in source.blocks(Event(), start):
            samples = block.samples[row : row + 1]
            yield replace(block, samples=samples.real if is_real else samples)

    if isinstance(source, History):  # it cannot seek, so it reads on
        whole = blocks(0)
        return lambda start: whole
    return blocks


def array_blocks(samples: np.ndarray) -> Blocks:
    return lambda start: iter([Block(samples[None], 0)])


def spectra_of(blocks: Blocks, chart: Chart) -> Spectra:
    """The results, of one stream, say which sample belongs to which time."""
    results, stream, span_s, band_hz = chart.results, chart.stream, chart.span_s, chart.band_hz
    window, demodulator = stream.window, stream.demodulator
    columns = max(min(_COLUMNS, _MOST_SAMPLES // window), 16)
    per_column = int(np.clip(np.ptp(span_s) * results.sample_rate_hz[0] / window / columns, 1, 4))
    per_column = max(min(per_column, _MOST_SAMPLES // (window * columns)), 1)
    edges_s = np.linspace(*span_s, columns * per_column + 1)
    times_s = (edges_s[:-1] + edges_s[1:]) / 2
    nearest = np.searchsorted((results.time_s[:-1] + results.time_s[1:]) / 2, times_s)
    rates_hz, centers_hz = results.sample_rate_hz[nearest], np.nan_to_num(results.center_hz[nearest])
    firsts = results.start_sample
    if results.header and "window_revs" in (results.header.tacho or {}):  # their lengths vary
        firsts = np.round(results.time_s * results.sample_rate_hz - window / 2).astype(int)
    shifts = np.round((times_s - results.time_s[nearest]) * rates_hz).astype(int)
    # No frame reaches across a break, so beside one the nearest window stands in.
    breaks = np.r_[True, (results.flagged("gap") | results.flagged("retuned"))[1:], True]
    shifts[breaks[nearest + (shifts > 0)] & (np.abs(shifts) <= window)] = 0
    starts = firsts[nearest] + shifts

    length, factor = (demodulator.length, demodulator.factor) if demodulator else (window, 1)
    taper = np.hanning(length + 2)[1:-1]
    taper /= taper.sum()
    size = max(length * (2 if length <= 1 << 16 else 1), 1024)  # padded, so that peaks are round
    rows_hz = np.linspace(*band_hz, _ROWS)
    points_hz = np.linspace(*band_hz, int(np.clip(4 * np.ptp(band_hz) / stream.bin_hz, _ROWS, _MOST_POINTS)))
    power, sums = np.full((len(starts), _ROWS), np.nan), np.zeros((2, len(points_hz)))
    for index, frame in _frames(blocks, np.clip(starts, 0, firsts[-1]), window):
        if demodulator:
            frame = demodulator.demodulate(frame.astype(np.result_type(frame, float)), rates_hz[index])
        if np.iscomplexobj(frame):
            spectrum, cycles = np.fft.fft(frame * taper, size), np.fft.fftfreq(size)
            spectrum, cycles = np.fft.fftshift(spectrum), np.fft.fftshift(cycles)
        else:  # the mean is the offset, not a tone
            spectrum, cycles = 2 * np.fft.rfft((frame - frame @ taper) * taper, size), np.fft.rfftfreq(size)
        freq_hz = centers_hz[index] + cycles * rates_hz[index] / factor
        low, high = np.searchsorted(freq_hz, band_hz)
        near = slice(max(low - 1, 0), high + 1)
        fine = np.interp(points_hz, freq_hz[near], np.abs(spectrum[near]) ** 2, np.nan, np.nan)
        sums += np.nan_to_num(fine), np.isfinite(fine)
        levels = strongest(np.abs(spectrum[near]) ** 2, _ROWS)
        levels_hz = np.linspace(freq_hz[near][0], freq_hz[near][-1], len(levels))
        power[index] = np.interp(rows_hz, levels_hz, levels, np.nan, np.nan)
    mean = sums[0] / np.where(sums[1], sums[1], np.nan)
    return Spectra(np.fmax.reduce(power.reshape(columns, per_column, _ROWS), axis=1).T, mean)


def _frames(blocks: Blocks, starts: np.ndarray, window: int) -> Iterator[tuple[int, np.ndarray]]:
    """The windows that begin at `starts`, by index. One that is not wholly in the recording is left out."""
    reader: Iterator[Block] | None = None
    held, held_start = np.empty(0), 0
    for index in np.argsort(starts, kind="stable"):
        start = int(starts[index])
        if reader is None or start > held_start + len(held) + _SEEK_BEYOND:
            reader, held = blocks(start), np.empty(0)
        while not len(held) or held_start + len(held) < start + window:
            if (block := next(reader, None)) is None:
                return
            wanted = held[max(start - held_start, 0) :]
            if len(wanted) and block.start == held_start + len(held) and not block.gap:
                held, held_start = np.concatenate([wanted, block.samples[0]]), block.start - len(wanted)
            else:
                held, held_start = block.samples[0], block.start
        if held_start <= start:
            yield int(index), held[start - held_start : start - held_start + window]
