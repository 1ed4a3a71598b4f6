// What the parts of the page share: elements, colours and canvases.

export const ANGLES = ["yaw", "pitch", "roll"];
export const STATE_COLOURS = {
  agreeing: "#4ade80",
  disagreeing: "#fb7185",
  concentrating: "#60a5fa",
  interested: "#fbbf24",
  thinking: "#c4a5fd",
  unsure: "#67e8f9",
  angry: "#fb923c",
};

const style = getComputedStyle(document.documentElement);
const FONT = `500 11px ${style.fontFamily}`;

export const colours = Object.fromEntries(
  ["page", "raised", "line", "text", "muted", "accent", "good", "bad", "gaze", ...ANGLES].map((name) => [
    name,
    style.getPropertyValue(`--${name}`),
  ]),
);

export const byId = (id) => document.getElementById(id);

export function element(tag, textContent) {
  return Object.assign(document.createElement(tag), { textContent });
}

export function words(name) {
  return name.replaceAll("_", " ");
}

export function capitalised(text) {
  return text.replace(/^./, (first) => first.toUpperCase());
}

/** A cleared context that counts in CSS pixels. */
export function surface(id) {
  const canvas = byId(id);
  const { clientWidth: width, clientHeight: height } = canvas;
  const [columns, rows] = [width, height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== columns || canvas.height !== rows) Object.assign(canvas, { width: columns, height: rows });
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  Object.assign(pen, { font: FONT, textBaseline: "middle", lineJoin: "round" });
  return { pen, width, height };
}
