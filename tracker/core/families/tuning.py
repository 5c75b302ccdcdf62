"""The families' constants. Prices are in nats, frequencies in bins, and times in window lengths."""

from tracker.core.tracks.tuning import Motion

MOST_FAMILIES = 6
MOST_HARMONICS = 1024
LOWEST_FUNDAMENTAL = 1.5
"""Closer teeth would leave no gap in which a stranger could fall."""

# Grouping lines

SLACKS = (0.12, 0.02, 0.002)
"""How far a member may stray beyond its noise: in a voice, a machine and a circuit. The last also bounds what
one line can prove, or any three round frequencies would be a family."""
GATE = 16.0
"""The square of the deviations beyond which a line is no member."""
FILLS = (1 / 3, 1 / 4, 1 / 8)
"""The share of its slots that a comb of each slack must fill. A sparse one fits any lattice of lines, such as
the products and images of two tones."""
RANGE_NEPERS = 6.0
"""A fundamental is as likely in any octave of this range."""
WHOLE_PRICE, GAPS_PRICE, ODD_PRICE = 0.5, 2.0, 2.3
"""For having every member up to the last, some missing, or only odd ones."""
LEAST_PROFIT = 0.3
"""Over the price. With it, under 1 % of sets of 2 to 40 unrelated lines hold a family."""
SEEDS, SEED_NUMBERS = 6, 8
"""The strongest lines are each tried as members 1 to 8, and as their neighbours' distances suggest."""
LEAP, LEAP_EACH = 32, 8
"""A member lies within so many slots of the lowest, and so many more for each one between."""
ECHO = 10.0
"""A member's line with less energy over the noise is there only because its family put it there."""
AGE_PRICE, MOST_AGE_PRICE, YOUNG = 0.6, 2.0, 2.5
"""Times ln(1 + its age - YOUNG), for a line that has been on all along as no member. Wandering lines fall
into step at times."""
CARRIED_SEEDS = 2
CARRIED_SHARE = 0.5
"""A settled family pays this share of the price of its pattern, and none for its seed."""
NEGLIGIBLE = 1e-3
"""Members with this share of the power do not halve the fundamental, or real mains would read 25 Hz."""
NEAR_SHARE, SAME_SHARE = 0.03, 0.1
"""A known fundamental is sought this far beyond its expected error, and a new one this near continues it."""
LEAST_LEFT = 0.01
"""A comb with a member 1 saves -ln of the share of the other lines' power that it leaves, down to this."""
LOW_NUMBERS, BESIDE_SHARE, UNBROKEN_SHARE = 4, 0.25, 0.6
"""The strongest member needs a neighbour, or member 1. Above that number, that must have this share of its
power, unless it lies in an unbroken run of this share of its number."""
BROKEN_SHARE = 0.2
"""A comb's merit falls as the square of the share of its power that is unbroken, down to this share."""
SIZEABLE_SHARE, NEARLY_WHOLE = 0.05, 0.8
"""Of the strongest member's power, and of the slots from the lowest member up."""
STRETCH_SD, STRETCH_PRICE = 1e-3, 3.0
"""A piano's strings have a B of 1e-4 to 1e-2."""
STRETCHED_SEEDS, STRETCHED_FILL, FEWEST_STRETCHED = 3, 0.7, 5
"""A stretched comb can bend to fit, so it must be seeded low, and be nearly whole."""
FEW_LINES = 16
"""The strongest of so few lines is tried even when the work is spent, if strangers hold a STRONG_SHARE."""

# Lines between the teeth

SIDEBANDS, SIDEBAND_PRICE, SIDEBAND_OVER = 4, 1.5, 4.0
"""On each side of a member; what one must save; and its most power, over the strongest member's."""
MOST_FOLDED, FOLDED_SHARE = 10, 0.05
"""The highest harmonic that is sought beyond half the rate, and its most power, over member 1's."""
FOLDED_PRICE = 5.5
"""For a comb whose harmonics have all folded."""
MEAN_BINS = 0.25
"""A complex line this near 0 Hz is the mean."""

# One octave

STRONG_SHARE, BETWEEN_SHARE = 0.1, 0.4
"""The pitch has leapt if a member 1 comes or goes with this share of the strongest member's power, or if
members between the old ones hold this share of all and the interval is no whole ratio."""
LEAP_TIME = 1.01
"""A leap takes member 1 away within a window length, and a fade takes many."""
YOUNG_SHARE = 0.03
"""The share of its power that makes a young family take a lower fundamental."""
MOST_RATIO = 4
"""A new comb at a whole ratio up to this, to a family that has just lost its own, continues that family."""
CONTINUING_SHARE = 0.03
"""Of the power of that family's strongest member, which the comb's own must have."""

# Following a family

MOTIONS = (
    Motion(0.5, 0.0, 0.0),  # mains, or a machine at a set speed
    Motion(0.15, 0.02, 0.1, 1e-5, 0.02),
    Motion(0.1, 0.02, 1.0, 1e-3, 0.05),  # a run-up
    Motion(0.1, 0.03, 1.0, 3e-2, 0.1),
    Motion(0.15, 0.05, 2.0, 1.0, 0.2),  # a voice
)
"""Of its strongest member. Unlike a track's, none hops: its phase is smooth, but may turn at any rate."""
FIRST_LIFE = 1.5
"""A family that has been on for this long, and has its proof, is settled: it is announced, keeps its members'
tracks by their numbers, and is held through pauses as a track is."""
PROOF_DRAIN = 1.0
"""What a family that has not settled must earn in each independent window."""
COASTS_FOR = 3.0
"""How long a family without a clear line is sought along its predicted phase."""
ALONE_FOR = 1.01
"""How long one member keeps a settled family there, as at a note's end."""
FAMILY_DOUBT = 6.0
"""The log likelihood ratio against a family of faint members at which it has gone."""
TOOTH_DOUBT, TOOTH_PROOF = 2.0, 3.0
"""The most that one member counts for in a window, since members fade, and strangers pass."""
FAMILY_PROOF = 9.0
"""The log likelihood ratio for it, from the windows after its first, that proves it."""

# Members along the family's phase

BLOCKS = 16
"""A member is demodulated to this many values, which hold 8 bins to either side of it."""
SHORTEST_WINDOW = 64
SPARE_SLOTS = 4
"""Slots that are looked at beyond the top member, or a quarter as many again if that is more."""
SLOTS_EACH, LEAST_SLOTS = 3, 24
"""Bounds the work on a family with few members, far apart."""
PHASE_STEPS = 5
LONGEST_STEP = 1.5
"""Radians of the strongest member, beyond which a step's straight line no longer holds."""
SETTLED_GAIN = 0.2
DRIFT_PRICE, BEND_PRICE = 7.0, 11.0
"""As for a line's terms. A family that has been moving pays nothing, and has its terms shrunk instead."""
MOST_BEND = 0.02
"""A bend that would move the fundamental by more than this share is a note's edge, and is not believed."""
MOVING_FOR = 4.0
SHRINKING = 4.0
"""Of a moving family's term, this many times its variance is put down to noise."""
SCATTER_SIGMAS = 3.0
"""Members scatter by more than their noise if their chi-squared lies so far over its mean."""
SMEAR, OWN_REACH = 0.1, 0.4
"""A steady line fitted to a member that sweeps may be off by this much for each radian of its drift, and by
so many bins more if it has the member's track."""
FIRM = 20.0
"""A line of this energy over the noise has a frequency of its own. Fainter members get the family's."""
LEAKS, LEAKS_WITHIN = 100.0, 6.0
"""A member with less energy over the noise, and no closer to the next, leaks too little to matter. So the
search need not carry it."""
STILL_THERE = 3.0
"""A member of the last window stays if it has this energy over the noise, which noise has 1 time in 20."""
BACK_AGAIN = 4.5
"""One whose track is awaited needs this: 1 time in 90."""
FAINTEST = 0.7
"""The least strength that the members of a comb too faint for any line are taken to have."""
STRENGTH_MEMORY = 16.0
UNLIKE_FLOOR = 2.5
"""The noise between members replaces a flat floor if they differ by this factor, and any other always."""
CLEAR_BINS, NOISE_BINS = 1.25, 6
"""That noise is read from this far beyond a member's sweep, in up to this many bins on each side."""

# Families that show no comb of lines

PROBED_NUMBERS, PROBED_MULTIPLES = (2, 4, 1, 3), 6
"""A new or moving line that stands alone is tried in turn as each of these members, up to this multiple."""
PROBE_COST = 2.5
"""In FFT units: three windows of about 15 slots."""
DIVIDED_EVERY = 4
"""Windows between looks for members at half, or a third of, the fundamental. A young family has them all."""
LOWEST_DIVIDED = 3.5
"""Between closer teeth, no noise can be read."""
LOOKS = 24.0
"""Independent windows in a mean spectrum. A line as strong as the noise then stands out by 5 sigmas."""
GROUND_POINTS = 16
"""A peak is held against the mean of three times this many points."""
PEAK_SIGMAS, PEAK_SD = 3.0, 0.12
"""How far a peak must stand out, and how well its frequency is then known. Noise has 1 in 150 bins."""
FEWEST_TEETH = 4

# Work, in FFT units: the time of a complex FFT of twice the window's length

STEPS_PER_SAMPLE = 1.5
"""A step, such as holding one line against one comb, takes about 4 ns, and a unit 6 ns for each sample."""
SHORTEST_UNIT = 512
"""Shorter windows get the work of this one, since they hold as many lines."""
INCOME, FAMILY_INCOME = 0.1, 0.3
"""For each window, and for each one while a family lives."""
SAVINGS = 30.0
SHORTEST_WAIT, LONGEST_WAIT = 0.125, 32.0
"""Lines that have not changed are grouped afresh after waits that double, from the one to the other. They
start again when most of the power is new, since a note glides before it is a comb."""
