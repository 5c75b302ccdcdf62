"""The constants of the signals, each with its derivation or the measurement behind it.

A look is one Hann spectrum, taken every half window or every hop if that is longer. A block is BLOCK bins of
it, and ratios are of power.
"""

BLOCK = 4
"""The width of a Hann main lobe."""
HANN_BINS = 1.94
"""Bins of a Hann spectrum for each independent one."""
LEAST_BLOCKS = 8
"""A spectrum of fewer has no room for a wide signal with floor beside it."""
HISTORY = 32
"""Looks that are kept, and that one survey spans."""

# Lines

LINE_REACH = 3
"""Bins either side of a peak that are the line's own: the main lobe, and one for movement."""
LINE_PROMINENCE = 30.0
"""A line's peak over its shoulders. A peak of noise reaches it on both sides once in a hundred."""
LINE_OVER_FLOOR = 12.0
"""One bin of noise passes this once in 160,000."""
SHOULDER_NOISE = 3.0
"""What noise alone may put in a shoulder, over the floor."""
REMEMBERED = 10.0
"""A line weaker than this times its block's floor is learned as floor: it may be a peak of a faint hump."""
LINE_MEMORY = 0.95
"""What is left after each look of a line that has gone: it outlasts the gaps of Morse."""
KEY_CLICK = 0.2
"""A keyed line puts at most this share of its power, over the distance squared, in a block. One sharp edge
in the middle of a look gives 0.017, and two 0.07."""
UNCHANGED_BINS, UNCHANGED_SIGMAS, UNCHANGED_RATIO = 0.1, 2.0, 1.5
"""A steady tone is this near to where its drift led, and to its last power. Few peaks of noise are."""

# The floor

FIRST_LOOKS = 4
"""Taken as floor, whatever they hold."""
UNSETTLED_LOOKS = 96
"""For so long a guessed floor may fall at once. A settled one may not, or a burst would follow a dropout."""
FLOOR_LOOKS = 48
"""The floor's time constant, which leaves it uncertain by 7 %."""
ADOPTED_LOOKS = 8
"""Of a burst that proves to be no signal, the last so many become the floor: none of them holds its onset."""
SPECTRUM_RANGE = 1e-15
"""Single precision shows nothing this far under a signal."""
FLOOR_CLIP = 4.0
"""The most that one look counts for, over the floor. Noise loses under 0.1 % by it."""
NOISE_QUARTILE, RAISED_QUARTILE = 0.53, 0.7
"""The lower quartile of noise's blocks over their mean, and one that shows that all the floor has risen."""

# Bursts

SEED_TESTS = ((1, 11.0), (4, 4.9), (16, 2.8))
"""Blocks, and their mean over the floor that starts a burst: 1.3 times what noise passes once in 1e7."""
MOST_BURSTS = 48
"""At one time. Each costs a spectrum's worth of memory."""
EDGE = 2.0
"""A burst reaches as far as the spectrum stands this far over the floor."""
DIP = 10.0
"""A valley this deep parts two things. Noise, smoothed over three blocks, seldom has one."""
WEAKER = 10.0
"""What starts with a burst, or touches it, and is this much weaker is its splatter or clipping product."""
FAINT = 100.0
"""This far under a burst's level is a pause in time, and a skirt in frequency."""
HIDDEN_PACE = 1 / 16
"""How fast a pause counts while a stronger burst covers the signal."""
TOGETHER = 2
"""Looks within which two things start together: an onset touches two."""
WIDEST_SHIFT = 8
"""Lobes that start together are one burst if no more than this many of their widths apart."""
LEAST_LOOKS = 4
"""A click touches two looks, or three if it is long."""
LEAST_EVIDENCE = 250.0
"""Summed excess of a signal's blocks over the floor. Real noise has heavier tails than Gaussian noise."""
PENDING_LOOKS = 16
"""A burst that has not proved wide by then is lines, or floor. A packet's preamble is shorter."""
LEAST_WIDTH, BODY = 8.0, 0.9
"""A wide signal needs this many bins for that share of its power. FT8, which a track follows, has 6."""
OCCUPIED = 0.99
"""The share of its power between a wide signal's edges: ITU's occupied bandwidth."""
SURELY_WIDE, MOSTLY_LINES = 0.4, 0.7
"""Shares of power in lines: under the first a burst is wide at once, and over the second never."""
PLAIN_LINE = 0.9
"""With that share, a narrow burst holds up no track. A tone's own onset leaves it about so much."""
STRAY_BLOCKS = 12
"""Blocks from which a signal may have come, before the first survey has found it: broadcast FM at 1 MS/s."""
UNLIKE_FLOOR, LIKE_FLOOR = 0.6, 0.8
"""Shares of its spectrum in common with the floor's: under the first a burst is wide at once, and over the
second it is the noise grown louder."""
STEADY_POWER = 0.1
"""A transmitter's power varies under this share of what Gaussian noise's would: FM and RTTY 0.01. Noise does
so in under one survey in a million."""
LIVELY = 0.2
"""Its single blocks vary by more than this share, unlike those of a crowd of steady lines."""
HOLD_LOOKS, HOLD_PAUSES = 11, 3.0
"""A pause ends a signal after so many looks, or times its longest so far. Real packets need 8 to 16."""
FADED, FADED_SIGMAS = 4.0, 3.0
"""Under the seed tests, a signal is still on while within that of its level, and so far over the noise."""

# The survey

HUMP = 4.0
"""A hump stands this far over the ground beside it."""
WIDEST_HUMP = 3
"""A hump fills at most one part in this many of the band. A wider one is the receiver's passband."""
LEVEL_GROUND = 1.6
"""The floor on the two sides of a lone hump agrees within this."""
RESTLESS_BINS = 2.0
"""Keying moves the centre of power back and forth by more than this, each look. FT8 moves it by 0.5."""
MOST_LOBES = 4
"""Of one keyed signal, with floor between them."""

# Tracks within wide signals

LASTING, LASTING_LOOKS = 0.85, 16
"""A track lasts, and is announced, once it has kept its level in that share of about so many windows."""
SETTLED_LASTING = 0.5
"""The share of a survey for which a line must be there, once two surveys have left it a tone signal."""
ONSET_LENGTHS = 0.9
"""A track waits for so many window lengths: one that an onset has barely entered shows little of it."""
CLEAR_SIGHTINGS = 3
"""A track that was part of a wide signal is announced once seen this often outside it."""

# Novelty

GROWN_SIGHTINGS = 4
"""In a row, so that one click, which touches up to three windows, raises no alarm."""
LEVEL_PACE = 0.25
"""Of a signal's recent level."""
HIDDEN_SIGMAS = 3.0
"""A line may have hidden under this many standard errors of the learned spectrum."""
GROUND_BINS = 65
"""The running median that finds the floor of the learned spectrum."""
