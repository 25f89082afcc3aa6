"""Card text from templates. Every value is escaped, for Markdown and for HTML."""

import re
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from fhir_mapping.text import printable

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
# Markup, and the starts of GitHub's bare links.
_INLINE = re.compile(r"[&<>\\`*_\[\]|~#@$:.](?:(?<![:.])|(?<=:)(?=//)|(?<=[wW]{3}\.))")
_OPENS_A_LIST = re.compile(r"(\d+(?=[.)](?: |$))|(?=[-+=]))")


def escape(value: object) -> str:
    text = _INLINE.sub(lambda m: _ENTITIES.get(m[0]) or f"\\{m[0]}", printable(str(value)).strip())
    if opening := _OPENS_A_LIST.match(text):
        return f"{opening[1]}\\{text[opening.end() :]}"
    return text


_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    finalize=escape,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals.clear()  # no card uses them, and each render would copy them


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values).strip()
