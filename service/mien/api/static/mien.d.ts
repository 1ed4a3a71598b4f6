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
  /** From an earlier `calibrate()` or `baseline()`, or its JSON text. It goes to the first face. */
  baseline?: Baseline | string | null;
  /**
   * When the face is lost, give its baseline to the next face. Default: true if `faces` is 1.
   * Turn it off where people take turns at one camera.
   */
  keepBaseline?: boolean;
  /** Frames a second, at most. Default: 30. */
  fps?: number;
  /** The longer side of a sent frame in pixels, at most. Default: 1280. */
  size?: number;
  /** Of the JPEG, from 0.1 to 1. Default: 0.7. */
  quality?: number;
  /** With one face: send frames as small as it allows, and only its surroundings sharp. Default: true. */
  focus?: boolean;
  /** Only this part of the video is sent. Its edges are repeated over the rest of each frame. */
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
  /** Further outputs: a list, or names with commas between them. */
  include?: Open<"blendshapes" | "landmarks_3d" | "sides">[] | string;
  /** The camera's field of view across the video's longer side, in degrees. Default: 65. */
  fov?: number;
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
   * Rejects with `no_frames` if no frames are coming at the call, or at the timeout.
   */
  ask(options?: { timeout?: number; face?: number; signal?: AbortSignal }): Promise<"yes" | "no" | null>;

  /**
   * Takes the next second as the neutral face. Rejects with the reason as `code` if that fails: a `CalibrationFault`,
   * `no_frames`, or `timeout` after `timeout` milliseconds (10,000 by default).
   */
  calibrate(options?: { timeout?: number; face?: number; signal?: AbortSignal }): Promise<Baseline>;

  /** The neutral face as it is known now, to keep for a later visit. */
  baseline(options?: { face?: number }): Promise<Baseline>;

  /** Gives a baseline, or its JSON text, to the face in view, or else to the next face. */
  setBaseline(baseline: Baseline | string, options?: { face?: number }): Promise<void>;

  /** Ends the stream, and turns the camera off if `connect` turned it on. */
  close(): void;
}

/** `stalled`: no frames are coming, because the video is paused, the page hidden or the camera stuck. */
export type Status = "open" | "stalled" | "reconnecting" | "closed";

type EventListeners = { [Type in keyof Events]: (event: Events[Type], result: FrameResult) => void };

/** A cue's name hears its `cue_start`. */
type CueListeners = Record<Exclude<KnownCue, keyof Events>, EventListeners["cue_start"]>;

export interface Listeners extends EventListeners, CueListeners {
  frame: (result: FrameResult) => void;
  status: (status: Status, cause?: MienError) => void;
  /** A frame, a baseline or a reconnection was refused; or, if `status` is `closed`, the stream has ended for good. */
  error: (error: MienError) => void;
}

export class MienError extends Error {
  constructor(code: string, message: string, options?: { cause?: unknown });
  /** One of these, or one of the service's codes. */
  readonly code: Open<
    | "unsupported_browser"
    | "insecure_context"
    | "camera_denied"
    | "camera_busy"
    | "no_camera"
    | "bad_video"
    | "bad_option"
    | "no_ticket"
    | "no_frames"
    | "timeout"
    | "baseline_mismatch"
    | "message_too_large"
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
  /** The person's own sides. 0 is shut, 1 is their usual opening, and more is wide. */
  eyes: Record<Side, number | null> | null;
  /** With the signs of `pose`. Zero looks into the camera. Null while both eyes are shut or hidden. */
  gaze: { yaw: number; pitch: number } | null;
  /** Millimetres from the camera to midway between the pupils: x right, y down, z away. */
  position: { x: number; y: number; z: number } | null;
  /** With `include`: the 70 points, in the frame of `position`. */
  landmarks_3d?: [x: number, y: number, z: number][] | null;
  /** With `include`: ARKit's 52 shapes by name, such as `jawOpen`, from 0 to 1. */
  blendshapes?: Record<string, number | null> | null;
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
  /** With `sides` in `include`: each side's intensity, for the units that can be one-sided. */
  left?: number | null;
  right?: number | null;
}

export interface Events {
  nod: { type: "nod"; face: number; start: number; amplitude: number };
  shake: { type: "shake"; face: number; start: number; amplitude: number };
  blink: { type: "blink"; face: number; start: number; duration: number };
  cue_start: { type: "cue_start"; face: number; cue: Cue; side: Side | null };
  cue_end: { type: "cue_end"; face: number; cue: Cue; side: Side | null };
  state: { type: "state"; face: number; label: Label; previous: Label };
  face_found: { type: "face_found"; face: number };
  face_lost: { type: "face_lost"; face: number };
  calibrated: { type: "calibrated"; face: number };
  calibration_failed: { type: "calibration_failed"; face: number | null; reason: CalibrationFault };
}

export type FaceEvent = Events[keyof Events];

export type Side = "left" | "right";

export type Box = [x: number, y: number, width: number, height: number];

export type Cue = Open<KnownCue>;

type KnownCue =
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
  | "eyes_closed"
  | "wink"
  | "looking_away"
  | "speaking";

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
