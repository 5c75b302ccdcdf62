"""The tables of the live views, as text that the terminal and the page lay out."""

from typing import NamedTuple

import msgspec


class Heading(NamedTuple):
    name: str
    unit: str = ""
    spare: bool = False
    """Whether its column is left out where there is little room."""


class Cell(NamedTuple):
    text: str = ""
    value: float | str | None = None
    """What it is sorted by."""


class Row(msgspec.Struct, omit_defaults=True):
    key: str
    """Stays the same from one drawing to the next."""
    signal: int | None
    cells: list[Cell]
    weight: float
    """From 0 for the faintest to 1 for the strongest."""
    note: str = ""
    novel: bool = False
    missed: bool = False
    tracks: list["Row"] = []


class Table(msgspec.Struct):
    headings: list[Heading]
    rows: list[Row]
    count: int
    """Of the rows, with those that were left out."""
    cut: str = ""
    """Says what was left out."""


def kind_cell(kind: str, rise_db: float | None) -> Cell:
    name = kind if rise_db is None else "level"
    return Cell(name, name)


def decibel_cell(value: float) -> Cell:
    return Cell(f"{value:z.1f}", value) if value == value else Cell()
