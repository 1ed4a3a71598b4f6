// The service forgets a baseline with its face and with its session. The client keeps it, and sets it again.

import { MienError } from "./errors.js";

export class KeptBaseline {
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
    // Kept before the service answers, or a face that is lost meanwhile would bring the old one back.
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
    if (trackedCount > 1) this.#baseline = null; // Nothing would tell which of them it is who comes back.
    if (events.some((event) => event.type === "face_lost")) {
      this.#unconfirmed = null;
      if (!this.#outlastsFace) this.#baseline = null;
      // It fails if the connection is lost, and the next one restores it; or if a second face has come.
      this.restore(transport).catch(() => {});
    }
    const given = this.#unconfirmed && faces.find(({ id }) => id === (this.#unconfirmed.face ?? id));
    if (!given) return null;
    this.#unconfirmed = null;
    if (given.baseline === "calibrated") return null;
    this.#baseline = null;
    return new MienError("baseline_mismatch", "the baseline is from another tracker or model: calibrate again");
  }
}
