"""One port for two sites: the EHR as `localhost`, and the service as 127.0.0.1."""

from collections.abc import Iterable
from concurrent.futures import Future
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.exceptions import Forbidden, MisdirectedRequest
from werkzeug.utils import redirect
from werkzeug.wrappers import Request


class Entrance:
    """The sites' settings hold the port, so they are made once it is open. Requests wait."""

    def __init__(self) -> None:
        self.ehr: Future[WSGIApplication] = Future()
        self.service: Future[WSGIApplication] = Future()

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        return self._route(Request(environ))(environ, start_response)

    def _route(self, request: Request) -> WSGIApplication:
        name, colon, port = request.headers.get("Host", "").lower().partition(":")
        if name not in ("localhost", "127.0.0.1") or (colon and not port.isdecimal()):
            return MisdirectedRequest("The demo answers only as localhost or 127.0.0.1.")
        if name == "localhost":
            if _is_from_another_site(request):
                return Forbidden("The demo takes no requests from other web pages.")
            return self.ehr.result()
        if request.path == "/":
            return redirect(f"http://localhost{colon}{port}/")
        return self.service.result()


def _is_from_another_site(request: Request) -> bool:
    """Another site may link to a page, as the app does to sign in, and nothing more."""
    if request.origin not in (None, f"http://{request.host}"):
        return True
    if request.headers.get("Sec-Fetch-Site") in (None, "none", "same-origin"):
        return False
    return request.method != "GET" or request.headers.get("Sec-Fetch-Dest") != "document"
