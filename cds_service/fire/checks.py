"""Checks of a discovery document and a reply against CDS Hooks 2.0. Each lists every problem."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from cds_service.fire.ehr import Ehr
from cds_service.fire.records import Json, at

_LONGEST_SUMMARY = 139

# A field is a type, a tuple of allowed words, the name of a shape, or a list of one of those.
# A star marks a required field. Unknown fields are allowed: later versions may add some.
_SHAPES: dict[str, Json] = {
    "discovery": {"services*": ["service"]},
    "service": {
        "hook*": str,
        "id*": str,
        "description*": str,
        "title": str,
        "prefetch": dict,
        "usageRequirements": str,
    },
    "reply": {"cards*": ["card"], "systemActions": ["system action"]},
    "card": {
        "summary*": str,
        "indicator*": ("info", "warning", "critical"),
        "source*": "source",
        "uuid": str,
        "detail": str,
        "suggestions": ["suggestion"],
        "selectionBehavior": ("at-most-one", "any"),
        "overrideReasons": ["override reason"],
        "links": ["link"],
    },
    "source": {"label*": str, "url": str, "icon": str, "topic": "coding"},
    "coding": {"system*": str, "code*": str, "display": str},
    "override reason": {"system*": str, "code*": str, "display*": str},
    "suggestion": {"label*": str, "uuid": str, "isRecommended": bool, "actions": ["action"]},
    "action": {
        "type*": ("create", "update", "delete"),
        "description*": str,
        "resource": dict,
        "resourceId": str,
    },
    "system action": {
        "type*": ("create", "update", "delete"),
        "description": str,
        "resource": dict,
        "resourceId": str,
    },
    "link": {
        "label*": str,
        "url*": str,
        "type*": ("absolute", "smart"),
        "appContext": str,
        "autolaunchable": bool,
    },
}
_CONTAINERS: dict[type, Any] = {str: dict, list: list, tuple: str}
_TYPE_NAMES = {str: "a string", bool: "true or false", dict: "an object", list: "an array"}


def check_discovery(document: Any) -> list[str]:
    """Returns what is wrong with a discovery document. An empty list is a pass."""
    problems = list(_check(document, "discovery", "discovery", "standard"))
    named = [f"{s['id']} for {s['hook']}" for s in at(document, "services") if is_callable(s)]
    return problems + [f"discovery: {name} is listed twice" for name in _repeated(named)]


def check_reply(reply: Any, ehr: Ehr = "standard") -> list[str]:
    """Returns what is wrong with a service's reply, under the spec and that EHR's own limits."""
    problems = list(_check(reply, "reply", "reply", ehr))
    for path in (("cards", "uuid"), ("cards", "suggestions", "uuid")):
        repeats = _repeated([str(uuid) for uuid in at(reply, *path)])
        problems += [f"{'.'.join(path)}: {uuid} is used twice" for uuid in repeats]
    return [problem.removeprefix("reply.") for problem in problems]


def is_callable(service: Any) -> bool:
    """Whether a discovery entry is sound enough to build a call from."""
    if not isinstance(service, dict) or not isinstance(service.get("prefetch") or {}, dict):
        return False
    texts = [service.get("id"), service.get("hook"), *(service.get("prefetch") or {}).values()]
    return all(isinstance(text, str) and text for text in texts)


def _repeated(values: list[str]) -> list[str]:
    return [value for value, count in Counter(values).items() if count > 1]


def _check(value: Any, shape: Any, path: str, ehr: Ehr) -> Iterator[str]:
    wanted = _CONTAINERS.get(type(shape), shape)
    if not isinstance(value, wanted):
        yield f"{path}: must be {_TYPE_NAMES[wanted]}"
    elif isinstance(shape, tuple) and value not in shape:
        yield f"{path}: {value!r} is not one of {', '.join(shape)}"
    elif isinstance(shape, list):
        for index, item in enumerate(value):
            yield from _check(item, shape[0], f"{path}[{index}]", ehr)
    elif isinstance(shape, str):
        sound = {}
        for marked, inner in {**_SHAPES[shape], "extension": dict}.items():
            name = marked.rstrip("*")
            if name not in value:
                if name != marked:
                    yield f"{path}.{name}: is required"
            elif value[name] in (None, "", [], {}) and name not in ("cards", "services"):
                advice = "is required" if name != marked else "must be left out"
                yield f"{path}.{name}: is empty, and {advice}"
            else:
                problems = list(_check(value[name], inner, f"{path}.{name}", ehr))
                yield from problems
                if not problems or type(value[name]) is type(inner) is list:
                    sound[name] = value[name]
        broken = [*_spec_rules(shape, sound, value), *_vendor_rules(shape, sound, ehr)]
        yield from (f"{path}.{problem}" for problem in broken)


def _spec_rules(shape: str, sound: Json, given: Json) -> Iterator[str]:
    """Rules beyond shape. `sound` holds the fields of `given` that have the right type."""
    for name in ("url", "icon"):
        if name in sound and not re.match(r"https?://[^\s/]\S*$", sound[name], re.IGNORECASE):
            yield f"{name}: must be an absolute http or https URL"
    if shape == "service":
        for key, template in sound.get("prefetch", {}).items():
            if not (isinstance(template, str) and template):
                yield f"prefetch.{key}: must be a FHIR query"
    elif shape == "card":
        if len(sound.get("summary", "")) > _LONGEST_SUMMARY:
            yield f"summary: has {len(sound['summary'])} characters, over {_LONGEST_SUMMARY}"
        if "suggestions" in sound and "selectionBehavior" not in given:
            yield "selectionBehavior: is required with suggestions"
        recommended = at(sound, "suggestions", "isRecommended").count(True)
        if sound.get("selectionBehavior") == "at-most-one" and recommended > 1:
            yield "suggestions: only one may be recommended under at-most-one"
    elif shape == "suggestion" and "actionSelectionBehavior" in given:
        yield "actionSelectionBehavior: must not be sent unless the client is known to support it"
    elif shape == "link" and "appContext" in sound and sound.get("type") == "absolute":
        yield "appContext: goes only on a smart link"
    elif shape.endswith("action") and "type" in sound:
        needed = "resourceId" if sound["type"] == "delete" else "resource"
        if needed not in given:
            yield f"{needed}: is required to {sound['type']}"
        if "resourceId" in sound and not re.fullmatch(r"[A-Z]\w+/[^/]+", sound["resourceId"]):
            yield "resourceId: must be a relative reference, such as MedicationRequest/123"
        if "resource" in sound:
            from cds_service.fire.validity import check_resource  # Slow to import.

            yield from check_resource(sound["resource"], "resource")
            if sound["type"] == "update" and "id" not in sound["resource"]:
                yield "resource.id: is required to update"


def _vendor_rules(shape: str, sound: Json, ehr: Ehr) -> Iterator[str]:
    if ehr == "oracle" and shape == "link" and "appContext" in sound:
        yield "appContext: Oracle Health does not pass it on"
    if ehr != "epic":
        return
    if sound.get("selectionBehavior") == "at-most-one":
        yield "selectionBehavior: Epic takes only any"
    if len(sound.get("actions", ())) > 1:
        yield "actions: Epic takes one action a suggestion"
    if shape == "action" and sound.get("type") == "update":
        yield "type: Epic takes only create and delete"
    if shape == "coding" and not re.fullmatch(r"[A-Za-z0-9]{0,100}", sound.get("code", "")):
        yield "code: Epic takes only letters and digits, 100 at most"
