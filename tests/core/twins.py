"""The solver's model in plain NumPy, sharing no code with the kernels."""

from dataclasses import dataclass, replace

import numpy as np


def times(n):
    return np.linspace(-1, 1, 2 * n + 1)[1::2]


def taper(n):
    """A Tukey window that rises over the first eighth and falls over the last."""
    from_edge = np.minimum(np.arange(n) + 0.5, n - 0.5 - np.arange(n))
    return np.where(from_edge < n / 8, 0.5 - 0.5 * np.cos(8 * np.pi * from_edge / n), 1.0)


def polynomial(m, u):
    """The two leading terms of Legendre's, scaled to begin with u^m."""
    return u**m - m * (m - 1) / (4 * m - 2) * u ** max(m - 2, 0)


def noise(rng, n, real=False):
    return rng.normal(size=n) if real else rng.normal(size=(n, 2)) @ [1, 1j] / np.sqrt(2)


@dataclass(frozen=True)
class Term:
    """One tone, with its frequency in bins."""

    freq: float
    amp: complex = 1.0
    phase: tuple[float, ...] = ()
    """Weights of the polynomials, from degree 2."""
    envelope: tuple[float, ...] = ()
    """The same, from degree 1."""
    gate: tuple[tuple[float, complex], ...] = ()
    """Each stretch's end, as a share of the window, and its level."""

    def wave(self, n):
        u = times(n)
        exponent = 1j * np.pi * self.freq * u
        exponent += 1j * sum(c * polynomial(m, u) for m, c in enumerate(self.phase, 2))
        exponent += sum(c * polynomial(m, u) for m, c in enumerate(self.envelope, 1))
        level = np.ones(n, complex)
        for end, value in reversed(self.gate):
            level[: round(end * n)] = value
        return self.amp * level * np.exp(exponent)

    def moved(self, step):
        """Copies with one parameter moved: the two parts of the amplitude, then phase and envelope terms."""
        yield replace(self, amp=self.amp + step)
        yield replace(self, amp=self.amp + 1j * step)
        yield replace(self, freq=self.freq + step / np.pi)
        for name in ("phase", "envelope"):
            values = getattr(self, name)
            for nudge in step * np.eye(len(values)):
                yield replace(self, **{name: tuple(values + nudge)})


def total(terms, n, real):
    samples = sum((term.wave(n) for term in terms), np.zeros(n, complex))
    return samples.real if real else samples


def gauss_newton(terms, n, real, weight=1.0, step=1e-5):
    """Re(J^H W J) by central differences, with every amplitude before any other parameter."""
    slopes = [
        [
            (up.wave(n) - down.wave(n)) / (2 * step)
            for up, down in zip(t.moved(step), t.moved(-step), strict=True)
        ]
        for t in terms
    ]
    jacobian = np.array(
        [row for own in slopes for row in own[:2]] + [row for own in slopes for row in own[2:]]
    )
    jacobian = jacobian.real if real else jacobian
    return ((jacobian.conj() * weight) @ jacobian.T).real
