"""The usual way to write a CDS service in Python: Flask, with each resource through fhir.resources.

    python -m benchmarks.peers.flask_service PORT

It is served as riskcards is, by granian, and does no more than count a few codes.
"""

import sys

from fhir.resources.R4B import get_fhir_model_class
from flask import Flask, request
from granian.constants import Interfaces
from granian.server import Server

ATRIAL_FIBRILLATION = {"49436004", "I48.91"}
FACTORS = {"38341003", "I10", "44054006", "E11.9", "84114007", "I50.9"}

app = Flask(__name__)


@app.post("/cds-services/stroke-risk")
def stroke_risk():
    codes = set()
    for value in request.get_json()["prefetch"].values():
        parsed = get_fhir_model_class(value["resourceType"]).model_validate(value)
        for entry in getattr(parsed, "entry", None) or ():
            if entry.resource.get_resource_type() == "Condition":
                codes.update(coding.code for coding in entry.resource.code.coding)
    if ATRIAL_FIBRILLATION.isdisjoint(codes):
        return {"cards": []}
    summary = f"Atrial fibrillation with {len(codes & FACTORS)} risk factors"
    return {"cards": [{"summary": summary, "indicator": "info", "source": {"label": "Flask peer"}}]}


if __name__ == "__main__":
    Server(
        "benchmarks.peers.flask_service:app",
        address="127.0.0.1",
        port=int(sys.argv[1]),
        interface=Interfaces.WSGI,
        blocking_threads=4,
        log_enabled=False,
    ).serve()
