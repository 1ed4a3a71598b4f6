// Draws every face over the video.

import { byId, colours, surface } from "./page.js";

// The first and last landmark of each line, and whether it is closed.
const CONTOURS = [
  [0, 16],
  [17, 21],
  [22, 26],
  [27, 30],
  [31, 35],
  [36, 41, true],
  [42, 47, true],
  [48, 59, true],
  [60, 67, true],
];
const PUPILS = { 70: [68, 69], 26: [10, 15] }; // by the number of landmarks
const GAZE_LENGTH = 0.9; // in face widths, for a look at right angles to the camera

export function drawOverlay(result, shownId) {
  const { pen, width, height } = surface("overlay");
  if (!result) return;
  const scale = Math.min(width / result.width, height / result.height);
  // Not flipped with CSS as the video is, which would flip the labels too.
  const flip = byId("stage").classList.contains("mirrored") ? -1 : 1;
  const place = ([x, y]) => [
    width / 2 + (x + 0.5 - result.width / 2) * scale * flip,
    height / 2 + (y + 0.5 - result.height / 2) * scale,
  ];
  for (const face of result.faces) {
    const [left, top, faceWidth] = face.box;
    const colour = face.id === shownId ? colours.accent : colours.text;
    const points = face.landmarks.map((point) => point && place(point));
    drawLandmarks(pen, points, faceWidth * scale, colour);
    if (face.gaze) drawGaze(pen, face, place);
    if (result.faces.length > 1) drawLabel(pen, `Face ${face.id}`, place([left + faceWidth / 2, top]), colour);
  }
}

function drawLandmarks(pen, points, faceWidth, colour) {
  pen.beginPath();
  for (const [first, last, closed] of points.length >= 68 ? CONTOURS : []) {
    points
      .slice(first, last + 1)
      .filter(Boolean)
      .forEach((point, index) => (index ? pen.lineTo(...point) : pen.moveTo(...point)));
    if (closed) pen.closePath();
  }
  Object.assign(pen, { strokeStyle: `${colour}90`, lineWidth: 1 }).stroke();

  const radius = Math.min(Math.max(faceWidth / 120, 0.8), 2.4);
  pen.fillStyle = colour;
  for (const [x, y] of points.filter(Boolean)) {
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.fill();
  }
}

/** A line from each pupil, as the camera sees it: a look into the camera is a dot. */
function drawGaze(pen, { gaze, box, landmarks }, place) {
  const [yaw, pitch] = [gaze.yaw, gaze.pitch].map((degrees) => (degrees * Math.PI) / 180);
  const length = GAZE_LENGTH * box[2];
  const pupils = PUPILS[landmarks.length]?.map((index) => landmarks[index]).filter(Boolean) ?? [];
  pen.beginPath();
  for (const [x, y] of pupils) {
    pen.moveTo(...place([x, y]));
    pen.lineTo(...place([x + length * Math.sin(yaw) * Math.cos(pitch), y - length * Math.sin(pitch)]));
  }
  Object.assign(pen, { strokeStyle: colours.gaze, lineWidth: 2.5, lineCap: "round" }).stroke();
}

function drawLabel(pen, text, [x, top], colour) {
  const width = pen.measureText(text).width + 14;
  const y = Math.max(top - 18, 10);
  pen.beginPath();
  pen.roundRect(x - width / 2, y - 9, width, 18, 9);
  Object.assign(pen, { fillStyle: colour }).fill();
  Object.assign(pen, { fillStyle: colours.page, textAlign: "center" }).fillText(text, x, y);
}
