import subprocess
import sys

import anyio
import pytest

from tests.cli.support import as_json, exported, turnkeep
from tests.support.loopback import Response, eventually
from turnkeep import Memory, admin

DOWN, REFUSED = Response(status=503), Response(status=422)


@pytest.fixture
def leave_turns(hindsight):
    """Leaves a turn of each user's in the queue, as a process that met this fault would."""

    def leave(fault, *users):
        hindsight.fault = fault
        memory = Memory(on_error=lambda error, phase: None)
        for user in users:
            memory.retain(f"I am {user}.", user=user)
        if fault is REFUSED:
            memory.flush()
        memory.close(timeout=0.3)
        hindsight.fault = None

    return leave


def counts(**variables):
    return {row["state"]: row["turns"] for row in as_json("queue", **variables)}


def test_looking_delivers_nothing_and_drain_delivers_all(hindsight, leave_turns):
    leave_turns(DOWN, "ana", "bo")
    assert counts() == {"pending": 2}
    assert "pending\t2" in turnkeep("queue", "status").stdout
    assert [record["user"] for record in exported("-u", "ana")] == ["I am ana."]
    assert hindsight.stored() == []
    hindsight.fault = DOWN
    assert as_json("queue", "drain", "--timeout", "0.2", code=1)["left"][0]["turns"] == 2
    hindsight.fault = None
    turnkeep("queue", "drain")
    assert len(hindsight.stored()) == 2


def test_rejected_turns_are_explained_then_dropped_or_retried(hindsight, leave_turns):
    leave_turns(REFUSED, "ana", "bo")
    turns = {turn["user"]: turn for turn in as_json("queue", "rejected")}
    assert "422" in turns["ana"]["reason"] and "422" in turnkeep("queue", "rejected").stdout
    assert "turnkeep queue rejected" in turnkeep("doctor").stdout
    turnkeep("queue", "drop", code=2)
    turnkeep("queue", "drop", turns["ana"]["id"], "typo", "--yes", code=3)
    assert as_json("queue", "drop", turns["ana"]["id"], "--yes") == {"dropped": 1}
    assert as_json("queue", "retry") == {"retried": 1, "left": []}
    assert hindsight.stored() == ["User: I am bo."]


def test_turns_queued_under_another_key_move_only_on_retry(hindsight, leave_turns):
    leave_turns(DOWN, "ana")
    left = as_json("queue", "drain", code=1, HINDSIGHT_API_KEY="new")["left"]
    assert [row["route"] for row in left] == ["another key"] and hindsight.stored() == []
    turnkeep("queue", "retry", HINDSIGHT_API_KEY="new")
    assert len(hindsight.stored()) == 1


def test_the_worker_delivers_until_it_is_told_to_stop(hindsight, leave_turns):
    leave_turns(DOWN, "ana")
    with subprocess.Popen([sys.executable, "-m", "turnkeep", "worker"]) as worker:
        try:
            eventually(hindsight.stored)
        finally:
            worker.terminate()
    assert worker.returncode == 0 and "pending" not in counts()


@pytest.mark.parametrize("backend", ["asyncio", "trio"])
def test_the_operations_have_async_forms(leave_turns, backend):
    async def operate():
        async with Memory() as memory:
            assert [turn.user for turn in await admin.aqueued_turns(memory)] == ["ana"]
            assert await admin.adrain(memory) == []
            assert (await admin.aexport(memory, "ana.jsonl", user="ana")).records == 1
            assert (await admin.aimport_file(memory, "ana.jsonl", user="bo")).stored == 1
            assert len(await admin.alist_memories(memory, user="bo")) == 1

    leave_turns(DOWN, "ana")
    anyio.run(operate, backend=backend)
