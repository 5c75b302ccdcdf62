"""What a crash, a full disk or logrotate leaves of each kind of file."""

import errno
import io
import os
import warnings
from contextlib import ExitStack, closing
from threading import Thread

import pandas as pd
import pyarrow.parquet
import pytest

from tests import scripted
from tracker import read_results
from tracker.results import Results
from tracker.storage import file_sink, parquet
from tracker.storage.formats import CutShort, open_output
from tracker.storage.logs import TrackLogSink

NAMES = ["out.jsonl", "out.csv", "out.parquet", "out.sigmf-meta", "log.csv", "log.jsonl"]
each_file = pytest.mark.parametrize("name", NAMES)


@pytest.fixture(autouse=True)
def small_groups(monkeypatch):
    """So that a few steps fill a row group of Parquet, and both append to the file and write it anew."""
    monkeypatch.setattr(parquet, "_MOST_SPENT", 8)
    monkeypatch.setattr(parquet, "_GROUP_ROWS", 5)


def opened(path):
    return closing(TrackLogSink(path) if path.stem == "log" else open_output(path))


def step(sink, number):
    """One more window and one more track, which ends two steps later; and then a save."""
    events = [scripted.track("start", number, number, number)]
    events += [scripted.track("end", number - 2, number - 2, number)] * (number >= 2)
    sink.write(Results.from_records([scripted.window(number, [scripted.tone(number, 1e3)]), *events]))
    sink.save()
    sink.settle()


def steps_in(path):
    with warnings.catch_warnings(action="ignore", category=CutShort):
        results = read_results(path)
    return sorted({*results.window_index.tolist(), *results.events["track"].tolist()})


@each_file
def test_a_saved_file_holds_all_so_far_with_its_header(tmp_path, name):
    with opened(tmp_path / name) as sink:
        sink.start(scripted.header())
        for number in range(12):
            step(sink, number)
            with warnings.catch_warnings(action="error"):
                results = read_results(sink.path)
            assert steps_in(sink.path) == list(range(number + 1))
            assert len(results) + len(results.events) == number + 1
            assert results.header == scripted.header()
            if name == "out.parquet":
                assert len(pd.read_parquet(sink.path)) == number + 1


@each_file
def test_a_crash_within_any_write_leaves_a_file_that_opens(tmp_path, monkeypatch, name):
    path, copy, write, looks = tmp_path / name, tmp_path / f"copy-{name}", os.write, []

    def write_a_third(descriptor, data):
        written = write(descriptor, data[: max(len(data) // 3, 150)])
        looks.append((number, path.read_bytes()))
        return written

    with opened(path) as sink:
        sink.start(scripted.header())
        step(sink, 0)
        with monkeypatch.context() as patch:
            patch.setattr(file_sink.os, "write", write_a_third)
            for number in range(1, 7):
                step(sink, number)
    assert len(looks) >= 6
    for number, content in looks:
        copy.write_bytes(content)
        at_stake = 3 * (path.stem == "log")  # the rows that are being written over
        assert set(steps_in(copy)) >= set(range(number - at_stake))


@each_file
@pytest.mark.parametrize("room", [10, 400, 5000])
def test_a_full_disk_leaves_what_was_saved(tmp_path, monkeypatch, name, room):
    path, write = tmp_path / name, os.write

    def write_if_room(descriptor, data):
        if (left := limit - os.lseek(descriptor, 0, os.SEEK_CUR)) <= 0:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(descriptor, data[:left])

    with opened(path) as sink:
        sink.start(scripted.header())
        step(sink, 0)
        limit = path.stat().st_size + room
        with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
            patch.setattr(file_sink.os, "write", write_if_room)
            for number in range(1, 100):
                step(sink, number)
    with warnings.catch_warnings(action="error"):
        read_results(path)
    assert steps_in(path)[:number] == list(range(number))
    assert list(tmp_path.iterdir()) == [path]


@each_file
def test_a_file_that_logrotate_empties_begins_again_whole(tmp_path, name):
    with opened(tmp_path / name) as sink:
        sink.start(scripted.header())
        for number in range(4):
            step(sink, number)
        os.truncate(sink.path, 0)
        step(sink, 4)
        sink.finish(scripted.end())
    assert 4 in steps_in(sink.path) and read_results(sink.path).header == scripted.header()
    assert not sink.path.read_bytes().startswith(b"\0")


@each_file
def test_a_run_killed_before_its_first_result_leaves_a_file_that_opens(tmp_path, name):
    with opened(tmp_path / name) as sink:
        with pytest.warns(CutShort, match="is empty"):
            assert not len(read_results(sink.path))
        sink.start(scripted.header())
        assert steps_in(sink.path) == []


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.parquet", "log.csv", "log.jsonl"])
def test_zeros_that_a_power_cut_left_at_the_end_are_passed_over(tmp_path, name):
    with opened(tmp_path / name) as sink:
        sink.start(scripted.header())
        step(sink, 0)
    sink.path.write_bytes(sink.path.read_bytes() + bytes(4096))
    assert steps_in(sink.path) == [0]


@each_file
def test_a_save_reaches_the_disk(tmp_path, monkeypatch, name):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_ino))
    with opened(tmp_path / name) as sink:
        sink.start(scripted.header())
        step(sink, 0)
    assert sink.path.stat().st_ino in synced


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe")
@each_file
def test_a_named_pipe_gets_each_thing_once(tmp_path, name):
    os.mkfifo(path := tmp_path / name)
    got = io.BytesIO()
    reader = Thread(target=lambda: got.write(path.read_bytes()))
    reader.start()
    with opened(path) as sink:
        sink.start(scripted.header())
        for number in range(6):
            step(sink, number)
        sink.finish(scripted.end())
    reader.join()
    (copy := tmp_path / f"copy-{name}").write_bytes(got.getvalue())
    results = read_results(copy)
    assert len(results) + len(results.events) == len(steps_in(copy)) == 6


def test_no_byte_of_a_parquet_file_changes_under_a_reader(tmp_path):
    held = []
    with ExitStack() as stack, opened(tmp_path / "out.parquet") as sink:
        sink.start(scripted.header())
        for number in range(30):
            step(sink, number)
            file = stack.enter_context(sink.path.open("rb"))
            held.append((file, file.read(), pyarrow.parquet.ParquetFile(file)))
        sink.finish(scripted.end())
        assert 2 < len({os.fstat(file.fileno()).st_ino for file, *_ in held}) < 20
        for number, (file, content, reader) in enumerate(held):
            assert os.pread(file.fileno(), len(content), 0) == content
            assert reader.read()["window_index"].to_pylist() == list(range(number + 1))
    assert pyarrow.parquet.read_metadata(sink.path).num_row_groups == 30 / 5
    assert list(tmp_path.iterdir()) == [sink.path]


def test_a_parquet_file_goes_on_whole_where_no_draft_can_be_written(tmp_path, monkeypatch):
    def no_room(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(pyarrow.parquet.ParquetWriter, "write_batch", no_room)
    with opened(tmp_path / "out.parquet") as sink:
        sink.start(scripted.header())
        for number in range(12):
            step(sink, number)
        sink.finish(scripted.end())
    assert list(pd.read_parquet(sink.path).window_index) == list(range(12))
    assert list(tmp_path.iterdir()) == [sink.path]
