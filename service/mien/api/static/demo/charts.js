// Draws the head's angles and the timeline. A moment is a time `t` with one face's `pose`, `cues`, `label` and `events`.

import { ANGLES, STATE_COLOURS, byId, colours, element, surface, words } from "./page.js";

export const TIMELINE_SECONDS = 20; // at most
const TRACE_SECONDS = 8;
const SECOND_PIXELS = 45; // on the timeline, at least, so that there is room for words
const LONGEST_GAP = 0.5; // seconds between two results that are still joined

export function drawCharts(moments) {
  drawTrace(moments);
  drawTimeline(moments);
}

function drawTrace(moments) {
  const { pen, width, height } = surface("trace");
  const now = moments.at(-1)?.t;
  const shown = moments.filter((moment) => moment.pose && now - moment.t <= TRACE_SECONDS);
  const furthest = Math.max(30, ...shown.flatMap((moment) => Object.values(moment.pose).map(Math.abs)));
  const range = 15 * Math.ceil(furthest / 15);
  const left = 34;
  const x = (t) => width - ((now - t) / TRACE_SECONDS) * (width - left);
  const y = (degrees) => height / 2 - (degrees / range) * (height / 2 - 7);
  for (const degrees of [range, 0, -range]) {
    Object.assign(pen, { fillStyle: colours.line }).fillRect(left, Math.round(y(degrees)), width, 1);
    Object.assign(pen, { fillStyle: colours.muted, textAlign: "right" }).fillText(
      `${degrees}°`.replace("-", "−"),
      left - 6,
      y(degrees),
    );
  }
  for (const angle of ANGLES) {
    pen.beginPath();
    shown.forEach(({ t, pose }, index) =>
      pen[t - shown[index - 1]?.t < LONGEST_GAP ? "lineTo" : "moveTo"](x(t), y(pose[angle])),
    );
    Object.assign(pen, { strokeStyle: colours[angle], lineWidth: 1.6 }).stroke();
  }
}

/** The stretches of time for which `read` gives the same text. */
function stretches(moments, read) {
  const found = [];
  for (const moment of moments) {
    const [last, text] = [found.at(-1), read(moment)];
    const joined = moment.t - last?.end < LONGEST_GAP;
    if (joined) last.end = moment.t;
    if (!joined || last.text !== text) found.push({ text, start: moment.t, end: moment.t });
  }
  return found.filter((stretch) => stretch.text);
}

function drawTimeline(moments) {
  const { pen, width, height } = surface("timeline");
  const now = moments.at(-1)?.t;
  const left = 52;
  const pitch = height / 3;
  const seconds = Math.min(Math.floor((width - left) / SECOND_PIXELS), TIMELINE_SECONDS);
  byId("span").textContent = `last ${seconds} seconds`;
  const x = (t) => width - ((now - t) / seconds) * (width - left);
  const bar = (lane, start, to, colour, text = "", ink = colours.page) => {
    if (to <= left) return;
    const from = Math.max(start, left);
    pen.beginPath();
    pen.roundRect(from, lane * pitch + 3, Math.max(to - from - 1, 2), pitch - 6, 5);
    Object.assign(pen, { fillStyle: colour }).fill();
    if (pen.measureText(text).width > to - from - 5) return;
    Object.assign(pen, { fillStyle: ink, textAlign: "center" }).fillText(text, (from + to) / 2, (lane + 0.5) * pitch);
  };

  ["State", "Cues", "Events"].forEach((name, lane) => {
    bar(lane, left, width, colours.page);
    Object.assign(pen, { fillStyle: colours.muted, textAlign: "left" }).fillText(name, 0, (lane + 0.5) * pitch);
  });
  for (const { text, start, end } of stretches(moments, (moment) => moment.label)) {
    if (text === "neutral") bar(0, x(start), x(end), colours.raised);
    else bar(0, x(start), x(end), STATE_COLOURS[text] ?? colours.muted, words(text));
  }
  for (const { text, start, end } of stretches(moments, (moment) => moment.cues?.join(", "))) {
    bar(1, x(start), x(end), "#35475b", words(text), colours.text);
  }
  const times = (type) =>
    moments.filter(({ events }) => events.some((event) => event.type === type)).map(({ t }) => x(t));
  for (const at of times("blink")) bar(2, at - 4, at, colours.muted);
  for (const at of times("nod")) bar(2, at - 42, at, colours.good, "nod");
  for (const at of times("shake")) bar(2, at - 42, at, colours.bad, "shake");
}

for (const [label, colour] of Object.entries({ ...STATE_COLOURS, blink: colours.muted })) {
  const item = element("li", label);
  byId("legend").appendChild(item).style.setProperty("--state", colour);
}
