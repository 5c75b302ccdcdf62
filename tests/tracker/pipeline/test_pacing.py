import time

import numpy as np
import pytest

from sources.block import Block
from tracker.pipeline.pacing import paced, stamped


def block(start, size=100, **fields):
    return Block(np.zeros((1, size)), start, 1e3, **fields)


def test_each_piece_is_due_when_its_last_sample_would_have_come(monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda: 0.0)
    waits = []

    class Stop:
        wait = waits.append

    pieces = list(paced([block(0, 50, gap=True), block(50, 10)], Stop))
    assert [(piece.start, piece.gap) for piece in pieces] == [
        (0, True),
        (20, False),
        (40, False),
        (50, False),
    ]
    assert waits == pytest.approx([0.02, 0.04, 0.05, 0.06])


def test_live_samples_get_the_system_time_until_their_source_tells_its_own(monkeypatch):
    clock = iter(round(seconds * 1e9) for seconds in (10.1, 10.25, 10.9, 13.0))
    monkeypatch.setattr(time, "time_ns", lambda: next(clock))
    blocks = [
        block(0),
        block(100),
        block(200, gap=True),
        block(300),
        block(400, utc_ns=7),
        block(500, gap=True),
    ]
    assert [each.utc_ns for each in stamped(blocks)] == [10**10, None, 108 * 10**8, 129 * 10**8, 7, None]
