"""What is remembered of each family, and of each place in its comb."""

from typing import Annotated, Any

import numpy as np

from tracker.core.families import tuning
from tracker.core.jit.compile import kernel
from tracker.core.jit.state import State, clear_row, copy_row
from tracker.core.solver.model import Fit, Window
from tracker.core.tracks.memory import Tracks
from tracker.core.tracks.motion import BANK_SIZE, FILTER, Models, new_models
from tracker.core.tracks.tuning import LEAST_STRENGTH

NONE = -1
WHOLE = 1e-6
"""A ratio this near a whole number is one."""

FAMILY = np.dtype(
    [
        ("live", "?"),
        ("proposed", "?"),  # by a search, and yet to be borne out
        # The present window. The phase is pi freq u + terms[2] P_2(u) + terms[3] P_3(u), as a line's is.
        ("freq", "f8"),  # counted from 0 Hz of the input, and negative for a family below that
        ("freq_var", "f8"),
        ("terms", "f8", 4),
        ("fitted", "f8", 4),  # the terms as this window alone gives them
        ("earlier", "f8"),  # fitted[2] of the window before, or NaN
        ("bend_var", "f8"),  # of terms[3] as it was taken
        ("term_vars", "f8", 4),
        ("degree", "i8"),
        ("slack", "f8"),
        ("stretch", "f8"),  # of its comb
        ("grouped", "?"),  # lines of the search have named its frequency
        ("profit", "f8"),  # of their comb
        ("present", "?"),
        ("members", "i8"),
        ("sinad_db", "f8"),
        ("sfdr_db", "f8"),
        # What it expects.
        ("scale", "f8"),  # its filters follow this multiple of the fundamental, which moves as a line does
        ("best", "i8"),  # the filter of most weight, or NONE before the first window
        ("expected", "f8"),
        ("expected_var", "f8"),
        ("drift", "f8"),
        ("drift_var", "f8"),
        ("moving", "f8"),  # time left for which to expect a drift
        ("top", "i8"),  # its highest slot in use
        ("faintest", "f8"),  # the least strength that a member is taken to have
        # Its history.
        ("last", "f8"),  # its frequency when it was last there
        ("windows", "i8"),
        ("on_for", "f8"),
        ("absent", "f8"),
        ("alone", "f8"),  # since it was last a comb of two lines or more
        ("doubt", "f8"),
        ("proof", "f8"),
        ("settled", "?"),
        ("octave", "f8"),  # the reported fundamental over `freq`
        ("named", "?"),  # it has once been settled, so it keeps its octave
        ("leapt", "?"),  # to another, and its signal has yet to hear of that
        ("strongest", "f8"),  # member's energy when it was last there
        ("strong_at", "f8"),  # its `on_for` when the reported member 1 was last strong, or 0
    ],
    align=True,
)
SLOT = np.dtype(
    [
        ("on", "?"),
        ("line", "i8"),  # in the present window, or NONE
        ("track", "i8"),
        ("strength", "f8"),  # its usual energy over the noise
        ("doubt", "f8"),  # while on, a CUSUM for its end
        ("hope", "f8"),  # while off, one for its start
    ],
    align=True,
)
Family = Annotated[Any, FAMILY, 0]
Slot = Annotated[Any, SLOT, 0]


class Families(State):
    """A line's or a track's `family` is an index into `rows`. Row 0 is never used."""

    window: Window
    tracks: Tracks
    rows: Annotated[np.ndarray, FAMILY, 1]
    slots: Annotated[np.ndarray, SLOT, 2]
    """[family, harmonic]"""
    banks: Annotated[np.ndarray, FILTER, 2]
    models: Models
    count: int
    """Of those that live."""
    origin: float
    """What a line's frequency lacks of the input's, under `--band`."""
    low: float
    high: float
    """The band, in the lines' terms."""
    unit: float
    """Steps of work in an FFT unit."""
    saved_work: float


def new_families(window: Window, tracks: Tracks) -> Families:
    rows = tuning.MOST_FAMILIES + 1
    return Families(
        window=window,
        tracks=tracks,
        rows=np.zeros(rows, FAMILY),
        slots=np.empty((rows, tuning.MOST_HARMONICS + 1), SLOT),
        banks=np.empty((rows, BANK_SIZE), FILTER),
        models=new_models(window, tuning.MOTIONS),
        unit=tuning.STEPS_PER_SAMPLE * max(window.n, tuning.SHORTEST_UNIT),
    )


@kernel
def clear_slots(families: Families, index: int, start: int, stop: int) -> None:
    for number in range(start, stop):
        slot = families.slots[index, number]
        clear_row(slot)
        slot.line = slot.track = NONE


@kernel
def reach_to(families: Families, index: int, number: int) -> None:
    """Make the slots up to that one usable. Those beyond `top` hold nothing."""
    family = families.rows[index]
    clear_slots(families, index, family.top + 1, number + 1)
    family.top = max(family.top, number)


@kernel
def release_tracks(families: Families, index: int) -> None:
    tracks = families.tracks
    for number in range(tracks.count):
        if tracks.rows[number].family == index:
            tracks.rows[number].family, tracks.rows[number].added = 0, False


@kernel
def reported_number(family: Family, number: int) -> int:
    """Of a line with that number in the comb; 0 if it is no multiple of the reported fundamental."""
    multiple = abs(number) / family.octave
    return int(np.rint(multiple)) if abs(multiple - np.rint(multiple)) < WHOLE else 0


@kernel
def rescale(families: Families, fit: Fit, index: int, times: int, over: int) -> None:
    """Multiply the fundamental by times / over, of which one is 1. Members keep their lines and tracks."""
    family, tracks, slots = families.rows[index], families.tracks, families.slots[index]
    top = family.top * over // times
    for step in range(top):
        number = top - step if over > 1 else step + 1
        if number % over:
            clear_slots(families, index, number, number + 1)
        else:
            copy_row(slots[number], slots[number * times // over])
    for k in range(fit.count):
        line = fit.lines[k]
        if line.family == index:
            line.family, line.harmonic = 0 if line.harmonic % times else index, line.harmonic * over // times
    for k in range(tracks.count):
        track = tracks.rows[k]
        if track.family == index and track.harmonic % times:  # a reported member stays, between the teeth
            stays = family.named and reported_number(family, track.harmonic) > 0
            track.family, track.harmonic = index if stays else 0, 0
        elif track.family == index:
            track.harmonic = track.harmonic * over // times
    ratio = times / over
    family.octave /= ratio
    family.top, family.scale, family.last = top, family.scale / ratio, family.last * ratio
    family.freq, family.freq_var = family.freq * ratio, family.freq_var * ratio**2
    family.expected, family.expected_var = family.expected * ratio, family.expected_var * ratio**2
    family.drift, family.drift_var = family.drift * ratio, family.drift_var * ratio**2
    family.earlier, family.bend_var = family.earlier * ratio, family.bend_var * ratio**2
    for m in range(2, 4):
        family.terms[m], family.fitted[m] = family.terms[m] * ratio, family.fitted[m] * ratio
        family.term_vars[m] *= ratio**2


@kernel
def open_family(families: Families) -> int:
    """The index of a new family, or 0 if there is no room."""
    for index in range(1, len(families.rows)):
        if not families.rows[index].live:
            clear_row(families.rows[index])
            families.rows[index].live, families.rows[index].faintest = True, LEAST_STRENGTH
            families.rows[index].octave = 1.0
            families.count += 1
            return index
    return 0


@kernel
def close_family(families: Families, index: int) -> None:
    release_tracks(families, index)
    families.rows[index].live = families.rows[index].present = False
    families.count -= 1


@kernel
def renumber(families: Families, index: int, freq: float, number: int) -> None:
    """Start a family's comb afresh at a fundamental, with its filters on that member."""
    family = families.rows[index]
    release_tracks(families, index)
    family.top, family.scale, family.moving, family.best = 0, number, 0.0, NONE
    family.expected, family.expected_var, family.drift = freq, np.inf, 0.0
    family.proof, family.settled = 0.0, False
