import asyncio
import email.utils
import gzip
import os
import time
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from tests.support.loopback import HANG, LOSE_REPLY, Loopback, Response
from turnhooks.loop import submit
from turnkeep.errors import AccessDenied, Rejected, Unavailable, UsageError
from turnkeep.http import MAX_REPLY_BYTES, MAX_RETRY_AFTER, Service

PAGE = b"\n<!DOCTYPE html><html>Sign in</html>"


class Echo(Loopback):
    def handle(self, request):
        return Response({"got": request.json})


def service_at(url, **options):
    return Service("Shop", url, url_variable="SHOP_URL", key_variable="SHOP_KEY", **options)


@pytest.fixture
def server():
    with Echo() as server:
        yield server


@pytest.fixture
def service(server):
    service = service_at(server.url)
    yield service
    submit(service.close()).result()


@pytest.fixture
def send(service):
    return lambda *arguments, **options: submit(service.request(*arguments, **options)).result()


@pytest.mark.parametrize(
    ("status", "kind", "hint"),
    [
        (301, AccessDenied, "SHOP_URL"),
        (400, Rejected, ""),
        (401, AccessDenied, "SHOP_KEY"),
        (402, AccessDenied, "SHOP_KEY"),
        (403, AccessDenied, "SHOP_KEY"),
        (404, AccessDenied, "SHOP_URL"),
        (408, Unavailable, ""),
        (413, Rejected, ""),
        (422, Rejected, ""),
        (429, Unavailable, ""),
        (500, Unavailable, ""),
        (503, Unavailable, ""),
    ],
)
def test_each_status_is_sorted_without_quoting_the_body(server, send, status, kind, hint):
    server.fault = Response({"error": "my diagnosis"}, status, {"Location": f"{server.url}/next"})
    with pytest.raises(kind) as caught:
        send("POST", json={})
    assert type(caught.value) is kind
    assert hint in str(caught.value)
    assert "diagnosis" not in str(caught.value)
    assert len(server.requests) == 1


def test_an_accepted_status_is_returned(server, send):
    server.fault = Response({"error": "none such"}, 404)
    assert send("GET", accept=[404]).status == 404


@pytest.mark.parametrize("status", [200, 400, 403, 404])
def test_a_web_page_is_never_taken_for_an_answer(server, send, status):
    server.fault = Response(PAGE, status, {"Content-Type": "text/html"})
    with pytest.raises(AccessDenied, match="SHOP_URL") as caught:
        send("POST", json={}, accept=[404])
    assert caught.value.suspect == (status == 403)


def test_a_gateways_page_keeps_the_meaning_of_its_status(server, send):
    server.fault = Response(PAGE, 503, {"Retry-After": "7"})
    with pytest.raises(Unavailable) as caught:
        send("POST", json={})
    assert (type(caught.value), caught.value.retry_after) == (Unavailable, 7)


def test_retry_after_may_be_a_date():
    date = email.utils.formatdate(time.time() + 10 * MAX_RETRY_AFTER, usegmt=True)
    failure = service_at("http://127.0.0.1").failure(429, {"retry-after": date})
    assert failure.retry_after == MAX_RETRY_AFTER


@given(st.text() | st.floats().map(str) | st.integers().map("Mon, 4 Jan {} 10:00:00 GMT".format))
def test_any_retry_after_gives_a_bounded_wait(value):
    wait = service_at("http://127.0.0.1").failure(429, {"retry-after": value}).retry_after
    assert wait is None or 0 < wait <= MAX_RETRY_AFTER


def test_a_compressed_reply_is_unpacked(server, send):
    server.fault = Response(gzip.compress(b'{"a": 1}'), 200, {"Content-Encoding": "gzip"})
    assert send("GET").json() == {"a": 1}
    server.fault = Response(b"not gzip", 200, {"Content-Encoding": "gzip"})
    with pytest.raises(Unavailable, match="unpacked"):
        send("GET")


def test_a_compressed_bomb_is_refused_before_it_fills_memory(server, send):
    bomb = gzip.compress(bytes(8 * MAX_REPLY_BYTES))
    send("GET")
    server.fault = Response(bomb, 200, {"Content-Encoding": "gzip"})
    tracemalloc.start()
    try:
        with pytest.raises(Unavailable, match="over"):
            send("GET")
        assert tracemalloc.get_traced_memory()[1] < 4 * MAX_REPLY_BYTES
    finally:
        tracemalloc.stop()


def test_an_endless_reply_is_cut_off(server, send):
    server.faults.append(Response(iter(lambda: b" " * 1_000_000, None)))
    with pytest.raises(Unavailable, match="over"):
        send("GET")
    assert send("GET").status == 200


@pytest.mark.parametrize("body", [b"", b"{", b"[" * 100_000, b'{"count": "my diagnosis"}'], ids=len)
def test_a_malformed_reply_is_an_outage(server, send, body):
    class Answer(BaseModel):
        count: int

    server.fault = Response(body)
    with pytest.raises(Unavailable) as caught:
        send("GET").parse(Answer)
    assert "diagnosis" not in str(caught.value)


def test_a_silent_server_meets_the_deadline_and_the_next_request_works(server, send):
    server.fault = HANG
    with pytest.raises(Unavailable, match="did not answer"):
        send("GET", timeout=0.05)
    server.fault = None
    assert send("GET").status == 200


def test_a_stopped_server_names_the_variable():
    with Echo() as server:
        service = service_at(server.url)
    with pytest.raises(Unavailable, match="SHOP_URL"):
        submit(service.request("GET")).result()


def test_one_connection_serves_request_after_request_until_closed(server, service, send):
    send("GET")
    send("POST", json={})
    submit(service.close()).result()
    send("GET")
    first, second, third = (request.client_port for request in server.requests)
    assert first == second != third


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_opens_its_own_connection(server, send):
    send("GET")
    if not (child := os.fork()):
        try:
            send("GET", timeout=20)
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    send("GET")
    before, in_child, after = (request.client_port for request in server.requests)
    assert before == after != in_child


@pytest.mark.parametrize(("method", "repeatable"), [("GET", False), ("POST", True)])
def test_a_read_survives_a_kept_connection_being_closed(server, send, method, repeatable):
    send("GET")
    server.faults.append(LOSE_REPLY)
    assert send(method, repeatable=repeatable).status == 200


def test_a_write_is_never_sent_twice(server, send):
    send("GET")
    server.faults.append(LOSE_REPLY)
    with pytest.raises(Unavailable):
        send("POST", json={})
    assert len(server.requests) == 2


def test_a_new_connection_that_drops_is_not_tried_again(server, send):
    server.faults.append(LOSE_REPLY)
    with pytest.raises(Unavailable):
        send("GET")


def test_concurrent_requests_get_their_own_answers(service):
    async def many():
        return await asyncio.gather(*(service.request("POST", json=n) for n in range(150)))

    assert [reply.json()["got"] for reply in submit(many()).result()] == list(range(150))


def test_any_text_can_be_sent(send):
    assert send("POST", json='青岛 "\\ \ud83c 🍑').json()["got"] == '青岛 "\\ ? 🍑'


@pytest.mark.parametrize("path", ["/items/..", "/items/./x", "/items/%2E%2e/"])
def test_an_id_cannot_climb_out_of_its_path(server, send, path):
    with pytest.raises(Rejected):
        send("DELETE", path)
    assert not server.requests


@pytest.mark.parametrize("value", ["a\r\nX-Other: b", "clé", "key "])
def test_a_header_cannot_be_broken_out_of(server, send, value):
    with pytest.raises(UsageError, match="SHOP_KEY"):
        service_at(server.url, headers={"Authorization": value})
    with pytest.raises(Rejected):
        send("GET", headers={"X-Name": value})
    assert not server.requests


@pytest.mark.parametrize(
    "url",
    ["", "localhost:80", "ftp://localhost", "http://a:secret@localhost", "http://localhost:99999"],
)
def test_a_bad_url_is_refused_at_once(url):
    with pytest.raises(UsageError, match="SHOP_URL") as caught:
        service_at(url)
    assert "secret" not in str(caught.value)


def test_a_bad_proxy_setting_is_named(send, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "gopher://a:secret@127.0.0.1")
    with pytest.raises(Unavailable, match="HTTPS_PROXY") as caught:
        send("GET")
    assert "secret" not in str(caught.value)
