// Opens the camera, follows the video's frames, and notices when they stop.

import { MienError } from "./errors.js";
import { Watchdog } from "./watchdog.js";

// How long without a frame makes a stall: while the video should be playing, and while it is paused or hidden.
const STALL_PATIENCE = 1500;
const HALTED_PATIENCE = 200;

const CAMERA_FAULTS = {
  NotAllowedError: [
    "camera_denied",
    "access to the camera was denied; allow it in the browser's settings for this site",
  ],
  NotFoundError: ["no_camera", "this device has no camera"],
  NotReadableError: ["camera_busy", "the camera cannot be started; another program may be using it"],
};

async function openCamera() {
  if (!isSecureContext) {
    throw new MienError(
      "insecure_context",
      "the camera needs a secure context: serve this page over HTTPS or from localhost",
    );
  }
  try {
    return await navigator.mediaDevices.getUserMedia({ video: { facingMode: "user", width: 640, height: 480 } });
  } catch (cause) {
    const [code, message] = CAMERA_FAULTS[cause.name] ?? ["no_camera", `the camera failed: ${cause.message}`];
    throw new MienError(code, message, { cause });
  }
}

function reasonForStall(video) {
  if (video.error) return "the video broke off";
  if (video.ended) return "the video has ended";
  if (video.paused) return "the video is paused";
  if (document.hidden) return "the page is hidden";
  return video.srcObject ? "the camera has stalled" : "the video has stalled";
}

export class Capture {
  /** Why no frames are coming, as an error; or null while they are. */
  stall = null;

  #video;
  #owner;
  #camera = null;
  #request = null;
  #stopped = new AbortController();
  #watchdog = new Watchdog(() => {
    this.stall = new MienError("no_frames", `no frames are coming: ${reasonForStall(this.#video)}`);
    this.#owner.stalled(this.stall);
  });

  /** `owner` has the callbacks `captured(time)`, `stalled(error)` and `failed(error)`. */
  constructor(video, owner) {
    if (!video.requestVideoFrameCallback) {
      throw new MienError("unsupported_browser", "this browser is too old: it has no requestVideoFrameCallback");
    }
    this.#video = video;
    this.#owner = owner;
  }

  get isHalted() {
    return this.#video.paused || document.hidden;
  }

  /** Plays the camera in the video, unless that has a source. */
  async open() {
    const video = this.#video;
    if (video.srcObject || video.src || video.querySelector("source")) return;
    this.#camera = await openCamera();
    this.#camera.getVideoTracks()[0].onended = () => {
      this.#owner.failed(new MienError("no_camera", "the camera was unplugged, or its permission withdrawn"));
    };
    await Object.assign(video, { srcObject: this.#camera, muted: true, playsInline: true }).play();
  }

  start() {
    const { signal } = this.#stopped;
    this.#video.addEventListener("pause", () => this.#watchAfresh(), { signal });
    document.addEventListener("visibilitychange", () => this.#watchAfresh(), { signal });
    this.expectFrame();
    this.#requestFrame();
  }

  /** Unless a frame comes soon, the owner is told of a stall, even if it has been told before. */
  expectFrame() {
    this.#watchdog.start(this.isHalted ? HALTED_PATIENCE : STALL_PATIENCE);
  }

  stop() {
    this.#stopped.abort();
    this.#watchdog.stop();
    this.#video.cancelVideoFrameCallback(this.#request);
    this.#camera?.getTracks().forEach((track) => track.stop());
    if (this.#camera && this.#video.srcObject === this.#camera) this.#video.srcObject = null;
  }

  #watchAfresh() {
    this.#watchdog.stop();
    this.expectFrame();
  }

  #requestFrame() {
    this.#request = this.#video.requestVideoFrameCallback((_, { captureTime, presentationTime }) => {
      this.#requestFrame();
      if (document.hidden) return; // Firefox goes on at a few frames a second, which is too few for gestures.
      this.stall = null;
      this.#watchAfresh();
      this.#owner.captured(captureTime ?? presentationTime);
    });
  }
}
