"""Writes each signal of a recording as a SigMF recording of its own."""

import math
from collections.abc import Iterator
from pathlib import Path
from threading import Event
from typing import BinaryIO

import msgspec
import numpy as np
from scipy.signal import firwin, oaconvolve

from sources.block import Block, Source
from sources.decode import SampleFormat
from sources.excerpt import within
from sources.files.binary import Segment
from sources.files.kinds import SIGMF_DATA, SIGMF_META
from tracker.results.records import Header, Signal
from tracker.storage.dataset import EXTENSION, Meta, capture, comment_on, datatype, layout_of

_PREFIX = "signal"
_RATE_PER_WIDTH = 2.0
"""A tuned cut leaves room for the signal's skirts and the filter's slope."""
_TAPS_PER_STEP, _KAISER_BETA = 20, 7.0
"""70 dB down from a quarter of the signal's width beyond the cut-off."""


def prepare_folder(folder: Path) -> None:
    """Make it, unless it holds cuts already."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file: give --output a folder")
    if earlier := min(folder.glob(f"{_PREFIX}[0-9]*.sigmf-*"), default=None):
        raise ValueError(f"{folder} holds cuts already, such as {earlier.name}: choose another folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ValueError(f"cannot make the folder {folder}: {error.strerror}") from None


class Tuner:
    """Mixes a band down to 0 Hz and decimates it, a block at a time. Frequencies are in cycles per sample."""

    def __init__(self, middle: float, width: float) -> None:
        steps = 1 / (_RATE_PER_WIDTH * width)
        self.middle, self.factor = middle, max(int(steps), 1)
        count = _TAPS_PER_STEP * math.ceil(steps) + 1
        self._taps = firwin(count, min(0.75 * width, 0.499), window=("kaiser", _KAISER_BETA), fs=1)
        self._lead = np.zeros(count // 2, complex)  # so that the first output is at the first input's time
        self._held = self._lead

    def push(self, samples: np.ndarray, start: int) -> np.ndarray:
        """Mixing keeps one half of a real sinusoid, so real samples are doubled."""
        mixer = np.exp(-2j * np.pi * self.middle * np.arange(start, start + len(samples)))
        return self._filter(np.nan_to_num(samples) * mixer * (2 if np.isrealobj(samples) else 1))

    def flush(self) -> np.ndarray:
        """The last outputs. The next push starts afresh."""
        rest, self._held = self._filter(self._lead), self._lead
        return rest

    def _filter(self, mixed: np.ndarray) -> np.ndarray:
        held = np.concatenate([self._held, mixed])
        made = (
            oaconvolve(held, self._taps, "valid")[:: self.factor]
            if len(held) >= len(self._taps)
            else held[:0]
        )
        self._held = held[len(made) * self.factor :]
        return made


class CutWriter:
    """Reads from a source of its own, a block at a time, so a cut may be of any length."""

    def __init__(self, source: Source, header: Header, folder: Path, tune: bool) -> None:
        self._source, self._folder, self._tune = source, folder, tune
        layout = layout_of(header.source)
        self._stored = layout.format if layout and datatype(layout.format) and not tune else None
        self.count = 0

    def write(self, signal: Signal, first: int, stop: int, rate_hz: float, least_width_hz: float) -> None:
        """Cut out the samples between those stream indices. A cut that fails leaves no file."""
        info = self._source.info
        real = not self._tune and (info.real or signal.channel in info.real_channels)
        stored = SampleFormat("f", 32, real)
        if own := self._stored:
            stored = SampleFormat(own.kind, own.bits, real, own.big_endian, own.scaled, own.spare_bits)
        tuner, center_hz, cut_rate_hz = None, signal.center_hz, rate_hz
        if self._tune:
            middle_hz = (signal.low_hz + signal.high_hz) / 2
            tuner = Tuner(middle_hz / rate_hz, max(signal.high_hz - signal.low_hz, least_width_hz) / rate_hz)
            center_hz, cut_rate_hz = (center_hz or 0.0) + middle_hz, rate_hz / tuner.factor
        stem = self._stem(signal, center_hz, cut_rate_hz)
        data_path, meta_path = (self._folder / (stem + suffix) for suffix in (SIGMF_DATA, SIGMF_META))
        with data_path.open("xb") as data:
            try:
                blocks = self._blocks(signal, first, stop, rate_hz)
                captures = _copy(blocks, data, stored, tuner, center_hz)
                data.flush()
                meta = _meta(signal, stored, cut_rate_hz, captures, data.tell() // stored.size)
                with meta_path.open("xb") as file:
                    file.write(msgspec.json.format(msgspec.json.encode(meta), indent=2) + b"\n")
            except BaseException:
                data_path.unlink()
                raise
        self.count += 1

    def _stem(self, signal: Signal, center_hz: float | None, rate_hz: float) -> str:
        """With the centre and the rate as rtl_433 reads them from a name."""
        channels = self._source.info.channels
        channel = f"-channel{channels.index(signal.channel)}" if len(channels) > 1 else ""
        center = f"_{center_hz / 1e6:.9g}M" if center_hz and center_hz >= 1e3 else ""
        return f"{_PREFIX}{signal.signal:05}{channel}{center}_{rate_hz / 1e3:.9g}k"

    def _blocks(self, signal: Signal, first: int, stop: int, rate_hz: float) -> Iterator[Block]:
        """Of the signal's channel. Padding does not reach across a retune."""
        info = self._source.info
        row = info.channels.index(signal.channel)
        for block in self._source.blocks(Event(), first):
            part = within(block, first, stop)
            if part and (part.rate_hz, part.center_hz) == (rate_hz, signal.center_hz):
                samples = part.samples[row : row + 1]
                samples = samples.real if signal.channel in info.real_channels else samples
                utc_ns = part.utc_ns
                if utc_ns is None and info.origins.get("utc_ns") == "file name" and info.utc_ns is not None:
                    utc_ns = info.utc_ns + round(part.start * 1e9 / rate_hz)
                yield Block(samples, part.start, rate_hz, part.center_hz, utc_ns, part.gap)
            if block.stop >= stop:
                return


def _copy(
    blocks: Iterator[Block],
    data: BinaryIO,
    stored: SampleFormat,
    tuner: Tuner | None,
    center_hz: float | None,
) -> list[Meta]:
    """Write the samples, and return a capture for each unbroken stretch."""
    captures: list[Meta] = []
    expected = None
    for block in blocks:
        if block.start != expected or block.gap:
            if tuner and captures:
                data.write(_encoded(tuner.flush(), stored))
            index = block.start // (tuner.factor if tuner else 1)
            segment = Segment(0, 0, index, center_hz=center_hz, utc_ns=block.utc_ns)
            captures.append(capture(data.tell() // stored.size, segment))
        data.write(_encoded(tuner.push(block.samples[0], block.start) if tuner else block.samples[0], stored))
        expected = block.stop
    if tuner:
        data.write(_encoded(tuner.flush(), stored))
    return captures


def _encoded(samples: np.ndarray, stored: SampleFormat) -> bytes:
    """Decoding loses nothing, so undoing it gives the source's own bytes, whichever channels were picked."""
    parts = np.ascontiguousarray(samples)
    parts = parts.view(parts.real.dtype)
    if (full_scale := stored.full_scale) is not None:
        parts = np.rint(parts * full_scale + (full_scale if stored.kind == "u" else 0.0))
    order = ">" if stored.big_endian else "<"
    return parts.astype(f"{order}{stored.kind.replace('s', 'i')}{stored.bits // 8}").tobytes()


def _meta(signal: Signal, stored: SampleFormat, rate_hz: float, captures: list[Meta], length: int) -> Meta:
    center_hz = signal.center_hz or 0.0
    return {
        "global": {
            "core:version": "1.2.0",
            "core:datatype": datatype(stored),
            "core:sample_rate": rate_hz,
            "core:extensions": [{"name": EXTENSION, "version": "1.0.0", "optional": True}],
        },
        "captures": captures,
        "annotations": [
            {
                "core:sample_start": 0,
                "core:sample_count": length,
                "core:freq_lower_edge": center_hz + signal.low_hz,
                "core:freq_upper_edge": center_hz + signal.high_hz,
                "core:label": f"signal {signal.signal}",
                "core:comment": comment_on(signal),
                "core:generator": "order-tracker",
                f"{EXTENSION}:signal": signal,
            }
        ],
    }
