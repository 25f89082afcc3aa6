"""Templates for reports that need no other file, script or network."""

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined


def templates(package: str) -> Environment:
    """The package's own, which may include head.html for the policy and style of every report."""
    return Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("cds_service.cohort")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
