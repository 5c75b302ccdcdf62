"""Numbers a live stream's samples, and follows its gaps and its radio's tags."""

import time
from typing import Any

from sources.block import Block
from sources.decode import Decoder
from sources.wire.notices import Notices
from sources.wire.tags import as_number, as_time_ns

MAX_HOLE = 2**34
"""Samples. A longer jump is a sender's new count or clock, not a measure of what was lost."""
RATE_WAIT_S = 0.3
"""How long a subscriber that missed the opening tags waits for them to be repeated."""
_YEAR_2000_NS = 946_684_800 * 10**9
"""A radio whose clock was never set counts from power-on, which is no date."""


class Timeline:
    """Takes bytes and the events between them, in order; gives blocks, each as long as it can be."""

    def __init__(
        self, decoder: Decoder, notices: Notices, user_rate_hz: float | None = None, live: bool = False
    ) -> None:
        self._live = live
        self._held_until = 0.0
        self._decoder = decoder
        self._notices = notices
        self._user_rate_hz = user_rate_hz
        self._blocks: list[Block] = []
        self._pieces: list[bytes] = []
        self._index = 0
        self._discard = 0
        self._gap = False
        self._tagged_rate_hz: float | None = None
        self._center_hz: float | None = None
        self._utc_ns: int | None = None
        self._clock: tuple[int, int] | None = None
        """A sample's index, and the radio's time for it."""

    @property
    def rate_hz(self) -> float | None:
        return self._user_rate_hz or self._tagged_rate_hz

    def add(self, data: bytes) -> None:
        if self._discard:
            data, self._discard = data[self._discard :], max(0, self._discard - len(data))
        self._pieces.append(data)

    def take(self) -> list[Block]:
        self._cut()
        if self._held_until and time.monotonic() < self._held_until:
            return []
        blocks, self._blocks, self._held_until = self._blocks, [], 0.0
        return blocks

    def joined_late(self) -> None:
        """If the rate comes soon, begin there, so that no windows are in cycles per sample."""
        if self._live and not (self.rate_hz or self._index or self._pieces):
            self._held_until = time.monotonic() + RATE_WAIT_S

    def gap(self) -> None:
        """Samples may be missing here, but the bytes go on from where they were."""
        self._cut()
        self._gap = self._index > 0
        self._clock = None

    def realign(self, position: int = 0, lost: int | None = None) -> None:
        """The next byte is number `position` of its stream, and `lost` bytes, if known, never came."""
        self._cut()
        frame = self._decoder.frame_size
        discard = -position % frame
        missing = None if lost is None else (self._decoder.pending - self._discard + lost + discard) // frame
        if missing is None or not 0 < missing < MAX_HOLE:
            self.gap()
        else:
            self._index += missing
        self._decoder.reset()
        self._discard = discard

    def apply_tags(self, tags: dict[str, Any]) -> None:
        """Take the tags of the next sample."""
        self._cut()
        rate_hz, center_hz = as_number(tags.get("rx_rate")), as_number(tags.get("rx_freq"))
        time_ns = as_time_ns(tags.get("rx_time"))
        if rate_hz and self._held_until:
            self._blocks, self._index, self._held_until = [], 0, 0.0
            self._gap, self._clock = False, None
        if time_ns is not None and self._clock and self.rate_hz:
            # The clock may keep either rate: a tag is stale after a filter, and the flag may be a correction.
            elapsed_s, counted = (time_ns - self._clock[1]) / 1e9, self._index - self._clock[0]
            late = round(elapsed_s * self.rate_hz) - counted
            if late and round(elapsed_s * (self._tagged_rate_hz or self.rate_hz)) != counted:
                self._notices.say(
                    "the radio's rx_time jumped: it overflowed, or the rate is wrong (see --rate)"
                )
                if 0 < late < MAX_HOLE:
                    self._index += late
                else:
                    self.gap()
        elif (
            rate_hz
            and center_hz is not None
            and (rate_hz, center_hz) == (self._tagged_rate_hz, self._center_hz)
        ):
            # Without a clock, this is all that a radio says of an overflow.
            if not self._gap:
                self._notices.say("the radio repeated rx_rate and rx_freq, as it does after an overflow")
            self.gap()
        if (now_ns := self._now_ns() if time_ns is None else time_ns) is not None:
            self._clock = self._index, now_ns
        if time_ns is not None and time_ns > _YEAR_2000_NS:
            self._utc_ns = time_ns
        if rate_hz is not None and rate_hz > 0:
            self._tagged_rate_hz = rate_hz
        if center_hz is not None:
            self._center_hz = center_hz

    def _now_ns(self) -> int | None:
        if self._clock is None or not self.rate_hz:
            return None
        index, time_ns = self._clock
        return time_ns + round((self._index - index) * 1e9 / self.rate_hz)

    def _cut(self) -> None:
        if not self._pieces:
            return
        samples = self._decoder.decode(b"".join(self._pieces))
        self._pieces.clear()
        if samples.size:
            self._blocks.append(
                Block(samples, self._index, self._tagged_rate_hz, self._center_hz, self._utc_ns, self._gap)
            )
            self._index += samples.shape[1]
            self._gap, self._utc_ns = False, None
