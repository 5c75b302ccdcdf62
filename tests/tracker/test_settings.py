import numpy as np
import pytest

from tracker import Settings


@pytest.mark.parametrize(
    "bad",
    [
        {"window": 7},
        {"window": 1 << 40},
        {"window": 100.5},
        {"window": "1024"},
        {"hop": 0},
        {"hop": True},
        {"sample_rate_hz": 0},
        {"sample_rate_hz": np.nan},
        {"sample_rate_hz": np.inf},
        {"criterion": "bic"},
        {"false_alarm": 0},
        {"false_alarm": 1},
        {"max_order": 0},
        {"max_order": 10**6},
        {"max_order": 40, "window": 64},
        {"max_order": 500, "criterion": "mdl"},
        {"ignore_dc": "no"},
        {"band": 0.1},
        {"band": (0.2, 0.1)},
        {"band": (0.1, np.nan)},
        {"min_snr_db": np.nan},
        {"dynamic_range_db": -20},
        {"min_duration_s": -1},
    ],
)
def test_a_bad_setting_is_refused_by_name(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        Settings(**bad)


@pytest.mark.parametrize(
    ("keywords", "real", "filled"),
    [
        ({}, False, (1024, 512, 256)),
        ({}, True, (1024, 512, 170)),
        ({"window": 25}, False, (25, 12, 8)),
        ({"criterion": "map"}, False, (1024, 512, 32)),
        ({"band": (0, 24e3), "sample_rate_hz": 2.4e6}, False, (65536, 32768, 256)),
        ({"band": (-0.4, 0.4)}, False, (1024, 512, 256)),
    ],
)
def test_defaults(keywords, real, filled):
    settings = Settings(**keywords).for_stream(real)
    assert (settings.window, settings.hop, settings.max_order) == filled


def test_numbers_become_plain_python_ones():
    settings = Settings(window=np.int16(64), hop=1e3, sample_rate_hz=np.float32(2), band=np.array([0, 1]))
    assert [type(v) for v in (settings.window, settings.hop, settings.sample_rate_hz)] == [int, int, float]
    assert settings.band == (0.0, 1.0)


def test_real_samples_allow_fewer_tones():
    with pytest.raises(ValueError, match="at most 7"):
        Settings(window=25, max_order=8).for_stream(real=True)


@pytest.mark.parametrize(
    ("band", "center_hz", "origin_hz"),
    [
        ((1e3, 2e3), None, 0),
        ((1e3, 2e3), 433e6, 0),
        ((433.1e6, 433.2e6), 433e6, 433e6),
        ((-1e3, 1e3), 1e5, 0),
    ],
)
def test_a_band_is_offsets_or_radio_frequencies(band, center_hz, origin_hz):
    assert Settings(band=band, sample_rate_hz=1e6).band_origin_hz(False, center_hz) == origin_hz


@pytest.mark.parametrize(
    ("band", "rate_hz", "real", "cure"),
    [
        ((1e3, 2e3), None, False, "sample rate"),
        ((433e6, 434e6), 2e6, False, "centre"),
        ((-5, 5), 1e3, True, "0:500"),
    ],
)
def test_a_band_out_of_reach_is_refused(band, rate_hz, real, cure):
    with pytest.raises(ValueError, match=cure):
        Settings(band=band, sample_rate_hz=rate_hz).for_stream(real)
