"""The constants of the search for faint tones, in the units of core/tuning.py.

They were chosen on tones that wander and drift, and on noise with humps, edges and a changing gain.
"""

STENCILS = (
    (0.0, 0.005, 0.99, 0.005, 0.0),  # steady
    (0.0, 0.15, 0.7, 0.15, 0.0),  # a walk of 0.3 bin in a length
    (0.15, 0.22, 0.26, 0.22, 0.15),  # of 0.65
    (0.0, 0.01, 0.74, 0.25, 0.0),  # a drift of 0.12 bin in a length
    (0.0, 0.25, 0.74, 0.01, 0.0),
    (0.0, 0.0, 0.25, 0.7, 0.05),  # of 0.4
    (0.05, 0.7, 0.25, 0.0, 0.0),
    (0.0, 0.15, 0.7, 0.15, 0.0),  # the last is sought at the greater strength
)
"""The chances of a move by -2 to 2 points, for each kind of motion."""
FAINT, NEARLY_PLAIN, FAINTEST = 2.0, 8.0, 1.5
"""The energies over the noise that are sought. At the second a tone is found in half the time.
A tone that is followed is never taken to be under the third, where it would look too like noise."""
SLOPE, CEILING = 0.2, 6.5
"""Of the ratio, for each unit of strength; and the power beyond the strength that counts, so that a click
or a burst of noise cannot start a track."""
FOUND_MARGIN = 4.5
"""Over the threshold of one window, since one false find lasts many."""
STIRRED, AT_REST = 4.5, 2.0
"""The evidence from which a tone's age is counted, and that which noise usually has."""
GROUND_MEMORY, GROUND_PRIOR, GROUND_STEP = 64.0, 4.0, 3
"""Lengths in the mean spectrum, which is then good to 8 %; the weight of the floor against it; and the
points between the five whose median corrects the floor. A smoother floor gives lasting tracks on humps."""
GROUND_RANGE, CROWN = 3.0, 0.7
"""How far that mean may lie from the floor; and the share of a hump's shoulders that its top gets back."""

HALF_WIDTH = 12
"""Points to either side that a tone's own recursion covers."""
SWITCH, LEAP = 0.003, 1e-7
"""The chances, in a length, that a tone takes up another motion, and that it leaps to any one point."""
SHOWN_DOUBT, ENDING_DOUBT = 3.5, 12.0
"""The fall in its evidence at which a tone is no longer reported, and no longer followed."""
LEAST_LIFE = 12.0
"""A path confirms its track once it has lasted this long, as the scraps of a voice or a packet do not."""
FREE_STRENGTH = 6.0
"""Under this, a window's own estimate of the frequency is worse than the path's."""
