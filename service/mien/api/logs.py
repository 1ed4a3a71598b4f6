"""One JSON object a line, on standard error. Never a URL, a header or a body: any of them may hold a secret."""

import faulthandler
import json
import logging
import logging.config
import os
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from mien.errors import MienError

_LOGGER = logging.getLogger("mien.api")


def log(message: str, **fields: object) -> None:
    _LOGGER.info(message, extra={"fields": fields})


def warn(message: str, **fields: object) -> None:
    _LOGGER.warning(message, extra={"fields": fields})


def log_fault() -> MienError:
    """Gives what the client is told of the exception that is being handled."""
    _LOGGER.exception("unexpected fault")
    return MienError("internal_error", "a fault in the service; its log has the cause")


def silence_decoders() -> None:
    """libjpeg and libpng print their own complaints, for every frame of some webcams. Python keeps the real stream."""
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    logging.config.dictConfig(CONFIG)
    faulthandler.enable()
    logging.captureWarnings(True)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "pid": record.process,
            "message": record.getMessage().strip(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line)


CONFIG: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": JsonFormatter}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": "INFO"},
    "loggers": {
        "python_multipart": {"level": "CRITICAL"},  # It quotes the body of a malformed form.
        "websockets": {"level": "WARNING"},  # It logs each opening and closing.
    },
}
