"""Several recordings as one stream, with a gap between each and the next."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from threading import Event

from sources.block import Block, Source, SourceError, StreamInfo
from sources.files import is_recording
from sources.log import held_back, log

_MOST_COUNTED = 1 << 24


def recordings_in(names: Sequence[str]) -> list[str]:
    """The files in the order given, and for a folder its recordings in the order of their names."""
    return [path for name in names for path in (_listed(name) if os.path.isdir(name) else [name])]


def _listed(folder: str) -> list[str]:
    def refuse(error: OSError) -> None:
        raise SourceError(f"cannot list {error.filename}: {error.strerror}")

    paths: list[str] = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        paths += filter(is_recording, (os.path.join(parent, name) for name in names))
    if not paths:
        raise SourceError(f"{folder} holds no recordings: name files of an unknown type one by one")
    return sorted(paths, key=_numbers_by_value)


def _numbers_by_value(path: str) -> list[str | int]:
    """So that `run_9` comes before `run_10`."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", path))]


class History(Source):
    """Opens each file only when its turn comes, and passes over those that cannot be read.

    The first that can names the channels.
    """

    def __init__(self, paths: Sequence[str], open_one: Callable[[str], Source]) -> None:
        self.paths, self._open_one = paths, open_one
        self._said: set[str] = set()
        for path in paths:  # now, not after hours of work
            if path == "-" or (os.path.exists(path) and not os.path.isfile(path)):
                raise SourceError(f"{path} is no file: only recordings can be joined into one history")
            if not os.path.exists(path):
                open_one(path).close()  # it may be a sheet, or a SigMF pair's stem
        self._first, length = self._first_readable()
        self.info = replace(
            self._first,
            name=f"{paths[0]} to {Path(paths[-1]).name} ({len(paths):,} files)",
            length=None,
            estimated_length=length * len(paths),
            first_length=length,
        )

    def blocks(self, stop: Event, start: int = 0) -> Iterator[Block]:
        offset = 0
        for path in self.paths:
            if stop.is_set():
                return
            base = offset
            for info, block in self._read(path, stop):
                utc_ns, gap = block.utc_ns, block.gap
                if offset == base:  # the file's first
                    rows, gap = self._rows(info), base > 0
                    if utc_ns is None and info.utc_ns is not None and block.rate_hz:
                        utc_ns = info.utc_ns + round(1e9 * block.start / block.rate_hz)
                offset, samples = base + block.stop, block.samples[rows]
                yield Block(samples, base + block.start, block.rate_hz, block.center_hz, utc_ns, gap)

    def _first_readable(self) -> tuple[StreamInfo, int]:
        """With its length. If there is none, the first file's fault is likely that of all."""
        errors = []
        for path in self.paths:
            try:
                with self._open(path) as source:
                    return source.info, source.info.length or _counted(source)
            except SourceError as error:
                errors.append(error)
        raise errors[0]

    def _read(self, path: str, stop: Event) -> Iterator[tuple[StreamInfo, Block]]:
        lost = path
        try:
            with self._open(path) as source:
                for block in source.blocks(stop):
                    yield source.info, block
                    lost = f"the rest of {path}"
        except SourceError as error:
            log.warning(f"going on without {lost}: {error}")

    def _open(self, path: str) -> Source:
        """What is to be said of every file is said of the first alone."""
        with held_back() as lines:
            source = self._open_one(path)
        for line in lines:
            if (gist := line.replace(source.info.name, "")) not in self._said:
                self._said.add(gist)
                log.warning(line)
        return source

    def _rows(self, info: StreamInfo) -> list[int] | slice:
        """The file's channels in the history's order: by name, or else by position."""
        if _described(info) != _described(self.info):
            raise SourceError(
                f"{info.name} has {_described(info)}, but {self._first.name} has {_described(self.info)}: "
                "give files of one kind, or pick their channels with --channel and their rate with --rate"
            )
        if info.channels != self.info.channels and set(info.channels) == set(self.info.channels):
            return list(map(info.channels.index, self.info.channels))
        return slice(None)


def _described(info: StreamInfo) -> str:
    count = len(info.channels)
    rate = " and no sample rate" * (info.rate_hz is None)
    return f"{count} {'real' if info.real else 'complex'} channel{'s' * (count > 1)}{rate}"


def _counted(source: Source) -> int:
    """The length of a file that does not state it, unless that is more than any window holds."""
    length = 0
    for block in source.blocks(Event()):
        if (length := block.stop) > _MOST_COUNTED:
            return max(source.info.estimated_length or 0, length)
    return length
