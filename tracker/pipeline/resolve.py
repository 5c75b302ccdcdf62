"""From the settings as a user gives them to the `Settings` of one stream."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sources.block import SourceError, StreamInfo
from tracker.pipeline.spans import parse_seconds, to_samples
from tracker.settings import MAX_WINDOW, MIN_WINDOW, Settings

WHOLE = "all"


def resolve_settings(info: StreamInfo, asked: Mapping[str, Any]) -> Settings:
    """Fill in every default. `window` and `hop` may be times such as "0.5s", and `window` may be "all".

    While the stream's length is unknown, "all" stands for the longest window there is.
    """
    values = {**asked, "sample_rate_hz": info.rate_hz}
    whole = values.get("window") == WHOLE
    if whole:
        values["window"] = None
    for name in ("window", "hop"):
        if values.get(name) is not None:
            values[name] = to_samples(name, values[name], info.rate_hz)
    settings = Settings(**values)
    if info.length is not None:
        settings = _fitted_to_length(settings, info, info.length, whole)
    elif whole:
        settings = replace(settings, window=MAX_WINDOW)
    return settings.for_stream(info.real, info.center_hz)


def without_tuning(asked: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that mean something before the stream's rate and centre are known."""
    return {name: value for name, value in asked.items() if name != "band" and not _is_time(value)}


def check_settings(asked: Mapping[str, Any]) -> None:
    """Refuse what could suit no stream, before anything is opened."""
    Settings(band=asked.get("band"))
    resolve_settings(StreamInfo("", "", "", real=False), without_tuning(asked))


def _is_time(value: Any) -> bool:
    return isinstance(value, str) and parse_seconds(value) is not None


def _fitted_to_length(settings: Settings, info: StreamInfo, length: int, whole: bool) -> Settings:
    if length < MIN_WINDOW:
        raise SourceError(
            f"{info.name} holds {length or 'no'} samples, and a window needs at least {MIN_WINDOW}: "
            "check the input and its --format"
        )
    if settings.window is not None and settings.window > length:
        raise SourceError(
            f"{info.name} holds {length:,} samples, fewer than the window of {settings.window:,}: "
            "give a shorter --window, or --window all"
        )
    if whole and length > MAX_WINDOW:
        raise SourceError(
            f"{info.name} is too long for --window all, which takes up to {MAX_WINDOW:,} samples: "
            "give a number of samples or a time"
        )
    default = settings.for_stream(None, info.center_hz).window
    return replace(settings, window=length) if whole or (default or 0) > length else settings
