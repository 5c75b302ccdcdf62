"""The signals or the tracks of a run that are worth listing at its end, kept in bounded memory."""

import heapq
from collections.abc import Callable
from typing import Any, Generic

import numpy as np

from tracker.results.live import Live, Lived, key_of
from tracker.results.records import Signal, Track, decibels, power_db
from tracker.views import units

LISTED = 20
KEPT = 400
"""Far more, since which are too faint to list is known only at the end."""


def level_db(record: Track | Signal) -> float:
    """For comparing records of one kind and channel."""
    return decibels(record.peak_amplitude) if isinstance(record, Track) else power_db(record.power)


def length_s(record: Track | Signal) -> float:
    return (record.time_s if isinstance(record, Track) else record.end_s) - record.start_s


class Leaders(Generic[Lived]):
    """The live records, and of the ended ones the first by `rank` and the strongest."""

    def __init__(self, live: Live[Lived], rank: Callable[[Lived], Any]) -> None:
        self.live: Live[Lived] = live
        self._rank: Callable[[Lived], Any] = rank
        self.ended: list[Lived] = []
        self.count = 0

    def keep(self, ended: list[Lived]) -> None:
        self.count += len(ended)
        self.ended += ended
        if len(self.ended) > 2 * KEPT:
            kept = (heapq.nlargest(KEPT // 2, self.ended, key) for key in (self._rank, level_db))
            self.ended = list({key_of(each): each for part in kept for each in part}.values())

    def sifted(self) -> tuple[list[Lived], list[Lived]]:
        """By rank: those that get a row, and the rest."""
        ranked: list[Lived] = sorted(self.ended, key=self._rank, reverse=True)
        levels_db, lengths_s = np.array([*map(level_db, ranked)]), np.array([*map(length_s, ranked)])
        is_listed = np.array([bool(getattr(each, "novel", False)) for each in ranked], bool)
        for channel in {each.channel for each in ranked}:  # each may have its own unit
            own = np.array([each.channel == channel for each in ranked])
            is_listed[own] |= ~units.folded(levels_db[own], lengths_s[own])
        is_listed &= is_listed.cumsum() <= LISTED
        listed, rest = ([ranked[i] for i in np.flatnonzero(mask)] for mask in (is_listed, ~is_listed))
        return listed, rest
