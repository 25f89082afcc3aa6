"""Times one edit on the app's page, over loopback HTTP.

An edit is a whole request: decrypting the kept record, assessing it with and without the edit,
and drawing the page. CPU time includes the client's, which is in the same process.
"""

import json
import re
import tempfile
import time
from statistics import median

import requests

from benchmarks.load_calls import AS_OF, PLACEHOLDER, bodies
from cds_service.app import create_app
from cds_service.demo.ehr import DemoEhr
from cds_service.demo.server import running
from cds_service.fire.server import serving
from cds_service.settings.schema import Settings

SIZES = (50, 490, 4900)
EDITS = 60


def resources_of(size):
    """The load test's untreated patient, every one of whose resources is kept as a fact."""
    prefetch = json.loads(bodies(size)["untreated"])["prefetch"]
    patient = prefetch.pop("patient")
    found = (entry for bundle in prefetch.values() for entry in (bundle or {}).get("entry", []))
    return [patient, *(entry["resource"] for entry in found)]


def timed_edits(ehr, url):
    with requests.Session() as session:
        page = session.get(ehr.launch_url(f"{url}/smart/launch", PLACEHOLDER.decode()))
        session.headers["X-CSRF-Token"] = re.search(r'csrf-token" content="(\w+)', page.text)[1]
        if "Gaps in the record" in page.text:
            raise SystemExit("The record was not read in full.")
        for n in range(EDITS):
            values = {"heart_failure": "yes", "systolic_bp": str(120 + n)}
            wall, cpu = time.perf_counter(), time.process_time()
            reply = session.post(f"{page.url}reassess", json={"values": values})
            yield time.perf_counter() - wall, time.process_time() - cpu
            if "CHA2DS2-VASc 4" not in reply.json()["said"]:
                raise SystemExit("The edit did not change the score.")


def main():
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings.model_validate({"database_url": f"sqlite:///{folder}/store.db"})
        app = create_app(settings, AS_OF)
        with running(DemoEhr()) as ehr, serving(app) as port:
            print("resources  median ms  median CPU ms")
            for size in SIZES:
                ehr.add(resources := resources_of(size))
                wall, cpu = zip(*timed_edits(ehr, f"http://127.0.0.1:{port}"), strict=True)
                print(f"{len(resources):9}  {median(wall) * 1e3:9.1f}  {median(cpu) * 1e3:13.1f}")
        app.extensions["riskcards"].close()


if __name__ == "__main__":
    main()
