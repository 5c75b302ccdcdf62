"""Follows tones from window to window: who is who, where each will be next, and when to announce it.

Time is in window lengths and frequency in bins. Each track has a Kalman filter on its frequency and rate.
"""

import math
from typing import Annotated, Any

import numpy as np

from tracker.core.compile import kernel
from tracker.core.solver.gate import centre_amp
from tracker.core.solver.gram import half_width
from tracker.core.solver.model import Fit, Tone, Window, distance, drift, norm, offset_between
from tracker.core.solver.waves import cis
from tracker.core.state import Floats, Ints, State, clear_row, copy_row

_COAST = 8.0
"""How long a confirmed track waits for its tone to come back."""
_CONFIRMED = 30.0
"""Log likelihood ratio. Noise reaches it less than once in 100 million windows."""
DOUBT_LIMIT = 4.5
YOUNG = 3.5
WEAK = 25.0
"""Under this many times the floor, a tone is sought only where its track expects it."""

MEMORY = np.dtype(
    [
        ("id", "i8"),
        ("freq", "f8"),
        ("rate", "f8"),
        ("freq_var", "f8"),
        ("covariance", "f8"),
        ("rate_var", "f8"),
        ("jitter", "f8"),  # variance per window length of steps that the rate does not explain
        ("amp", "c16"),
        ("size", "f8"),  # its amplitude of late
        ("decay", "f8"),
        ("phase_degree", "i8"),
        ("envelope_degree", "i8"),
        ("strength", "f8"),  # usual energy over the floor
        ("evidence", "f8"),  # that it is more than noise
        ("doubt", "f8"),  # that it is still there
        ("age", "f8"),
        ("absent", "f8"),
        ("present", "?"),  # in the last window
        ("returns", "i8"),  # after a window length or more away
        ("credit", "f8"),  # what it has shown of late, beyond what noise would
        ("gathered", "?"),
        ("steady_for", "f8"),
        ("convex_for", "f8"),
        ("fading", "f8"),  # time left for which to expect its envelope to change
        ("strayed", "?"),  # from its course, in the last window
        ("wandering_for", "f8"),
        ("keyed", "f8"),  # time left for which to expect keying
        ("tone", "i8"),  # its tone in the present window
        ("cost", "f8"),
        # For the public summary, in the user's units.
        ("announced", "?"),
        ("windows", "i8"),
        ("start_s", "f8"),
        ("time_s", "f8"),
        ("utc_ns", "i8"),
        ("center_hz", "f8"),
        ("freq_hz", "f8"),
        ("amplitude", "f8"),
        ("snr_db", "f8"),
        ("peak_amplitude", "f8"),
        ("peak_snr_db", "f8"),
        ("mean_s", "f8"),
        ("mean_hz", "f8"),
        ("spread_s", "f8"),
        ("spread_hz_s", "f8"),
    ],
    align=True,
)
Track = Annotated[Any, MEMORY, 0]


class Tracks(State):
    window: Window
    rows: Annotated[np.ndarray, MEMORY, 1]
    count: int
    next_id: int
    elapsed: float
    """Since the last window."""
    novelty: float
    """How much of an independent look at the noise the present window is."""
    freqs: Floats
    choice: Ints


def new_tracks(window: Window) -> Tracks:
    tones = len(window.gap)
    return Tracks(
        window=window,
        rows=np.empty(3 * tones, MEMORY),
        freqs=np.zeros(3 * tones),
        choice=np.zeros(tones, int),
    )


@kernel
def is_confirmed(track: Track) -> bool:
    return track.evidence >= _CONFIRMED


@kernel
def is_known(track: Track) -> bool:
    """Whether there is reason to look for it at its own frequency."""
    return is_confirmed(track) or track.gathered


@kernel
def is_established(track: Track) -> bool:
    """Whether it has kept its level and frequency for longer than narrow-band noise would."""
    return track.steady_for >= 1.5


@kernel
def is_convex(tone: Tone) -> bool:
    """Whether the envelope plainly bends upwards, which that of two beating tones of like size never does."""
    bend = tone.terms[1].real ** 2 + 2.0 * tone.terms[2].real
    return bend > 0.0 and tone.energy * bend * bend / 45.0 > 4.0 * tone.floor


@kernel
def is_wandering(tone: Tone) -> bool:
    return max(tone.phase_degree, tone.envelope_degree + 1) > 2


@kernel
def is_intermittent(track: Track) -> bool:
    return track.returns >= 2 and track.credit > 0.0


@kernel
def presence(track: Track, seen: float) -> float:
    """The log likelihood ratio of its usual strength to nothing, on seeing `seen` times the floor."""
    z = 2.0 * math.sqrt(track.strength * seen)
    log_bessel = 0.25 * z * z if z < 1.0 else z - 0.5 * math.log(2.0 * np.pi * z) + 0.125 / z
    return log_bessel - track.strength


@kernel
def doubt_after(tracks: Tracks, track: Track, seen: float) -> float:
    """The track's doubt once a window has shown that much: a CUSUM for its end."""
    return max(0.0, track.doubt - tracks.novelty * presence(track, seen))


@kernel
def has_expired(tracks: Tracks, track: Track, hop: float) -> bool:
    if tracks.count > 2 * len(tracks.choice) and not track.present:
        return True  # to keep room for a whole window of new tones
    patience = 3.0 * _COAST if is_intermittent(track) else _COAST if is_known(track) else 1.0
    return track.absent > max(patience, 1.5 * hop) + 1e-6


@kernel
def drop(tracks: Tracks, index: int) -> None:
    tracks.count -= 1
    copy_row(tracks.rows[index], tracks.rows[tracks.count])
    tracks.freqs[index] = tracks.freqs[tracks.count]


@kernel
def predict(tracks: Tracks, elapsed: float) -> None:
    tracks.elapsed, tracks.novelty = elapsed, min(1.0, 1.5 * elapsed)
    for index in range(tracks.count):
        track = tracks.rows[index]
        track.amp *= cis((track.freq + 0.5 * track.rate * elapsed) * elapsed)
        track.freq += track.rate * elapsed
        track.freq_var += elapsed * (2.0 * track.covariance + elapsed * track.rate_var + track.jitter + 1e-6)
        track.covariance += elapsed * track.rate_var
        track.rate_var += 1e-6 * elapsed
        track.age += elapsed
        track.absent += elapsed
        track.keyed -= elapsed
        track.fading -= elapsed
        tracks.freqs[index] = track.freq


@kernel
def _mismatch(tracks: Tracks, track: Track, tone: Tone) -> float:
    """How unlike the track's prediction a tone is, as a negative log likelihood; infinite if too far off."""
    off = distance(tracks.window, tone.freq, track.freq)
    variance = track.freq_var + tone.freq_var * tone.floor
    allowed = (
        min(0.35 + 3.5 * math.sqrt(variance), 1.5)
        + 0.5 * half_width(tone)
        + 0.3 * abs(track.rate) * track.absent
    )
    if not off <= allowed:
        return np.inf
    ratio = (norm(tone.amp) + 1e-300) / (norm(track.amp) + 1e-300)
    unlike = min(ratio + 1.0 / ratio - 2.0, 2.0)
    return (
        off * off / (variance + 0.01)
        + unlike
        + (0.0 if is_confirmed(track) else 4.0)
        + min(track.absent, 1.0)
    )


@kernel
def _best_track(tracks: Tracks, tone: Tone) -> tuple[int, float]:
    """The track that suits a tone best, of those that no other tone suits better."""
    best, least = -1, np.inf
    reach = 4.0 + half_width(tone)
    for index in range(tracks.count):
        if distance(tracks.window, tracks.freqs[index], tone.freq) < reach:
            cost = _mismatch(tracks, tracks.rows[index], tone)
            if cost < min(least, tracks.rows[index].cost):
                best, least = index, cost
    return best, least


@kernel
def match(tracks: Tracks, fit: Fit) -> None:
    """Pair tones with tracks, setting `tone.track` and `track.tone`; -1 for those left over."""
    for index in range(tracks.count):
        tracks.rows[index].tone, tracks.rows[index].cost = -1, np.inf
    for first in range(fit.count):
        k = -1 if fit.tones[first].nuisance else first
        while k >= 0:  # a tone that loses its track looks for another
            tone = fit.tones[k]
            tone.track, cost = _best_track(tracks, tone)
            if tone.track < 0:
                break
            track = tracks.rows[tone.track]
            k, track.tone, track.cost = track.tone, k, cost


@kernel
def is_crossing(tracks: Tracks, index: int) -> bool:
    """Whether the track is passing another, when the two may be fitted as one, or as one that bends."""
    track = tracks.rows[index]
    for other in range(tracks.count):
        apart = distance(tracks.window, tracks.freqs[other], tracks.freqs[index])
        if apart < 3.0 and other != index:
            rival = tracks.rows[other]
            closing = (track.rate - rival.rate) ** 2
            moving = closing > 4e-4 + 16.0 * (track.rate_var + rival.rate_var)
            if (
                moving
                and apart < 1.0 + 0.5 * math.sqrt(closing)
                and is_confirmed(rival)
                and min(track.age, rival.age) > 1.5
            ):
                return True
    return False


@kernel
def _correct_rate(track: Track, tone: Tone) -> None:
    """The Kalman update for a fitted drift."""
    if tone.phase_degree < 2 or tone.segments:
        return
    miss, noise = drift(tone) - track.rate, 120.0 * tone.freq_var * tone.floor + 1e-12
    track.rate_var += max(miss * miss - 9.0 * (track.rate_var + noise), 0.0)
    total = track.rate_var + noise
    track.rate += track.rate_var / total * miss
    track.covariance *= noise / total
    track.rate_var *= noise / total


@kernel
def _correct(tracks: Tracks, index: int, tone: Tone) -> bool:
    """The Kalman update for a fitted frequency. True if the tone was about where it was expected."""
    track = tracks.rows[index]
    miss = offset_between(tracks.window, tone.freq, track.freq)
    crossing = is_crossing(tracks, index)
    noise = tone.freq_var * tone.floor + (0.1 if crossing else 1e-12)
    excess = max(miss * miss - 9.0 * (track.freq_var + noise), 0.0)
    track.jitter += min(0.25 * tracks.elapsed, 0.5) * (excess / track.absent - 0.5 * track.jitter)
    track.strayed = excess > 0.0
    track.freq_var += excess
    track.rate_var += 0.1 * excess / max(track.absent, 1.0) ** 2
    total = track.freq_var + noise
    track.freq += track.freq_var / total * miss
    track.rate += track.covariance / total * miss
    track.rate_var -= track.covariance * track.covariance / total
    track.covariance *= noise / total
    track.freq_var *= noise / total
    if not crossing:
        _correct_rate(track, tone)
    return miss * miss < 0.02 + 9.0 * noise


@kernel
def _begin(tracks: Tracks, tone: Tone, seen: float) -> None:
    tone.track = tracks.count
    track = tracks.rows[tracks.count]
    clear_row(track)
    track.id = tracks.next_id
    track.freq = tracks.freqs[tracks.count] = tone.freq
    track.freq_var = min(tone.freq_var * tone.floor, 0.04)
    track.size, track.gathered = math.sqrt(norm(tone.amp)), tone.gathered
    track.strength = 7.0 if tone.gathered else seen
    track.rate_var = 0.09 if track.strength > WEAK else 1e-4
    track.evidence = 0.0 if tone.gathered else tone.significance
    _correct_rate(track, tone)
    tracks.count += 1
    tracks.next_id += 1


@kernel
def _continue(tracks: Tracks, tone: Tone, seen: float) -> None:
    track, elapsed = tracks.rows[tone.track], tracks.elapsed
    on_course = _correct(tracks, tone.track, tone) if tone.phase_degree else True
    size = math.sqrt(norm(tone.amp)) + 1e-300
    kept = (
        on_course and abs(track.size / size - 1.0) < 0.1 + 2.5 / math.sqrt(seen + 1.0) and tone.segments == 0
    )
    track.size += min(elapsed, 0.6) * (size - track.size)
    track.steady_for = min(track.steady_for + min(elapsed, 1.0), 4.0) if kept else 0.5 * track.steady_for
    track.doubt = doubt_after(tracks, track, seen) if track.present and tone.significance < WEAK else 0.0
    track.returns += track.absent - elapsed > 0.9 and is_known(track)
    track.gathered |= tone.gathered
    if tone.gathered:
        track.strength, track.doubt = min(track.strength, 7.0), 0.0
    if seen > 22.0:  # no steady tone that needs holding is ever this strong
        track.strength = max(track.strength, 0.6 * seen)
    pace = min(elapsed, 1.0) / (min(1.0 + track.age, 12.0) if track.strength < WEAK else 2.0)
    track.strength = max(4.0, track.strength + pace * (seen - 1.0 - track.strength))


@kernel
def _has_twin(fit: Fit, k: int) -> bool:
    for other in range(fit.count):
        if other != k and distance(fit.window, fit.tones[other].freq, fit.tones[k].freq) < 0.6:
            return True
    return False


@kernel
def update(tracks: Tracks, fit: Fit) -> None:
    """Tell the tracks of the window's tones, and start tracks for new ones."""
    match(tracks, fit)
    for k in range(fit.count):
        tone = fit.tones[k]
        if tone.latent and tone.track >= 0:
            tracks.rows[tone.track].tone = -1
        if tone.nuisance or tone.latent:
            continue
        seen = tone.energy / tone.floor
        if tone.track < 0:
            _begin(tracks, tone, seen)
        else:
            _continue(tracks, tone, seen)
        track = tracks.rows[tone.track]
        track.tone, track.absent, track.amp = k, 0.0, centre_amp(tracks.window, tone)
        if tone.segments:
            track.keyed, track.convex_for = _COAST, 0.0
            track.phase_degree, track.envelope_degree = 1, 0
            continue
        track.phase_degree, track.envelope_degree = max(tone.phase_degree, 1), tone.envelope_degree
        track.decay = tone.terms[1].real
        elapsed = min(tracks.elapsed, 1.0)
        track.convex_for = max(track.convex_for + elapsed * (1.0 if is_convex(tone) else -0.1), 0.0)
        # The onset of a neighbour passes within one window length; fading goes on.
        begins = is_convex(tone) and (track.convex_for > 1.3 or track.age < YOUNG or tone.absorbed)
        if track.fading > 0.0 and tone.envelope_degree == 0 and _has_twin(fit, k):
            track.fading = 0.0
        elif begins or (track.fading > 0.0 and tone.envelope_degree > 0):
            track.fading, track.convex_for = 5.0, min(track.convex_for, 2.0)
        change = elapsed * (1.0 if is_wandering(tone) or track.strayed else -0.25)
        track.wandering_for = min(max(track.wandering_for + change, 0.0), 4.0)
    for index in range(tracks.count):
        track = tracks.rows[index]
        track.present = track.tone >= 0
        # Windows without it count too, or the lucky ones alone would keep a track of noise alive.
        shown = fit.tones[track.tone].significance if track.present else 1.0
        gain = 0.8 * min(tracks.elapsed, 1.0) * (shown - 3.0)
        track.credit = min(max(track.credit + gain, -5.0), _CONFIRMED)
        if track.age > 0.0 and not is_confirmed(track):
            track.evidence = max(0.0, track.evidence + gain)
