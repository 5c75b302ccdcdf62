"""Writes 4 s of made-up IQ at 96 kS/s: FM at 20 kHz from the centre, with speech and a squelch tone.

python examples/squelch.py repeater.cf32
"""

import sys

import numpy as np
from scipy.signal import butter, sosfilt

RATE_HZ, OFFSET_HZ, TONE_HZ, DEVIATION_HZ = 96_000, 20_000, 103.5, 500

t = np.arange(4 * RATE_HZ) / RATE_HZ
rng = np.random.default_rng(1)
speech = sosfilt(butter(6, [400, 2500], "band", fs=RATE_HZ, output="sos"), rng.normal(size=t.size))
freq_hz = OFFSET_HZ + 1000 * speech / speech.std() + DEVIATION_HZ * np.cos(2 * np.pi * TONE_HZ * t)
samples = np.exp(2j * np.pi * np.cumsum(freq_hz) / RATE_HZ) + rng.normal(0, 0.02, 2 * t.size).view(complex)
with open(sys.argv[1], "xb") as file:
    samples.astype("c8").tofile(file)
