/**
 * Streams a video to a Mien service, and resolves once the service has admitted the stream.
 *
 * @param url The service's address, such as `http://127.0.0.1:8000`. It may be relative to the page.
 */
export function connect(url: string | URL, options?: Options): Promise<Connection>;

export interface Options {
  /** What to read. If it has no source, or is left out, the camera is opened and played in it. */
  video?: HTMLVideoElement;
  /** A bearer token, or a function that fetches a fresh ticket for each connection, and throws if it cannot. */
  token?: string | (() => string | Promise<string>);
  /** From an earlier `calibrate()` or `baseline()`. It goes to the first face. */
  baseline?: Baseline;
  /** Frames a second, at most. Default: 30. */
  fps?: number;
  /** The longer side of a sent frame in pixels, at most. Default: 640. */
  size?: number;
  /** Of the JPEG, from 0.1 to 1. Default: 0.7. */
  quality?: number;
  /** With one face: scale frames to it, and send only its surroundings sharp. Default: true. */
  focus?: boolean;
  /** Only this part of the video is sent. */
  region?: Box;
  /** 1 to 32. Default: 1. */
  faces?: number | "all";
  tracker?: Open<"neural" | "tree" | "particles" | "aam">;
  landmarks?: 70 | 26 | 23 | "70" | "26" | "23" | "none";
  /** The video's pixels are flipped. A preview that is flipped with CSS is not. */
  mirrored?: boolean;
  smoothing?: boolean;
  /** 0 to 1, for gestures and cues. Default: 0.5. */
  sensitivity?: number;
  /** False removes states from results and events. */
  states?: boolean;
  /** Your own decision tree. */
  rules?: unknown;
}

export interface Connection {
  readonly video: HTMLVideoElement;
  readonly status: Status;
  /** The newest result; null before the first, and while there is no connection. */
  readonly result: FrameResult | null;

  /** Returns a function that removes the listener. */
  on<Type extends keyof Listeners>(type: Type, listener: Listeners[Type]): () => void;

  /**
   * Waits for a nod or a shake that starts after this call, by the face that is tracked now, or else the first to appear.
   * Null after `timeout` milliseconds (10,000 by default), or once that face is lost. Rejects if the connection dies.
   * While `status` is `reconnecting` it waits for the connection too, and rejects if that is not back by the timeout.
   */
  ask(options?: { timeout?: number; face?: number; signal?: AbortSignal }): Promise<"yes" | "no" | null>;

  /** Takes the next second as the neutral face. Rejects with the reason as `code` if that fails. */
  calibrate(options?: { face?: number }): Promise<Baseline>;

  /** The neutral face as it is known now, to keep for a later visit. */
  baseline(options?: { face?: number }): Promise<Baseline>;

  /** Ends the stream, and turns the camera off if `connect` turned it on. */
  close(): void;
}

export type Status = "open" | "reconnecting" | "closed";

type EventListeners = { [Type in keyof Events]: (event: Events[Type], result: FrameResult) => void };

export interface Listeners extends EventListeners {
  frame: (result: FrameResult) => void;
  status: (status: Status, cause?: MienError) => void;
  /** A frame or a reconnection was refused; or, if `status` is `closed`, the stream has ended for good. */
  error: (error: MienError) => void;
}

export class MienError extends Error {
  constructor(code: string, message: string, options?: { cause?: unknown });
  /** One of these, or one of the service's codes. */
  readonly code: Open<
    | "insecure_context"
    | "camera_denied"
    | "camera_busy"
    | "no_camera"
    | "bad_video"
    | "bad_option"
    | "no_ticket"
    | "disconnected"
    | "closed"
    | CalibrationFault
  >;
}

/** Seconds, degrees, and pixels of the video, whatever size the frame was sent at. */
export interface FrameResult {
  type: "frame";
  id: number;
  /** The capture time, on the clock of `performance.now() / 1000`. */
  t: number;
  width: number;
  height: number;
  dropped: number;
  faces: Face[];
  events: FaceEvent[];
}

export interface Face {
  id: number;
  confidence: number;
  box: Box;
  landmarks: ([x: number, y: number] | null)[] | null;
  pose: { yaw: number; pitch: number; roll: number };
  visibility: Record<"brows" | "eyes" | "mouth", number>;
  baseline: Open<"prior" | "learnt" | "calibrated">;
  /** By name, such as `AU12`. Null where it cannot be seen. */
  aus: Record<string, ActionUnit | null>;
  teeth: ActionUnit | null;
  cues: Cue[];
  state: { label: Label; confidence: number; because: Cue[] } | null;
}

export interface ActionUnit {
  /** 0 to 5. */
  intensity: number;
  present: boolean;
  phase: Open<"neutral" | "onset" | "apex" | "offset"> | null;
}

export interface Events {
  nod: { type: "nod"; face: number; start: number; amplitude: number };
  shake: { type: "shake"; face: number; start: number; amplitude: number };
  blink: { type: "blink"; face: number; start: number; duration: number };
  cue_start: { type: "cue_start"; face: number; cue: Cue; side: "left" | "right" | null };
  cue_end: { type: "cue_end"; face: number; cue: Cue; side: "left" | "right" | null };
  state: { type: "state"; face: number; label: Label; previous: Label };
  face_found: { type: "face_found"; face: number };
  face_lost: { type: "face_lost"; face: number };
  calibrated: { type: "calibrated"; face: number };
  calibration_failed: { type: "calibration_failed"; face: number | null; reason: CalibrationFault };
}

export type FaceEvent = Events[keyof Events];

export type Box = [x: number, y: number, width: number, height: number];

export type Cue = Open<
  | "nod"
  | "shake"
  | "tilt"
  | "turn"
  | "lip_pull"
  | "lip_pucker"
  | "mouth_open"
  | "brow_raise"
  | "brow_drop"
  | "teeth"
  | "tighten"
>;

export type Label = Open<
  "agreeing" | "disagreeing" | "concentrating" | "interested" | "thinking" | "unsure" | "angry" | "neutral"
>;

export type CalibrationFault = "no_face" | "head_moved" | "face_moved";

/** A JSON document. Store it whole. */
export interface Baseline {
  format_version: number;
  [field: string]: unknown;
}

/** The names known today. A newer service, or your own rules, may give others. */
export type Open<Known extends string> = Known | (string & {});
