"""Order, batching, retries and rejections."""

import threading
import time

from tests.queue.support import DOWN, Gate, bytes_in, on_retain, operations, say, stored
from tests.support.fake_hindsight import FakeHindsight
from tests.support.loopback import HANG, LOSE_REPLY, Response, eventually
from turnhooks import Rejected, Runner
from turnhooks.queue import QueueFull


def test_a_turn_is_delivered_with_no_flush(service, build):
    say(build(), "I keep bees")
    assert eventually(lambda: stored(service)) == ["I keep bees"]


def test_turns_that_waited_go_in_order_and_in_batches(service, build):
    memory, service.fault = build(recall=False), (gate := Gate())
    said = [f"Turn {n}" for n in range(41)]
    say(memory, said[0])
    gate.reached.wait()
    for text in said[1:]:
        say(memory, text)
    gate.opened.set()
    assert memory.flush()
    assert stored(service) == said
    assert [len(request.json["items"]) for request in service.retains] == [1, 20, 20]


def test_a_retry_repeats_its_id_and_its_members(service, build):
    memory, service.fault = build(recall=False), on_retain(LOSE_REPLY)
    say(memory, "One")
    eventually(lambda: service.retains)
    say(memory, "Two")
    service.fault = None
    assert memory.flush()
    *tries, last = service.retains
    assert len(tries) > 1
    assert len({request.body for request in tries}) == 1
    assert last.json["operation_id"] not in operations(service)[:-1]
    assert stored(service) == ["One", "Two"]


def test_three_turns_survive_when_the_second_is_retried(service, build):
    memory = build(recall=False)
    for text in ("One", "Two", "Three"):
        service.faults.extend([LOSE_REPLY, DOWN] if text == "Two" else [])
        memory.retain(text, user="ana", session="chat")
        assert memory.flush()
    assert stored(service) == ["One", "Two", "Three"]


def test_an_outage_is_reported_and_outlasted(service, build, errors):
    memory, service.fault = build(), DOWN
    say(memory, "I keep bees")
    assert "503" in str(eventually(lambda: errors)[0])
    assert not memory.flush(0.2)
    service.fault = None
    assert eventually(lambda: stored(service)) == ["I keep bees"]


def test_neither_flush_nor_close_nor_a_later_instance_skips_retry_after(service, build, errors):
    memory = build(recall=False)
    service.faults.append(Response(status=429, headers={"Retry-After": "600"}))
    say(memory, "I keep bees")
    eventually(lambda: errors)
    assert not memory.flush(0.3)
    assert not memory.close()
    assert not build().flush(0.3)
    assert len(service.retains) == 1


def test_flush_skips_backoff(service, build, monkeypatch):
    monkeypatch.setattr("turnhooks.queue.delivery._backoff", lambda state: 3600)
    memory = build(recall=False)
    service.faults.extend([DOWN] * 3)
    say(memory, "I keep bees")
    assert memory.flush()
    assert len(service.retains) == 4


def test_a_rejected_turn_is_kept_and_can_be_retried(service, build, errors, metric):
    before = metric("turnhooks.queue.rejected")
    memory, service.fault = build(), on_retain(Response(status=422), "Poison")
    for text in ("One", "Poison", "Three"):
        memory.retain(text, user="ana")
    assert not memory.flush()
    assert stored(service) == ["One", "Three"]
    assert len(eventually(lambda: errors)) == metric("turnhooks.queue.rejected") - before == 1
    [kept] = memory.queue.jobs("rejected")
    assert (kept.job.payload["user"], kept.job.id) == ("Poison", errors[0].turn_id)
    assert "422" in kept.error

    service.fault = None
    assert memory.queue.retry() == 1
    assert memory.flush()
    assert stored(service) == ["One", "Three", "Poison"]


def test_a_turn_that_fails_after_being_accepted_is_kept(service, build):
    memory, service.outcome = build(), "failed"
    say(memory, "I keep bees")
    assert not memory.flush(indexed=True)
    service.outcome = "completed"
    assert memory.queue.retry() == 1
    assert memory.flush(indexed=True)
    assert stored(service) == ["I keep bees"]
    assert not memory.queue.tallies()


def test_a_turn_that_crashes_the_service_is_passed(service, build, monkeypatch):
    monkeypatch.setattr("turnhooks.queue.delivery.STRIKES", 2)
    memory, service.fault = build(recall=False), on_retain(Response(status=500), "Poison")
    say(memory, "Poison")
    eventually(lambda: service.retains)
    say(memory, "Two")
    assert not memory.flush()
    assert stored(service) == ["Two"]
    assert [kept.job.payload["user"] for kept in memory.queue.jobs("rejected")] == ["Poison"]


def test_a_hung_scope_holds_up_no_other(service, build):
    memory, service.fault = build(recall=False), on_retain(HANG, "Stuck")
    say(memory, "Stuck")
    eventually(lambda: service.retains)
    say(memory, "Free", user="bo")
    assert eventually(lambda: stored(service)) == ["Free"]


def test_a_hung_destination_holds_up_no_other(build):
    runner, release, seen = build(Runner), threading.Event(), []
    runner.on("turn.completed", True, name="hung", timeout=None)(lambda event: release.wait())
    runner.on("turn.completed", True, name="well")(seen.append)
    try:
        for key in range(80):
            with runner.turn("Hello", key=str(key)) as turn:
                turn.complete("Hi")
        eventually(lambda: len(seen) == 80)
    finally:
        release.set()


def test_a_reason_that_no_database_could_hold_is_still_recorded(build):
    runner = build(Runner)

    @runner.on("turn.completed", True)
    def refuse(event):
        raise Rejected("half \ud83c of it\0")

    with runner.turn("Hello") as turn:
        turn.complete("Hi")
    assert not runner.flush()
    assert [kept.error for kept in runner.queue.jobs("rejected")] == ["half ? of it?"]
    assert runner.queue.drop([turn.id]) == 1


def test_a_key_that_no_database_could_hold_breaks_no_turn(build, errors):
    runner, seen = build(Runner), []
    runner.on("turn.completed", True, name="log")(seen.append)
    for key in ("first", "\ud83c", "last"):
        with runner.turn("Hello", key=key) as turn:
            turn.complete("Hi")
    assert runner.flush()
    assert len(seen) + sum("not kept" in str(error) for error in errors) == 3


def test_leaving_the_block_waits_for_a_slow_service(service, build):
    service.delay = 0.3
    with build(recall=False) as memory:
        say(memory, "I keep bees")
    assert stored(service) == ["I keep bees"]


def test_close_gives_up_on_a_hung_service_and_frees_the_turn(service, build, errors, monkeypatch):
    monkeypatch.setattr("turnhooks.queue.claims.LEASE", 3600)
    memory, service.fault = build(recall=False), HANG
    say(memory, "I keep bees")
    eventually(lambda: service.retains)
    assert not memory.close(0.1)
    assert "1 turn(s) were undelivered" in str(eventually(lambda: errors)[-1])
    service.fault = None
    assert build().flush()
    assert stored(service) == ["I keep bees"]


def test_a_slow_delivery_keeps_its_claim(service, build, monkeypatch):
    monkeypatch.setattr("turnhooks.queue.claims.LEASE", 3)
    monkeypatch.setattr("turnhooks.queue.tier.RENEW_EVERY", 0.1)
    memory, service.fault = build(recall=False), (gate := Gate())
    say(memory, "I keep bees")
    gate.reached.wait()
    assert not build().flush(3.5)
    gate.opened.set()
    assert memory.flush()
    assert len(service.retains) == 1


def test_a_turn_goes_only_to_its_own_destination(service, build):
    first, service.fault = build(), DOWN
    say(first, "I keep bees")
    first.close(0)
    service.fault = None
    with FakeHindsight() as other:
        for elsewhere in (build(api_url=other.url), build(bank_id="other")):
            assert elsewhere.flush()
            assert elsewhere.queue.retry() == 0
        assert not other.retains
    assert [tally.jobs for tally in first.queue.tallies()] == [1]


def test_turns_under_another_key_are_reported_and_move_only_on_retry(service, build, errors):
    old, service.key = build(api_key="old-secret", recall=False), "new-secret"
    say(old, "I keep bees")
    old.close(0)
    assert b"old-secret" not in bytes_in(old.data_dir)
    new = build(api_key="new-secret")
    assert new.flush()
    eventually(lambda: any("another key" in str(error) for error in errors))
    assert not stored(service)
    assert new.queue.retry() == 1
    assert new.flush()
    assert stored(service) == ["I keep bees"]


def test_a_batch_moves_to_a_new_key_whole(service, build, monkeypatch):
    monkeypatch.setattr("turnhooks.queue.tier.call_shortly", lambda wake: None)
    monkeypatch.setattr("turnhooks.queue.tier.POLL", 3600)
    old, service.key = build(api_key="old-secret", recall=False), "new-secret"
    assert old.flush()
    for text in ("One", "Two", "Three"):
        say(old, text)
    old.close()
    new = build(api_key="new-secret")
    for queued in list(new.queue.jobs()):
        new.queue.retry([queued.job.id])
        assert new.flush()
    assert stored(service) == ["One", "Two", "Three"]


def test_a_full_queue_refuses_turns_until_it_has_drained(service, build, errors, monkeypatch):
    monkeypatch.setattr("turnhooks.queue.tiers.MAX_BYTES", 100_000)
    memory, service.fault = build(recall=False), DOWN
    for n in range(20):
        say(memory, f"Turn {n} {'word ' * 2000}")
    refused = sum(isinstance(error.cause, QueueFull) for error in errors)
    assert 10 <= refused < 20
    service.fault = None
    assert memory.flush(indexed=True)
    say(memory, "Last")
    assert memory.flush()
    assert len(stored(service)) == 21 - refused


def test_in_a_rush_turns_wait_for_each_other_and_need_no_flush(service, build, monkeypatch):
    monkeypatch.setattr("turnhooks.queue.pace.BUSY_TURNS", 0)
    memory, said = build(recall=False), ["One", "Two", "Three"]
    for text in said:
        say(memory, text)
        time.sleep(0.1)  # Longer than a turn waits when there is no rush.
    eventually(lambda: stored(service) == said)
    assert len(service.retains) < len(said)
