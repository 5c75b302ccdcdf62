"""Each tool runs, at a size too small for its figures to mean anything, and has a place in its page."""

import re
import shutil

import pytest

from tools import figures
from tools.accuracy import crowds, faint, families, levels, paper, recordings, scenes, signals
from tools.peers import race
from tools.speed import push, timing


@pytest.mark.parametrize(
    ("tool", "page", "sections"),
    [
        (scenes, "accuracy.md", ["orders", "error-bars", "changes", "stops", "ids"]),
        (paper, "accuracy.md", ["detection"]),
        (crowds, "accuracy.md", ["crowds"]),
        (signals, "accuracy.md", ["alarms"]),
        (families, "accuracy.md", ["fundamental", "false-families"]),
        (faint, "accuracy.md", ["faint-tones"]),
        (levels, "accuracy.md", ["false-levels"]),
        (push, "speed.md", ["warm-start", "stretches", "cold"]),
    ],
)
def test_a_tool_writes_the_tables_that_it_prints(tool, page, sections, tmp_path, monkeypatch, capsys):
    shutil.copy(figures.DOCS / page, tmp_path)
    for module in (figures, paper):
        monkeypatch.setattr(module, "DOCS", tmp_path)
    monkeypatch.setattr(timing, "PASSES", 1)
    tool.main([*sections, "--size", "0.005", "--write"])
    printed = dict(re.findall(r"### (\S+)\n\n(\|.*?)\n\n", capsys.readouterr().out, re.DOTALL))
    assert list(printed) == sections
    for name, table in printed.items():
        assert f"<!-- {name} -->\n\n{table}\n" in (tmp_path / page).read_text(encoding="utf-8")


def test_a_missing_peer_is_listed_as_absent(monkeypatch, capsys):
    def missing():
        raise ImportError("not installed")

    monkeypatch.setattr(race, "MAKERS", {"other": missing})
    race.main(["--scenes", "four", "--size", "0.05"])
    assert re.search(r"\| other +\| absent", capsys.readouterr().out)


def test_a_missing_recording_fails_the_study(tmp_path):
    with pytest.raises(SystemExit, match="is missing"):
        recordings.main([str(tmp_path)])
