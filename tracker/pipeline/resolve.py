"""From the settings as a user gives them to the `Settings` of one stream."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sources.block import SourceError, StreamInfo
from tracker.pipeline.spans import parse_revolutions, parse_seconds, to_samples
from tracker.settings import (
    DEFAULT_REVOLUTIONS,
    DEFAULT_SAMPLES_PER_REV,
    MAX_WINDOW,
    MIN_WINDOW,
    Revolutions,
    Settings,
)

WHOLE, AUTO = "all", "auto"
_SPANS = ("window", "hop")


def resolve_settings(info: StreamInfo, asked: Mapping[str, Any]) -> Settings:
    """Fill in every default. `window` and `hop` may be times such as "0.5s", and `window` may be "all".

    While the stream's length is unknown, "all" stands for the longest window there is. "auto" stands for
    the default: `auto_window.py` puts its choice in that place.
    """
    values = {**asked, "sample_rate_hz": info.rate_hz}
    values.pop("tacho", None)
    if size := revolutions(asked):  # the settings then count resampled samples
        values |= {"window": size.samples, "hop": max(round(size.hop * size.samples_per_rev), 1)}
        return Settings(**values).for_stream(info.real, info.center_hz)
    whole = values.get("window") == WHOLE
    if whole or values.get("window") == AUTO:
        values["window"] = None
    for name in _SPANS:
        if values.get(name) is not None:
            values[name] = to_samples(name, values[name], info.rate_hz)
    settings = Settings(**values)
    if info.length is not None:
        settings = _fitted_to_length(settings, info, info.length, whole)
    elif info.first_length is not None and settings.window is None:
        settings = _fitted_to_length(settings, info, info.first_length, whole)
    elif whole:
        settings = replace(settings, window=MAX_WINDOW)
    return settings.for_stream(info.real, info.center_hz)


def revolutions(asked: Mapping[str, Any]) -> Revolutions | None:
    """The window and the hop, if they are in revolutions. With a tachometer that is the default."""
    if (tacho := asked.get("tacho")) is None:
        return None
    given = asked.get("window")
    is_default = given in (None, AUTO) and not asked.get("demod")
    window = DEFAULT_REVOLUTIONS if is_default else parse_revolutions(given)
    if window is None:
        if tacho.samples_per_rev:
            raise ValueError("--samples-per-rev needs a window in revolutions, such as 32rev")
        return None
    if asked.get("demod"):
        raise ValueError(
            "--demod needs a --window in time or samples; --tacho still gives each tone its order"
        )
    if asked.get("baseline") is not None:
        raise ValueError("a --baseline file is in hertz: give a --window in time, or --learn alone")
    hop = window / 2 if asked.get("hop") is None else parse_revolutions(asked["hop"])
    if hop is None:
        raise ValueError(
            f"the window is {window:g}rev, so give the hop in revolutions too, as {window / 2:g}rev"
        )
    size = Revolutions(float(window), hop, tacho.samples_per_rev or DEFAULT_SAMPLES_PER_REV)
    if not (MIN_WINDOW <= size.samples <= MAX_WINDOW and hop * size.samples_per_rev >= 1):
        raise ValueError(
            f"at {size.samples_per_rev} samples a revolution, a window of {window:g}rev must hold "
            f"{MIN_WINDOW} to {MAX_WINDOW:,} samples, and a hop of {hop:g}rev at least one"
        )
    return size


def resolve_beside_iq(info: StreamInfo, asked: Mapping[str, Any]) -> Settings:
    """The settings for the `real_channels` of a complex stream: the same windows, with fewer tones."""
    try:
        return resolve_settings(replace(info, real=True), asked)
    except ValueError as error:
        raise ValueError(
            f"{error}, as the channel {info.real_channels[0]!r} is real; --channel picks others"
        ) from None


def without_tuning(asked: Mapping[str, Any], rate_hz: float | None = None) -> dict[str, Any]:
    """The settings that can be judged before a stream has told its centre, and perhaps its rate."""
    unknown = {"band", *(name for name in _SPANS if rate_hz is None and _is_time(asked.get(name)))}
    if "window" in unknown or (asked.get("band") and asked.get("window") in (None, AUTO)):
        unknown.add("max_order")  # its limit follows from the window
    return {name: value for name, value in asked.items() if name not in unknown}


def check_settings(asked: Mapping[str, Any]) -> None:
    """Refuse what could suit no stream, before anything is opened."""
    Settings(**{name: value for name, value in asked.items() if name not in (*_SPANS, "tacho")})
    if not revolutions(asked):
        timeless = {name: value for name, value in without_tuning(asked).items() if name != "tacho"}
        resolve_settings(StreamInfo("", "", "", real=False), timeless)


def _is_time(value: Any) -> bool:
    return isinstance(value, str) and parse_seconds(value) is not None


def _fitted_to_length(settings: Settings, info: StreamInfo, length: int, whole: bool) -> Settings:
    name = info.name if info.first_length is None else f"the first readable file of {info.name}"
    if length < MIN_WINDOW:
        raise SourceError(
            f"{name} holds {length or 'no'} samples, and a window needs at least {MIN_WINDOW}: "
            "check the input and its --format"
        )
    if settings.window is not None and settings.window > length:
        raise SourceError(
            f"{name} holds {length:,} samples, fewer than the window of {settings.window:,}: "
            "give a shorter --window, or --window all"
        )
    if whole and length > MAX_WINDOW:
        raise SourceError(
            f"{name} is too long for --window all, which takes up to {MAX_WINDOW:,} samples: "
            "give a number of samples or a time"
        )
    default = settings.for_stream(info.real, info.center_hz).window
    return replace(settings, window=length) if whole or (default or 0) > length else settings
