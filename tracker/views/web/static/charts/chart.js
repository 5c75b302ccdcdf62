// What the charts share: their axes, their size, the key and the read-out.

import { element, setEmpty, term } from "../dom.js";
import { view } from "../view.js";
import { listenForZoom } from "./gestures.js";

export const COLOURS = {
  trace: "#7d93b2",
  floor: "#fbbf24",
  order: "#38bdf8",
  q1: "#fb923c",
  wmdl: "#f5f3ff",
  mark: "#e2e8f0",
};
export const WHOLE_NUMBERS = { incrs: [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000] };
/** How near the pointer must come to a mark to read it, in pixels. */
export const REACH = 14;

const GRID = { stroke: "rgb(148 160 176 / 14%)", width: 1 };
const STEPS = Array.from({ length: 84 }, (_, i) => Number(`${[1, 2, 5][i % 3]}e${Math.floor(i / 3) - 14}`));
const FONT = "12px system-ui, sans-serif";
const DIGIT_WIDTH = 7.7;

const decimalsFor = (step) => Math.min(14, Math.max(0, Math.ceil(-Math.log10(step) - 1e-9)));
/** The pixels that the longest number along an axis may take. */
const widthOfNumbers = (low, high) =>
  DIGIT_WIDTH * Math.max(...[low, high].map((edge) => edge.toFixed(decimalsFor((high - low) / 10)).length));

/** An axis. `label` is a string, or a function that gives one. */
function axis(label, more) {
  const values = (u, ticks, _axis, _space, step) => ticks.map((tick) => tick.toFixed(decimalsFor(step)));
  const look = {
    stroke: "#94a0b0",
    grid: GRID,
    ticks: { ...GRID, size: 4 },
    font: FONT,
    labelFont: FONT,
    labelSize: 16,
  };
  return { label, values, incrs: STEPS, ...look, ...more };
}

export function bottomAxis(label, more) {
  return axis(label, { size: 24, space: (u, _axis, low, high) => widthOfNumbers(low, high) + 22, ...more });
}

/** The charts of one column keep the room that frequencies need, so that their time axes line up. */
export function leftAxis(label, more) {
  return axis(label, {
    size: () => Math.max(widthOfNumbers(...view.limits("frequency")), 32) + 12,
    space: 28,
    ...more,
  });
}

export const timeAxis = () => bottomAxis(() => `Time (${view.state.clock.name})`);
export const frequencyLabel = () => view.state.axis;

/** The least and greatest of `values`, each moved out by `margin` of their distance; [0, 1] if there are none. */
export function extent(values, margin = 0) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (value === null) continue;
    if (value < low) low = value;
    if (value > high) high = value;
  }
  if (low > high) return [0, 1];
  const room = high > low ? margin * (high - low) : 0.5;
  return [low - room, high + room];
}

/** `value` with the digits that one pixel of the scale `key` can tell apart. */
export const atPixel = (u, key, value) => value.toFixed(decimalsFor((u.scales[key].max - u.scales[key].min) / 1000));

/** Put the read-out beside the pointer, within the chart; or above a plot that it would hide much of. */
function placeReadOut(output, u, box) {
  const [x, y] = [u.over.offsetLeft + u.cursor.left, u.over.offsetTop + u.cursor.top];
  const beside = (at, size, room) =>
    Math.max(0, Math.min(at + REACH + size <= room ? at + REACH : at - REACH - size, room - size));
  output.style.left = "0";
  output.style.left = `${beside(x, output.offsetWidth, box.clientWidth)}px`;
  const height = output.offsetHeight;
  const isLarge = height > u.over.clientHeight / 4;
  output.style.top = `${isLarge ? u.over.offsetTop - height : beside(y, height, box.clientHeight)}px`;
}

/**
 * Makes the function that redraws the chart in the panel `id` from `data()`, or shows `whyEmpty()`.
 *
 * `key` lists [symbol, colour, text, term]; `zoom` names the axes of `view` that x and y are, and `ranges` gives
 * the limits of those that are not; `hover(u)` words what is under the pointer, and `aim(u, time_s)` gives its time.
 */
export function chart(id, { key, series, axes, data, draw, hover, aim, ranges = {}, zoom = {}, whyEmpty }) {
  const panel = document.getElementById(id);
  const [box, output] = [panel.querySelector(".chart"), panel.querySelector("output")];
  for (const [symbol, colour, text, name] of key) {
    const mark = element("b", {}, symbol);
    mark.style.color = colour;
    panel.querySelector(".key").append(element("span", {}, mark, term(text, name)));
  }
  const scale = (name) => ({
    time: false,
    range: (u) => (zoom[name] ? [...view.limits(zoom[name])] : ranges[name](u)),
  });
  const readOut = (u) => {
    output.textContent = u.cursor.left >= 0 && view.state.window ? hover(u) : "";
    if (output.textContent) placeReadOut(output, u, box);
  };
  const plot = new uPlot(
    {
      width: 300,
      height: 100,
      padding: [8, () => widthOfNumbers(...view.limits("frequency")) / 2, 0, 0],
      legend: { show: false },
      cursor: {
        points: { show: false },
        drag: { x: Boolean(zoom.x), y: Boolean(zoom.y), uni: zoom.y ? 20 : null, setScale: false },
      },
      scales: { x: scale("x"), y: scale("y") },
      series: [{}, ...series.map((one) => ({ points: { show: false }, ...one }))],
      axes,
      hooks: { draw: [(u) => view.state.window && draw(u), readOut], setCursor: [readOut] },
    },
    [[], ...series.map(() => [])],
    box,
  );
  if (zoom.x) listenForZoom(plot, box, zoom, aim);
  new ResizeObserver(
    () => box.clientWidth && plot.setSize({ width: box.clientWidth, height: box.clientHeight }),
  ).observe(box);
  return () => {
    const reason = view.state.window ? whyEmpty?.() : "Waiting for the first window.";
    setEmpty(panel, reason);
    box.classList.toggle(
      "zoomed",
      Object.values(zoom).some((name) => name in view.zoom),
    );
    if (reason) return;
    plot.setData(data());
    plot.redraw(false, true); // an axis's unit may have changed
  };
}
