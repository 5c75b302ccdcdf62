"""A table with I and Q columns beside a real one."""

import numpy as np
import pytest

from tracker import read_results


@pytest.fixture
def table(tmp_path):
    t = np.arange(3000) / 1000
    angle = 2 * np.pi * t
    columns = np.array([np.cos(100 * angle), np.sin(100 * angle), 20 + 2 * np.cos(50 * angle)])
    columns += np.random.default_rng(0).normal(0, 0.01, columns.shape)
    path = tmp_path / "mixed.csv"
    np.savetxt(path, np.vstack([t, columns]).T, delimiter=",", header="t_s,I,Q,level", comments="")
    return path


@pytest.mark.parametrize("flags, iq_hz", [([], 100), (["--swap-iq"], -100), (["--band=20:400"], 100)])
def test_each_channel_is_tracked_as_its_own_kind(ordertrack, table, flags, iq_hz):
    records = ordertrack("run", table, *flags).records
    for channel, freq_hz in (("IQ", iq_hz), ("level", 50)):
        own = [record for record in records if record["channel"] == channel]
        assert own and all(
            [tone["freq_hz"] for tone in record["tones"]] == pytest.approx([freq_hz], abs=0.01)
            for record in own
        )
    assert all(("offset" in record) == (record["channel"] == "level") for record in records)


def test_saved_results_keep_both_kinds(ordertrack, table, tmp_path):
    assert ordertrack("run", table, "--output", tmp_path / "saved.csv").status == 0
    first, second = read_results(tmp_path / "saved.csv")[:2]
    assert (first.offset, second.offset) == (None, pytest.approx(20, abs=0.01))


@pytest.mark.parametrize("args", [["run", "--band=-200:200"], ["send", "tcp://127.0.0.1:*"]])
def test_what_suits_only_one_kind_asks_for_a_channel(ordertrack, table, args):
    outcome = ordertrack(args[0], table, *args[1:])
    assert outcome.status == 2 and "--channel" in outcome.err
