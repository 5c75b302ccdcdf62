"""The CPU time of the stage that finds wide signals, in FFT units for each default window."""

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
from numpy.random import Generator

from tools.figures import Figure, Table, at_most, command_line, machine, report, scaled
from tools.scenes.catalogue import seeded, white
from tools.scenes.transmissions import LENGTH, LINES, TRANSMISSIONS, N
from tools.speed.timing import fft_unit, least_seconds
from tracker import Tracker
from tracker.core import engine
from tracker.core.jit.compile import entry
from tracker.core.jit.state import Floats
from tracker.core.transmissions.finder import Finder, stretch_samples
from tracker.core.transmissions.frames import Frames, hear, make_room, new_frames

_HOP, _PASSES = N // 2, 3
_RATES = 48e3, 1e6
"""Those of the shortest stretch and of the longest."""
_SENT = (
    "FSK packets",
    "clipped on-off keying",
    "PSK packets in a receiver's audio",
    "packets during a transmission 15 dB stronger",
    "three FM stations, always on",
)
_SCENES: dict[str, Callable[[Generator], np.ndarray]] = {
    "noise": lambda rng: white(rng, LENGTH),
    **{name: lambda rng, name=name: TRANSMISSIONS[name](rng).samples for name in _SENT},
    **{
        name: lambda rng, name=name: LINES[name](rng) + white(rng, LENGTH)
        for name in ("20 hopping stations, 9 bins apart", "a voice with vibrato")
    },
}


@entry
def _hear_windows(frames: Frames, parts: Floats) -> None:
    width = 1 if frames.real else 2
    frames.end_s = np.nan
    for start in range(0, len(parts) // width - N + 1, _HOP):
        hear(frames, parts[width * start : width * (start + N)], float(start + N), _HOP)
        frames.count = 0 if frames.is_due else frames.count


def _spectra_seconds(samples: np.ndarray, rate_hz: float) -> float:
    frames = new_frames(not np.iscomplexobj(samples))
    make_room(frames, stretch_samples(rate_hz))
    frames.sample_s, frames.gain, frames.due_s, frames.has_floor = 1.0, 1.0, np.inf, True
    return least_seconds(partial(_hear_windows, frames, samples.view(float)), _PASSES)


def _judging_seconds(samples: np.ndarray, rate_hz: float) -> float:
    """Within a whole run, since the tracks have a say, and the fits in between empty the caches."""
    spent = []

    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any) -> Any:
            began = time.process_time()
            result = function(*args)
            spent.append(time.process_time() - began)
            return result

        return call

    with (
        mock.patch.object(Finder, "judge", timed(Finder.judge)),
        mock.patch.object(engine, "post", timed(engine.post)),
    ):
        for _ in range(_PASSES):
            Tracker(window=N, sample_rate_hz=rate_hz).push(samples)
    return float(np.reshape(spent, (_PASSES, -1)).min(axis=0).sum())


def stage(size: float) -> Table:
    rows, target = [], at_most(2.5)
    for name, scene in _SCENES.items():
        samples = np.concatenate([scene(seeded(name, 0))] * max(scaled(8, size), 2))
        figures = []
        for rate_hz in _RATES:
            unit = fft_unit(N) * len(samples) / _HOP
            spectra, judging = _spectra_seconds(samples, rate_hz), _judging_seconds(samples, rate_hz)
            figures += [
                Figure(spectra / unit, None, ".1f"),
                Figure((spectra + judging) / unit, target, ".1f"),
            ]
        rows.append([name, *figures])
    columns = [
        f"{what}, {rate / 1e3:g} kS/s" for rate in _RATES for what in ("Spectra", f"In all ({target})")
    ]
    return Table(["Scene", *columns], rows, machine())


SECTIONS = {"wide-stage": stage}


def main(argv: list[str] | None = None) -> int:
    args = command_line(__doc__, SECTIONS).parse_args(argv)
    return report({name: partial(section, args.size) for name, section in SECTIONS.items()}, args, "speed.md")


if __name__ == "__main__":
    sys.exit(main())
