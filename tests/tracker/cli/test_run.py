import json
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tools.service.rig import tone
from tracker.cli import COMMANDS, options


def test_a_pipe_gets_windows_alone_as_the_record_is_defined(ordertrack, tone_file):
    done = ordertrack("run", tone_file, "--rate", "8k", "--center", "433.92M")
    assert done.status == 0
    assert all(line.startswith('{"type":"window","schema":1,"run_id":"') for line in done.out.splitlines())
    assert [record["window_index"] for record in done.records] == list(range(18))
    record = done.records[3]
    assert " ".join(record) == (
        "type schema run_id channel window_index start_sample time_s sample_rate_hz order q1 wmdl "
        "noise_power flags tones center_hz"
    )
    (found,) = record["tones"]
    assert (
        " ".join(found)
        == "track freq_hz amplitude phase_rad snr_db freq_std_hz drift_hz_per_s decay_per_s rf_hz signal"
        " amplitude_std phase_std_rad"
    )
    assert found["rf_hz"] == pytest.approx(433_921_000, abs=0.1)
    assert record["time_s"] == (3 * 512 + 511.5) / 8000
    opening = done.err.splitlines()[0]
    assert (
        all(part in opening for part in ("cf32", "8 kS/s", "128 ms", "7.81 Hz")) and "assumed" not in opening
    )
    assert "10,000 received = 9,728 analysed + 0 skipped + 272 pending" in done.err


def test_files_get_a_header_and_stdout_nothing(ordertrack, tone_file, tmp_path):
    lines, table, tracks = (tmp_path / name for name in ("a.jsonl", "a.csv", "tracks.csv"))
    lines.write_text("old\n" * 10_000)
    done = ordertrack(
        "run", tone_file, "-o", lines, "-o", table, "--tracks", tracks, "--force", "--window", 256
    )
    header, *windows = map(json.loads, lines.read_text().splitlines())
    assert (done.status, done.out) == (0, "") and "assumed" in done.err
    assert (header["type"], header["settings"]["hop"], header["source"]["format"]) == ("header", 128, "cf32")
    assert [window["type"] for window in windows] == ["window"] * 77
    assert len(table.read_text().splitlines()) > 77 and len(tracks.read_text().splitlines()) == 2


def test_bad_samples_flag_just_their_windows_in_valid_json(ordertrack, tone_file):
    samples = np.fromfile(tone_file, np.complex64)
    samples[2800:3000], samples[3000], samples[6000] = np.nan, np.inf, np.inf
    samples.tofile(tone_file)
    done = ordertrack("run", tone_file)
    assert "NaN" not in done.out and "Infinity" not in done.out
    assert [r["window_index"] for r in done.records if "bad_samples" in r["flags"]] == [4, 5]
    assert [r["order"] for r in done.records[3:7]] == [1, -1, -1, 1]
    assert [r["window_index"] for r in done.records if "missing_samples" in r["flags"]] == [10, 11]


@pytest.mark.parametrize(
    ("flags", "freqs"),
    [
        ([], [-2000, 0, 1000]),
        (["--ignore-dc"], [-2000, 1000]),
        (["--band=500:1.5k"], [1000]),
        (["--min-snr", 20], [0, 1000]),
        (["--dynamic-range", 15], [0, 1000]),
        (["--max-order", 1], [1000]),
        (["--max-order", 600], [-2000, 0, 1000]),
        (["--swap-iq"], [-1000, 0, 2000]),
    ],
)
def test_flags_choose_the_tones(ordertrack, tone_file, flags, freqs):
    weak = 0.03 * np.exp(-0.5j * np.pi * np.arange(10_000))
    (tone(0.125, 10_000) + weak + 0.2).astype(np.complex64).tofile(tone_file)
    record = ordertrack("run", tone_file, "--rate", "8k", "--window", "0.25s", *flags).records[2]
    assert [each["freq_hz"] for each in record["tones"]] == pytest.approx(freqs, abs=1)


def test_a_short_file_or_window_all_is_one_window(ordertrack, tone_file):
    (whole,) = ordertrack("run", tone_file, "--window", "all").records
    tone(0.125, 25).tofile(tone_file)
    (short,) = ordertrack("run", tone_file, "--criterion", "mdl").records
    assert (whole["time_s"], short["time_s"], len(short["criteria"])) == (4999.5, 12, 9)


def test_emit_changes_writes_a_window_when_a_signal_starts_or_ends(ordertrack, tone_file):
    np.concatenate([tone(0.1, 5120), tone(-0.2, 5120, seed=1)]).tofile(tone_file)
    done = ordertrack(
        "run",
        tone_file,
        "--window",
        256,
        "--hop",
        256,
        "--emit",
        "changes",
        "--false-alarm",
        1e-9,
        "--hold",
        2048,
    )
    first, announced, next_announced, ended = (record["window_index"] for record in done.records)
    assert (first, announced // 4, next_announced // 4) == (0, 0, 5)
    assert ended > next_announced
    assert "40 windows" in done.err


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ("missing.cf32", "does not exist"),
        ("empty.cf32", "is empty"),
        (".", "the first readable file of"),  # which is tiny.cf32
        ("tiny.cf32", "at least 8"),
        ("tone.cf32 --window 20000", "fewer than the window"),
        ("tone.cf32 --format cf33", "cf33"),
        ("tone.cf32 --window 0", "window must be"),
        ("tone.cf32 --window soon", "neither"),
        ("tone.cf32 --window 1s", "--rate"),
        ("tone.cf32 --realtime", "--rate"),
        ("tone.cf32 --hop -1", "hop must be"),
        ("tone.cf32 --rate fast", "not a frequency"),
        ("tone.cf32 --rate 0", "above 0"),
        ("tone.cf32 --false-alarm 2", "between 0 and 1"),
        ("tone.cf32 --max-order 100000", "max_order"),
        ("tone.cf32 --criterion best", "wmdl"),
        ("tone.cf32 --rate 8k --band=1M:2M", "must lie within"),
        ("tone.cf32 --band -5k:5k", "with ="),
        ("tone.cf32 --channel 3", "channel"),
        ("tone.cf32 --windows 0", "from 1 up"),
        ("tone.cf32 --max-lag 0", "above 0"),
        ("tone.cf32 --nonsense", "--help"),
        ("tone.cf32 -o out.txt", ".jsonl"),
        ("tone.cf32 -o no/folder.jsonl", "cannot write"),
        ("tone.cf32 -o ./new.csv", "twice"),
        ("tone.cf32 -o link.jsonl", "is the input"),
        ("tone.cf32 --publish nowhere", "not a ZeroMQ endpoint"),
        ("tone.cf32 --publish tcp://127.0.0.1:{busy}", "in use"),
        ("tone.cf32 --web {busy}", "in use"),
        ("tone.cf32 --metrics {busy}", "in use"),
        ("tone.cf32 --curve-allow x.key", "socket that binds"),
        ("tcp://127.0.0.1", "tcp://HOST:PORT"),
        ("tcp://127.0.0.1:{busy} --bind", "in use"),
        ("tcp://127.0.0.1:{busy} --rate 1k --window 1ms", "window must be"),
        ("tcp://127.0.0.1:{busy} --window all", "input that ends"),
    ],
)
def test_a_refusal_is_one_line_and_leaves_the_disk_as_it_was(ordertrack, tone_file, monkeypatch, args, cause):
    monkeypatch.chdir(tone_file.parent)
    Path("empty.cf32").touch()
    Path("link.jsonl").symlink_to(tone_file)
    Path("old.jsonl").write_text("precious")
    tone(0.1, 3).tofile("tiny.cf32")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with socket.create_server(("127.0.0.1", 0)) as busy:
        words = args.format(busy=busy.getsockname()[1]).split()
        done = ordertrack("run", "-o", "old.jsonl", "-o", "new.csv", "--force", *words)
    status = 1 if "in use" in done.err else 2  # a busy port is worth another try
    assert (done.status, done.out, done.err.count("\n")) == (status, "", 1), done.err
    assert cause in done.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_an_existing_file_needs_force(ordertrack, tone_file):
    old = tone_file.with_suffix(".jsonl")
    old.write_text("precious")
    done = ordertrack("run", tone_file, "--output", old)
    assert (done.status, old.read_text()) == (2, "precious") and "--force" in done.err


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("name", ["full.jsonl", "full.csv", "full.parquet"])
def test_a_full_disk_fails_the_run_and_names_the_file(ordertrack, tone_file, name):
    (full := tone_file.with_name(name)).symlink_to("/dev/full")
    done = ordertrack("run", tone_file, "--output", full)
    assert done.status == 1
    assert done.err.splitlines()[-1].endswith(f"{name}: No space left on device")


def test_the_demo_ends_by_itself_beside_its_truth(ordertrack):
    done = ordertrack("demo")
    assert done.status == 0 and "truth" in done.out
    assert float(done.err.partition("windows: auto ")[2].partition("%")[0]) >= 97


def test_help_loads_nothing_heavy():
    script = f"""
import contextlib, sys
from tracker.cli import main
for command in {list(COMMANDS)}:
    with contextlib.suppress(SystemExit):
        main([command, "--help"])
sys.exit(", ".join({{"numpy", "numba", "zmq", "rich"}}.intersection(sys.modules)) or None)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stderr, done.stdout.count("usage: ordertrack")) == ("", len(COMMANDS))


@pytest.mark.parametrize(
    ("text", "value"),
    [("2.4e6", 2.4e6), ("2.4M", 2.4e6), ("433.92MHz", 433_920_000), ("250ksps", 25e4), ("-5k", -5e3)],
)
def test_frequencies_as_people_write_them(text, value):
    assert options.hertz(text) == value
