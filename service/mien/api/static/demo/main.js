// The demo page's controls, and its connection to the service.

import { connect } from "../../mien.js";
import { notify, sentence, showPrompt, showStatus, showWaiting } from "./messages.js";
import { byId } from "./page.js";
import { showSpeed } from "./panels.js";
import { freshVideo, play } from "./player.js";
import * as results from "./results.js";

const SERVICE = new URL("../..", import.meta.url);
const RETRY_PAUSE = 1000;
// A question, and the two answers, by the kind of source.
const QUESTIONS = {
  camera: ["Ready to go on? Nod for yes, shake for no.", "You said yes", "You said no"],
  sample: ["Watching the sample. Choose Camera to answer yourself.", "The sample nodded: yes", "The sample shook: no"],
  file: ["Watching the video for a nod or a shake.", "A nod in the video: yes", "A shake in the video: no"],
};

let connection = null;
let source = null; // its `kind`, its `file`, and the `baselines` calibrated on it, by tracker
let token = "";

function choose(kind, file, notice) {
  source = { kind, file, baselines: new Map() };
  return start(notice);
}

async function start(notice = "") {
  connection?.close();
  connection = null;
  const { kind, file, baselines } = source;
  const tracker = byId("tracker").value;
  byId("stage").classList.toggle("mirrored", kind === "camera");
  for (const name of ["camera", "sample", "file"]) byId(name).ariaPressed = name === kind;
  byId("tracker-help").textContent = byId("tracker").selectedOptions[0].title;
  byId("sign-in").hidden = true;
  notify(notice);
  setStatus("connecting");
  results.forget();

  const video = freshVideo();
  try {
    while (!(await serviceAnswers()) && video.isConnected) {
      setStatus("reconnecting");
      await new Promise((resolve) => setTimeout(resolve, RETRY_PAUSE));
    }
    if (!video.isConnected) return;
    setStatus("connecting");
    video.onplaying = () => video.isConnected && !connection && showWarmUp();
    // Given no source, `connect` opens the camera.
    if (kind === "camera") showWaiting("Waiting for the camera. Allow it when the browser asks.");
    else await play(video, file);
    const options = { video, token, tracker, faces: "all", baseline: baselines.get(tracker), keepBaseline: true };
    const opened = await connect(SERVICE, options);
    if (video.isConnected) follow(opened);
    else opened.close();
  } catch (error) {
    if (video.isConnected) recover(error);
  }
}

/** Asked first, because in an outage the sample would fail as if the browser could not play it. */
async function serviceAnswers() {
  const reply = await fetch(new URL("healthz", SERVICE), { cache: "no-store" }).catch(() => null);
  return reply?.ok;
}

function showWarmUp() {
  const { value, selectedIndex } = byId("tracker");
  showWaiting(selectedIndex ? `Warming up the ${value} tracker. Its first use can take half a minute.` : "");
}

function setStatus(status, cause) {
  const { paused, error } = byId("video");
  const shown = status === "stalled" && paused && !error ? "paused" : status;
  showStatus(shown);
  // Not `disabled`, which would take the keyboard's focus away.
  byId("ask").ariaDisabled = byId("calibrate").ariaDisabled = status !== "open";
  if (shown === "stalled") showWaiting(`${sentence(cause.message)} Choose a source to start again.`);
  else showWaiting(status === "reconnecting" ? "The service does not answer. Trying again…" : "");
  if (status !== "open") showSpeed([]);
  if (status !== "open" && status !== "stalled") results.showNothing();
}

function follow(opened) {
  connection = opened;
  setStatus("open");
  showWarmUp();
  const stopWaiting = opened.on("frame", () => {
    if (opened.status === "open") showWaiting("");
    stopWaiting();
  });
  opened.on("status", setStatus);
  opened.on("error", (error) => (opened.status === "closed" ? recover(error) : notify(sentence(error.message))));
  opened.on("frame", results.show);
}

function recover(error) {
  const message = sentence(error.message);
  if (/camera|insecure_context|bad_video/.test(error.code) && source.kind !== "sample") {
    return choose("sample", null, `${message} This is the sample instead.`);
  }
  const [usual, ...classic] = byId("tracker").options;
  if (error.code === "bad_option" && !usual.selected) {
    // The three need the same extra.
    for (const option of classic) option.disabled = true;
    usual.selected = true;
    return start(`${message.replace(/^Tracker: (\w+)/, "The $1 tracker")} This is the ${usual.value} tracker instead.`);
  }
  setStatus("closed");
  if (error.code !== "unauthorized") return notify(`${message} Choose a source to try again.`);
  notify(token ? "That token was refused." : "This service needs a token.");
  token = "";
  byId("sign-in").hidden = false;
  byId("token").focus();
}

let isPrompting = false;

/** `work` resolves to the text and the tone of its outcome. */
function prompting(work) {
  return async () => {
    if (isPrompting || connection?.status !== "open") return;
    isPrompting = true;
    try {
      showPrompt(...(await work(results.shownId)), 3000);
    } catch (error) {
      showPrompt(error.code === "closed" ? "" : sentence(error.message), "", 4000);
    }
    isPrompting = false;
  };
}

byId("ask").onclick = prompting(async (face) => {
  const [question, yes, no] = QUESTIONS[source.kind];
  showPrompt(question);
  const answer = await connection.ask({ timeout: 15_000, face });
  return { yes: [yes, "good"], no: [no, "bad"] }[answer] ?? ["No answer", ""];
});

byId("calibrate").onclick = prompting(async (face) => {
  showPrompt(source.kind === "camera" ? "Hold still and relax your face…" : "Taking the next second as neutral…");
  const baseline = await connection.calibrate({ face });
  if (results.faceCount() === 1) source.baselines.set(byId("tracker").value, baseline);
  notify("");
  return ["Calibrated", "good"];
});

byId("camera").onclick = () => choose("camera");
byId("sample").onclick = () => choose("sample");
byId("file").onclick = () => byId("picker").click();
byId("picker").onchange = ({ target }) => {
  if (target.files.length) choose("file", target.files[0]);
  target.value = "";
};
byId("tracker").onchange = ({ target: { value } }) => {
  const needsCalibration = source.baselines.size && !source.baselines.has(value);
  start(needsCalibration ? `Each tracker has its own calibration. Calibrate again for ${value}.` : "");
};
byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  token = byId("token").value.trim();
  event.target.reset();
  byId(source.kind).focus(); // The form is about to be hidden.
  start();
};
byId("pause").onclick = () => byId("video")[byId("video").paused ? "play" : "pause"]();

document.ondragover = (event) => {
  event.preventDefault();
  byId("drop").hidden = !event.dataTransfer.types.includes("Files");
};
document.ondragleave = () => (byId("drop").hidden = true);
document.ondrop = (event) => {
  event.preventDefault();
  byId("drop").hidden = true;
  if (event.dataTransfer.files.length) choose("file", event.dataTransfer.files[0]);
};

// The camera waits for a click: a page should not turn it on by being opened.
choose("sample");
