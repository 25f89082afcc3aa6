"""Runs the app under granian."""

import gc
import logging.config
import multiprocessing
import os
import secrets
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Callable
from datetime import date
from functools import partial

from flask import Flask, Response
from granian.constants import Interfaces
from granian.log import LogLevels
from granian.server import Server
from pydantic import SecretStr

from cds_service.serving.gateway import Gateway
from cds_service.settings import SettingsError
from cds_service.settings.schema import Settings
from cds_service.web.guards import url_of
from cds_service.web.logs import log_config
from cds_service.web.runtime import start
from fhir_mapping.client.bases import is_loopback

AppFactory = Callable[[Settings, date | None], Flask]

_DRAIN_SECONDS = 10
_OPEN_FILES = 10_000
_REFUSED_UNREAD = frozenset({403, 408, 413})

log = logging.getLogger(__name__)


def serve(
    create_app: AppFactory,
    settings: Settings,
    host: str,
    port: int,
    workers: int,
    as_of: date | None,
) -> None:
    """Serves until SIGTERM or SIGINT. Raises `SettingsError`, or `OSError` for a bad address."""
    if not settings.issuers and not is_loopback(url_of(host)):
        raise SettingsError(
            f"--host {host} needs [[issuers]] in the settings: without them nobody is "
            "authenticated, so the service listens on loopback only."
        )
    address, port = _free_address(host, port)
    logs = log_config(settings.log_level)
    logging.config.dictConfig(logs)
    if not (settings.store or settings.secret_key):
        settings = settings.model_copy(update={"secret_key": SecretStr(secrets.token_hex(32))})
    start(settings, as_of).close()  # Find mistakes, and migrate, before any worker starts.
    server = Server(
        "riskcards",
        address=address,
        port=port,
        interface=Interfaces.ASGINL,
        websockets=False,
        workers=workers,
        respawn_failed_workers=True,
        workers_kill_timeout=_DRAIN_SECONDS,
        log_level=LogLevels.warning,
        log_dictconfig=logs,
    )
    discovery = f"{url_of(address)}:{port}/cds-services"
    log.info("starting", extra={"fields": {"url": discovery, "workers": workers}})
    if as_of:
        log.warning("every patient is assessed as of %s", as_of)
    with tempfile.TemporaryDirectory(prefix="riskcards-metrics-") as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        server.serve(target_loader=partial(_worker, create_app, settings, as_of), wrap_loader=False)
    log.info("stopped")


def _free_address(host: str, port: int) -> tuple[str, int]:
    """Checks that the port is free, since granian would silently share one that is in use."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.create_server((host, port), family=family) as probe:
        address, port = probe.getsockname()[:2]
    return address, port


def _worker(create_app: AppFactory, settings: Settings, as_of: date | None) -> Gateway:
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    _allow_many_sockets()
    app = create_app(settings, as_of)
    app.after_request(_announce_close)
    gc.freeze()  # so that no collection walks the code lists and the libraries again
    log.info("worker started", extra={"fields": {"pid": os.getpid()}})
    return Gateway(app, settings.threads)


def _allow_many_sockets() -> None:
    """Raises the limit on open files, as each call may fetch over a dozen sockets."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _OPEN_FILES:  # A negative number means no limit.
            allowed = _OPEN_FILES if hard < 0 else min(hard, _OPEN_FILES)
            resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))


def _announce_close(response: Response) -> Response:
    """Closes a connection whose body was not read, as granian may drop it without warning."""
    if response.status_code in _REFUSED_UNREAD:
        response.headers["Connection"] = "close"
    return response


def _stop_with_parent() -> None:
    """Stops this worker if its supervisor is killed, or it would keep the port for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
