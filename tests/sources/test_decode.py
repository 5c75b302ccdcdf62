import itertools
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sources.block import SourceError
from sources.decode import Decoder, sample_format
from tests.sources.files.reading import seeded

NAMES = [
    f"{domain}{type}{order}"
    for domain, type, order in itertools.product(
        ("", "c"), ("f32", "f64", "s8", "s16", "s24", "s32", "u8", "u16", "u32"), ("", "_be")
    )
]


def one_number(data, format):
    """The slow twin of the decoder."""
    if format.kind == "f":
        return struct.unpack("<>"[format.big_endian] + {32: "f", 64: "d"}[format.bits], data)[0]
    count = int.from_bytes(data, "big" if format.big_endian else "little", signed=format.kind == "s")
    return count / 2 ** (format.bits - 1) if format.kind == "s" else 2 * count / (2**format.bits - 1) - 1


@seeded(200)
@given(st.sampled_from(NAMES), st.integers(1, 3), st.lists(st.binary(max_size=40), min_size=1, max_size=6))
def test_any_cutting_of_the_bytes_gives_the_same_samples(name, channels, pieces):
    format, data = sample_format(name), b"".join(pieces)
    decoder = Decoder(format, channels)
    samples = np.concatenate([decoder.decode(piece) for piece in pieces], axis=1)
    assert decoder.pending == len(data) % (format.size * channels)
    assert samples.shape[0] == channels and np.isrealobj(samples) == format.real
    width = format.bits // 8
    starts = range(0, len(data) - decoder.pending, width)
    expected = [one_number(data[k : k + width], format) for k in starts]
    np.testing.assert_allclose(samples.T.copy().view(samples.real.dtype).ravel(), expected, rtol=2e-7)


@pytest.mark.parametrize(
    "dtype, name", [("u1", "u8"), ("i1", "s8"), ("<i2", "s16"), ("<u2", "u16"), ("<i4", "s32")]
)
def test_only_the_rails_reach_the_clip_level(dtype, name):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    format = sample_format(name)
    samples = Decoder(format).decode(np.array([low, low + 2, high - 1, high], dtype))[0]
    assert list(np.abs(samples) >= format.clip_level) == [True, False, False, True]


def test_samples_do_not_share_the_callers_buffer():
    buffer = bytearray(struct.pack("<ff", 1, 2))
    samples = Decoder(sample_format("cf32")).decode(buffer)
    buffer[:] = bytes(8)
    assert samples.tolist() == [[1 + 2j]] and samples.flags.writeable


@pytest.mark.parametrize(
    "alias, name",
    [("CF32", "cf32"), ("ci16_le", "cs16"), ("ru16_be", "u16_be"), ("complex16u", "cu8"), ("sc16", "cs16")],
)
def test_aliases(alias, name):
    assert sample_format(alias).name == name


@pytest.mark.parametrize("name", ["cf8", "s12", "", "wav"])
def test_an_unknown_name_lists_the_usual_ones(name):
    with pytest.raises(SourceError, match="cu8"):
        sample_format(name)
