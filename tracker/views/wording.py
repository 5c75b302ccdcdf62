"""Tables and figures as text, so that the terminal and the page say the same."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

from tracker.results.records import Counters, Signal
from tracker.views import units
from tracker.views.board import Board, Moment
from tracker.views.families import Family
from tracker.views.sightings import Sighting
from tracker.views.stream_facts import Stream

_MOST_RUNS = 4
_SWEEP_BINS = 2

Truth = Callable[[float], Sequence[tuple[float, float]]]
"""For a time in seconds, the frequency and amplitude of each tone that is really there."""


class Figure(NamedTuple):
    name: str
    value: str
    alarm: bool = False


def answer(moment: Moment, heard: Sequence[Sighting]) -> str:
    """How many signals and tones the window holds."""
    window = moment.window
    if window.order < 0:
        return "no shaft speed" if "shaft_unknown" in window.flags else "bad samples"
    signals = sum(each.signal is not None for each in heard)
    if not signals and not window.order:
        return "only noise"
    return f"{counted(signals, 'signal')}, {counted(window.order, 'tone')}"


def place(seen: Sighting, stream: Stream) -> str:
    """Where a signal is, in a few words."""
    if seen.kind == "wide":
        return f"{kind(seen.kind, seen.rise_db)}, {edges(seen.low_hz, seen.high_hz, stream)}"
    where = f"{stream.frequency(seen.freq_hz, stream.bin_hz / 10)} {stream.unit.name}"
    return f"harmonics of {where}" if seen.kind == "harmonic" else where


def frequency(seen: Sighting, stream: Stream) -> str:
    """With as many digits as it has earned."""
    usual_hz = stream.bin_hz / (1 if seen.kind == "wide" else 10)
    return stream.frequency(seen.freq_hz, seen.freq_std_hz if seen.freq_std_hz >= 0 else usual_hz)


def extent(low_hz: float, high_hz: float, rise_db: float | None, stream: Stream) -> str:
    """Of a wide signal, or of a level alarm."""
    if rise_db is not None:
        return f"{edges(low_hz, high_hz, stream)} is {rise_db:.1f} dB louder than usual"
    width = f", {units.prefixed(high_hz - low_hz, 'Hz')} wide" if stream.rate_known else ""
    return edges(low_hz, high_hz, stream) + width


def edges(low_hz: float, high_hz: float, stream: Stream) -> str:
    low, high = (stream.frequency(edge, stream.bin_hz) for edge in (low_hz, high_hz))
    return f"{low} to {high} {stream.unit.name}"


def span(moved: Signal | Family | None, stream: Stream) -> str:
    """The range of a tone or of a fundamental, if it sweeps."""
    is_sweep = moved and moved.high_hz - moved.low_hz > _SWEEP_BINS * stream.bin_hz
    return edges(moved.low_hz, moved.high_hz, stream) if moved and is_sweep else ""


def pitch(mean_hz: float, moved: Signal | Family | None, stream: Stream) -> str:
    """Its mean, or its range if it sweeps."""
    return span(moved, stream) or f"{stream.frequency(mean_hz, stream.bin_hz / 100)} {stream.unit.name}"


def kind(name: str, rise_db: float | None) -> str:
    """A level alarm is a wide signal only so that older readers take it."""
    return name if rise_db is None else f"level {rise_db:+.1f} dB"


def makeup(harmonics: Sequence[int], thd: float | None) -> str:
    """A family's members, and its THD if it has a first harmonic to measure that by."""
    return f"harmonics {runs(harmonics)}" + (f" · THD {units.three_digits(100 * thd)} %" if thd else "")


def amplitude(value: float) -> str:
    return f"{value:#.3g}".rstrip(".")


def runs(numbers: Sequence[int]) -> str:
    """1, 2, 3, 5 and 6 give "1-3, 5, 6". A long list ends in a count."""
    steps = groupby(enumerate(sorted(set(numbers))), lambda pair: pair[1] - pair[0])
    groups = [[str(number) for _, number in pairs] for _, pairs in steps]
    named, rest = (
        (groups, []) if len(groups) <= _MOST_RUNS + 1 else (groups[:_MOST_RUNS], groups[_MOST_RUNS:])
    )
    text = ", ".join(f"{group[0]}-{group[-1]}" if len(group) > 2 else ", ".join(group) for group in named)
    return f"{text} and {sum(map(len, rest))} more up to {max(numbers)}" if rest else text


def harmonic_name(number: int | None) -> str:
    return f"H{number}" if number else ""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def moment_name(moment: Moment) -> str:
    window, stream, _ = moment
    if not stream.rate_known:
        return f"sample {window.time_s:,.0f}"
    clock = units.time_unit(window.time_s)
    return f"{units.rounded(window.time_s, stream.window / stream.rate_hz / 2, clock)} {clock.name}"


def orders(moment: Moment, truth: Truth | None) -> list[Figure]:
    """The window's three orders, as far as they are known."""
    window = moment.window
    counts = {"order": window.order, "q1": window.q1, "WMDL": window.wmdl}
    if truth:
        counts["truth"] = len(truth(window.time_s))
    return [Figure(name, str(count)) for name, count in counts.items() if count >= 0]


def flags(moment: Moment) -> list[Figure]:
    """The window's flags. Those that a healthy run has too raise no alarm."""
    usual = "transient", "knee_uncertain", "rate_unknown"
    return [Figure(flag, "", flag not in usual) for flag in moment.window.flags]


def speed(samples_per_s: float, rate_hz: float | None) -> str:
    text = units.prefixed(samples_per_s, "S/s")
    if rate_hz and (ratio := samples_per_s / rate_hz):
        text += f" ({ratio:,.{1 if ratio < 10 else 0}f}x real time)"
    return text


def losses(counters: Counters) -> list[Figure]:
    """The counters of what was lost, each with an alarm if it is not zero."""
    lost = {"windows skipped": counters.windows_skipped, "gaps": counters.gaps}
    rarer = {
        "missing samples": counters.samples_missing,
        "windows at another rate": counters.windows_rate_mismatch,
        "records missed": counters.records_missed,
        "outputs failed": counters.outputs_failed,
    }
    lost |= {name: count for name, count in rarer.items() if count}
    return [Figure(name, f"{count:,}", count > 0) for name, count in lost.items()]


def loss_line(counters: Counters, failed: bool = False) -> str:
    """Of a run that has `failed`, the counters cannot tell that nothing was lost."""
    lost = ", ".join(f"{name} {value}" for name, value, alarm in losses(counters) if alarm)
    return lost or ("results may be missing" if failed else "no loss")


def board_speed(board: Board) -> str:
    streams = [channel.latest.stream for channel in list(board.channels.values())]
    rate_hz = streams[0].rate_hz if streams and streams[0].rate_known else None
    return "" if board.samples_per_s is None else speed(board.samples_per_s, rate_hz)


def signed(value: float) -> str:
    return f"{value:+.0f}" if 10 <= abs(value) < 1e7 else f"{value:+.2g}" if value else "0"


def spread(value: float) -> str:
    return f"{value:.0f}" if 10 <= value < 1e6 else f"{value:#.2g}"
