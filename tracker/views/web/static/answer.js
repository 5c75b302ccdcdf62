// The plain answer at the top of the page, the state of the run, and its health at the foot.

import { $, element, keyed, novelBadge, setChildren, setText, term, weightClass } from "./dom.js";
import { isReadingTable } from "./tables.js";
import { view } from "./view.js";

const STATES = {
  running: () => ["running", ""],
  waiting: ({ endpoint }) => {
    const first = endpoint ? `No results have come from ${endpoint} yet.` : "No window has been fitted yet.";
    return ["waiting", view.state.window ? "No samples are arriving." : first];
  },
  finished: ({ found }) => ["finished", `The run had ${found}.`],
  stopped: ({ found }) => ["stopped", `The run had ${found}.`],
  failed: () => ["failed", "The tracker's log names the cause."],
  lost: ({ endpoint }) => ["publisher lost", `It has gone without ending its run. Waiting for it at ${endpoint}.`],
  offline: () => ["disconnected", "The tracker does not answer. Trying again."],
};

/** Makes the function that shows a list of [name, value, alarm] in `parent`. */
function figureList(parent) {
  const nodesFor = keyed(([name]) => element("span", {}, term(name), element("span")));
  return (figures) => {
    const nodes = nodesFor(figures, ([name]) => name);
    figures.forEach(([, value, alarm], i) => {
      nodes[i].className = alarm ? "figure alarm" : "figure";
      setText(nodes[i].lastChild, value);
    });
    setChildren(parent, nodes);
  };
}

const showFigures = figureList($("#figures"));
const showHealth = figureList($("#health p"));
const placesFor = keyed(({ novel }) => element("span", {}, element("b"), element("span"), novel ? novelBadge() : ""));
const weaker = element("span", { className: "hint" });

function showPlaces(window) {
  const places = window?.places ?? [];
  const nodes = placesFor(places, (place) => `${places.indexOf(place)} ${place.novel}`);
  places.forEach(({ signal, text, weight }, i) => {
    const [number, words] = nodes[i].children;
    nodes[i].className = `place ${weightClass(weight)}`;
    number.style.color = view.colour(signal);
    setText(number, String(signal ?? "new"));
    setText(words, text);
  });
  setText(weaker, window?.weaker ? `and ${window.weaker} weaker` : "");
  setChildren($("#places"), [...nodes, weaker]);
}

function when(window, phase) {
  if (view.pausedAt !== null) return `paused at ${window.name}`;
  if (window.which === "loudest") return `in the loudest window, at ${window.name}`;
  if (phase !== "running") return `in the last window, at ${window.name}`;
  return isReadingTable() ? `held at ${window.name} while you select` : `now, at ${window.name}`;
}

export function showAnswer() {
  const { window } = view.state;
  const phase = view.online ? view.run?.phase : "offline";
  if (phase) {
    const [name, note] = STATES[phase](view.run);
    const sparse =
      phase === "running" && window?.from_status && "The publisher sends only changes, so this is from its status.";
    $("#state").dataset.phase = phase;
    setText($("#state"), name);
    setText($("#state-note"), sparse || note);
  }
  const isOld = phase !== "running" && window?.which === "latest" && view.pausedAt === null;
  document.body.classList.toggle("stale", isOld || !view.online);
  document.body.classList.toggle("offline", !view.online);
  document.body.classList.toggle("paused", view.pausedAt !== null);

  setText($("#count"), window?.answer ?? "No results yet");
  setText($("#when"), window ? when(window, phase) : "");
  const { name: clock } = view.state.clock;
  const gone = view.gone === null ? "" : `${Number(view.time(view.gone).toPrecision(3))} ${clock}`;
  setText($("#gone"), gone && `The window at ${gone} is gone: the tracker keeps only the recent ones.`);
  for (const node of document.querySelectorAll(".when")) setText(node, window ? `at ${window.name}` : "");
  showPlaces(window);
  showFigures(window?.figures ?? []);
  showHealth(view.run?.health ?? []);
  const progress = view.run?.progress ?? null;
  Object.assign($("progress"), { hidden: progress === null, value: progress ?? 0 });
  // It keeps the greatest height that it has had, so that the panels under it hold still.
  $("#answer").style.minHeight = `${$("#answer").getBoundingClientRect().height}px`;
}

addEventListener("resize", () => ($("#answer").style.minHeight = ""));
