// A robot on the REST API, with nothing but Node 18 or later. It looks at a face, asks a question, and keeps its owner's
// neutral face in ./baseline.json for the next day. Pictures stand in for the camera, and printing for the motors:
//   ffmpeg -i examples/demo.mp4 frame-%04d.jpg
//   node examples/robot.mjs frame-*.jpg
// MIEN_URL names the service, and MIEN_TOKEN holds its token if it has one.

import { existsSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";

const { MIEN_URL = "http://127.0.0.1:8000", MIEN_TOKEN } = process.env;
const BASELINE = "baseline.json";
const FPS = 25;
const FIELD_OF_VIEW = Math.PI / 3; // the camera's, from left to right
const ATTEMPTS = 10;
const MAY_PASS = [429, 502, 503, 504];

/** Repeats the request while the service is busy or its reply is lost. A frame sent again with its `t` counts once. */
async function call(method, path, body) {
  const headers = MIEN_TOKEN ? { authorization: `Bearer ${MIEN_TOKEN}` } : {};
  for (let attempt = 1; ; attempt++) {
    let response, text;
    try {
      response = await fetch(`${MIEN_URL}/v1${path}`, { method, body, headers, signal: AbortSignal.timeout(5000) });
      text = await response.text();
    } catch (cause) {
      if (attempt === ATTEMPTS) throw new Error(`no answer from ${MIEN_URL}`, { cause });
      await sleep(100 * attempt);
      continue;
    }
    if (response.ok) return text && JSON.parse(text);
    if (attempt === ATTEMPTS || !MAY_PASS.includes(response.status)) {
      const fromMien = response.headers.get("content-type") === "application/problem+json";
      const { code, detail } = fromMien ? JSON.parse(text) : { detail: `the answer was ${response.status}` };
      throw Object.assign(new Error(detail), { code });
    }
    await sleep(1000 * (response.headers.get("retry-after") ?? 1));
  }
}

let session;

async function openSession() {
  const { id } = await call("POST", "/sessions", JSON.stringify({ landmarks: "none", states: false }));
  session = `/sessions/${id}`;
  if (existsSync(BASELINE)) await call("PUT", `${session}/baseline`, await readFile(BASELINE));
}

/** `t` is when the picture was taken, in seconds. With a real camera, that is `performance.now() / 1000`. */
async function see(picture, t) {
  const send = () => call("POST", `${session}/frames?t=${t}`, picture);
  return send().catch(async (error) => {
    if (!["no_such_session", "bad_snapshot"].includes(error.code)) throw error;
    await openSession(); // It expired, or the service was restarted. The face will be found afresh.
    return send();
  });
}

function turnToward({ box: [left, top, across, down] }, { width, height }) {
  const focalLength = width / 2 / Math.tan(FIELD_OF_VIEW / 2);
  const degrees = (pixels) => ((Math.atan(pixels / focalLength) * 180) / Math.PI).toFixed(1);
  console.log(`turn right ${degrees(left + across / 2 - width / 2)} up ${degrees(height / 2 - top - down / 2)}`);
}

/** "yes", "no", or null if the pictures end first. */
async function ask(question, paths) {
  let askedAt;
  for (const [index, path] of paths.entries()) {
    const result = await see(await readFile(path), index / FPS);
    if (result.faces.length) turnToward(result.faces[0], result);
    for (const { type, start } of result.events) {
      if (type === "face_found") {
        console.log(question);
        askedAt = result.t; // With a voice, when it has finished: people nod along while they listen.
      }
      const answer = { nod: "yes", shake: "no" }[type];
      if (answer && start >= askedAt) return answer;
    }
  }
  return null;
}

/** The service has it from a second after the face appears, until the face is lost. */
async function keepBaseline() {
  try {
    await writeFile(BASELINE, JSON.stringify(await call("GET", `${session}/baseline`)));
  } catch (error) {
    if (error.code !== "no_baseline") throw error;
  }
}

try {
  await openSession();
  const answer = await ask("Would you like some tea?", process.argv.slice(2));
  console.log(answer ? `You said ${answer}.` : "No answer.");
  await keepBaseline();
} catch (error) {
  console.error(`robot: ${error.message}`);
  process.exitCode = 1;
} finally {
  if (session) await call("DELETE", session).catch(() => {}); // It expires anyway.
}
