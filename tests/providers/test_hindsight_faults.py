"""Hindsight's settings, and the faults that a real server cannot be made to show."""

import pytest

from tests.support.fake_hindsight import FakeHindsight, bank_of, is_retain
from tests.support.loopback import LOSE_REPLY, Response, eventually
from turnkeep import hindsight_memory
from turnkeep.errors import ForgetError, Rejected, UsageError

DOWN = Response({"detail": "overloaded"}, 503)


@pytest.fixture
def server():
    with FakeHindsight() as server:
        yield server


@pytest.fixture
def errors():
    return []


@pytest.fixture
def memory(server, errors):
    def on_error(error, phase):
        errors.append(error)

    with hindsight_memory(api_url=server.url, recall_timeout=60, on_error=on_error) as memory:
        yield memory
        server.fault = None


def on_retain(fault):
    return lambda request: fault if is_retain(request) else None


def queue_during_an_outage(memory, server, *texts):
    """Leaves the first text in a batch of its own, and the others waiting together."""
    server.fault = on_retain(DOWN)
    memory.retain(texts[0], user="ana")
    eventually(lambda: server.retains)
    for text in texts[1:]:
        memory.retain(text, user="ana")


def test_cloud_with_no_key_fails_at_construction(monkeypatch):
    monkeypatch.setenv("HINDSIGHT_API_KEY", "")
    with pytest.raises(UsageError, match="HINDSIGHT_API_KEY"):
        hindsight_memory()


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("api_url", "localhost:8888"),
        ("budget", "huge"),
        *(("bank_id", bank_id) for bank_id in ("a/b", "..", "_mine", " ", "a\n", "é" * 97)),
    ],
)
def test_a_bad_option_names_its_variable(server, option, value):
    with pytest.raises(UsageError, match=f"HINDSIGHT_{option.upper()}"):
        hindsight_memory(**{"api_url": server.url, option: value})


def test_a_bank_id_must_leave_room_for_the_user(server):
    with (
        hindsight_memory(api_url=server.url, bank_id="b" * 139) as memory,
        pytest.raises(UsageError, match="138 bytes"),
    ):
        memory.recall(user="ana")


@pytest.mark.parametrize(
    ("options", "bank", "authorization"),
    [
        ({}, "team", "Bearer from-env"),
        ({"api_key": "given", "bank_id": "mine"}, "mine", "Bearer given"),
        ({"api_key": None}, "team", None),
    ],
)
def test_an_argument_beats_the_environment(server, monkeypatch, options, bank, authorization):
    monkeypatch.setenv("HINDSIGHT_API_URL", server.url)
    monkeypatch.setenv("HINDSIGHT_API_KEY", "from-env")
    monkeypatch.setenv("HINDSIGHT_BANK_ID", "team")
    with hindsight_memory(recall_timeout=60, **options) as memory:
        memory.recall("Which vet do I use?")
    (request,) = server.recalls
    assert (bank_of(request), request.headers["Authorization"]) == (bank, authorization)
    assert request.json["query"] == "user preferences, identity, and working context"
    assert (request.json["budget"], request.json["max_tokens"]) == ("mid", 1024)


def test_an_old_server_gets_a_short_query_that_keeps_the_question():
    filler = "这是一个很长的故事。" * 300
    with (
        FakeHindsight(old=True) as server,
        hindsight_memory(api_url=server.url, recall="message", recall_timeout=60) as memory,
    ):
        assert not memory.recall(f"{filler} Which vet do I use? {filler}").degraded
    assert "Which vet do I use?" in server.recalls[0].json["query"]


@pytest.mark.parametrize(
    "body",
    [b"<html>Sign in</html>", b"\xff{", {"results": [{"id": 1}]}, b" " * 9_000_000],
    ids=["page", "garbage", "wrong shape", "huge"],
)
def test_a_bad_answer_is_a_degraded_recall_and_is_not_cached(memory, server, errors, body):
    server.seed("default", "Keeps bees.")
    server.faults.append(Response(body))
    assert memory.recall().degraded
    assert len(errors) == 1
    assert "bees" in memory.recall().text


def test_a_batch_whose_reply_was_lost_is_sent_again_unchanged(memory, server):
    server.fault = on_retain(LOSE_REPLY)
    memory.retain("one", user="ana")
    eventually(server.stored)
    memory.retain("two", user="ana")
    server.fault = None
    assert memory.flush(timeout=60)

    # The server ignores a repeated id's new body, so "two" must not have joined that batch.
    assert server.stored() == ["User: one", "User: two"]
    first, *repeats, _ = (request.json for request in server.retains)
    assert repeats
    assert all(repeat == first for repeat in repeats)


def test_a_refused_batch_is_split_under_new_ids(memory, server, errors):
    queue_during_an_outage(memory, server, "one", "two", "blocked", "four")
    refusal = Response({"detail": {"violations": ["blocked"]}}, 422)
    server.fault = lambda request: refusal if b"blocked" in request.body else None
    assert not memory.flush(timeout=60)

    assert server.stored() == ["User: one", "User: two", "User: four"]
    assert sum(isinstance(error.cause, Rejected) for error in errors) == 1
    members = {}
    for body in (request.json for request in server.retains):
        assert members.setdefault(body["operation_id"], body["items"]) == body["items"]
    assert max(map(len, members.values())) == 3


def test_what_was_said_is_known_while_the_server_indexes_it(memory, server):
    server.outcome = "pending"
    memory.retain("I keep bees.", user="ana")
    assert memory.flush(timeout=60)
    assert server.stored() == []
    assert "I keep bees." in memory.recall(user="ana").text


def test_an_operation_that_fails_after_being_accepted_is_reported(memory, server, errors):
    server.outcome = "failed"
    memory.retain("I keep bees.", user="ana")
    (error,) = eventually(lambda: errors)
    assert isinstance(error.cause, Rejected)
    assert server.retains[0].json["operation_id"] in str(error)


def test_an_erasure_that_the_server_did_not_do_raises(memory, server):
    server.fault = Response({"detail": "Not Found"}, 404)
    with pytest.raises(ForgetError, match="HINDSIGHT_API_URL"):
        memory.forget(user="ana")


def test_one_listing_confirms_several_retains_and_hides_no_failure(server):
    errors = []
    options = {"api_url": server.url, "on_error": lambda error, phase: errors.append(error)}
    with hindsight_memory(**options) as memory:
        for number in range(6):
            server.outcome = "failed" if number == 3 else "completed"
            memory.retain(f"Fact {number}", user="ana")
            memory.flush()
        memory.flush(indexed=True)
    assert ["marked it failed" in str(error) for error in errors] == [True]
    assert sum("/operations" in request.path for request in server.requests) < 6
