"""The kinds of value that settings take, each with its check."""

from collections.abc import Callable, Collection
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, SecretStr, ValidationInfo

from fhir_mapping.client.bases import is_loopback, is_within


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, hide_input_in_errors=True, allow_inf_nan=False
    )


def did_you_mean(word: str, known: Collection[str], prefix: str = "") -> str:
    close = get_close_matches(word, known, n=1)
    return f"; did you mean {prefix}{close[0]}?" if close else ""


def one_of(known: Callable[[], Collection[str]]) -> AfterValidator:
    """Returns a check of a choice. `known` is called late, so unset keys import nothing."""

    def check(value: str) -> str:
        if value not in known():
            raise ValueError(f"{value!r} is not one of {', '.join(sorted(known()))}")
        return value

    return AfterValidator(check)


def beside_settings(path: Path, info: ValidationInfo) -> Path:
    folder: Path = info.context or Path.cwd()
    try:
        return folder / path.expanduser()
    except RuntimeError:
        raise ValueError(f"there is no home folder {path.parts[0]}") from None


def _existing_file(path: Path) -> Path:
    try:
        if path.is_file():
            return path
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror}") from None
    raise ValueError(f"there is no file {path}")


def _web_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must be a URL that starts with https://")
    if parts.username is not None or parts.fragment or any(c.isspace() for c in url):
        raise ValueError("must have no user name, password, space or #fragment")
    return url


def _secure(url: str) -> str:
    if urlsplit(url).scheme != "https" and not is_loopback(url):
        raise ValueError(f"{url} must use https; http is for loopback only")
    return url


def _base(url: str) -> str:
    if "?" in url:
        raise ValueError("must have no ?query")
    return url.rstrip("/")


def _unambiguous(url: str) -> str:
    """Refuses a base that parsers could read in two ways, as no URL would lie within it."""
    if not is_within(url, url):
        raise ValueError("must have an ASCII host name, and no backslash or dot segment")
    return url


def _origin(url: str) -> str:
    parts = urlsplit(url)
    if parts.path or "*" in url:
        raise ValueError(f"{url} must be a scheme, host and port only, with no wildcard")
    return url.lower().removesuffix(":443" if parts.scheme == "https" else ":80")


def _secret(given: SecretStr) -> SecretStr:
    """Checks a secret, without the line break that one from a file ends in."""
    secret = given.get_secret_value().strip()
    if len(secret) < 32 or not (secret.isascii() and secret.isprintable()):
        raise ValueError(
            "must be at least 32 characters of ASCII; `openssl rand -hex 32` makes one"
        )
    return SecretStr(secret)


def _percentage(value: float) -> float:
    if not 1 <= value < 100:
        raise ValueError("is a percentage from 1 to under 100: write 7.5 for 7.5%")
    return value


Percentage = Annotated[float, AfterValidator(_percentage)]
Text = Annotated[str, Field(min_length=1)]
File = Annotated[Path, AfterValidator(beside_settings), AfterValidator(_existing_file)]
SecureUrl = Annotated[str, AfterValidator(_web_url), AfterValidator(_secure)]
BaseUrl = Annotated[SecureUrl, AfterValidator(_base), AfterValidator(_unambiguous)]
Origin = Annotated[str, AfterValidator(_web_url), AfterValidator(_base), AfterValidator(_origin)]
Secret = Annotated[SecretStr, AfterValidator(_secret)]
