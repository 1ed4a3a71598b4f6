"""The OpenAPI and AsyncAPI documents. `python -m mien.api.spec openapi` writes them to that folder."""

import functools
import json
import sys
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple, get_args

from fastapi.routing import APIRoute
from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode

from mien.actions.baselines import Baseline
from mien.api import examples, messages, problems, routes, videos
from mien.errors import MienError
from mien.options import MAX_FACES, Options
from mien.results import EXTRA_FIELDS, FrameResult, Summary

Json = dict[str, Any]

_COMMANDS: tuple[type, ...] = get_args(messages.Command)
_REPLIES = (FrameResult, messages.ErrorReply, messages.BaselineReply, messages.PongReply)
_BINARY = {"type": "string", "format": "binary"}
_IMAGE_TYPES = ("image/jpeg", "image/png", "image/webp", "image/bmp", "image/x-portable-graymap")
# An operation lists one code for each HTTP status that it may answer with. That code is the status's example.
_ACCESS_ERRORS = ("unauthorized", "forbidden_origin")
_SESSION_ERRORS = ("no_such_session", "bad_snapshot", "store_unavailable")
_IMAGE_ERRORS = ("bad_image", "too_slow", "image_too_large")
_JSON_ERRORS = ("too_slow", "request_too_large")
_TIME = {
    "type": "number",
    "description": "The capture time in seconds, not milliseconds. It must rise. Without it, the time of arrival is "
    "used, so give it when you send frames by hand: 0, then 0.04, 0.08 and so on.",
}


class _Schemas(GenerateJsonSchema):
    def field_is_required(self, field: Any, total: bool) -> bool:
        """What the service sends has every field, also those with a default."""
        return self.mode == "serialization" or super().field_is_required(field, total)

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _schemas(sent: tuple[type, ...], received: tuple[type, ...]) -> Json:
    modes: dict[JsonSchemaMode, tuple[type, ...]] = {
        "validation": sent,
        "serialization": (*received, messages.ResultWarning),
    }
    inputs = [(kind, mode, TypeAdapter[Any](kind)) for mode, kinds in modes.items() for kind in kinds]
    _, found = TypeAdapter.json_schemas(inputs, ref_template="#/components/schemas/{model}", schema_generator=_Schemas)
    schemas: Json = found["$defs"]
    for name in schemas.keys() & examples.BY_SCHEMA.keys():
        schemas[name]["examples"] = [examples.BY_SCHEMA[name]]
    for name, extras in EXTRA_FIELDS.items():
        schemas[name]["required"] = [field for field in schemas[name]["required"] if field not in extras]
        for field, extra in extras.items():
            schemas[name]["properties"][field]["description"] = f"Only with `include={extra}`."
    schemas["FrameResult"]["properties"]["warning"] = _reference(messages.ResultWarning)
    faces = schemas["Options"]["properties"]["faces"]
    faces["anyOf"] = [{key: faces.pop(key) for key in ("type", "minimum", "maximum")}, {"const": "all"}]
    return schemas


def _reference(kind: type) -> Json:
    return {"$ref": f"#/components/schemas/{kind.__name__}"}


def _query_options(schemas: Json) -> Json:
    """A query string has no lists and no objects."""
    as_text = {
        "faces": f"1 to {MAX_FACES}, or all.",
        "region": "x,y,width,height in pixels: look only there.",
        "rules": "States in order of priority, with commas between; or rules as JSON.",
        "include": "More outputs, with commas between: blendshapes, landmarks_3d, sides.",
    }
    options: Json = schemas["Options"]["properties"]
    return options | {name: {"type": "string", "description": text} for name, text in as_text.items()}


def _query(name: str, schema: Json) -> Json:
    return {"name": name, "in": "query", "description": schema.get("description", ""), "schema": schema}


def _json_of(kind: type) -> Json:
    return {"application/json": {"schema": _reference(kind)}}


def _file_of(*media_types: str) -> Json:
    form = {"type": "object", "properties": {"file": _BINARY}, "required": ["file"], "additionalProperties": False}
    raw = {media_type: {"schema": _BINARY} for media_type in ("application/octet-stream", *media_types)}
    return {"required": True, "content": raw | {"multipart/form-data": {"schema": form}}}


class _Operation(NamedTuple):
    reply: Json | None = None
    errors: tuple[str, ...] = ()
    body: Json | None = None
    query: tuple[Json, ...] = ()


def _operations(schemas: Json) -> dict[str, _Operation]:
    options = tuple(_query(name, schema) for name, schema in _query_options(schemas).items())
    time = _query("t", _TIME) | {"example": 0}
    face = _query("face", {"type": "integer", "minimum": 0, "description": "Needed only if there are several faces."})
    result, image = _json_of(FrameResult), _file_of(*_IMAGE_TYPES)
    video = _file_of("video/mp4", "video/webm")
    lines: Json = {videos.TEXT_TYPE: {}, videos.MEDIA_TYPE: {}}  # /docs asks for the first.
    change = (*_JSON_ERRORS, *_SESSION_ERRORS, "no_such_face")
    return {
        "analyze_still": _Operation(result, (*_IMAGE_ERRORS, "at_capacity"), image, options),
        "analyze_video": _Operation(lines, ("bad_video", "too_slow", "video_too_large", "at_capacity"), video, options),
        "create_session": _Operation(
            _json_of(messages.CreatedSession),
            ("bad_option", *_JSON_ERRORS, "at_capacity"),
            {"content": _json_of(Options)},
        ),
        "send_frame": _Operation(
            result, (*_IMAGE_ERRORS, *_SESSION_ERRORS, "stale_time", "too_many_frames"), image, (time,)
        ),
        "summarise_session": _Operation(_json_of(Summary), _SESSION_ERRORS),
        "end_session": _Operation(None, ("no_such_session", "store_unavailable")),
        "calibrate": _Operation(None, ("bad_request", *change), {"content": _json_of(messages.Calibration)}),
        "reset_session": _Operation(None, (*_SESSION_ERRORS, "session_busy")),
        "get_baseline": _Operation(_json_of(Baseline), ("bad_option", *_SESSION_ERRORS, "no_baseline"), None, (face,)),
        "set_baseline": _Operation(
            None, ("bad_baseline", *change), {"required": True, "content": _json_of(Baseline)}, (face,)
        ),
        "issue_ticket": _Operation(_json_of(messages.Ticket), ("at_capacity",)),
        "check_health": _Operation(_json_of(messages.Probe)),
        "check_readiness": _Operation(_json_of(messages.Probe)),
        "get_metrics": _Operation({"text/plain": {"schema": {"type": "string"}}}),
    }


def _described(route: APIRoute, operation: _Operation) -> Json:
    protected, status = route.path.startswith(routes.PROTECTED_PATHS), HTTPStatus(route.status_code or 200)
    success = {"description": status.phrase} | ({"content": operation.reply} if operation.reply else {})
    errors = sorted(map(_error_response, (*operation.errors, *(_ACCESS_ERRORS if protected else ()))))
    session = [{"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}] * ("{id}" in route.path)
    return {
        "operationId": route.name,
        "summary": route.name.replace("_", " ").capitalize(),
        "description": route.description,
        "tags": ["Sessions" if "sessions" in route.path else "Analysis" if operation.body else "Operation"],
        "security": [{"token": []}, {}] if protected else [],
        "parameters": [*session, *operation.query],
        **({"requestBody": operation.body} if operation.body else {}),
        "responses": {str(status.value): success} | dict(errors),
    }


def _error_response(example_code: str) -> tuple[str, Json]:
    example = problems.document(MienError(example_code, examples.ERROR_DETAILS[example_code]))
    status = HTTPStatus(example.status)
    codes = ", ".join(f"`{code}`" for code in problems.CODES.get(status, ()))
    return str(status.value), {
        "description": codes or "The request is malformed; `code` says how.",
        "content": {problems.MEDIA_TYPE: {"schema": _reference(messages.Problem), "example": example.model_dump()}},
    }


def _info(description: str) -> Json:
    return {"title": "Mien", "version": "1", "description": description, "license": {"name": "MIT"}}


@functools.cache
def openapi() -> Json:
    replies = (FrameResult, Summary, messages.CreatedSession, messages.Ticket, messages.Probe, messages.Problem)
    schemas = _schemas((Options, messages.Calibration, Baseline), replies)
    operations = _operations(schemas)
    documented = {route.name: route for route in routes.router.routes if isinstance(route, APIRoute)}
    paths: dict[str, Json] = {}
    for name, operation in operations.items():
        route = documented[name]
        (method,) = route.methods or set()
        paths.setdefault(route.path, {})[method.lower()] = _described(route, operation)
    return {
        "openapi": "3.1.0",
        "info": _info(
            "Landmarks, action units, nods and shakes, and affective state from camera frames. "
            "The WebSocket at `/v1/stream` is described in [asyncapi.json](asyncapi.json)."
        ),
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


@functools.cache
def asyncapi() -> Json:
    schemas = _schemas((Options, *_COMMANDS), _REPLIES)
    mode = {"enum": ["live", "lossless"], "default": "live", "description": "The newest frame wins, or every frame."}
    frame = {
        "contentType": "application/octet-stream",
        "description": "One JPEG, PNG, WebP, BMP or PGM image. It may be preceded by 16 bytes, little-endian: "
        "`MIEN`, a uint32 frame id and a float64 capture time in seconds.",
        "payload": _BINARY,
    }
    texts = {
        kind.__name__: {"payload": _reference(kind), "examples": [{"payload": examples.BY_SCHEMA[kind.__name__]}]}
        for kind in (*_COMMANDS, *_REPLIES)
    }

    def operation(action: str, names: list[str]) -> Json:
        listed = [{"$ref": f"#/channels/stream/messages/{name}"} for name in names]
        return {"action": action, "channel": {"$ref": "#/channels/stream"}, "messages": listed}

    return {
        "asyncapi": "3.0.0",
        "info": _info("One session for each connection. Each frame that is processed gets exactly one reply."),
        "defaultContentType": "application/json",
        "servers": {"local": {"host": "127.0.0.1:8000", "protocol": "ws"}},
        "channels": {
            "stream": {
                "address": "/v1/stream",
                "description": "A refused stream gets an error and is closed: 1008, do not retry; 1013, try later.",
                "bindings": {
                    "ws": {"query": {"type": "object", "properties": _query_options(schemas) | {"mode": mode}}}
                },
                "messages": {"Frame": frame} | texts,
            }
        },
        "operations": {
            "receiveFramesAndCommands": operation("receive", ["Frame", *(kind.__name__ for kind in _COMMANDS)]),
            "sendReplies": operation("send", [kind.__name__ for kind in _REPLIES]),
        },
        "components": {"schemas": schemas},
    }


if __name__ == "__main__":
    for make in (openapi, asyncapi):
        Path(sys.argv[1], f"{make.__name__}.json").write_text(
            json.dumps(make(), indent=1) + "\n", "utf-8", newline="\n"
        )
