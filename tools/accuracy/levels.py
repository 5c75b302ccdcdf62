"""Counts the level alarms in a day of stationary noise, after ten minutes of learning."""

import sys
from functools import partial

import numpy as np
from scipy.signal import butter, lfilter

from tools.figures import Figure, Table, at_most, command_line, report, scaled
from tools.scenes.catalogue import seeded
from tracker import Tracker

RATE_HZ, LEARNED_S, DAY_MINUTES = 8000, 600, 1440
FILTERS = {
    "white": ([1.0], [1.0]),
    "AR(1), 0.9": ([1.0], [1.0, -0.9]),
    "a rumble under 1 Hz": ([1.0], [1.0, -0.9995]),
    "a resonance, 2 Hz wide": butter(1, [299, 301], "band", fs=RATE_HZ),
}


def _alarms(name: str, minutes: int) -> int:
    """Levels do not depend on the windows, so there is only one a minute."""
    rng, (zeros, poles), minute = seeded(name, 0), FILTERS[name], 60 * RATE_HZ
    tracker = Tracker(hop=minute, sample_rate_hz=RATE_HZ, learn_s=LEARNED_S)
    state, count = np.zeros(len(poles) - 1), 0
    for _ in range(LEARNED_S // 60 + minutes):
        samples, state = lfilter(zeros, poles, rng.standard_normal(minute), zi=state)
        events = tracker.push(samples).signal_records()
        count += sum(each.event == "start" and each.rise_db is not None for each in events)
    return count


def false_levels(size: float) -> Table:
    minutes, target = scaled(DAY_MINUTES, size), at_most(0)
    rows = [[name, f"{minutes / 60:.3g}", Figure(_alarms(name, minutes), target, ".0f")] for name in FILTERS]
    return Table([f"Noise at {RATE_HZ} S/s", "Hours", f"Level alarms ({target})"], rows)


def main(argv: list[str] | None = None) -> int:
    args = command_line(__doc__, ["false-levels"]).parse_args(argv)
    return report({"false-levels": partial(false_levels, args.size)}, args, "accuracy.md")


if __name__ == "__main__":
    sys.exit(main())
