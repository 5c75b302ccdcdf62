"""The live signals of every kind: their ids, their figures so far, and the events that publish them.

A kind of signal takes an entry with `open_entry`, fills it in, and calls `publish` at its start and end.
If it is to be in the windows too, it calls `list_in_window`.
"""

from typing import Annotated, Any

import numpy as np

from tracker.core.jit.compile import kernel
from tracker.core.jit.state import Ints, State, copy_row
from tracker.core.report import WindowRow
from tracker.results import columns
from tracker.results.records import SIGNAL_KINDS

TONE, HARMONIC, WIDE = map(SIGNAL_KINDS.index, ("tone", "harmonic", "wide"))
NO_ID = -1
NONE = -1
"""In place of an index."""
_NS = 1e9

Entry = Annotated[Any, columns.SIGNAL, 0]
Entries = Annotated[np.ndarray, columns.SIGNAL, 1]


class Ledger(State):
    entries: Entries
    """A free one has NO_ID."""
    count: int
    """No entry from here on is in use."""
    free: Ints
    free_count: int
    blank: Entries
    next_id: int
    events: Entries
    event_count: int
    counted: int
    """The events that earlier windows have counted as their `changes`."""
    parts: Annotated[np.ndarray, columns.WINDOW_SIGNAL, 1]
    """The windows' own lists of signals."""
    part_count: int
    time_s: float
    utc_ns: int
    center_hz: float
    """Those of the latest window."""


def new_ledger(entries: int, events: int, parts: int) -> Ledger:
    return Ledger(
        entries=np.empty(entries, columns.SIGNAL),
        free=np.empty(entries, int),
        blank=columns.SIGNALS.blank(1),
        events=np.empty(events, columns.SIGNAL),
        parts=columns.WINDOW_SIGNALS.blank(parts),
    )


@kernel
def clear_output(ledger: Ledger) -> None:
    ledger.event_count = ledger.counted = ledger.part_count = 0


@kernel
def count_changes(ledger: Ledger, window: WindowRow) -> None:
    if ledger.event_count > ledger.counted:
        window.changes, ledger.counted = ledger.event_count - ledger.counted, ledger.event_count


@kernel
def set_time(ledger: Ledger, window: WindowRow) -> None:
    ledger.time_s, ledger.utc_ns, ledger.center_hz = window.time_s, window.utc_ns, window.center_hz


@kernel
def open_entry(ledger: Ledger, kind: int) -> int:
    if ledger.free_count:
        ledger.free_count -= 1
        index = ledger.free[ledger.free_count]
    else:
        index = ledger.count
        ledger.count += 1
    entry = ledger.entries[index]
    copy_row(entry, ledger.blank[0])
    entry.signal, entry.kind = ledger.next_id, kind
    ledger.next_id += 1
    return index


@kernel
def free_entry(ledger: Ledger, index: int) -> None:
    ledger.entries[index].signal = NO_ID
    ledger.free[ledger.free_count] = index
    ledger.free_count += 1


@kernel
def publish(ledger: Ledger, index: int, ended: bool) -> None:
    """Write an entry's event. Its end frees it."""
    entry, event = ledger.entries[index], ledger.events[ledger.event_count]
    ledger.event_count += 1
    copy_row(event, entry)
    event.ended, event.center_hz = ended, ledger.center_hz
    if ledger.utc_ns != columns.NO_UTC:
        event.utc_ns = ledger.utc_ns + int(np.rint((entry.end_s - ledger.time_s) * _NS))
    if ended:
        free_entry(ledger, index)


@kernel
def list_in_window(ledger: Ledger, index: int, window: WindowRow, power: float, snr_db: float) -> None:
    entry, part = ledger.entries[index], ledger.parts[ledger.part_count]
    ledger.part_count += 1
    window.signal_count += 1
    part.signal, part.kind, part.low_hz, part.high_hz = entry.signal, entry.kind, entry.low_hz, entry.high_hz
    part.power, part.snr_db, part.start_s = power, snr_db, entry.start_s
    part.fundamental_hz = part.fundamental_std_hz = part.thd = part.sinad_db = part.sfdr_db = np.nan
