"""The guard's record: which figures held when last measured, and the value of each that missed."""

import json
import tomllib
from pathlib import Path
from typing import Literal

RECORD = Path(__file__).with_name("record.toml")
HELD: Literal["held"] = "held"
Figures = dict[str, float | Literal["held"]]
Record = dict[str, Figures]
"""By study."""

_HEADING = """\
# Every figure that the guard knows. A number is a known miss, as last measured.
# To rewrite this file: uv run python -m tools.checks.guard --record [STUDY...]
"""


def read_record(path: Path = RECORD) -> Record:
    parts = tomllib.loads(path.read_text(encoding="utf-8"))
    return {f"{part}.{name}": known for part, studies in parts.items() for name, known in studies.items()}


def write_record(record: Record, path: Path = RECORD) -> None:
    lines = [_HEADING]
    for study, figures in sorted(record.items()):
        if figures:
            lines.append(f"\n[{study}]\n")
        for name, value in figures.items():
            text = json.dumps(value) if value == HELD else f"{value:.4g}"
            lines.append(f"{json.dumps(name, ensure_ascii=False)} = {text}\n")
    path.write_text("".join(lines), encoding="utf-8")
