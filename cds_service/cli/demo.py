"""riskcards demo"""

import os
import signal
import time
from threading import Thread
from typing import Annotated

import typer

from cds_service.cli.options import fail


def demo(
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="A free one by default.", show_default=False)
    ] = 0,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address.")
    ] = False,
) -> None:
    """Try the service in a browser, from a small EHR with fictional patients.

    It listens on loopback, ignores your settings and store, and keeps nothing
    once it is stopped. The patients' dates are moved to suit today. Each
    guideline is a separate hospital, with its own silences.

    You can drop a FHIR R4 Bundle or NDJSON file on the patient list, gzipped or
    not, of up to 32 MB unzipped and 50 patients. Its dates are left alone. A
    file that the EHR could not hold whole, such as one page of several, is
    refused, since what was left out would look absent.
    """
    # A signal is only noted, so that not even a second one can cut the tidying short.
    stops: list[int] = []
    for name in {"SIGINT", "SIGTERM", "SIGHUP"} & signal.Signals.__members__.keys():
        signal.signal(signal.Signals[name], lambda number, _: stops.append(number))
    os.environ.pop("PROMETHEUS_MULTIPROC_DIR", None)  # It would add to a real service's metrics.

    import logging.config
    import webbrowser

    from cds_service.demo.assembly import running_demo
    from cds_service.fire import FireError
    from cds_service.web.logs import log_config

    logging.config.dictConfig(log_config("error"))
    try:
        with running_demo(port) as running:
            typer.echo(f"The demo is at {running.url}/")
            typer.echo("Press Ctrl-C to stop it. Nothing is kept.", err=True)
            if not (no_browser or stops):
                # Some browsers do not return until they are closed.
                Thread(target=webbrowser.open, args=(f"{running.url}/",), daemon=True).start()
            while not stops:
                time.sleep(0.1)
    except FireError as error:
        fail(f"{error} Give another --port, or none to use a free one.")
