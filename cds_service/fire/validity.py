"""Whether a resource is valid FHIR R4."""

from collections.abc import Iterator
from typing import Any

from fhir.resources.R4B import get_fhir_model_class
from pydantic import ValidationError

from cds_service.fire.records import Json


def check_resource(resource: Json, path: str) -> list[str]:
    """Problems of structure, types and most top-level codes, each starting with `path`."""
    kind = resource.get("resourceType")
    try:
        model = get_fhir_model_class(str(kind))
    except (KeyError, ValueError):
        return [f"{path}.resourceType: {kind!r} is not a FHIR R4 resource type"]
    problems = list(_empties(resource, path))
    try:
        model.model_validate(resource)
    except ValidationError as error:
        for detail in error.errors():
            problems.append(f"{'.'.join([path, *map(str, detail['loc'])])}: {detail['msg']}")
    except (KeyError, ValueError, TypeError, AttributeError) as error:
        # The library lets these out for some shapes, such as a contained resource of unknown type.
        problems.append(f"{path}: is not valid FHIR R4 ({error})")
    # The library lists the codes of a required binding but does not enforce them.
    for field in model.model_fields.values():
        extra = field.json_schema_extra
        codes = extra.get("enum_values") if isinstance(extra, dict) else None
        value = resource.get(field.alias or "")
        if isinstance(codes, list) and isinstance(value, str) and not {value, "+"} & set(codes):
            problems.append(f"{path}.{field.alias}: {value!r} is not one of FHIR's codes for it")
    return problems


def _empties(node: Any, path: str) -> Iterator[str]:
    if node in (None, "", [], {}):
        yield f"{path}: is empty, and must be left out"
    elif isinstance(node, dict):
        for key, value in node.items():
            yield from _empties(value, f"{path}.{key}")
    elif isinstance(node, list):
        for index, item in enumerate(node):
            if item is not None:  # FHIR pads arrays of primitives with null.
                yield from _empties(item, f"{path}[{index}]")
