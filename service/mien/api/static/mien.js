// The browser client of Mien; mien.d.ts describes it. Generated from web/ by 'npm run build'.

// errors.js
var MienError = class extends Error {
  name = "MienError";
  constructor(code, message, options) {
    super(message, options);
    this.code = code;
  }
};

// baseline.js
var KeptBaseline = class {
  #baseline;
  #outlastsFace;
  // `{face}`, from when a calibration is set until a result shows whether it took effect.
  #unconfirmed = null;
  constructor(baseline, outlastsFace) {
    this.#baseline = baseline;
    this.#outlastsFace = outlastsFace;
  }
  keep(baseline) {
    this.#baseline = baseline;
  }
  async set(transport, baseline, face) {
    const previous = this.#baseline;
    this.#baseline = baseline;
    try {
      await transport.command({ type: "baseline", baseline, face });
    } catch (error) {
      if (this.#baseline === baseline) this.#baseline = previous;
      throw error;
    }
    this.#unconfirmed = baseline.kind === "calibrated" ? { face } : null;
  }
  /** Gives it to the face in view, or else to the next. */
  async restore(transport) {
    if (this.#baseline) await this.set(transport, this.#baseline);
  }
  /** Follows a result. Returns an error for the page if that shows a calibration to have had no effect. */
  see({ faces, events }, trackedCount, transport) {
    if (trackedCount > 1) this.#baseline = null;
    if (events.some((event) => event.type === "face_lost")) {
      this.#unconfirmed = null;
      if (!this.#outlastsFace) this.#baseline = null;
      this.restore(transport).catch(() => {
      });
    }
    const given = this.#unconfirmed && faces.find(({ id }) => id === (this.#unconfirmed.face ?? id));
    if (!given) return null;
    this.#unconfirmed = null;
    if (given.baseline === "calibrated") return null;
    this.#baseline = null;
    return new MienError("baseline_mismatch", "the baseline is from another tracker or model: calibrate again");
  }
};

// watchdog.js
var Watchdog = class {
  #timer = null;
  #onSilence;
  constructor(onSilence) {
    this.#onSilence = onSilence;
  }
  /** Does nothing if it is running already. */
  start(patience) {
    const expire = () => {
      this.#timer = null;
      this.#onSilence();
    };
    this.#timer ??= setTimeout(() => this.#timer = setTimeout(expire, patience / 2), patience / 2);
  }
  stop() {
    clearTimeout(this.#timer);
    this.#timer = null;
  }
};

// capture.js
var STALL_PATIENCE = 1500;
var HALTED_PATIENCE = 200;
var CAMERA_FAULTS = {
  NotAllowedError: [
    "camera_denied",
    "access to the camera was denied; allow it in the browser's settings for this site"
  ],
  NotFoundError: ["no_camera", "this device has no camera"],
  NotReadableError: ["camera_busy", "the camera cannot be started; another program may be using it"]
};
async function openCamera() {
  if (!isSecureContext) {
    throw new MienError(
      "insecure_context",
      "the camera needs a secure context: serve this page over HTTPS or from localhost"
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
var Capture = class {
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
      if (document.hidden) return;
      this.stall = null;
      this.#watchAfresh();
      this.#owner.captured(captureTime ?? presentationTime);
    });
  }
};

// options.js
function checkNumber(name, value, least, most) {
  if (typeof value !== "number" || !(value >= least && value <= most)) {
    throw new MienError("bad_option", `${name}: should be a number from ${least} to ${most}`);
  }
}
function checkRegion(region) {
  const isBox = Array.isArray(region) && region.length === 4 && region.every(Number.isFinite);
  if (!(isBox && region[2] > 0 && region[3] > 0)) {
    throw new MienError("bad_option", "region: should be [x, y, width, height]");
  }
}
function streamAddress(url, options) {
  const address = URL.canParse(url, location.href) ? new URL(url, location.href) : null;
  if (url == null || /^[^/]+:\d+(\/|$)/.test(url) || !/^(http|ws)s?:$/.test(address?.protocol)) {
    throw new MienError("bad_option", "the service's address is a URL such as http://127.0.0.1:8000");
  }
  address.protocol = address.protocol.replace("http", "ws");
  address.pathname = address.pathname.replace(/(\/v1\/stream)?\/*$/, "/v1/stream");
  address.hash = "";
  for (const [name, value] of Object.entries(options)) {
    const isEmptyList = Array.isArray(value) && !value.length;
    if (value != null && !isEmptyList) address.searchParams.set(name, value);
  }
  return address;
}
function parseBaseline(baseline) {
  let parsed, cause;
  try {
    parsed = typeof baseline === "string" ? JSON.parse(baseline) : baseline;
  } catch (error) {
    cause = error;
  }
  if (parsed?.format_version !== void 0) return parsed;
  throw new MienError("bad_baseline", "baseline: should be what calibrate() gave, or JSON.stringify of it", { cause });
}
function parseOptions(url, options) {
  const { video, token, rules, baseline, keepBaseline, region, size, ...others } = options;
  const { fps = 30, quality = 0.7, focus = true, ...query } = others;
  if (video !== void 0 && !(video instanceof HTMLVideoElement)) {
    throw new MienError("bad_option", "video: should be a <video> element");
  }
  if (token != null && !["string", "function"].includes(typeof token)) {
    throw new MienError("bad_option", "token: should be a string, or a function that gives one");
  }
  checkNumber("fps", fps, 1, 240);
  checkNumber("quality", quality, 0.1, 1);
  if (size !== void 0) checkNumber("size", size, 64, 8e3);
  if (region) checkRegion(region);
  const isOneFace = Number(query.faces ?? 1) === 1;
  return {
    video: video ?? document.createElement("video"),
    address: streamAddress(url, query),
    token,
    rules,
    baseline: baseline ? parseBaseline(baseline) : null,
    keepBaseline: keepBaseline ?? isOneFace,
    frames: { region, fps, size, quality, focus: focus && isOneFace }
  };
}

// encoder.js
var BLOCK = 8;
function simplify({ data, width, height }, [left, top, right, bottom]) {
  const pixels = new Int32Array(data.buffer);
  const greyOf = (pixel) => 77 * (pixel & 255) + 150 * (pixel >> 8 & 255) + 29 * (pixel >> 16 & 255) + 128 >> 8;
  const pixelOf = (grey) => 4278190080 | grey * 65793;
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
function withoutMetadata(jpeg) {
  let at = 2;
  while (jpeg.charCodeAt(at + 1) >> 4 === 14) at += 2 + 256 * jpeg.charCodeAt(at + 2) + jpeg.charCodeAt(at + 3);
  return jpeg.slice(0, 2) + jpeg.slice(at);
}
function hideOutside({ data, width, height }, [left, top, right, bottom]) {
  const pixels = new Int32Array(data.buffer);
  for (let row = top * width; row < bottom * width; row += width) {
    pixels.fill(pixels[row + left], row, row + left);
    pixels.fill(pixels[row + right - 1], row + right, row + width);
  }
  const copyRow = (from, to) => pixels.copyWithin(to * width, from * width, (from + 1) * width);
  for (let y = 0; y < top; y++) copyRow(top, y);
  for (let y = bottom; y < height; y++) copyRow(bottom - 1, y);
}
var Encoder = class {
  #context = document.createElement("canvas").getContext("2d", { alpha: false, willReadFrequently: true });
  #quality;
  constructor(quality) {
    this.#quality = quality;
  }
  /** The JPEG, with a character for each byte. It shows nothing outside `visible`, and a mosaic outside `sharp`. */
  encode(video, view, visible, sharp) {
    const context = this.#context;
    const { canvas } = context;
    const { columns, rows } = view;
    if (canvas.width !== columns || canvas.height !== rows) Object.assign(canvas, { width: columns, height: rows });
    context.imageSmoothingQuality = "medium";
    context.drawImage(video, 0, 0, columns, rows);
    const picture = this.#pixels();
    hideOutside(picture, view.toPixels(visible));
    simplify(picture, sharp ? view.toFrame(sharp) : [0, 0, Infinity, Infinity]);
    context.putImageData(picture, 0, 0);
    const address = canvas.toDataURL("image/jpeg", this.#quality);
    return withoutMetadata(atob(address.slice(address.indexOf(",") + 1)));
  }
  #pixels() {
    const { width, height } = this.#context.canvas;
    try {
      return this.#context.getImageData(0, 0, width, height);
    } catch (cause) {
      if (cause.name !== "SecurityError") throw cause;
      const remedy = "give it a crossorigin attribute, and serve it with CORS";
      throw new MienError("bad_video", `the video is from another origin: ${remedy}`, { cause });
    }
  }
};

// focus.js
var FACE_PIXELS = 112;
var QUICK_SEARCH_PIXELS = 400;
var FINE_SEARCH_PIXELS = 960;
var QUICK_SEARCH_SECONDS = 1;
var MARGIN = 0.2;
var MARGIN_PER_SECOND = 1.5;
var TRAIL_SECONDS = 0.7;
var RESTING_DEGREES = 2.5;
var OFF_SCALE = 1.15;
var FAR_TOO_SMALL = 1.8;
function spread(values) {
  return Math.max(...values) - Math.min(...values);
}
var Focus = class {
  /** There has been no face for a while, so frames are sent large enough for a distant one. */
  isSearchingFinely = false;
  #trail = [];
  #scale = null;
  #searchingSince = null;
  see({ t, faces, events }) {
    const count = (type) => events.filter((event) => event.type === type).length;
    const everyoneLeft = count("face_lost") > 0 && faces.length === count("face_found");
    if (everyoneLeft) this.#scale = null;
    this.#trail = this.#trail.filter((seen) => t - seen.t < TRAIL_SECONDS && faces.some(({ id }) => id === seen.id));
    for (const { id, box, pose } of faces) {
      const [left, top, width, height] = box;
      this.#trail.push({ id, t, x: left + width / 2, y: top + height / 2, size: Math.max(width, height), ...pose });
    }
    if (faces.length) this.#rescale(this.#trail.slice(-faces.length));
    this.#searchingSince = this.#scale === null ? this.#searchingSince ?? t : null;
    this.isSearchingFinely = t - (this.#searchingSince ?? t) > QUICK_SEARCH_SECONDS;
  }
  /** A change of resolution would break off a gesture, so it waits until every head rests. */
  #rescale(faces) {
    const wanted = FACE_PIXELS / Math.min(...faces.map((face) => face.size));
    const ratio = wanted / (this.#scale ?? 0);
    const isOff = Math.max(ratio, 1 / ratio) > OFF_SCALE;
    if (ratio > FAR_TOO_SMALL || isOff && faces.every((face) => this.#isResting(face))) this.#scale = wanted;
  }
  #isResting({ id, t }) {
    const trail = this.#trail.filter((seen) => seen.id === id);
    const isStill = (angle) => spread(trail.map((seen) => seen[angle])) < RESTING_DEGREES;
    return t - trail[0].t > 0.8 * TRAIL_SECONDS && isStill("yaw") && isStill("pitch");
  }
  scale(longerSide) {
    return this.#scale ?? (this.isSearchingFinely ? FINE_SEARCH_PIXELS : QUICK_SEARCH_PIXELS) / longerSide;
  }
  /**
   * For a stream of one face: left, top, right and bottom in the video at time `t`, or null for all of it. The rest
   * stays as a mosaic and is not cut away, because the service needs the face's place and the scene to keep ids right.
   */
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
};

// view.js
var LEAST_PIXELS = 16;
function visiblePart({ videoWidth, videoHeight }, region) {
  const [x, y, width, height] = region ?? [0, 0, videoWidth, videoHeight];
  const [left, top] = [Math.max(x, 0), Math.max(y, 0)];
  const [right, bottom] = [Math.min(x + width, videoWidth), Math.min(y + height, videoHeight)];
  if (Math.min(right - left, bottom - top) < LEAST_PIXELS) {
    throw new MienError("image_too_small", `a side of the video, or of its region, is under ${LEAST_PIXELS} pixels`);
  }
  return [left, top, right, bottom];
}
var View = class {
  constructor({ videoWidth, videoHeight }, scale) {
    this.width = videoWidth;
    this.height = videoHeight;
    this.columns = Math.max(Math.round(videoWidth * scale), LEAST_PIXELS);
    this.rows = Math.max(Math.round(videoHeight * scale), LEAST_PIXELS);
  }
  toFrame([left, top, right, bottom]) {
    const across = this.columns / this.width;
    const down = this.rows / this.height;
    return [left * across, top * down, right * across, bottom * down];
  }
  /** As `toFrame`, in whole pixels, and at least one. */
  toPixels(part) {
    const [left, top, right, bottom] = this.toFrame(part).map(Math.round);
    const [x, y] = [Math.min(left, this.columns - 1), Math.min(top, this.rows - 1)];
    return [x, y, Math.max(right, x + 1), Math.max(bottom, y + 1)];
  }
  /** Rewrites a result in the video's pixels, where (0, 0) is the centre of the first. */
  toVideo(result) {
    const across = this.width / this.columns;
    const down = this.height / this.rows;
    const place = ([x, y]) => [(x + 0.5) * across - 0.5, (y + 0.5) * down - 0.5];
    for (const face of result.faces) {
      face.box = [...place(face.box), face.box[2] * across, face.box[3] * down];
      face.landmarks &&= face.landmarks.map((point) => point && place(point));
    }
    return Object.assign(result, { width: this.width, height: this.height });
  }
};

// sender.js
var MOST_PIXELS = 1280;
var UNFOCUSED_PIXELS = 640;
var FINE_SEARCH_FPS = 10;
var Sender = class {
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
    this.#dueAt = Math.max(this.#dueAt + 1e3 / rate, capturedAt);
    this.#lastAt = capturedAt;
    const t = capturedAt / 1e3;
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
};

// transport.js
var MAGIC = 1296647502;
var HEADER_BYTES = 16;
var REFUSED = 1008;
var TOO_LARGE = 1009;
var PATIENCE = 5e3;
var WARM_UP_PATIENCE = 6e4;
var USUAL_ROUND_TRIP = 100;
var QUEUEING = 60;
function frameMessage(jpeg, id, t) {
  const message = new Uint8Array(HEADER_BYTES + jpeg.length);
  const header = new DataView(message.buffer);
  header.setUint32(0, MAGIC);
  header.setUint32(4, id, true);
  header.setFloat64(8, t, true);
  for (let at = 0; at < jpeg.length; at++) message[HEADER_BYTES + at] = jpeg.charCodeAt(at);
  return message;
}
function openSocket(address) {
  try {
    return new WebSocket(address);
  } catch (cause) {
    if (cause.name !== "SecurityError") throw cause;
    throw new MienError("insecure_context", "a page served over HTTPS needs the service behind HTTPS too", { cause });
  }
}
var Transport = class {
  /** Settles once the service has admitted or refused the stream. */
  admitted;
  #socket;
  #owner;
  #hasToken;
  #isWarmingUp;
  #fault = null;
  #frames = [];
  #commands = [];
  // The error or the baseline that answers the oldest command.
  #beforePong = {};
  #quickest = null;
  #watchdog = new Watchdog(() => this.end(new MienError("disconnected", "the service has stopped answering"), true));
  /** `owner` has the callbacks `nextId()`, `answered(result)`, `refused(error)` and `ended(error, mayRetry)`. */
  constructor(address, token, owner) {
    this.#owner = owner;
    this.#hasToken = Boolean(token);
    this.#isWarmingUp = (address.searchParams.get("tracker") ?? "neural") !== "neural";
    this.#socket = openSocket(address);
    this.#socket.onmessage = ({ data }) => this.#receive(JSON.parse(data));
    this.#socket.onclose = ({ code }) => this.#closed(code, address.origin);
    this.#socket.onopen = () => {
      if (token) this.#socket.send(JSON.stringify({ type: "auth", token }));
      this.#socket.send('{"type":"ping"}');
    };
    this.admitted = this.#pong();
  }
  /** Resolves to the command's reply, if it has one. The pong tells that no error is coming. */
  async command(message) {
    if (this.#fault) throw this.#fault;
    this.#socket.send(JSON.stringify(message));
    this.#socket.send('{"type":"ping"}');
    return this.#pong();
  }
  hasRoom() {
    const waited = performance.now() - (this.#frames[0]?.sentAt ?? Infinity);
    return waited < (this.#quickest ?? USUAL_ROUND_TRIP) + QUEUEING;
  }
  sendFrame(jpeg, t, view) {
    const id = this.#owner.nextId();
    this.#socket.send(frameMessage(jpeg, id, t));
    this.#frames.push({ id, view, sentAt: performance.now() });
    this.#expectReply();
  }
  end(fault, mayRetry) {
    if (this.#fault) return;
    this.#fault = fault;
    this.#watchdog.stop();
    this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
    for (const command of this.#commands.splice(0)) command.reject(fault);
    this.#owner.ended(fault, mayRetry);
  }
  #closed(code, origin) {
    if (code === TOO_LARGE) {
      const message = `a message is too large for ${origin}; if it is a frame, lower \`size\` or \`quality\``;
      return this.end(new MienError("message_too_large", message), false);
    }
    const lost = new MienError("disconnected", `there is no connection to ${origin}`);
    this.end(this.#beforePong.error ?? lost, code !== REFUSED);
  }
  #pong() {
    this.#expectReply();
    return new Promise((resolve, reject) => this.#commands.push({ resolve, reject }));
  }
  #expectReply() {
    this.#watchdog.start(this.#isWarmingUp ? WARM_UP_PATIENCE : PATIENCE);
  }
  #receive(reply) {
    const frame = ["frame", "error"].includes(reply.type) && this.#settle(reply.id);
    const error = reply.type === "error" && this.#errorOf(reply);
    if (reply.type === "pong") {
      const { resolve, reject } = this.#commands.shift();
      if (this.#beforePong.error) reject(this.#beforePong.error);
      else resolve(this.#beforePong.baseline);
      this.#beforePong = {};
    } else if (reply.type === "baseline") {
      this.#beforePong.baseline = reply.baseline;
    } else if (error && !frame) {
      this.#beforePong.error = error;
    }
    if (reply.faces?.length && !reply.events.length) this.#isWarmingUp = false;
    this.#watchdog.stop();
    if (this.#frames.length || this.#commands.length) this.#expectReply();
    if (frame && error) this.#owner.refused(error);
    else if (frame) this.#owner.answered(frame.view.toVideo(reply));
  }
  #errorOf({ code, detail }) {
    if (code !== "unauthorized" || this.#hasToken) return new MienError(code, detail);
    return new MienError(code, "the service needs a token or a ticket: give connect() the `token` option");
  }
  /** Earlier frames are settled too: the service has dropped them. */
  #settle(id) {
    const frame = this.#frames.splice(0, this.#frames.findIndex((sent) => sent.id === id) + 1).at(-1);
    if (frame) this.#quickest = Math.min(this.#quickest ?? Infinity, performance.now() - frame.sentAt);
    return frame;
  }
};

// waiters.js
var Waiters = class {
  #waiters = /* @__PURE__ */ new Set();
  #currentFault;
  /** `currentFault` gives the reason why no results can come now, or null. */
  constructor(currentFault) {
    this.#currentFault = currentFault;
  }
  /**
   * Resolves to the first value other than undefined that `judge` gives for a result, or to null after `timeout`.
   * `judge` also gets whether a frame that was captured after this call has been answered.
   * It waits out a reconnection: if it rejected at once, a loop that asks again would never let the page reconnect.
   */
  until({ timeout, signal, outlastsStall = false }, judge) {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const ending = (settle) => (value) => {
        this.#waiters.delete(waiter);
        clearTimeout(timer);
        signal?.removeEventListener("abort", abort);
        settle(value);
      };
      const since = performance.now() / 1e3;
      const waiter = {
        judge,
        since,
        hasFrames: false,
        outlastsStall,
        resolve: ending(resolve),
        reject: ending(reject)
      };
      const abort = () => waiter.reject(signal.reason);
      const expire = () => this.#currentFault() ? waiter.reject(this.#currentFault()) : waiter.resolve(null);
      const timer = timeout < 2 ** 31 ? setTimeout(expire, timeout) : null;
      signal?.addEventListener("abort", abort);
      this.#waiters.add(waiter);
    });
  }
  /** `isPlaying` is false for the last frames of a video that has been paused or hidden. */
  see(result, isPlaying) {
    for (const waiter of this.#waiters) {
      waiter.hasFrames ||= isPlaying && result.t >= waiter.since;
      const value = waiter.judge(result, waiter.hasFrames);
      if (value !== void 0) waiter.resolve(value);
    }
  }
  stall(fault) {
    for (const waiter of this.#waiters) {
      if (!(waiter.outlastsStall && waiter.hasFrames)) waiter.reject(fault);
    }
  }
  rejectAll(fault) {
    for (const waiter of this.#waiters) waiter.reject(fault);
  }
};

// connection.js
var FIRST_RETRY = 250;
var LAST_RETRY = 8e3;
var DEFAULT_TIMEOUT = 1e4;
var ANSWERS = { nod: "yes", shake: "no" };
var CALIBRATION_FAULTS = {
  no_face: "no face was in view",
  head_moved: "the head moved",
  face_moved: "the expression changed"
};
function listenerTypes({ type, cue }) {
  return type === "cue_start" && !(cue in ANSWERS) ? [type, cue] : [type];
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
var Connection = class _Connection {
  video;
  status = "connecting";
  result = null;
  #options;
  #capture;
  #kept;
  #listeners = new EventTarget();
  #waiters = new Waiters(() => this.#currentFault());
  #tracked = /* @__PURE__ */ new Set();
  #frameCount = 0;
  // These two are null between sessions, and #fault then says why.
  #transport = null;
  #sender = null;
  #fault = null;
  #reconnectsAtNextFrame = false;
  #retry = { timer: null, delay: FIRST_RETRY };
  static async open(url, options) {
    const connection = new _Connection(parseOptions(url, options));
    try {
      await connection.#capture.open();
      await connection.#connect();
    } catch (error) {
      connection.close();
      throw error;
    }
    connection.#capture.start();
    return connection;
  }
  constructor(options) {
    this.video = options.video;
    this.#options = options;
    this.#kept = new KeptBaseline(options.baseline, options.keepBaseline);
    this.#capture = new Capture(options.video, {
      captured: (time) => this.#captured(time),
      stalled: (fault) => this.#stalled(fault),
      failed: (fault) => this.#fail(fault)
    });
  }
  on(type, listener) {
    const call = ({ detail }) => listener(...detail);
    this.#listeners.addEventListener(type, call);
    return () => this.#listeners.removeEventListener(type, call);
  }
  async ask({ timeout = DEFAULT_TIMEOUT, face, signal } = {}) {
    checkNumber("timeout", timeout, 0, Infinity);
    if (face != null && !this.#tracked.has(face)) throw new MienError("no_such_face", `there is no face ${face}`);
    if (face == null && this.#tracked.size > 1) {
      throw new MienError("ambiguous_face", `there are the faces ${[...this.#tracked]}: say which with \`face\``);
    }
    const askedAt = performance.now() / 1e3;
    let asked = face;
    return this.#until({ timeout, signal, outlastsStall: true }, ({ events }, hasFrames) => {
      if (hasFrames) asked ??= [...this.#tracked][0];
      for (const event of events.filter((event2) => event2.face === asked)) {
        if (event.type === "face_lost") return null;
        if (event.type in ANSWERS && event.start >= askedAt) return ANSWERS[event.type];
      }
      return void 0;
    });
  }
  async calibrate({ timeout = DEFAULT_TIMEOUT, face, signal } = {}) {
    checkNumber("timeout", timeout, 0, Infinity);
    const deadline = performance.now() + timeout;
    const inTime = async (judge) => {
      const value = await this.#until({ timeout: deadline - performance.now(), signal }, judge);
      if (value === null) throw new MienError("timeout", `calibration did not finish in ${timeout} ms`);
      return value;
    };
    const isOutcome = (event) => ["calibrated", "calibration_failed"].includes(event.type) && (face == null || event.face === face);
    await inTime((_, hasFrames) => hasFrames || void 0);
    await this.#session().command({ type: "calibrate", face });
    const { reason, face: calibrated } = await inTime(({ events }) => events.find(isOutcome));
    if (reason) throw new MienError(reason, `calibration failed: ${CALIBRATION_FAULTS[reason] ?? reason}`);
    const baseline = await this.baseline({ face: calibrated });
    this.#kept.keep(baseline);
    return baseline;
  }
  async baseline({ face } = {}) {
    return this.#session().command({ type: "baseline", face });
  }
  async setBaseline(baseline, { face } = {}) {
    await this.#kept.set(this.#session(), parseBaseline(baseline), face);
  }
  close() {
    this.#stop(new MienError("closed", "the connection was closed"));
  }
  #emit(type, ...detail) {
    this.#listeners.dispatchEvent(new CustomEvent(type, { detail }));
  }
  #session() {
    if (!this.#transport) throw this.#fault;
    return this.#transport;
  }
  #until(limits, judge) {
    if (this.status === "closed") throw this.#fault;
    this.#capture.expectFrame();
    return this.#waiters.until(limits, judge);
  }
  #currentFault() {
    return this.#transport ? this.#capture.stall : this.#fault;
  }
  #updateStatus() {
    const { stall } = this.#capture;
    if (!this.#transport && !this.#reconnectsAtNextFrame) this.#setStatus("reconnecting", this.#fault);
    else if (stall) this.#setStatus("stalled", stall);
    else if (this.#transport) this.#setStatus("open");
  }
  #setStatus(status, cause) {
    if (status === this.status || this.status === "closed") return;
    this.status = status;
    this.#emit("status", status, cause);
  }
  #captured(time) {
    if (this.#reconnectsAtNextFrame) this.#reconnect();
    this.#updateStatus();
    try {
      this.#sender?.offer(time);
    } catch (error) {
      this.#fail(error);
    }
  }
  #stalled(fault) {
    this.#waiters.stall(fault);
    this.#updateStatus();
  }
  #answered(result) {
    this.result = result;
    this.#retry.delay = FIRST_RETRY;
    this.#sender.see(result);
    for (const { type, face } of result.events) {
      if (type === "face_found") this.#tracked.add(face);
      if (type === "face_lost") this.#tracked.delete(face);
    }
    const mismatch = this.#kept.see(result, this.#tracked.size, this.#transport);
    this.#waiters.see(result, !this.#capture.isHalted);
    const calls = [["frame", result]];
    for (const event of result.events) calls.push(...listenerTypes(event).map((type) => [type, event, result]));
    if (mismatch) calls.push(["error", mismatch]);
    for (const call of calls) {
      if (this.status !== "closed") this.#emit(...call);
    }
  }
  async #connect() {
    const { address, token, rules, frames } = this.#options;
    const isTicket = typeof token === "function";
    const secret = isTicket ? await fetchTicket(token) : token;
    if (this.status === "closed") throw this.#fault;
    let isRefusedForGood = false;
    const transport = new Transport(address, secret, {
      nextId: () => this.#frameCount++ >>> 0,
      answered: (result) => this.#answered(result),
      refused: (error) => this.#emit("error", error),
      ended: (fault, mayRetry) => {
        isRefusedForGood = !mayRetry && !(isTicket && fault.code === "unauthorized");
        if (transport === this.#transport) this.#disconnected(fault, mayRetry);
      }
    });
    try {
      await transport.admitted;
      if (rules) await transport.command({ type: "rules", rules });
      await this.#kept.restore(transport);
      if (this.status === "closed") throw this.#fault;
    } catch (error) {
      if (isRefusedForGood) this.#fail(error);
      transport.end(error, true);
      throw error;
    }
    this.#transport = transport;
    this.#sender = new Sender(this.video, transport, frames);
    this.#updateStatus();
  }
  #disconnected(fault, mayRetry) {
    if (!mayRetry) return this.#fail(fault);
    this.#reconnectsAtNextFrame = fault.code === "idle_timeout";
    this.#endSession(this.#reconnectsAtNextFrame && this.#capture.stall || fault);
    if (!this.#reconnectsAtNextFrame) this.#reconnectLater();
    this.#updateStatus();
  }
  #reconnectLater() {
    const retry = this.#retry;
    retry.timer = setTimeout(() => this.#reconnect(), retry.delay * (0.5 + Math.random() / 2));
    retry.delay = Math.min(2 * retry.delay, LAST_RETRY);
  }
  #reconnect() {
    this.#reconnectsAtNextFrame = false;
    this.#connect().catch((error) => {
      if (this.status === "closed") return;
      this.#reconnectLater();
      if (error.code !== "disconnected") this.#emit("error", error);
    });
  }
  #endSession(fault) {
    const transport = this.#transport;
    this.#transport = this.#sender = this.result = null;
    this.#fault = fault;
    this.#tracked.clear();
    transport?.end(fault, false);
    this.#waiters.rejectAll(fault);
  }
  #fail(fault) {
    if (this.status === "closed") return;
    this.#stop(fault);
    this.#emit("error", fault);
  }
  #stop(fault) {
    if (this.status === "closed") return;
    clearTimeout(this.#retry.timer);
    this.#capture.stop();
    this.#endSession(fault);
    this.#setStatus("closed", fault);
  }
};

// mien.js
async function connect(url, options = {}) {
  return Connection.open(url, options);
}
export {
  MienError,
  connect
};
