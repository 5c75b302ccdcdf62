"""The constants of the search and the solver, each with its derivation or the measurement behind it.

Prices are in nats, frequencies in bins, times in window lengths, and work in passes over the samples.
Names in backticks are the scenes and recordings of docs/accuracy.md.
"""

TINY = 1e-300
"""Keeps a quotient or a logarithm finite."""
TIE = 1e-3
"""Costs this close in nats, or powers in ratio, are equal. Else rounding, and so the gain, would decide."""

# The price of a line

OCCAM_ENERGY = 14.0
"""Occam's factors count from this energy over the noise: about the threshold, so they leave that as it is."""
NEIGHBOUR_PRICE, NEIGHBOUR_BINS = 9.6, 6.0
"""The place of a line beside a stronger one. Laplace's approximation with a scale-free amplitude gives 8.3
for a spacing of a few bins; 1.3 more keeps a hump of noise from passing for a cluster."""
SPLIT_BINS = 1.2
"""Lines this close share a lobe."""
SIDEBAND_PRICE, CARRIER_RATIO, CARRIER_BINS = 8.0, 1e4, 20.0
"""For a line 40 dB under a bent carrier, and this near: `mains` has such sidebands at 12 bins."""
MOST_SWING = 0.3
"""Of level or phase, for a modulated carrier to be one tone. The tests of IEEE C37.118.1 have 0.1."""
SKIRT_RISE = 2.0
"""A carrier has a skirt if the noise under it is this far over that beside it."""
MISFIT_PRICE = 4.0
"""For each neper by which a cluster's residual stays over the floor. Only a model that fits resolves lines
within a lobe; without it, a real voltage dip is two lines in 15 % of windows."""
RUMBLE_PRICE, RUMBLE_BINS = 8.0, 4.0
"""At 0 Hz on a coloured floor, falling to 0 at 4 bins. Floors rise there faster than cells can follow."""
EXPECTED_PRICE, EXPECTED_BINS = 7.0, 0.8
"""The place of a line where a track expects it: about -ln(false_alarm)."""
RETURNING_PRICE = 4.0
"""The same for a track that comes and goes. Noise passes it in 2 % of the track's pauses."""
FORBIDDEN = 1e9
"""The price of what cannot be. It is finite, so that two costs that both hold it can be compared."""
MOST_HEIGHT = 1.5
"""Over the window's peak. A square wave's fundamental has 1.27, and a quarter-bin pair in antiphase 1.3.
A mode may have twice that, as two a bin apart that are struck in antiphase do."""
TWIN_HEIGHT, FAINT_TWIN = 1.8, 0.1
"""The same over the peak of their own sum, for twins too faint for the window's peak to bound them."""
SHORTEST_BURST = 6
"""Samples. Fewer have no frequency: a line has three parameters, and its edges two more."""
SAME_MODE, WIDE_LINE = 2.0, 0.8
"""A line of this half width must stand twice over the skirts of stronger ones, as equal modes one half
width apart just do."""

# The price of a shape

FIRST_TERM_PRICE = 7.0
"""A drift or a decay. Noise pays it once in 5,000 times."""
NEXT_TERM_PRICE = 4.0
"""Each further term, which is likelier once there is one."""
FADE_PRICE, DEPTH_PRICE = 7.0, 12.0
"""An envelope's bend, and each neper of it downwards, which two tones beating also give. These balance
`quarter-bin` (bend 0.08) and `half-bin` (0.35) against `fade` (0.1 at most), at 0.92 or more each."""
STEEPNESS_PRICE, MOST_DEPTH_PRICE = 4.0, 8.0
"""Times a decay's square, and the most for that or a bend. The paper's pair at 5 dB passes for a decay."""
GATE_PRICE = 8.0
"""Besides its edges. At 4, the paper's pair at 5 dB is a burst in 1.3 % of trials."""

# The price of a band of noise

BAND_PRICE = 4.0
"""An edge and a level: ln of about 12 lengths, and half ln of about 20 values."""
ENTRY_PRICE = 6.0
"""More for leaving the known floor, which could be anywhere: ln of about 400 places."""
NARROWEST_BAND, NARROW_PRICE, SKIRT_DISCOUNT = 8, 4.0, 2.0
"""A band of fewer cells is seldom noise alone, and often the width of a line, which has named its place."""
SLOPE_PRICE = 4.0
"""ln 8 kinds of slope, and 2 more: at 1.5, steep bands replace 1.6 % of the tones of `ar1-tones-real`."""
LEAKAGE = 0.3
"""A band r times over its flanks has about 0.3 ln r more values than bins (Slepian), at ln r each."""
FEWEST_CELLS = 32
"""A spectrum this short has one level: a few lines would fill any band in it."""

# The search

CANDIDATE = 0.7
"""The share of the threshold at which a peak is tried, since the grid misses up to a fifth of it."""
HIDDEN = 40.0
"""A peak this far over the valleys is tried whatever the floor. Fainter ones lose to a band in any case."""
PLAIN_PEAK, PLAIN_SHARE, PLAIN_RANGE = 56.0, 0.1, 1e-12
"""A Hann peak 17.5 dB over both its sides is a line, if the fit leaves this share of it, and it has this
share of the energy: a transform in single precision has spurs of its own."""
SIDELOBE = 0.4
"""1 / pi^2, and 6 dB for a line that is not yet at its best."""
WIDE_PEAK = 2.2
"""Bins at half power. A steady line has 0.9, and a close pair up to 2."""
SWEEP_FIT, SWEEP_SPAN = 0.7, 0.02
"""A wide peak is a sweep if time explains this share of its frequency's variance, and has this variance: a
sweep through the whole window has 1 / 12, and one through half of it 0.02."""
LIKE_SIZE = 0.02
"""Of the highest peak. A weaker one with a free decay would slide into what the stronger ones leave."""
HOPELESS = 2.0
"""A line of less significance goes at once: noise gives a fitted line about 1.5."""
RECALL = 3.5
"""The energy over the noise at which a faint line is worth fitting, a little under its lowest price."""
UNSHARED, TWINNED = 0.9, 0.5
"""A line with the first share of its energy to itself has no twin. Under the second, one is in its lobe."""
BEYOND_DOUBT = 200.0
"""A lone line this far over its noise is cheaper than any band: 8 ln(1 + 200 / 8) = 26 against about 18."""
NEAR_BINS, CLUSTER_BINS = 5.0, 1.7
"""How far a contest looks for more lines, and how near lines must be to mimic a change to one."""
CROWD_BINS = 5.0
"""The widest gap in a chain of lines that a band might replace: a line takes 1.5 bins of noise."""
COSTED_BINS = 24.0
"""To either side: room for a band and the floor beyond it."""
TRUE_KEYING, SOME_KEYING = 0.9, 0.5
"""The share of a line's changes that a gate must explain: at once, which no beat does, and in a contest."""
ASIDE = 2.0
"""Half lengths of a line from the window's centre: a gate on the last third, or a decay of 5 nepers."""
STEEPEST_DECAY = 150.0
"""Nepers from the window's centre to its edge. Squares of e^150 times any sample still fit a double."""
CONFINED = 0.7
"""A line's spread in time, under which it pivots on its centre: a decay of 3 nepers, or a gate of 0.84."""
ON_POWER = 0.25
"""A stretch of a gate is on above half the amplitude."""
TOLERANCE, BUSY_TOLERANCE, ROUGH_TOLERANCE = 0.002, 0.04, 0.1
"""In log likelihood: 0.06 of a deviation for results, 0.3 among bands, half for comparing costs."""
MANY_LINES = 20
"""Of more lines than this, results are held only to the second."""
HURRY = 3.0
"""The last two are this much looser in a window with no work to spare."""
GRID_LOSS = 0.8
"""At two points a bin, the nearest has at least sinc^2(1 / 4) = 0.81 of a peak."""
OFF_ZERO, OFF_NYQUIST = 0.3, 0.2
"""A real line starts this far from its mirror image, where it would have no gradient to leave by."""
ON_NYQUIST = 0.02
"""A real line within this, and two deviations, of Nyquist is taken to lie on it."""
GATE_LEEWAY = 0.03
"""The share of their energy by which pulses may differ while their frequency is still rough."""
LOOKS, GROWING_ROUNDS, PRUNING_ROUNDS = 4, 10, 20
"""Bounds on the loops. A round of growth reaches at least 20 dB deeper."""

# Joint fits
#
# "Measured" means on short records, clusters of modes and humps of noise: `crowds` in docs/accuracy.md.

JOINT_BINS, WHOLE_BINS = 48, 128
"""The band, which has room for 16 lines; unless the whole spectrum has no more bins than the second."""
RANK_GAP = 2.5
"""Between the singular values of lines and the next. Those of noise lie within 1.5 of each other."""
FALLING_SHARE = 0.75
"""Of a band's poles, for them to be tried as modes. Half of those of a hump fall."""
FREQ_DOUBT, TERM_RANGE = 0.3, 5.0
"""The most that a frequency is taken to be in doubt, and the prior range of a term: a decay of 10 nepers."""
SHAPE_PRICE = 5.0
"""For lines that are not all steady. At 7, a lone decay in 51 samples at 10 dB is a pair in 6 % of trials."""
JOINT_DISCOUNT = 4.5
"""Off `known_threshold`, to give the lead that new lines need. It keeps the false alarms (measured)."""
HOPEFUL_PRICE = 4.0
"""Besides its place, for a peak that is not yet refined. A line near the threshold pays about 5.5."""
PATIENCE = 5.0
"""Lines are added until the cost is this far over its least, and removed until it is twice as far."""
HUMP_PRICE, HUMP_POLES, NARROWEST_HUMP = 10.0, 8.0, 2.0
"""For its place, width, height and steepness. A narrower one would imitate a line."""
FIRST_WAIT, WAIT_GROWTH, MOST_WAIT, NEW_CONTRAST = 1.5, 4.0, 256.0, 10.0
"""A band must outlast an onset. Each fit then multiplies its wait, until it stands this much higher."""
JOINT_WORK, LEAN_JOINT_WORK = 20000.0, 3000.0
"""Where an eager fit stops, and one that has waited. Steady lines from good poles take under 1,000."""
JOINT_INCOME = 10.0
"""What a window adds for eager fits that fail: a third of an FFT unit."""

# The work of a window

FFT_WORK, SURVEY_WORK, BANDS_WORK = 26, 12, 24
COST_WORK, PATCH_WORK, STEP_WORK = 5, 3, 1
"""What each is charged, at N = 1024. An FFT unit takes about as long as 30 passes and the steps between."""
WORK_PER_WINDOW, WORK_PER_LINE = 30.0, 1.0
"""What a window adds to the savings, for moves that it could do without. A contest takes about 600."""
REFUND = 0.9
"""The share of its work that a move gets back if it leaves only noise. All of it would set no bound."""
PROBE_WORK = 200.0
"""What a periodic probe has when nothing is saved: enough to start one contest, or look under one band."""
MOST_DOUBLINGS = 2
"""Of the wait for a probe. Two save a tenth of the field recordings' cost, and a third only a hundredth."""
NEWS_AFTER, NEWS_SHARE = 4.0, 0.9
"""A track is a new tone once it has been on so long, for that share of its life. Few within a signal are."""
OVERDRAFT, LONGEST_CONTEST = 800.0, 4000.0
"""What a contest may take beyond the savings, and in all. Unbounded, windows of `fm` took up to 44,000."""
MOST_SAVED = 12000.0
"""What quiet windows may save for a hard one, and what the first has. A hammer test takes 6,000."""
SLIGHT_SHARE = 0.1
"""A line is slight if it holds under this share of the noise that the level about it was measured from."""
CONTRAST = 10.0
"""A peak in a band is a long shot unless it is this far over its shoulders. A steady line is 200 times over
them. Trying the rest too costs a twentieth more on the field recordings, and finds about as many."""
DRIFT_SHARE, DRIFT_PROOF = 0.01, 10.0
"""A line is let drift if that explains this share of it, as half a bin a window does, and so much noise."""
UNVEILING = 4.0
"""A round that cuts the residual so many times always earns another: its lines may have hidden others."""
BURST_SHARE = 0.5
"""A peak whose skirts hold this share of an uneven residual is tried as keyed, whatever work is left."""

# The floor

CANCELLING = 16.0
"""Lines that seem to have more than this times their own energy are cancelling each other."""
LOBE_CELLS = 1.5
"""To either side of a steady line: where it takes noise from."""
LEAST_ROOM = 0.1
"""Values that a step of two cells keeps, however many lines lie there."""
FLOOR_PRIOR_DOF = 12.0
"""The weight of the common level in a run on the floor, which may be short."""
BAND_DOF = 16.0
"""The least values that a level is taken to rest on, where the cost allows for its error."""
SURPRISE = 7.0
"""The deviance at which bands are sought: half the least that one costs."""
SKIRT_CELLS, SKIRT_SHARE = 10, 1 / 64
"""Where a line's own skirt is taken to end: in cells, or as a share of N if that is more."""
FLOOR_MEMORY, SMOOTH_EVERY = 12.0, 8.0
"""Independent windows in the shape's average, which is then good to 30 % a cell; and between its updates."""
ADOPTED = 12.0
"""A band this far from the shape replaces it at once. A fainter one may be a weak line that hops."""
DOUBTED_FOR, PROBE_EVERY = 2.5, 8.0
"""How long a new band may still be a line's skirt, or hide lines; and how often an old one is probed."""
LEVEL_JUMP = 1.5
"""A rise of the whole floor that may be a dense comb."""
AVERAGE_DOF, OPENING_BIAS = 0.6, 0.7
"""The share of an average's values that an opening over five cells leaves independent, and how many
deviations low it is."""
VALLEY_CELLS, VALLEY_REACH, VALLEY_RANK = 8, 5, 4
"""The fourth lowest minimum of 11 blocks lies outside any cluster of up to 56 cells."""
VALLEY_DEPTH = 12.0
"""The mean of white noise over that value."""

# The samples' weights

TAPERED_SHARE, TAPERED_DOF = 0.25, 0.9
"""Tukey's window, and the share of independent values that it leaves. 0.5 is no better on `rolloff`."""
TAPER_DEPTH, TAPER_SHARE = 35.0, 0.1
"""It is used when this share of the floor lies so far under the mean. Without it, `rolloff` leaks to 23 dB
under its passband, which is 19 dB under its mean; `ar1` reaches 13 dB."""
NOISE_SHARE, NOISE_CELLS = 0.1, 32
"""The search turns to it at once if the lines so far leave this share of the energy, spread over so many
cells. At 0.01 `fade` would, and three close tones do in fewer cells."""
TAPER_RELEASE, TAPER_HOLD = 0.75, 4.0
"""The share of TAPER_DEPTH, and the time, for which it stays on."""
TIME_PARTS = 16
EVEN_KURTOSIS, QUIET_PART = 1.38, 0.08
"""A residual is uneven with this many times Gaussian kurtosis, or a part this quiet beside the mean."""
CLICK_POWER = 25.0
"""Over the typical power; twice as much for real samples. Noise reaches it once in 10^11 samples."""
CLICK_GAP, LONGEST_CLICK, CLICK_TAIL = 3, 32, 0.2
"""Samples within a click that may be quiet, and in all; and the most that follows it, over its limit."""
TONAL_EVIDENCE = 8.0
"""The log likelihood ratio at which a loud run has a frequency."""
MOST_BLANKED, MOST_MISSING = 0.15, 0.1
"""Shares of a window."""
STRIKE, BEFORE_STRIKE = 0.03, 0.25
"""A strike begins at this share of the greatest power, and the mean before it is under a quarter of that."""
PULSE = 0.15
"""Runs over this share of the loudest are a train's pulses. A comb's sidelobes have 0.05."""
ROUNDING_SHARE, STEP_SLACK, STEP_SAMPLES = 0.01, 0.02, 64
"""Rounding is sought in a residual under this share of the samples, to this share of a step, in so many."""
ROUNDING_MARGIN = 1.5
"""Over the mean energy of the rounding error, which a periodic signal does not sample evenly."""

# Newton's method
#
# These were set by judgement, not by measurement, unless a derivation is given.

MOST_STEPS, HURRIED_STEPS = 24, 3
"""Of one refinement, and of one beyond the work limit. Near a minimum each step doubles the right digits."""
TRUST_RADIUS = 1.0
"""The longest step, in radians or nepers at the window's edge. A wave is far from linear beyond it."""
RADIUS_SHRINK, LEAST_RADIUS = 0.25, 1e-12
"""The usual quarter after a step that fails, until the step is mere rounding."""
GOOD_STEP = 0.7
"""The share of its promised gain under which a step is followed by solving the amplitudes again."""
MOST_BEND = (0.0, STEEPEST_DECAY, 2.0, 1.5, 1.5)
"""The largest term of each degree in an envelope, in nepers. Anything steeper is a pulse."""
LEAST_DAMPING, DAMPING_TRIES = 1e-3, 40
"""In tolerances, so that it holds back no step worth taking; and a bound on the loop that raises it."""
DAMPING_RISE, DAMPING_AIM, MOST_OVERSHOOT = 3.0, 0.7, 100.0
"""A step too long is damped at least three times more, and as far as it overshoots 0.7 of the radius."""
INDEFINITE_RISE, INDEFINITE_DAMPING, FISHER_RISE = 10.0, 1e4, 100.0
"""Faster rises for a matrix that will not factor: a step's, from this many least dampings, and Fisher's."""
RIDGE, LEAST_PIVOT = 1e-11, 1e-5
"""Shares of a diagonal entry: added against rounding, and left of an amplitude's when it is frozen."""
LEAST_NOISE = 0.01
"""Of the energy of rounding, added to the noise so that samples without any still have a tolerance."""
STALE_AMPLITUDE = 0.02
"""The squared relative error (14 %) at which an amplitude is solved before it scales any derivative."""
RSS_ROUNDING = 1e-6
"""A rise in the sum of squares of under this share of the promised gain is put down to rounding."""
INEXACT_GAIN = 1e-3
"""The share of a step's gain taken to remain where the matrix is not the exact Hessian."""
SETTLED_SLACK = 0.9
"""In tolerances: under 1, so that a line just refined waits until another disturbs it."""

# Lines that interact
#
# By judgement too, unless a derivation is given.

GROUP_SIZE, LINKED_BINS = 9, 2.5
"""The most lines that are joined, and how close lines always move together: main lobes overlap within 2."""
JOINED_BINS, JOINED_WIDTHS, JOINED_DECAYS = 3.0, 2.0, 12.0
"""In a rough fit, loose lines move together within so many bins and half widths, and more of the widths of
decays, whose skirts reach far. At 8 bins `dtmf` costs a sixth more."""
LEAST_TOGETHER, ROUNDS_TOGETHER = 12, 3
"""So many lone lines are stepped sooner on the grid than one by one (measured); and a bound on its rounds."""
LONE_ERROR = 3.0
"""A step of gain g leaves about g (g + noise) / energy, from the curvature. This is for a margin."""
GRID_RANGE = 1e9
"""The most energy over the noise of a line on the grid, whose error is then 35 dB under the noise."""
MOST_SWEEPS, HURRIED_SWEEPS = 8, 2
"""Bounds on settling: refinements for each line, and how often it may be in one beyond the work limit."""
TAPER_REACH = 5.7
"""Beyond this the taper's edges, an eighth of the window each, cut the leak by the distance to the fourth."""
CROSSTALK = 0.4
"""A change to a line leaks 1 / (pi d)^2 of its energy to one d bins away. This is 4 / pi^2, for a margin."""
COUPLED_BINS, WEAK_COUPLING = 6.0, 0.07
"""The matrix leaves out shaped lines that are farther apart (1 / 6 pi = 0.05) and less correlated."""
ISOLATED_BINS = 8.0
"""A neighbour this far away shares under 1 / (8 pi)^2 = 0.2 % of a line's energy."""
DISTURBED = 1.25
"""Neighbours that raise the variance of a frequency by less than this move other error bars by under 5 %."""
ERROR_BINS, ERROR_WIDTHS, ERROR_GROUP = 2.5, 3.0, 8
"""Error bars allow for lines this many bins and half widths apart, and for no more than so many at once."""
TWIN_BINS, LEAST_SPACING, PARTING = 0.2, 0.1, 1.2
"""Lines this close may cancel. None start closer than the second: they are moved a fifth beyond it."""
MOST_CANCELLATION = 60.0
"""A pair's powers over that of their sum. Equal lines in antiphase reach it a tenth of a bin apart."""
NEAR_LIMIT, DEGENERATE = 0.7, 4.0
"""Of that limit: where a failed step ends refining, and where a pair with more leeway is `unconverged`."""

# Gates
#
# By judgement too, unless a derivation is given.

GATE_BLOCKS, BLOCK_SAMPLES = 32, 4
"""The envelope is first seen in this many blocks, each long enough to show a real line's phase."""
PATH_STEPS = 256
"""A gate's path is first found in no more than about this many steps, and its edges then to the sample."""
GATE_ROUNDS, GATE_WORK, ONSET_WORK = 3, 14, 10
"""Tries at a gate, each with a better frequency; and the passes charged for one, and for an onset."""
EDGE_PRICE = 3.0
"""For the level that an edge brings, besides ln N for its place."""
EDGE_SHARE, EXPECTED_EDGE_SHARE = 0.012, 0.003
"""An edge must also explain this share of the step's energy over a window; less if keying is expected."""
EDGE_JITTER = 8.0
"""And this many deviations of the noise at other frequencies, which single samples do not average out."""
LEAST_GATE_NOISE = 0.01
"""The noise elsewhere may lower the floor about a keyed line by 20 dB at most."""
BLOCK_NOISE = 0.7
"""The share of the noise's energy that is taken off the modulation: under 1, to err against a gate."""
LEAST_DETERMINANT, LEVEL_RIDGE = 0.05, 0.1
"""A real stretch's normal equations have 0.25 over whole cycles. Under a fifth of that they get a ridge."""
LEAST_PULSE = 5.0
"""The energy over the noise under which a stretch is off. Noise passes it once in e^5 = 150 times."""
SAME_PULSE, PULSE_SCATTER = 0.8, 3.0
"""Pulses within 1 dB of the strongest share a level, if that loses under three times what noise would."""
SHORTEST_PULSE = 24
"""Repeated pulses of under a 24th of the window are a train of clicks."""
HALF_ON, FEW_STRETCHES = (0.1, 0.4), 3
"""Powers that are neither on nor off. More stretches than one pulse has may hold none."""

# The ladder
#
# By judgement too. Its agreement with the full ladder is measured in docs/accuracy.md.

EXACT_RUNG, ROUGH_RUNG = 0.003, 0.3
"""Tolerances, in L: for the full ladder's rungs, and for those that only place the knee."""
LADDER_LEEWAY = 100.0
"""The likelihood may rise without end as lines fall together. This stops within a hair of its limit."""
SHORT_WINDOW = 64
"""Up to this length no two peaks lie well apart, and the noise bends the ladder as much as weak lines do."""
RUNG_STARTS, MORE_RUNGS = 4, 6
"""A fitted rung starts from three peaks and a split line, up to six rungs over the search's order."""
RIVAL_PEAK, SHORT_RIVAL_PEAK = 0.8, 0.4
"""The share of the highest peak at which another is a start. In a short window lines interact more."""
SPLIT_OFFSET, NEARBY_FIRST = 0.25, 1e6
"""Bins to either side for a split line's halves, and a weight that prefers lines by the newest peak."""
KNEE_CAUTION = 2.0
"""A short window's ladder stops once the knee's curvature is this many times the last rung's fall."""
REFITTED_SHARE = 0.2
"""A line with less of the whitened residual bends the ladder by under N / 5. A knee has N / 2 or so."""
MOST_EXPLAINED = 0.9
"""A peak leaves a tenth of the residual, so that L is finite."""

# Results

KNOWN_MARGIN = 1.2
"""Over -ln(false_alarm), for a line sought at one frequency: it still moves, as if over e^1.2 = 3 places."""
TREND_BINS, TREND_DEVIATIONS, FARTHEST_TREND = 0.1, 3.0, 0.6
"""A line is a trend within a tenth of a cycle and three deviations of the mean, up to 0.6 of a cycle."""
LEAST_SNR = 1e-30
"""Keeps `snr_db` finite, at -300, for a line of no amplitude."""
DETECTOR_ROOM = 512
"""Lines that the detector may fit however low `max_order` is, if the window has samples for them."""
