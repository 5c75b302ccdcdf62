"""SigMF annotations: a box in time and frequency for each track and signal, in a new metadata file."""

import codecs
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import BinaryIO, Self

import msgspec
import numpy as np

from sources.files.binary import Segment
from tracker.results import Results
from tracker.results.columns import GAP, RETUNED, utc_ns_of
from tracker.results.decoding import decode
from tracker.results.live import OpenSignals, OpenTracks, key_of
from tracker.results.records import (
    End,
    Header,
    Signal,
    Status,
    Track,
    Window,
    decibels,
    window_length,
)
from tracker.storage.dataset import EXTENSION, Dataset, Meta, capture, comment_on
from tracker.storage.file_sink import FileSink, write_all

_BOX_BYTES = 900
_Box = tuple[int, msgspec.Raw]
"""An annotation's first sample, and its JSON."""


class AnnotationSink(FileSink):
    """A `.sigmf-meta` file. It is one sorted JSON document, so each `save` replaces it whole."""

    def __init__(self, path: str | Path, force: bool = False) -> None:
        super().__init__(path, force)
        self._headers: dict[str, Header] = {}
        self._open, self._open_signals = OpenTracks(), OpenSignals()
        self._ended: list[Track | Signal] = []
        self._boxes: list[_Box] = []
        """Of those that ended earlier."""
        self._stretches: dict[str, list[Window]] = defaultdict(list)
        """For each run, its first window and the first after each gap or retune: they tie time to samples."""

    @property
    def results_size(self) -> int:
        return _BOX_BYTES * (len(self._boxes) + len(self._ended))

    @property
    def _is_bare(self) -> bool:
        own = len(self._boxes) - len(self._dataset.meta["annotations"])
        return not (own or self._open.values() or self._open_signals.values())

    def start(self, header: Header) -> None:
        first = not self.started
        super().start(header)
        self._headers[header.run_id] = header
        if first:
            self._dataset = Dataset(header, self.path)
            self._boxes = list(map(_encoded, self._dataset.meta["annotations"]))
            if not self.may_hang:
                self._replace(self._document(), bare=True)

    def take_over(self, earlier: Self) -> None:
        self._open, earlier._open = earlier._open, OpenTracks()
        self._open_signals, earlier._open_signals = earlier._open_signals, OpenSignals()
        self._headers |= earlier._headers
        self._stretches.update({run_id: windows.copy() for run_id, windows in earlier._stretches.items()})

    def write(self, results: Results) -> None:
        openers = (results.flags & (GAP | RETUNED)) != 0
        for number, (run_id, _) in enumerate(results.streams):
            if not self._stretches[run_id]:
                openers[np.flatnonzero(results.stream == number)[:1]] = True
        for window in results[openers] if openers.any() else ():
            stretches = self._stretches[window.run_id]
            if not stretches or window.start_sample > stretches[-1].start_sample:
                stretches.append(window)
        self._ended += self._open.follow(results.track_records())
        self._ended += self._open_signals.follow(results.signal_records())

    def status(self, status: Status) -> None:
        self._open.refresh(status)
        self._open_signals.refresh(status)

    def checkpoint(self) -> Callable[[], None]:
        return partial(self._replace, self._document(), self._is_bare)

    def finish(self, end: End) -> None:
        self.settle()
        document = msgspec.json.format(self._document(), indent=2) + b"\n"
        (self.put if self.may_hang else self._replace)(document, bare=self._is_bare)
        super().finish(end)

    def _document(self) -> bytes:
        """With the live tracks as last heard. A listener can place no track before it has had a window."""
        header, meta = next(iter(self._headers.values())), self._dataset.meta.copy()
        if not meta["captures"] and meta["global"].get("core:metadata_only"):
            meta["captures"] = [_capture(header, w) for w in self._stretches[header.run_id]]
        # With no frequency at all, IQEngine draws no boxes.
        captures = meta["captures"] or [{"core:sample_start": 0}]
        meta["captures"] = [entry | {"core:frequency": entry.get("core:frequency", 0)} for entry in captures]
        still: list[Track | Signal] = [*self._open.values(), *self._open_signals.values()]
        ended, live = (
            self._annotations([record for record in records if self._stretches[record.run_id]])
            for records in (self._ended, still)
        )
        self._ended = [record for record in self._ended if not self._stretches[record.run_id]]
        self._boxes += ended
        meta["annotations"] = [box for _, box in sorted(self._boxes + live, key=itemgetter(0))]
        return msgspec.json.encode(meta)

    def _replace(self, document: bytes, bare: bool) -> None:
        with self.rewriting(bare) as draft:
            write_all(draft.fileno(), document)

    def _annotations(self, records: list[Track | Signal]) -> list[_Box]:
        """A tone signal shares its track's box."""
        signals = {key_of(record): record for record in records if isinstance(record, Signal)}
        boxes = []
        for track in (record for record in records if isinstance(record, Track)):
            boxes.append(self._annotation(track))
            signal = signals.get((track.run_id, track.channel, track.signal or 0))
            if signal and signal.kind == "tone":
                boxes[-1][f"{EXTENSION}:signal"] = signals.pop(key_of(signal))
        return list(map(_encoded, [*boxes, *map(self._annotation, signals.values())]))

    def _annotation(self, record: Track | Signal) -> Meta:
        header, stretches = self._headers.get(record.run_id), self._stretches[record.run_id]

        def stretch_at(time_s: float) -> Window:
            return stretches[max(bisect_right(stretches, time_s, key=lambda window: window.time_s) - 1, 0)]

        def window_start(time_s: float) -> int:
            opener = stretch_at(time_s)
            return self._dataset.position(
                max(opener.start_sample + round((time_s - opener.time_s) * opener.sample_rate_hz), 0)
            )

        opener = stretch_at(record.start_s)
        length, rate_hz = window_length(header, opener), opener.sample_rate_hz
        if isinstance(record, Track):
            low_hz, high_hz = _range_of(record)
            kind, middle_hz, end_s, inset_s = "track", (low_hz + high_hz) / 2, record.time_s, 0.0
            reach_hz = (high_hz - low_hz) / 2 + rate_hz / length
            comment = f"peak {decibels(record.peak_amplitude):z.1f} dB, SNR {record.peak_snr_db:z.1f} dB"
        else:
            kind, middle_hz, end_s = "signal", (record.low_hz + record.high_hz) / 2, record.end_s
            reach_hz = max((record.high_hz - record.low_hz) / 2, rate_hz / length)
            inset_s = (length - 1) / 2 / rate_hz if record.kind == "wide" else 0.0  # not windows' centres
            comment = comment_on(record)
        first = window_start(record.start_s + inset_s)
        # The box is for the samples as they are stored, which --swap-iq mirrored.
        mirrored = header and header.source.get("options", {}).get("swap_iq")
        middle_hz = (record.center_hz or 0.0) + middle_hz * (-1 if mirrored else 1)
        channel = "" if record.channel == "0" else f", channel {record.channel}"
        return {
            "core:sample_start": first,
            "core:sample_count": max(window_start(end_s - inset_s) + length - first, 1),
            "core:freq_lower_edge": middle_hz - reach_hz,
            "core:freq_upper_edge": middle_hz + reach_hz,
            "core:label": f"{kind} {key_of(record)[-1]}{channel}",
            "core:comment": comment,
            "core:generator": "order-tracker",
            f"{EXTENSION}:{kind}": record,
        }


def read(file: BinaryIO) -> tuple[Results, bool]:
    """The header, the tracks and the signals. It holds no windows."""
    meta = decode(file.read().removeprefix(codecs.BOM_UTF8), _Saved)
    records = [record for entry in meta.annotations for record in (entry.track, entry.signal) if record]
    return Results.from_records([meta.overall.header, *records]), False


class _Overall(msgspec.Struct):
    header: Header = msgspec.field(name=f"{EXTENSION}:header")


class _Annotation(msgspec.Struct):
    track: Track | None = msgspec.field(name=f"{EXTENSION}:track", default=None)
    signal: Signal | None = msgspec.field(name=f"{EXTENSION}:signal", default=None)


class _Saved(msgspec.Struct):
    overall: _Overall = msgspec.field(name="global")
    annotations: list[_Annotation] = []


def _encoded(annotation: Meta) -> _Box:
    return annotation.get("core:sample_start", 0), msgspec.Raw(msgspec.json.encode(annotation))


def _capture(header: Header, window: Window) -> Meta:
    """For a source with no file to describe, the capture that begins with this window."""
    utc_ns = None
    if window.utc is not None:
        centre_ns = utc_ns_of([window.utc]).item()
        utc_ns = centre_ns - round((window_length(header, window) - 1) / 2 / window.sample_rate_hz * 1e9)
    start = window.start_sample
    return capture(start, Segment(0, 0, start, center_hz=window.center_hz, utc_ns=utc_ns))


def _range_of(track: Track) -> tuple[float, float]:
    """`listen` may hear a station whose records lack the range: then that of its straight line."""
    if track.low_hz is not None and track.high_hz is not None:
        return track.low_hz, track.high_hz
    swept_hz = abs(track.drift_hz_per_s) * (track.time_s - track.start_s)
    reach_hz = max(swept_hz / 2, abs(track.freq_hz - track.mean_freq_hz))
    return track.mean_freq_hz - reach_hz, track.mean_freq_hz + reach_hz
