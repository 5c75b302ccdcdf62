"""The output folder: results appear in it whole or not at all, each with a receipt that says what made it."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import msgspec

import tracker
from sources.files import companions
from tracker.batch.finding import RESERVED
from tracker.batch.job import Outcome, Recipe
from tracker.storage import csv_text
from tracker.storage.file_names import spelled

_PRIVATE = ".batch"
_TITLES = csv_text.title_line(Outcome.__struct_fields__)
_FIRST_TITLES = _TITLES[: _TITLES.index(b",message")]
"""Those that every version has written."""

Stamps = dict[str, tuple[int, int]]
"""Size and time of last change, by file."""


class Receipt(msgspec.Struct):
    made_from: dict[str, Any]
    results: Stamps
    outcome: Outcome


@dataclass(frozen=True, slots=True)
class Slot:
    """The place of one recording's results."""

    recording: Path
    result: Path
    track_log: Path | None
    signal_log: Path | None
    receipt: Path
    made_from: dict[str, Any]
    """The version, the recipe and the state of the input files, before they were read."""

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.result, self.track_log, self.signal_log) if path]

    @property
    def input_bytes(self) -> int:
        return sum(size for size, _ in self.made_from["inputs"].values())

    def finished(self) -> Outcome | None:
        """The earlier outcome, if these very results are there, made from this input with these settings."""
        receipt = self._read_receipt()
        if receipt is None or receipt.made_from != self.made_from or receipt.results != _stamps(self.files):
            return None
        return msgspec.structs.replace(receipt.outcome, status="skipped")

    def in_the_way(self) -> Path | None:
        """A file in its place that is not this recording's own result, untouched since it was made."""
        receipt = self._read_receipt()
        ours = receipt.results if receipt and receipt.outcome.recording == spelled(self.recording) else {}
        there = _stamps(self.files)
        named = {spelled(path.name): path for path in self.files}
        return next(
            (path for name, path in named.items() if there.get(name) not in (None, ours.get(name))), None
        )

    @contextmanager
    def workspace(self) -> Iterator[Path]:
        """An empty folder on the results' file system. It clears away what a killed batch left."""
        folder = self.receipt.with_suffix(".parts")
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def publish(self, made: Sequence[Path], outcome: Outcome) -> None:
        """Move finished files, one for each of `files`, from the workspace into their places."""
        self.result.parent.mkdir(parents=True, exist_ok=True)
        names = [spelled(path.name) for path in self.files]
        receipt = Receipt(self.made_from, dict(zip(names, _stamps(made).values(), strict=True)), outcome)
        draft = made[0].with_name("receipt")
        draft.write_bytes(msgspec.json.encode(receipt))
        _move_whole({draft: self.receipt, **dict(zip(made, self.files, strict=True))})

    def _read_receipt(self) -> Receipt | None:
        try:
            return msgspec.json.decode(self.receipt.read_bytes(), type=Receipt)
        except (OSError, msgspec.DecodeError):
            return None


class OutputFolder:
    """With `force`, everything is done again, and files that a batch did not make are replaced."""

    def __init__(self, path: str | Path, recordings: Iterable[Path], force: bool) -> None:
        self.path, self._force = Path(os.path.abspath(path)), force
        self._inputs = {os.path.realpath(recording) for recording in recordings}
        self.summary = self.path / f"{RESERVED}.csv"
        if os.path.realpath(self.summary) in self._inputs:
            raise ValueError(f"the summary would replace the input {self.summary}: choose another --output")
        try:
            if (
                self.summary.exists()
                and not force
                and not self.summary.read_bytes().startswith(_FIRST_TITLES)
            ):
                raise ValueError(
                    f"{self.summary} exists: choose another folder, or add --force to replace it"
                )
            (self.path / _PRIVATE).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ValueError(f"cannot write in {path}: {error.strerror}; choose another --output") from None

    def slot(self, recording: Path, name: str, recipe: Recipe) -> Slot:
        inputs = _stamps([recording, *map(Path, companions(str(recording)))])
        made_from = {"version": tracker.__version__, "recipe": asdict(recipe), "inputs": inputs}
        if baseline := recipe.settings.get("baseline"):
            made_from["baseline"] = _stamps([Path(baseline)])
        return Slot(
            recording,
            self.path / (name + recipe.suffix),
            self.path / f"{name}.tracks.csv" if recipe.track_log else None,
            self.path / f"{name}.signals.csv" if recipe.signal_log else None,
            self.path / _PRIVATE / f"{name}{recipe.suffix}.json",
            msgspec.json.decode(msgspec.json.encode(made_from)),  # as it will be read back
        )

    def settled(self, slot: Slot) -> Outcome | None:
        """The outcome of a recording that need not, or must not, be tracked."""
        if os.path.isdir(slot.recording):
            message = f"cannot list the folder {slot.recording}: check its permissions"
        elif not slot.made_from["inputs"]:
            message = f"{slot.recording} does not exist: check the path"
        elif not self._inputs.isdisjoint(map(os.path.realpath, slot.files)):
            message = f"the results of {slot.recording} would replace an input: choose another --output"
        elif self._force:
            return None
        elif path := slot.in_the_way():
            message = (
                f"{path} exists, and is no untouched result of {slot.recording}: add --force to replace it"
            )
        else:
            return slot.finished()
        return Outcome(recording=str(slot.recording), status="failed", message=message)

    def write_summary(self, outcomes: Sequence[Outcome]) -> None:
        lines = [
            b",".join(map(csv_text.any_cell, msgspec.structs.astuple(outcome))) + b"\n"
            for outcome in outcomes
        ]
        draft = self.path / _PRIVATE / self.summary.name
        draft.write_bytes(b"".join([_TITLES, *lines]))
        _move_whole({draft: self.summary})


def _stamps(paths: Sequence[Path]) -> Stamps:
    states = {spelled(path.name): path.stat() for path in paths if os.path.exists(path)}
    return {name: (state.st_size, state.st_mtime_ns) for name, state in states.items()}


def _move_whole(moves: dict[Path, Path]) -> None:
    for draft in moves:
        with draft.open("rb+") as file:
            os.fsync(file.fileno())  # or a power cut could leave the name without the contents
    for draft, place in moves.items():
        draft.replace(place)
