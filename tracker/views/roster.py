"""One channel's signals and tracks: all that are live, and the ended ones that matter most."""

import heapq
from collections.abc import Callable, Iterable
from typing import Any, Generic

from tracker.results.live import Lived, key_of
from tracker.results.records import Signal, Track
from tracker.views.families import Families

_LATEST, _GREATEST = 600, 400


def importance(signal: Signal) -> tuple[bool, float]:
    return bool(signal.novel), signal.power


class Register(Generic[Lived]):
    """Records by id. Of those that have ended it keeps the latest, and the greatest by `rank`."""

    def __init__(self, rank: Callable[[Lived], Any]) -> None:
        self._rank: Callable[[Lived], Any] = rank
        self.live: dict[int, Lived] = {}
        self.ended: dict[int, Lived] = {}
        """In the order of their ending."""
        self.ended_count = 0

    def get(self, number: int | None) -> Lived | None:
        return None if number is None else self.live.get(number) or self.ended.get(number)

    def all(self) -> list[Lived]:
        return list((self.live | self.ended).values())

    def follow(self, record: Lived) -> None:
        if record.event == "end":
            self._end(record)
        else:
            self.live[key_of(record)[2]] = record

    def refresh(self, live: Iterable[Lived]) -> None:
        """Take in all that are live. Any other has ended unheard, and stays as it was last heard."""
        now = {key_of(record)[2]: record for record in live}
        for number in self.live.keys() - now.keys():
            self._end(self.live[number])
        self.live = now

    def _end(self, record: Lived) -> None:
        number = key_of(record)[2]
        self.ended_count += number not in self.ended
        self.ended[number] = record
        self.live.pop(number, None)
        if len(self.ended) > 2 * (_LATEST + _GREATEST):
            ended: dict[int, Lived] = self.ended
            kept = {
                *list(ended)[-_LATEST:],
                *heapq.nlargest(_GREATEST, ended, lambda n: self._rank(ended[n])),
            }
            self.ended = {number: record for number, record in ended.items() if number in kept}


class Roster:
    def __init__(self) -> None:
        self.signals: Register[Signal] = Register(importance)
        self.tracks: Register[Track] = Register(lambda track: track.peak_amplitude)
        self.families = Families()

    def follow(self, record: Track | Signal) -> None:
        if isinstance(record, Track):
            self.tracks.follow(record)
        else:
            self.signals.follow(record)
