"""Chooses among the arrays of a file, and streams them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO

import numpy as np

from sources.block import SourceError, SourceOptions, StreamInfo
from sources.channels import check_channels, distinct_labels, matching_channels
from sources.files.arrays.contents import Contents
from sources.files.arrays.library import refusing_damage
from sources.files.arrays.variable import Variable
from sources.files.binary import BLOCK_BYTES
from sources.files.column_source import Channel, ColumnSource
from sources.files.interleaving import mention_iq
from sources.files.timing import labels, stated_clock
from sources.files.timing.ramps import advances, counts_rows
from sources.files.timing.stretch import Rows
from sources.files.timing.time_axis import TimeColumn
from sources.log import log

_RATE = re.compile(r"(f_?s|sr|s?rate|sfreq|samp(le|ling)?_?(rate|freq(uency)?))(_?hz)?")
_TIMING = re.compile(_RATE.pattern + r"|dt|ts|t_?interval|samp(le|ling)_?(interval|period)")
"""A rate, or an interval."""
_CENTER = re.compile(r"(f_?c|(cent(er|re)|rx)_?freq(uency)?)(_?hz)?")
_START = re.compile(r"(start_?(time|date)|t_?0|t_?start)(_?(utc|s))?")
_HEAD_ROWS = 1 << 19


class ArrayFile(ColumnSource):
    """Its channels are the longest array, or the one picked, and all others on its clock. It owns `file`."""

    def __init__(self, name: str, file: BinaryIO, contents: Contents, options: SourceOptions) -> None:
        self._name, self._file, self._contents = name, file, contents
        with refusing_damage(name, contents.container):
            model, self._signals = self._choose(options.channel)
            segments = stated_clock.breaks(model.segments)
            self._time = model.axis if len(segments) < 2 else None
            column, head = None, Rows(np.empty((0, 0)))
            if self._time:
                column, head = self._time.time, Rows(next(self._rows(0))[1].values, _head(self._time))
        first = self._signals[0]
        info = StreamInfo(name, contents.container, first.format.name, first.format.real, length=first.frames)
        info.origins = dict.fromkeys(("format", "real", "channels"), "header")
        info.clip_level = first.format.clip_level if len({s.format for s in self._signals}) == 1 else None
        self._describe(info, self._channels_of_signals(), options)
        if len(starts_s := self._settings(_START, options.channel)) == 1:
            ((path, start_s),) = starts_s.items()
            if 1e9 < start_s < 4e9:  # since 1970, not since the start
                info.utc_ns, info.origins["utc_ns"] = round(start_s * 1e6) * 1000, f"variable {path}"
        if segments and segments[0].utc_ns:
            info.utc_ns, info.origins["utc_ns"] = segments[0].utc_ns, "header"

        timing = self._settings(_TIMING, options.channel)  # rates go first, as intervals are often rounded
        if column and column.unit_s:  # its times outrank another group's rate
            timing = {path: value for path, value in timing.items() if _shared_depth(path, model.name) >= 0}
        rates_hz = {
            f"variable {path}": value if _RATE.fullmatch(_key(path)) else stated_clock.rate_of(value)
            for path, value in sorted(timing.items(), key=lambda item: not _RATE.fullmatch(_key(item[0])))
        }
        stated = {"header": model.rate_hz} if model.rate_hz else rates_hz
        margin = max((segment.margin for segment in segments), default=0.0)
        self._set_timing(stated, margin, column, head, options)
        if len(segments) > 1:
            self._set_segments(segments)
        centers_hz = self._settings(_CENTER, options.channel)
        # For a real signal, `fc` is as a rule a carrier within it or a filter's corner.
        if len(set(centers_hz.values())) == 1 and not info.real:
            path, info.center_hz = next(iter(centers_hz.items()))
            info.origins["center_hz"] = f"variable {path}"
        if len(info.channels) == first.channels == 2 and info.real:
            mention_iq(name, options)

    def close(self) -> None:
        self._contents.close()
        self._file.close()

    def _rows(self, start: int) -> Iterator[tuple[int, Rows]]:
        step = max(BLOCK_BYTES // 8 // sum(signal.channels for signal in self._signals), 1024)
        variables = [*self._signals, self._time] if self._time else self._signals
        with refusing_damage(self._name, self._contents.container):
            for parts in zip(*(variable.read(start, step) for variable in variables), strict=True):
                arrays = list(parts)
                times = arrays.pop()[0].astype(float) if self._time else np.empty(0)
                yield start, Rows(arrays[0] if len(arrays) == 1 else np.concatenate(arrays), times)
                start += arrays[0].shape[1]

    def _choose(self, wanted: tuple[str, ...]) -> tuple[Variable, list[Variable]]:
        """The signal that sets the clock, and all that are read, each with its skew."""
        variables, unread = self._contents.variables, self._contents.unread
        signals = [variable for variable in variables if not variable.time]
        named = _named(signals, wanted)
        longest = max(named or signals, key=lambda variable: variable.frames, default=None)
        for path, (size, problem) in unread.items():
            if not longest or (size > longest.frames * longest.channels and not wanted):
                raise SourceError(f"{self._name}: {path} {problem}{', or give --channel' * bool(longest)}")
        if not longest:
            raise SourceError(f"{self._name} holds no numeric vector or matrix: save the samples as one")
        alike = [v for v in variables if (v.frames, v.rate_hz) == (longest.frames, longest.rate_hz)]
        check_channels(self._name, sum(variable.channels for variable in alike))
        axes = {v: replace(v, time=time) for v in alike if v not in named and (time := self._time_column(v))}
        if len(axes) == len(alike):  # a ramp on its own is a signal
            del axes[longest]
        timed = {v: replace(v, axis=v.axis or _nearest(v, [*axes.values()])) for v in alike if v not in axes}
        model = timed.get(longest) or next(iter(timed.values()))
        lags_s = {v: lag_s for v in timed if (lag_s := _lag_s(timed[v], model)) is not None}
        if any(variable not in lags_s for variable in named):
            raise SourceError(
                f"{self._name}: the channels picked differ in length or rate, or in their times; "
                "read each on its own"
            )
        others = [v.name for v in signals if (v.segments or v.axis or v in timed) and v not in lags_s | axes]
        if not wanted and (others := [*others, *unread]):
            log.warning(
                f"{self._name}: leaving out {', '.join(others[:8])}{', ...' * (len(others) > 8)}, "
                "of another rate, length, start or axis; --channel picks a signal among them"
            )
        return model, [replace(variable, skew_s=variable.skew_s + lags_s[variable]) for variable in lags_s]

    def _time_column(self, variable: Variable) -> TimeColumn | None:
        timed, numbered = labels.names_time(variable.label), labels.names_counter(variable.label)
        if variable.time or not (variable.format.real and variable.channels == 1 and (timed or numbered)):
            return variable.time
        values, label = next(variable.read(0, 4096))[0].astype(float), f"the variable {variable.name}"
        if not (timed and advances(values, 0.8)):
            return TimeColumn(label, counter=True) if counts_rows(values) else None
        unit_s = labels.axis_unit_s(variable.unit) if variable.unit else labels.named_unit_s(variable.label)
        if variable.unit and not unit_s:
            raise SourceError(f"{self._name}: {label} is in {variable.unit!r}: save the times in seconds")
        return TimeColumn(label, unit_s or (1.0 if variable.format.kind == "f" and values[0] < 4e9 else None))

    def _channels_of_signals(self) -> list[Channel]:
        columns = [(signal, k) for signal in self._signals for k in range(signal.channels)]
        titles = distinct_labels([each.name + f":{k}" * (each.channels > 1) for each, k in columns])
        return [
            Channel(titles[row], row, None if signal.format.real else row, signal.unit, signal.skew_s)
            for row, (signal, _) in enumerate(columns)
        ]

    def _settings(self, pattern: re.Pattern[str], wanted: tuple[str, ...]) -> dict[str, float]:
        """Scalars with such names: those that stand nearest to each signal, in its struct or above."""
        found = {
            path: value
            for path, value in self._contents.scalars.items()
            if pattern.fullmatch(_key(path)) and 1e-15 < value < 1e15
        }
        nearest: dict[str, float] = {}
        for signal in _named(self._signals, wanted) or self._signals:
            depths = {path: _shared_depth(path, signal.name) for path in found}
            deepest = max(depths.values(), default=0)
            nearest |= {path: found[path] for path in found if depths[path] == deepest}
        return nearest


def _named(variables: list[Variable], wanted: tuple[str, ...]) -> list[Variable]:
    """Those that --channel names beyond doubt. Its numbers count among the channels that are then read."""
    names, picked = [variable.name for variable in variables], []
    for name in wanted:
        if name in names or not name.isdecimal():
            rows = [row for row, variable in enumerate(variables) if name in (variable.name, variable.label)]
            rows = rows or matching_channels(names, re.sub(r":\d+$", "", name))
            picked += [variables[row] for row in rows if len(rows) == 1]
    return picked


def _key(path: str) -> str:
    return path.rpartition(".")[2].lower().replace(" ", "_")


def _shared_depth(path: str, signal: str) -> int:
    """How many groups hold both; -1 if the path belongs to something else."""
    groups = path.split(".")[:-1]
    return len(groups) if signal.split(".")[: len(groups)] == groups else -1


def _head(axis: Variable) -> np.ndarray:
    return next(axis.read(0, _HEAD_ROWS))[0].astype(float)


def _nearest(signal: Variable, axes: list[Variable]) -> Variable | None:
    """Times before row numbers; then those in its own group; then those named most like it."""

    def closeness(axis: Variable) -> tuple[bool, int, int]:
        shared_words = {*labels.words(axis.name)} & {*labels.words(signal.name)}
        return not (axis.time and axis.time.counter), _shared_depth(axis.name, signal.name), len(shared_words)

    return max(axes, key=closeness, default=None)


def _lag_s(signal: Variable, model: Variable) -> float | None:
    """How much later than the model it was sampled. None if that is long, or changes."""
    if model.rate_hz:
        own, common = (stated_clock.breaks(each.segments) for each in (signal, model))
        if [(each.row, each.rate_hz) for each in own] != [(each.row, each.rate_hz) for each in common]:
            return None
        lags_s = np.array([(a.start_ns - b.start_ns) / 1e9 for a, b in zip(own, common, strict=True)])
        return stated_clock.skew_s(lags_s, np.zeros(1), 1 / model.rate_hz)
    if signal.axis and model.axis and signal.axis is not model.axis:
        (own_ns, own_s), (common_ns, common_s) = _zero_and_seconds(signal.axis), _zero_and_seconds(model.axis)
        return stated_clock.skew_s((own_ns - common_ns) / 1e9 + own_s, common_s)
    return 0.0


def _zero_and_seconds(axis: Variable) -> tuple[int, np.ndarray]:
    assert axis.time
    return axis.time.zero_ns or 0, _head(axis) * (axis.time.unit_s or 1.0)
