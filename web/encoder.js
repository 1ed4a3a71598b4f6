// Makes a small grey JPEG of the video's current frame.

import { MienError } from "./errors.js";

const BLOCK = 8; // JPEG's unit of coding. A flat one costs about a byte.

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

/** Repeats the part's edges outwards, as the service does a frame's. A flat colour would draw landmarks to the edge. */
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

export class Encoder {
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

    // Not toBlob: it waits until the page is idle, which can take many frames.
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
}
