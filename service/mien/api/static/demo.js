// The demo page's controls. views.js draws the results.

import { connect } from "../mien.js";
import * as views from "./views.js";

const { byId } = views;
const SERVICE = new URL("..", import.meta.url);
const STATUS = { connecting: "Connecting", open: "Live", reconnecting: "Reconnecting", closed: "Not connected" };

let face = null;
let source = null;
let promptTimer = null;

function sentence(text) {
  return text && `${text[0].toUpperCase()}${text.slice(1)}.`;
}

function notify(text) {
  byId("notice").textContent = text;
}

function showStatus(status) {
  Object.assign(byId("status"), { textContent: STATUS[status] }).dataset.status = status;
  byId("ask").disabled = byId("calibrate").disabled = status !== "open";
  if (status !== "open") views.showNothing();
}

function showPrompt(text, tone = "", milliseconds = 0) {
  clearTimeout(promptTimer);
  Object.assign(byId("prompt"), { textContent: text }).dataset.tone = tone;
  if (milliseconds) promptTimer = setTimeout(showPrompt, milliseconds, "");
}

async function start(next, notice = "") {
  face?.close();
  face = null;
  source = next;
  byId("stage").classList.toggle("mirrored", next.kind === "camera");
  for (const kind of ["camera", "sample", "file"]) byId(kind).ariaPressed = kind === next.kind;
  byId("sign-in").hidden = true;
  notify(notice);
  showStatus("connecting");
  views.forget();
  const video = freshVideo();
  try {
    if (next.kind !== "camera") await play(video, next.file); // Given no source, `connect` opens the camera.
    const options = { video, token: byId("token").value, tracker: byId("tracker").value || undefined };
    const connection = await connect(SERVICE, options);
    if (video.isConnected) follow(connection);
    else connection.close();
  } catch (error) {
    if (video.isConnected) recover(error);
  }
}

/** An earlier start may still be waiting for the camera. It keeps its own element, which is no longer on the page. */
function freshVideo() {
  const old = byId("video");
  URL.revokeObjectURL(old.src);
  old.removeAttribute("src");
  old.load();
  const video = old.cloneNode();
  old.replaceWith(video);
  video.onplay = video.onpause = () => (byId("pause").textContent = byId("video").paused ? "Play" : "Pause");
  video.onresize = () => byId("stage").style.setProperty("--shape", video.videoWidth / video.videoHeight || "");
  return Object.assign(video, { muted: true });
}

function follow(connection) {
  face = connection;
  showStatus("open");
  face.on("status", showStatus);
  face.on("error", (error) => (face.status === "closed" ? recover(error) : notify(sentence(error.message))));
  face.on("frame", views.show);
  face.on("nod", () => views.flash("Nod", "good"));
  face.on("shake", () => views.flash("Shake", "bad"));
}

async function play(video, file) {
  video.src = file ? URL.createObjectURL(file) : new URL("sample.mp4", import.meta.url);
  try {
    await video.play();
  } catch (error) {
    if (error.name === "NotSupportedError") throw unplayable(file);
    video.onpause(); // A phone that is saving power starts no video by itself, and the button must offer to.
  }
  if (video.readyState && !video.videoWidth) throw unplayable(file);
}

function unplayable(file) {
  return Object.assign(new Error(`this browser cannot play ${file?.name ?? "the sample"}`), { code: "bad_video" });
}

function recover(error) {
  const sourceFailed = /camera|insecure_context|bad_video/.test(error.code);
  if (sourceFailed && source.kind !== "sample") {
    return start({ kind: "sample" }, `${sentence(error.message)} This is the sample instead.`);
  }
  showStatus("closed");
  if (error.code !== "unauthorized") return notify(`${sentence(error.message)} Choose a source to try again.`);
  notify(byId("token").value ? "That token was refused." : "This service needs a token.");
  byId("sign-in").hidden = false;
  byId("token").focus();
}

/** The buttons are not disabled meanwhile, which would take the keyboard's focus away. */
function exclusively(work) {
  const buttons = [byId("ask"), byId("calibrate")];
  return async () => {
    if (buttons[0].ariaDisabled) return;
    for (const button of buttons) button.ariaDisabled = true;
    try {
      showPrompt(...(await work()), 3000);
    } catch (error) {
      showPrompt(error.code === "closed" ? "" : sentence(error.message), "", 4000);
    }
    for (const button of buttons) button.ariaDisabled = null;
  };
}

byId("ask").onclick = exclusively(async () => {
  showPrompt("Ready to go on? Nod for yes, shake for no.");
  const answer = await face.ask({ timeout: 15_000 });
  return { yes: ["You said yes", "good"], no: ["You said no", "bad"] }[answer] ?? ["No answer", ""];
});

byId("calibrate").onclick = exclusively(async () => {
  showPrompt("Hold still and relax your face…");
  await face.calibrate();
  return ["Calibrated", "good"];
});

byId("camera").onclick = () => start({ kind: "camera" });
byId("sample").onclick = () => start({ kind: "sample" });
byId("file").onclick = () => byId("picker").click();
byId("picker").onchange = ({ target }) => {
  if (target.files.length) start({ kind: "file", file: target.files[0] });
  target.value = "";
};
byId("tracker").onchange = () => start(source);
byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  start(source);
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
  if (event.dataTransfer.files.length) start({ kind: "file", file: event.dataTransfer.files[0] });
};

async function offerTrackers() {
  const { components } = await (await fetch(new URL("openapi.json", SERVICE))).json();
  const tracker = components.schemas.Options.properties.tracker;
  for (const name of tracker.enum) byId("tracker").add(new Option(name, name, false, name === tracker.default));
}

// The camera waits for a click: a page should not turn it on by being opened.
start({ kind: "sample" });
await offerTrackers();
