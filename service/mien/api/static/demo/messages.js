// What the page says: its status, a notice above the video, and a prompt on it.

import { byId, capitalised } from "./page.js";

const STATUS = {
  connecting: "Connecting",
  open: "Live",
  paused: "Paused",
  stalled: "No frames",
  reconnecting: "Reconnecting",
  closed: "Not connected",
};

let promptTimer = null;

export function sentence(text) {
  return `${capitalised(text)}.`;
}

export function showStatus(status) {
  Object.assign(byId("status"), { textContent: STATUS[status] }).dataset.status = status;
}

export function notify(text) {
  byId("notice").textContent = text;
}

/** What the page is waiting for, if anything. */
export function showWaiting(text) {
  byId("waiting").textContent = text;
}

export function showPrompt(text, tone = "", milliseconds = 0) {
  clearTimeout(promptTimer);
  Object.assign(byId("prompt"), { textContent: text }).dataset.tone = tone;
  if (milliseconds) promptTimer = setTimeout(showPrompt, milliseconds, "");
}
