// Converts between the video's pixels and those of a frame that is sent.

import { MienError } from "./errors.js";

const LEAST_PIXELS = 16; // of a side, for the service

/** Left, top, right and bottom of what `region` leaves of the video. */
export function visiblePart({ videoWidth, videoHeight }, region) {
  const [x, y, width, height] = region ?? [0, 0, videoWidth, videoHeight];
  const [left, top] = [Math.max(x, 0), Math.max(y, 0)];
  const [right, bottom] = [Math.min(x + width, videoWidth), Math.min(y + height, videoHeight)];
  if (Math.min(right - left, bottom - top) < LEAST_PIXELS) {
    throw new MienError("image_too_small", `a side of the video, or of its region, is under ${LEAST_PIXELS} pixels`);
  }
  return [left, top, right, bottom];
}

/**
 * A frame is the whole video, scaled and never cropped. The service takes the frame's centre for the camera's axis and
 * its longer side for the field of view, so a crop would move every position in space.
 */
export class View {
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
}
