"""The rows that the core fills. Field names are those of the published records; NaN means "not known"."""

import numpy as np

CRITERIA = ("auto", "q1", "q2", "aic", "mdl", "map", "waic", "wmdl", "wmap")

FLAGS = ("bad_samples", "gap", "retuned", "clipped", "saturated", "unconverged", "transient", "rate_unknown")
BAD_SAMPLES, GAP, RETUNED, CLIPPED, SATURATED, UNCONVERGED, TRANSIENT, RATE_UNKNOWN = (
    1 << bit for bit in range(len(FLAGS))
)

NO_UTC = int(np.iinfo(np.int64).min)
"""`utc_ns` when the time of day is not known; NumPy reads it as NaT."""

WINDOW = np.dtype(
    [
        # Filled by whoever cuts the windows.
        ("window_index", "i8"),
        ("start_sample", "i8"),
        ("time_s", "f8"),
        ("sample_rate_hz", "f8"),
        ("center_hz", "f8"),
        ("utc_ns", "i8"),
        ("stream", "i4"),  # index into `Results.streams`
        ("flags", "i4"),  # the core adds its own
        # Filled by the core.
        ("order", "i4"),
        ("q1", "i4"),
        ("wmdl", "i4"),
        ("tone_count", "i4"),
        ("noise_power", "f8"),
        ("offset", "f8"),
    ],
    align=True,
)

TONE = np.dtype(
    [
        ("track", "i8"),
        ("freq_hz", "f8"),
        ("amplitude", "f8"),
        ("phase_rad", "f8"),
        ("snr_db", "f8"),
        ("freq_std_hz", "f8"),
        ("drift_hz_per_s", "f8"),
        ("decay_per_s", "f8"),
        ("on_fraction", "f8"),  # NaN for a tone that fills the window
    ],
    align=True,
)

TRACK = np.dtype(
    [
        ("track", "i8"),
        ("stream", "i4"),
        ("ended", "i4"),  # 0 when it is announced and while it lives, 1 at its end
        ("start_s", "f8"),  # centre of the first window that held it
        ("time_s", "f8"),  # centre of the last window that held it so far
        ("windows", "i8"),
        ("freq_hz", "f8"),  # this and the next two as last seen
        ("amplitude", "f8"),
        ("snr_db", "f8"),
        ("mean_freq_hz", "f8"),
        ("drift_hz_per_s", "f8"),  # slope of the straight line through all its frequencies
        ("peak_amplitude", "f8"),
        ("peak_snr_db", "f8"),
        ("center_hz", "f8"),
        ("utc_ns", "i8"),  # of `time_s`
    ],
    align=True,
)
