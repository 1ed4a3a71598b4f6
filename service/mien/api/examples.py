"""Examples for the OpenAPI and AsyncAPI documents, by the name of their schema. Landmarks and units are cut short."""

from typing import Any

_AT_REST = {"intensity": 0.0, "present": False, "phase": "neutral"}
_FACE = {
    "id": 0,
    "confidence": 0.997,
    "box": [166.1, 115.5, 147.4, 144.3],
    "landmarks": [[178.0, 128.31], [199.35, 115.69]],
    "pose": {"yaw": -0.58, "pitch": -2.16, "roll": 0.23},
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
_CUT_OFF = {"code": "bad_image", "detail": "the image is cut off or damaged"}

BY_SCHEMA: dict[str, Any] = {
    "Options": {"faces": 2, "landmarks": "23", "mirrored": True},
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
