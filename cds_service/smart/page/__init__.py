"""The patient's page: its views, and what they lay out."""

from cds_service.fire.records import Json, at


def display_name(patient: Json) -> str:
    """The name in use now, where there are several."""
    order = {"usual": 0, "official": 1, "old": 3, "maiden": 3}
    for name in sorted(
        at(patient, "name"), key=lambda n: order.get("".join(map(str, at(n, "use"))), 2)
    ):
        if parts := at(name, "given") + at(name, "family") or at(name, "text"):
            return " ".join(map(str, parts))
    return "Name not recorded"
