"""Writes a made-up bearing's year, as a snapshot of 3 s a month. Its outer race cracks in October.

python examples/bearing.py year
"""

import sys
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import lfilter

RATE_HZ, SHAFT_HZ, FAULT_HZ, TEETH = 12_000, 29.9, 107.2, 23
DAMAGE = {10: 0.1, 11: 0.2, 12: 0.4}
"""The impacts' size, by month."""

t = np.arange(3 * RATE_HZ) / RATE_HZ
rng = np.random.default_rng(1)
Path(sys.argv[1]).mkdir()
for month in range(1, 13):
    turn = 2 * np.pi * SHAFT_HZ * t
    impacts = DAMAGE.get(month, 0.0) * np.diff(np.floor(FAULT_HZ * t), prepend=0)
    ringing = lfilter([1], [1, 0.3, 0.85], impacts)
    samples = 0.02 * np.cos(turn) + 0.05 * np.cos(TEETH * turn) + ringing + rng.normal(0, 0.01, t.size)
    soundfile.write(Path(sys.argv[1], f"month_{month:02}.wav"), samples, RATE_HZ)
