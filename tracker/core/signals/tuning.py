"""The constants of the signals, each with its derivation or measurement. Ratios are of power."""

# Lines

UNCHANGED_BINS, UNCHANGED_SIGMAS, UNCHANGED_RATIO = 0.1, 2.0, 1.5
"""A steady tone is this near to where its drift led, and to its last power. Few peaks of noise are."""
LEVEL_RATIO = 2.0
"""A line keeps its level while it is within this of it."""
LEVEL_SIGHTINGS, LEVEL_STEP = 2, 4.0
"""An onset touches two windows. After those, one window counts for at most this times the level."""
ONSET_LENGTHS = 0.9
"""A track waits for so many window lengths: one that an onset has barely entered shows little of it."""
CLICK = 6.0
"""A shorter one is never announced if this much more came on with it."""
LISTED_SHARE, LOUDEST_LENGTHS = 0.25, 256.0
"""A faint tone is a signal if it has this share of the power of all, as a beacon in a quiet band has.
Their highest power fades in so long, since packets come and go."""
HEAD_START_LENGTHS, SAME_PLACE_BINS = 4.0, 0.5
"""A note's strongest partial shows up to so long before the rest. An older tone goes on as its family only
if it is still this near to its mean frequency."""

# Lines and wide signals

MOST_WIDES = 512
"""That one judgement can publish: a stretch has room for about as many packets."""
MOST_WAITING = 1024
"""Tracks and families that have ended since the last judgement. A voice leaves about 100."""
LEAST_FRAMES = 4
"""Short frames from which a window's power is measured."""
ONSET_SAMPLES = 512
"""How well a transmission's edges are known."""
PEAK_SWING = 1.5
"""A carrier may swing over so many times its occupied band. A broadcast's peaks take it to 1.4."""
ONSET = 1.5
"""A jump of the whole band's power by this is an onset, and a line waits if the jump is this times its own.
The carrier of on-off keying has half."""
CALM_SHARE, CALM_LENGTHS, CALM_SAMPLES = 0.75, 4.0, 8192
"""A line waits no longer once steady ones have held that share of the power for both of those times. A
packet's preamble is shorter."""
CALM_S = 1.3
"""And for this long, since an idle pattern is steady too. From 48 kS/s up, the judgement comes first."""
RECENT_FRAMES, SETTLED_FRAMES = 8, 3
"""Short frames that show whether a line's band is restless, and the fewest that do."""
UNREST, MOST_UNREST = 2, 8
"""Until the first judgement lines wait while a third of the windows are not calm. An onset makes three."""
SWEEP_BINS, JUMP_BINS = 1.5, 32
"""Short bins. A line that starts within the second of one that has swept the first may be its next chirp."""
RECENT_ENDS = 32
"""Among so many is the last pulse of a keyed carrier, with its sidebands."""
RESOLVING_WINDOW = 512
"""A shorter window takes a narrow transmission for one line."""
LASTING, LASTING_WINDOWS = 0.85, 16
"""A track lasts, and is announced, once it has kept its level in that share of about so many windows."""
CLEAR_SIGHTINGS = 3
"""A track that was part of a wide signal is announced once seen this often outside it."""

# Novelty

GROWN_SIGHTINGS = 4
"""In a row, so that one click, which touches up to three windows, raises no alarm."""
LEVEL_PACE = 0.25
"""Of a signal's recent level."""
MOVED_BINS = 1.5
"""How far a usual line may move beyond its own lobe in the learned spectrum, which reaches about as far."""
HIDDEN_SIGMAS = 3.0
"""A line may have hidden under this many standard errors of the learned spectrum."""
HANN_BINS = 1.94
"""Bins of a Hann spectrum for each independent one."""
GROUND_BINS = 65
"""The running median that finds the floor of the learned spectrum."""
