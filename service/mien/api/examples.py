"""Examples for the OpenAPI and AsyncAPI documents, by the name of their schema. Landmarks and units are cut short."""

from typing import Any

_AT_REST = {"intensity": 0.0, "present": False, "phase": "neutral"}
_FACE = {
    "id": 0,
    "confidence": 0.997,
    "box": [166.1, 115.5, 147.4, 144.3],
    "landmarks": [[178.0, 128.31], [199.35, 115.69]],
    "pose": {"yaw": -0.58, "pitch": -2.16, "roll": 0.23},
    "position": {"x": 0, "y": -33, "z": 352},
    "eyes": {"left": 0.98, "right": 1.01},
    "gaze": {"yaw": 3.1, "pitch": -8.0},
    "visibility": {"brows": 1.0, "eyes": 1.0, "mouth": 1.0},
    "baseline": "learnt",
    "aus": {"AU04": _AT_REST, "AU12": {"intensity": 2.1, "present": True, "phase": "apex"}},
    "teeth": _AT_REST,
    "cues": ["nod", "lip_pull"],
    "state": {"label": "agreeing", "confidence": 0.96, "because": ["nod"]},
}
_BASELINE = {
    "format_version": 1,
    "model": "2f8f181a786a03c13193246b",
    "kind": "calibrated",
    "levels": {"AU04": 0.19, "AU12": -0.12},
    "pose": [-0.6, -5.9, 0.3],
    "same_camera": False,
}

# A detail for each code that a route may answer with.
ERROR_DETAILS = {
    "bad_image": "the image is cut off or damaged",
    "bad_video": "the file is not a video",
    "bad_option": "colour: no such option",
    "bad_request": "Invalid JSON: expected value at line 1 column 1",
    "bad_baseline": "this is not a baseline",
    "unauthorized": "send a valid token, as `Authorization: Bearer TOKEN`",
    "forbidden_origin": "this page's origin is not allowed; start the service with --allow-origin https://app.example",
    "no_such_session": "there is no such session: it has ended, or was idle for too long",
    "too_slow": "the body stalled, or came at under 10,000 bytes a second",
    "stale_time": "the frame's time, 1.96, is not after the last frame's, 2.0",
    "session_busy": "other requests keep changing this session; send one at a time",
    "no_such_face": "the session has no face 3",
    "no_baseline": "no baseline has been learnt yet: that takes a second of a face in view",
    "bad_snapshot": "the session was stored by another version of Mien; create a new one",
    "image_too_large": "the image has more than 67,108,864 bytes",
    "video_too_large": "the video has more than 1,073,741,824 bytes",
    "request_too_large": "the body has more than 262,144 bytes",
    "too_many_frames": "a session takes at most 1000 frames a second",
    "at_capacity": "the service has all the work that it can do in time",
    "store_unavailable": "the session store failed (TimeoutError)",
}
_CUT_OFF = {"code": "bad_image", "detail": ERROR_DETAILS["bad_image"]}

BY_SCHEMA: dict[str, Any] = {
    "Options": {"faces": 2, "landmarks": "23"},
    "Calibration": {"face": 0},
    "Baseline": _BASELINE,
    "FrameResult": {
        "type": "frame",
        "id": 49,
        "t": 1.96,
        "width": 480,
        "height": 360,
        "dropped": 0,
        "faces": [_FACE],
        "events": [{"type": "nod", "face": 0, "start": 1.52, "amplitude": 14.8}],
    },
    "Summary": {
        "frames": 350,
        "seconds": 13.96,
        "face_seconds": 13.96,
        "events": {"nod": 1, "shake": 0, "blink": 3, "face_found": 1},
        "states": {"agreeing": 1.96, "neutral": 12.0},
    },
    "CreatedSession": {"id": "kq3Zt0v8cJ1mUe5yXw7RbN2aHs9LdF4g", "idle_timeout": 300},
    "Ticket": {"ticket": "P6xYw1nB8sKd3uVq0TgZc5rJm7eHa2Lf", "expires_in": 60},
    "Problem": {"type": "about:blank", "title": "Bad Request", "status": 400, **_CUT_OFF},
    "AuthCommand": {"type": "auth", "token": "P6xYw1nB8sKd3uVq0TgZc5rJm7eHa2Lf"},
    "CalibrateCommand": {"type": "calibrate"},
    "BaselineCommand": {"type": "baseline", "baseline": _BASELINE},
    "RulesCommand": {"type": "rules", "rules": ["disagreeing", {"label": "smiling", "all": ["lip_pull"]}]},
    "ResetCommand": {"type": "reset"},
    "PingCommand": {"type": "ping"},
    "PongReply": {"type": "pong"},
    "BaselineReply": {"type": "baseline", "baseline": _BASELINE},
    "ErrorReply": {"type": "error", "id": 412, **_CUT_OFF},
}
