// One window's ladder, with its knee.

import { view } from "../view.js";
import { bottomAxis, chart, COLOURS, extent, leftAxis, WHOLE_NUMBERS } from "./chart.js";
import { dot, inside, labeller, px } from "./paint.js";

const rungs = () => view.state.window?.ladder ?? [];

function markOrders(u, ctx) {
  const label = labeller(u);
  const beyond = [];
  for (const [name, radius] of [
    ["order", 7],
    ["q1", 4],
  ]) {
    const q = view.state.window[name];
    if (rungs()[q] != null)
      dot(ctx, u.valToPos(q, "x", true), u.valToPos(rungs()[q], "y", true), radius, COLOURS[name]);
    else beyond.push([`${name} ${q} →`, COLOURS[name]]);
  }
  beyond.forEach(([text, colour], i) => label(text, Infinity, u.bbox.top + px(14 * (i + 1)), colour));
}

function whyEmpty() {
  if (view.state.window.order < 0) return "This window was not fitted.";
  if (rungs().length) return false;
  if (!view.run.endpoint) return "The ladder of this window was not kept.";
  return "A listener gets the ladder only if the run has --full-ladder, and sends every window.";
}

export const ladderChart = () =>
  chart("ladder", {
    key: [
      ["●", COLOURS.q1, "knee (q1)", "knee"],
      ["●", COLOURS.order, "order"],
    ],
    series: [{ stroke: COLOURS.trace, width: 1.5, points: { show: true, size: 5, fill: COLOURS.trace } }],
    axes: [
      bottomAxis("q (tones fitted)", { ...WHOLE_NUMBERS, space: 30 }),
      leftAxis("L(q) (nats)", { size: 64, space: 15 }),
    ],
    ranges: { x: () => [-0.3, Math.max(rungs().length - 1, 4) + 0.3], y: () => extent(rungs(), 0.12) },
    data: () => [rungs().map((_, q) => q), rungs()],
    draw: (u) => inside(u, (ctx) => markOrders(u, ctx)),
    hover: (u) => (rungs()[u.cursor.idx] == null ? "" : `L(${u.cursor.idx}) = ${rungs()[u.cursor.idx].toFixed(1)}`),
    whyEmpty,
  });
