"""Cards' Markdown and hook calls, made ready for the demo's pages."""

import json

from markdown_it import MarkdownIt
from markupsafe import Markup

from cds_service.fire.records import Json

REDACTED = "[redacted]"
_LONGEST_JSON = 200_000
# An image would be a request to another site.
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")


def markdown(text: str) -> Markup:
    return Markup(_MARKDOWN.render(text))


def redacted(request: Json) -> Json:
    if "fhirAuthorization" not in request:
        return request
    grant = request["fhirAuthorization"] | {"access_token": REDACTED}
    return request | {"fhirAuthorization": grant}


def pretty(document: object) -> str:
    text = ""
    for piece in json.JSONEncoder(indent=2, ensure_ascii=False).iterencode(document):
        text += piece
        if len(text) > _LONGEST_JSON:
            return f"{text[:_LONGEST_JSON]}\n… cut here, at {_LONGEST_JSON:,} characters"
    return text
