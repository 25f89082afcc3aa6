"""Runs the probe over a site's test patients, and draws the settings from what it finds."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from math import ceil
from urllib.parse import quote

import msgspec

from cds_service.advice.services import SERVICES, Service
from cds_service.advice.site import Site
from cds_service.hooks.call import answer
from cds_service.probe.asking import EVERY_FEATURE, Answer, Asker
from cds_service.probe.survey import IGNORES_PATIENT, Miss, Survey, survey
from cds_service.probe.trials import Verdict
from cds_service.web.errors import CallError
from fhir_mapping.client.limits import Feature
from fhir_mapping.searches import SEARCHES
from fhir_mapping.sources.plan import Query
from fhir_mapping.sources.templates import PATIENT_TOKEN, keys_answered_by, search_of

ESSENTIAL_TYPES = ("Condition", "MedicationRequest", "Observation")
"""Taking one of these to be empty would hide what the advice turns on."""
LONGEST_DEADLINE_SECONDS = 60
_HEADROOM = 1.25
"""Our choice: a deadline should be this many times the slowest call that was seen."""
_TYPES_AT_ONCE = 4
_NOT_KEPT = (404, 501)


class ProbeError(Exception):
    """The probe cannot begin. The message names the cause."""


@dataclass(frozen=True)
class HookTime:
    """A call with no prefetch, which is the slowest kind."""

    patient_id: str
    service_id: str
    seconds: float
    is_complete: bool


@dataclass
class Findings:
    site: Site
    surveys: dict[str, list[Survey]] = field(default_factory=dict)
    """By resource type, one for each patient."""
    failed_templates: dict[str, str] = field(default_factory=dict)
    templates_tried: int = 0
    hooks: list[HookTime] = field(default_factory=list)

    def failure(self, kind: str) -> Survey | None:
        return next((each for each in self.surveys[kind] if each.failure), None)

    def verdicts(self, kind: str) -> dict[Feature, Verdict]:
        """The worst that any patient's data showed."""
        ranks, surveys = list(Verdict), self.surveys[kind]
        seen = {f: [s.verdicts[f] for s in surveys if f in s.verdicts] for f in Feature}
        return {feature: min(each, key=ranks.index) for feature, each in seen.items() if each}

    @property
    def misses(self) -> Counter[Miss]:
        return sum((s.misses for surveys in self.surveys.values() for s in surveys), Counter())

    @property
    def absent_types(self) -> frozenset[str]:
        """Those that the server does not keep, or cannot search by patient."""
        return frozenset(
            kind
            for kind, surveys in self.surveys.items()
            if kind not in ESSENTIAL_TYPES
            and all(s.status in _NOT_KEPT or s.failure == IGNORES_PATIENT for s in surveys)
        )

    @property
    def unusable_features(self) -> frozenset[Feature]:
        """The setting covers every type, so it spares a feature that is merely refused for some."""
        lacking = {f for surveys in self.surveys.values() for s in surveys for f in s.lacking}
        seen = {pair for kind in self.surveys for pair in self.verdicts(kind).items()}
        return frozenset(
            f for f in lacking if (f, Verdict.LOSES) in seen or (f, Verdict.WORKS) not in seen
        )

    @property
    def fitted(self) -> Site:
        """The site with the settings that this server calls for."""
        site = self.site
        has_coded = any(m.resource_type == "Observation" and m.is_diagnosis for m in self.misses)
        needed = max((hook.seconds * _HEADROOM for hook in self.hooks), default=0)
        return replace(
            site,
            unsupported_resources=site.unsupported_resources | self.absent_types,
            unsupported_parameters=site.unsupported_parameters | self.unusable_features,
            coded_observations=has_coded or site.coded_observations,
            fetch_deadline=max(
                site.fetch_deadline, min(ceil(needed * 10) / 10, LONGEST_DEADLINE_SECONDS)
            ),
        )


def probe(
    base: str, token: str | None, patient_ids: Sequence[str], site: Site, as_of: date
) -> Findings:
    """Tries each search, only reading. Raises `ProbeError` if a patient cannot be read."""
    askers = [Asker(base, token, each, site.terminology) for each in dict.fromkeys(patient_ids)]
    patients = list(map(_patient, askers))
    kinds = dict.fromkeys(search.resource_type for search in SEARCHES.values())
    wanted = [
        kind for kind in kinds if kind != "Patient" and kind not in site.unsupported_resources
    ]
    findings = Findings(site)
    services = [service for service in SERVICES.values() if not service.checks_orders]
    with ThreadPoolExecutor(_TYPES_AT_ONCE) as pool:
        for asker, patient in zip(askers, patients, strict=True):
            run = partial(survey, asker, patient=patient, source=site.source, as_of=as_of)
            for found in pool.map(run, wanted):
                findings.surveys.setdefault(found.resource_type, []).append(found)
        fitted = findings.fitted
        templates = {k: t for each in SERVICES.values() for k, t in each.prefetch(fitted).items()}
        findings.templates_tried = len(templates)
        failures = pool.map(partial(_template_failure, askers[0]), templates.items())
        findings.failed_templates = {k: f for k, f in zip(templates, failures, strict=True) if f}
    unhurried = replace(fitted, fetch_deadline=LONGEST_DEADLINE_SECONDS)
    findings.hooks = [hook for a in askers for hook in _hook_times(a, services, unhurried, as_of)]
    return findings


def _patient(asker: Asker) -> Answer:
    found = asker.ask(Query("patient"), EVERY_FEATURE)
    if not found.failure and found.found:
        return found
    cures = {
        401: " Put a current access token in FHIR_ACCESS_TOKEN.",
        403: " The token's scopes must allow reading this patient.",
        404: " Give the resource's id, not a record number, and check the base URL.",
    }
    cause = found.failure or "the reply held no Patient"
    cure = cures.get(found.status or 0, "")
    raise ProbeError(f"Cannot read Patient/{asker.patient_id}: {cause}.{cure}")


def _template_failure(asker: Asker, template: tuple[str, str]) -> str | None:
    key, query = template
    url = query.replace(PATIENT_TOKEN, quote(asker.patient_id, safe=""))
    return asker.read(search_of(keys_answered_by(key)[0]) or key, [url]).failure


def _hook_times(
    asker: Asker, services: Iterable[Service], site: Site, as_of: date
) -> Iterable[HookTime]:
    for service in services:
        request = {
            "hook": service.listing.hook,
            "context": {"patientId": asker.patient_id},
            "fhirServer": asker.base,
            "fhirAuthorization": {"access_token": asker.token} if asker.token else None,
        }
        started = time.monotonic()
        try:
            reply = answer(service, msgspec.json.encode(request), site, as_of, None)
            is_complete = not reply.has_gaps
        except CallError:
            is_complete = False
        yield HookTime(asker.patient_id, service.id, time.monotonic() - started, is_complete)
