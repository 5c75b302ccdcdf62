import json

import numpy as np
import pytest
import sigmf
import soundfile

from tests import scripted
from tools.scenes.forms import sigmf_meta
from tracker.cli import main
from tracker.storage.formats import open_output

BURST = slice(20_000, 30_000)

pytestmark = pytest.mark.filterwarnings("error::DeprecationWarning:sigmf")


def burst_samples():
    """Noise, with 5 kHz over `BURST`."""
    samples = np.random.default_rng(1).normal(0, 0.01, 80_000).view(complex)
    samples[BURST] += np.exp(2j * np.pi * 5000 / 48_000 * np.arange(BURST.stop - BURST.start))
    return samples.astype("c8")


def validated(path):
    opened = sigmf.fromfile(str(path))
    opened.validate()
    return opened


def assert_boxes_the_burst(opened, center_hz):
    box = max(opened.get_annotations(), key=lambda entry: entry["core:sample_count"])
    assert box["core:sample_start"] == pytest.approx(BURST.start, abs=1024)
    assert box["core:sample_start"] + box["core:sample_count"] == pytest.approx(BURST.stop, abs=1024)
    edges = box["core:freq_lower_edge"] - center_hz, box["core:freq_upper_edge"] - center_hz
    assert 4800 < edges[0] < 5000 < edges[1] < 5200


def test_a_raw_recording_becomes_the_dataset(tmp_path):
    recording = tmp_path / "burst_100M_48k.cf32"
    burst_samples().tofile(recording)
    assert main(["run", str(recording), "--output", str(tmp_path / "found.sigmf-meta")]) == 0
    opened = validated(tmp_path / "found.sigmf-meta")
    assert_boxes_the_burst(opened, 100e6)
    np.testing.assert_array_equal(opened.read_samples(), burst_samples())
    assert opened.get_global_field("ordertrack:header")["settings"]["window"] == 1024


def test_a_wav_file_becomes_the_dataset_behind_its_header(tmp_path):
    recording = tmp_path / "burst.wav"
    soundfile.write(recording, burst_samples().view("f4").reshape(-1, 2), 48_000, "FLOAT")
    assert main(["run", str(recording), "--iq", "--center=7M", "-o", str(tmp_path / "found.sigmf-meta")]) == 0
    opened = validated(tmp_path / "found.sigmf-meta")
    assert_boxes_the_burst(opened, 7e6)
    assert opened.get_captures()[0]["core:frequency"] == 7e6
    np.testing.assert_array_equal(opened.read_samples(), burst_samples())


@pytest.mark.parametrize("given", ["in.sigmf-meta", "in.sigmf-data"])
def test_a_sigmf_recording_keeps_its_metadata_and_its_indices_skip_lost_samples(tmp_path, given):
    burst_samples().tofile(tmp_path / "in.sigmf-data")
    meta = {
        "global": {
            "core:datatype": "cf32_le",
            "core:version": "1.2.0",
            "core:sample_rate": 48e3,
            "core:hw": "dish",
        },
        "captures": [
            {"core:sample_start": 0, "core:global_index": 700_000, "core:frequency": 1e8},
            {"core:sample_start": 10_000, "core:global_index": 760_000, "core:frequency": 2e8},
        ],
        "annotations": [{"core:sample_start": 35_000, "core:sample_count": 10, "core:label": "mine"}],
    }
    (tmp_path / "in.sigmf-meta").write_text(json.dumps(meta))
    assert main(["run", str(tmp_path / given), "--output", str(tmp_path / "found.sigmf-meta")]) == 0
    opened = validated(tmp_path / "found.sigmf-meta")
    assert_boxes_the_burst(opened, 2e8)
    assert opened.get_global_field("core:hw") == "dish" and opened.get_captures() == meta["captures"]
    assert meta["annotations"][0] in opened.get_annotations()
    assert json.loads((tmp_path / "in.sigmf-meta").read_text()) == meta


def test_a_live_stream_gets_metadata_only_with_a_capture_per_tuning(tmp_path):
    windows = [
        scripted.window(0, center_hz=1e8, utc="2026-01-02T03:04:05.010656250Z"),
        scripted.window(50, center_hz=2e8, flags=["retuned"]),
    ]
    tracks = [
        scripted.track("end", 1, 60, 70, center_hz=2e8),
        scripted.track("start", 0, 5, 9, center_hz=1e8),
    ]
    source = {"name": "tcp://127.0.0.1:5555", "container": "ZeroMQ SUB", "format": "cs16"}
    scripted.play(open_output(tmp_path / "live.sigmf-meta"), windows, tracks, start=scripted.header(source))
    opened = validated(tmp_path / "live.sigmf-meta")
    assert (
        opened.get_global_field("core:metadata_only")
        and opened.get_global_field("core:datatype") == "ci16_le"
    )
    assert [(c["core:sample_start"], c["core:frequency"]) for c in opened.get_captures()] == [
        (0, 1e8),
        (25600, 2e8),
    ]
    assert opened.get_captures()[0]["core:datetime"] == "2026-01-02T03:04:05.000000000Z"
    boxes = [(entry["core:sample_start"], entry["core:sample_count"]) for entry in opened.get_annotations()]
    assert boxes == [(2560, 3072), (30720, 6144)]


@pytest.mark.parametrize(
    "flags", [["--rate=96k"], ["--center=7M"], ["--swap-iq"], ["--iq", "--rate=24k", "--center=0"]]
)
def test_the_boxes_lie_on_the_dataset_as_the_new_file_describes_it(flags, tmp_path):
    burst_samples().tofile(tmp_path / "in.sigmf-data")
    stored = {"datatype": "rf32_le", "num_channels": 2} if "--iq" in flags else {"datatype": "cf32_le"}
    mine = {"core:sample_start": 5, "core:freq_lower_edge": 1e8 + 4999, "core:freq_upper_edge": 1e8 + 5001}
    (tmp_path / "in.sigmf-meta").write_text(
        json.dumps(json.loads(sigmf_meta(**stored)) | {"annotations": [mine]})
    )
    assert main(["run", str(tmp_path / "in.sigmf-meta"), "-o", str(tmp_path / "out.sigmf-meta"), *flags]) == 0
    opened = validated(tmp_path / "out.sigmf-meta")
    np.testing.assert_array_equal(opened.read_samples(), burst_samples())
    burst_hz = (
        opened.get_captures()[0]["core:frequency"] + opened.get_global_field("core:sample_rate") * 5 / 48
    )
    boxes = opened.get_annotations()
    for box in (boxes[0], max(boxes, key=lambda entry: entry.get("core:sample_count", 0))):
        assert burst_hz - 400 < box["core:freq_lower_edge"] < burst_hz < box["core:freq_upper_edge"]


def test_in_another_folder_it_names_no_dataset(tmp_path):
    soundfile.write(tmp_path / "a_iq.wav", burst_samples().view("f4").reshape(-1, 2), 48_000, "FLOAT")
    (tmp_path / "out").mkdir()
    assert main(["run", str(tmp_path / "a_iq.wav"), "-o", str(tmp_path / "out/a.sigmf-meta")]) == 0
    opened = validated(tmp_path / "out/a.sigmf-meta")
    assert opened.get_global_field("core:metadata_only") and not opened.get_global_field("core:dataset")
    assert opened.get_captures() == [{"core:sample_start": 0, "core:frequency": 0}]
