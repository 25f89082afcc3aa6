"""Turns site settings into the `Site` that the engine takes."""

from functools import cache
from typing import Any

from cds_service.advice.site import Site
from cds_service.settings import SettingsError
from cds_service.settings.schema import SiteSettings
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.terminology.site import SiteFileError, load_terminology
from fhir_mapping.terminology.townsend import load_townsend


class SiteBuilder:
    """Sites from one builder share the maps and tables that they have in common."""

    def __init__(self) -> None:
        self._townsend = cache(load_townsend)
        self._terminology = cache(lambda files, aliases: load_terminology(files, dict(aliases)))

    def build(self, settings: SiteSettings) -> Site:
        chosen: dict[str, Any] = settings.model_dump(
            include={"guideline", "label", "copd_cut_point", "fetch_deadline"}, exclude_none=True
        )
        mistakes = []
        if settings.code_files or settings.system_aliases:
            aliases = tuple(settings.system_aliases.items())
            try:
                chosen["terminology"] = self._terminology(settings.code_files, aliases)
            except SiteFileError as error:
                mistakes.append(str(error))
        if settings.townsend_file:
            try:
                chosen["townsend"] = self._townsend(settings.townsend_file)
            except SiteFileError as error:
                mistakes.append(str(error))
        if settings.local_models:
            # Imported here, since only a site with models should wait for NumPy.
            from scores.local.saved_model import ModelError
            from scores.local.score import load_local_scores

            try:
                chosen["local_models"] = load_local_scores(
                    settings.local_models, lambda name: PREDICTORS[name].label
                )
            except ModelError as error:
                mistakes.append(str(error))
        if mistakes:
            raise SettingsError(*mistakes)
        return Site(
            order_codes={
                suggestion: (order.system, order.code)
                for suggestion, order in settings.order_codes.items()
            },
            prefetch_aliases=settings.prefetch_aliases,
            unsupported_resources=frozenset(settings.unsupported_resources),
            unsupported_parameters=frozenset(settings.unsupported_parameters),
            coded_observations=settings.coded_observations,
            lean=settings.lean,
            fhir_bases=settings.fhir_bases,
            disabled_findings=frozenset(settings.disabled_findings),
            **chosen,
        )
