"""Named columns of numbers as a source: what tables and files of arrays have in common."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from threading import Event
from typing import NamedTuple

import numpy as np

from sources.block import Block, Source, SourceError, SourceOptions, StreamInfo
from sources.channels import check_channels, pick_channels, without_unit
from sources.files.timing import stated_clock
from sources.files.timing.stretch import Rows, Stretch
from sources.files.timing.time_axis import TimeAxis, TimeColumn
from sources.log import log

_BLOCK_ROWS = 1 << 16
_PARTS = {
    "i": "q",
    "re": "im",
    "real": "imag|imaginary",
    "in-phase": "quadrature",
    "inphase": "quadrature",
    "in_phase": "quadrature",
}
_I_PART = re.compile(rf"(?<![a-z])({'|'.join(_PARTS)})(?![a-z])", re.IGNORECASE)
_SAME_RATE = 0.005
"""Rates closer than this are one, rounded differently."""
_CRYSTAL = 1e-5
"""A sample clock errs by this share anyway."""


class Channel(NamedTuple):
    label: str
    i: int
    """Its column."""
    q: int | None = None
    """The column of its imaginary part: `i` again if that column is complex."""
    unit: str = ""
    skew_s: float = 0.0


class ColumnSource(Source):
    """A subclass describes its columns to `_describe`, and gives their rows through `_rows`."""

    _axis: TimeAxis | None
    _segments: Sequence[stated_clock.Segment] = ()
    _lacks_rows = False

    @abstractmethod
    def _rows(self, start: int) -> Iterator[tuple[int, Rows]]:
        """Chunks of rows, each with the number of its first row, from row `start` or any before it."""

    def _describe(self, info: StreamInfo, channels: Sequence[Channel], options: SourceOptions) -> None:
        """Set `info`, with its channels and their kinds."""
        self.info, self._axis = info, None
        check_channels(info.name, len(channels))
        if not options.iq:
            channels = pair_iq(channels)
        self._channels = channels
        info.channels = tuple(channel.label for channel in channels)
        picked = [channels[row] for row in pick_channels(info.channels, options.channel)]
        real = tuple(channel.label for channel in picked if channel.q is None)
        info.real = len(real) == len(picked)
        info.real_channels = () if info.real else real
        info.skews_s = {channel.label: channel.skew_s for channel in picked if channel.skew_s}

    def _set_timing(
        self,
        stated: Mapping[str, float],
        margin: float,
        column: TimeColumn | None,
        head: Rows,
        options: SourceOptions,
    ) -> None:
        """Take the rate from those `stated`, by where each stands, or else from the `head` of a time column.

        `info.length` must be the number of rows, if that is known. `margin` is that of a `Segment`.
        """
        info, given_hz = self.info, options.rate_hz
        timed = column is not None and head.times.size > 1
        if stated and max(stated.values()) > (1 + _SAME_RATE) * min(stated.values()):
            rates = ", ".join(f"{rate_hz:.7g} Hz by {origin}" for origin, rate_hz in stated.items())
            if given_hz is None and not (timed and column and column.unit_s):
                raise SourceError(f"{info.name} states several rates ({rates}): give the right one as --rate")
            if given_hz is None:
                log.warning(f"{info.name} states several rates ({rates}); going by its times")
        elif stated:
            info.origins["rate_hz"], info.rate_hz = next(iter(stated.items()))
        if column and timed:
            self._follow_column(column, head, given_hz, margin)
        if margin > _CRYSTAL and given_hz is None and info.origins.get("rate_hz") != "time column":
            log.warning(
                f"{info.name} states a rounded interval: {info.rate_hz:.7g} Hz is uncertain by "
                f"{100 * margin:.2g} %, as is every frequency; give --rate if you know it"
            )

    def _set_segments(self, segments: Sequence[stated_clock.Segment]) -> None:
        self._segments, info = segments, self.info
        info.length = info.length and info.length + sum(max(each.lost, 0) for each in segments)
        if len(rates := dict.fromkeys(f"{each.rate_hz:.7g}" for each in segments)) > 1:
            log.warning(f"{info.name} has the rates {', '.join(rates)} Hz; windows restart at each change")

    def _follow_column(self, column: TimeColumn, head: Rows, given_hz: float | None, margin: float) -> None:
        info = self.info
        self._axis = axis = TimeAxis(info.name, column, head, given_hz or info.rate_hz)
        if info.length == head.times.size:
            stretches = axis.stretches([Rows(np.empty((0, info.length)), head.times)])
            info.length = sum(stretch.lost + stretch.values.shape[1] for stretch in stretches)
            self._lacks_rows = info.length > head.times.size
        else:
            info.length, info.estimated_length = None, info.length
        if axis.utc_ns is not None:
            info.utc_ns, info.origins["utc_ns"] = axis.utc_ns, "time column"
        if axis.rate_hz is None:
            return
        if info.rate_hz is None or abs(axis.rate_hz / info.rate_hz - 1) < 1.01 * margin:
            info.rate_hz, info.origins["rate_hz"] = axis.rate_hz, "time column"
            if axis.column.unit_s is None and given_hz is None:
                log.warning(
                    f"{info.name}: {column.label} gives {info.rate_hz:.7g} rows per unit of time, "
                    "so frequencies are in cycles per that unit; if it is not the second, --rate gives Hz"
                )
        elif axis.column.unit_s and given_hz is None and abs(axis.rate_hz / info.rate_hz - 1) > _SAME_RATE:
            log.warning(
                f"{info.name}: using the stated {info.rate_hz:.7g} Hz, though {column.label} gives "
                f"{axis.rate_hz:.7g}; --rate overrules both"
            )

    def blocks(self, stop: Event, start: int = 0) -> Iterator[Block]:
        chunks = self._rows(0 if self._axis or self._segments else start)
        index, first = next(chunks, (0, None))
        if first is None:
            return
        rows = chain([first], (rows for _, rows in chunks))
        stretches = self._axis.stretches(rows) if self._axis else (Stretch(each.values) for each in rows)
        for stretch in stated_clock.stretches(self._segments, rows) if self._segments else stretches:
            index += stretch.lost
            count = stretch.values.shape[1]
            for begin in range(max(start - index, 0), count, _BLOCK_ROWS):
                if stop.is_set():
                    return
                samples = np.ascontiguousarray(self._samples(stretch.values[:, begin : begin + _BLOCK_ROWS]))
                utc_ns, gap = (None, False) if begin else (stretch.utc_ns, stretch.gap)
                yield Block(samples, index + begin, stretch.rate_hz, utc_ns=utc_ns, gap=gap)
            index += count

    def outline(self) -> list[Block] | None:
        return [] if self._lacks_rows or self._segments else None

    def _samples(self, values: np.ndarray) -> np.ndarray:
        """A real stream has no IQ channel picked, so the loss of their Q does not matter."""
        dtype = values.real.dtype if self.info.real else np.result_type(values, np.complex64)
        if dtype == values.dtype and [channel.i for channel in self._channels] == list(range(len(values))):
            return values
        samples = np.empty((len(self._channels), values.shape[1]), dtype)
        for row, channel in zip(samples, self._channels, strict=True):
            row[:] = values[channel.i].real if self.info.real else values[channel.i]
            if not self.info.real and channel.q not in (None, channel.i):
                row.imag = values[channel.q].real
        return samples


def pair_iq(channels: Sequence[Channel]) -> list[Channel]:
    """Join neighbours named like `I`, `Q` or `rx1_real`, `rx1_imag` into complex channels."""
    paired: list[Channel] = []
    rest = list(channels)
    while rest:
        first = rest.pop(0)
        if rest and first.q is None and rest[0].q is None and _are_alike(first, rest[0]):
            for i, q in ((first, rest[0]), (rest[0], first)):
                if stem := _shared_stem(without_unit(i.label) or i.label, without_unit(q.label) or q.label):
                    taken = any(stem == other.label for other in (*paired, *rest))
                    first = i._replace(label=f"{i.label} + j {q.label}" if taken else stem, q=q.i)
                    del rest[0]
                    break
        paired.append(first)
    return paired


def _are_alike(one: Channel, other: Channel) -> bool:
    """A current `I` in A and a reactive power `Q` in var are not the parts of one signal."""
    units = {each.label.removeprefix(without_unit(each.label)).strip() or each.unit for each in (one, other)}
    return len(units - {""}) < 2 and one.skew_s == other.skew_s


def _shared_stem(i_label: str, q_label: str) -> str | None:
    for part in _I_PART.finditer(i_label):
        before, after = i_label[: part.start()], i_label[part.end() :]
        q_pattern = f"{re.escape(before)}(?:{_PARTS.get(part[1].lower())}){re.escape(after)}"
        if re.fullmatch(q_pattern, q_label, re.IGNORECASE):
            stem = (before + after).strip(" _-.:")
            return stem if stem and not stem.isdigit() else f"IQ{stem}"
    return None
