import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sources.wire import pmt

VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**64 - 1)
    | st.floats(allow_nan=False)
    | st.complex_numbers(allow_nan=False)
    | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.lists(inner, min_size=1, max_size=4).map(tuple)
        | st.dictionaries(st.text(max_size=4), inner, min_size=1, max_size=4)
    ),
    max_leaves=12,
)


@settings(derandomize=True, deadline=None)
@given(VALUES)
def test_values_come_back_and_every_prefix_is_cut_off(value):
    data = pmt.encode(value)
    assert pmt.decode(b"xx" + data + b"yy", 2) == (value, 2 + len(data))
    for size in range(len(data)):
        with pytest.raises(pmt.Truncated):
            pmt.decode(data[:size])


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.integers(0, 14), max_size=40).map(bytes))
def test_any_bytes_give_a_value_or_our_error(data):
    try:
        _, end = pmt.decode(data)
    except pmt.PmtError:
        return
    assert 0 < end <= len(data)


def test_known_bytes():
    assert pmt.encode(()) == bytes.fromhex("08 00000000")
    assert pmt.encode({"k": 2}) == bytes.fromhex("09 07 0200016b 0300000002 06")
    assert pmt.encode([True, False]) == bytes.fromhex("08 00000002 00 01")
    assert pmt.decode(bytes.fromhex("07 07 0200016b 0300000002 06"))[0] == {"k": 2}  # as 3.8 wrote it


@pytest.mark.parametrize("code", "BbHhIiQqfdFD")
def test_uniform_vectors(code):
    values = np.arange(5).astype(code)
    np.testing.assert_array_equal(pmt.decode(pmt.encode(values))[0], values, strict=True)


def test_a_long_dict_is_not_deep():
    entries = {str(k): k for k in range(2000)}
    assert pmt.decode(pmt.encode(entries))[0] == entries


def test_a_long_symbol_is_cut_between_characters():
    assert pmt.decode(pmt.encode("€" * 1000))[0] == "€" * 341


@pytest.mark.parametrize(
    "data, words",
    [
        (b"\x08\0\0\0\x01" * 1000, "nested"),
        (b"\x07" * 1000, "nested"),
        (b"\x08\xff\xff\xff\xff" + b"\x06" * 200_000, "more than"),
        (b"\x0a\x0b\xff\xff\xff\xff\x01\0", "cut off"),
        (b"\x0a\x0c\0\0\0\0\0", "uniform"),
        (b"{", "not a PMT"),
    ],
    ids=range(6),
)
def test_bounds(data, words):
    with pytest.raises(pmt.PmtError, match=words):
        pmt.decode(data)
