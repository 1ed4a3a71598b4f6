// Keeps the last results, and shows those of the face that the user has picked.

import { TIMELINE_SECONDS, drawCharts } from "./charts.js";
import { drawOverlay } from "./overlay.js";
import { byId, capitalised, element } from "./page.js";
import { showPanels, showSpeed } from "./panels.js";

const PANEL_PERIOD = 1 / 15; // seconds. Figures that change faster cannot be read.

/** The id of the face that the panels show, or null. */
export let shownId = null;

const buttons = new Map(); // for each face that is tracked, by id
let history = [];
let latest = null;
let panelsAt = -Infinity;

export function show(result) {
  const { t, faces, events } = result;
  latest = result;
  followFaces(events);
  history.push({ t, delay: performance.now() - 1000 * t, faces, events, shownId });
  while (t - history[0].t > TIMELINE_SECONDS) history.shift();
  events.filter((event) => event.face === shownId).forEach(announce);
  if (t - panelsAt < PANEL_PERIOD - 0.01) return drawOverlay(latest, shownId);
  panelsAt = t;
  showSpeed(history.filter((moment) => t - moment.t <= 1));
  redraw();
}

/** The session has ended, and its ids with it. */
export function showNothing() {
  latest = null;
  followFaces([...buttons.keys()].map((face) => ({ type: "face_lost", face })));
  redraw();
}

export function forget() {
  history = [];
  redraw();
}

export function faceCount() {
  return buttons.size;
}

function followFaces(events) {
  for (const { type, face } of events) {
    if (type === "face_found") {
      buttons.set(face, byId("faces").appendChild(element("button", `Face ${face}`)));
      buttons.get(face).onclick = () => pick(face);
    } else if (type === "face_lost") {
      buttons.get(face).remove();
      buttons.delete(face);
    }
  }
  if (!buttons.has(shownId)) shownId = [...buttons.keys()][0] ?? null;
}

function pick(id) {
  shownId = id;
  for (const moment of history) moment.shownId = id;
  redraw();
}

function announce({ type, cue, side }) {
  if (type === "nod") flash("Nod", "good");
  if (type === "shake") flash("Shake", "bad");
  if (type === "cue_start" && cue === "wink") flash(capitalised(`${side} wink`), "note");
}

function flash(text, tone) {
  Object.assign(byId("flash"), { textContent: text }).dataset.tone = tone;
  byId("flash").animate({ opacity: [1, 1, 0] }, 1400);
}

function redraw() {
  byId("faces").hidden = buttons.size < 2;
  for (const [id, button] of buttons) button.ariaPressed = id === shownId;
  drawOverlay(latest, shownId);
  showPanels(
    latest?.faces.find((face) => face.id === shownId),
    latest ? "No face" : "Waiting",
  );
  drawCharts(
    history.map(({ t, faces, events, shownId }) => {
      const { pose, cues, state } = faces.find((face) => face.id === shownId) ?? {};
      return { t, pose, cues, label: state?.label, events: events.filter((event) => event.face === shownId) };
    }),
  );
}

new ResizeObserver(redraw).observe(byId("stage"));
