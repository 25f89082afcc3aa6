"""What an engineer should do about the probe's findings: settings to use, and problems to fix."""

import json
from collections.abc import Iterator

from cds_service.probe.findings import Findings
from cds_service.probe.trials import Verdict
from fhir_mapping.searches import OPTIONAL_TYPES


def settings(findings: Findings) -> Iterator[str]:
    """Lines of TOML, for those settings that should change."""
    site, fitted = findings.site, findings.fitted
    if fitted.unsupported_resources != site.unsupported_resources:
        yield "# These are not asked for, and count as empty. Confirm that the EHR keeps none."
        yield f"unsupported_resources = {json.dumps(sorted(fitted.unsupported_resources))}"
    if fitted.unsupported_parameters != site.unsupported_parameters:
        yield "# Searches then do without these, and no call spends time finding out."
        yield f"unsupported_parameters = {json.dumps(sorted(fitted.unsupported_parameters))}"
    if fitted.source.coded_observations != site.source.coded_observations:
        yield "# Some diagnoses are recorded as Observations."
        yield "coded_observations = true"
    if fitted.fetch_deadline != site.fetch_deadline:
        yield "# The slowest call, with room to spare. Check that the EHR waits this long."
        yield f"fetch_deadline = {fitted.fetch_deadline:g}"


def problems(findings: Findings) -> Iterator[str]:
    """Yields the problems that no setting would cure."""
    for kind, surveys in findings.surveys.items():
        if (failed := findings.failure(kind)) and kind not in findings.absent_types:
            cure = f" Grant a scope to read {kind}." if failed.status in (401, 403) else ""
            loss = " The advice goes on without it." if kind in OPTIONAL_TYPES else ""
            yield f"{kind} cannot be searched: {failed.failure}.{cure}{loss}"
        failures = {(q.search, a.failure) for s in surveys for q, a in s.searches if a.failure}
        for search, cause in sorted(failures):
            yield f"The {search} search failed: {cause}."
        for feature, verdict in findings.verdicts(kind).items():
            if verdict is Verdict.NO_ANSWER:
                yield f"A {kind} search that tried {feature} got no answer. Probe again."
        for cause in sorted({s.broad_failure for s in surveys if s.broad_failure}):
            yield f"Misses in {kind} could not all be looked for: {cause}."
    setting_will_cure = not findings.site.source.coded_observations
    for miss in findings.misses:
        if miss.resource_type != "Observation":
            yield f"A {miss.resource_type} ({miss.codes}) has no category or status we ask for."
        elif not (miss.is_diagnosis and setting_will_cure):
            yield (
                f"An Observation ({miss.codes}) is not found by its code. Add the code, or its "
                "panel's, to a file in code_files; see `riskcards terminology audit`."
            )
    for hook in findings.hooks:
        if not hook.is_complete:
            yield (
                f"{hook.service_id} could not read all that it needs for {hook.patient_id}. "
                "`riskcards assess --server` lists the gaps."
            )
