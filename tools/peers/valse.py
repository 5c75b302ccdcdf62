"""Variational line spectral estimation (Badiu, Hansen and Fleury), our own implementation, as a peer.

Each frequency's posterior is taken as one wrapped Gaussian at its mode. Frequencies are in radians a sample.
"""

import numpy as np
from scipy.linalg import eigvalsh, toeplitz

MOST_LINES, MOST_ROUNDS = 32, 200


def _mean_wave(natural: np.ndarray) -> np.ndarray:
    """E exp(j m omega), under the density exp(Re sum conj(natural_m) exp(j m omega))."""
    m, points = np.arange(len(natural)), 8 * len(natural)
    omega = 2 * np.pi * np.fft.fft(natural, points).real.argmax() / points
    for _ in range(2):
        terms = natural.conj() * np.exp(1j * m * omega)
        curvature = max(m**2 @ terms.real, 1e-9)
        omega -= np.clip(m @ terms.imag / curvature, -2 * np.pi / points, 2 * np.pi / points)
    return np.exp(1j * m * omega - m**2 / (2 * curvature))


def _posterior(waves: np.ndarray, samples: np.ndarray, noise: float, power: float) -> tuple:
    """The waves' expected Gram matrix, and the covariance and mean of their weights."""
    gram = waves.conj().T @ waves
    np.fill_diagonal(gram, len(samples))
    covariance = noise * np.linalg.inv(gram + noise / power * np.eye(len(gram)))
    return gram, covariance, covariance @ waves.conj().T @ samples / noise


def _choose(
    waves: np.ndarray, on: np.ndarray, samples: np.ndarray, noise: float, power: float, odds: float
) -> None:
    """Switch lines on or off, the best change first, while the evidence rises."""
    for _ in range(4 * len(on)):
        _, covariance, weights = _posterior(waves[:, on], samples, noise, power)
        cross = waves[:, on].conj().T @ waves
        explained = np.einsum("ik,ij,jk->k", cross.conj(), covariance, cross).real / noise
        variance = noise / np.maximum(len(samples) + noise / power - explained, 1e-12)
        mean = variance / noise * (waves.conj().T @ samples - cross.conj().T @ weights)
        variance[on], mean[on] = covariance.diagonal().real, weights
        gain = np.where(on, -1, 1) * (np.log(variance / power * odds) + abs(mean) ** 2 / variance)
        if gain.max() <= 0:
            return
        on[gain.argmax()] ^= True


def count_lines(samples: np.ndarray) -> int:
    n, most = len(samples), min(len(samples), MOST_LINES)

    def lags(values: np.ndarray) -> np.ndarray:
        return np.correlate(values, values, "full")[n - 1 :] / n

    noise, share = eigvalsh(toeplitz(lags(samples)))[: n // 4].mean(), 0.5
    power = max(np.mean(abs(samples) ** 2) - noise, noise) / (share * most)
    waves, left = np.zeros((n, most), complex), samples
    for k in range(most):
        waves[:, k] = _mean_wave(2 * lags(left) / noise)
        left = samples - waves[:, : k + 1] @ _posterior(waves[:, : k + 1], samples, noise, power)[2]
    on, fitted = np.zeros(most, bool), np.zeros(n)
    for _ in range(MOST_ROUNDS):
        _choose(waves, on, samples, noise, power, share / (1 - share))
        if not on.any():
            break
        chosen = waves[:, on]
        gram, covariance, weights = _posterior(chosen, samples, noise, power)
        blur = abs(weights) ** 2 @ (n - (abs(chosen) ** 2).sum(axis=0))
        noise = (np.sum(abs(samples - chosen @ weights) ** 2) + np.trace(gram @ covariance).real + blur) / n
        power = (np.vdot(weights, weights) + np.trace(covariance)).real / on.sum()
        share = min(on.sum(), n - 1) / n
        for k in range(len(weights)):
            others = np.arange(len(weights)) != k
            left = samples - chosen[:, others] @ weights[others]
            chosen[:, k] = _mean_wave(
                2 / noise * (left * weights[k].conj() - chosen[:, others] @ covariance[others, k])
            )
        waves[:, on], before, fitted = chosen, fitted, chosen @ weights
        if np.linalg.norm(fitted - before) < 1e-5 * np.linalg.norm(fitted):
            break
    return int(on.sum())
