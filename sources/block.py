"""What every source gives: a description of its stream, then blocks of samples."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from threading import Event
from typing import Any, Self

import numpy as np


class SourceError(ValueError):
    """Input that cannot be read. The message is one line that names the cause and the cure."""


@dataclass(frozen=True, slots=True)
class Keys:
    """Our CURVE key pair and the keys that we trust, in Z85.

    Sockets that bind are encrypted when there are `allowed` clients; those that connect, given a `server`.
    """

    public: bytes
    secret: bytes = field(repr=False)
    allowed: frozenset[bytes] = frozenset()
    server: bytes | None = None

    def encrypts(self, *, bind: bool) -> bool:
        return bool(self.allowed if bind else self.server)


class Unavailable(SourceError):
    """Something that cannot be had now, but may be later: a name, an address, a port or room on a disk."""


@dataclass(frozen=True, slots=True)
class SourceOptions:
    """What the user said about a source. These win over its header, which wins over its name."""

    format: str | None = None
    rate_hz: float | None = None
    center_hz: float | None = None
    channels: int | None = None
    """How many channels a headerless stream interleaves."""
    channel: tuple[str, ...] = ()
    """The channels to keep, by name or number; all of them when empty."""
    channels_known: bool = False
    """The user has shown in another way what the channels are, so none need be asked about."""
    iq: bool = False
    swap_iq: bool = False
    settle_s: float | None = None
    """How long after a retune the samples are not to be trusted."""
    time_s: tuple[float, float] | None = None
    """The only stretch of a recording that is wanted."""
    socket: str = "sub"
    bind: bool = False
    topic: str = ""
    """The key of one stream on a PUB socket."""
    keys: Keys | None = None
    gain_db: float | None = None
    ppm: int | None = None
    """The error of an RTL-SDR's crystal."""


@dataclass(slots=True)
class StreamInfo:
    """A stream as it begins. Blocks carry later changes of rate and centre."""

    name: str
    container: str
    format: str
    real: bool
    channels: tuple[str, ...] = ("0",)
    rate_hz: float | None = None
    center_hz: float | None = None
    utc_ns: int | None = None
    """When sample 0 was taken, in nanoseconds since 1970."""
    length: int | None = None
    """Samples per channel, those lost in gaps included, when known exactly."""
    estimated_length: int | None = None
    """For showing progress through a file whose length is known only once it has been read."""
    clip_level: float | None = None
    """A real or imaginary part this large sits on the converter's rail."""
    origins: dict[str, str] = field(default_factory=dict)
    """Where each field above came from: "flag", "header", "file name", "assumed", ..."""
    options: dict[str, Any] = field(default_factory=dict)
    """The `SourceOptions` that the user set and that change the samples, so that they can be read again."""
    real_channels: tuple[str, ...] = ()
    """Real channels beside complex ones, as a table may have. Their imaginary part is 0 and means nothing."""
    skews_s: dict[str, float] = field(default_factory=dict)
    """The channels that were sampled later than the stream's clock says, and by how much."""
    first_length: int | None = None
    """Of the first of several files that are read as one. A default window must fit in it."""


@dataclass(frozen=True, slots=True)
class Block:
    """Consecutive samples. No gap or retune lies inside a block."""

    samples: np.ndarray
    """[channel, n], floating point, real or complex. NaN marks a bad sample."""
    start: int
    """Stream index of the first sample. It never goes back; a jump forward is a gap of known length."""
    rate_hz: float | None = None
    center_hz: float | None = None
    utc_ns: int | None = None
    """When the first sample was taken, if the source has just learned it."""
    gap: bool = False
    """An unknown number of samples was lost just before."""

    @property
    def stop(self) -> int:
        """Stream index of the sample after its last."""
        return self.start + int(self.samples.shape[1])


class Source(ABC):
    """An open input. Whoever opens it closes it."""

    info: StreamInfo
    live: bool = False
    """True when the sender cannot be slowed down, so that a slow reader has to skip."""

    @abstractmethod
    def blocks(self, stop: Event, start: int = 0) -> Iterator[Block]:
        """Yield blocks until the input ends or `stop` is set, which is noticed within 0.1 s.

        A file begins at the first sample whose stream index is `start` or more; other sources ignore it.
        """

    def outline(self) -> list[Block] | None:
        """A block for each unbroken stretch, with its length but no channels; None if seeking is slow.

        Empty if the stretches show only to one who reads from the top.
        """
        return None

    def close(self) -> None:  # noqa: B027 (a source may hold nothing open)
        """Release files and sockets."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()
