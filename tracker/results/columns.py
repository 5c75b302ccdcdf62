"""Records as rows of NumPy arrays, which is how the core writes them and `Results` holds them.

A number has a column of its own name, with NaN or -1 for None. A `Literal` or an optional bool is held as its
position among the choices, and a list of records as its length: `tone_count` for `tones`.
"""

import struct
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

import msgspec
import numpy as np

from tracker.results.records import STEEP, Radio, Signal, Track, Window

FLAGS: list[str] = []
"""A window's flags, in the order of their bits."""


def _flag(name: str) -> int:
    FLAGS.append(name)
    return 1 << len(FLAGS) - 1


BAD_SAMPLES = _flag("bad_samples")
GAP = _flag("gap")
RETUNED = _flag("retuned")
CLIPPED = _flag("clipped")
SATURATED = _flag("saturated")
UNCONVERGED = _flag("unconverged")
TRANSIENT = _flag("transient")
RATE_UNKNOWN = _flag("rate_unknown")
RATE_MISMATCH = _flag("rate_mismatch")
MISSING_SAMPLES = _flag("missing_samples")
_flag("knee_uncertain")  # only in saved files
SHAFT_UNKNOWN = _flag("shaft_unknown")

NO_UTC = int(np.iinfo(np.int64).min)
"""`utc_ns` when the time of day is not known; NumPy reads it as NaT."""

_PACKED = {"i4": "i", "i8": "q", "f8": "d"}
_NOT_IN_ROWS = ("schema", "run_id", "channel", "ladder", "criteria", "fisher_rcond")


class Column(NamedTuple):
    """How rows hold one field."""

    name: str
    dtype: str
    blank: float = 0
    """What it holds until it is written."""
    value: str = "{0}"
    """The field as a Python expression, in which {0} is the cell."""
    to_cells: Callable[[Iterable[Any]], Any] = list


class Level:
    """One kind of record, and the rows that hold it."""

    def __init__(self, record: type[msgspec.Struct]) -> None:
        self.record = record
        self.columns: dict[str, Column] = {}
        """By the record's field."""
        self.radio: dict[str, str] = {}
        """Each radio frequency's field, and that of its offset from the centre."""
        self.parts: dict[str, Level] = {}
        """The lists of records within it."""
        fields = msgspec.structs.fields(record)
        self.optional = [field.name for field in fields if not field.required]
        for field in fields:
            if field.name not in _NOT_IN_ROWS:
                self._add(field.name, field.type)
        stream = [Column("stream", "i4")] if "run_id" in record.__struct_fields__ else []
        held = [*self.columns.values(), *stream]
        self.dtype = np.dtype([(column.name, column.dtype) for column in held], align=True)
        self.empty = np.empty(0, self.dtype)
        row = np.zeros(1, self.dtype)
        row[0] = tuple(column.blank for column in held)
        self.blank_bytes = bytearray(row)

    def blank(self, count: int) -> np.ndarray:
        """New rows, in which every optional field is unknown."""
        return np.ndarray(count, self.dtype, self.blank_bytes * count)

    def join(self, tables: Iterable[np.ndarray]) -> np.ndarray:
        return join(tables, self.dtype)

    def _add(self, name: str, hint: Any) -> None:
        hint, note = get_args(hint) if get_origin(hint) is Annotated else (hint, None)
        if isinstance(note, Radio):
            self.radio[name] = note.offset
        elif name in _BY_NAME:
            self.columns[name] = _BY_NAME[name]
        elif get_origin(hint) is list:
            self.parts[name] = Level(*get_args(hint))
            self.columns[name] = Column(f"{name.removesuffix('s')}_count", "i4", to_cells=_lengths)
        elif get_origin(hint) is Literal:
            self.columns[name] = _choice(name, get_args(hint))
        elif hint == bool | None:
            self.columns[name] = _choice(name, (False, True, None))._replace(blank=2)
        else:
            self.columns[name] = _BY_TYPE[hint]._replace(name=name, dtype=note or _BY_TYPE[hint].dtype)


def join(tables: Iterable[np.ndarray], dtype: np.dtype) -> np.ndarray:
    """Concatenate rows as raw bytes; NumPy would go field by field, many times slower."""
    raw = np.dtype((np.void, dtype.itemsize))
    filled = [table.view(raw) for table in tables if len(table)]
    return np.concatenate(filled).view(dtype) if filled else np.empty(0, dtype)


def packing(dtype: np.dtype, names: Iterable[str], whole: bool = False) -> struct.Struct:
    """Reads or writes those cells of a row, named in its order, in one call, which NumPy cannot.

    It ends with the last of them, or else spans the `whole` row.
    """
    layout = "="
    for name in names:
        kind, offset = dtype.fields[name][:2]  # type: ignore[index]
        layout += f"{offset - struct.calcsize(layout)}x{_PACKED[kind.str[1:]]}"
    return struct.Struct(f"{layout}{dtype.itemsize - struct.calcsize(layout)}x" if whole else layout)


@cache
def flag_names(bits: int) -> tuple[str, ...]:
    return tuple(name for bit, name in enumerate(FLAGS) if bits >> bit & 1)


def flag_bits(names: Sequence[str]) -> int:
    """Names that this version does not know are passed over."""
    return sum(1 << bit for bit, name in enumerate(FLAGS) if name in names) if names else 0


def utc_ns_of(texts: Iterable[str | None]) -> np.ndarray:
    return np.array([text and text.removesuffix("Z") for text in texts], "datetime64[ns]").view(np.int64)


def utc_text(utc_ns: int) -> str:
    second, ns = divmod(utc_ns, 10**9)
    return f"{_second_text(second)}.{ns:09d}Z"


@lru_cache(16)
def _second_text(second: int) -> str:
    return str(np.datetime64(second, "s"))


def leading_amplitudes(tones: np.ndarray) -> np.ndarray:
    """`Tone.leading_amplitude`, of each row."""
    start, centre = tones["start_amplitude"], tones["amplitude"]
    return np.where(start > STEEP * centre, start, centre)


def _lengths(lists: Iterable[Any]) -> list[int]:
    return list(map(len, lists))


def _choice(name: str, choices: tuple[Any, ...]) -> Column:
    return Column(
        name,
        "i4",
        value=f"{choices!r}[{{0}}]",
        to_cells=lambda values: list(map(choices.index, values)),
    )


_BY_TYPE: dict[Any, Column] = {
    int: Column("", "i8"),
    float: Column("", "f8"),
    int | None: Column(
        "", "i8", -1, "{0} if {0} >= 0 else None", lambda values: [-1 if v is None else v for v in values]
    ),
    float | None: Column("", "f8", np.nan, "{0} if {0} == {0} else None"),  # NumPy turns None into NaN
}
_BY_NAME = {
    "event": _choice("ended", ("start", "end")),
    "utc": Column("utc_ns", "i8", NO_UTC, f"None if {{0}} == {NO_UTC} else utc_text({{0}})", utc_ns_of),
    "flags": Column(
        "flags",
        "i4",
        value="[*flag_names({0})] if {0} else []",
        to_cells=lambda values: list(map(flag_bits, values)),
    ),
}

WINDOWS = Level(Window)
EVENTS = {"events": Level(Track), "signal_events": Level(Signal)}
"""The records that are published beside the windows, by the name of their table in `Results`."""
TABLES = {"windows": WINDOWS, **WINDOWS.parts, **EVENTS}
"""All that `Results` holds. The `stream` column of windows and events is an index into its `streams`."""

TONES, TRACKS = TABLES["tones"], TABLES["events"]
WINDOW, TONE, TRACK = WINDOWS.dtype, TONES.dtype, TRACKS.dtype
WINDOW_SIGNALS, SIGNALS = TABLES["signals"], TABLES["signal_events"]
WINDOW_SIGNAL, SIGNAL = WINDOW_SIGNALS.dtype, SIGNALS.dtype

Tables = dict[str, np.ndarray]
"""Rows by their name in TABLES. A table that is left out is empty."""


def join_tables(pieces: Sequence[Tables]) -> Tables:
    names = dict.fromkeys(name for piece in pieces for name in piece)
    return {name: TABLES[name].join(piece[name] for piece in pieces if name in piece) for name in names}
