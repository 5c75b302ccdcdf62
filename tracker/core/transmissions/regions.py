"""Marks the cells that stand over the floor, and puts a box round each region of them, for cutting."""

from tracker.core.jit.compile import entry, kernel
from tracker.core.transmissions.cutting import Cutter, push_box
from tracker.core.transmissions.tuning import ON

_ROUNDS = 2
"""A box is cut in frequency and then in time, and each shorter part once more."""
_UNCLAIMED = -1


@kernel
def _set_levels(cutter: Cutter) -> None:
    floor = cutter.floor
    for t in range(len(cutter.level)):
        level, cells, gain = cutter.level[t], cutter.cells[t], cutter.gain[t]
        for b in range(len(level)):
            level[b] = cells[b] / (gain * floor[b])
        for k in range(len(cutter.lines)):  # or a spur would cut every packet in two
            low, high = cutter.lines[k, 0], cutter.lines[k, 1]
            for b in range(low, high if low and high < len(level) else low):
                level[b] = max(level[b], min(level[low - 1], level[high]))


@kernel
def _mark(cutter: Cutter) -> int:
    """Those are on whose mean over three cells by three bins is. Return how many."""
    level, sums, width, count = cutter.level, cutter.spare, len(cutter.floor), 0
    for t in range(len(level)):
        before, now, after, on = (
            level[max(t - 1, 0)],
            level[t],
            level[min(t + 1, len(level) - 1)],
            cutter.on[t],
        )
        for b in range(width):
            sums[b + 1] = before[b] + now[b] + after[b]
        sums[0], sums[width + 1] = sums[1], sums[width]
        for b in range(width):
            on[b] = sums[b] + sums[b + 1] + sums[b + 2] > 9 * ON
            count += on[b]
    return count


@kernel
def _claim_region(cutter: Cutter, first: int, start: int) -> None:
    """Number the runs of bins that are joined to this cell, which is in the region's first row."""
    regions, seeds, region, left = cutter.regions, cutter.seeds, cutter.box_count + 1, 1
    seeds[0, 0], seeds[0, 1] = first, start
    stop, low, high = first, start, start
    while left:
        left -= 1
        t, start, end = seeds[left, 0], seeds[left, 1], seeds[left, 1]
        row = regions[t]
        if row[start] != _UNCLAIMED:
            continue
        while start and row[start - 1] == _UNCLAIMED:
            row[start - 1], start = region, start - 1
        while end < len(row) and row[end] == _UNCLAIMED:
            row[end], end = region, end + 1
        stop, low, high = max(stop, t + 1), min(low, start), max(high, end)
        for near in range(t - 1 if t else 1, min(t + 2, len(regions)), 2):
            beside, was_in = regions[near][start:end], False
            for b in range(end - start):
                if beside[b] == _UNCLAIMED and not was_in:
                    seeds[left, 0], seeds[left, 1], left = near, start + b, left + 1
                was_in = beside[b] == _UNCLAIMED
    push_box(cutter, first, stop, low, high, region, _ROUNDS)


@entry
def find_regions(cutter: Cutter) -> None:
    """A region is cells that are on and touch, or are two cells apart in time."""
    _set_levels(cutter)
    if _mark(cutter) < 4:
        return
    on, regions = cutter.on, cutter.regions
    for t in range(len(on)):
        before, now, after, row = on[max(t - 1, 0)], on[t], on[min(t + 1, len(on) - 1)], regions[t]
        for b in range(len(row)):
            row[b] = _UNCLAIMED * (before[b] | now[b] | after[b])
    for t in range(len(on)):
        now, row = on[t], regions[t]
        for b in range(len(row)):
            if row[b] == _UNCLAIMED:
                _claim_region(cutter, t, b)
        for b in range(len(row)):
            row[b] *= now[b]
