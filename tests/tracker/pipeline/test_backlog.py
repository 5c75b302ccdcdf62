from threading import Thread

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from sources.block import Block
from tracker.pipeline.backlog import Backlog


def block(start, size, **fields):
    """Each sample's value is its index."""
    return Block(np.arange(start, start + size, dtype=float)[np.newaxis], start, **{"rate_hz": 1e3} | fields)


def drain(backlog, limit=10**6, hop=1):
    return [arrival.block for arrival in iter(lambda: backlog.take(limit, 0, hop), None)]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.integers(1, 300), st.integers(0, 400)), min_size=1), st.integers(1, 50))
def test_every_sample_is_taken_in_place_or_counted_as_dropped(moves, hop):
    backlog, start, taken = Backlog(max_wait_s=1e9, limit_bytes=5000), 0, []
    for size, limit in moves:
        backlog.put(block(start, size))
        start += size
        if limit > 200 and (arrival := backlog.take(limit - 200, 0, hop)):
            assert arrival.block.samples.shape[1] <= limit - 200
            taken.append(arrival.block)
    position = 0
    for each in taken:
        assert each.start == position or (each.start > position and each.start % hop == 0)
        position = each.start + each.samples.shape[1]
        np.testing.assert_array_equal(each.samples[0], np.arange(each.start, position))
    received, dropped, queued = backlog.intake()
    assert received == start == dropped + queued + sum(each.samples.shape[1] for each in taken)
    assert queued * 8 <= 5000


def test_blocks_are_joined_only_where_a_window_may_cross():
    backlog = Backlog()
    breaks = [
        block(30, 10),
        block(40, 10, gap=True),
        block(50, 10, rate_hz=2e3),
        block(60, 10, rate_hz=2e3, utc_ns=5),
    ]
    for each in [block(0, 10), block(10, 10), *breaks]:
        backlog.put(each)
    assert [(b.start, b.samples.size, b.gap, b.utc_ns) for b in drain(backlog)] == [
        (0, 20, False, None),
        (30, 10, False, None),
        (40, 10, True, None),
        (50, 10, False, None),
        (60, 10, False, 5),
    ]


def test_stale_blocks_go_but_their_restart_and_time_of_day_stay():
    backlog = Backlog(max_wait_s=-1)
    for each in [block(0, 10, gap=True, utc_ns=10**9), block(10, 10), block(20, 10)]:
        backlog.put(each)
    (kept,) = drain(backlog, hop=8)
    assert (kept.start, kept.gap, kept.utc_ns) == (24, True, 10**9 + 24 * 10**6)
    assert backlog.intake() == (30, 24, 0)


def test_a_lossless_backlog_holds_its_producer_up():
    backlog = Backlog(limit_bytes=1)

    def produce():
        for start in range(0, 500, 10):
            backlog.put(block(start, 10))
        backlog.close()

    Thread(target=produce).start()
    sizes = []
    while not backlog.exhausted:
        if arrival := backlog.take(1000, 1):
            sizes.append(arrival.block.samples.size)
    assert sizes == [10] * 50
