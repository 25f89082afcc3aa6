"""The patient's page."""

import msgspec
from flask import render_template

from cds_service.fire.records import Json, at
from cds_service.smart.failures import Failure, LaunchError
from cds_service.smart.launch import Launch, launched


@launched
def patient_page(launch: Launch) -> str:
    fetched = launch.client().fetch({"patient": f"Patient/{launch.patient_id}"})["patient"]
    if fetched.failure:
        raise LaunchError(Failure.RECORD, f"Reading the Patient: {fetched.failure}")
    patient = msgspec.json.decode(fetched.pages[0])
    if (patient["resourceType"], patient.get("id")) != ("Patient", launch.patient_id):
        raise LaunchError(
            Failure.RECORD, "The EHR sent another resource than the Patient asked for"
        )
    return render_template(
        "smart/app.html", launch=launch, name=display_name(patient), born=patient.get("birthDate")
    )


def display_name(patient: Json) -> str:
    """The name in use now, where there are several."""
    order = {"usual": 0, "official": 1, "old": 3, "maiden": 3}
    for name in sorted(
        at(patient, "name"), key=lambda n: order.get("".join(map(str, at(n, "use"))), 2)
    ):
        if parts := at(name, "given") + at(name, "family") or at(name, "text"):
            return " ".join(map(str, parts))
    return "Name not recorded"
