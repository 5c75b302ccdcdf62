"""The flags that several commands share, and what they turn into. Nothing heavy is imported here."""

from __future__ import annotations

import argparse
import dataclasses
import math
import re
from typing import TYPE_CHECKING, Any

from tracker.settings import (
    CRITERIA,
    DEFAULT_MAX_LAG_S,
    DEFAULT_REVOLUTIONS,
    DEFAULT_SAMPLES_PER_REV,
    DEFAULT_WINDOW,
    DEMODULATIONS,
    LEVEL_NOVEL_DB,
    LINE_NOVEL_DB,
    TACHO_KEYWORDS,
    Settings,
    with_tacho,
)

if TYPE_CHECKING:
    from sources.block import Keys, SourceOptions

_PREFIXES = {"": 1.0, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9}


def hertz(text: str) -> float:
    """A frequency or a rate, as 2.4e6, 2.4M or 2.4MHz."""
    try:
        number, prefix = re.fullmatch(r"(.*?)\s*([kKMG]?)(?i:hz|sps|s/s)?", text).groups()  # type: ignore[union-attr]
        value = float(number) * _PREFIXES[prefix]
    except (ValueError, AttributeError):
        value = math.nan
    if not math.isfinite(value):
        raise argparse.ArgumentTypeError(f"{text!r} is not a frequency: write it as 2.4e6, 2.4M or 250k")
    return float(f"{value:.15g}")  # 433.92M is 433920000 exactly


def rate(text: str) -> float:
    if (value := hertz(text)) <= 0:
        raise argparse.ArgumentTypeError(f"a rate is above 0, not {text}")
    return value


def band(text: str) -> tuple[float, float]:
    low, colon, high = text.partition(":")
    if not colon:
        raise argparse.ArgumentTypeError(f"{text!r} is not a band: write it as --band=-5k:20k")
    return hertz(low), hertz(high)


def seconds(text: str) -> float:
    """A time, as 0.5, 0.5s or 500ms."""
    from tracker.pipeline.spans import parse_seconds

    value = parse_seconds(text if text[-1:].isalpha() else text + "s")
    if value is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not a time: write it as 0.5, 0.5s or 500ms")
    return value


def seconds_or_all(text: str) -> float | str:
    return text if text == "all" else seconds(text)


def stretch(text: str) -> tuple[float, float]:
    from tracker.pipeline.spans import parse_stretch

    try:
        return parse_stretch(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a count: give a whole number from 1 up")
    return int(text)


def port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port: give a number up to 65535")
    return int(text)


def add_source_options(parser: argparse.ArgumentParser) -> None:
    """How to read the samples. Each flag is stored under the name of its `SourceOptions` field."""
    add = parser.add_argument_group(
        "input (these win over a header, which wins over a file name)"
    ).add_argument
    add("--rate", dest="rate_hz", type=rate, metavar="HZ", help="sample rate, as 2.4e6 or 2.4M")
    add("--center", dest="center_hz", type=hertz, metavar="HZ", help="the radio frequency at 0 Hz")
    add(
        "--format",
        metavar="TYPE",
        help="sample type of raw input: cf32, cf64, cs16, cs8, cu8, f32, f64, s16, ..., or text "
        "(a socket or pipe is assumed to carry cf32)",
    )
    add("--channels", type=count, metavar="N", help="how many channels raw input interleaves")
    add(
        "--channel",
        action="append",
        metavar="NAME",
        help="keep only this channel, by name or number (repeatable)",
    )
    add("--iq", action="store_true", help="read two real channels as I and Q")
    add("--swap-iq", action="store_true", help="mend a mirrored spectrum")
    add(
        "--settle", dest="settle_s", type=seconds, metavar="DURATION", help="skip this long after each retune"
    )


def add_time_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--time",
        dest="time_s",
        type=stretch,
        metavar="FROM:TO",
        help="only this stretch of a file, as 10:20, 90s:2min or 1h:",
    )


def add_live_options(parser: argparse.ArgumentParser) -> None:
    """How to reach a live source. Each flag is stored under the name of its `SourceOptions` field."""
    add = parser.add_argument_group("live input").add_argument
    add(
        "--socket",
        choices=("sub", "pull", "req"),
        default="sub",
        help="ZeroMQ socket that faces a PUB, PUSH or REP sender (default: sub)",
    )
    add("--bind", action="store_true", help="bind the input socket instead of connecting it")
    add("--topic", metavar="KEY", help="the filter key of a GNU Radio PUB sink")
    add("--gain", dest="gain_db", type=float, metavar="DB", help="rtl_tcp tuner gain (default: the server's)")
    add("--ppm", type=int, metavar="N", help="rtl_tcp frequency correction")


def add_curve_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(
        "encryption of ZeroMQ sockets (`ordertrack keys` makes the keys)"
    ).add_argument
    add("--curve-key", metavar="FILE", help="our own NAME.key_secret")
    add(
        "--curve-allow",
        action="append",
        default=[],
        metavar="PATH",
        help="for sockets that bind: a client's .key, or a folder of them (repeatable)",
    )
    add("--curve-server", metavar="FILE", help="for sockets that connect: the other side's .key")


def check_curve_use(args: argparse.Namespace, *, binds: bool, connects: bool) -> None:
    """Refuse keys that no socket would use: their user believes that something is encrypted."""
    if args.curve_allow and not binds:
        raise ValueError(
            "--curve-allow is for a socket that binds, and none does: did you mean --curve-server?"
        )
    if args.curve_server and not connects:
        raise ValueError(
            "--curve-server is for a socket that connects, and none does: did you mean --curve-allow?"
        )


def curve_keys(args: argparse.Namespace) -> Keys | None:
    """The keys that the --curve flags name, if the command has them and any were given."""
    if not any(getattr(args, name, None) for name in ("curve_key", "curve_allow", "curve_server")):
        return None
    from sources.wire.curve import load_keys

    return load_keys(args.curve_key, args.curve_allow, args.curve_server)


def source_options(args: argparse.Namespace, **overrides: Any) -> SourceOptions:
    """The `SourceOptions` fields that stand in `args`, unless overridden."""
    from sources.block import SourceOptions

    given = _given(args, [field.name for field in dataclasses.fields(SourceOptions)])
    fields: dict[str, Any] = {key: tuple(v) if isinstance(v, list) else v for key, v in given.items()}
    if keys := curve_keys(args):
        fields["keys"] = keys
    return SourceOptions(**fields | overrides)


def add_tracking_options(parser: argparse.ArgumentParser) -> None:
    """What to count. Each flag is stored under the name of its `Tracker` keyword."""
    add, usual = parser.add_argument_group("tracking").add_argument, Settings()
    add(
        "--window",
        metavar="SIZE",
        help=f"samples, a time such as 0.5s, all, or auto (default: auto for a file, else {DEFAULT_WINDOW})",
    )
    add("--hop", metavar="SIZE", help="step between windows, in samples or time (default: half a window)")
    add(
        "--band",
        type=band,
        metavar="LOW:HIGH",
        help="count only here: offsets, or RF when the centre is known, as --band=-5k:20k",
    )
    add(
        "--demod",
        choices=DEMODULATIONS,
        help="track the envelope (am) or the instantaneous frequency (fm), of --band if it is given",
    )
    add(
        "--criterion",
        metavar="RULE",
        help=f"the rule that sets the order: {', '.join(CRITERIA)} (default: {usual.criterion})",
    )
    add(
        "--false-alarm",
        type=float,
        metavar="P",
        help=f"chance per window that auto counts a tone that is not there (default: {usual.false_alarm})",
    )
    add("--max-order", type=int, metavar="Q", help="most tones in a window (default: from the window)")
    add("--full-ladder", action="store_true", help="fit up to --max-order steady tones, and report all rules")
    add("--ignore-dc", action="store_true", help="do not count a tone at 0 Hz")
    add("--min-snr", dest="min_snr_db", type=float, metavar="DB", help="drop tones below this SNR")
    add(
        "--dynamic-range",
        dest="dynamic_range_db",
        type=float,
        metavar="DB",
        help="drop tones this far below the strongest, and raise no alarm this far below the usual power",
    )
    add(
        "--min-duration",
        dest="min_duration_s",
        type=seconds,
        metavar="TIME",
        help="announce a track only once it has lasted this long",
    )
    add(
        "--hold",
        dest="hold_s",
        type=seconds,
        metavar="TIME",
        help="the longest pause within one track or signal (default: suits each one)",
    )
    add(
        "--learn",
        dest="learn_s",
        type=seconds_or_all,
        metavar="TIME",
        help="take this first stretch, or all, as usual; then mark what is new or louder as novel",
    )
    add(
        "--novel-db",
        type=float,
        metavar="DB",
        help=f"the rise that is novel (default: {LINE_NOVEL_DB:g} for lines, {LEVEL_NOVEL_DB:g} for levels)",
    )
    add("--baseline", metavar="FILE", help="with --learn, save what is usual here; alone, read it")


def add_tacho_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("shaft orders").add_argument
    add(
        "--tacho",
        metavar="CHANNEL",
        help="the channel that tells the shaft's speed. --window and --hop may then be in revolutions "
        f"(default: {DEFAULT_REVOLUTIONS}rev)",
    )
    add("--rpm-per-unit", type=float, metavar="X", help="it holds the speed: its value times X is the rpm")
    add("--pulses-per-rev", type=float, metavar="N", help="it holds N pulses for each revolution")
    add(
        "--samples-per-rev",
        type=count,
        metavar="N",
        help=f"orders up to 0.4 N are found (default: {DEFAULT_SAMPLES_PER_REV})",
    )


def add_pace_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("pace").add_argument
    add("--windows", type=count, metavar="COUNT", help="end after this many windows of each channel")
    add("--realtime", action="store_true", help="replay a recording at its own speed")
    add(
        "--max-lag",
        type=seconds,
        metavar="TIME",
        help="on a live source, skip windows rather than fall further behind "
        f"(default: {DEFAULT_MAX_LAG_S}s, or four hops or a window if that is longer)",
    )


def tracking_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The `Tracker` keywords that the user gave, for `tracker.pipeline.resolve.resolve_settings`."""
    return with_tacho(
        _given(args, [*(field.name for field in dataclasses.fields(Settings)), *TACHO_KEYWORDS])
    )


def _given(args: argparse.Namespace, names: list[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(args, name, None)) is not None}
