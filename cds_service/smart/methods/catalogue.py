"""Where a score's page is, and its inputs in words."""

from hashlib import sha256
from urllib.parse import quote

from cds_service.advice.edits import choice_label
from cds_service.advice.wording import named
from fhir_mapping.needs import leaves
from fhir_mapping.predictors import PREDICTORS
from scores.catalogue import BY_ID
from scores.model import Score


def fingerprint(score: Score) -> str:
    """Tells apart the local models of two sites that chose the same id."""
    declared = (score.name, score.version, score.population, score.c_statistic)
    return sha256(repr(declared).encode()).hexdigest()[:24]


def address(score: Score) -> str:
    path = f"/methods/{quote(score.id, safe='')}"
    return path if score.id in BY_ID else f"{path}?model={fingerprint(score)}"


def inputs(score: Score) -> list[tuple[str, str]]:
    """Each input's label, and what it is made of."""
    found = []
    for predictor in map(PREDICTORS.__getitem__, score.predictors.values()):
        kind = {
            "flag": "Yes or no",
            "number": f"In {predictor.unit}" if predictor.unit else "A number",
            "choice": f"One of: {'; '.join(map(choice_label, predictor.choices))}",
        }[predictor.kind]
        parts = [
            named(p) for p in leaves(predictor.parts) if PREDICTORS[p].label != predictor.label
        ]
        lead = "Or worked out from" if predictor.sources else "From"
        found.append((predictor.label, f"{kind}. {lead}: {'; '.join(parts)}" if parts else kind))
    return found
