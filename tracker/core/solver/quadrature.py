"""The taper, and the tables and Gauss rules that stand for sums over a window's samples."""

import functools

import numpy as np

from tracker.core.tuning import TAPERED_SHARE

TABLE_STEPS = 8
"""Rows of `taper_table` per bin."""
_TABLE_BINS, _TABLE_SAMPLES = 16, 256
"""How far the table reaches, and what its means are taken over: the taper is smooth, so any will do."""
NODES = 64
"""Of Gauss's rule, whose sum over them is that over the samples for any polynomial of degree under 128."""


def times(n: int) -> np.ndarray:
    return (np.arange(n) - (n - 1) / 2) / (n / 2)


def tukey(u: np.ndarray) -> np.ndarray:
    return np.sin(np.pi / 2 * np.minimum((1 - np.abs(u)) / TAPERED_SHARE, 1)) ** 2


@functools.cache
def taper_table(degree: int) -> np.ndarray:
    u = times(_TABLE_SAMPLES)
    waves = np.exp(1j * np.pi * np.outer(np.arange(_TABLE_BINS * TABLE_STEPS) / TABLE_STEPS, u))
    return (waves * tukey(u)) @ np.vander(u, degree + 1, increasing=True) / len(u)


@functools.lru_cache(maxsize=8)
def _plain_rule(n: int) -> tuple[np.ndarray, np.ndarray]:
    """Golub and Welsch's method, from the recurrence of the polynomials orthogonal on n samples."""
    k = np.arange(1.0, NODES)
    nodes, vectors = np.linalg.eigh(np.diag(k * np.sqrt((1 - (k / n) ** 2) / (4 * k * k - 1)), -1))
    return nodes, vectors[0] ** 2


@functools.cache
def _tapered_rule() -> tuple[np.ndarray, np.ndarray]:
    """The same under the taper, whose polynomials must be made."""
    u = times(_TABLE_SAMPLES)
    chebyshev = np.cos(np.outer(np.arccos(u), np.arange(NODES)))
    basis = np.linalg.qr(np.sqrt(tukey(u))[:, None] * chebyshev)[0]
    nodes, vectors = np.linalg.eigh(basis.T * u @ basis)
    return nodes, tukey(u).mean() * vectors[0] ** 2


def gauss_rules(n: int) -> np.ndarray:
    """[nodes or weights, tapered, node]. There are no nodes if the samples are hardly more."""
    return np.stack([_plain_rule(n), _tapered_rule()], 1) if n > 2 * NODES else np.zeros((2, 2, 0))
