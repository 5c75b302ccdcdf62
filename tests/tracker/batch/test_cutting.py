from threading import Event

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sources.block import Block, Source, StreamInfo
from tracker import Results, Settings
from tracker.batch import cutting, tasks
from tracker.batch.cutting import Segment, cut
from tracker.batch.job import Recipe

STRETCH = st.fixed_dictionaries(
    {
        "length": st.sampled_from([1, 7, 100, 333, 1001]),
        "jump": st.sampled_from([0, 0, 1, 50]),
        "rate_hz": st.sampled_from([1e3, 1e3, 4e3]),
        "center_hz": st.sampled_from([1e6, 1e6, 2e6]),
        "utc_ns": st.sampled_from([None, 10**18, 11 * 10**17]),
        "gap": st.sampled_from([False, False, True]),
    }
)


class Stretches(Source):
    """Silence in two channels, with whatever gaps, retunes and time stamps it is given."""

    def __init__(self, stretches):
        self._blocks, position = [], 0
        for stretch in map(dict, stretches):
            start = position + stretch.pop("jump")
            position = start + (length := stretch.pop("length"))
            self._blocks.append(Block(np.zeros((2, length), complex), start, **stretch))
        first = self._blocks[0]
        self.info = StreamInfo("", "", "", False, ("a", "b"), first.rate_hz, first.center_hz, length=position)

    def outline(self):
        return self._blocks

    def blocks(self, stop: Event, start=0):
        for block in self._blocks:
            if block.start >= start:
                yield block
            elif (samples := block.samples[:, start - block.start :]).size:
                yield Block(samples, start, block.rate_hz, block.center_hz)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    stretches=st.lists(STRETCH, min_size=1, max_size=7).filter(
        lambda each: any(s["length"] > 8 for s in each)
    ),
    hop=st.sampled_from([3, 8]),
    size=st.sampled_from([150, 400]),
)
def test_segments_give_the_windows_of_one_run(stretches, hop, size):
    recipe = Recipe(settings={"window": 8, "hop": hop})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tasks, "open_source", lambda *_: Stretches(stretches))
        patch.setattr(cutting, "_LEAD_IN_LENGTHS", 2)  # so that it begins at all sorts of places
        patch.setattr(cutting, "_LEAD_IN_STRETCHES", 0)
        whole, _ = tasks.fit_segment("", recipe, "run", Segment())
        segments, _ = tasks.plan_segments("", recipe, str(size))
        joined = Results.concatenate(tasks.fit_segment("", recipe, "run", each)[0] for each in segments)
    for name in ("stream", "window_index", "start_sample", "time_s", "center_hz", "utc_ns", "flags"):
        np.testing.assert_array_equal(joined.windows[name], whole.windows[name], err_msg=name)


@pytest.mark.parametrize("window", [16, 1024, 65536])
def test_by_default_the_lead_in_costs_little(window):
    filled = Settings(window=window).for_stream()
    length = 10**5 * max(window, 256)
    segments = cut([Block(np.empty((0, length)), 0)], filled, 1, None)
    assert len(segments) > 8
    assert sum(each.stop - each.read_from for each in segments) < 1.04 * length
    assert cut([Block(np.empty((0, 100 * window)), 0)], filled, 1, None) == [Segment()]
