"""`ordertrack batch` against a real scheduler and two workers on loopback."""

import os
import shutil
import signal
import socket
import sys
from functools import partial

import numpy as np
import pandas as pd
import psutil
import pytest

from tools.scenes.catalogue import white
from tools.scenes.transmissions import psk, send, swept
from tools.scenes.voices import harmonics
from tools.service.rig import Command, free_endpoint
from tools.speed.batch import DaskRig, compare, write_recording
from tracker import read_results, track
from tracker.batch import cluster
from tracker.storage.formats import SUFFIXES

WINDOW = 128
CUT_UP = "--window", WINDOW, "--segment", 1 << 14


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with DaskRig(tmp_path_factory.mktemp("dask"), workers=2) as rig:
        yield rig


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return write_recording(tmp_path_factory.mktemp("scene"), 1 << 17, WINDOW, channels=2, breaks=True)


@pytest.fixture(scope="module")
def run(recording):
    return track(recording, window=WINDOW).collect()


@pytest.fixture
def batch(ordertrack, rig, tmp_path):
    """Runs the command into tmp_path/out, and gives its outcome and its summary."""

    def call(*args):
        outcome = ordertrack("batch", *args, "--output", tmp_path / "out", "--scheduler", rig.address)
        return outcome, pd.read_csv(tmp_path / "out/summary.csv")

    return call


def assert_agrees(path, run):
    found = compare(read_results(path), run, WINDOW)
    assert found.same_windows
    assert found.same_order >= 0.998
    assert found.broken_tracks == 0


@pytest.mark.parametrize("kind", ["jsonl", "csv", "parquet"])
def test_the_results_are_those_of_run(batch, recording, run, tmp_path, kind):
    outcome, summary = batch(recording, *CUT_UP, "--to", kind, "--tracks")
    assert outcome.status == 0, outcome.err
    assert_agrees(tmp_path / f"out/{recording.stem}.{kind}", run)
    assert summary[["status", "channels", "windows", "gaps"]].values.tolist() == [["done", 2, len(run), 2]]
    log = pd.read_csv(tmp_path / f"out/{recording.stem}.tracks.csv")
    ends = run.events[run.events["ended"] == 1]
    assert len(log) == summary["tracks"][0] == pytest.approx(len(ends), abs=2)
    longest, expected = log.loc[log["windows"].idxmax()], ends[ends["windows"] == log["windows"].max()]
    expected = expected[abs(expected["mean_freq_hz"] - longest["mean_freq_hz"]).argmin()]
    assert longest["windows"] == ends["windows"].max()
    assert longest["mean_freq_hz"] == pytest.approx(
        expected["mean_freq_hz"], abs=expected["mean_freq_std_hz"]
    )
    for name in ("start_s", "low_hz", "duty", "peak_amplitude", "median_amplitude", "mean_freq_std_hz"):
        assert longest[name] == pytest.approx(expected[name], rel=0.02)


def test_emit_changes_is_not_fooled_by_the_cuts(batch, tone_file, tmp_path):
    batch(tone_file, "--window", 64, "--segment", 1000, "--emit", "changes", "--false-alarm", 1e-9)
    assert read_results(tmp_path / "out/tone.jsonl").changes.tolist() == [-1, 1]  # and the announcement


def test_a_rerun_does_only_what_has_changed(batch, tone_file, tmp_path):
    other = shutil.copy(tone_file, tmp_path / "other.cf32")

    def statuses(*flags):
        return batch(tone_file, other, *flags)[1]["status"].tolist()

    assert statuses() == ["done", "done"]
    made = (tmp_path / "out/tone.jsonl").read_bytes()
    assert statuses() == ["skipped", "skipped"]
    os.truncate(other, 40_000)
    assert statuses() == ["skipped", "done"]
    assert (tmp_path / "out/tone.jsonl").read_bytes() == made
    (tmp_path / "out/tone.jsonl").unlink()
    assert statuses() == ["done", "skipped"]
    assert statuses("--rate", "2k") == ["done", "done"]
    assert statuses("--rate", "2k", "--force") == ["done", "done"]


def test_bad_files_stop_no_other(batch, tone_file, tmp_path):
    (tmp_path / "empty.cf32").touch()
    (tmp_path / "broken.wav").write_bytes(b"RIFF\0\0\0\0WAVEjunk")
    outcome, summary = batch(tmp_path, tmp_path / "missing.cf32")
    assert outcome.status == 1
    assert summary["status"].tolist() == ["failed", "failed", "done", "failed"]
    assert all(name in outcome.err for name in ("empty.cf32", "broken.wav", "missing.cf32"))
    assert sorted(os.listdir(tmp_path / "out")) == [".batch", "summary.csv", "tone.jsonl"]


def test_other_files_are_not_replaced(batch, tone_file, tmp_path):
    batch(tone_file)
    namesake = shutil.copy(tone_file, tone_file.with_suffix(".cs16"))
    made = (tmp_path / "out/tone.jsonl").read_bytes()
    outcome, _ = batch(namesake)
    assert (outcome.status, "--force" in outcome.err) == (1, True)
    table = tmp_path / "out/table.csv"
    table.write_text("1\n2\n" * 99)
    assert batch(table, "--to", "csv", "--force")[0].status == 1
    assert ((tmp_path / "out/tone.jsonl").read_bytes(), table.read_text()) == (made, "1\n2\n" * 99)


def test_a_killed_worker_loses_and_repeats_nothing(rig, recording, run, tmp_path):
    rig.batch(recording, tmp_path, "--window", WINDOW, "--segment", 1 << 12, kill_midway=True)
    assert_agrees(tmp_path / f"{recording.stem}.jsonl", run)


def test_a_lost_scheduler_gets_one_line_and_leaves_the_rest_to_a_rerun(recording, tmp_path):
    with DaskRig(tmp_path, workers=1) as rig:
        rig.client.close()
        flags = "--window", WINDOW, "--segment", 1 << 10, "--scheduler", rig.address
        with Command("batch", recording, "--output", tmp_path / "out", *flags) as command:
            command.said("10 %")
            rig.scheduler.kill()
            assert command.wait() == 1
    (line,) = [line for line in command.log.splitlines() if " %, " not in line]
    assert f"lost the Dask scheduler at {rig.address}" in line
    assert pd.read_csv(tmp_path / "out/summary.csv")["status"].tolist() == ["stopped"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems take no such name")
def test_a_name_that_is_not_utf_8_is_spelled_out(batch, ordertrack, tone_file, tmp_path):
    path = tone_file.rename(tmp_path / os.fsdecode(b"caf\xe9.cf32"))
    name = str(tmp_path / r"caf\xe9.cf32")
    for status in ("done", "skipped"):
        assert batch(path, "--tracks")[1][["recording", "status"]].values.tolist() == [[name, status]]
    assert read_results(tmp_path / "out" / f"{path.stem}.jsonl").header.source["name"] == name
    assert ordertrack("info", path, "--json").records[0]["name"] == name
    saved = [tmp_path / f"run{suffix}" for suffix in SUFFIXES]
    assert ordertrack("run", path, *(f"--output={each}" for each in saved)).status == 0
    assert {read_results(each).header.source["name"] for each in saved} == {name}


def test_a_local_batch_listens_on_loopback_and_stops_cleanly(recording, tmp_path):
    flags = "--window", WINDOW, "--segment", 1 << 10, "--workers", 1
    with Command("batch", recording, "--output", tmp_path, *flags) as command:
        command.said("10 %")
        main = psutil.Process(command.process.pid)
        sockets = [each for process in (main, *main.children(True)) for each in process.net_connections()]
        assert {each.laddr.ip for each in sockets if each.type == socket.SOCK_STREAM} == {"127.0.0.1"}
        for worker in main.children():  # as a terminal does on Ctrl-C
            worker.send_signal(signal.SIGINT)
        assert command.stop() == 0
    assert "Traceback" not in command.log
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["summary.csv"]
    assert pd.read_csv(tmp_path / "summary.csv")["status"].tolist() == ["stopped"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [(("--window", 3), "window"), (("--segment", 0), "--segment"), (("--scheduler", None), "cannot reach")],
)
def test_bad_usage_gets_one_line(ordertrack, tone_file, tmp_path, monkeypatch, flags, cause):
    monkeypatch.setattr(cluster, "_CONNECT_TIMEOUT_S", 0.2)
    flags = [free_endpoint() if flag is None else flag for flag in flags]
    outcome = ordertrack("batch", tone_file, "--output", tmp_path / "out", *flags)
    assert (outcome.status, len(outcome.err.splitlines())) == (2, 1)
    assert cause in outcome.err


def test_signals_are_joined_across_the_cuts(batch, tmp_path):
    rng, length = np.random.default_rng(0), 1500 * WINDOW
    samples = white(rng, length) + swept(np.full(length, -0.3))
    for start, end, freq in (100, 1300, 0.3), (440, 460, 0), (590, 602, 0), (900, 1100, 0):
        send(rng, samples, partial(psk, each=8), freq, 12, start * WINDOW, end * WINDOW)
    samples.astype("c8").tofile(path := tmp_path / "air.cf32")
    batch(path, "--window", WINDOW, "--segment", 150 * WINDOW, "--signals", "--tracks")
    run = track(path, window=WINDOW).collect()
    expected = sorted((each for each in run.signal_records() if each.event == "end"), key=lambda s: s.signal)
    found = sorted(read_results(tmp_path / "out/air.signals.csv").signal_records(), key=lambda s: s.signal)
    assert [each.kind for each in found] == [each.kind for each in expected] == ["tone"] + 4 * ["wide"]
    for name, slack in {"start_s": 20, "end_s": 20, "low_hz": 0.005, "high_hz": 0.005, "power": 0.3}.items():
        assert [getattr(s, name) for s in found] == pytest.approx(
            [getattr(s, name) for s in expected], abs=slack
        )
    windows = read_results(tmp_path / "out/air.jsonl")
    assert np.bincount(windows.signals["signal"]) == pytest.approx(np.bincount(run.signals["signal"]), abs=2)
    assert pd.read_csv(tmp_path / "out/air.tracks.csv")["signal"].tolist() == [0]


def test_a_family_is_joined_across_the_cuts(batch, tmp_path):
    rng, freq = np.random.default_rng(0), np.linspace(0.05, 0.07, 600 * WINDOW)
    samples = harmonics(rng, freq, dict.fromkeys(range(1, 6), 3), real=False) + white(rng, len(freq))
    samples.astype("c8").tofile(path := tmp_path / "motor.cf32")
    batch(path, "--window", WINDOW, "--segment", 150 * WINDOW, "--signals")
    (found,) = read_results(tmp_path / "out/motor.signals.csv").signal_records()
    assert (found.kind, found.tracks) == ("harmonic", 5)
    assert (found.fundamental_hz, found.power) == pytest.approx((0.06, 45), rel=0.02)
    assert set(read_results(tmp_path / "out/motor.jsonl").signals["signal"]) == {found.signal}


def test_the_summary_gives_the_level_however_a_recording_is_cut(ordertrack, tmp_path):
    samples = 1e6 + np.random.default_rng(0).normal(0, 1, 60_000) * np.linspace(1, 9, 60_000)
    np.save(tmp_path / "ramp.npy", samples)
    flags = "--window", 64, "--segment", 20_000, "--workers", 1, "--output", tmp_path / "out"
    assert ordertrack("batch", tmp_path / "ramp.npy", *flags).status == 0
    (row,) = pd.read_csv(tmp_path / "out/summary.csv").itertuples()
    assert row.level_db == pytest.approx(10 * np.log10(samples.var()), abs=0.01)
    assert np.isnan(row.novel_signals)
