"""The guard's verdicts, on made-up studies."""

import math
from functools import partial

import pytest

from tools.checks.guard import guard, is_clearly_worse, main
from tools.checks.record import HELD, read_record, write_record
from tools.checks.studies import Score, Study, studies
from tools.figures import Figure, Table, Target, at_least, at_most

NAME = 'a "pair" (≥ 0.9)'


def score(value, name=NAME):
    return Score(name, value, at_least(0.9), value >= 0.9)


def giving(*scores, needs=None):
    return Study(partial(list, scores), needs)


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    write_record(
        {"part.missing": {NAME: 0.5}, "part.holding": {NAME: HELD}}, path := tmp_path / "record.toml"
    )
    return path


@pytest.mark.parametrize(
    ("name", "study", "status", "said"),
    [
        ("part.holding", giving(score(0.95)), 0, "0 newly missed, 0 newly met"),
        ("part.holding", giving(score(0.5)), 1, f"MISSED: {NAME}: 0.5"),
        ("part.holding", giving(score(1, "renamed")), 1, f"GONE: {NAME}"),
        ("part.holding", None, 1, f"GONE: {NAME}"),
        ("part.other", giving(score(0.95)), 0, f"new: {NAME}"),
        ("part.other", giving(score(0.5)), 1, f"MISSED: {NAME}: 0.5"),
        ("part.missing", giving(score(0.48)), 0, "0 newly met, 0 worse"),
        ("part.missing", giving(score(0.3)), 1, f"WORSE: {NAME}: 0.3, was 0.5"),
        ("part.missing", giving(score(0.95)), 0, f"now met: {NAME}: 0.95, was 0.5"),
        ("part.missing", giving(), 1, "no figure"),
        ("part.missing", giving(score(0.5), score(0.95)), 1, "one name"),
        ("part.missing", Study(partial(math.sqrt, -1)), 1, "ValueError"),
    ],
)
def test_each_kind_of_regression_fails(path, capsys, name, study, status, said):
    before = path.read_bytes()
    assert guard({name: study}, path, record=False, jobs=1) == status
    assert said in capsys.readouterr().out
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("target", "was", "tolerated", "worse"),
    [
        (at_least(0.63), 0.07, 0.06, 0.03),
        (Target(0.93, 0.97), 0.92, 0.91, 0.85),
        (Target(0, 0), 1, 2, 3),
        (at_most(0.5), 22.5, 25, 30),
        (at_most(0.5), 0.7, 0.6, math.nan),
        (at_least(20), 8, 7, 5),
    ],
)
def test_a_known_miss_may_stir_but_not_slide(target, was, tolerated, worse):
    assert not is_clearly_worse(Score(NAME, tolerated, target, False), was)
    assert is_clearly_worse(Score(NAME, worse, target, False), was)


def test_only_retiring_by_name_drops_a_figure(path):
    assert main(["part.holding", "--record"], path) == 1
    assert main(["part.holding", "--retire", "a pear*"], path) == 2
    assert read_record(path)["part.holding"] == {NAME: HELD}
    assert main(["part.holding", "--retire", 'a "pair"*'], path) == 0
    assert read_record(path) == {"part.missing": {NAME: 0.5}}


def test_in_ci_no_study_may_be_skipped(path, monkeypatch):
    chosen = {"part.holding": giving(score(1), needs=path.with_name("absent"))}
    assert guard(chosen, path, record=False, jobs=1) == 0
    monkeypatch.setenv("CI", "true")
    assert guard(chosen, path, record=False, jobs=1) == 1


def test_recording_leaves_alone_what_was_skipped_or_broke(path, capsys):
    kept = {"part.absent": {"x": math.inf}, "part.broken": {"y": 1e-7}, "unchosen.one": {"z": HELD}}
    write_record(read_record(path) | kept, path)
    chosen = {
        "part.missing": giving(score(0.95)),
        "part.holding": giving(score(0.5)),
        "part.broken": giving(),
        "part.absent": giving(score(1), needs=path.with_name("absent")),
    }
    assert guard(chosen, path, record=True, jobs=1) == 1
    assert f"SKIPPED, for want of {path.with_name('absent')}: part.absent" in capsys.readouterr().out
    assert read_record(path) == kept | {"part.missing": {NAME: HELD}, "part.holding": {NAME: 0.5}}


def test_the_field_scores_are_read_and_a_run_that_stops_early_is_refused(tmp_path):
    (script := tmp_path / "field" / "score.py").parent.mkdir()
    lines = ["ok    count/ft8: tracks (all) 20 (>= 15)", "SHORT count/ft8: tracks (all) inf (<= 70)"]
    study = studies(tmp_path)["field.count"]
    script.write_text(f"print(*{lines}, '1/2 hold (seed 1) ft8', sep='\\n'); exit(1)")
    assert study.measure() == [
        Score("ft8: tracks (all) (>= 15)", 20, at_least(15), True),
        Score("ft8: tracks (all) (<= 70)", math.inf, at_most(70), False),
    ]
    script.write_text(f"print({lines[0]!r}); 1 / 0")
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        study.measure()


def test_a_figure_is_named_after_its_row_and_column():
    figure = Figure(0.5, at_least(1))
    table = Table(["N", "Samples", "Runs", "Share"], [[16, "real", 40, figure]], naming_columns=2)
    assert list(table.figures()) == [("16 real: Share", figure)]


def test_the_record_covers_every_study_and_no_other(tmp_path):
    assert read_record().keys() == studies(tmp_path).keys()


def test_an_unknown_study_is_refused(capsys):
    with pytest.raises(SystemExit):
        main(["scene"])
    assert "scenes.orders" in capsys.readouterr().err
