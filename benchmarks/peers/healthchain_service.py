"""A CHA2DS2-VASc service on HealthChain: the speed peer, and a foreign service for `fire`.

It does the least that gives a card: a bare loop over codes, with no dates, statuses of
diagnoses or evidence. Run it in an environment of its own:

    pip install healthchain==0.16.1
    python benchmarks/peers/healthchain_service.py PORT

HealthChain lists its services at /cds/cds-discovery, without prefetch templates. The service is
/cds/cds-services/cha2ds2-vasc, and it reads whatever keys it is sent.
"""

import sys
from datetime import date

from healthchain.fhir import prefetch_to_bundle
from healthchain.gateway import CDSHooksService, HealthChainAPI
from healthchain.models import CDSRequest, CDSResponse
from healthchain.models.responses.cdsresponse import Card, Source

ATRIAL_FIBRILLATION = {"49436004", "I48.91"}
POINTS = {"heart failure": 1, "hypertension": 1, "diabetes": 1, "stroke": 2, "vascular disease": 1}
FACTORS = {
    "84114007": "heart failure",
    "88805009": "heart failure",
    "38341003": "hypertension",
    "59621000": "hypertension",
    "44054006": "diabetes",
    "230690007": "stroke",
    "266257000": "stroke",
    "22298006": "vascular disease",
    "399211009": "vascular disease",
}
ANTICOAGULANTS = ("warfarin", "apixaban", "rivaroxaban", "edoxaban", "dabigatran")

cds = CDSHooksService()


@cds.hook("patient-view", id="cha2ds2-vasc", description="Stroke risk in atrial fibrillation")
def stroke_risk(request: CDSRequest) -> CDSResponse:
    patient, codes, treated = {}, set(), False
    for entry in prefetch_to_bundle(request.prefetch or {})["entry"]:
        resource = entry["resource"]
        if resource["resourceType"] == "Patient":
            patient = resource
        elif resource["resourceType"] == "Condition":
            codes.update(
                coding.get("code") for coding in resource.get("code", {}).get("coding", [])
            )
        elif resource["resourceType"] == "MedicationRequest" and resource["status"] == "active":
            for coding in resource.get("medicationCodeableConcept", {}).get("coding", []):
                treated |= any(name in coding.get("display", "").lower() for name in ANTICOAGULANTS)
    if ATRIAL_FIBRILLATION.isdisjoint(codes):
        return CDSResponse(cards=[])

    born, today = date.fromisoformat(patient["birthDate"]), date.today()
    age = today.year - born.year - ((today.month, today.day) < (born.month, born.day))
    female = patient.get("gender") == "female"
    score = sum(POINTS[factor] for factor in {FACTORS[code] for code in codes & FACTORS.keys()})
    score += (age >= 65) + (age >= 75) + female
    review = score - female >= 2 and not treated
    card = Card(
        summary=f"CHA2DS2-VASc {score}, {'on an' if treated else 'no'} anticoagulant",
        indicator="warning" if review else "info",
        source=Source(label="HealthChain peer"),
    )
    return CDSResponse(cards=[card])


app = HealthChainAPI(title="CHA2DS2-VASc")
app.register_service(cds)

if __name__ == "__main__":
    app.run(host="127.0.0.1", port=int(sys.argv[1]), log_level="warning")
