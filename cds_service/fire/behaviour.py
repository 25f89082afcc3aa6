"""How a FHIR server pages, sorts, refuses and takes its time."""

from dataclasses import dataclass, replace

from cds_service.fire.criteria import Parameters, SearchRefused, is_in_r4, whole_number
from cds_service.fire.records import FireError

_BUNDLE_PARAMETERS = ("_count", "_offset", "_include", "_total")


@dataclass(frozen=True)
class Behaviour:
    """The defaults describe an ordinary server. Vary one with `dataclasses.replace`."""

    request_seconds: float = 0.2
    resource_seconds: float = 0.001
    page: int = 50
    largest_page: int = 200
    newest_first: bool = False
    """The order of a search that has no `_sort`, or whose `_sort` is ignored."""
    refuses: tuple[str, ...] = ()
    """Parameters that get a 400."""
    ignores: tuple[str, ...] = ()
    """Parameters that are dropped without a word."""
    lacks: tuple[str, ...] = ()
    """Resource types that get a 404."""
    needs_intent: bool = False
    needs_system: bool = False
    """Whether a code with no system matches nothing."""
    longest_query: int | None = None
    collapses_slashes: bool = False
    """Whether an unencoded `//` in a query becomes `/`, as in SMART's reference launcher."""

    def instant(self) -> "Behaviour":
        """The same server with no delay, for tests."""
        return replace(self, request_seconds=0, resource_seconds=0)

    def seconds(self, resources: int) -> float:
        return self.request_seconds + self.resource_seconds * resources

    def received(self, kind: str, query: str) -> str:
        """The query string as the server sees it. Raises `SearchRefused`."""
        if kind in self.lacks:
            raise SearchRefused(f"This server does not hold {kind} resources", 404)
        is_own_link = "_offset=" in query
        if self.longest_query and len(query) > self.longest_query and not is_own_link:
            raise SearchRefused(f"The query is over {self.longest_query} characters", 414)
        return query.replace("//", "/") if self.collapses_slashes else query

    def obeyed(self, kind: str, parameters: Parameters) -> Parameters:
        """The search that the server runs when it is sent this one. Raises `SearchRefused`."""
        kept = [(name, value) for name, value in parameters if name not in self.ignores]
        for name, value in kept:
            if name in self.refuses:
                raise SearchRefused(f"The search parameter {name} is not supported")
            if name == "_sort":
                if not all(is_in_r4(kind, key.removeprefix("-")) for key in value.split(",")):
                    raise SearchRefused(f"{kind} cannot be ordered by _sort={value}")
            elif name not in _BUNDLE_PARAMETERS and not is_in_r4(kind, name):
                raise SearchRefused(f"{kind} has no search parameter {name}")
        if self.needs_intent and kind == "MedicationRequest" and "intent" not in dict(kept):
            raise SearchRefused("A MedicationRequest search needs intent", code="required")
        if self.needs_system:
            kept = [(n, _with_systems(v) if n.endswith("code") else v) for n, v in kept]
        return kept

    def page_size(self, parameters: Parameters) -> int:
        asked = dict(parameters).get("_count")
        return self.page if asked is None else min(whole_number("_count", asked), self.largest_page)


def _with_systems(tokens: str) -> str:
    return ",".join(token for token in tokens.split(",") if "|" in token)


SERVERS = {
    "ordinary": Behaviour(),
    "refuses-sort": Behaviour(refuses=("_sort",)),
    "ignores-sort": Behaviour(ignores=("_sort",)),
    "refuses-count": Behaviour(refuses=("_count",)),
    "ignores-count": Behaviour(ignores=("_count",)),
    "pages-by-10": Behaviour(page=10),
    "only-pages-by-10": Behaviour(page=10, largest_page=10),
    "demands-intent": Behaviour(needs_intent=True),
    "newest-first": Behaviour(newest_first=True, ignores=("_sort",)),
    "short-queries": Behaviour(longest_query=2_048),  # The default of IIS.
    "collapses-slashes": Behaviour(collapses_slashes=True),
    "lacks-types": Behaviour(
        lacks=("MedicationDispense", "MedicationAdministration", "Device", "ServiceRequest")
    ),
}


def behaviour(server: "str | Behaviour") -> Behaviour:
    """The behaviour itself, or the one with that name in `SERVERS`."""
    if isinstance(server, Behaviour):
        return server
    if server not in SERVERS:
        raise FireError(f"{server!r} is not a kind of server. Choose from {', '.join(SERVERS)}.")
    return SERVERS[server]
