// The tables of signals. Rows are changed in place, so that they can be opened and their text selected.

import { $, element, keyed, novelBadge, setChildren, setEmpty, setText, term, weightClass } from "./dom.js";
import { view } from "./view.js";

/** In dB. Live rows that are closer than this keep their order, or noise would shuffle them. */
const SLACK_DB = 3;
const LEVELS = ["Level", "SNR"];

let isPressed = false;
document.addEventListener("pointerdown", (event) => (isPressed = Boolean(event.target.closest("tbody"))));
for (const type of ["pointerup", "pointercancel", "blur"]) addEventListener(type, () => (isPressed = false));

/** Whether the user is selecting a table's text. The page holds still meanwhile. */
export function isReadingTable() {
  const selection = getSelection();
  const touches = (table) => selection.containsNode(table, true);
  return isPressed || (!selection.isCollapsed && [...document.querySelectorAll("table")].some(touches));
}

/** Novel rows first, and those with no value last. Rows start in the order of the keys `before`. */
function sorted(rows, before, column, descending, slack) {
  const precedes = (one, other) => {
    const [a, b] = [one, other].map((row) => row.cells[column][1]);
    if (Boolean(one.novel) !== Boolean(other.novel)) return Boolean(one.novel);
    if (a === null || b === null) return a !== null;
    const [low, high] = descending ? [b, a] : [a, b];
    return slack ? low + slack < high : low < high;
  };
  const place = (row) => (before.includes(row.key) ? before.indexOf(row.key) : before.length);
  const result = [];
  for (const row of rows.toSorted((a, b) => place(a) - place(b))) {
    result.splice(result.findLastIndex((other) => !precedes(row, other)) + 1, 0, row);
  }
  return result;
}

function fillNote(line, { note = "", novel }, columns) {
  const cell = line.firstChild;
  cell.colSpan = columns;
  if (cell.textContent === (novel ? "novel" : "") + note) return;
  const words = note.split(/(THD)/).map((part) => (part === "THD" ? term(part) : part));
  cell.replaceChildren(novel ? novelBadge() : "", ...words);
}

function fillCells(line, row, headings) {
  row.cells.forEach(([text], i) => {
    line.children[i].className = headings[i][2] ? "spare" : "";
    setText(line.children[i].lastChild, text);
  });
  if (!row.missed) line.firstChild.lastChild.style.color = view.colour(row.signal);
}

/** A signal's lines: its own, its note, and when it is open, those of its tracks. */
function signalBody(isOpen, toggle) {
  const opener = element("button", { className: "opener", ariaLabel: "Show tracks" });
  const body = element("tbody");
  const linesFor = keyed(({ row, isNote }) => {
    const cells = isNote ? [element("td")] : row.cells.map(() => element("td", {}, element("span")));
    return element("tr", {}, ...cells);
  });
  const show = (signal, headings) => {
    const rows = [signal, ...((isOpen() && signal.tracks) || [])];
    const parts = rows.flatMap((row) => [{ row }, ...(row.note || row.novel ? [{ row, isNote: true }] : [])]);
    const lines = linesFor(parts, ({ row, isNote }) => `${row.key} ${isNote} ${row.cells.length}`);
    parts.forEach(({ row, isNote }, i) => {
      const kinds = [isNote ? "note" : weightClass(row.weight), row !== signal && "track", row.missed && "missed"];
      lines[i].className = kinds.filter(Boolean).join(" ");
      if (isNote) fillNote(lines[i], row, headings.length);
      else fillCells(lines[i], row, headings);
    });
    if (opener.parentNode !== lines[0].firstChild) {
      lines[0].firstChild.prepend(opener);
      lines[0].firstChild.onclick = toggle;
    }
    Object.assign(opener, { disabled: !signal.tracks?.length, ariaExpanded: String(isOpen()) });
    body.className = signal.novel ? "novel" : "";
    setChildren(body, lines);
  };
  return { body, show };
}

/** Makes the function that shows `getTable()` in a panel, at first by the column `sortBy`, greatest first. */
function table(panel, getTable, sortBy, whyEmpty) {
  const [head, opened] = [panel.querySelector("thead"), new Set()];
  const headRow = head.appendChild(element("tr"));
  let [descending, order, history] = [true, [], null];

  const sort = (name) => {
    [sortBy, descending] = [name, name === sortBy ? !descending : LEVELS.includes(name) || name === "Length"];
    show();
  };
  const headingsFor = keyed(([name, unit, spare]) =>
    element(
      "th",
      { className: spare ? "spare" : "", onclick: () => sort(name) },
      term(name, name, "button"),
      element("small", {}, unit),
    ),
  );
  const bodiesFor = keyed(({ key }) =>
    signalBody(
      () => opened.has(key),
      () => {
        if (!opened.delete(key)) opened.add(key);
        show();
      },
    ),
  );

  function show() {
    const { headings = [], rows = [], cut = "" } = getTable() ?? {};
    if (history !== view.state.history) opened.clear();
    history = view.state.history;
    setEmpty(panel, !rows.length && (view.state.window ? whyEmpty() : "Waiting for the first window."));
    setText(panel.querySelector(".cut"), cut);

    const column = Math.max(
      0,
      headings.findIndex(([name]) => name === sortBy),
    );
    const cells = headingsFor(headings, String);
    cells.forEach((cell, i) => (cell.ariaSort = i !== column ? null : descending ? "descending" : "ascending"));
    setChildren(headRow, cells);

    const isLive = panel.id === "signals" && view.run?.phase === "running" && view.pausedAt === null;
    const listed = sorted(rows, order, column, descending, isLive && LEVELS.includes(sortBy) ? SLACK_DB : 0);
    order = listed.map((row) => row.key);
    const bodies = bodiesFor(listed, (row) => row.key);
    listed.forEach((row, i) => bodies[i].show(row, headings));
    setChildren(head.parentNode, [head, ...bodies.map(({ body }) => body)]);
  }
  return show;
}

export const signalsTable = () =>
  table(
    $("#signals"),
    () => view.state.window?.signals,
    "Level",
    () =>
      view.state.window.order < 0
        ? "This window was not fitted: its flag, above, says why."
        : "Nothing stands out of the noise in this window. A longer --window finds weaker tones.",
  );

export const endedTable = () =>
  table(
    $("#ended"),
    () => view.state.ended,
    "Level",
    () => (view.isOver(view.state.run) ? "This channel had no signal." : "No signal has ended yet."),
  );
