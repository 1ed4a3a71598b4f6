// What `connect` returns. It joins the capture to one transport after another, and tells the page what happens.

import { KeptBaseline } from "./baseline.js";
import { Capture } from "./capture.js";
import { MienError } from "./errors.js";
import { checkNumber, parseBaseline, parseOptions } from "./options.js";
import { Sender } from "./sender.js";
import { Transport } from "./transport.js";
import { Waiters } from "./waiters.js";

const FIRST_RETRY = 250;
const LAST_RETRY = 8000;
const DEFAULT_TIMEOUT = 10_000;

const ANSWERS = { nod: "yes", shake: "no" };
const CALIBRATION_FAULTS = {
  no_face: "no face was in view",
  head_moved: "the head moved",
  face_moved: "the expression changed",
};

/** A cue's start also goes by the cue's name, unless that names an event of its own. */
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

export class Connection {
  video;
  status = "connecting";
  result = null;

  #options;
  #capture;
  #kept;
  #listeners = new EventTarget();
  #waiters = new Waiters(() => this.#currentFault());
  #tracked = new Set();
  #frameCount = 0;
  // These two are null between sessions, and #fault then says why.
  #transport = null;
  #sender = null;
  #fault = null;
  #reconnectsAtNextFrame = false;
  #retry = { timer: null, delay: FIRST_RETRY };

  static async open(url, options) {
    const connection = new Connection(parseOptions(url, options));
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
      failed: (fault) => this.#fail(fault),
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
    const askedAt = performance.now() / 1000;
    let asked = face;
    return this.#until({ timeout, signal, outlastsStall: true }, ({ events }, hasFrames) => {
      // Only a frame from after the call shows who is there: the last result may be from before a long gap.
      if (hasFrames) asked ??= [...this.#tracked][0];
      for (const event of events.filter((event) => event.face === asked)) {
        if (event.type === "face_lost") return null; // Whoever comes next was not asked.
        if (event.type in ANSWERS && event.start >= askedAt) return ANSWERS[event.type];
      }
      return undefined;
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
    const isOutcome = (event) =>
      ["calibrated", "calibration_failed"].includes(event.type) && (face == null || event.face === face);

    // Without frames, the service would hold the command and calibrate at some later moment.
    await inTime((_, hasFrames) => hasFrames || undefined);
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
      if (this.status !== "closed") this.#emit(...call); // A listener may have closed it.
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
        // A ticket can expire on its way, or be forgotten in a restart. The next may do.
        isRefusedForGood = !mayRetry && !(isTicket && fault.code === "unauthorized");
        if (transport === this.#transport) this.#disconnected(fault, mayRetry);
      },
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
    // A page that sends no frames should not hold one of the service's streams.
    this.#reconnectsAtNextFrame = fault.code === "idle_timeout";
    this.#endSession((this.#reconnectsAtNextFrame && this.#capture.stall) || fault);
    if (!this.#reconnectsAtNextFrame) this.#reconnectLater();
    this.#updateStatus();
  }

  #reconnectLater() {
    const retry = this.#retry;
    // At random, so that the clients of a restarted service do not all return at once.
    retry.timer = setTimeout(() => this.#reconnect(), retry.delay * (0.5 + Math.random() / 2));
    retry.delay = Math.min(2 * retry.delay, LAST_RETRY);
  }

  #reconnect() {
    this.#reconnectsAtNextFrame = false;
    this.#connect().catch((error) => {
      if (this.status === "closed") return;
      this.#reconnectLater();
      if (error.code !== "disconnected") this.#emit("error", error); // `status` has told that much.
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
}
