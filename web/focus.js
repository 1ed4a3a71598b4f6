// Decides how large a frame is sent, and which part of it is sharp, from where the faces have just been.

const FACE_PIXELS = 112; // a little more than the trackers look at
// The longer side while there is no face: at first, and then large enough for the smallest faces that the service finds.
const QUICK_SEARCH_PIXELS = 400;
const FINE_SEARCH_PIXELS = 960;
const QUICK_SEARCH_SECONDS = 1;
const MARGIN = 0.2; // around the face, in face sizes
const MARGIN_PER_SECOND = 1.5; // for the time since the face was last reported
const TRAIL_SECONDS = 0.7; // longer than a stroke of a gesture
const RESTING_DEGREES = 2.5;
// By how much the face may miss FACE_PIXELS, before the scale changes at the next rest, and before it changes at once.
const OFF_SCALE = 1.15;
const FAR_TOO_SMALL = 1.8;

function spread(values) {
  return Math.max(...values) - Math.min(...values);
}

export class Focus {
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

    this.#searchingSince = this.#scale === null ? (this.#searchingSince ?? t) : null;
    this.isSearchingFinely = t - (this.#searchingSince ?? t) > QUICK_SEARCH_SECONDS;
  }

  /** A change of resolution would break off a gesture, so it waits until every head rests. */
  #rescale(faces) {
    const wanted = FACE_PIXELS / Math.min(...faces.map((face) => face.size));
    const ratio = wanted / (this.#scale ?? 0);
    const isOff = Math.max(ratio, 1 / ratio) > OFF_SCALE;
    if (ratio > FAR_TOO_SMALL || (isOff && faces.every((face) => this.#isResting(face)))) this.#scale = wanted;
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
}
