import io

import pytest

from tests.service import AF, PUBLIC_URL, app_with, signer, trusting

LISTED = "https://sandbox.example.org"
MB = 1024 * 1024


@pytest.fixture(scope="module")
def client():
    return app_with(cors_origins=[LISTED]).test_client()


@pytest.mark.parametrize("path", ["/cds-services", "/healthz", "/nowhere"])
@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "cds.example.org"},
        {"Host": "localhost.example.org"},
        {"Host": "127.0.0.1.example.org:8080"},
        {"Origin": "https://elsewhere.example.org"},
        {"Origin": "http://localhost:3000"},
        {"Origin": "null"},
        {"X-Forwarded-For": "127.0.0.1"},
        {"Forwarded": "proto=https"},
        {"Via": "1.1 proxy"},
    ],
    ids=str,
)
def test_with_no_issuers_every_route_refuses_outsiders(client, path, headers):
    response = client.get(path, headers=headers)
    assert (response.status_code, response.json["issue"][0]["code"]) == (403, "forbidden")


def test_with_no_issuers_a_remote_peer_is_refused_under_any_server(client):
    assert client.get("/healthz", environ_base={"REMOTE_ADDR": "192.0.2.1"}).status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "127.0.0.1:8080"},
        {"Host": "[::1]:8080"},
        {"Origin": "http://localhost"},
        {"Origin": "null", "Sec-Fetch-Site": "same-origin"},
        {"Origin": LISTED},
    ],
    ids=str,
)
def test_this_machine_its_own_pages_and_listed_origins_are_let_in(client, headers):
    assert client.get("/cds-services", headers=headers).status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Content-Type": "text/plain"},
        {},
        {"Content-Type": "application/json", "Content-Encoding": "gzip"},
    ],
)
def test_a_call_must_be_plain_json(client, headers):
    assert client.post(AF, data=b"{}", headers=headers).status_code == 415


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(("size", "status"), [(32 * MB, 400), (32 * MB + 1, 413), (40 * MB, 413)])
def test_a_body_over_32_mb_is_refused_without_being_read(client, chunked, size, status):
    body = io.BytesIO(b"x" * size)
    unsized = {"wsgi.input_terminated": True, "HTTP_TRANSFER_ENCODING": "chunked"}
    response = client.post(
        AF,
        input_stream=body,
        content_type="application/json",
        environ_overrides=unsized if chunked else {},
    )
    assert response.status_code == status
    assert body.tell() <= (33 * MB if chunked or status == 400 else 0)


def test_absurd_nesting_is_refused(client):
    body = b'{"prefetch": {"patient": ' + b"[" * MB
    assert client.post(AF, data=body, content_type="application/json").status_code == 400


def test_cors_is_for_listed_origins_and_covers_errors(tmp_path, monkeypatch):
    north = signer()
    client = app_with(issuers=[trusting(north, tmp_path)], cors_origins=[LISTED]).test_client()
    asking = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization, content-type",
    }

    def signed():
        return {"Origin": LISTED, "Authorization": f"Bearer {north.token(PUBLIC_URL + AF)}"}

    responses = [
        client.options(AF, headers={"Origin": LISTED, **asking}),
        client.post(AF, json={}, headers={"Origin": LISTED}),
        client.post(AF, json={}, headers=signed()),
    ]
    monkeypatch.setattr("cds_service.hooks.routes.answer", None)
    responses.append(client.post(AF, json={}, headers=signed()))
    assert [response.status_code for response in responses] == [200, 401, 400, 500]
    assert {response.headers["Access-Control-Allow-Origin"] for response in responses} == {LISTED}
    assert "authorization" in responses[0].headers["Access-Control-Allow-Headers"]
    for origin in f"{LISTED}.example.net", "https://sandboxxexample.org":
        response = client.options(AF, headers={"Origin": origin, **asking})
        assert "Access-Control-Allow-Origin" not in response.headers
