"""Writes a made-up 12-bit converter's codes for a sine of 171.3 kHz at 1 MS/s. Its third harmonic folds.

python examples/adc.py codes.npy
"""

import sys

import numpy as np

RATE_HZ, SINE_HZ = 1e6, 171_317.0
HARMONICS = {1: 1.0, 2: 3e-4, 3: 4e-4}

angle = 2 * np.pi * SINE_HZ * np.arange(16384) / RATE_HZ
wave = sum(share * np.cos(k * angle) for k, share in HARMONICS.items())
with open(sys.argv[1], "xb") as file:
    np.save(file, np.rint(2000 * wave + np.random.default_rng(1).normal(0, 0.4, angle.size)))
