"""riskcards serve"""

from typing import Annotated

import typer

from cds_service.cli.options import AsOf, Config, fail
from cds_service.settings import SettingsError, load_settings


def serve(
    host: Annotated[
        str, typer.Option(help="The address to listen on. Only loopback, until issuers are set.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8080,
    workers: Annotated[int, typer.Option(min=1, help="Processes; one a core is best.")] = 1,
    as_of: AsOf = None,
    config: Config = None,
) -> None:
    """Run the CDS Hooks service."""
    from cds_service.app import create_app
    from cds_service.serving import server

    try:
        server.serve(create_app, load_settings(config), host, port, workers, as_of)
    except SettingsError as error:
        fail(str(error))
    except OSError as error:
        fail(f"Cannot serve on {host}, port {port}: {error.strerror}")
