"""The queue's part in forgetting."""

import random
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.queue.support import DOWN, Gate, bytes_in, on_retain, say, stored
from tests.support.loopback import Response, eventually
from turnkeep.errors import ForgetError


@pytest.mark.parametrize("state", ["pending", "accepted", "rejected"])
def test_a_forgotten_turns_bytes_leave_the_files(service, build, state):
    memory, service.outcome = build(), "pending"
    service.fault = {"pending": DOWN, "rejected": on_retain(Response(status=422))}.get(state)
    say(memory, "I keep quetzals")
    say(memory, "I keep wombats", user="bo")
    eventually(lambda: len(list(memory.queue.jobs(state))) == 2)
    assert b"quetzals" in bytes_in(memory.data_dir)
    memory.forget(user="ana")
    assert b"quetzals" not in bytes_in(memory.data_dir)
    assert b"wombats" in bytes_in(memory.data_dir)


def test_rows_that_moved_between_pages_leave_no_copies(service, build):
    memory, service.fault, chance = build(recall=False), DOWN, random.Random(1)
    users = list(range(40))
    for _ in range(1500):
        user = chance.choice(users)
        memory.retain(f"secret{user}x " * chance.randint(1, 30), user=user)
    while users:
        memory.forget(user=users.pop())
        assert set(map(int, re.findall(rb"secret(\d+)x", bytes_in(memory.data_dir)))) == set(users)


def forget_behind(gate, memory):
    """Forget Ana while her delivery is held at the gate, and then let it through."""
    gate.reached.wait()
    with ThreadPoolExecutor() as pool:
        forgetting = pool.submit(memory.forget, user="ana")
        with pytest.raises(TimeoutError):
            forgetting.result(0.5)
        gate.opened.set()
        forgetting.result()


@pytest.mark.parametrize(
    "setting", ["pass", "fill_disk()", "memory = hindsight_memory(api_key='old')"]
)
def test_a_forget_waits_out_another_processes_delivery(service, build, launch, setting):
    memory = build()
    say(memory, "Other", user="bo")
    assert memory.flush(indexed=True)
    service.fault = gate = Gate()
    # Ours must not be the worker that takes the turn.
    memory.close()
    sender = launch(f"""
        memory = hindsight_memory(on_error=print_error)
        memory.recall(user="ana")
        {setting}
        say(memory, "I keep bees"); input()
    """)
    gate.reached.wait()
    forget_behind(gate, build())
    sender.tell()
    sender.finish()
    assert stored(service) == ["Other"]


def test_a_forget_waits_for_a_request_that_was_abandoned_at_close(service, build, monkeypatch):
    monkeypatch.setattr("turnhooks.queue.claims.LEASE", 5)
    memory, service.fault = build(recall=False), (gate := Gate())
    say(memory, "I keep bees")
    gate.reached.wait()
    memory.close(0)
    service.fault = None
    forget_behind(gate, build())
    assert not stored(service)


def test_a_turn_in_another_processes_memory_is_dropped(service, build, launch):
    memory, service.fault = build(), DOWN
    memory.forget(user="bo")
    sender = launch("""
        memory = hindsight_memory(on_error=print_error)
        fill_disk()
        say(memory, "I keep bees"); input()
        assert memory.flush()
    """)
    sender.hear("HTTP 503")
    memory.forget(user="ana")
    service.fault = None
    sender.tell()
    sender.finish()
    assert not stored(service)


def test_another_processes_cache_is_dropped(service, build, launch):
    reader = launch("""
        memory = hindsight_memory()
        say(memory, "I keep bees")
        assert memory.flush()

        def block():
            with memory.turn("Go on", user="ana", session="chat") as turn:
                turn.complete("Noted.")
            return turn.recall.text

        assert "bees" in block() and "bees" in block()
        print("cached", flush=True); input()
        assert "bees" not in block()
    """)
    reader.hear("cached")
    build().forget(user="ana")
    reader.tell()
    reader.finish()


def test_a_background_hooks_jobs_go_even_where_it_is_not_registered(build):
    memory = build()
    memory.on("turn.completed", True, name="audit")(lambda event: 1 / 0)
    say(memory, "I keep quetzals")
    say(memory, "I keep wombats", user="bo")
    memory.close()
    build().forget(user="ana")
    assert b"quetzals" not in bytes_in(memory.data_dir)
    hooks = [each for each in memory.queue.jobs() if each.job.label == "audit"]
    assert [each.job.payload["user"] for each in hooks] == ["bo"]


def test_a_lane_that_is_never_idle_still_yields_to_a_forget(service, build):
    memory, service.delay = build(recall=False), 0.2
    with memory.turn("I keep quetzals", user="ana") as turn:
        turn.complete("Noted.")
    for _ in range(4000):
        memory.retain("More", user="ana")
    memory.forget(user="ana", id=turn.id)
    assert "I keep quetzals" not in stored(service)
    assert next(memory.queue.jobs("pending"))


def test_a_forget_that_cannot_reach_the_queue_says_so(service, build):
    memory = build()
    say(memory, "I keep bees")
    assert memory.close(60)
    (memory.data_dir / "queue.db").write_text("rubbish " * 900)
    with pytest.raises(ForgetError, match="queue may still hold a copy"):
        build().forget(user="ana")
    assert not stored(service)
