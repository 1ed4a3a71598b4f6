// Shows one face's state, pose, eyes and action units.

import { ANGLES, STATE_COLOURS, byId, capitalised, colours, element, words } from "./page.js";

const UNIT_NAMES = {
  AU01: "Inner brow raiser",
  AU02: "Outer brow raiser",
  AU04: "Brow lowerer",
  AU05: "Upper lid raiser",
  AU06: "Cheek raiser",
  AU07: "Lid tightener",
  AU09: "Nose wrinkler",
  AU10: "Upper lip raiser",
  AU12: "Lip corner puller",
  AU14: "Dimpler",
  AU15: "Lip corner down",
  AU17: "Chin raiser",
  AU18: "Lip pucker",
  AU20: "Lip stretcher",
  AU23: "Lip tightener",
  AU24: "Lip pressor",
  AU25: "Lips part",
  AU26: "Jaw drop",
  AU27: "Mouth stretch",
  AU28: "Lip suck",
  AU43: "Eyes closed",
  AU45: "Blink",
  AU51: "Turn left",
  AU52: "Turn right",
  AU53: "Head up",
  AU54: "Head down",
  AU55: "Tilt left",
  AU56: "Tilt right",
};
const BASELINES = { prior: "against a typical face", learnt: "against the learnt face", calibrated: "calibrated" };
const UNKNOWN = "–";

const unitRows = new Map();

/** `otherwise` stands in for the state if there is no face. */
export function showPanels(face, otherwise) {
  for (const angle of ANGLES) byId(angle).textContent = degrees(face?.pose[angle]);
  byId("distance").textContent = face?.position ? `${Math.round(face.position.z / 10)} cm from the camera` : "";
  showState(face, otherwise);
  showEyes(face);
  showUnits(face);
}

/** `moments` are those of the last second. */
export function showSpeed(moments) {
  const delays = moments.map((moment) => moment.delay).sort((a, b) => a - b);
  const seconds = moments.at(-1)?.t - moments[0]?.t;
  byId("delay").textContent = seconds ? `${Math.round(delays[delays.length >> 1])} ms` : UNKNOWN;
  byId("rate").textContent = seconds ? `${Math.round((moments.length - 1) / seconds)} fps` : UNKNOWN;
}

function degrees(angle) {
  return angle == null ? UNKNOWN : `${Math.round(angle)}°`.replace("-", "−");
}

function fill(meter, value) {
  meter.ariaValueNow = value ?? null;
  meter.style.setProperty("--share", `${(100 * (value ?? 0)) / meter.ariaValueMax}%`);
}

function showState(face, otherwise) {
  const state = face?.state;
  byId("state").textContent = state ? capitalised(words(state.label)) : otherwise;
  byId("state").style.setProperty("--state", state ? (STATE_COLOURS[state.label] ?? colours.text) : "");
  byId("confidence").textContent = state ? `${Math.round(100 * state.confidence)}% confidence` : "";
  const [lead, cues] = state?.because.length ? ["Because of", state.because] : ["Showing", face?.cues ?? []];
  const chips = cues.map((cue) => element("span", words(cue)));
  const hint = face ? "Try a nod, a shake, raised brows or a tilt." : "";
  byId("reasons").replaceChildren(chips.length ? lead : hint, ...chips);
}

function showEyes(face) {
  for (const side of ["left", "right"]) {
    const opening = face?.eyes?.[side];
    const [, meter, figure] = byId(`${side}-eye`).children;
    fill(meter, opening);
    figure.textContent = opening == null ? UNKNOWN : `${Math.round(100 * opening)}%`;
  }
  byId("gaze").textContent = face?.gaze ? `gaze: yaw ${degrees(face.gaze.yaw)}, pitch ${degrees(face.gaze.pitch)}` : "";
  for (const lamp of byId("lamps").children) lamp.className = face?.cues.includes(lamp.dataset.cue) ? "present" : "";
}

function showUnits(face) {
  byId("baseline").textContent = BASELINES[face?.baseline] ?? "";
  for (const name of Object.keys(face?.aus ?? {}).sort()) {
    if (unitRows.has(name)) continue;
    const row = byId("unit").content.firstElementChild.cloneNode(true);
    const [code, title, meter] = row.children;
    code.textContent = name.replace("AU", "");
    title.textContent = meter.ariaLabel = row.title = UNIT_NAMES[name] ?? name;
    unitRows.set(name, byId("units").appendChild(row));
  }
  for (const [name, row] of unitRows) {
    const unit = face?.aus[name];
    row.className = unit ? (unit.present ? "present" : "") : "unknown";
    fill(row.lastElementChild, unit?.intensity);
  }
}
