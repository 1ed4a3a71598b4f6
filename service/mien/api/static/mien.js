// The browser client of Mien. mien.d.ts describes what it exports. Times are milliseconds, except on the wire.

const MAGIC = 0x4d49454e; // "MIEN"
const HEADER_BYTES = 16;
const DO_NOT_RETRY = 1008;

const PATIENCE = 5000; // for any reply; a connection can die without closing
const FIRST_RETRY = 250;
const LAST_RETRY = 8000;
const USUAL_ROUND_TRIP = 100; // until one is measured
const QUEUEING = 60; // A frame that is this much later than the quickest one is in a queue, so no more are sent.

const SEARCH_PIXELS = 400; // the longer side, while there is no face
const FACE_PIXELS = 112; // a little more than the trackers look at
const LEAST_PIXELS = 16; // of a side, for the service
const BLOCK = 8; // JPEG's unit of coding. A flat one costs about a byte.
const MARGIN = 0.2; // around the face, in face sizes
const MARGIN_PER_SECOND = 1.5; // for the time since the face was last reported
const TRAIL_SECONDS = 0.7; // longer than a stroke of a gesture
const RESTING_DEGREES = 2.5;
// By how much the face may miss FACE_PIXELS, before the scale changes at the next rest, and before it changes at once.
const OFF_SCALE = 1.15;
const FAR_TOO_SMALL = 1.8;

const CAMERA_FAULTS = {
  NotAllowedError: [
    "camera_denied",
    "access to the camera was denied; allow it in the browser's settings for this site",
  ],
  NotFoundError: ["no_camera", "this device has no camera"],
  NotReadableError: ["camera_busy", "the camera cannot be started; another program may be using it"],
};
const CALIBRATION_FAULTS = {
  no_face: "no face was in view",
  head_moved: "the head moved",
  face_moved: "the expression changed",
};

export class MienError extends Error {
  name = "MienError";

  constructor(code, message, options) {
    super(message, options);
    this.code = code;
  }
}

export async function connect(url, options = {}) {
  return Connection.open(url, options);
}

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

function streamAddress(url, options) {
  const address = URL.canParse(url, location.href) ? new URL(url, location.href) : null;
  // Without its scheme, "127.0.0.1:8000" would pass for a path on this site.
  if (url == null || /^[^/]+:\d+(\/|$)/.test(url) || !/^(http|ws)s?:$/.test(address?.protocol)) {
    throw new MienError("bad_option", "the service's address is a URL such as http://127.0.0.1:8000");
  }
  address.protocol = address.protocol.replace("http", "ws");
  address.pathname = address.pathname.replace(/(\/v1\/stream)?\/*$/, "/v1/stream");
  address.hash = "";
  for (const [name, value] of Object.entries(options)) {
    if (value != null) address.searchParams.set(name, value);
  }
  return address;
}

async function fetchTicket(fetcher) {
  let ticket;
  try {
    ticket = await fetcher();
  } catch (cause) {
    throw new MienError("no_ticket", `the token function failed: ${cause?.message ?? cause}`, { cause });
  }
  if (typeof ticket !== "string") throw new MienError("no_ticket", "the token function should give a string");
  return ticket;
}

function checkNumber(name, value, least, most) {
  if (typeof value !== "number" || !(value >= least && value <= most)) {
    throw new MienError("bad_option", `${name}: should be a number from ${least} to ${most}`);
  }
}

function checkRegion(region) {
  if (!(
    Array.isArray(region) &&
    region.length === 4 &&
    region.every(Number.isFinite) &&
    region[2] > 0 &&
    region[3] > 0
  )) {
    throw new MienError("bad_option", "region: should be [x, y, width, height]");
  }
}

function spread(values) {
  return Math.max(...values) - Math.min(...values);
}

/**
 * Decides how large a frame is sent, and which part of it is sharp, from where the face has just been.
 * The rest stays as a mosaic and is not cut away: the service needs the face's place and the scene to keep ids right.
 */
class Focus {
  #trail = [];
  #scale = null;

  see({ t, faces: [face], events }) {
    if (events.some((event) => event.type === "face_lost")) this.#scale = null;
    this.#trail = this.#trail.filter((seen) => face && t - seen.t < TRAIL_SECONDS);
    if (!face) return;
    const [left, top, width, height] = face.box;
    const size = Math.max(width, height);
    this.#trail.push({ t, x: left + width / 2, y: top + height / 2, size, ...face.pose });

    // A change of resolution would break off a gesture, so it waits until the head rests.
    const wanted = FACE_PIXELS / size;
    const ratio = wanted / (this.#scale ?? 0);
    if (ratio > FAR_TOO_SMALL || (Math.max(ratio, 1 / ratio) > OFF_SCALE && this.#isResting(t))) this.#scale = wanted;
  }

  #isResting(t) {
    const still = (angle) => spread(this.#trail.map((seen) => seen[angle])) < RESTING_DEGREES;
    return t - this.#trail[0].t > 0.8 * TRAIL_SECONDS && still("yaw") && still("pitch");
  }

  scale(longerSide) {
    return this.#scale ?? SEARCH_PIXELS / longerSide;
  }

  /** Left, top, right and bottom in the video at time `t`, or null for all of it. */
  sharpPart(t) {
    const last = this.#trail.at(-1);
    if (!last) return null;
    const before = this.#trail.at(-2) ?? last;
    const speed = Math.hypot(last.x - before.x, last.y - before.y) / (last.t - before.t || 1);
    const reach = last.size * (0.5 + MARGIN) + (last.size * MARGIN_PER_SECOND + speed) * (t - last.t);
    const xs = this.#trail.map((seen) => seen.x);
    const ys = this.#trail.map((seen) => seen.y);
    return [Math.min(...xs) - reach, Math.min(...ys) - reach, Math.max(...xs) + reach, Math.max(...ys) + reach];
  }
}

/** How one frame was cut from the video and scaled. */
class View {
  constructor(video, region, size, focus) {
    const [x, y, width, height] = region ?? [0, 0, video.videoWidth, video.videoHeight];
    this.whole = { width: video.videoWidth, height: video.videoHeight };
    this.left = Math.max(x, 0);
    this.top = Math.max(y, 0);
    this.width = Math.min(x + width, video.videoWidth) - this.left;
    this.height = Math.min(y + height, video.videoHeight) - this.top;
    if (Math.min(this.width, this.height) < LEAST_PIXELS) {
      throw new MienError("image_too_small", `a side of the video, or of its region, is under ${LEAST_PIXELS} pixels`);
    }
    const longer = Math.max(this.width, this.height);
    const scale = Math.min(1, size / longer, focus?.scale(longer) ?? 1);
    this.columns = Math.max(Math.round(this.width * scale), LEAST_PIXELS);
    this.rows = Math.max(Math.round(this.height * scale), LEAST_PIXELS);
  }

  toFrame([left, top, right, bottom]) {
    const column = (x) => ((x - this.left) * this.columns) / this.width;
    const row = (y) => ((y - this.top) * this.rows) / this.height;
    return [column(left), row(top), column(right), row(bottom)];
  }

  /** Rewrites a result in the video's pixels, where (0, 0) is the centre of the first. */
  toVideo(result) {
    const across = this.width / this.columns;
    const down = this.height / this.rows;
    const place = ([x, y]) => [this.left + (x + 0.5) * across - 0.5, this.top + (y + 0.5) * down - 0.5];
    for (const face of result.faces) {
      face.box = [...place(face.box), face.box[2] * across, face.box[3] * down];
      face.landmarks &&= face.landmarks.map((point) => point && place(point));
    }
    return Object.assign(result, this.whole);
  }
}

/** Turns the picture grey, which is all that the service reads, and each block outside `sharp` flat. */
function simplify({ data, width, height }, [left, top, right, bottom]) {
  const pixels = new Int32Array(data.buffer);
  const greyOf = (pixel) => (77 * (pixel & 255) + 150 * ((pixel >> 8) & 255) + 29 * ((pixel >> 16) & 255) + 128) >> 8;
  const pixelOf = (grey) => 0xff000000 | (grey * 0x010101);
  for (let y = 0; y < height; y += BLOCK) {
    for (let x = 0; x < width; x += BLOCK) {
      const columns = Math.min(BLOCK, width - x);
      const rows = Math.min(BLOCK, height - y);
      const first = y * width + x;
      const end = first + rows * width;
      const sharp = x + BLOCK / 2 > left && x + BLOCK / 2 < right && y + BLOCK / 2 > top && y + BLOCK / 2 < bottom;
      let sum = 0;
      for (let row = first; row < end && !sharp; row += width) {
        for (let at = row; at < row + columns; at++) sum += greyOf(pixels[at]);
      }
      const mean = Math.round(sum / (rows * columns));
      for (let row = first; row < end; row += width) {
        for (let at = row; at < row + columns; at++) pixels[at] = pixelOf(sharp ? greyOf(pixels[at]) : mean);
      }
    }
  }
}

/** Drops the APP segments that open a JPEG. A browser's colour profile is a tenth of a small frame. */
function withoutMetadata(jpeg) {
  let at = 2;
  while (jpeg.charCodeAt(at + 1) >> 4 === 0xe) at += 2 + 256 * jpeg.charCodeAt(at + 2) + jpeg.charCodeAt(at + 3);
  return jpeg.slice(0, 2) + jpeg.slice(at);
}

class Encoder {
  #context = document.createElement("canvas").getContext("2d", { alpha: false, willReadFrequently: true });

  /** The binary message for the video's current frame. */
  encode(video, view, sharp, quality, id, t) {
    const context = this.#context;
    const { canvas } = context;
    const { columns, rows } = view;
    if (canvas.width !== columns || canvas.height !== rows) Object.assign(canvas, { width: columns, height: rows });
    context.imageSmoothingQuality = "medium";
    context.drawImage(video, view.left, view.top, view.width, view.height, 0, 0, columns, rows);
    const picture = context.getImageData(0, 0, columns, rows);
    simplify(picture, sharp ? view.toFrame(sharp) : [0, 0, Infinity, Infinity]);
    context.putImageData(picture, 0, 0);

    // Not toBlob: it waits until the page is idle, which can take many frames.
    const address = canvas.toDataURL("image/jpeg", quality);
    const jpeg = withoutMetadata(atob(address.slice(address.indexOf(",") + 1)));
    const message = new Uint8Array(HEADER_BYTES + jpeg.length);
    const header = new DataView(message.buffer);
    header.setUint32(0, MAGIC);
    header.setUint32(4, id, true);
    header.setFloat64(8, t, true);
    for (let at = 0; at < jpeg.length; at++) message[HEADER_BYTES + at] = jpeg.charCodeAt(at);
    return message;
  }
}

/** One WebSocket, and what it still owes. The service answers in order. */
class Link {
  fault = null;
  #socket;
  #owner;
  #frames = [];
  #commands = [];
  #said = {};
  #quickest = null;
  #watchdog = null;

  constructor(address, token, owner) {
    try {
      this.#socket = new WebSocket(address);
    } catch (cause) {
      if (cause.name !== "SecurityError") throw cause;
      throw new MienError("insecure_context", "a page served over HTTPS needs the service behind HTTPS too", { cause });
    }
    this.#owner = owner;
    this.#socket.onmessage = ({ data }) => this.#receive(JSON.parse(data));
    this.#socket.onclose = ({ code }) => {
      const lost = new MienError("disconnected", `there is no connection to ${address.origin}`);
      this.end(this.#said.error ?? lost, code !== DO_NOT_RETRY);
    };
    this.#watch(true);
    this.admitted = new Promise((resolve, reject) => {
      this.#commands.push({ resolve, reject });
      this.#socket.onopen = () => {
        if (token) this.#socket.send(JSON.stringify({ type: "auth", token }));
        this.#socket.send('{"type":"ping"}');
      };
    });
  }

  /** Resolves to the command's reply, if it has one. The pong tells that no error is coming. */
  command(message) {
    return new Promise((resolve, reject) => {
      if (this.fault) throw this.fault;
      this.#socket.send(JSON.stringify(message));
      this.#socket.send('{"type":"ping"}');
      this.#commands.push({ resolve, reject });
      this.#watch(true);
    });
  }

  hasRoom() {
    const waited = performance.now() - (this.#frames[0]?.sentAt ?? Infinity);
    return waited < (this.#quickest ?? USUAL_ROUND_TRIP) + QUEUEING;
  }

  send(message, id, view) {
    this.#socket.send(message);
    this.#frames.push({ id, view, sentAt: performance.now() });
    this.#watch(true);
  }

  end(fault, mayRetry) {
    if (this.fault) return;
    this.fault = fault;
    this.#watch(false);
    this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
    for (const command of this.#commands.splice(0)) command.reject(fault);
    this.#owner.ended(fault, mayRetry);
  }

  #watch(owed) {
    if (owed) {
      const silent = () => this.end(new MienError("disconnected", "the service has stopped answering"), true);
      // In two steps: if the page itself was blocked, as by alert(), the replies are waiting to be read.
      this.#watchdog ??= setTimeout(() => (this.#watchdog = setTimeout(silent, PATIENCE / 2)), PATIENCE / 2);
    } else {
      clearTimeout(this.#watchdog);
      this.#watchdog = null;
    }
  }

  #receive(reply) {
    const frame = ["frame", "error"].includes(reply.type) && this.#settle(reply.id);
    const error = reply.type === "error" && new MienError(reply.code, reply.detail);
    if (reply.type === "pong") {
      const { resolve, reject } = this.#commands.shift();
      if (this.#said.error) reject(this.#said.error);
      else resolve(this.#said.baseline);
      this.#said = {};
    } else if (reply.type === "baseline") {
      this.#said.baseline = reply.baseline;
    } else if (error && !frame) {
      this.#said.error = error;
    }
    this.#watch(false);
    this.#watch(this.#frames.length + this.#commands.length > 0);
    if (frame && error) this.#owner.refused(error);
    else if (frame) this.#owner.answered(frame.view.toVideo(reply));
  }

  /** Earlier frames are settled too: the service has dropped them. */
  #settle(id) {
    const frame = this.#frames.splice(0, this.#frames.findIndex((sent) => sent.id === id) + 1).at(-1);
    if (frame) this.#quickest = Math.min(this.#quickest ?? Infinity, performance.now() - frame.sentAt);
    return frame;
  }
}

class Connection {
  video;
  status = "connecting";
  result = null;

  #address;
  #token;
  #rules;
  #shape;
  #focus = null;
  #camera = null;
  #encoder = new Encoder();
  #listeners = new EventTarget();
  #waiting = new Set();
  #link = null;
  #fault = null;
  #kept = null; // the baseline for the next link
  #tracked = new Set();
  #asleep = false;
  #retry = { timer: null, delay: FIRST_RETRY };
  #capture = { request: null, id: 0, at: -Infinity, due: -Infinity };

  static async open(url, options) {
    const connection = new Connection(url, options);
    try {
      await connection.#play();
      await connection.#dial();
    } catch (error) {
      connection.close();
      throw error;
    }
    connection.#follow();
    return connection;
  }

  constructor(
    url,
    { video, token, rules, baseline, region, fps = 30, size = 640, quality = 0.7, focus = true, ...options },
  ) {
    if (video !== undefined && !(video instanceof HTMLVideoElement)) {
      throw new MienError("bad_option", "video: should be a <video> element");
    }
    if (token != null && !["string", "function"].includes(typeof token)) {
      throw new MienError("bad_option", "token: should be a string, or a function that gives one");
    }
    checkNumber("fps", fps, 1, 240);
    checkNumber("size", size, 64, 8000);
    checkNumber("quality", quality, 0.1, 1);
    if (region) checkRegion(region);
    const alone = Number(options.faces ?? 1) === 1;
    this.video = video ?? document.createElement("video");
    this.#address = streamAddress(url, options);
    this.#token = token;
    this.#rules = rules;
    this.#kept = baseline;
    this.#shape = { region, fps, size, quality, alone, focused: focus && alone };
  }

  on(type, listener) {
    const call = ({ detail }) => listener(...detail);
    this.#listeners.addEventListener(type, call);
    return () => this.#listeners.removeEventListener(type, call);
  }

  async ask({ timeout = 10_000, face, signal } = {}) {
    checkNumber("timeout", timeout, 0, Infinity);
    const askedAt = performance.now() / 1000;
    if (face != null && !this.#tracked.has(face)) throw new MienError("no_such_face", `there is no face ${face}`);
    if (face == null && this.#tracked.size > 1) {
      throw new MienError("ambiguous_face", `there are the faces ${[...this.#tracked]}: say which with \`face\``);
    }
    let asked = face ?? [...this.#tracked][0];
    return this.#until({ timeout, signal }, (event) => {
      if (event.type === "face_found") asked ??= event.face;
      if (event.face !== asked) return undefined;
      if (event.type === "face_lost") return null; // Whoever comes next was not asked.
      return event.start >= askedAt ? { nod: "yes", shake: "no" }[event.type] : undefined;
    });
  }

  async calibrate({ face } = {}) {
    await this.#command({ type: "calibrate", face });
    const outcome = await this.#until({}, (event) => {
      const isOutcome = event.type === "calibrated" || event.type === "calibration_failed";
      return isOutcome && (face == null || event.face === face) ? event : undefined;
    });
    if (outcome.type === "calibration_failed") {
      throw new MienError(
        outcome.reason,
        `calibration failed: ${CALIBRATION_FAULTS[outcome.reason] ?? outcome.reason}`,
      );
    }
    const baseline = await this.baseline({ face: outcome.face });
    if (this.#shape.alone) this.#kept = baseline;
    return baseline;
  }

  async baseline({ face } = {}) {
    return this.#command({ type: "baseline", face });
  }

  close() {
    this.#stop(new MienError("closed", "the connection was closed"));
  }

  #emit(type, ...detail) {
    this.#listeners.dispatchEvent(new CustomEvent(type, { detail }));
  }

  #command(message) {
    if (!this.#link) throw this.#fault;
    return this.#link.command(message);
  }

  /**
   * Resolves to the first value that `judge` gives for an event, or to null in the end.
   * It waits out a reconnection: if it rejected at once, a loop that asks again would never let the page reconnect.
   */
  #until({ timeout = Infinity, signal }, judge) {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      if (this.status === "closed") throw this.#fault;
      const ending = (settle) => (value) => {
        this.#waiting.delete(waiter);
        clearTimeout(timer);
        signal?.removeEventListener("abort", abort);
        settle(value);
      };
      const waiter = { judge, resolve: ending(resolve), reject: ending(reject) };
      const abort = () => waiter.reject(signal.reason);
      const expire = () => (this.#link ? waiter.resolve(null) : waiter.reject(this.#fault));
      // A longer delay would overflow, and fire at once.
      const timer = timeout < 2 ** 31 ? setTimeout(expire, timeout) : null;
      signal?.addEventListener("abort", abort);
      this.#waiting.add(waiter);
    });
  }

  async #play() {
    const { video } = this;
    if (video.srcObject || video.src || video.querySelector("source")) return;
    this.#camera = await openCamera();
    this.#camera.getVideoTracks()[0].onended = () => {
      this.#fail(new MienError("no_camera", "the camera was unplugged, or its permission withdrawn"));
    };
    await Object.assign(video, { srcObject: this.#camera, muted: true, playsInline: true }).play();
  }

  async #dial() {
    const isTicket = typeof this.#token === "function";
    const token = isTicket ? await fetchTicket(this.#token) : this.#token;
    if (this.status === "closed") throw this.#fault;
    let refusedForGood = false;
    const link = new Link(this.#address, token, {
      answered: (result) => this.#answered(result),
      refused: (error) => this.#emit("error", error),
      ended: (fault, mayRetry) => {
        // A ticket can expire on its way, or be forgotten in a restart. The next may do.
        refusedForGood = !mayRetry && !(isTicket && fault.code === "unauthorized");
        if (link === this.#link) this.#lost(fault, mayRetry);
      },
    });
    try {
      await link.admitted;
      if (this.#rules) await link.command({ type: "rules", rules: this.#rules });
      if (this.#kept) await link.command({ type: "baseline", baseline: this.#kept });
      if (this.status === "closed") throw this.#fault;
    } catch (error) {
      if (refusedForGood) this.#fail(error);
      link.end(error, true);
      throw error;
    }
    this.#link = link;
    this.#focus = this.#shape.focused ? new Focus() : null;
    this.#become("open");
  }

  #become(status, fault) {
    if (status === this.status) return;
    this.status = status;
    this.#emit("status", status, fault);
  }

  #lost(fault, mayRetry) {
    if (!mayRetry) return this.#fail(fault);
    this.#unlink(fault);
    // A paused video or a hidden tab sends no frames, and should not hold one of the service's streams.
    if (fault.code === "idle_timeout") this.#asleep = true;
    else this.#redialLater();
    this.#become("reconnecting", fault);
  }

  #redialLater() {
    const retry = this.#retry;
    // At random, so that the clients of a restarted service do not all return at once.
    retry.timer = setTimeout(() => this.#redial(), retry.delay * (0.5 + Math.random() / 2));
    retry.delay = Math.min(2 * retry.delay, LAST_RETRY);
  }

  #redial() {
    this.#asleep = false;
    this.#dial().catch((error) => {
      if (this.status === "closed") return;
      this.#redialLater();
      if (error.code !== "disconnected") this.#emit("error", error); // `status` has told that much.
    });
  }

  #unlink(fault) {
    const link = this.#link;
    this.#link = this.result = null;
    this.#fault = fault;
    this.#tracked.clear();
    link?.end(fault, false);
    for (const waiter of this.#waiting) waiter.reject(fault);
  }

  #fail(fault) {
    if (this.status === "closed") return;
    this.#stop(fault);
    this.#emit("error", fault);
  }

  #stop(fault) {
    if (this.status === "closed") return;
    clearTimeout(this.#retry.timer);
    this.video.cancelVideoFrameCallback(this.#capture.request);
    this.#camera?.getTracks().forEach((track) => track.stop());
    if (this.#camera && this.video.srcObject === this.#camera) this.video.srcObject = null;
    this.#unlink(fault);
    this.#become("closed", fault);
  }

  #follow() {
    this.#capture.request = this.video.requestVideoFrameCallback((_, { captureTime, presentationTime }) => {
      this.#follow();
      if (document.hidden) return; // Firefox goes on at a few frames a second, which is too few for gestures.
      if (this.#asleep) this.#redial();
      try {
        this.#offer(captureTime ?? presentationTime);
      } catch (cause) {
        const foreign = "the video is from another origin: give it a crossorigin attribute, and serve it with CORS";
        this.#fail(cause.name === "SecurityError" ? new MienError("bad_video", foreign, { cause }) : cause);
      }
    });
  }

  /** Sends the video's current frame now, or never. */
  #offer(capturedAt) {
    const capture = this.#capture;
    const { region, size, quality, fps } = this.#shape;
    if (capturedAt <= capture.at || capturedAt < capture.due || !this.#link?.hasRoom()) return;
    // One frame of credit, because cameras are not punctual.
    capture.due = Math.max(capture.due + 1000 / fps, capturedAt);
    capture.at = capturedAt;
    const t = capturedAt / 1000;
    const view = new View(this.video, region, size, this.#focus);
    const message = this.#encoder.encode(this.video, view, this.#focus?.sharpPart(t), quality, capture.id, t);
    this.#link.send(message, capture.id, view);
    capture.id = (capture.id + 1) >>> 0;
  }

  #answered(result) {
    this.result = result;
    this.#retry.delay = FIRST_RETRY;
    this.#focus?.see(result);
    for (const event of result.events) {
      if (event.type === "face_found") this.#tracked.add(event.face);
      if (event.type === "face_lost") {
        this.#tracked.delete(event.face);
        this.#kept = null; // The next face may be someone else's.
      }
      for (const waiter of this.#waiting) {
        const value = waiter.judge(event);
        if (value !== undefined) waiter.resolve(value);
      }
    }
    this.#emit("frame", result);
    for (const event of result.events) {
      if (this.status !== "closed") this.#emit(event.type, event, result); // A listener may have closed it.
    }
  }
}
