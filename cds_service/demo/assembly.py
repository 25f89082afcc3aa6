"""Puts the real service and the demo's EHR together, on keys and a store that are thrown away."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory

from flask import Flask
from werkzeug.middleware.dispatcher import DispatcherMiddleware

from cds_service.app import create_app
from cds_service.demo.ehr import DemoEhr
from cds_service.demo.entrance import Entrance
from cds_service.demo.pages import pages_blueprint
from cds_service.demo.roster import SHOWS, demo_bundle
from cds_service.demo.server import ehr_app
from cds_service.demo.workstation import GUIDELINES, Workstation
from cds_service.fire import Harness, Signer, new_key
from cds_service.fire.server import serving
from cds_service.settings.schema import Settings

_HOOK_SECONDS = 30


@dataclass(frozen=True)
class Demo:
    url: str
    service_url: str
    ehr: DemoEhr
    """Its charts, and what is saved to it, are shared by every guideline's hospital."""


@contextmanager
def running_demo(port: int = 0) -> Iterator[Demo]:
    """Raises `FireError` if the port cannot be had."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="riskcards-demo-")))
        closing = stack.enter_context(ExitStack())  # The store closes after the port does.
        entrance = Entrance()
        port = stack.enter_context(serving(entrance, port))
        demo = Demo(_url("localhost", port), _url("127.0.0.1", port), DemoEhr())
        for patient_id in SHOWS:
            demo.ehr.add(demo_bundle(patient_id, date.today()))

        hospitals = {each: replace(demo.ehr, origin=f"{demo.url}/{each}") for each in GUIDELINES}
        signer = Signer(new_key(), demo.url)
        service = create_app(_settings(demo, hospitals, signer, folder))
        runtime = service.extensions["riskcards"]
        closing.callback(runtime.close)
        entrance.service.set_result(service)

        stations = {
            guideline: Workstation(
                ehr,
                Harness(
                    demo.service_url,
                    signer=replace(signer, tenant=guideline),
                    timeout=_HOOK_SECONDS,
                ),
                runtime.store.history,
                f"{demo.service_url}/smart/launch",
            )
            for guideline, ehr in hospitals.items()
        }
        pages = Flask(__name__)
        pages.register_blueprint(pages_blueprint(stations))
        servers = {f"/{guideline}": ehr_app(ehr) for guideline, ehr in hospitals.items()}
        entrance.ehr.set_result(DispatcherMiddleware(pages, dict(servers)))
        yield demo


def _url(host: str, port: int) -> str:
    return f"http://{host}:{port}".removesuffix(":80")


def _settings(demo: Demo, hospitals: dict[str, DemoEhr], signer: Signer, folder: Path) -> Settings:
    """Built directly, so that no file or variable of the user's has a say."""
    keys = folder / "jwks.json"
    keys.write_text(json.dumps(signer.jwks()), encoding="utf-8")
    trusted = {"iss": signer.issuer, "jwks_file": str(keys)}
    return Settings.model_validate(
        {
            "public_url": demo.service_url,
            "database_url": f"sqlite:///{folder / 'store.db'}",
            "secret_key": token_hex(32),
            "issuers": [
                {**trusted, "tenant": each, "guideline": each, "fhir_bases": [ehr.fhir_base]}
                for each, ehr in hospitals.items()
            ],
            "smart": {
                "servers": [
                    {"fhir_base": ehr.fhir_base, "client_id": ehr.client_id}
                    for ehr in hospitals.values()
                ]
            },
        }
    )
