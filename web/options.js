// Checks what the page passes in. The service checks its own options.

import { MienError } from "./errors.js";

export function checkNumber(name, value, least, most) {
  if (typeof value !== "number" || !(value >= least && value <= most)) {
    throw new MienError("bad_option", `${name}: should be a number from ${least} to ${most}`);
  }
}

function checkRegion(region) {
  const isBox = Array.isArray(region) && region.length === 4 && region.every(Number.isFinite);
  if (!(isBox && region[2] > 0 && region[3] > 0)) {
    throw new MienError("bad_option", "region: should be [x, y, width, height]");
  }
}

function streamAddress(url, options) {
  const address = URL.canParse(url, location.href) ? new URL(url, location.href) : null;
  // Without its scheme, "127.0.0.1:8000" would pass for a path on this site.
  if (url == null || /^[^/]+:\d+(\/|$)/.test(url) || !/^(http|ws)s?:$/.test(address?.protocol)) {
    throw new MienError("bad_option", "the service's address is a URL such as http://127.0.0.1:8000");
  }
  address.protocol = address.protocol.replace("http", "ws");
  address.pathname = address.pathname.replace(/(\/v1\/stream)?\/*$/, "/v1/stream");
  address.hash = "";
  for (const [name, value] of Object.entries(options)) {
    const isEmptyList = Array.isArray(value) && !value.length;
    if (value != null && !isEmptyList) address.searchParams.set(name, value);
  }
  return address;
}

/** A baseline comes as an object, or as the JSON text in which a page has stored it. */
export function parseBaseline(baseline) {
  let parsed, cause;
  try {
    parsed = typeof baseline === "string" ? JSON.parse(baseline) : baseline;
  } catch (error) {
    cause = error;
  }
  if (parsed?.format_version !== undefined) return parsed;
  throw new MienError("bad_baseline", "baseline: should be what calibrate() gave, or JSON.stringify of it", { cause });
}

export function parseOptions(url, options) {
  const { video, token, rules, baseline, keepBaseline, region, size, ...others } = options;
  const { fps = 30, quality = 0.7, focus = true, ...query } = others;
  if (video !== undefined && !(video instanceof HTMLVideoElement)) {
    throw new MienError("bad_option", "video: should be a <video> element");
  }
  if (token != null && !["string", "function"].includes(typeof token)) {
    throw new MienError("bad_option", "token: should be a string, or a function that gives one");
  }
  checkNumber("fps", fps, 1, 240);
  checkNumber("quality", quality, 0.1, 1);
  if (size !== undefined) checkNumber("size", size, 64, 8000);
  if (region) checkRegion(region);
  const isOneFace = Number(query.faces ?? 1) === 1;
  return {
    video: video ?? document.createElement("video"),
    address: streamAddress(url, query),
    token,
    rules,
    baseline: baseline ? parseBaseline(baseline) : null,
    keepBaseline: keepBaseline ?? isOneFace,
    frames: { region, fps, size, quality, focus: focus && isOneFace },
  };
}
