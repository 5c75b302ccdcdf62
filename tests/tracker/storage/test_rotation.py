import errno
import os

import numpy as np
import pytest

from tools.service.rig import busy_scene, render
from tracker import Results, read_results

WINDOW_FILES = ["out.jsonl", "out.csv", "out.parquet"]
FLAGS = ["--rate", 8000, "--window", 128, "-o", "out.sigmf-meta", "--tracks", "log.csv"]
FLAGS += [f"--output={name}" for name in WINDOW_FILES]


@pytest.fixture
def recording(tmp_path, monkeypatch):
    """8 s of four tones, each of which is replaced twice."""
    monkeypatch.chdir(tmp_path)
    render(busy_scene(8000, 64_000, tones=4)).tofile("in.cf32")
    return tmp_path / "in.cf32"


def series(folder, name):
    return sorted(folder.glob(name.replace(".", "-*.")))


@pytest.mark.parametrize("limit", ["2s", "100kB"])
def test_the_files_together_hold_what_one_would_and_each_opens_alone(ordertrack, recording, tmp_path, limit):
    assert ordertrack("run", recording, *FLAGS).status == 0
    assert ordertrack("run", recording, *FLAGS, "--rotate", limit).status == 0
    for name in WINDOW_FILES:
        whole, paths = read_results(name), series(tmp_path, name)
        parts = list(map(read_results, paths))
        assert len(parts) > 2 and all(part.header.settings == whole.header.settings for part in parts)
        joined = Results.concatenate(parts)
        assert joined.tones.tobytes() == whole.tones.tobytes()
        np.testing.assert_array_equal(joined.window_index, whole.window_index)
        if limit == "2s":
            assert all(1.98 < np.ptp(part.time_s) < 2.001 for part in parts[:-1])
        else:
            assert all(70e3 < path.stat().st_size < 130e3 for path in paths[:-1])
    for name in ("log.csv", "out.sigmf-meta"):
        joined = Results.concatenate(map(read_results, series(tmp_path, name)))
        expected = read_results(name).events[["track", "windows"]].tolist()
        assert len(expected) >= 12 and sorted(joined.events[["track", "windows"]].tolist()) == sorted(
            expected
        )


def test_a_restart_neither_overwrites_nor_is_refused(ordertrack, recording, tmp_path):
    for _ in range(3):
        assert ordertrack("run", recording, "--windows", 3, "-o", "out.jsonl", "--rotate", "1h").status == 0
    assert len({read_results(path).header.run_id for path in series(tmp_path, "out.jsonl")}) == 3


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--rotate", "100"], "1h, 500MB"),
        (["--rotate", "0s"], "too little"),
        (["--rotate", "1GB"], "--output"),
    ],
)
def test_a_bad_rotation_is_refused(ordertrack, recording, flags, cause):
    status, _, said = ordertrack("run", recording, *flags)
    assert status == 2 and cause in said


@pytest.mark.parametrize("room", [0, 1500, 9000])
@pytest.mark.parametrize("rotation", [(), ("--rotate", "1h")])
def test_a_full_disk_is_a_loss_and_leaves_no_empty_files(ordertrack, recording, monkeypatch, room, rotation):
    write, said_no = os.write, []

    def write_if_room(descriptor, data):
        if descriptor > 2 and os.fstat(descriptor).st_size + len(data) > room:
            said_no.append(descriptor)
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(descriptor, data)

    monkeypatch.setattr(os, "write", write_if_room)
    status, _, said = ordertrack("run", recording, *FLAGS, *rotation)
    assert said_no and status == 1 and "No space left" in said
    assert "outputs failed" in said and "no loss" not in said
    for path in set(recording.parent.iterdir()) - {recording}:
        results = read_results(path)
        assert len(results) or results.has_events, path
