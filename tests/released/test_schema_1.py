"""Files that releases saved, from the recording `input` beside them: 852b982 in `schema-1/`, and 276b17d.

Every later version must open them whole, so they are never regenerated. What they hold is read here with
other libraries, and what the tracker makes of them only through its public names.
"""

import csv
import json
from pathlib import Path

import jsonschema
import numpy as np
import pandas as pd
import pyarrow.parquet
import pytest

from tracker import read_results, track

SAVED = Path(__file__).with_name("schema-1")
LATER = SAVED.with_name("276b17d")
RUNS = [f"{run}.{suffix}" for run in ("results", "ladder") for suffix in ("jsonl", "csv", "parquet")]
RULES = ("auto", "q2", "aic", "mdl", "map", "waic", "wmap")
each_release = pytest.mark.parametrize("folder", [SAVED, LATER], ids=lambda folder: folder.name)


def records_in(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def rows_in(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def assert_holds(opened, saved, where="record"):
    """Every saved value is there, to the last bit. Later versions may add keys."""
    if isinstance(saved, dict):
        for key in saved.keys() - {"type"}:
            part = opened[key] if isinstance(opened, dict) else getattr(opened, key)
            assert_holds(part, saved[key], f"{where}.{key}")
    elif isinstance(saved, list):
        assert len(opened) == len(saved), where
        for index, pair in enumerate(zip(opened, saved, strict=True)):
            assert_holds(*pair, f"{where}[{index}]")
    else:
        assert opened == saved, where


def test_no_file_is_left_out():
    others = ["tracks.jsonl", "tracks.csv", "annotations.sigmf-meta", "input.sigmf-meta", "input.sigmf-data"]
    first = {*RUNS, *others, "schema.json"}
    assert {path.name for path in SAVED.iterdir()} == first
    assert {path.name for path in LATER.iterdir()} == {
        *first,
        "signals.jsonl",
        "signals.csv",
        "baseline.json",
    }


@each_release
@pytest.mark.parametrize("name", RUNS)
def test_each_format_gives_every_value_of_the_records(folder, name):
    header, *records = records_in((folder / name).with_suffix(".jsonl"))
    windows = [record for record in records if record["type"] == "window"]
    results = read_results(folder / name)
    assert len(windows) == (22 if folder == SAVED else 10 if name.startswith("ladder") else 39)
    assert_holds(results.header, header)
    assert_holds(list(results), windows)


@each_release
@pytest.mark.parametrize("name", [name for name in RUNS if not name.endswith(".jsonl")])
def test_a_table_gives_every_one_of_its_cells(folder, name):
    if name.endswith(".csv"):
        saved = pd.read_csv(folder / name, dtype=str).drop(columns="header")
    else:
        saved = pyarrow.parquet.read_table(folder / name).to_pandas()
    results = read_results(folder / name)
    opened, windows = results.to_pandas(), list(results)
    assert len(opened) == len(saved) > len(windows)
    for column, cells in saved.items():
        if column in ("ladder", "fisher_rcond"):
            assert [getattr(windows[i], column) for i in opened.window_index] == list(map(json.loads, cells))
        elif column in RULES:
            assert [windows[i].criteria[column] for i in opened.window_index] == list(map(int, cells))
        elif column in ("run_id", "channel", "flags", "signals"):
            assert list(opened[column]) == list(cells.fillna("")), column
        elif column == "utc":
            assert list(pd.to_datetime(opened.utc, utc=True)) == list(pd.to_datetime(cells))
        else:
            np.testing.assert_array_equal(opened[column], list(map(float, cells)), column)


def test_the_track_log_gives_every_value():
    header, *tracks = records_in(SAVED / "tracks.jsonl")
    results = read_results(SAVED / "tracks.jsonl")
    assert len(tracks) == 2
    assert_holds(results.header, header)
    assert_holds(results.track_records(), tracks)


def test_the_annotations_hold_records_that_open_and_agree_with_the_csv_track_log():
    meta, rows = json.loads((SAVED / "annotations.sigmf-meta").read_bytes()), rows_in(SAVED / "tracks.csv")
    header, tracks = meta["global"]["ordertrack:header"], [a["ordertrack:track"] for a in meta["annotations"]]
    results, logged = read_results(SAVED / "annotations.sigmf-meta"), read_results(SAVED / "tracks.csv")
    last_seen = ("freq_hz", "amplitude", "snr_db", "rf_hz")  # which the table does not hold
    assert_holds(logged.track_records(), [{k: v for k, v in t.items() if k not in last_seen} for t in tracks])
    assert_holds(logged.header, header)
    assert_holds(results.header, header)
    assert_holds(results.track_records(), tracks)
    assert_holds(results.header, json.loads(rows[0]["header"]))
    for opened, row in zip(results.track_records(), rows, strict=True):
        span = opened.time_s - opened.start_s
        worked_out = {
            "end_s": opened.time_s,
            "end_utc": opened.utc,
            "start_utc": f"2026-01-01T00:00:{opened.start_s:012.9f}Z",
            "duration_s": span,
            "mean_rf_hz": opened.center_hz + opened.mean_freq_hz,
            "peak_level_db": 20 * np.log10(opened.peak_amplitude),
        }
        for column in row.keys() - {"header"}:
            value = worked_out[column] if column in worked_out else getattr(opened, column)
            if isinstance(value, str):
                assert value == row[column]
            else:
                assert value == pytest.approx(float(row[column]), rel=1e-14), column


@pytest.mark.parametrize("name", ["input.sigmf-meta", "input.sigmf-data", "annotations.sigmf-meta"])
def test_the_recording_gives_the_same_windows_and_the_same_carrier(name):
    saved = [record for record in records_in(SAVED / "results.jsonl") if record["type"] == "window"]
    for now, then in zip(track(SAVED / name, window=1024), saved, strict=True):
        assert_holds(now, {key: then[key] for key in ("start_sample", "time_s", "utc", "center_hz")})
        if "bad_samples" in then["flags"]:
            continue
        carrier = max(then["tones"], key=lambda tone: tone["amplitude"])
        found = max(now.tones, key=lambda tone: tone.amplitude)
        assert found.freq_hz == pytest.approx(carrier["freq_hz"], abs=3 * carrier["freq_std_hz"])


@each_release
def test_what_is_written_today_meets_the_released_schema(ordertrack, tmp_path, folder):
    windows, tracks = tmp_path / "windows.jsonl", tmp_path / "tracks.jsonl"
    flags = ["--window", 1024, "--full-ladder", "--max-order", 4, "--output", windows, "--tracks", tracks]
    assert ordertrack("run", folder / "input.sigmf-meta", *flags).status == 0
    schema = json.loads((folder / "schema.json").read_bytes())
    known = schema["discriminator"]["mapping"]  # readers are told to pass over other types
    records = [record for record in records_in(windows) + records_in(tracks) if record["type"] in known]
    assert {record["type"] for record in records} >= {"header", "window", "track"}
    for record in records:
        jsonschema.Draft202012Validator(schema).validate(record)


@pytest.mark.parametrize(("kind", "count"), [("track", 5), ("signal", 2)])
def test_the_later_logs_give_every_value(kind, count):
    header, *records = records_in(LATER / f"{kind}s.jsonl")
    results = read_results(LATER / f"{kind}s.jsonl")
    assert len(records) == count
    assert_holds(results.header, header)
    assert_holds(getattr(results, f"{kind}_records")(), records)


@pytest.mark.parametrize(("kind", "count"), [("track", 5), ("signal", 3)])
def test_the_later_annotations_give_every_value_and_the_csv_logs_the_same(kind, count):
    meta, key = json.loads((LATER / "annotations.sigmf-meta").read_bytes()), f"ordertrack:{kind}"
    saved = sorted((box[key] for box in meta["annotations"] if key in box), key=lambda each: each[kind])
    assert len(saved) == count
    last_seen = ("freq_hz", "amplitude", "snr_db", "rf_hz") if kind == "track" else ()
    for name, absent in ("annotations.sigmf-meta", ()), (f"{kind}s.csv", last_seen):
        opened = getattr(read_results(LATER / name), f"{kind}_records")()
        expected = [{k: v for k, v in each.items() if k not in absent} for each in saved]
        assert_holds(sorted(opened, key=lambda each: getattr(each, kind)), expected)


def test_the_baseline_still_tells_what_is_new():
    results = track(LATER / "input.sigmf-meta", window=1024, baseline=LATER / "baseline.json").collect()
    ended = {each.kind: each.novel for each in results.signal_records() if each.event == "end"}
    assert ended == {"harmonic": False, "tone": True, "wide": True}
