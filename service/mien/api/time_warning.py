"""Tells a client that its time stamps look like milliseconds. It is no error, because a time-lapse looks the same."""

from mien.api import logs
from mien.api.messages import ResultWarning
from mien.tracking.clock import Clock

_LONG_STEPS = 2  # in a row. One alone is a pause.
_WARNING = ResultWarning(
    code="sparse_frames",
    detail="frames are too far apart to follow a gesture or a blink; t must be in seconds, not milliseconds",
)


def with_time_warning(result_json: str, clock: Clock) -> str:
    """Adds `warning` to the result of a frame that the client stamped, if its stamps are too far apart."""
    if clock.long_steps < _LONG_STEPS:
        return result_json
    if clock.long_steps == _LONG_STEPS:
        logs.warn(_WARNING.detail)
    return f'{result_json.removesuffix("}")},"warning":{_WARNING.model_dump_json()}}}'
