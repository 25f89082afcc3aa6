"""Every setting, with its default. docs/reference/settings.md describes them."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Literal, Self

from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationInfo, field_validator, model_validator

from cds_service.settings import SILENCE_DAYS
from cds_service.settings.smart import SmartSettings
from cds_service.settings.values import (
    BaseUrl,
    File,
    Origin,
    Percentage,
    Secret,
    Section,
    SecureUrl,
    Text,
    beside_settings,
    one_of,
)
from fhir_mapping.client.limits import Feature


def _guidelines() -> Collection[str]:
    from cds_service.advice.guidelines import GUIDELINES

    return GUIDELINES


def _findings() -> Collection[str]:
    from cds_service.advice.services import RULES

    return RULES


def _orders() -> Collection[str]:
    from cds_service.advice.services import ORDERS

    return ORDERS


def _services() -> Collection[str]:
    from cds_service.advice.services import SERVICES

    return SERVICES


def _prefetch_keys() -> Collection[str]:
    from cds_service.advice.services import SERVICES
    from cds_service.advice.site import Site
    from fhir_mapping.sources.templates import EARLIER_KEYS

    sites = Site(), Site(lean=True)
    keys = {key for site in sites for each in SERVICES.values() for key in each.prefetch(site)}
    return keys.union(EARLIER_KEYS)


def _resource_types() -> Collection[str]:
    from fhir_mapping.needs import RESOURCE_TYPES

    # Without these, "not kept" would read as "nothing wrong" or "not treated".
    return set(RESOURCE_TYPES) - {"Patient", "Condition", "MedicationRequest", "Medication"}


class OrderCode(Section):
    system: Text
    code: Text


class SiteSettings(Section):
    """What may differ between hospitals. None leaves the default of `Site`."""

    guideline: Annotated[str, one_of(_guidelines)] | None = None
    label: Literal["us", "eu"] | None = None
    copd_cut_point: Percentage | None = None
    townsend_file: File | None = None
    code_files: tuple[File, ...] = ()
    local_models: tuple[File, ...] = ()
    system_aliases: dict[Text, Text] = Field(default_factory=dict)
    order_codes: dict[Annotated[str, one_of(_orders)], OrderCode] = Field(default_factory=dict)
    prefetch_aliases: dict[Text, Annotated[str, one_of(_prefetch_keys)]] = Field(
        default_factory=dict
    )
    unsupported_resources: tuple[Annotated[str, one_of(_resource_types)], ...] = ()
    unsupported_parameters: tuple[Feature, ...] = ()
    coded_observations: bool | None = None
    lean: bool = False
    fhir_bases: tuple[BaseUrl, ...] = ()
    fetch_deadline: Annotated[float, Field(gt=0, le=60)] | None = None
    disabled_findings: tuple[Annotated[str, one_of(_findings)], ...] = ()
    disabled_services: tuple[Annotated[str, one_of(_services)], ...] = ()
    silent_mode: bool = False
    silence_days: dict[
        Annotated[str, one_of(SILENCE_DAYS.keys)], Annotated[float, Field(ge=0, le=3650)]
    ] = Field(default_factory=dict)

    @field_validator("silence_days", mode="before")
    @classmethod
    def _hyphenated(cls, days: object) -> object:
        """A variable's name cannot hold a hyphen."""
        if not isinstance(days, dict):
            return days
        return {str(reason).replace("_", "-"): period for reason, period in days.items()}


class Issuer(SiteSettings):
    """An EHR whose signed calls are trusted."""

    iss: Text
    tenant: Text | None = None
    jwks_file: File | None = None
    jwks_url: SecureUrl | None = None
    audiences: tuple[Text, ...] = ()

    @model_validator(mode="after")
    def _has_keys(self) -> Self:
        if not (self.jwks_file or self.jwks_url):
            raise ValueError("needs jwks_file or jwks_url, to check its signatures")
        return self


def _default_database() -> SecretStr:
    return SecretStr(f"sqlite:///{user_data_path('riskcards', appauthor=False) / 'riskcards.db'}")


class Settings(SiteSettings):
    """Built directly, it reads no file or variable; `load_settings` does that."""

    public_url: BaseUrl | None = None
    issuers: tuple[Issuer, ...] = ()
    cors_origins: tuple[Origin, ...] = ()
    smart: SmartSettings = SmartSettings()
    store: bool = True
    database_url: SecretStr = Field(default_factory=_default_database)
    secret_key: Secret | None = None
    retention_days: Annotated[int, Field(ge=1, le=36500)] = 400
    metrics_token: Secret | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    threads: Annotated[int, Field(ge=1, le=256)] = 64

    @property
    def is_local(self) -> bool:
        """Whether this is someone trying the app out on their own machine."""
        return not self.smart.servers and not self.public_url

    def of(self, issuer: Issuer) -> SiteSettings:
        """The top-level site settings, with each key that the issuer sets replaced whole."""
        own = issuer.model_fields_set
        return SiteSettings.model_construct(
            **{key: getattr(issuer if key in own else self, key) for key in _SITE_KEYS}
        )

    @field_validator("log_level", mode="before")
    @classmethod
    def _any_case(cls, level: object) -> object:
        return level.lower() if isinstance(level, str) else level

    @field_validator("database_url")
    @classmethod
    def _known_database(cls, url: SecretStr, info: ValidationInfo) -> SecretStr:
        scheme, _, rest = url.get_secret_value().partition("://")
        if scheme in ("postgres", "postgresql", "postgresql+psycopg"):
            return SecretStr(f"postgresql+psycopg://{rest}")
        if scheme == "sqlite" and rest.startswith("/") and rest not in ("/", "/:memory:"):
            return SecretStr(f"sqlite:///{beside_settings(Path(rest[1:]), info)}")
        raise ValueError("must be sqlite:///FILE or postgresql://USER:PASSWORD@HOST/DATABASE")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        mistakes = []
        if self.public_url and not self.issuers:
            mistakes.append("public_url: needs [[issuers]], or anyone could call the service")
        if self.public_url and self.public_url.endswith("/cds-services"):
            mistakes.append(
                "public_url: leave out /cds-services, or no token's audience will match"
            )
        if self.issuers and not self.public_url:
            mistakes.append("public_url: is needed with [[issuers]], to check a token's audience")
        sites = [self.of(issuer) for issuer in self.issuers]
        mistakes += [
            f"issuers[{number}].fhir_bases: list the FHIR servers that this issuer may name"
            for number, site in enumerate(sites, start=1)
            if not site.fhir_bases
        ]
        listed = Counter((issuer.iss, issuer.tenant) for issuer in self.issuers)
        mistakes += [
            f"issuers: {iss} is listed {times} times; give each entry its own tenant"
            for (iss, _), times in listed.items()
            if times > 1
        ]
        if not self.store and any(site.silent_mode for site in sites or [self]):
            mistakes.append("silent_mode: needs the store, or nothing would be shown or recorded")
        if self.smart.servers and not self.store:
            mistakes.append("smart.servers: needs the store, which holds each launch")
        if mistakes:
            raise ValueError("\n".join(mistakes))
        return self


_SITE_KEYS = tuple(SiteSettings.model_fields)
