import time

import numpy as np
import pytest

from sources.block import Block, Source, StreamInfo
from tracker.pipeline import arrival
from tracker.pipeline.arrival import ArrivalMeter
from tracker.pipeline.feed import Feed
from tracker.pipeline.tracking import Tracking
from tracker.views.wording import loss_line

RATE_HZ = 250_000


def verdicts(true_hz, size=131_072, seconds=60, lost_at=None, marked=False, stall_at=None):
    """When each block arrived, some tens of ms late, and whether the meter then saw a mismatch."""
    meter, samples, rng = ArrivalMeter("radio"), np.empty((0, size)), np.random.default_rng(1)
    seen, lost, at_s = [], 0, 0.0
    for k in range(int(seconds * true_hz / size)):
        due_s = (k + 1) * size / true_hz
        lost = 125_000 if lost_at and due_s > lost_at else 0
        held_until_s = stall_at + 0.9 if stall_at and due_s > stall_at else 0
        at_s = max(at_s, held_until_s, due_s + lost / true_hz + rng.exponential(0.02))
        meter.arrived(Block(samples, k * size + lost * marked, RATE_HZ), at_s)
        seen.append((at_s, meter.mismatch))
    return seen


@pytest.mark.parametrize("size", [1000, 131_072, 1_000_000])
@pytest.mark.parametrize("trouble", [{}, {"stall_at": 20}, {"lost_at": 20, "marked": True}])
def test_a_true_rate_is_never_doubted(size, trouble, caplog):
    assert not any(flag for _, flag in verdicts(RATE_HZ * 1.0002, size, **trouble)) and not caplog.messages


@pytest.mark.parametrize(
    "ratio, within_s", [(1 / 8.192, 20), (0.5, 6), (8, 4), (48 / 44.1, 6), (2 / 2.048, 12)]
)
def test_another_rate_is_flagged_from_early_on_and_said_once(ratio, within_s, caplog):
    assert all(flag for at_s, flag in verdicts(RATE_HZ * ratio) if at_s > within_s)
    (line,) = caplog.messages
    assert float(line.split()[4].replace(",", "")) == pytest.approx(RATE_HZ * ratio, rel=0.05)  # 0.1 s in 2 s


def test_an_unmarked_loss_is_flagged_for_a_while(caplog):
    flagged = [at_s for at_s, flag in verdicts(RATE_HZ, 1000, lost_at=20) if flag]
    assert 20 < flagged[0] < 24 and flagged[-1] < 45 and "lost" in caplog.text


class Slow(Source):
    """States ten times the rate at which it sends, and has a NaN and an infinity."""

    live, info = True, StreamInfo("slow", "test", "f64", real=True, rate_hz=128_000)

    def blocks(self, stop, start=0):
        for k in range(60):
            samples = np.random.default_rng(k).normal(size=(1, 256))
            samples[0, :3] = [np.nan, np.nan, np.inf] if k == 5 else 0
            time.sleep(0.02)
            yield Block(samples, 256 * k, 128_000)


def test_windows_are_flagged_and_the_summary_owns_up(monkeypatch):
    monkeypatch.setattr(arrival, "SPAN_S", 0.2)
    tracking = Tracking(Feed(Slow(), {"window": 256, "hop": 256}, max_lag_s=30))
    flagged = tracking.collect().flagged("rate_mismatch")
    assert flagged[-1] and 0 < flagged.sum() == tracking.counters.windows_rate_mismatch
    expected = f"missing samples 3, windows at another rate {flagged.sum()}"
    assert loss_line(tracking.counters) == expected and tracking.counters.samples_bad == 1
