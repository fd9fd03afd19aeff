import pytest

from leangraph._ui import app, edits

ROUTES = [
    *(("GET", f"/api/{name}") for name in app._READS),
    *(("POST", f"/api/edit/{name}") for name in edits.EDITS),
    ("POST", "/api/graph"),
]
NEW = {"name": "cache", "type": "datastore"}


@pytest.fixture
def client(connect, shop):
    return connect(shop)


@pytest.mark.parametrize("header", [None, "Bearer", "Bearer wrong", "Bearer é".encode()])
def test_every_data_route_needs_the_key(client, header):
    del client.headers["Authorization"]
    for method, path in ROUTES:
        response = client.request(method, path, headers=header and {"Authorization": header})
        assert response.status_code == 401, path
        assert "printed link" in response.json()["error"]


def test_the_key_works_as_a_header_or_as_in_the_link(client):
    assert client.get("/api/graph").status_code == 200
    key = client.headers.pop("Authorization").removeprefix("Bearer ")
    assert len(client.get("/api/graph", params={"key": key}).json()["entities"]) == 3


def test_one_servers_key_does_not_open_another(client, connect, shop):
    assert client.get("/api/graph", headers=connect(shop).headers).status_code == 401


@pytest.mark.parametrize("host", ["example.test", "127.0.0.1.example.test", "localhost:1@a.test"])
def test_another_host_name_is_refused_even_with_the_key(client, host):
    for path in ("/", "/api/graph"):
        assert client.get(path, headers={"Host": host}).status_code == 403


@pytest.mark.parametrize("origin", ["https://example.test", "http://127.0.0.1:1", "null"])
def test_another_origin_cannot_write_even_with_the_key(client, shop, origin):
    response = client.post("/api/edit/create_entity", json=NEW, headers={"Origin": origin})
    assert response.status_code == 403
    assert shop.entity("cache") is None


def test_the_page_may_be_reached_as_localhost_through_a_tunnel(client, shop):
    headers = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert client.post("/api/edit/create_entity", json=NEW, headers=headers).status_code == 200


@pytest.mark.parametrize("path", ["/", "/main.js", "/api/graph", "/missing"])
def test_every_answer_has_a_strict_policy_and_is_not_cached(client, path):
    headers = client.get(path).headers
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert "unsafe" not in headers["Content-Security-Policy"]
    assert headers["Cache-Control"] == "no-store"


def test_the_page_itself_holds_no_key_and_no_data(client):
    key = client.headers.pop("Authorization").removeprefix("Bearer ")
    text = client.get("/").text
    assert "<canvas" in text
    assert key not in text
    assert "worker" not in text
