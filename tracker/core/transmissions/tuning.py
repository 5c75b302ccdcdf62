"""The constants of the search for transmissions. Times are in frames, widths in bins, and ratios of power."""

FRAME, STEP = 256, 128
"""Samples in a short frame, and from one to the next. A tyre sensor's packet lasts 20."""
LONG_FRAME = 2048
"""Samples in a long one, which tells lines from modulation and measures narrow signals. None overlap."""
PER_LONG, FINE = LONG_FRAME // STEP, LONG_FRAME // FRAME
"""Short frames in a long one, and its points in a short one's bin."""
CELL = 4
"""Frames that are averaged before anything is sought."""

LEAST_STRETCH, MOST_STRETCH, STRETCH_S = 3 << 14, 1 << 18, 0.75
"""Samples from one judgement to the next: that time's worth, within those limits."""
LEAST_NARROWED, LEAST_KEPT = 1 << 10, 1 << 14
"""A decimated band's samples each stand for several, so it is judged after as few as the first. They are
judged again until there are the second, which a floor needs."""
PUT_OFF = 1 / 4
"""What starts in this last share of a stretch waits for the next. So no row is out later than 61,440 samples,
or 0.94 s, after its start."""

# The floor

QUIET_SHARE, QUIET_RANGE = 0.15, 2.2
"""A bin's quiet power is the mean of the long frames within that ratio of that quantile: 99 % of noise's."""
RISEN = 1.4
"""The lower quartile of such a frame's bins varies by a tenth in steady noise."""
QUIET_LOSS = 8.0
"""A signal that is always on leaves at least this part of its power in that, however it wanders."""
FLOOR_STRETCHES = 32
"""The floor is the quiet power, likewise, of so many."""
FLOOR_RANGE = 1e4
"""Further under the floor's top lies a receiver's stopband, which shows only the passband's leakage."""
PASSBAND_RANGE = 100.0
"""Only the bins within this of the top show whether all the noise has risen."""
LINE_SHARE, KNOWN_LINE_SHARE = 0.5, 0.3
"""Of a steady line's power, more is in each of six long frames. Of noise's, a sixth is."""
LINE_MARGIN = 1.1
"""A line is at most this far over that quantile. More is a weaker packet that has passed over it."""
HUMP_SCALES = (3 / 4, 1 / 5, 1 / 20)
"""Shares of the band. What is narrower than one and stands out may be a signal that is always on."""
HUMP_FOOT = 1.5
"""A hump reaches as far as it stands this far over the ground."""
LEVEL_GROUND = 2.0
"""The floor on the two sides of a noise-like signal agrees within this, unlike that beside a resonance."""
NOISE_QUARTILE, RISEN_QUARTILE = 0.62, 0.85
"""The lower quartile of noise's cells over their mean, give or take 0.08, and one that shows a rise."""

# Patches

ON = 2.5
"""Over the floor, for the mean of three cells by three bins. Noise passes that once in a million."""
PATCH_EVIDENCE, LEAST_EVIDENCE = 25.0, 130.0
"""The sums of ln(power / floor) over the cells that a patch and a transmission need. Real noise has
heavier tails than Gaussian noise."""
DIP = 4.0
"""A valley this deep parts two bands."""
DROP = 16.0
"""A burst ends this far under its top."""
CORE = 0.9
"""The share of a patch's power that its core band holds."""

# Gathering

PAUSE = 24
"""The longest within a transmission. Two radios answer each other after 60, and a chirp turns within 8."""
PULSE, PULSE_S = 8, 0.005
"""A carrier is keyed if its pulses are shorter than either. Morse is slower, and is left to the tracks."""
KEYED_PAUSES = 48, 256
"""The limits of a keyed carrier's longest pause."""
PAUSE_PER_PULSE, PAUSE_PER_GAP = 10, 3
"""Within those, it is this many times its longest pulse until it has a rhythm, and then its longest gap."""
LEAST_PULSES = 6
"""That make a rhythm, and a packet."""
SAME_LEVEL, SAME_SWEEP = 4.0, 1.6
"""Patches of one sender agree within the first. If they only touch in frequency, they need the second."""
TOGETHER = 3.5
"""Edges this near are one."""
WEAKER, FAINT = 16.0, 50.0
"""What switches with a transmission and is weaker by the first is its by-product. So is noise-like splatter
that is weaker by the second."""
LINKED, LINKED_AFAR = 0.25, 0.55
"""The correlation of the changes of two bands that take turns. Two of four tones have -1/3. Far pairs are
so many that chance needs a higher bar."""

# The verdict

LEAST_SNR, NARROW_SNR, NARROW_BINS = 1.0, 3.5, 6
"""In its core. One narrower than so many bins needs more, or a receiver's unsteady spurs would pass."""
LEAST_FRAMES, CLICKS = 7, 4
"""A click touches two or three. What is mostly off needs so many times more, or clicks would add up."""
CONSTANT, CONSTANT_FRAMES = 0.85, 12
"""A constant envelope's power changes by under this share of what its bins do, or half of it in so few
frames. Gaussian noise has 1.8, and shaped PSK with an echo 0.6."""
LIVELY = 0.02
"""Its bins change by more than this share of their power, squared, unlike those of steady lines."""
LEAST_WIDTH = 1.25
"""For CORE of a transmission's power: 10 long points. FT8 at 12 kS/s, which a track follows, has 8."""
RESOLVED_WIDTH = 0.5
"""What a long frame can tell from a line, whose core has 0.35."""
CONTINUUM, SIDEBANDS = 0.3, 0.2
"""Between its lines, a transmission has over the first share of its power beside the strongest line, and over
the second of all."""
FOLLOWED, MOSTLY_BETWEEN = 0.7, 0.5
"""A band is lines if tracks and families account for the first share of its power, and under the second lies
between its lines."""
ONE_LINE, LEAST_SWEEP = 0.75, 2.7
"""A slow chirp has that share of its power in one line at a time, and a core of so many bins."""
LEAST_CARRIER = 0.12
"""The strongest line of an idle pattern has this share of its power, unlike that of an even comb."""
MIRRORED, MIRRORED_SIDEBANDS = 0.8, 0.1
"""Lines are one carrier's if their sizes correlate so well with their mirror image, and those beside the two
strongest hold that share of the power."""
HOPPING, HOPPING_SHARE = 0.6, 0.04
"""But not if the centre of a constant power moves in a cell by more than so many bins, and that share of its
width, as keying does. Vibrato moves it by 0.3, and a crowd by a hundredth."""
CROSSINGS, LEAST_SWING = 3, 1.5
"""A modulated carrier crosses its band so often, back and forth, and over so many bins. A sweep does not."""
FLANK = 0.35
"""Beside a noise-like signal, on one side at least, the floor has risen by under this share as much."""
LIKE_NOISE = 0.75
"""What has this share of its spectrum in common with the floor, or white noise, is noise grown louder."""
BASEBAND, SOUND_BINS = 2.5, 5
"""Real samples whose core reaches within the first of 0 Hz are a sound or a vibration, not a modulated
carrier. A voice has most of its power within the second."""
SOUND_RANGE, SOUND_SWELL = 300.0, 3.0
"""So is what lies this far under the power there, or swells and fades by this, as breath and song do."""
SWELL_SHARE = 0.25
"""Or, unless its envelope is constant, by this share of its rise over the floor, in decibels."""
ECHO = 1000.0
"""Within a cell of its edges, a transmission has fallen by this, or into the noise."""
STEADY_BINS = 0.8
"""A burst too short for a long frame is lines if its bins keep this share of their power throughout."""
OCCUPIED = 0.99
"""The share of its power between a transmission's edges: ITU's occupied bandwidth."""
MOST_DOUBTS = 2
"""Stretches in a row in which a transmission no longer looks like one, after which it has ended."""

# Lines that wait

LINE_SWING, LINE_IN_NOISE = 0.05, 10.0
"""A steady line's power varies by under the first times its square, plus the second times its product with
the noise. That is 2 on average, but is measured on a few frames."""
