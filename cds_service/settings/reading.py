"""Reads the file and the variables, and words each mistake."""

import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import pydantic_settings
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from cds_service.settings import PREFIX, SettingsError
from cds_service.settings.schema import Settings
from cds_service.settings.values import did_you_mean

_CONFIG = f"{PREFIX}CONFIG"
# Kubernetes gives every pod these for each Service whose name starts with "riskcards".
_SERVICE_LINK = re.compile(r"_SERVICE_(HOST|PORT)|_PORT_\d+_(TCP|UDP)")
_PLAINER = {
    "missing": "is needed",
    "tuple_type": "must be a list, in [square brackets]",
    "dict_type": "must be a table",
    "model_type": "must be a table",
}


class _Variables(pydantic_settings.BaseSettings, Settings):
    model_config = pydantic_settings.SettingsConfigDict(
        env_prefix=PREFIX, env_nested_delimiter="__", env_ignore_empty=True
    )


def read(path: Path | None) -> Settings:
    if path is None and os.environ.get(_CONFIG):
        path = Path(os.environ[_CONFIG])
    values = _file(path) if path else {}
    mistakes = list(_misspelt_variables())
    try:
        variables = pydantic_settings.EnvSettingsSource(_Variables)()
    except pydantic_settings.SettingsError as error:
        key = str(error).split('"')[1]
        raise SettingsError(
            *mistakes, f'{PREFIX}{key.upper()}: a list or table is written as JSON, like ["a", "b"]'
        ) from None
    for key, value in variables.items():
        both_tables = isinstance(value, dict) and isinstance(values.get(key), dict)
        values[key] = values[key] | value if both_tables else value
    try:
        settings = Settings.model_validate(values, context=path and path.absolute().parent)
    except ValidationError as error:
        for details in error.errors():
            mistakes += _worded(details, variables).splitlines()
    if mistakes:
        raise SettingsError(*mistakes)
    return settings


def _file(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SettingsError(f"{path}: is not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{path}: is not valid TOML: {error}") from None


def _misspelt_variables() -> Iterator[str]:
    known = [_CONFIG, *(PREFIX + key.upper() for key in Settings.model_fields)]
    for name, value in sorted(os.environ.items()):
        stem = name.upper().partition("__")[0]
        if not stem.startswith(PREFIX) or stem in known:
            continue
        if not (_SERVICE_LINK.search(name) or value.startswith("tcp://")):
            keys = [each.removeprefix(PREFIX) for each in known]
            yield f"{name}: unknown variable{did_you_mean(stem.removeprefix(PREFIX), keys, PREFIX)}"


def _worded(error: ErrorDetails, variables: dict[str, Any]) -> str:
    place = [part for part in error["loc"] if part != "[key]"]
    message = _PLAINER.get(error["type"], error["msg"])
    message = message.removeprefix("Value error, ").replace("Input should", "must")
    if not place:
        return message
    key, known = str(place[-1]), _keys_at(place[:-1])
    if key in Settings.model_fields and key not in known:
        message = "belongs at the top of the file, above the first [section]"
    elif error["type"] == "extra_forbidden":
        message = "unknown key" + did_you_mean(key.lower(), known)
    where = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in place)[1:]
    if place[0] in variables:
        where += f" (from {PREFIX}{str(place[0]).upper()})"
    return f"{where}: {message}"


def _keys_at(place: list[int | str]) -> list[str]:
    section: type[BaseModel] | None = Settings
    for part in place:
        if section and part in section.model_fields:
            section = _section_in(section.model_fields[str(part)].annotation)
    return list(section.model_fields) if section else []


def _section_in(annotation: object) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_section_in, get_args(annotation))), None)
