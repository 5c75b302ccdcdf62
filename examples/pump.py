"""Writes 30 s of a made-up accelerometer on a pump, whose bearing starts to fail half way.

python examples/pump.py pump.csv
"""

import sys

import numpy as np

RATE_HZ = 1000
SHAFT_HZ, BEARING_HZ = 24.7, 88.4

t = np.arange(30 * RATE_HZ) / RATE_HZ
rng = np.random.default_rng(1)


def axis(lag_rad):
    shaft = sum(
        g * np.cos(k * (2 * np.pi * SHAFT_HZ * t - lag_rad)) for k, g in enumerate((0.5, 0.1, 0.04), 1)
    )
    bearing = 0.02 * np.cos(2 * np.pi * BEARING_HZ * t - lag_rad) * (t >= 15)
    rumble = np.convolve(rng.normal(0, 0.01, t.size), 0.8 ** np.arange(40), "same")
    return shaft + bearing + rumble


with open(sys.argv[1], "x") as log:
    rows = np.column_stack([t, axis(0), axis(np.pi / 2) + 1])
    np.savetxt(log, rows, fmt="%.4f", delimiter=",", header="Time (s),x (g),y (g)", comments="")
