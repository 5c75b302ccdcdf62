"""Whether a live sender is there, with one line for the user each time that changes."""

import time
from collections import deque

from sources.wire.notices import Notices

STALL_S = 2.0
"""A silence this long is a stall, unless the sender makes a habit of such pauses."""
_EVENTS_PER_MINUTE = 120


class Presence:
    """Told of each wait, arrival and loss, by a reader of any kind of source."""

    def __init__(self, name: str, notices: Notices) -> None:
        self._name = name
        self._notices = notices
        self._receiving = False
        self._ever_heard = False
        self._hinted = False
        self._silence_s = 0.0
        self._pauses_s: deque[float] = deque([0.0], maxlen=16)
        self._looked_at: float | None = None
        self.expected_pause_s = 0.0
        """How long the last message lasts, where that is known."""

    def waited(self, seconds: float, hint: str) -> None:
        """Nothing came for this much longer. `hint` says what to check."""
        self._silence_s += seconds
        usual_s = max(self.expected_pause_s, *self._pauses_s) if self._receiving else 0.0
        if not self._hinted and self._silence_s > max(STALL_S, 3 * usual_s):
            self._hinted = True
            if self._receiving:
                self._say(f"{self._name} has stalled; waiting for it")
            else:
                self._say(f"nothing from {self._name}: {hint}")

    def heard(self) -> bool:
        """Something came. True if it ends a stall."""
        stalled = self._receiving and self._hinted
        if self._receiving:
            self._pauses_s.append(self._silence_s)
        if stalled or not self._receiving:
            self._say(f"receiving from {self._name}{' again' * self._ever_heard}")
        self._receiving = self._ever_heard = True
        self._hinted, self._silence_s = False, 0.0
        return stalled

    def lost(self, cause: str) -> None:
        if self._receiving:
            self._receiving, self._hinted, self._silence_s = False, False, 0.0
            self._say(f"lost {self._name}: {cause}")

    def neglected(self) -> bool:
        """Whether the reader was frozen or held up since it last asked. If so, the sender counts as lost.

        A live sender drops, unmarked, what its reader has no room for: the backlog cannot be trusted.
        """
        since, self._looked_at = self._looked_at, time.monotonic()
        if since is None or self._looked_at - since < STALL_S:
            return False
        self.lost("it went unread for so long that it may have dropped samples; reconnecting")
        return True

    def _say(self, line: str) -> None:
        self._notices.say(line, _EVENTS_PER_MINUTE)
