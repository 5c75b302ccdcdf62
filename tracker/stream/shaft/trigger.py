"""Times the pulses of a tachometer, whatever their height, offset and shape."""

import numpy as np

from tracker.core.jit.compile import entry, kernel

_LEVELS = "low", "high", "cycle_low", "cycle_high", "swing", "usual_swing", "previous"
_TIMES = "pulse", "period", "usual_period", "cycle_began", "wait", "least_wait", "most_wait", "rate_hz"
_EDGE = "left_low", "crossed", "rise", "climb"
"""When it was last low and passed the middle, that step over the swing, and how long the last edge took."""
_STATE = np.dtype(
    [*((name, float) for name in _LEVELS + _TIMES + _EDGE), ("steadiness", int), ("armed", bool)], align=True
)

MOST_CHANGE = 1.4
"""From one period to the next. A lost pulse doubles a period, and a stray one at least halves it."""
_HYSTERESIS = 0.2
"""Of the swing, on each side of its middle."""
_MOST_FADE, _MOST_FADE_IF_STEADY, _MOST_FADE_IN_STEP = 1 / 4, 1 / 8, 1 / 100
"""Of the usual swing: the least of any pulse, and of those that `_is_no_hum` vouches for."""
_HUM_HZ = 45.0, 66.0
"""And twice that, behind a rectifier."""
_SHARP = 1 / 24
"""Of a period: the longest climb of a sharp edge. A sine's is an eighth."""
_PAUSE_PERIODS = 4.0
_STEADY, _CALM = 3, 16
"""Of `steadiness`, which gains 1 from a pulse that is like the last, and loses 2 from any other."""
_SHEER = 0.9
"""An edge that covers this much of the swing in one step may have come at any time within it."""


class Trigger:
    """A Schmitt trigger, whose levels are the extremes of the last cycle, and at the start those of `first`.

    Levels that nothing reaches for a while are learned again. The first slow pulses after a rest look just
    the same, so each time the wait doubles, from `least_wait` to `most_wait` samples. Only steady pulses set
    what is usual, so no spike can lock the true ones out.
    """

    def __init__(self, first: np.ndarray, rate_hz: float, least_wait: float, most_wait: float) -> None:
        self._state = state = np.zeros(1, _STATE)
        known = first[np.isfinite(first)]
        state["low"], state["high"] = known.min(initial=np.inf), known.max(initial=-np.inf)
        state["cycle_low"], state["cycle_high"] = np.inf, -np.inf
        state["previous"] = state["crossed"] = state["pulse"] = np.nan
        state["wait"] = state["least_wait"] = least_wait
        state["most_wait"], state["rate_hz"] = most_wait, rate_hz

    def pulses(self, samples: np.ndarray, start: int) -> tuple[np.ndarray, np.ndarray]:
        """When each rising edge passed the middle, as an index counted on from `start`; and its jitter.

        Jitter is the variance of that time, in samples squared: 1/12 for a sheer edge, and far less for one
        that has a sample on its slope.
        """
        times, rises = np.empty((2, len(samples) // 2 + 1))
        count = _find(self._state, np.array(samples, float), start, times, rises)
        return times[:count], np.minimum(rises[:count] / _SHEER, 1.0) ** 8 / 12

    def quiet_until(self, stop: int) -> float:
        """No pulse that is yet to be reported lies before this, given the samples up to `stop`."""
        crossed = float(self._state["crossed"][0])
        return stop - 1 if np.isnan(crossed) else crossed


@entry
def _find(states: np.ndarray, samples: np.ndarray, start: int, times: np.ndarray, rises: np.ndarray) -> int:
    state, count = states[0], 0
    for i in range(len(samples)):
        value, now = samples[i], start + i
        if not np.isfinite(value):
            state.previous, state.crossed, state.armed = np.nan, np.nan, False
            continue
        state.cycle_low, state.cycle_high = min(state.cycle_low, value), max(state.cycle_high, value)
        state.low, state.high = min(state.low, value), max(state.high, value)
        span = state.high - state.low
        middle, margin = (state.low + state.high) / 2, _HYSTERESIS * span
        if value < middle - margin:
            state.armed, state.crossed, state.left_low = True, np.nan, now
        elif value < middle:
            state.crossed = np.nan
        elif state.armed and state.previous < middle:
            state.crossed = now - (value - middle) / (value - state.previous)
            state.rise = (value - state.previous) / span
        state.previous = value

        swing = state.cycle_high - state.cycle_low
        if value > middle + margin and not np.isnan(state.crossed):
            # An edge that lingers near the middle, as a pickup's does at a missing tooth, tells no time.
            lingers = now - state.left_low >= 2 * state.climb + state.period / 4 + 1
            is_timed = not (state.period and lingers and now - state.cycle_began > MOST_CHANGE * state.period)
            state.climb = now - state.left_low
            period = 0.0 if np.isnan(state.pulse) else state.crossed - state.pulse
            is_alike = _are_alike(period, state.period) and _are_alike(swing, state.swing)
            state.steadiness = min(state.steadiness + 1, _CALM) if is_alike else max(state.steadiness - 2, 0)
            is_steady = is_alike and state.steadiness >= _STEADY
            fade = swing / state.usual_swing if state.usual_swing else 1.0
            is_true = is_steady and _is_no_hum(fade, period, state.usual_period, state.climb, state.rate_hz)
            if is_timed and (fade >= _MOST_FADE or is_true):
                times[count], rises[count], count = state.crossed, state.rise, count + 1
                if is_steady:
                    state.usual_swing, state.usual_period = swing, period
            state.pulse, state.period, state.swing, state.armed = state.crossed, period, swing, False
            if period:  # or no whole cycle has been seen
                state.low, state.high = state.cycle_low, state.cycle_high
            if state.steadiness == _CALM:
                state.wait = state.least_wait
        elif now - state.cycle_began < min(max(_PAUSE_PERIODS * state.period, state.wait), state.most_wait):
            continue
        elif _MOST_FADE_IN_STEP * state.usual_swing < swing < (0.5 + _HYSTERESIS) * span:
            state.low, state.high, state.steadiness = state.cycle_low, state.cycle_high, 0
            state.wait = min(2 * state.wait, state.most_wait)
        state.cycle_low, state.cycle_high, state.cycle_began, state.crossed = np.inf, -np.inf, now, np.nan
    return count


@kernel
def _is_no_hum(fade: float, period: float, usual_period: float, climb: float, rate_hz: float) -> bool:
    """Whether steady pulses that are much lower than usual are the shaft's, by their edges or their pace."""
    if fade >= _MOST_FADE_IF_STEADY and (climb < _SHARP * period or abs(usual_period / period - 1) < 0.01):
        return True
    pace_hz = rate_hz / period
    is_mains = _HUM_HZ[0] < pace_hz < _HUM_HZ[1] or _HUM_HZ[0] < pace_hz / 2 < _HUM_HZ[1]
    return not is_mains and _are_alike(period, usual_period)


@kernel
def _are_alike(one: float, other: float) -> bool:
    return max(one, other) <= MOST_CHANGE * min(one, other)
