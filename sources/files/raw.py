"""Headerless files of samples."""

from typing import BinaryIO

from sources.block import Notify, Source, SourceError, SourceOptions
from sources.decode import sample_format
from sources.files.binary import BinaryFile, Layout, Segment, file_size, whole_frames
from sources.files.names import read_name


def open_raw(name: str, file: BinaryIO, options: SourceOptions, notify: Notify) -> Source:
    format = sample_format(options.format) if options.format else read_name(name).format
    if format is None:
        raise SourceError(
            f"unknown sample format: neither the bytes nor the name of {name} tell it; "
            "add --format (cf32, cs16, cs8, cu8, f32, s16, ...)"
        )
    channels = raw_channels(format.real, options)
    frames = whole_frames(name, file_size(file), format.size * channels, notify)
    return BinaryFile(name, file, Layout("raw", format, channels, [Segment(0, frames)], "file name"), options)


def raw_channels(real: bool, options: SourceOptions) -> int:
    """With --iq, real numbers alternate between I and Q."""
    return options.channels or (2 if options.iq and real else 1)
