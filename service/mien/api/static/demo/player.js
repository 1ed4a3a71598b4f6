// The video element, and the files that are played in it.

import { byId } from "./page.js";

const SAMPLE = new URL("../sample.mp4", import.meta.url);

/** An earlier start may still be waiting for the camera. It keeps its own element, which is no longer on the page. */
export function freshVideo() {
  const old = byId("video");
  URL.revokeObjectURL(old.src);
  old.removeAttribute("src");
  old.load();
  const video = old.cloneNode();
  old.replaceWith(video);
  video.onplay = video.onpause = labelPauseButton;
  video.onresize = () => byId("stage").style.setProperty("--shape", video.videoWidth / video.videoHeight || "");
  return Object.assign(video, { muted: true });
}

/** Plays the sample if there is no file. */
export async function play(video, file) {
  video.src = file ? URL.createObjectURL(file) : SAMPLE;
  try {
    await video.play();
  } catch (error) {
    if (error.name === "NotSupportedError") throw unplayable(file);
    labelPauseButton(); // A phone that is saving power starts no video by itself, and the button must offer to.
  }
  if (video.readyState && !video.videoWidth) throw unplayable(file);
}

function labelPauseButton() {
  byId("pause").textContent = byId("video").paused ? "Play" : "Pause";
}

function unplayable(file) {
  const message = file
    ? `this browser cannot play ${file.name}. Convert it to MP4 with H.264, or read it with the command “mien analyze”`
    : "this browser cannot play the sample, which needs H.264";
  return Object.assign(new Error(message), { code: "bad_video" });
}
