"""Plain words for a file that is not what its name says."""

import re

_START = rb"(?:\xef\xbb\xbf)?\s*"
_IN_ANY_FILE = {
    rb"\xff\xfe|\xfe\xff|[{\[]\0|\0[{\[]": "it is UTF-16. Save it as UTF-8",
    rb"\x1f\x8b": "it is gzipped. Add .gz to its name",
    rb"PK\x03\x04": "it is a ZIP archive. Unpack it first",
    _START + rb"<": "it is XML or HTML, not JSON",
    _START + rb"\[\s*[{\]]": "it is a JSON array. Use a Bundle, or NDJSON with a resource a line",
}
_IN_NDJSON = _IN_ANY_FILE | {
    _START + rb'\{ *\r?\n\s*"': "it is JSON over several lines. Name it .json",
    _START + rb"\{[^\r\n]*\}\r+\{": "its lines end in CR alone. Save it with LF or CRLF",
}
_IN_JSON = _IN_ANY_FILE | {
    _START + rb"\Z": "it is empty",
    _START + rb"\{[^\r\n]*\}\r?\n\s*\{": "it has a resource on each line. Name it .ndjson",
}


def wrong_format(data: bytes, ndjson: bool) -> str | None:
    """Says what a file really is, if not what its name says.

    `data` is the start of NDJSON, or the whole of a JSON file.
    """
    signs = _IN_NDJSON if ndjson else _IN_JSON
    return next((cause for sign, cause in signs.items() if re.match(sign, data)), None)
