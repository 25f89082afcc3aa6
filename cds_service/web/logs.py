"""JSON logs, one object a line, with no patient data or tokens.

An exception's message may quote a record, and a library's log arguments may hold a URL with a
patient's id. Neither is ever written.
"""

import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import msgspec

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_TRUSTED = ("cds_service.", "_granian")


def describe(error: BaseException) -> dict[str, object]:
    """What went wrong and where, without the message or any variable."""
    frames = traceback.walk_tb(error.__traceback__)
    stack = [f"{f.f_globals.get('__name__')}:{line} in {f.f_code.co_name}" for f, line in frames]
    return {"error": type(error).__name__, "stack": stack[-30:]}


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "message": record.getMessage() if record.name.startswith(_TRUSTED) else str(record.msg),
            "logger": record.name,
        }
        if current := request_id.get():
            line["request_id"] = current
        line.update(getattr(record, "fields", ()))
        if record.exc_info and record.exc_info[1]:
            line.update(describe(record.exc_info[1]))
        return msgspec.json.encode(line).decode()


def log_config(level: str) -> dict[str, Any]:
    """Returns the settings for `logging.config.dictConfig`."""
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"json": {"()": f"{__name__}.JsonFormatter"}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {"cds_service": {"level": level.upper()}},
    }
