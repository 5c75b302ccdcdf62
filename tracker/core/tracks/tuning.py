"""The constants of the tracks, in the units of core/tuning.py.

"Measured" means on the field's FT8, soprano and satellite cases, generated hopping stations, and crossings.
"""

import math
from typing import NamedTuple


class Motion(NamedTuple):
    """One kind of source: a filter of the bank in `tracks/motion.py`."""

    prior: float
    wiggle_sd: float
    first_drift_sd: float
    agility: float = 0.0
    """The variance that its drift gains in a window length."""
    drift_slack: float = math.inf
    """How far a line's fitted drift may lie from its own; infinite to ignore that."""
    swings: bool = False
    """Its drift is that of the wiggle, and not of the centre."""
    coasts_for: float = math.inf
    """The longest pause through which it is believed."""


MOTIONS = (
    Motion(0.3, 0.02, 0.0),  # a carrier: it is still in place after any pause
    Motion(0.25, 0.02, 0.3, 1e-6, 0.02),  # Doppler: it coasts 250 lengths to 2 bins, by sqrt(q t^3 / 3)
    Motion(0.1, 0.05, 1.0, 1e-3, 0.1, coasts_for=6.0),  # a run-up; it takes a small step for a drift
    Motion(0.15, 0.4, 0.02, 1e-7),  # narrow keying and phase noise
    Motion(0.2, 1.6, 1.5, 0.0, 0.5, swings=True),  # hops and vibrato, such as FT8's and a singer's
)
WANDER = 1e-6
"""The variance that any centre gains in a window length, so that no filter stops listening."""
WIGGLE_TIME = 1.0
"""What changes much faster than a window is not resolved, and what is much slower is a drift."""
FORGETTING = 0.95
"""A filter's score covers 20 lines. At 0.98 a keyed satellite's odd windows weighed too long (measured)."""
WEAK_SIGMAS, SHARED_ERROR = 4.0, 0.25
"""A tone whose amplitude is under this many error bars may have its frequency from the windows before it.
It then has this share of its variance in common with them (measured)."""
GATE_SIGMAS = 4.0
"""A Gaussian miss is greater once in 16,000."""
MISS_PRICE = 20.0
"""The most that one miss costs a filter. At 8, one that only held between hops could win (measured)."""
DRIFT_VARIANCE = 120.0
"""Over the frequency's variance: twice the Cramer-Rao ratio of 60, for the envelope's share."""
WIDTH_SHARE = 0.1
"""A shaped line's frequency is unsure by this share of its half width. 0.03 and 0.3 did worse (measured)."""

NEW_DENSITY = 3e-4
"""New lines per bin and window. At 1e-4, a tone 5 bins from one that stopped took its id in 12 % of runs."""
RETURN_ODDS = 4.0
"""A track absent for g hops returns in this one with a chance near 1 / g. Beyond this g only ranks rivals:
at 1, a carrier 4 bins from one that had stopped took its id, and at 10 a soprano's partials broke more."""
REACH_BINS = 10.0
"""No track is asked about a line further off: over 4 sigmas of the widest filter."""
FIRST_LEVEL_SD = 0.5
LEAST_LEVEL_SD = 0.3
"""In nepers. A line at the threshold has 0.2 from the noise alone."""
LEVEL_MEMORY = 3.0
LEVEL_STEP = 2.0
"""A level is followed over this time, and one window pulls it by at most so many nepers."""
LEVEL_PRICE = 3.0
"""The most for an unlike level. A carrier's place is worth 10, so it keeps its id when it grows."""
YOUTH_PRICE = 6.0
CHANCE_PRICE = 5.0
"""Against a track at its birth, and one that may be noise or a stray. Half or twice changes little."""
CROSSING_BINS = 3.0
CROSSING_SD = 0.32
"""Lines are bent by a neighbour this near. Two that are fitted as one err by up to half a bin."""
SLOWEST_CROSSING = 0.02
"""Bins per window. Slower tracks are a close pair, and must go on being corrected."""
STRAY_BINS = 5.0
STRAY_LIFE = 4.0
"""A source that steps within a window gives a second line. FT8 steps 3.7 bins, and stays 2 lengths."""
SAME_PLACE = 0.5
"""A track that is held this close to an older one could not be told from it on its return."""

LEAST_HOLD = 8.0
KEYED_WAIT = 24.0
"""How long an absent track, or one that has come and gone, is sought. Noise answers 1 look in 1,000."""
RETURN_LEVEL = 1.0
"""Nepers. What is this much weaker than an absent track is no return of it, and needs the usual proof."""
MOST_HOLD = 256.0
"""Doppler has coasted to the edge of its reach by then. It is also the lead-in of a segment in `batch`."""
AWAY = 0.9
"""A pause of about a window length, beyond the hop, is a true absence."""
CONFIRMED = 30.0
"""The log likelihood ratio that noise reaches less than once in 100 million windows."""
EVIDENCE_SHARE, DRAIN = 0.8, 3.0
"""Noise's significance is exponential, so E exp(0.8 (s - 3)) = 0.45: under 1, as Wald's bound needs."""
LOOKS_PER_LENGTH = 1.5
"""Overlapping windows hold this many independent powers in a length: 1 / the integral of (1 - |t|)^2."""
TWIN_PROOF = 12.0
"""The most that a line with a close twin proves in a window, so that it needs four to be confirmed."""
LEAST_CREDIT = -5.0
"""One window over the threshold pays this back."""

WEAK = 25.0
"""Under this many times the floor a line often misses the threshold, so it is sought where it is expected."""
NEVER_WEAK = 22.0
STRONG_SHARE = 0.6
"""A line of strength 8, which needs holding, passes 22 in under 1 % of windows. One that does is stronger."""
GATHERED_STRENGTH = 7.0
LEAST_STRENGTH = 4.0
"""The member of a faint family is taken to be this strong. Under 4, presence and absence look too alike."""
WEAK_MEMORY = 12.0
"""A strength of 7 is then known to about 10 %."""
DOUBT_LIMIT = 4.5
"""Noise adds about 4 a length to the doubt of a line of strength 8, so it is gone within four."""
LEAST_SEEN = 0.01
HELD_BINS = 1.5
"""A line is held only if it has some energy, and lies in its track's own lobe."""

ESTABLISHED = 1.5
MOST_STEADY = 4.0
"""Noise a bin wide keeps its level for about a length. Two odd windows halve 4 to under 1.5."""
STEADY_SHARE = 0.1
STEADY_BINS = 0.1
ON_COURSE_BINS = 0.14
"""How far a steady line's amplitude and frequency may move beyond the noise; the last is for two windows."""
STEADY_SIGMAS = 2.5
EXPECTED_SIGMAS = 3.0
SIZE_PACE = 0.6
"""Under 1, so that a level is compared with more than the last window."""
PLAIN_DRIFT = 100.0
"""A drift d explains pi^2 d^2 / 180 of a line's energy: 5.5 nats at this strength d^2."""
PLAIN_BEND = 4.0
"""Nats, or about 3 sigmas."""
ONSET_LENGTH = 1.3
CONVEX_DRAIN = 0.1
"""The onset of a neighbour passes within one length, while a fade comes back in each of its periods."""
YOUNG = 3.5
FADE_MEMORY = 5.0
"""A young track is believed to fade at once. Any is then expected to for about a period of slow fading."""
BEAT_BINS = 0.6
"""A steady twin this close explains the fading as a beat."""

PHASE_SLIP = 0.2
"""Cycles. It is 5 sigmas for a line of strength 8, and well under the half that would be ambiguous."""
RUN_SLACK = 0.05
"""Bins that a strong tone may lie from its run's slope: that passes PHASE_SLIP within four lengths."""
RUN_PATIENCE = 3.0
"""A click or a short burst spoils the windows of one or two lengths."""
PAUSE_SHARE = 0.125
"""Of a run's length. After a longer pause, a source that restarts is too often in phase by luck."""
LEAST_RUN = 3
"""Two phases always lie on a line."""
LEVEL_CELLS = 64
LEVEL_CELL = 0.17
"""Nepers, or 1.5 dB: the histogram of a track's levels reaches 47 dB to either side of its first."""
FAST_DECAY = 0.5
"""Nepers in a window. A faster decay leaves a track too few windows for a slope."""
LEAST_FALL, RINGING_MISFIT = 3.0, 0.05
"""A slow ring-down falls by this factor, and strays from an exponential by under this share, in variance."""
LEVEL_SLACK = 0.05
"""Nepers by which a real decay departs from an exponential, so its strongest windows do not rule alone."""
