// One WebSocket, and the replies that it still owes. The service answers in order.

import { MienError } from "./errors.js";
import { Watchdog } from "./watchdog.js";

const MAGIC = 0x4d49454e; // "MIEN"
const HEADER_BYTES = 16;
// The close codes after which another connection would fare no better.
const REFUSED = 1008;
const TOO_LARGE = 1009;

const PATIENCE = 5000; // for any reply; a connection can die without closing
const WARM_UP_PATIENCE = 60_000; // The service compiles a classic tracker at its first use.
const USUAL_ROUND_TRIP = 100; // until one is measured
const QUEUEING = 60; // A frame that is this much later than the quickest one is in a queue, so no more are sent.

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

export class Transport {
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
    // A face that was followed, and not only found, has been through all of the tracker's code.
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
}
