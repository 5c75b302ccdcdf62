"""Tells bytes that cannot be the samples we expect, and what they seem to be instead."""

import re

import msgspec
import numpy as np

from sources.decode import SampleFormat
from sources.wire import pmt

_SEND_BYTES = "send the samples' own bytes, as in socket.send(samples.astype('complex64'))"

# One cheap match clears nearly every message of samples. Each branch is long enough not to occur by chance,
# or is confirmed afterwards.
_FOREIGN = re.compile(
    rb"(?P<pickle>\x80[\x04\x05]\x95.{4}\0{4}.*\.\Z|\x80[\x02\x03](?:cnumpy|[\]}]q\0))"
    rb"|(?P<npy>\x93NUMPY)"
    rb"|(?P<pmt>\x07\x06\x0a|\x07?\x09\x07\x02)"
    rb"|(?P<text>[ -~\t\r\n]{3,}+\Z|\{\s*\"[ -~]{8})",
    re.DOTALL,
)
_NUMBERS = re.compile(rb"[-+(\s]*\d+\.\d[-+\d.,;()ej\s]*")

_PROBES = 256
# A float's top byte holds its sign and the top of its exponent. From 0x5e on, a float32 is over 1e18.
_TAME_TOP_BYTES = bytes(byte for byte in range(256) if byte & 0x7F < 0x5E)


def foreign_message(message: bytes, format: SampleFormat, first: bool) -> str | None:
    """Name a message that is a known kind of something other than samples, with the cure.

    `first` says that no samples have come yet, so that a short message is less likely to be a piece of one.
    """
    match = _FOREIGN.match(message)
    if match is None:
        return None
    if match.lastgroup == "pickle":
        return f"a pickled object (send_pyobj), which is never unpickled; {_SEND_BYTES}"
    if match.lastgroup == "npy":
        return f"a .npy file; {_SEND_BYTES}"
    if match.lastgroup == "pmt":
        return "a GNU Radio PMT; use a ZMQ stream sink, not a message sink" if _is_pmt(message) else None
    if message[0] in b"{[" and (first or len(message) >= 8) and _is_json(message):
        return f"JSON; {_SEND_BYTES}"
    prose = format.kind == "f" and len(message) >= 24 and len(set(message[:256])) > 8
    if prose or (first and _NUMBERS.fullmatch(message)):
        return f"text; {_SEND_BYTES}"
    return None


def wild_floats(data: bytes, format: SampleFormat, skip: int = 0) -> bool:
    """Whether `data`, after `skip` bytes, is garbage when read as this format's floats.

    Integers, misaligned floats and random bytes all give values that no instrument does. A sender's own NaN
    and infinity are not garbage: they flag their windows.
    """
    if format.kind != "f" or format.bits < 32:
        return False
    size = format.bits // 8
    stride = len(data) // (size * _PROBES) | 1  # odd, so as to meet both halves of a wider type
    top_byte = skip if format.big_endian else skip + size - 1
    if not data[top_byte :: size * stride].translate(None, _TAME_TOP_BYTES):
        return False
    order = ">" if format.big_endian else "<"
    bits = np.frombuffer(data, f"{order}u{size}", (len(data) - skip) // size, skip)[::stride]
    if bits.size == 0:
        return False
    values = np.abs(bits.view(f"{order}f{size}"))
    with np.errstate(invalid="ignore"):
        huge = np.isfinite(values) & (bits >> (format.bits - 8) & 0x7F >= 0x5E)
        subnormal = (values > 0) & (values < np.finfo(values.dtype).tiny)
    # Small integers read as floats are subnormal when positive and NaN when negative.
    return bool(huge.mean() > 0.05 or min(subnormal.mean(), np.isnan(values).mean()) > 0.05)


def guess_format(data: bytes) -> str | None:
    """The complex format that these bytes plainly have, if any."""
    octets = np.frombuffer(data, np.uint8, min(len(data), 2**14) // 8 * 8)
    if octets.size < 256 or np.count_nonzero(np.bincount(octets)) < 3:
        return None
    for name, size, lowest, highest in (("cf32", 4, 0x28, 0x4C), ("cf64", 8, 0x3C, 0x42)):
        words = octets.reshape(-1, size)
        tops = words[words.any(axis=1), -1] & 0x7F
        # Half of the words of float32 data widened to float64 are nearly empty, so they fail as cf32.
        if ((tops >= lowest) & (tops <= highest)).mean() > 0.99:
            return name
    # Uniform bytes lie 64 from either zero on average; a converter's top bytes lie nearer to their own.
    low, high = np.abs(octets.view(np.int8).astype(float)).reshape(-1, 2).mean(axis=0)
    if high < 56 and low > 1.15 * high + 1:
        return "cs16"
    # A loud signal lies near the other type's zero. Read as that, it wraps round, which raises its floor.
    spectra = np.fft.fft(np.array([octets.view(np.int8), octets], float).view(complex))
    signed, unsigned = np.log1p(np.abs(spectra)).mean(axis=1)
    if min(low, high) > 72 and unsigned <= signed:
        return "cu8"
    return "cs8" if high < 56 and signed <= unsigned else None


def format_advice(data: bytes, format: SampleFormat) -> str:
    """The cure for bytes that are known not to be of this format."""
    guess = guess_format(data)
    if guess in (None, format.name):
        return "check --format (cu8, cs8, cs16, cf64, ...)"
    return f"they look like {guess}, so try --format {guess} ({guess[1:]} if they are real)"


def format_doubt(data: bytes, format: SampleFormat) -> str | None:
    """A warning if bytes that can be read as this format plainly have another."""
    guess = guess_format(data)
    if guess is None or guess.removeprefix("c") == format.name.removeprefix("c"):
        return None
    # A real sensor's integers may sit anywhere in their range, and only small types have such a signature.
    if not guess.startswith("cf") and (format.real or format.bits > 16 or format.big_endian):
        return None
    return f"the samples are read as {format.name} but look like {guess}: try --format {guess}"


def _is_json(message: bytes) -> bool:
    try:
        msgspec.json.decode(message, type=msgspec.Raw)
    except (ValueError, RecursionError):
        return False
    return True


def _is_pmt(message: bytes) -> bool:
    try:
        return pmt.decode(message)[1] == len(message)
    except pmt.PmtError:
        return False
