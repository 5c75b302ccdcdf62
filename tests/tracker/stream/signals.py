"""Test signals, and a comparison of results."""

import numpy as np

from tracker import Results


def tones(length, *lines, noise=0.01, real=False, seed=0, start=0):
    """Lines are (cycles per sample, amplitude), with phase 0 at sample 0, in noise of that RMS."""
    rng = np.random.default_rng(seed)
    t = np.arange(start, start + length)
    clean = sum(
        (amplitude * np.exp(2j * np.pi * (freq * t % 1)) for freq, amplitude in lines), np.zeros(length)
    )
    if real:
        return clean.real + noise * rng.normal(size=length)
    return clean + noise * rng.normal(size=(length, 2)) @ [1, 1j] / np.sqrt(2)


def push_in_pieces(tracker, samples, cuts):
    return Results.concatenate([tracker.push(piece) for piece in np.split(samples, sorted(cuts))])


def assert_same(one, other):
    """Bit for bit, with NaN equal to NaN."""
    for table in ("windows", "tones", "events"):
        a, b = getattr(one, table), getattr(other, table)
        for name in a.dtype.names:
            np.testing.assert_array_equal(a[name], b[name], err_msg=f"{table}[{name!r}]")
