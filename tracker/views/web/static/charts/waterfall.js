// Frequency against time: the tones as dots and the signals as boxes, over a picture of the spectra.

import { view } from "../view.js";
import { atPixel, chart, COLOURS, extent, frequencyLabel, leftAxis, REACH, timeAxis } from "./chart.js";
import { ALARM, inside, labeller, markWindow, px } from "./paint.js";
import { paintSpectra } from "./shading.js";

const WEIGHT_STEPS = 8;
const MOST_BOXES = 40;
/** A signal gets a box if it has this weight, or is one of the first few. */
const [BOXED_WEIGHT, FEW_BOXES] = [0.62, 16];
/** In pixels, so that a box of lines does not lie on them. */
const PADDING = { tone: 3, harmonic: 4, wide: 0.5 };

const within = (value, { min, max }) => value >= min && value <= max;

/** The level that stands for the strongest: one odd window must not make all the others faint. */
function topLevel(tones) {
  const levels = Float32Array.from(tones, (tone) => tone.level_db).sort();
  return levels[Math.floor(0.995 * levels.length)];
}

/** Dots of one weight and colour are one shape, so that a crowd of faint ones stays faint. */
function paintTones(u, ctx) {
  const points = view.points.filter((point) => within(view.time(point.time_s), u.scales.x));
  const isShown = (tone) => within(tone.frequency, u.scales.y);
  const top_db = topLevel(points.flatMap((point) => point.tones.filter(isShown)));
  const [smallest, largest] = points.length < 150 ? [2.5, 5.5] : [1, 3.5];
  const layers = Array.from({ length: WEIGHT_STEPS + 1 }, () => new Map());
  for (const point of points) {
    const x = u.valToPos(view.time(point.time_s), "x", true);
    for (const tone of point.tones.filter(isShown)) {
      const [step, colour] = [Math.round(WEIGHT_STEPS * view.weight(tone.level_db, top_db)), view.colour(tone.signal)];
      const size = px(smallest + (largest - smallest) * (step / WEIGHT_STEPS) ** 2);
      if (!layers[step].has(colour)) layers[step].set(colour, new Path2D());
      layers[step].get(colour).rect(x - size / 2, u.valToPos(tone.frequency, "y", true) - size / 2, size, size);
    }
  }
  layers.forEach((layer, step) => {
    ctx.globalAlpha = 0.28 + 0.72 * (step / WEIGHT_STEPS) ** 1.5;
    for (const [colour, shape] of layer) {
      ctx.fillStyle = colour;
      ctx.fill(shape);
    }
  });
}

/** The boxes that are drawn, each with its weight and its edges in CSS pixels. */
function shownBoxes(u) {
  const { x, y } = u.scales;
  const boxes = view.state.boxes.filter(
    (box) => view.time(box.end_s) >= x.min && view.time(box.start_s) <= x.max && box.high >= y.min && box.low <= y.max,
  );
  const top_db = Math.max(...boxes.map((box) => box.level_db));
  return boxes
    .map((box) => ({
      ...box,
      weight: box.novel ? 1 : view.weight(box.level_db, top_db),
      left: u.valToPos(view.time(box.start_s), "x") - PADDING[box.kind],
      right: u.valToPos(view.time(box.end_s), "x") + PADDING[box.kind],
      top: u.valToPos(box.high, "y") - PADDING[box.kind],
      bottom: u.valToPos(box.low, "y") + PADDING[box.kind],
    }))
    .filter((box, rank) => box.weight >= (box.kind === "tone" ? BOXED_WEIGHT : 0.1) || rank < FEW_BOXES)
    .slice(0, MOST_BOXES);
}

function paintBoxes(u, ctx) {
  const label = labeller(u);
  for (const { signal, kind, name, novel, weight, left, right, top, bottom } of shownBoxes(u)) {
    const [x, y, colour] = [u.bbox.left + px(left), u.bbox.top + px(top), novel ? ALARM : view.colour(signal)];
    const isLone = kind === "tone" && !novel;
    ctx.setLineDash(kind === "harmonic" ? [px(5), px(4)] : []);
    Object.assign(ctx, { strokeStyle: colour, lineWidth: px(novel ? 2.5 : isLone ? 1 : 1.5) });
    ctx.globalAlpha = (isLone ? 0.2 : 0.55) + 0.45 * weight ** 2;
    ctx.strokeRect(x, y, px(right - left), px(bottom - top));
    ctx.globalAlpha = 0.6 + 0.4 * weight;
    const words = [signal, kind !== "tone" && right - left > 60 && name, novel && "novel"];
    label(words.filter((word) => word !== false).join(" "), x, y - px(3), colour);
  }
}

function nearestTone(u, reach = REACH) {
  const { left, top } = u.cursor;
  let [found, nearest] = [null, reach];
  for (const point of view.points) {
    const dx = u.valToPos(view.time(point.time_s), "x") - left;
    if (Math.abs(dx) >= nearest) continue;
    for (const tone of point.tones) {
      const distance = Math.hypot(dx, u.valToPos(tone.frequency, "y") - top);
      if (distance < nearest) [found, nearest] = [{ ...tone, time_s: point.time_s }, distance];
    }
  }
  return found;
}

function describe(u) {
  const { left, top } = u.cursor;
  const place = (frequency, time) =>
    `${atPixel(u, "y", frequency)} ${view.state.unit} at ${atPixel(u, "x", time)} ${view.state.clock.name}`;
  const tone = nearestTone(u);
  if (tone) {
    const owner = tone.signal < 0 ? "no signal" : `signal ${tone.signal}`;
    return `${owner} · track ${tone.track}\n${place(tone.frequency, view.time(tone.time_s))} · ${tone.level_db.toFixed(1)} dB`;
  }
  return boxAt(u)?.text ?? place(u.posToVal(top, "y"), u.posToVal(left, "x"));
}

/** The smallest of those around the pointer. */
function boxAt(u) {
  const { left, top } = u.cursor;
  const area = (box) => (box.right - box.left) * (box.bottom - box.top);
  return shownBoxes(u)
    .filter((box) => left >= box.left && left <= box.right && top >= box.top && top <= box.bottom)
    .sort((a, b) => area(a) - area(b))[0];
}

/** A mark may be drawn far wider than it lasted, so a click on it means a time at which it was on. */
function aim(u, time_s) {
  const [tone, box] = [nearestTone(u, REACH / 2), boxAt(u)];
  if (box && box.right - box.left < REACH) return (box.start_s + box.end_s) / 2;
  return tone?.time_s ?? time_s;
}

/** Zoom to the frequencies of all but the faintest tones and signals. */
export function zoomToSignals() {
  const tones = view.points.flatMap((point) => point.tones).filter((tone) => tone.signal >= 0);
  const top_db = topLevel(tones);
  const edges = [
    ...tones.filter((tone) => view.weight(tone.level_db, top_db) > 0.25).map((tone) => tone.frequency),
    ...view.state.boxes.filter((box) => box.kind === "wide" || box.novel).flatMap((box) => [box.low, box.high]),
  ];
  if (!edges.length) return;
  const [low, high] = extent([...edges, edges[0] - 4 * view.state.bin, edges[0] + 4 * view.state.bin], 0.1);
  view.setZoom("frequency", [low, high]);
  view.render();
}

export const waterfallChart = () =>
  chart("waterfall", {
    key: [
      ["●", COLOURS.mark, "tones"],
      ["▭", COLOURS.mark, "signals and their digits", "boxes"],
    ],
    series: [{ paths: () => null }],
    axes: [timeAxis(), leftAxis(frequencyLabel)],
    zoom: { x: "time", y: "frequency" },
    data: () => [view.whole("time"), view.whole("frequency")],
    draw(u) {
      paintSpectra(u);
      for (const paint of [paintTones, paintBoxes, markWindow]) inside(u, (ctx) => paint(u, ctx));
    },
    hover: describe,
    aim,
  });
