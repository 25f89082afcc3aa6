"""run.json: what was read, with which settings, what came of it, and what was skipped."""

import platform
from collections.abc import Iterator, Mapping
from datetime import UTC, date, datetime
from importlib.metadata import version
from typing import Any

import msgspec

from cds_service.advice import RULES_VERSION
from cds_service.advice.guidelines import GUIDELINES
from cds_service.cohort.census import Census
from cds_service.cohort.pipeline import Cohort
from fhir_mapping.text import printable
from scores.catalogue import SCORES


def lines(
    cohort: Cohort,
    census: Census,
    as_of: date,
    notes: Mapping[str, Any],
    problems: list[str],
    skipped: int,
    files: list[str],
) -> Iterator[bytes]:
    """Yield the file in parts, since it may list as many skipped lines as the input has."""
    site = cohort.site
    scores = (*SCORES, *site.local_models)
    head = {
        "complete": not (problems or skipped),
        "problems": problems,
        "as_of": as_of,
        "finished": datetime.now(UTC).replace(microsecond=0),
        **notes,
        "files": files,
        "counts": {
            "resources": dict(sorted(cohort.counts.items())),
            "patients": census["patients",],
            "living_adults": census["adults",],
            "living_adults_with_af": census["af",],
            "patients_without_a_patient_resource": cohort.strays,
            "medications_not_found": cohort.unidentified_medications(),
            "patients_with_warnings": census["with caveats",],
            "skipped": skipped,
            "anticoagulation": _under(census, "anticoagulation"),
            "copd": _under(census, "copd"),
            "findings": _under(census, "finding"),
            "rows": _under(census, "rows"),
        },
        "first_ids_without_a_patient_resource": cohort.first_strays,
        "settings": {
            "guideline": site.guideline,
            "label": site.label or GUIDELINES[site.guideline].label,
            "copd_cut_point": site.copd_cut_point,
            "townsend_table": site.townsend is not None,
            "unsupported_resources": sorted(site.unsupported_resources),
            "disabled_findings": sorted(site.disabled_findings),
            "workers": cohort.workers.count,
        },
        "versions": {
            "riskcards": version("riskcards"),
            "rules": RULES_VERSION,
            "terminology": site.terminology.version,
            "scores": {score.id: score.version for score in scores},
            "python": platform.python_version(),
        },
    }
    yield msgspec.json.format(msgspec.json.encode(head)).removesuffix(b"\n}") + b',\n  "skipped": ['
    for number, each in enumerate(cohort.skipped()):
        entry = {"file": printable(each.path), "line": each.line or None, "cause": each.cause}
        yield (b",\n    " if number else b"\n    ") + msgspec.json.encode(entry)
    yield b"\n  ]\n}\n" if skipped else b"]\n}\n"


def _under(census: Census, heading: str) -> dict[str, int]:
    return dict(sorted((key[1], count) for key, count in census.items() if key[0] == heading))
