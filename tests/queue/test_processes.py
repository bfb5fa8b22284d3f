"""Crashes, exits, forks and event loops."""

import asyncio
import signal

import pytest

from tests.queue.support import DOWN, Gate, on_retain, operations, say, stored
from tests.support.loopback import HANG, eventually


def test_importing_starts_no_thread_and_configures_nothing(launch):
    launch("""
        import logging, structlog
        from opentelemetry import trace
        memory = hindsight_memory()
        assert threading.active_count() == 1
        assert not logging.root.handlers and not structlog.is_configured()
        assert isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)
        assert not os.path.exists(".turnkeep")
    """).finish()


@pytest.mark.parametrize(
    "ending",
    [
        'memory.retain("I keep bees", user="ana")',
        'say(memory, "I keep bees"); sys.exit()',
        'threading.Thread(target=say, args=(memory, "I keep bees")).start(); time.sleep(0.2)',
        'import asyncio; asyncio.run(memory.aretain("I keep bees", user="ana"))',
    ],
)
def test_exit_without_close_delivers(service, launch, ending):
    launch(f"memory = hindsight_memory()\n{ending}").finish()
    assert stored(service) == ["I keep bees"]


def test_exit_during_an_outage_says_so_and_leaves_the_turn(service, launch, build):
    service.fault = DOWN
    output = launch('say(hindsight_memory(on_error=print_error), "I keep bees")').finish()
    assert "1 turn(s) were undelivered at close, and stay queued" in output
    service.fault = None
    assert build().flush()
    assert stored(service) == ["I keep bees"]


def test_a_turn_is_on_disk_as_soon_as_it_is_complete(service, launch, build):
    launch("""
        with hindsight_memory().turn("I keep bees", user="ana") as turn:
            turn.complete("Noted.")
            die()
    """).finish(-signal.SIGKILL)
    assert build().flush()
    assert stored(service) == ["I keep bees"]


def test_a_dead_workers_claim_lapses_and_its_id_is_kept(service, launch, build):
    service.fault = on_retain(HANG)
    worker = launch('say(hindsight_memory(), "I keep bees"); input()')
    eventually(lambda: service.retains)
    worker.kill()
    service.fault = None
    assert build().flush()
    assert stored(service) == ["I keep bees"]
    first, second = operations(service)
    assert first == second


def test_several_processes_share_a_new_folder(service, launch, build):
    source = """
        memory = hindsight_memory(recall=False, on_error=print_error)
        print("ready", flush=True); input()
        for n in range(30):
            say(memory, f"{os.getpid()} {n}")
    """
    writers = [launch(source) for _ in range(3)]
    for writer in writers:
        writer.hear("ready")
    for writer in writers:
        writer.tell()
    for writer in writers:
        writer.finish()
    assert build().flush()
    for writer in writers:
        own = [text for text in stored(service) if text.startswith(f"{writer.pid} ")]
        assert own == [f"{writer.pid} {n}" for n in range(30)]
    assert sum(len(request.json["items"]) for request in service.retains) == 90


def test_a_forked_child_makes_its_own_connection(service, launch):
    launch("""
        memory = hindsight_memory()
        assert not memory.recall(user="ana").degraded
        if not os.fork():
            assert not memory.recall(user="ana").degraded
            sys.exit()
        assert os.wait()[1] == 0
        assert not memory.recall(user="ana").degraded
    """).finish()
    before, child, after = (request.client_port for request in service.recalls)
    assert before == after != child


@pytest.mark.parametrize("child", ["pass", 'say(memory, "Child", "bo")'])
def test_a_fork_during_a_delivery_neither_repeats_nor_disturbs_it(service, launch, child):
    gate = Gate()
    service.faults.append(gate)
    program = launch(f"""
        import gc
        memory = hindsight_memory(recall=False, on_error=print_error)
        say(memory, "Parent"); input()
        if not os.fork():
            {child}
            gc.collect()
            print("forked", flush=True)
            sys.exit()
        assert os.wait()[1] == 0
        assert memory.flush()
    """)
    gate.reached.wait()
    program.tell()
    program.hear("forked")
    gate.opened.set()
    assert program.finish() == ""
    assert sorted(stored(service)) == (["Parent"] if child == "pass" else ["Child", "Parent"])
    assert len(service.retains) == len(stored(service))


def test_forks_among_busy_threads_lose_nothing(service, launch, build):
    output = launch("""
        memory, done, said = hindsight_memory(on_error=lambda *_: None), threading.Event(), []

        def chatter(user):
            while not done.wait(0.005):
                say(memory, "Parent", user)
                said.append(user)

        threads = [threading.Thread(target=chatter, args=(user,)) for user in "abc"]
        for thread in threads:
            thread.start()
        for n in range(8):
            if not os.fork():
                say(memory, "Child", n)
                os._exit(not memory.close(60))
            assert os.wait()[1] == 0
        done.set()
        for thread in threads:
            thread.join()
        assert memory.flush()
        print(len(said))
    """).finish()
    assert sorted(stored(service)) == ["Child"] * 8 + ["Parent"] * int(output)


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
@pytest.mark.parametrize("target", ["work", "work_in_a_thread"])
def test_a_multiprocessing_child_delivers_as_it_ends(service, launch, method, target):
    launch(f"""
        import multiprocessing
        memory = hindsight_memory()

        def work():
            say(memory, "Child")

        def work_in_a_thread():
            memory.start()
            threading.Thread(target=lambda: (threading.main_thread().join(), work())).start()

        if __name__ == "__main__":
            child = multiprocessing.get_context("{method}").Process(target={target})
            child.start()
            child.join()
            sys.exit(child.exitcode)
    """).finish()
    assert stored(service) == ["Child"]


def test_one_instance_serves_successive_loops_and_plain_code(service, build, errors):
    memory = build()

    async def chat(text):
        async with memory.turn(text, user="ana") as turn:
            turn.complete("Noted.")
        assert await memory.aflush()

    async def notebook_cell():
        say(memory, "Three")
        assert memory.flush()

    asyncio.run(chat("One"))
    asyncio.run(chat("Two"))
    asyncio.run(notebook_cell())
    say(memory, "Four")
    assert memory.close(60)
    assert stored(service) == ["One", "Two", "Three", "Four"]
    assert not errors
