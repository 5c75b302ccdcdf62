import numpy as np
import pytest

from tracker.cli import batch_hint


@pytest.mark.parametrize(
    ("cores", "flags", "hints"), [(4, (), 1), (1, (), 0), (4, ("--learn", 1), 0), (4, ("--hop", 4096), 0)]
)
def test_run_names_batch_once_if_it_could_share_the_file_out(
    cores, flags, hints, ordertrack, tmp_path, monkeypatch
):
    monkeypatch.setattr(batch_hint, "_JUDGED_AFTER_S", 0.0)
    monkeypatch.setattr(batch_hint, "_WORTH_S", -1.0)
    monkeypatch.setattr("tracker.pipeline.runner._STATUS_S", 1e-9)
    monkeypatch.setattr("os.cpu_count", lambda: cores)
    np.zeros(2**23, "f4").tofile(path := tmp_path / "long.cf32")
    outcome = ordertrack("run", path, "--rate", "1k", "--window", 64, *flags, "-o", tmp_path / "out.jsonl")
    assert outcome.status == 0
    assert outcome.err.count("`ordertrack batch` would share this file among 4 cores") == hints
