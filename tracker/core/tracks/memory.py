"""What is remembered of each track."""

from typing import Annotated, Any

import numpy as np

from tracker.core.faint.recursion import ROWS, Rows
from tracker.core.faint.tuning import HALF_WIDTH
from tracker.core.jit.state import State
from tracker.core.solver.model import Window
from tracker.core.tracks.grid import Grid, new_grid
from tracker.core.tracks.motion import BANK_SIZE, FILTER, Models, new_models
from tracker.core.tracks.summary import SUMMARY

MEMORY = np.dtype(
    [
        ("id", "i8"),
        # What it expects of the present window.
        ("freq", "f8"),
        ("freq_var", "f8"),
        ("drift", "f8"),
        ("drift_var", "f8"),
        ("amp", "c16"),
        ("decay", "f8"),
        ("phase_degree", "i8"),
        ("envelope_degree", "i8"),
        ("level", "f8"),  # ln amplitude, of late
        ("level_var", "f8"),
        ("best", "i8"),  # the filter of most weight
        ("untried", "f8"),  # the chance that it moves as it never has
        ("handicap", "f8"),  # in nats, against other tracks that want the same line
        # Its history.
        ("age", "f8"),
        ("on_for", "f8"),  # the time for which it has had a line
        ("absent", "f8"),  # since its last line
        ("present", "?"),  # in the last window
        ("returns", "i8"),  # after a window length or more away
        ("lead", "f8"),  # how long its evidence had been gathering when it was born
        ("family", "i8"),  # see families/memory.py; 0 for none
        ("harmonic", "i8"),
        ("added", "?"),  # its family finds its line, for far less work than the search would
        # The evidence for it.
        ("size", "f8"),  # its amplitude of late
        ("strength", "f8"),  # usual energy over the floor
        ("evidence", "f8"),  # that it is more than noise
        ("doubt", "f8"),  # that it is still there
        ("credit", "f8"),  # what it has shown of late, beyond what noise would
        ("gathered", "?"),  # its family vouches for it
        ("vouched", "?"),  # a joint fit found its line, which has been there since
        ("distinct", "?"),  # it is no stray line of a neighbour
        ("steady_for", "f8"),
        ("convex_for", "f8"),
        ("fading", "f8"),  # time left for which to expect its envelope to change
        ("keyed", "f8"),  # time left for which to expect keying
        # If it is too faint for one window: see faint/follow.py.
        ("on_path", "?"),
        ("path_point", "i8"),  # the middle of its rows, in the spectrum
        ("path_proof", "f8"),  # the evidence that they have gained
        ("path_doubt", "f8"),  # and what they have lost since it was highest
        # The present window.
        ("line", "i8"),
        ("cost", "f8"),
        # For the user.
        ("announced", "?"),
        ("signal", "i8"),  # the id of its signal, once announced
        ("trail", "i8"),  # where the signals keep what they know of it
        ("summary", SUMMARY),
    ],
    align=True,
)
Track = Annotated[Any, MEMORY, 0]


class Tracks(State):
    window: Window
    rows: Annotated[np.ndarray, MEMORY, 1]
    banks: Annotated[np.ndarray, FILTER, 2]
    """[track]: its filters."""
    paths: Rows
    """ROWS for each track, in use if it is on a path; and as many for scratch."""
    on_paths: bool
    """Whether any is."""
    models: Models
    count: int
    next_id: int
    hold: float
    """The longest pause within a track; NaN to let each earn its own."""
    hop: float
    elapsed: float
    """Since the last window."""
    rough: bool
    """The window holds bands, and had no work to spare."""
    novelty: float
    """How much of an independent look at the noise the present window is."""
    grid: Grid
    """The tracks, where they were predicted."""
    line_grid: Grid
    """The finished window's lines."""


def new_tracks(window: Window) -> Tracks:
    lines = len(window.gap)
    room = 3 * lines  # for the present, those that are held, and a whole window of new ones
    return Tracks(
        window=window,
        rows=np.empty(room, MEMORY),
        banks=np.empty((room, BANK_SIZE), FILTER),
        paths=np.empty((ROWS * (room + 1), 2 * HALF_WIDTH + 1), np.float32),
        models=new_models(window),
        hold=np.nan,
        grid=new_grid(window.n, room),
        line_grid=new_grid(window.n, lines),
    )
