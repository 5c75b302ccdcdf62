import numpy as np
import pytest

from tools.scenes import forms
from tracker import track

RATE = 1000


@pytest.fixture(params=["npy", "csv"])
def steps(request, tmp_path):
    """Ten seconds, each with a tone 30 Hz above the last."""
    t = np.arange(10 * RATE)
    samples = np.cos(2 * np.pi * (100 + 30 * (t // RATE)) * t / RATE)
    samples += np.random.default_rng(0).normal(0, 0.01, len(t))
    path = tmp_path / f"steps.{request.param}"
    (np.save if request.param == "npy" else np.savetxt)(path, samples)
    return path


@pytest.mark.parametrize("time", [(3, 4), "3:4", "3000ms:4s"])
@pytest.mark.parametrize("window", [200, "all", "auto"])
def test_only_the_stretch_is_tracked_and_times_stay_the_files(steps, time, window):
    tracking = track(steps, sample_rate_hz=RATE, time=time, window=window)
    results = tracking.collect()
    assert (results.start_sample[0], tracking.counters.samples_received) == (3 * RATE, RATE)
    assert 3 < results.time_s[0] <= results.time_s[-1] < 4
    assert np.median(results.tones["freq_hz"]) == pytest.approx(190, abs=0.1)


def test_either_end_may_be_left_out(ordertrack, steps):
    for time, first, last in ("8s:", 8000, 9800), (":2", 0, 1800):
        records = ordertrack("run", steps, "--rate", RATE, "--window", 200, "--time", time).records
        starts = [record["start_sample"] for record in records if record["type"] == "window"]
        assert (starts[0], starts[-1]) == (first, last)


def test_the_time_of_day_is_that_of_the_stretch(tmp_path):
    captures = [{"sample_start": 0, "datetime": "2023-11-14T22:13:20Z"}]
    (tmp_path / "a.sigmf-meta").write_bytes(forms.sigmf_meta("cf32_le", captures))
    np.exp(1j * np.arange(5 * RATE)).astype("c8").tofile(tmp_path / "a.sigmf-data")
    whole, part = (
        track(tmp_path / "a.sigmf-meta", window=480, time=time).collect() for time in (None, (0.05, None))
    )
    assert part[0].utc == next(each.utc for each in whole if each.start_sample == part[0].start_sample)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--time", "1:2"], "give --rate"),
        (["--rate", RATE, "--time", "20:30"], "lasts 10 s"),
        (["--rate", RATE, "--time", "3:2"], "must run forward"),
        (["--rate", RATE, "--time", "3"], "not a stretch of time"),
    ],
)
def test_a_stretch_that_cannot_be_had_is_refused(ordertrack, tone_file, flags, cause):
    outcome = ordertrack("run", tone_file, *flags)
    assert outcome.status == 2
    assert cause in outcome.err
