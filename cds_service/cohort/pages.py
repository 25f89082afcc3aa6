"""Templates for reports that need no other file, script or network."""

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined


def templates(package: str) -> Environment:
    """Return a package's templates, which may include head.html for the shared style."""
    return Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("cds_service.cohort")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
