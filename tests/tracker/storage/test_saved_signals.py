"""A wide signal and a tone signal, through each kind of file."""

import json

import numpy as np
import pandas as pd
import pytest

from tools.scenes.catalogue import seeded
from tools.scenes.transmissions import LENGTH, N, over_a_spur
from tracker import plot, read_results, track

FLAGS = "--rate", 1e6, "--center", 1e8, "--window", N, "--learn", "0.075s"


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("air") / "air.cf32"
    over_a_spur(seeded("files", 0)).samples[: LENGTH // 2].astype("c8").tofile(path)
    return path


@pytest.fixture(scope="module")
def results(recording):
    return track(recording, sample_rate_hz=1e6, center_hz=1e8, window=N, learn_s=0.075).collect()


def figures(signals):
    return sorted(
        (s.signal, s.kind, s.start_s, s.low_rf_hz, s.power, s.novel) for s in signals if s.event == "end"
    )


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
def test_the_windows_keep_their_signals(ordertrack, recording, results, tmp_path, suffix):
    ordertrack("run", recording, *FLAGS, "--output", path := tmp_path / f"out.{suffix}")
    saved = read_results(path)
    assert len(results.signals) > 20
    assert [window.signals for window in saved] == [window.signals for window in results]
    assert saved.tones["signal"].tolist() == results.tones["signal"].tolist()
    assert saved.changes.tolist() == results.changes.tolist()


@pytest.mark.parametrize(
    ("flag", "name"), [("--signals", "a.csv"), ("--signals", "a.jsonl"), ("-o", "a.sigmf-meta")]
)
def test_a_log_holds_each_signals_last_record(ordertrack, recording, results, tmp_path, flag, name):
    done = ordertrack("run", recording, *FLAGS, flag, tmp_path / name)
    assert figures(read_results(tmp_path / name).signal_records()) == figures(results.signal_records())
    assert done.err.index("3 signals:") < done.err.index("1 track:")
    if name == "a.csv":
        log = pd.read_csv(tmp_path / name)
        assert log.level_db[log.kind == "wide"].tolist() == pytest.approx([5, 5], abs=0.5)


def test_a_wide_signal_has_a_box(ordertrack, recording, results, tmp_path):
    ordertrack("run", recording, *FLAGS, "--output", tmp_path / "a.sigmf-meta")
    _, box, _ = json.loads((tmp_path / "a.sigmf-meta").read_text())["annotations"]
    signal = next(each for each in results.signal_records() if each.event == "end")
    start, count = box["core:sample_start"], box["core:sample_count"]
    assert (start, start + count) == pytest.approx((signal.start_s * 1e6, signal.end_s * 1e6), abs=2)
    assert (box["core:freq_lower_edge"], box["core:label"]) == (
        pytest.approx(signal.low_rf_hz),
        f"signal {signal.signal}",
    )

    axes = plot(results, output=tmp_path / "a.png").axes[0]
    heights = sorted(box.get_height() * np.ptp(axes.get_ylim()) for box in axes.patches)
    assert heights[-2:] == pytest.approx([(signal.high_hz - signal.low_hz) / 1e6] * 2, rel=0.1)
