import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile

from tests.sources.live.harness import Reading, free_endpoint, stretches, tone

SAMPLES = tone(30_000)
EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.fixture
def recording(tmp_path):
    """A retune at sample 10,000, and 5,000 samples lost at 20,000."""
    SAMPLES.tofile(tmp_path / "r.sigmf-data")
    captures = [
        {"core:sample_start": 0, "core:frequency": 1e8, "core:datetime": "2024-01-01T00:00:00Z"},
        {"core:sample_start": 10_000, "core:frequency": 2e8},
        {"core:sample_start": 20_000, "core:frequency": 2e8, "core:global_index": 25_000},
    ]
    head = {"core:datatype": "cf32_le", "core:version": "1.2.0", "core:sample_rate": 1e6}
    (path := tmp_path / "r.sigmf-meta").write_text(json.dumps({"global": head, "captures": captures}))
    return path


def test_pub_is_paced_at_the_sample_rate(ordertrack, tmp_path):
    SAMPLES.tofile(path := tmp_path / "t.cf32")
    with Reading(endpoint := free_endpoint()) as reading:
        began = time.monotonic()
        outcome = ordertrack("send", path, endpoint, "--rate", "60k")
        assert time.monotonic() - began >= 0.5  # a busy machine can only make it longer
        reading.wait_for_samples(SAMPLES.size)
    assert f"ordertrack run {endpoint} --rate 60000" in outcome.err
    np.testing.assert_array_equal(stretches(reading.blocks), [SAMPLES])


def test_real_channels_are_interleaved_as_f32(ordertrack, tmp_path):
    frames = SAMPLES.view("f4").reshape(-1, 3)
    soundfile.write(path := tmp_path / "t.wav", frames, 8000, "FLOAT")
    with Reading(endpoint := free_endpoint(), socket="pull", bind=True, format="f32", channels=3) as reading:
        outcome = ordertrack("send", path, endpoint, "--socket", "push", "--connect")
        reading.wait_for_samples(len(frames))
    assert "--socket pull --bind --format f32 --channels 3 --rate 8000" in outcome.err
    np.testing.assert_array_equal(reading.samples, frames.T)


@pytest.mark.parametrize("flags", [[], ["--tags"]])
@pytest.mark.parametrize("theirs, ours", [("pub", "sub"), ("push", "pull")])
def test_gaps_and_retunes_reach_the_reader(ordertrack, recording, theirs, ours, flags):
    with Reading(endpoint := free_endpoint(), socket=ours) as reading:
        assert ordertrack("send", recording, endpoint, "--socket", theirs, *flags).status == 0
        reading.wait_for_samples(SAMPLES.size)
    np.testing.assert_array_equal(stretches(reading.blocks), SAMPLES.reshape(3, -1))
    if flags:
        first, last = reading.blocks[0], reading.blocks[-1]
        assert (first.rate_hz, first.center_hz, first.utc_ns) == (1e6, 1e8, 1_704_067_200 * 10**9)
        assert (last.center_hz, last.start + last.samples.size) == (2e8, 35_000)
        assert not any(block.gap for block in reading.blocks)


def test_pub_without_a_rate_is_refused(ordertrack, tone_file):
    outcome = ordertrack("send", tone_file, free_endpoint())
    assert outcome.status == 2
    assert "--rate, or --socket push" in outcome.err


def test_the_numpy_example():
    endpoint = free_endpoint()
    script = (EXAMPLES / "send_numpy.py").read_text().replace("tcp://127.0.0.1:5555", endpoint)
    with Reading(endpoint, socket="pull") as reading:
        subprocess.run([sys.executable, "-c", script], check=True, timeout=60)
        reading.wait_for_samples(480_000)
    np.testing.assert_allclose(reading.samples[0], 2 * tone(480_000, 0, 1000 / 48_000), atol=1e-6)
