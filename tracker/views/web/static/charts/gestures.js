// Zooming, moving and picking a window, by mouse, keyboard and touch.

import { view } from "../view.js";

const KEY_ZOOM = 2;
const KEY_MOVE = 0.2;
const DOUBLE_CLICK_MS = 300;
/** Fingers that are closer than this along an axis do not stretch it. */
const PINCH_PIXELS = 30;
/** The white line may stand this far from a click. */
const PICK_PIXELS = 4;

/** `axes` names the axes of `view` that the plot's x and y are. */
export function listenForZoom(u, box, axes, aim = (_u, time_s) => time_s) {
  listenToMouse(u, axes, aim);
  listenToKeys(box, axes);
  listenToFingers(u, axes);
}

function listenToMouse(u, axes, aim) {
  (u.hooks.setSelect ??= []).push(() => {
    const { left, top, width, height } = u.select;
    if (width >= 4 && height >= 4) {
      view.setZoom(axes.x, [u.posToVal(left, "x"), u.posToVal(left + width, "x")]);
      if (axes.y) view.setZoom(axes.y, [u.posToVal(top + height, "y"), u.posToVal(top, "y")]);
    }
    u.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
    view.render();
  });
  let picking;
  u.over.addEventListener("click", (event) => {
    clearTimeout(picking);
    if (axes.x !== "time" || event.detail > 1) return;
    const { left, top } = u.over.getBoundingClientRect();
    u.setCursor({ left: event.clientX - left, top: event.clientY - top }); // a tap has not moved it
    const timeAt = (x) => u.posToVal(x, "x") * view.state.clock.size;
    const time_s = aim(u, timeAt(u.cursor.left));
    picking = setTimeout(() => view.pick(time_s, timeAt(PICK_PIXELS) - timeAt(0)), DOUBLE_CLICK_MS);
  });
  u.over.addEventListener("dblclick", view.resetZoom);
}

function listenToKeys(box, axes) {
  const change = (axis, factor, shift) => {
    if (!axis) return;
    const [low, high] = view.limits(axis);
    const [middle, half] = [(low + high) / 2 + shift * (high - low), (factor * (high - low)) / 2];
    view.setZoom(axis, [middle - half, middle + half]);
  };
  const zoom = (factor) => Object.values(axes).forEach((axis) => change(axis, factor, 0));
  const step = (direction) => {
    const now = view.pausedAt ?? view.state.window.time_s;
    const times = (view.rows.length ? view.rows : view.points).map((entry) => entry.time_s);
    view.pick((direction > 0 ? times.find((time) => time > now) : times.findLast((time) => time < now)) ?? now);
  };
  const actions = {
    "+": () => zoom(1 / KEY_ZOOM),
    "=": () => zoom(1 / KEY_ZOOM),
    "-": () => zoom(KEY_ZOOM),
    0: () => (view.zoom = {}),
    ArrowLeft: () => change(axes.x, 1, -KEY_MOVE),
    ArrowRight: () => change(axes.x, 1, KEY_MOVE),
    ArrowDown: () => change(axes.y, 1, -KEY_MOVE),
    ArrowUp: () => change(axes.y, 1, KEY_MOVE),
    ",": () => step(-1),
    ".": () => step(1),
  };
  box.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
    view.render();
  });
}

/** What is under each finger stays under it: one finger moves the chart, and two stretch it. */
function listenToFingers(u, axes) {
  const fingers = new Map();
  const placeOf = (event) => {
    const { left, bottom, width, height } = u.over.getBoundingClientRect();
    return { x: [event.clientX - left, width], y: [bottom - event.clientY, height] };
  };
  const follow = (name, before, after, other) => {
    const [low, high] = view.limits(axes[name]);
    const [[from, size], [to]] = [before[name], after[name]];
    const still = other?.[name][0];
    const stretches = other && Math.min(Math.abs(from - still), Math.abs(to - still)) > PINCH_PIXELS;
    const width = (high - low) * (stretches ? Math.abs((from - still) / (to - still)) : 1);
    const goal = other && !stretches ? (from + to) / 2 : to;
    const start = low + ((high - low) * from - width * goal) / size;
    view.setZoom(axes[name], [start, start + width]);
  };
  u.over.addEventListener(
    "pointerdown",
    (event) => event.pointerType === "touch" && fingers.set(event.pointerId, placeOf(event)),
  );
  u.over.addEventListener("pointermove", (event) => {
    if (!fingers.has(event.pointerId)) return;
    const [before, after] = [fingers.get(event.pointerId), placeOf(event)];
    const other = [...fingers.values()].find((finger) => finger !== before);
    fingers.set(event.pointerId, after);
    for (const name of Object.keys(axes)) follow(name, before, after, other);
    view.render();
  });
  for (const type of ["pointerup", "pointercancel"])
    u.over.addEventListener(type, (event) => fingers.delete(event.pointerId));
}
