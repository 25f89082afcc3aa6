"""What an export asks for."""

from urllib.parse import quote

import msgspec

from fhir_mapping.client.manifest import NO_FILTER, Filter


class Request(msgspec.Struct, frozen=True):
    url: str
    types: tuple[str, ...]
    filter: Filter = NO_FILTER
    since: str | None = None
    patients: tuple[str, ...] = ()
    """If any are given, only these members of the Group are exported."""

    @property
    def is_partial(self) -> bool:
        """Whether it adds to an earlier export, rather than standing alone."""
        return bool(self.since or self.patients)

    @property
    def is_narrowed(self) -> bool:
        """Whether it uses a parameter that a server need not support, and that can be dropped."""
        return self.is_partial or bool(self.filter.queries)

    @property
    def identity(self) -> str:
        """An unfinished export is resumed only by a request with the same identity."""
        details = (self.filter.name if self.filter.queries else "", self.since, *self.patients)
        whole = f"{self.url}?_type={','.join(sorted(self.types))}"
        return " ".join([whole, *filter(None, details)])

    @property
    def address(self) -> str:
        """The URL for a GET. Oracle Health refuses a repeated `_type`."""
        others = "".join(f"&{name}={quote(value, safe='')}" for name, value in self._others())
        return f"{self.url}?_type={','.join(self.types)}{others}"

    @property
    def body(self) -> bytes:
        """The Parameters for a POST."""
        parameters: list[dict[str, object]] = [
            {"name": name, "valueInstant" if name == "_since" else "valueString": value}
            for name, value in (*(("_type", kind) for kind in self.types), *self._others())
        ]
        parameters += [
            {"name": "patient", "valueReference": {"reference": f"Patient/{key}"}}
            for key in self.patients
        ]
        return msgspec.json.encode({"resourceType": "Parameters", "parameter": parameters})

    def _others(self) -> list[tuple[str, str]]:
        # A filter would hide the correction of a result to a date or code that it leaves out.
        if self.since:
            return [("_since", self.since)]
        return [("_typeFilter", query) for query in self.filter.queries]
