import json

import numpy as np
import pytest

from tests.core.runs import run
from tools.accuracy.signals import ALARMS, logged
from tools.scenes.catalogue import seeded, white
from tools.scenes.transmissions import N, swept
from tracker import Tracker

RATE = {"sample_rate_hz": 1e6}


def carriers(*offsets_hz, length=40 * N):
    return white(np.random.default_rng(0), length) + sum(
        swept(np.full(length, hz / 1e6)) for hz in offsets_hz
    )


def novel(results):
    return {round(each.rf_hz, -3): each.novel for each in results.signal_records()}


@pytest.fixture
def baseline(tmp_path):
    run(carriers(1e5), N, **RATE, center_hz=1e8, learn_s=1.0, baseline=tmp_path / "usual.json")
    return tmp_path / "usual.json"


@pytest.mark.parametrize("name", ALARMS)
def test_only_what_is_new_or_has_grown_is_novel(name):
    scene, expected = ALARMS[name]
    assert sum(row.novel for row in logged([scene(seeded(name, 100))], learn_s=80 * N)) == expected


@pytest.mark.parametrize(("window", "center_hz"), [(N, 1e8), (256, 1e8), (3000, 1e8), (N, 100.05e6)])
def test_a_baseline_serves_another_window_or_centre(baseline, window, center_hz):
    samples = carriers(100.1e6 - center_hz, 100.23e6 - center_hz)
    results = run(samples, window, **RATE, center_hz=center_hz, baseline=baseline)
    assert novel(results) == {100.1e6: False, 100.23e6: True}


def test_a_line_at_the_foot_of_a_usual_one_is_novel_unless_that_one_has_moved_there(tmp_path):
    def heard(lines, **settings):
        samples = white(np.random.default_rng(1), 40 * N)
        samples += sum(height * swept(np.full(40 * N, bins / N)) for bins, height in lines.items())
        results = run(samples, N, baseline=tmp_path / "usual.json", **settings)
        return {round(each.freq_hz * N): each.novel for each in results.signal_records()}

    heard({100: 10}, learn_s="all")
    assert heard({100: 10, 102: 3}) == {100: False, 102: True}
    assert heard({102: 10}) == {102: False}
    assert heard({105: 10}) == {105: True}


@pytest.mark.parametrize(("share_on", "expected"), [(1.0, True), (0.1, False)])
def test_a_wide_signal_that_never_stops_hides_no_new_line_in_its_skirts(tmp_path, share_on, expected):
    """One that comes and goes may be anywhere in its band."""
    path = tmp_path / "usual.json"
    run(white(np.random.default_rng(1), 40 * N), N, **RATE, learn_s="all", baseline=path)
    held = json.loads(path.read_text())
    (usual,) = held["channels"]["0"]
    offsets = (usual["first_hz"] + usual["step_hz"] * np.arange(len(usual["spectrum"])) - 1e5) / 3e3
    shape = np.exp(-(offsets**2) / 2)
    usual["spectrum"] = (usual["spectrum"] + share_on * shape / shape.sum()).tolist()
    usual["wides"] = (1.0 * (abs(offsets) < 4)).tolist()
    path.write_text(json.dumps(held))
    for freq_hz, is_novel in (1e5, False), (1.1e5, expected):
        (signal,) = {each.novel for each in run(carriers(freq_hz), N, **RATE, baseline=path).signal_records()}
        assert signal == is_novel


def test_each_tuning_of_a_scan_is_learned():
    tracker, found = Tracker(**RATE, center_hz=1e8, learn_s=80 * N / 1e6), {}
    for center_hz, offsets in [(1e8, [1e5]), (2e8, [2.3e5]), (1e8, [1e5, 2.3e5]), (2e8, [1e5, 2.3e5])]:
        tracker.retune(center_hz=center_hz)
        found |= novel(tracker.push(carriers(*offsets)))
    assert found == {100.1e6: False, 100.23e6: True, 200.1e6: True, 200.23e6: False}


def test_channels_share_a_file(baseline):
    with pytest.raises(ValueError, match="no baseline of channel y, only of 0"):
        Tracker(baseline=baseline, channel="y")
    run(carriers(2.3e5), N, **RATE, center_hz=1e8, learn_s=0.02, baseline=baseline, channel="y")
    for channel, expected in ("0", [False, True]), ("y", [True, False]):
        found = novel(run(carriers(1e5, 2.3e5), N, **RATE, center_hz=1e8, baseline=baseline, channel=channel))
        assert [found[100.1e6], found[100.23e6]] == expected


def test_a_file_that_is_no_baseline_is_neither_used_nor_replaced(ordertrack, tone_file, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("mine")
    for flags, cause in [
        (("--baseline", notes), "is not a baseline"),
        (("--baseline", notes, "--learn", "1s"), "is not a baseline"),
        (("--baseline", tmp_path / "none.json"), "cannot read the baseline"),
        (("--baseline", tmp_path / "no/usual.json", "--learn", "1s"), "folder is missing"),
    ]:
        done = ordertrack("run", tone_file, "--rate", 1000, *flags, "--signals", tmp_path / "log.csv")
        assert (done.status, done.out) == (2, "")
        assert cause in done.err
        assert not (tmp_path / "log.csv").exists()
    assert notes.read_text() == "mine"


def learn(path, windows, cut_short, learn_s=1.0):
    tracker = Tracker(**RATE, window=N, center_hz=1e8, learn_s=learn_s, baseline=path)
    tracker.push(carriers(2.3e5, length=windows * N))
    tracker.finish(cut_short=cut_short)


@pytest.mark.parametrize("says_how_long", [True, False])
@pytest.mark.parametrize(
    ("windows", "cut_short", "learn_s", "kept"),
    [(35, True, 1.0, True), (45, True, 1.0, False), (5, False, 1.0, False), (5, True, 0.003, False)],
)
def test_only_a_longer_baseline_outlasts_a_stop(
    baseline, caplog, says_how_long, windows, cut_short, learn_s, kept
):
    if not says_how_long:
        baseline.write_text(baseline.read_text().replace("learned_s", "other"))
    old = baseline.read_bytes()
    learn(baseline, windows, cut_short, learn_s)
    assert (baseline.read_bytes() == old) == kept
    assert ("keeps its baseline of 0.04" in caplog.text) == kept
    assert list(baseline.parent.iterdir()) == [baseline]


def test_a_run_that_ends_early_keeps_the_baseline_and_a_whole_recording_replaces_it(ordertrack, tone_file):
    path = tone_file.with_name("usual.json")
    command = "run", tone_file, "--window", 256, "--learn", "1min", "--baseline", path
    assert ordertrack(*command, "--rate", 1000).status == 0
    old = path.read_bytes()
    assert "keeps its baseline of 9.98" in ordertrack(*command, "--rate", 1000, "--windows", 5).err
    assert path.read_bytes() == old
    assert ordertrack(*command, "--rate", 2000).status == 0
    assert path.read_bytes() != old


@pytest.mark.parametrize("band", [None, (5e4, 3e5), (9e4, 11e4)])
@pytest.mark.parametrize("part", [np.real, np.asarray])
def test_one_window_gives_a_baseline_with_the_power_that_many_would(tmp_path, part, band):
    powers = []
    for windows in (1, 9):
        path = tmp_path / f"{windows}.json"
        samples = part(30 * carriers(1e5, length=8 * N * windows))
        run(samples, 8 * N, **RATE, band=band, learn_s=1.0, baseline=path)
        (tuning,) = json.loads(path.read_text())["channels"]["0"]
        powers.append(sum(tuning["spectrum"]))
    assert powers[0] == pytest.approx(powers[1], rel=0.1)


def test_a_baseline_of_one_window_tells_what_is_new(tmp_path):
    run(carriers(1e5, length=N), N, **RATE, center_hz=1e8, learn_s=1.0, baseline=tmp_path / "usual.json")
    results = run(carriers(1e5, 2.3e5), N, **RATE, center_hz=1e8, baseline=tmp_path / "usual.json")
    assert novel(results) == {100.1e6: False, 100.23e6: True}


def test_learning_nothing_is_said_and_replaces_nothing(baseline, caplog):
    old = baseline.read_bytes()
    run(np.full(4 * N, np.nan, complex), N, **RATE, learn_s=1.0, baseline=baseline)
    assert "no usable window" in caplog.text and baseline.read_bytes() == old


def test_an_overload_while_learning_leaves_a_baseline_that_opens(tmp_path):
    for value in (9.9e37, 1e150, 1e300):
        samples = carriers(1e5)
        samples[20 * N] = value
        run(samples, N, **RATE, center_hz=1e8, learn_s=1.0, baseline=tmp_path / "usual.json")
        assert 100.1e6 in novel(
            run(carriers(1e5), N, **RATE, center_hz=1e8, baseline=tmp_path / "usual.json")
        )
