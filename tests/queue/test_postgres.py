"""The queue in Postgres. A host is a memory with a folder of its own."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tests.queue.support import DOWN, on_retain, operations, say, stored
from tests.support.loopback import HANG, Response, eventually
from turnhooks.loop import submit
from turnkeep import Memory, hindsight_memory
from turnkeep.errors import ForgetError, UsageError


@pytest.fixture
def shared(service, postgres_url, monkeypatch):
    monkeypatch.setenv("TURNKEEP_DATABASE_URL", postgres_url)
    return postgres_url


@pytest.fixture
def server(service, private_postgres, monkeypatch):
    monkeypatch.setenv("TURNKEEP_DATABASE_URL", private_postgres.url)
    return private_postgres


def rows(url, sql):
    with psycopg.connect(url) as connection:
        return connection.execute(sql).fetchall()


def said_by(memory, user):
    async def read():
        [binding] = memory.bind(memory.identities.resolve(user, None, None))
        return [each.user async for each in binding.slot.provider.exchanges(binding.call(print))]

    return submit(read()).result()


def test_any_host_delivers_any_turn_in_order(service, shared, build):
    service.fault = DOWN
    hosts = [build(data_dir=name) for name in "ab"]
    said = [f"Turn {n}" for n in range(30)]
    for host in hosts:
        host.queue.tallies()  # Connects.
    for n, text in enumerate(said):
        say(hosts[n % 2], text)
    for host in hosts:
        host.close(0)
    assert rows(shared, "SELECT count(*) FROM turnkeep_queue.jobs") == [(30,)]
    service.fault = None
    assert build(data_dir="c").flush(indexed=True)
    assert stored(service) == said
    assert rows(shared, "SELECT count(*) FROM turnkeep_queue.lanes") == [(0,)]


def test_a_dead_hosts_work_is_taken_over(service, shared, build, launch):
    service.fault = on_retain(HANG)
    host = launch("""
        import turnhooks.queue.claims
        turnhooks.queue.claims.LEASE = 1
        say(hindsight_memory(data_dir="a"), "I keep bees"); input()
    """)
    eventually(lambda: service.retains)
    host.kill()
    service.fault = None
    assert build(data_dir="b").flush()
    assert stored(service) == ["I keep bees"]
    assert len(set(operations(service))) == 1


def test_rejected_turns_can_be_retried_and_dropped_from_any_host(service, shared, build):
    first, service.fault = build(data_dir="a"), on_retain(Response(status=422))
    say(first, "One")
    say(first, "Two")
    assert not first.flush()
    service.fault, second = None, build(data_dir="b")
    one, _ = second.queue.jobs("rejected")
    assert (second.queue.retry([one.job.id]), second.queue.drop()) == (1, 1)
    assert second.flush()
    assert stored(service) == ["One"]


def test_a_forget_on_one_host_holds_on_all(service, shared, build):
    first, second = build(data_dir="a"), build(data_dir="b")
    say(first, "I keep bees")
    assert first.flush()
    service.fault = DOWN
    with first.turn("I keep goats", user="ana", session="chat") as turn:
        turn.complete("Noted.")
    assert "bees" in turn.recall.text
    with first.turn("I keep hens", user="ana", session="chat") as under_way:
        second.forget(user="ana")
        under_way.complete("Noted.")
    service.fault = None
    assert first.flush()
    assert not stored(service)
    with first.turn("Go on", user="ana", session="chat") as turn:
        turn.complete("Noted.")
    assert not turn.recall.text


def test_with_the_database_down_turns_are_held_and_forgets_still_count(
    service, server, build, errors, metric
):
    memory = build(data_dir="a")
    say(memory, "One")
    assert memory.flush(indexed=True)
    depth = metric("turnhooks.queue.depth")
    server.stop()
    say(memory, "Two")
    say(memory, "Forgotten", user="bo")
    assert any("It is held on disk" in str(error) for error in errors)
    assert metric("turnhooks.queue.depth") == depth + 2
    with pytest.raises(ForgetError):
        memory.forget(user="cy")
    assert not memory.close(0.2)
    assert stored(service) == ["One"]

    server.start()
    build(data_dir="b").forget(user="bo")
    restarted = build(data_dir="a")
    say(restarted, "Three")
    assert restarted.flush()
    assert stored(service) == ["One", "Two", "Three"]


def test_a_host_with_no_usable_disk_needs_none(service, shared, build, tmp_path):
    (tmp_path / "file").touch()
    memory = build(data_dir="file/data")
    say(memory, "I keep bees")
    assert memory.flush()
    assert stored(service) == ["I keep bees"]
    memory.forget(user="ana")
    assert not stored(service)


def test_hosts_that_start_together_set_the_schema_up_once(shared, build):
    hosts = [build(data_dir=str(n)) for n in range(8)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda host: host.queue.tallies(), hosts)) == [[]] * 8
    assert rows(shared, "SELECT version FROM turnkeep_queue.format") == [(1,)]


def test_a_newer_schema_is_named_and_left_alone(service, shared, build, errors):
    build().queue.tallies()
    rows(shared, "UPDATE turnkeep_queue.format SET version = 99 RETURNING 1")
    say(build(), "I keep bees")
    eventually(lambda: any("Upgrade turnkeep" in str(error) for error in errors))
    assert rows(shared, "SELECT count(*) FROM turnkeep_queue.jobs") == [(0,)]


def test_a_forked_child_leaves_its_parents_connections_alone(service, shared, launch):
    launch("""
        memory = hindsight_memory(on_error=print_error)
        say(memory, "One")
        if not os.fork():
            say(memory, "Two")
            sys.exit()
        assert os.wait()[1] == 0
        say(memory, "Three")
        assert memory.flush()
    """).finish()
    assert stored(service) == ["One", "Two", "Three"]


def test_a_missing_driver_names_its_install_command(service, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(UsageError, match=re.escape('pip install ".[postgres]"')):
        hindsight_memory(database_url="postgresql://127.0.0.1/none")


@pytest.mark.parametrize("provider", ["hindsight", "postgres"])
def test_every_completed_turn_is_stored_once_through_kills_and_a_restart(
    service, server, build, launch, provider
):
    source = """
        import itertools, turnhooks.queue.claims
        turnhooks.queue.claims.LEASE = 3
        memory = Memory({provider!r}, data_dir="{host}", on_error=lambda *_: None)
        for n in itertools.count():
            say(memory, f"Turn {{os.getpid()}} {{n}}", n % 5)
            print(f"Turn {{os.getpid()}} {{n}}", flush=True)
            time.sleep(0.01)
    """
    hosts = {name: launch(source.format(provider=provider, host=name)) for name in "ab"}
    completed = []

    def let_run():
        completed.extend(host.stdout.readline() for _ in range(25) for host in hosts.values())

    def kill(name):
        hosts[name].kill()
        completed.extend(hosts[name].stdout)

    let_run()
    kill("a")
    hosts["a"] = launch(source.format(provider=provider, host="a"))
    let_run()
    server.stop()
    let_run()
    server.start()
    let_run()
    for name in hosts:
        kill(name)
    for name in hosts:
        memory = build(Memory, provider=provider, data_dir=name)
        assert memory.flush()

    found = [text for user in range(5) for text in said_by(memory, user)]
    assert len(found) == len(set(found))
    assert set(found) >= {line.strip() for line in completed}
