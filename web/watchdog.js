/**
 * Reports a silence. It waits in two steps, because after the page itself was blocked, as by alert(), a single timer
 * would fire before the frames and replies that are waiting.
 */
export class Watchdog {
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
    this.#timer ??= setTimeout(() => (this.#timer = setTimeout(expire, patience / 2)), patience / 2);
  }

  stop() {
    clearTimeout(this.#timer);
    this.#timer = null;
  }
}
