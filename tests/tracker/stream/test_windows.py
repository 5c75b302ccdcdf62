import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tracker.stream.windows import PIECE, WindowCutter, as_samples


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    window=st.sampled_from([8, 100, 5000, 70_000]),
    hop=st.sampled_from([97, 100, 4096, 150_000]),
    pushes=st.lists(st.tuples(st.integers(0, PIECE), st.sampled_from([0, 0, 0, 1, 777])), max_size=12),
)
def test_windows_and_counts_match_a_plain_loop(window, hop, pushes):
    cutter, position, stretches, found = WindowCutter(window, hop, True, 0), 0, [[0, 0]], []
    for length, jump in pushes:
        if jump:
            position += jump
            cutter.reset(position)
            stretches.append([position, position])
        span, start, count = cutter.cut(np.arange(position, position + length))
        if count:
            np.testing.assert_array_equal(span, start + np.arange((count - 1) * hop + window))
            found += range(start, start + count * hop, hop)
        stretches[-1][1] = position = position + length

    starts = [range(first, stop - window + 1, hop) for first, stop in stretches]
    assert found == [start for each in starts for start in each]
    covered = np.zeros(position, bool)
    for start in found:
        covered[start : start + window] = True
    pending = np.count_nonzero(~covered[stretches[-1][0] + len(starts[-1]) * hop :])
    received = sum(length for length, _ in pushes)
    assert cutter.counts == (covered.sum(), received - covered.sum() - pending, pending)


def test_an_array_is_not_copied():
    strided = np.zeros((100, 3), np.int16)[:, 1:2]
    assert np.shares_memory(as_samples(strided), strided)


def test_masked_samples_are_bad_samples():
    np.testing.assert_array_equal(as_samples(np.ma.masked_equal([1, 2, 3], 2)), [1, np.nan, 3])


@pytest.mark.parametrize(
    ("samples", "cause"),
    [(b"\x01\x02", "frombuffer"), (["a"], "numbers"), ([1, None], "NaN"), (np.zeros((9, 2)), "one channel")],
)
def test_what_is_not_one_channel_of_numbers_is_refused(samples, cause):
    with pytest.raises(ValueError, match=cause):
        as_samples(samples)


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_untyped_bytes_are_refused(kind):
    with pytest.raises(ValueError, match="frombuffer"):
        as_samples(kind(np.ones(64, "f4").tobytes()))


def test_a_typed_buffer_is_taken():
    assert as_samples(memoryview(np.ones(64, "f4"))).tolist() == [1] * 64
