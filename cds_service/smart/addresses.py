"""The app's own addresses, as a browser sees them through any proxy."""

from urllib.parse import urlsplit

from flask import current_app, request, url_for

from cds_service.web.runtime import Runtime


def runtime() -> Runtime:
    current: Runtime = current_app.extensions["riskcards"]
    return current


def url_to(endpoint: str, **values: str) -> str:
    """The absolute URL of one of the app's routes, such as `url_to("app", launch_id=…)`."""
    path = url_for(f"smart.{endpoint}", **values)  # type: ignore[arg-type]
    return runtime().base_url() + path.removeprefix(request.script_root)


def path_to(endpoint: str, **values: str) -> str:
    return urlsplit(url_to(endpoint, **values))._replace(scheme="", netloc="").geturl()
