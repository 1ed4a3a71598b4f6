// Chooses which of the video's frames are sent, and at what size.

import { Encoder } from "./encoder.js";
import { Focus } from "./focus.js";
import { View, visiblePart } from "./view.js";

// The longer side of a frame, unless the `size` option is given: at most, and without focus at least.
const MOST_PIXELS = 1280;
const UNFOCUSED_PIXELS = 640;
const FINE_SEARCH_FPS = 10; // Those frames are large, and there is no gesture to miss.

/** Sends the frames of one session. */
export class Sender {
  #video;
  #transport;
  #options;
  #encoder;
  #focus = new Focus();
  #lastAt = -Infinity;
  #dueAt = -Infinity;

  constructor(video, transport, options) {
    this.#video = video;
    this.#transport = transport;
    this.#options = options;
    this.#encoder = new Encoder(options.quality);
  }

  see(result) {
    this.#focus.see(result);
  }

  /** Sends the video's current frame now, or never. */
  offer(capturedAt) {
    if (capturedAt <= this.#lastAt || capturedAt < this.#dueAt || !this.#transport.hasRoom()) return;
    const { fps, region, focus } = this.#options;
    const rate = this.#focus.isSearchingFinely ? Math.min(fps, FINE_SEARCH_FPS) : fps;
    // One frame of credit, because cameras are not punctual.
    this.#dueAt = Math.max(this.#dueAt + 1000 / rate, capturedAt);
    this.#lastAt = capturedAt;

    const t = capturedAt / 1000;
    const visible = visiblePart(this.#video, region);
    const view = new View(this.#video, this.#scale(visible));
    const jpeg = this.#encoder.encode(this.#video, view, visible, focus ? this.#focus.sharpPart(t) : null);
    this.#transport.sendFrame(jpeg, t, view);
  }

  #scale([left, top, right, bottom]) {
    const { size, focus } = this.#options;
    const visibleSide = Math.max(right - left, bottom - top);
    const wholeSide = Math.max(this.#video.videoWidth, this.#video.videoHeight);
    const least = focus ? 0 : (size ?? UNFOCUSED_PIXELS) / visibleSide;
    return Math.min(Math.max(this.#focus.scale(visibleSide), least), (size ?? MOST_PIXELS) / wholeSide, 1);
  }
}
