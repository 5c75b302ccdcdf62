"""Transmissions with their truth, and scenes that hold none. Times are in samples, and noise has power 1."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import signal

from tools.scenes.catalogue import white

N = 1024
"""The window that the scenes are scaled to."""
LENGTH = 200 * N
TURN = 2 * np.pi


class Sent(NamedTuple):
    start: int
    end: int
    low: float
    high: float
    """The edges that hold 99 % of its power."""
    power: float


class Air(NamedTuple):
    samples: np.ndarray
    sent: Sequence[Sent] = ()
    lines: int = 0
    """How many lone tones it holds beside those."""


Waveform = Callable[[Generator, int], np.ndarray]
"""That many samples about 0 Hz, of power 1."""


def symbols(rng: Generator, length: int, each: int, values: Sequence[complex]) -> np.ndarray:
    return np.repeat(rng.choice(np.array(values), length // each + 1), each)[:length]


def swept(freq: np.ndarray) -> np.ndarray:
    return np.exp(1j * TURN * np.cumsum(freq))


def fsk(rng: Generator, length: int, each: int, shift_bins: float) -> np.ndarray:
    return swept(symbols(rng, length, each, (-0.5, 0.5)) * shift_bins / N)


def psk(rng: Generator, length: int, each: int) -> np.ndarray:
    pulses = symbols(rng, length, each, (1, 1j, -1, -1j))
    shaped = signal.fftconvolve(pulses, signal.firwin(8 * each + 1, 1.3 / each), "same")
    return shaped / shaped.std()


def ook(rng: Generator, length: int, each: int) -> np.ndarray:
    """Manchester coded, so that it is on for half of the time."""
    return np.sqrt(2) * (symbols(rng, length, 2 * each, (0, 1)) == np.arange(length) // each % 2) + 0j


def pulse_packet(rng: Generator, bits: int, pulse: int, gaps: Sequence[int]) -> np.ndarray:
    """The keying of a remote sensor: like pulses, with the data in the gaps between them."""
    parts = [np.r_[np.ones(pulse), np.zeros(gap)] for gap in rng.choice(gaps, bits)]
    return np.concatenate([*parts, np.ones(pulse)])


def fm(rng: Generator, length: int, deviation_bins: float) -> np.ndarray:
    sound = signal.resample_poly(signal.lfilter([1], [1, -0.9], rng.normal(size=length // 80 + 1)), 80, 1)
    return swept(sound[:length] / sound.std() * deviation_bins / N)


def noise_band(rng: Generator, length: int, width: float) -> np.ndarray:
    band = np.fft.ifft(np.fft.fft(white(rng, length)) * (abs(np.fft.fftfreq(length)) < width / 2))
    return band / band.std()


def send(
    rng: Generator, samples: np.ndarray, wave: Waveform, freq: float, level_db: float, start: int, end: int
) -> Sent:
    """Add a transmission to the samples."""
    clean = wave(rng, end - start)
    freqs, power = signal.welch(clean, nperseg=min(4 * N, len(clean)), detrend=False, return_onesided=False)
    shares = np.cumsum(np.fft.fftshift(power)) / power.sum()
    low, high = freq + np.fft.fftshift(freqs)[np.searchsorted(shares, (0.005, 0.995))]
    shifted = 10 ** (level_db / 20) * clean * np.exp(1j * TURN * freq * np.arange(start, end))
    samples[start:end] += shifted if np.iscomplexobj(samples) else np.sqrt(2) * shifted.real
    return Sent(start, end, low, high, 10 ** (level_db / 10))


def packets(
    rng: Generator,
    wave: Waveform,
    level_db: float,
    freq: float | None = None,
    floor: np.ndarray | None = None,
) -> Air:
    """Four, of 8 to 25 windows each."""
    samples = white(rng, LENGTH) if floor is None else floor
    freq = rng.uniform(-0.2, 0.2) if freq is None else freq
    starts = (20 + 45 * np.arange(4)) * N + rng.integers(0, 5 * N, 4)
    return Air(
        samples,
        [send(rng, samples, wave, freq, level_db, at, at + rng.integers(8 * N, 25 * N)) for at in starts],
    )


def always_on(rng: Generator, wave: Waveform, stations: Sequence[tuple[float, float]]) -> Air:
    """Each station is a frequency and a level."""
    samples = white(rng, LENGTH)
    return Air(samples, [send(rng, samples, wave, *station, 0, LENGTH) for station in stations])


def clipped(rng: Generator) -> Air:
    """By an 8-bit converter, at a little over the carrier's amplitude over root 2."""
    samples, sent, _ = packets(rng, partial(ook, each=int(rng.integers(40, 120))), 25)
    parts = np.rint(np.clip(samples.view(float) * 6, -127, 127)) / 6
    return Air(parts.view(complex), sent)


def overlapping(rng: Generator) -> Air:
    """A long transmission, and weaker packets elsewhere that come and go during it."""
    samples, sent, _ = packets(rng, partial(psk, each=25), 10, freq=rng.uniform(0.1, 0.4))
    return Air(samples, [*sent, send(rng, samples, partial(psk, each=16), -0.2, 25, 10 * N, 190 * N)])


def over_a_spur(rng: Generator) -> Air:
    samples, sent, _ = packets(rng, partial(psk, each=20), 5, freq=0.1)
    return Air(samples + swept(np.full(LENGTH, rng.uniform(0.09, 0.11))), sent, lines=1)


def passband(rng: Generator, low: float, high: float) -> np.ndarray:
    """A receiver's audio."""
    shape = signal.ellip(6, 0.5, 60, (2 * low, 2 * high), "band", output="sos")
    return signal.sosfilt(shape, white(rng, LENGTH, real=True)) + 1e-3 * white(rng, LENGTH, real=True)


TRANSMISSIONS: dict[str, Callable[[Generator], Air]] = {
    "FSK packets": lambda rng: packets(
        rng, partial(fsk, each=int(rng.integers(30, 150)), shift_bins=rng.uniform(20, 60)), rng.uniform(0, 50)
    ),
    "FSK packets, shift of 100 to 300 bins": lambda rng: packets(
        rng, partial(fsk, each=100, shift_bins=rng.uniform(100, 300)), 20
    ),
    "PSK packets, 6 dB over the noise in their band": lambda rng: packets(rng, partial(psk, each=16), -6),
    "clipped on-off keying": clipped,
    "PSK packets in a receiver's audio": lambda rng: packets(
        rng, partial(psk, each=40), 5, rng.uniform(0.035, 0.05), passband(rng, 0.008, 0.075)
    ),
    "noise-like packets that fill half the band": lambda rng: packets(
        rng, partial(noise_band, width=0.5), 15
    ),
    "packets over a steady spur": over_a_spur,
    "packets during a transmission 15 dB stronger": overlapping,
    "three FM stations, always on": lambda rng: always_on(
        rng,
        partial(fm, deviation_bins=10),
        list(zip(rng.uniform(0, 0.1, 3) + np.array([-0.4, 0, 0.3]), (30, 20, 10), strict=True)),
    ),
    "FM on 0 Hz, always on": lambda rng: always_on(rng, partial(fm, deviation_bins=20), [(0.0, 25)]),
    "PSK, always on": lambda rng: always_on(rng, partial(psk, each=12), [(rng.uniform(-0.3, 0.3), 10)]),
    "FSK of a symbol a window, always on": lambda rng: always_on(
        rng, partial(fsk, each=N, shift_bins=rng.uniform(20, 80)), [(rng.uniform(-0.3, 0.3), 10)]
    ),
}


def _stepped(rng: Generator) -> np.ndarray:
    return 10 ** symbols(rng, LENGTH, int(rng.integers(15 * N, 60 * N)), (0, 0.25, 0.5, 1))


def _rumble(rng: Generator) -> np.ndarray:
    return signal.lfilter([1], [1, -0.9], white(rng, LENGTH))


def _clicks(rng: Generator) -> np.ndarray:
    samples = white(rng, LENGTH)
    for start in rng.integers(0, LENGTH - 16, 40):
        samples[start : start + 16] += 10 ** rng.uniform(0, 3) * white(rng, 16)
    return samples


NOISES: dict[str, Callable[[Generator], np.ndarray]] = {
    "white": lambda rng: white(rng, LENGTH),
    "coloured": _rumble,
    "a receiver's audio": lambda rng: passband(rng, 0.008, 0.075),
    "steps of gain, up to 20 dB": lambda rng: white(rng, LENGTH) * _stepped(rng),
    "steps in the coloured part of a floor": lambda rng: _rumble(rng) * _stepped(rng) + white(rng, LENGTH),
    "clicks": _clicks,
    "under one step of a converter": lambda rng: np.rint(0.25 * white(rng, LENGTH).view(float)).view(complex),
}


def _hopping(rng: Generator) -> np.ndarray:
    """Like FT8: eight tones half a bin apart, and nearly two windows to a symbol."""
    steps = (
        signal.fftconvolve(symbols(rng, LENGTH, 1920, range(8)), np.hanning(481) / 240, "same")
        for _ in range(20)
    )
    on = np.arange(LENGTH) > 30 * N
    return on * sum(
        10 ** rng.uniform(0, 1.3) * swept((30 + 9.4 * k + 0.53 * step) / N) for k, step in enumerate(steps)
    )


def _voice(rng: Generator) -> np.ndarray:
    t = np.arange(LENGTH)
    base = rng.uniform(7, 9) / N * (1 + 0.04 * np.sin(TURN * t / (8 * N)))
    return (t > rng.choice([0, 30 * N])) * sum(100 / k * swept(k * base) for k in range(1, 15))


def _key_tones(rng: Generator) -> np.ndarray:
    on = np.arange(LENGTH) % (25 * N) > rng.uniform(15, 22) * N
    return on * sum(
        30 * swept(symbols(rng, LENGTH, 25 * N, bins) / N) for bins in ((16, 18, 20), (28, 31, 34))
    )


def _comb(rng: Generator) -> np.ndarray:
    t = np.arange(LENGTH)
    lines = (3 * np.exp(1j * TURN * ((50 + 2.5 * k) / N * t + rng.random())) for k in range(16))
    return (t > rng.choice([0, 30 * N])) * sum(lines)


LINES: dict[str, Callable[[Generator], np.ndarray]] = {
    "20 hopping stations, 9 bins apart": _hopping,
    "a voice with vibrato": _voice,
    "pairs of key tones": _key_tones,
    "16 steady tones, 2.5 bins apart": _comb,
    "Morse": lambda rng: 30 * symbols(rng, LENGTH, 1440, (0, 1)) * swept(np.full(LENGTH, 0.1)),
    "a sweep of 4 bins a window": lambda rng: 30 * swept(-0.4 + 4 * np.arange(LENGTH) / N**2),
}
"""Without their noise. Tracks can follow them, so none is a wide signal."""
