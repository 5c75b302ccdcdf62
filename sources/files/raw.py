"""Headerless files of samples."""

import re
from pathlib import PurePath
from typing import BinaryIO

from sources.block import Source, SourceError, SourceOptions
from sources.channels import raw_channels
from sources.decode import SampleFormat, sample_format
from sources.files.binary import BinaryFile, Layout, Segment, file_size, read_at, whole_frames
from sources.files.kinds import PORTAPACK, RAW_SUFFIXES, sibling
from sources.files.names import TYPE_WORD, read_name
from sources.log import log
from sources.sniff import format_advice, format_doubt, guess_format, wild_floats

_SNIFF_BYTES = 1 << 14


def open_raw(name: str, file: BinaryIO, options: SourceOptions) -> Source:
    format = sample_format(options.format) if options.format else read_name(name).format
    head = read_at(file, 0, _SNIFF_BYTES)
    if format is None:
        path = PurePath(name.lower())
        may_be_any = path.suffix in ("", *RAW_SUFFIXES) and not TYPE_WORD.search(path.name)
        hint = f"; it looks like {guess}" if may_be_any and (guess := guess_format(head)) else ""
        raise SourceError(
            f"unknown sample format: {name} has no header, and its name does not tell; "
            f"add --format (cf32, cs16, cs8, cu8, f32, s16, ...){hint}"
        )
    check_type(name, head, format, refuse=False)
    channels = raw_channels(format.real, options)
    frames = whole_frames(name, file_size(file), format.size * channels)
    settings = _portapack_settings(name)
    segment = Segment(0, frames, 0, settings.get(b"sample_rate"), settings.get(b"center_frequency"))
    return BinaryFile(name, file, Layout("raw", format, channels, [segment], "file name"), options)


def _portapack_settings(name: str) -> dict[bytes, float]:
    if not (name.lower().endswith(PORTAPACK) and (path := sibling(name, ".txt"))):
        return {}
    with open(path, "rb") as file:
        return {
            key: float(value) for key, value in re.findall(rb"(\w+) *= *([1-9]\d{0,14})\b", file.read(4096))
        }


def check_type(name: str, head: bytes, format: SampleFormat, refuse: bool) -> None:
    """Warn when the first bytes are plainly of another type; or `refuse` those that cannot be of this."""
    if wild_floats(head, format):
        problem = f"{name} does not hold {format.name} samples: {format_advice(head, format)}"
        if refuse:
            raise SourceError(problem)
        log.warning(problem)
    elif doubt := format_doubt(head, format):
        log.warning(f"{name}: {doubt}")
