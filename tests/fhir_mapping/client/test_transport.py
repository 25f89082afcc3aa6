import datetime
import ipaddress
import socket
import ssl
import subprocess
import sys
import threading
import time

import pytest
import responses
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from fhir_mapping.client import transport
from tests.fhir_mapping.client.paging import PagingClient
from tests.servers import Reply, serve

ROUTES = {"/Patient/p1": Reply({"resourceType": "Patient"}, headers={"Set-Cookie": "session=a"})}


def failure(base, token=None, deadline=10):
    return PagingClient(base, token, deadline).fetch({"key": "Patient/p1"})["key"].failure


def test_calls_share_a_connection_but_no_credentials(tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login user password secret\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with serve(ROUTES) as server:
        assert (failure(server.url, "first"), failure(server.url)) == (None, None)
    assert server.connections == 1
    assert [r.headers["Authorization"] for r in server.received] == ["Bearer first", None]
    assert server.received[1].headers["Cookie"] is None


def test_a_forked_child_opens_its_own_connection():
    script = """
import os, sys
from fhir_mapping.client.rest import FhirClient
def read():
    FhirClient(sys.argv[1], None, 10).read("Patient/p1", [])
read()
if os.fork() == 0:
    read()
    os._exit(0)
os.wait()
read()
"""
    with serve(ROUTES) as server:
        subprocess.run([sys.executable, "-c", script, server.url], check=True, timeout=60)
    before, child, after = (request.client_port for request in server.received)
    assert before == after != child


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_server_that_never_accepts_holds_no_thread(scheme):
    # With a backlog of one, the first request gets no answer and later connects hang.
    with socket.create_server(("127.0.0.1", 0), backlog=0) as listener:
        client = PagingClient(f"{scheme}://127.0.0.1:{listener.getsockname()[1]}", None, 0.4)
        readings = [client.start("Patient/p1", []) for _ in range(12)]
        assert {reading.result(4).failure for reading in readings} == {"timed out"}


def test_a_stuck_name_lookup_does_not_hold_the_caller(monkeypatch):
    released = threading.Event()

    def stuck(*args, **kwargs):
        released.wait(10)
        raise socket.gaierror

    with serve() as server:
        monkeypatch.setattr(socket, "getaddrinfo", stuck)
        started = time.monotonic()
        assert failure(server.url, deadline=0.1) == "timed out"
        assert time.monotonic() - started < 5
        released.set()


@responses.activate
@pytest.mark.parametrize(
    ("host", "proxied"), [("ehr.example", True), ("inside.example", False), ("localhost", False)]
)
def test_proxy_variables_apply_beyond_this_machine(monkeypatch, host, proxied):
    monkeypatch.setenv("https_proxy", "http://proxy.example")
    monkeypatch.setenv("no_proxy", "inside.example")
    monkeypatch.setattr(transport, "_proxies", transport._proxies.__wrapped__)
    responses.get(f"https://{host}/Patient/p1", json={"resourceType": "Patient"})
    assert failure(f"https://{host}") is None
    assert ("https" in responses.calls[0].request.req_kwargs["proxies"]) == proxied


def test_a_closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        base = f"http://127.0.0.1:{unused.getsockname()[1]}"
        assert failure(base) == "the server could not be reached"


def self_signed(path, address):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(names, critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path.write_bytes(certificate.public_bytes(pem) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


@pytest.mark.parametrize(
    ("certified", "bundle", "expected"),
    [
        ("127.0.0.1", "server.pem", None),
        ("127.0.0.1", None, "the server's certificate is not trusted"),
        ("127.0.0.2", "server.pem", "the server's certificate is not trusted"),
        ("127.0.0.1", "missing.pem", "REQUESTS_CA_BUNDLE names no readable certificates"),
    ],
)
def test_certificates_are_verified(tmp_path, monkeypatch, certified, bundle, expected):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / bundle) if bundle else "")
    with serve(ROUTES, tls=self_signed(tmp_path / "server.pem", certified)) as server:
        assert failure(server.url, "token") == expected
    assert len(server.received) == (expected is None)
