// What each word on the page means. An element's `data-term` names its entry.

export const TERMS = {
  // Panels
  waterfall:
    "Frequency against time. The grey picture is the spectrum, lighter where it is stronger. The white line is the window that the other panels show.",
  orders:
    "How many tones each window holds, by three rules. order counts every tone that stands out of the noise; q1 and WMDL count those that dominate.",
  spectrum:
    "This window's spectrum, through a Hann taper. The tones are fitted to the samples, not read off this curve, so two dots may share one peak.",
  signals:
    "A signal is what a person would call one thing. Open a row to see its tracks, and click a heading to sort. The stronger are bolder.",
  ended:
    "Signals that are over, each summed up over its life. One that falls silent stays under Signals for a while, in case it comes back.",
  ladder:
    "What the best q tones leave unexplained, for each q: L(q) = N ln(RSS / N), for N samples with a residual sum of squares RSS. The tones keep their drift and decay, and each is weighed by the noise beside it; with --full-ladder they are steady, in white noise. q1 and WMDL are read from this ladder.",
  zoom: "Mouse: drag across a chart; double-click to zoom out. Keyboard: Tab to a chart, then + and − zoom, the arrows move, 0 zooms out, and , and . step through the windows. Touch: pinch, and drag to move. Charts that share an axis zoom together.",
  window:
    "The samples that are fitted at a time. A bin is the rate over their number: the spacing of an FFT. Strong tones are told apart well within one bin.",

  // Marks
  tones:
    "A dot is a tone fitted in one window. It has its signal's colour, or is grey if it has no signal yet. The stronger it is, the larger and brighter.",
  boxes:
    "A box spans a signal's time and frequencies, and the digits over it are its number in the tables. A dashed box is a harmonic family. Weak signals get a box when you zoom in on them.",
  digits:
    "A dot is a fitted tone. The digits over it are its signal's number in the tables, and H2, H3 and so on are its place in a harmonic family. A shaded band is a wide signal.",
  floor:
    "The noise under the tones, at each frequency, as learned from recent windows. It rises over whatever is too wide to be a tone. A tone must stand out of it to count.",

  // Counts
  order:
    "The number of tones in the window, by the run's --criterion. By default a tone counts if it stands out of the noise at its own frequency.",
  q1: "How many tones dominate: the number at the ladder's knee. It leaves out far weaker ones, and cannot say 0.",
  knee: "Where the ladder bends most sharply: further tones explain little more. The number of tones there is q1.",
  WMDL: "Windowed minimum description length: the number of tones, from 0 up to q1, that describes the window most briefly.",
  truth: "How many tones the demo really holds in this window.",
  rpm: "The shaft's speed at the window's centre, from the tachometer.",
  novel: "New since the baseline was learned, or stronger than was usual at its frequency: by 10 dB for a line and 6 for a level, unless --novel-db says otherwise.",

  // Columns
  Signal:
    "The signal's number, as over its marks. A dash, or new, is a tone that is not yet confirmed as a signal. A track is one tone followed from window to window, and has a number of its own.",
  Kind: "tone: one track. harmonic: a family of tones at multiples of a fundamental, numbered H1, H2 and so on. wide: a modulated transmission. level: an alarm, as these frequencies are louder than was usual.",
  Frequency:
    "A tone's frequency, a family's fundamental, or a wide signal's centre. It is a radio frequency if the receiver's centre is known.",
  "±": "The error bar: one standard deviation at this window's noise, here of the frequency. The truth is within it two times in three. It leaves out any error of the sample clock.",
  Truth: "The frequency that the demo really holds, or none for a false tone.",
  Amplitude:
    "The tone's peak value, in the input's units. Full scale is 1 for integer samples. One that decays steeply is given at its start.",
  Depth: "The depth of amplitude modulation at this frequency: the tone's amplitude over the envelope's mean.",
  Deviation: "The peak deviation of the carrier's frequency, by this tone.",
  "Shaft order": "The frequency over the shaft's: 2 is twice in each revolution.",
  Level:
    "20 log10 of the amplitude, so 0 dB is full scale for integer samples. A family or wide signal has the level of one tone of the same power. An ended signal's is the mean over its life, pauses included, and an ended track's its median. A silent signal is in a pause.",
  SNR: "A tone's power over the noise power of one sample, which is that of the whole band. A window of N samples gathers the tone into one bin and spreads the noise over all: a gain of 30 dB for N = 1024. So a tall peak can have a negative SNR. For a wide signal, only the noise between its edges counts.",
  Age: "The time since it began. It is new until it is confirmed.",
  Start: "When it began, from the start of the stream.",
  End: "When it was last on.",
  Length: "From its start to its end.",
  THD: "Total harmonic distortion: the root sum of squares of harmonics 2 and up, over the amplitude of harmonic 1.",

  // Health
  speed: "Samples analysed each second, per channel. A live stream that is keeping up shows 1.0x real time.",
  lag: "The longest that a sample has waited for its result, in the last second.",
  "time left": "Until the end of the file, at the present speed.",
  windows: "How many windows this run has fitted, in all its channels.",
  "windows skipped": "Windows that were dropped to stay current. Try a longer --hop, or a --band.",
  "outputs failed": "Outputs that could not be written, so results were lost. The terminal names them.",
  gaps: "Places where samples or windows were lost.",
  "missing samples": "Samples that were NaN or infinite.",
  "windows at another rate": "Windows whose samples arrived at another rate than stated. Check --rate.",
  "records missed": "Window records that were published, but did not reach this listener.",

  // Flags
  bad_samples: "Over a tenth of this window is NaN, infinite or lost, so it was not fitted.",
  missing_samples: "Up to a tenth of this window is NaN, infinite or lost. It was fitted without those samples.",
  gap: "Samples or windows were lost just before this one.",
  retuned: "The rate or the centre frequency changed just before this window.",
  clipped: "Samples sit on the converter's rail, which adds false tones. Lower the gain.",
  saturated: "Something was left out for want of room: tones beyond --max-order, or a family, a wide signal or a paused track.",
  unconverged: "A tone's fit stopped short of its optimum, or tones fell together. Their figures may be off.",
  transient: "A tone fills only part of this window: it starts, stops or is keyed.",
  knee_uncertain:
    "From an older version: q1 and WMDL were estimates here. It does not affect order.",
  rate_unknown: "No sample rate was given, so frequencies are in cycles per sample and times in samples. Give --rate.",
  rate_mismatch: "Samples arrive at another rate than stated, so frequencies may be wrong. Check --rate.",
  shaft_unknown: "The tachometer gives no speed for this window.",
};
