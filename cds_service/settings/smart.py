"""The [smart] section: the EHRs that may launch the app."""

from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import Field, SecretStr, model_validator

from cds_service.settings.values import BaseUrl, File, Origin, Section, Text


class SmartServer(Section):
    """The app's registration with one EHR. With no secret or key it is a public client."""

    fhir_base: BaseUrl
    client_id: Text
    client_secret: SecretStr | None = None
    private_key_file: File | None = None
    key_id: Text | None = None
    scope_syntax: Literal["v1", "v2"] | None = None
    scope_context: Literal["patient", "user"] = "patient"
    save_assessments: bool = True
    tenant: Text | None = None

    @model_validator(mode="after")
    def _one_credential(self) -> Self:
        if self.client_secret and self.private_key_file:
            raise ValueError("takes client_secret or private_key_file, not both")
        if self.private_key_file:
            from fhir_mapping.client.signing import KeyFileError, read_private_key

            try:
                read_private_key(self.private_key_file, self.key_id)
            except KeyFileError as error:
                raise ValueError(str(error)) from None
        return self


class SmartSettings(Section):
    servers: tuple[SmartServer, ...] = ()
    frame_ancestors: tuple[Origin, ...] = ()
    session_minutes: Annotated[float, Field(gt=0, le=1440)] = 60

    @model_validator(mode="after")
    def _each_once(self) -> Self:
        for base, times in Counter(server.fhir_base for server in self.servers).items():
            if times > 1:
                raise ValueError(f"servers lists {base} {times} times")
        return self
