import os
import stat
import uuid
from pathlib import Path

import pytest

from tests.cli.support import CHATS, as_json, exported, texts, turnkeep, write_lines
from tests.support.fake_arcana import FakeArcana
from tests.support.fake_mem0 import FakeHostedMem0
from tests.support.fake_supermemory import FakeSupermemory
from tests.support.fake_upstash import FakeUpstash
from tests.support.loopback import Response

USERS = (("--user", "ana"), ("--user-json", '["acme", 7]'))
ELSEWHERE = {"TURNKEEP_DATA_DIR": "elsewhere"}


@pytest.fixture
def original():
    """The records of a local store, which are also in all.jsonl."""
    turnkeep("import", write_lines("chats.jsonl", CHATS))
    turnkeep("remember", "-u", "ana", "I keep bees.")
    turnkeep("export", "--all", "-o", "all.jsonl")
    return records_in({})


@pytest.fixture
def target(request):
    """The variables that choose an empty provider."""
    name = request.param
    variables = {"TURNKEEP_PROVIDER": name, "TURNKEEP_DATA_DIR": "target"}
    if name == "postgres":
        yield variables | {"TURNKEEP_DATABASE_URL": request.getfixturevalue("postgres_url")}
    elif name == "hindsight":
        url = request.getfixturevalue("hindsight_url")
        variables |= {"HINDSIGHT_API_URL": url, "HINDSIGHT_BANK_ID": uuid.uuid4().hex[:8]}
        yield variables
        for user in USERS:
            turnkeep("forget", *user, "--yes", **variables)
    elif name == "supermemory":
        with FakeSupermemory() as fake:
            yield variables | {"SUPERMEMORY_BASE_URL": fake.url, "SUPERMEMORY_API_KEY": fake.key}
    elif name == "mem0":
        with FakeHostedMem0() as fake:
            yield variables | {"MEM0_BASE_URL": fake.url, "MEM0_API_KEY": fake.key}
    elif name == "upstash":
        with FakeUpstash(request.getfixturevalue("redis_url")) as fake:
            access = {"UPSTASH_REDIS_REST_URL": fake.url, "UPSTASH_REDIS_REST_TOKEN": fake.token}
            yield variables | access
    else:
        yield variables


def records_in(variables):
    return [record for user in USERS for record in exported(*user, **variables)]


def move_in_and_out(target):
    """Import twice, then move on to a second local store."""
    assert as_json("import", "all.jsonl", **target)["stored"] == 4
    assert as_json("import", "all.jsonl", **target)["already_there"] == 4
    for user in USERS:
        turnkeep("import", "-", input=turnkeep("export", *user, **target).stdout_bytes, **ELSEWHERE)


@pytest.mark.parametrize("target", ["local", "postgres", "hindsight", "supermemory"], indirect=True)
def test_providers_that_keep_exchanges_lose_nothing(original, target):
    move_in_and_out(target)
    assert len(original) == 4 and records_in(target) == records_in(ELSEWHERE) == original
    assert "Porto" in turnkeep("recall", "-u", "ana", "Porto", **target).stdout
    assert as_json("list", "-u", "ana", **ELSEWHERE) == as_json("list", "-u", "ana")


@pytest.mark.parametrize("target", ["upstash"], indirect=True)
def test_upstash_loses_only_the_replies(original, target):
    move_in_and_out(target)
    expected = [record | {"assistant": ""} if "user" in record else record for record in original]
    assert records_in(ELSEWHERE) == expected


@pytest.mark.parametrize("target", ["mem0"], indirect=True)
def test_mem0_gives_back_its_facts_with_their_dates(original, target):
    move_in_and_out(target)
    [note] = [record for record in records_in(ELSEWHERE) if "Ghent" in record["text"]]
    assert (note["type"], note["at"]) == ("note", "2025-03-01T23:40:00-07:00")


@pytest.mark.parametrize("target", ["file"], indirect=True)
def test_file_memory_takes_notes_and_says_what_it_skipped(original, target):
    assert "3 skipped" in turnkeep("import", "all.jsonl", code=1, **target).stderr
    turnkeep("export", "--all", "-o", "notes.jsonl", **target)
    assert as_json("import", "notes.jsonl", **target)["already_there"] == 1
    turnkeep("import", "notes.jsonl", **ELSEWHERE)
    assert texts("-u", "ana", **target) == texts("-u", "ana", **ELSEWHERE) == ["I keep bees."]


def test_arcana_takes_one_users_notes_and_cannot_be_exported(original):
    turnkeep("export", "-u", "ana", "-o", "ana.jsonl")
    with FakeArcana("home") as fake:
        arcana = {
            "TURNKEEP_PROVIDER": "arcana",
            "ARCANA_URL": fake.endpoint,
            "ARCANA_API_KEY": fake.key,
            "ARCANA_WORKSPACE": "home",
            "ARCANA_INDEXING_SECONDS": "0",
        }
        done = as_json("import", "ana.jsonl", code=1, **arcana)
        assert (done["stored"], done["skipped"]) == (1, 2)
        assert "cannot be exported" in turnkeep("export", "-u", "ana", code=2, **arcana).stderr


def test_a_shared_bank_moves_with_what_other_tools_put_in_it(hindsight):
    hindsight.seed("default", "The gate is green.")
    turnkeep("remember", "--shared-bank", "I keep bees.")
    turnkeep("export", "--shared-bank", "-o", "bank.jsonl")
    turnkeep("import", "bank.jsonl", "--shared-bank", HINDSIGHT_BANK_ID="copy")
    assert len(hindsight.stored("copy")) == 2
    turnkeep("import", "bank.jsonl", "-u", "ana", TURNKEEP_PROVIDER="local")
    moved = texts("-u", "ana", TURNKEEP_PROVIDER="local")
    assert sorted(moved) == ["I keep bees.", "The gate is green."]
    assert "one at a time" in turnkeep("export", "--all", code=2).stderr


def test_each_slot_keeps_its_scopes(write_app):
    app = write_app(
        'Memory(slots={"team": Slot("local", scope="crew"),'
        ' "work": Slot("local", scope=lambda turn: (turn["tenant"], turn.user))})'
    )
    ana = (*app, "-u", "ana", "--context", '{"tenant": "mill"}')
    turnkeep("remember", *ana, "--slot", "team", "We meet at nine.")
    turnkeep("remember", *ana, "--slot", "work", "I run the lathe.")
    turnkeep("remember", "-u", "ana", "Another app's note.")
    turnkeep("export", *app, "--all", "-o", "all.jsonl")
    turnkeep("import", *app, "all.jsonl", **ELSEWHERE)
    assert texts(*ana, **ELSEWHERE) == ["We meet at nine.", "I run the lathe."]
    assert texts("-u", "ana", **ELSEWHERE) == []


def test_an_export_file_is_private_and_a_failure_leaves_the_old_one(hindsight):
    path = Path("ana.jsonl")
    path.write_text("old")
    path.chmod(0o644)
    hindsight.fault = Response(status=503)
    turnkeep("export", "-u", "ana", "-o", path.name, code=4)
    assert os.listdir() == [path.name] and path.read_text() == "old"
    hindsight.fault = None
    turnkeep("export", "-u", "ana", "-o", path.name)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
