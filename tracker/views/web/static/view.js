// What the page holds: the tracker's last state, the history so far, and the user's choices.

// What the state lacks until the first window has come.
const BLANK = {
  source: "",
  settings: "",
  channels: [],
  band: [0, 1],
  unit: "Hz",
  axis: "",
  clock: { name: "s", size: 1 },
  window: null,
  boxes: [],
  ended: null,
};

export const view = {
  state: BLANK,
  run: null,
  online: true,
  points: [],
  rows: [],
  /** Limits by axis: `time` and `frequency`. */
  zoom: {},
  /** While paused, the time of the window that is shown. */
  pausedAt: null,
  /** The time that was picked last, if the tracker no longer had its window. */
  gone: null,
  /** Set by page.js. */
  render: () => {},
  pick: (_time_s, _reach_s) => {},

  colour(signal) {
    const { palette, grey } = view.state.look;
    return signal === null || signal < 0 ? grey : palette[signal % palette.length];
  },
  weight: (level_db, top_db) => Math.max(0, Math.min(1, 1 + (level_db - top_db) / view.state.look.fade_db)),
  time: (time_s) => time_s / view.state.clock.size,
  isOver: (run = view.run) => ["finished", "stopped", "failed"].includes(run?.phase),

  /** An axis's limits without zoom. */
  whole(axis) {
    if (axis === "frequency") return view.state.band;
    const [first, last] = [view.points[0], view.points.at(-1)].map((point) => view.time(point?.time_s ?? 0));
    const room = (last - first) / (view.points.length - 1) / 2;
    return last > first ? [first - room, last + room] : [0, 2 * last || 1];
  },
  limits: (axis) => view.zoom[axis] ?? view.whole(axis),

  /** Zoom to these limits, moved to within the whole. As wide as the whole is no zoom. */
  setZoom(axis, [low, high]) {
    const [least, most] = view.whole(axis);
    const width = Math.max(high - low, 1e-7 * (most - least), 1e-12 * Math.abs(most));
    const start = Math.max(least, Math.min(low, most - width));
    if (width >= (most - least) * (1 - 1e-9)) delete view.zoom[axis];
    else view.zoom[axis] = [start, start + width];
  },
  resetZoom() {
    view.zoom = {};
    view.render();
  },

  /** Take in a state from the tracker. */
  accept(news) {
    const old = view.state;
    const goesOn = news.history !== undefined && news.history === old.history;
    const state = { ...BLANK, ...(goesOn && { boxes: old.boxes, ended: old.ended }), ...news };
    if (!goesOn) [view.points, view.rows] = [[], []];
    if (state.run_id !== old.run_id || state.unit !== old.unit || String(state.band) !== String(old.band))
      view.zoom = {};
    if (state.clock.name !== old.clock.name) delete view.zoom.time;
    view.state = state;
    if (!state.window || (goesOn && state.serial === old.serial)) return;
    const kept = (entry) => entry.time_s >= state.oldest_s;
    view.points = view.points.concat(pointsOf(state.points)).filter(kept);
    view.rows = view.rows.concat(state.rows.map(decoded)).filter(kept).slice(-state.row_capacity);
    dateBackSignals(view.points);
    if (view.zoom.time?.[1] < view.whole("time")[0]) delete view.zoom.time;
  },
};

const decoded = (row) => ({ ...row, depths: Uint8Array.from(atob(row.depths), (byte) => byte.charCodeAt(0)) });

function pointsOf({ time_s, order, q1, wmdl, tone_count, track, signal, frequency, level_db }) {
  const tones = track.map((_, i) => ({
    track: track[i],
    signal: signal[i],
    frequency: frequency[i],
    level_db: level_db[i],
  }));
  let end = 0;
  return time_s.map((time, i) => ({
    time_s: time,
    order: order[i],
    q1: q1[i],
    wmdl: wmdl[i],
    tones: tones.slice(end, (end += tone_count[i])),
  }));
}

/** A track's tones have no signal until it is announced. Give them the one that it came to have. */
function dateBackSignals(points) {
  const later = new Map();
  for (let i = points.length - 1; i >= 0; i--) {
    for (const tone of points[i].tones) {
      if (tone.signal >= 0) later.set(tone.track, tone.signal);
      else tone.signal = later.get(tone.track) ?? -1;
    }
  }
}
