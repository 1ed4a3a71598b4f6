// The calls that wait for something to show in the results: `ask` and `calibrate`.

export class Waiters {
  #waiters = new Set();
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
      const since = performance.now() / 1000;
      const waiter = {
        judge,
        since,
        hasFrames: false,
        outlastsStall,
        resolve: ending(resolve),
        reject: ending(reject),
      };
      const abort = () => waiter.reject(signal.reason);
      const expire = () => (this.#currentFault() ? waiter.reject(this.#currentFault()) : waiter.resolve(null));
      // A longer delay would overflow, and fire at once.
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
      if (value !== undefined) waiter.resolve(value);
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
}
