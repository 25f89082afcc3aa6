"""A CDS client, over HTTP or straight into a WSGI app."""

import time
from collections.abc import Sequence
from contextlib import ExitStack, nullcontext
from functools import cached_property
from secrets import token_urlsafe
from typing import Any, Self
from urllib.parse import quote

import msgspec
from werkzeug.test import Client

from cds_service.fire import calls
from cds_service.fire.behaviour import Behaviour, behaviour
from cds_service.fire.calls import Call
from cds_service.fire.checks import check_discovery, check_reply, is_callable
from cds_service.fire.ehr import Ehr, fires
from cds_service.fire.records import FireError, Json, at, parse
from cds_service.fire.request import CLIENT_ID, ORDER_HOOKS, as_chart, build_request
from cds_service.fire.rest import FhirServer
from fhir_mapping.client.bases import is_loopback
from fhir_mapping.client.signing import Signer
from fhir_mapping.client.transport import TransportError, exchange, read_body

_REPLY_MEGABYTES = 8
_SLOW_SECONDS = 0.5


class Harness:
    """An EHR that calls one CDS service: a URL, a WSGI app or a Flask test client.

    Close it, or use it in a `with`, to stop the FHIR server that a vendor's `ehr`, a `server`
    or a `fhir_port` starts. Without those it listens on no socket. `server` is a name in `SERVERS`
    or a `Behaviour`. It shapes the prefetch too, and `delay=False` makes it answer at once.
    """

    def __init__(
        self,
        target: Any,
        *,
        ehr: Ehr = "standard",
        server: str | Behaviour | None = None,
        delay: bool = True,
        signer: Signer | None = None,
        base_url: str = "http://localhost",
        discovery_url: str | None = None,
        prefetch: dict[str, str] | None = None,
        fhir_port: int | None = None,
        fhir_url: str | None = None,
        timeout: float = 10,
    ) -> None:
        self._closing = ExitStack()
        self._in_process: Client | None = None
        if isinstance(target, str):
            base_url = target
        else:
            self._in_process = target if isinstance(target, Client) else Client(target)
        self.url = base_url.rstrip("/").removesuffix("/cds-services") + "/cds-services"
        self.ehr, self.signer, self.timeout = ehr, signer, timeout
        self._discovery_url = discovery_url or self.url
        self._prefetch = prefetch or {}
        self._fhir_port, self._fhir_url = fhir_port, fhir_url
        self._behaviour = behaviour(server) if server else None
        if self._behaviour and not delay:
            self._behaviour = self._behaviour.instant()
        self._needs_server = ehr != "standard" or server is not None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closing.close()

    @cached_property
    def discovery(self) -> Call:
        """The discovery request, with any problems in its answer."""
        call = Call("discovery", "", {})
        if self._exchange(call, self._discovery_url, None):
            call.problems += check_discovery(call.reply)
        return call

    @property
    def services(self) -> list[Json]:
        if self.discovery.status != 200 or self.discovery.reply is None:
            raise FireError(f"Discovery at {self._discovery_url}: {self.discovery.problems[0]}")
        return list(filter(is_callable, at(self.discovery.reply, "services")))

    def select(
        self, ids: Sequence[str] = (), hook: str | None = None, orders: bool = False
    ) -> list[Json]:
        """The services that are called on opening a chart or, with `orders`, on ordering."""
        hooks = (hook,) if hook else ORDER_HOOKS if orders else ("patient-view",)
        chosen = [s for s in self.services if s["hook"] in hooks and (not ids or s["id"] in ids)]
        missing = sorted(set(ids) - {service["id"] for service in chosen})
        if missing or not chosen:
            offered = ", ".join(f"{s['id']} ({s['hook']})" for s in self.services) or "nothing"
            wanted = f"{' or '.join(hooks)} service {', '.join(missing)}".rstrip()
            raise FireError(f"There is no {wanted}. Discovery lists {offered}.")
        if not fires(self.ehr, hooks[0]):
            raise FireError(f"The {self.ehr} EHR does not fire {hooks[0]}.")
        return chosen

    def fire(
        self,
        service: str | Json,
        records: Any,
        *,
        hook: str | None = None,
        expect: str | None = None,
        **context: Any,
    ) -> Call:
        """Call one service, by id or discovery entry. `context` goes to `build_request`."""
        if isinstance(service, str):
            service = self.select([service], hook, context.get("draft_orders") is not None)[0]
        service = {**service, "prefetch": (service.get("prefetch") or {}) | self._prefetch}
        chart, token = as_chart(records, self.ehr, self._behaviour), token_urlsafe()
        call = Call(service["id"], service["hook"], {})
        server = None
        if "fhir_server" not in context:
            server = self._fhir_server
            base = server.url if server else self._fhir_url
            context |= {"fhir_server": base, "access_token": token}
            if not base and self._needs_server:
                call.notes.append("No fhirServer was sent: the service cannot reach this machine.")
        call.request = build_request(service, chart, notes=call.notes, **context)
        with server.opened(token, chart, call.fetches) if server else nullcontext():
            if self._exchange(call, self._service_url(call.service), call.request):
                call.problems += check_reply(call.reply, self.ehr)
        if call.status and call.seconds > _SLOW_SECONDS:
            call.notes.append("The spec asks for an answer in about 500 ms.")
        if expect:
            calls.expect([call], expect)
        return call

    def feedback(self, service: str, items: list[Json]) -> Call:
        """Send feedback items, as CDS Hooks defines them, about a service's cards."""
        call = Call(service, "feedback", {"feedback": items})
        self._exchange(call, f"{self._service_url(service)}/feedback", call.request, False)
        return call

    def _service_url(self, service: str) -> str:
        return f"{self.url}/{quote(service)}"

    @cached_property
    def _fhir_server(self) -> FhirServer | None:
        local = self._in_process or is_loopback(self.url)
        if self._fhir_port is None and not (self._needs_server and local):
            return None
        server = FhirServer(self._fhir_port or 0, self._fhir_url)
        return self._closing.enter_context(server.running())

    def _exchange(self, call: Call, url: str, body: Json | None, needs_json: bool = True) -> bool:
        """Fill in the call's answer. True if it is a JSON 200, ready to be checked."""
        headers = {"Accept": "application/json"}
        if body is not None:
            headers["Content-Type"] = "application/json"
        if self.signer:
            extra = {"sub": CLIENT_ID, "nbf": int(time.time())} if self.ehr == "epic" else {}
            headers["Authorization"] = f"Bearer {self.signer.token(url, **extra)}"
        data = None if body is None else msgspec.json.encode(body)
        started = time.perf_counter()
        try:
            call.status, content_type, content = self._send(url, headers, data)
        except TransportError as error:
            call.problems.append(f"No answer: {error}")
            return False
        finally:
            call.seconds = time.perf_counter() - started
        try:
            call.reply = parse(content)
        except ValueError as error:
            if call.status == 200 and needs_json:
                call.problems.append(f"The reply is not readable JSON: {error}")
                return False
        if not (call.status == 200 if needs_json else 200 <= call.status < 300):
            call.problems.append(self._refusal(call))
            return False
        if needs_json and "json" not in content_type.lower():
            call.problems.append(f"Content-Type is {content_type!r}, not application/json")
        return True

    def _refusal(self, call: Call) -> str:
        said = at(call.reply, "issue", "diagnostics") or at(call.reply, "issue", "details", "text")
        if call.status == 401:
            said = ["the service refused the JWT" if self.signer else "no JWT was sent"]
        elif not said and call.reply:
            said = [msgspec.json.encode(call.reply).decode()[:200]]
        return ": ".join([f"HTTP {call.status}", *map(str, said[:3])])

    def _send(
        self, url: str, headers: dict[str, str], data: bytes | None
    ) -> tuple[int, str, bytes]:
        method = "GET" if data is None else "POST"
        if self._in_process:
            local = self._in_process.open(
                url,
                method=method,
                headers=headers,
                data=data,
                environ_base={"REMOTE_ADDR": "127.0.0.1"},
            )
            return local.status_code, local.content_type or "", local.data
        with exchange(method, url, headers, time.monotonic() + self.timeout, data) as response:
            content = read_body(response, _REPLY_MEGABYTES)
        return response.status_code, response.headers.get("Content-Type", ""), content
