// Asks the tracker for what is new a few times a second, and has each part of the page show it.

import { showAnswer } from "./answer.js";
import { ladderChart } from "./charts/ladder.js";
import { ordersChart } from "./charts/orders.js";
import { spectrumChart } from "./charts/spectrum.js";
import { waterfallChart, zoomToSignals } from "./charts/waterfall.js";
import { $, element, setText } from "./dom.js";
import { endedTable, isReadingTable, signalsTable } from "./tables.js";
import { explainTerms } from "./tips.js";
import { view } from "./view.js";

const POLL_MS = 200;
/** A busy picture is drawn less often, so that it takes at most this share of a core from the tracker. */
const DRAWING_SHARE = 0.2;
const RETRY_MS = 1000;
const [ANSWER_MS, DOWNLOAD_MS] = [5000, 60000];

const panels = [waterfallChart, ordersChart, spectrumChart, ladderChart, signalsTable, endedTable].map((make) =>
  make(),
);
let channel = 0;
let reach_s = 0;
/** Counts the user's choices, so that an answer to an earlier question is not taken for the latest. */
let choices = 0;
let choicesShown = 0;
let drawingMs = 0;
let wake = () => {};

function showControls() {
  const { state } = view;
  document.title = [state.source, "order-tracker"].filter(Boolean).join(" · ");
  setText($("#source"), state.source);
  setText($("#settings"), state.settings);
  setText($("#pause"), view.pausedAt === null ? "Pause" : "Resume");
  $("#pause").disabled = $("#fit").disabled = !state.window;
  $("#reset").disabled = !Object.keys(view.zoom).length;
  const picker = $("#channel");
  if (JSON.stringify([...picker.options].map((option) => option.textContent)) !== JSON.stringify(state.channels)) {
    picker.replaceChildren(...state.channels.map((name, index) => element("option", { value: index }, name)));
  }
  if (choicesShown === choices && picker.selectedIndex !== state.channel) picker.selectedIndex = state.channel;
  $("#channel-picker").hidden = state.channels.length < 2;
  picker.disabled = !view.online;
}

view.render = () => {
  showControls();
  showAnswer();
  for (const show of panels) show();
};

function choose(pausedAt, within_s = 0) {
  [view.pausedAt, view.gone, reach_s] = [pausedAt, null, within_s];
  choices++;
  showControls();
  wake();
}
view.pick = choose;

const standsStill = () => choicesShown === choices && (view.pausedAt !== null || isReadingTable());

function question() {
  if (standsStill()) return { brief: true };
  const { history = "", serial = 0, ended } = view.state;
  const paused = view.pausedAt !== null && { at_s: view.pausedAt, reach_s, until: serial };
  return { channel, history, after: serial, ended: ended?.count ?? -1, ...paused };
}

/** The tracker must begin to answer soon, but a whole history may take long through a tunnel. */
async function fetchState(query) {
  const waiting = new AbortController();
  const giveUpIn = (ms) => setTimeout(() => waiting.abort(), ms);
  let timer = giveUpIn(ANSWER_MS);
  const reply = await fetch(`state?${query}`, { signal: waiting.signal });
  clearTimeout(timer);
  timer = giveUpIn(DOWNLOAD_MS);
  return reply.json().finally(() => clearTimeout(timer));
}

/** Nothing of the last run may stand under another's state, so a pause and a selection end with it. */
function startAfresh() {
  getSelection().removeAllRanges();
  view.accept({});
  choose(null);
  view.render();
}

async function ask() {
  const [asked, before] = [choices, view.run?.phase];
  const query = new URLSearchParams(question());
  const news = await fetchState(query).catch(() => null);
  view.online = news !== null;
  view.run = news?.run ?? view.run;
  if (view.state.run_id && view.run.id !== view.state.run_id) return startAfresh();
  // A paused page is told of the signals that ended with the run.
  if (view.run?.phase !== before && view.isOver() && standsStill() && !isReadingTable()) choose(view.pausedAt);
  if (!news || query.has("brief") || asked !== choices || standsStill()) {
    showControls();
    return showAnswer();
  }
  if (news.gone) {
    if (view.pausedAt !== view.state.window?.time_s || news.window) view.gone = view.pausedAt;
    view.pausedAt = news.window ? null : view.state.window.time_s;
    choicesShown = asked;
    if (!news.window) return view.render();
  }
  const { history, serial, window } = view.state;
  const isSame =
    news.history === history && news.serial === serial && news.run.phase === before && asked === choicesShown;
  choicesShown = asked;
  view.accept(news);
  if (view.pausedAt !== null) view.pausedAt = view.state.window?.time_s ?? null;
  if (isSame && view.state.window?.time_s === window?.time_s) {
    showControls();
    showAnswer();
  } else {
    const began = performance.now();
    await view.render(); // the charts draw in a microtask
    drawingMs = performance.now() - began;
  }
}

async function poll() {
  for (;;) {
    if (!document.hidden) await ask().catch(reportError);
    if (choicesShown === choices || !view.online || document.hidden) {
      const restMs = view.online ? Math.min(Math.max(POLL_MS, drawingMs / DRAWING_SHARE), RETRY_MS) : RETRY_MS;
      await new Promise((resolve) => setTimeout((wake = resolve), restMs));
    }
  }
}

$("#pause").addEventListener("click", () => choose(view.pausedAt === null ? view.state.window.time_s : null));
$("#channel").addEventListener("change", (event) => {
  channel = event.target.selectedIndex;
  choose(view.pausedAt);
});
$("#fit").addEventListener("click", zoomToSignals);
$("#reset").addEventListener("click", view.resetZoom);
explainTerms();
view.render();
poll();
