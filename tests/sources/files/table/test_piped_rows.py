"""Rows of numbers written to a named pipe while it is being read."""

import os
from threading import Thread

import numpy as np
import pytest

from sources.block import SourceError, SourceOptions
from sources.opening import open_source
from tests.sources.live.harness import Reading, stretches

COUNT = 600
X, Y = np.round([np.sin(0.9 * np.arange(COUNT)), np.cos(0.4 * np.arange(COUNT))], 4)


@pytest.fixture
def feed(tmp_path, monkeypatch):
    """Opens a pipe on `first`, and only then writes `later`, cut into pieces that end mid-line."""
    monkeypatch.setattr("sources.files.table.piped_rows._ENOUGH", [(0, 100)])
    os.mkfifo(path := tmp_path / "serial")

    def run(first, later, **options):
        with open(path, "r+b", buffering=0) as writer:
            writer.write(first.encode())
            reading = Reading(str(path), **options)
            with reading:
                reading.wait_for_samples(1)  # rows are given while the pipe is still open
                for at in range(0, len(later), 37):
                    writer.write(later[at : at + 37].encode())
                writer.close()
                reading.wait_for_end()
        return reading

    return run


def rows(template, start=0, stop=COUNT):
    return "".join(
        template.format(x=X[k], y=Y[k], ms=5000 + 4 * k, s=15 + k / 100) for k in range(start, stop)
    )


@pytest.mark.parametrize(
    "header, template, labels",
    [
        ("", "{x},{y}\n", ("0", "1")),
        ("", "{x} {y}\r\n", ("0", "1")),
        ("Booting...\nleft\tright\n", "{x}\t{y}\n", ("left", "right")),
        ("34\n", "{x},{y}\n", ("0", "1")),
        (".12,ay:3\n", "ax:{x},ay:{y}\r\n", ("ax", "ay")),
        ("", "ax = {x} ay = {y}\n", ("ax", "ay")),
        ("10:20:14.100 -> Booting\n", "10:20:{s:06.3f} -> ax:{x} ay:{y}\n", ("ax", "ay")),
        ("", "10:20:{s:06.3f} -> {x},{y}\n", ("0", "1")),
    ],
)
def test_rows_as_sensors_print_them(feed, header, template, labels):
    reading = feed(header + rows(template, 0, 200), rows(template, 200), format="text")
    assert (reading.source.info.channels, reading.source.info.length) == (labels, None)
    np.testing.assert_array_equal(reading.samples, [X, Y])
    assert len(stretches(reading.blocks)) == 1


def test_one_column_needs_no_flag_nor_a_last_newline(feed):
    reading = feed(rows("{x}\n", 0, 200), rows("{x}\n", 200).rstrip())
    np.testing.assert_array_equal(reading.samples, [X])


def test_a_time_column_gives_the_rate_and_the_gaps(feed):
    template = "{ms},{x},{y}\n"
    reading = feed("time (ms),I,Q\n" + rows(template, 0, 200), rows(template, 200, 300) + rows(template, 370))
    assert reading.source.info.rate_hz == 250
    before, after = stretches(reading.blocks)
    np.testing.assert_array_equal(before, (X + 1j * Y)[:300])
    np.testing.assert_array_equal(after, (X + 1j * Y)[370:])
    assert reading.blocks[-1].start + reading.blocks[-1].samples.size == COUNT


@pytest.mark.parametrize("at", [50, 400])
@pytest.mark.parametrize("garbled", ["0.1,0.23,0.4\n", "0.1\n", "0.1,\xff?\n"])
def test_a_garbled_row_is_a_bad_sample(feed, garbled, at):
    lines = rows("{x},{y}\n").splitlines(keepends=True)
    lines[at] = garbled
    samples = feed("".join(lines[:200]), "".join(lines[200:]), format="text").samples
    assert np.flatnonzero(np.isnan(samples[1])).tolist() == [at]
    np.testing.assert_array_equal(np.delete(samples, at, axis=1), np.delete([X, Y], at, axis=1))


@pytest.mark.parametrize(
    "text, words", [("", "before its first row"), ("1" * 70_000, "line of over")], ids=["empty", "endless"]
)
def test_refusals(tmp_path, text, words):
    os.mkfifo(path := tmp_path / "serial")
    writer = Thread(target=path.write_text, args=(text,))
    writer.start()
    with pytest.raises(SourceError, match=words):
        open_source(path, SourceOptions(format="text"))
    writer.join()
