// One window's spectrum, its noise floor, and the tones that were fitted to it.

import { view } from "../view.js";
import { atPixel, bottomAxis, chart, COLOURS, extent, frequencyLabel, leftAxis, REACH } from "./chart.js";
import { ALARM, dot, inside, labeller, px } from "./paint.js";

/** A window whose spectrum was not kept still has its tones to show. */
function spectrum() {
  const [low, high] = view.state.band;
  return view.state.window.spectrum ?? { low, high, level_db: [null, null], floor_db: [null] };
}

/** For the frequencies in view, in steps of 10 dB, so that the axis holds still while the noise flickers. */
function levels(u) {
  const [frequencies, spectrum_db, floor_db] = u.data;
  const [low, high] = view.limits("frequency");
  const step = frequencies[1] - frequencies[0];
  const isShown = (frequency) => frequency >= low - step && frequency <= high + step;
  const shown = (column) => column.filter((_, bin) => isShown(frequencies[bin]));
  const marks = view.state.window?.marks.filter((mark) => isShown(mark.frequency)) ?? [];
  const top = extent([...shown(spectrum_db), ...marks.map((mark) => mark.level_db)])[1];
  const bottom = Math.max(floor_db[0] === null ? top - 60 : extent(shown(floor_db))[0] - 15, top - 140);
  const headroom = 0.2 * Math.max(top - bottom, 20); // for the digits
  return [10 * Math.floor(bottom / 10), 10 * Math.ceil((Math.max(top, bottom) + headroom) / 10)];
}

function data() {
  const { low, high, level_db, floor_db } = spectrum();
  const last = level_db.length - 1;
  return [
    level_db.map((_, bin) => low + ((high - low) * bin) / last),
    level_db,
    level_db.map((_, bin) => floor_db[Math.floor((bin * floor_db.length) / level_db.length)]),
  ];
}

function paintMarks(u, ctx) {
  const { marks, bands } = view.state.window;
  const label = labeller(u);
  for (const { signal, name, novel, low, high } of bands) {
    const [left, right] = [low, high].map((edge) => u.valToPos(edge, "x", true));
    const colour = novel ? ALARM : view.colour(signal);
    Object.assign(ctx, { fillStyle: colour, globalAlpha: 0.18 });
    ctx.fillRect(left, u.bbox.top, Math.max(right - left, px(2)), u.bbox.height);
    ctx.globalAlpha = 1;
    if (low < u.scales.x.max && high > u.scales.x.min) label(`${signal} ${name}`, left, u.bbox.top, colour);
  }
  if (!view.state.window.spectrum) label("only the tones of this window were kept", 0, u.bbox.top, COLOURS.trace);
  const shown = marks.filter(({ frequency }) => frequency >= u.scales.x.min && frequency <= u.scales.x.max);
  shown.sort((a, b) => b.level_db - a.level_db);
  shown.forEach(({ signal, frequency, level_db, label: text }, rank) => {
    const [x, y] = [u.valToPos(frequency, "x", true), u.valToPos(level_db, "y", true)];
    const weight = view.weight(level_db, shown[0].level_db);
    ctx.globalAlpha = 0.45 + 0.55 * weight;
    dot(ctx, x, y, 2 + 3 * weight ** 2, view.colour(signal));
    if (text && (weight > 0.3 || rank < 8))
      label(text, x - ctx.measureText(text).width / 2, y - px(8), view.colour(signal));
  });
}

function describe(u) {
  const distance = (mark) =>
    Math.hypot(u.valToPos(mark.frequency, "x") - u.cursor.left, u.valToPos(mark.level_db, "y") - u.cursor.top);
  const [nearest] = view.state.window.marks.toSorted((a, b) => distance(a) - distance(b));
  if (nearest && distance(nearest) < REACH) return nearest.text;
  const [frequency, level, floor] = u.data.map((column) => column[u.cursor.idx]);
  return level == null ? "" : `${atPixel(u, "x", frequency)} ${view.state.unit} · ${level} dB · floor ${floor} dB`;
}

function whyEmpty() {
  if (view.run.endpoint)
    return "A listener gets results but no samples, so it has no spectrum. Give --web to the run itself.";
  return view.state.window.order < 0 && "This window was not fitted.";
}

export const spectrumChart = () =>
  chart("spectrum", {
    key: [
      ["━", COLOURS.floor, "noise floor", "floor"],
      ["●", COLOURS.mark, "tones and their digits", "digits"],
    ],
    series: [
      { stroke: COLOURS.trace, width: 1 },
      { stroke: COLOURS.floor, width: 1.5 },
    ],
    axes: [bottomAxis(frequencyLabel), leftAxis("Level (dB)", { space: 22 })],
    zoom: { x: "frequency" },
    ranges: { y: levels },
    data,
    draw: (u) => inside(u, (ctx) => paintMarks(u, ctx)),
    hover: describe,
    whyEmpty,
  });
