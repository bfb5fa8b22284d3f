"""The hook runner, with no memory in sight."""

import asyncio
import gc
import subprocess
import sys
import threading

import anyio
import pytest

from tests.support.loopback import eventually
from turnhooks import Rejected, Runner, UsageError

HELLO = [{"role": "user", "content": "Hello"}]
ENDINGS = ("turn.completed", "turn.failed", "turn.cancelled")


@pytest.fixture
def errors():
    return []


@pytest.fixture
def runner(errors):
    with Runner(on_error=lambda error, phase: errors.append((phase, error))) as runner:
        yield runner


@pytest.fixture
def endings(runner):
    seen = []
    for name in ENDINGS:
        runner.on(name)(lambda event: seen.append((event.name, event.reply)))
    return seen


def complete(runner, reply="Hi"):
    with runner.turn(HELLO) as turn:
        turn.complete(reply)
    return turn


def test_sync_and_async_hooks_run_in_the_order_registered(runner):
    order = []

    @runner.on("turn.started")
    async def first(event):
        await anyio.sleep(0.01)
        order.append("first")

    runner.on("turn.started")(lambda event: order.append("second"))
    runner.on("turn.completed")(lambda event: order.append(event.reply))
    complete(runner)
    assert order == ["first", "second", "Hi"]


@pytest.mark.parametrize("backend", ["asyncio", "trio"])
def test_an_async_hook_runs_in_the_callers_own_loop(runner, backend):
    threads = []

    @runner.on("turn.completed")
    async def note(event):
        await anyio.sleep(0)
        threads.append(threading.current_thread())

    async def chat():
        async with runner.turn(HELLO) as turn:
            turn.complete("Hi")

    anyio.run(chat, backend=backend)
    assert threads == [threading.current_thread()]


def test_a_failing_hook_stops_neither_the_turn_nor_the_next_hook(runner, errors):
    @runner.on("turn.started")
    def broken(event):
        event.messages.clear()
        raise KeyError("Hello")

    runner.on("turn.started")(lambda event: event.messages.append("added"))
    turn = complete(runner)

    assert turn.messages == [*HELLO, "added"]
    assert len(HELLO) == 1
    [(phase, error)] = errors
    assert (phase, error.turn_id, type(error.cause)) == ("hook", turn.id, KeyError)
    assert error.hook.endswith("broken")
    assert "Hello" not in str(error)


@pytest.mark.parametrize("kind", ["sync", "async"])
def test_a_hung_hook_is_left_behind_at_its_deadline(runner, errors, endings, kind):
    release = threading.Event()

    async def hang(event):
        await anyio.sleep_forever()

    hook = hang if kind == "async" else lambda event: release.wait()
    runner.on("turn.started", timeout=0.05)(hook)
    complete(runner)
    release.set()
    assert isinstance(errors[0][1].cause, TimeoutError)
    assert endings == [("turn.completed", "Hi")]


def test_a_hook_that_exits_does_not_stop_later_turns(runner, errors, endings):
    runner.on("turn.started")(lambda event: sys.exit(1))
    complete(runner)
    complete(runner)
    assert len(errors) == len(endings) == 2


def test_the_callers_exception_passes_through_unchanged(runner, endings, errors):
    mine = RuntimeError("mine")
    with pytest.raises(RuntimeError) as raised, runner.turn(HELLO):
        raise mine
    assert raised.value is mine
    assert (endings, errors) == ([("turn.failed", None)], [])


def test_a_cancelled_task_cancels_its_turn(runner, endings):
    async def chat():
        with anyio.CancelScope() as scope:
            async with runner.turn(HELLO):
                scope.cancel()
                await anyio.sleep_forever()

    asyncio.run(chat())
    assert endings == [("turn.cancelled", None)]


def test_leaving_without_a_reply_is_reported(runner, endings, errors):
    with runner.turn(HELLO):
        pass
    assert endings == [("turn.cancelled", None)]
    assert "complete()" in str(errors[0][1])


def test_a_stream_may_outlive_its_block(runner, endings):
    with runner.turn(HELLO) as turn:
        chunks = turn.stream(iter(["Sa", "ffron"]))
    assert endings == []
    assert list(chunks) == ["Sa", "ffron"]
    assert endings == [("turn.completed", "Saffron")]


def test_a_dropped_stream_cancels_its_turn(runner, endings):
    with runner.turn(HELLO) as turn:
        chunks = turn.stream(iter(["Sa", "ffron"]))
    next(chunks)
    del chunks
    gc.collect()
    assert eventually(lambda: endings) == [("turn.cancelled", None)]


def test_a_failing_on_error_is_logged_and_breaks_nothing(capsys):
    with Runner(on_error=lambda error, phase: 1 / 0) as runner:
        runner.on("turn.started")(lambda event: {}["missing"])
        complete(runner)
    assert "ZeroDivisionError" in capsys.readouterr().err


def test_by_default_a_fault_is_a_warning_on_stderr(capsys):
    with Runner() as runner:
        runner.on("turn.started")(lambda event: int(event.messages[0]["content"]))
        complete(runner)
    output = capsys.readouterr()
    assert "hook.failed" in output.err
    assert "Hello" not in output.err
    assert output.out == ""


def test_a_background_hook_is_retried_and_keeps_order(runner, errors):
    seen, faults = [], [OSError(), OSError()]

    @runner.on("turn.completed", background=True)
    def audit(event):
        if faults:
            raise faults.pop()
        seen.append((event.messages, event.reply))

    for number in range(3):
        complete(runner, number)
    assert runner.flush()
    assert seen == [(HELLO, 0), (HELLO, 1), (HELLO, 2)]
    assert [phase for phase, _ in errors] == ["hook", "hook"]


def test_a_rejecting_background_hook_holds_up_no_other_turn(runner):
    seen = []

    @runner.on("turn.completed", background=True)
    def picky(event):
        if event.reply == "bad":
            raise Rejected("No.")
        seen.append(event.reply)

    for reply in ("bad", "good"):
        complete(runner, reply)
    assert not runner.flush()
    assert seen == ["good"]


def test_a_later_process_runs_a_background_hook_by_its_name(runner):
    script = """
import os, time, turnhooks
runner = turnhooks.Runner()
runner.on("turn.completed", background=True, name="audit")(lambda event: time.sleep(60))
with runner.turn("Hello") as turn:
    turn.complete("Hi")
import sys
assert "turnkeep" not in sys.modules
os._exit(0)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    seen = []
    runner.on("turn.completed", background=True, name="audit")(seen.append)
    assert runner.flush()
    assert [(event.messages, event.reply) for event in seen] == [("Hello", "Hi")]


def test_each_hook_has_a_span_under_its_turns(runner, spans):
    runner.on("turn.started", name="broken")(lambda event: 1 / 0)
    runner.on("turn.completed", background=True, name="audit")(lambda event: None)
    complete(runner)
    runner.flush()

    [turn], (inline, background) = spans("turnhooks.turn"), spans("turnhooks.hook")
    assert inline.parent.span_id == turn.context.span_id
    assert inline.attributes["error.type"] == "ZeroDivisionError"
    assert [link.context.span_id for link in background.links] == [turn.context.span_id]


@pytest.mark.parametrize(
    ("misuse", "fix"),
    [
        (lambda runner: runner.on("turn.begun"), "turn.started"),
        (lambda runner: runner.on("turn.started")(lambda: None), "one argument"),
        (lambda runner: runner.on("turn.started", True)(lambda event: None), "name="),
        (lambda runner: runner.turn(HELLO).complete("Hi"), "with"),
        (lambda runner: complete(runner).complete("Again"), "once"),
        (lambda runner: runner.flush(timeout=-1), "seconds"),
        (lambda runner: (runner.close(), complete(runner)), "closed"),
        (lambda runner: Runner(on_error=lambda error: None), "two arguments"),
    ],
)
def test_misuse_raises_at_once_and_names_the_fix(runner, misuse, fix):
    with pytest.raises(UsageError, match=fix):
        misuse(runner)


def test_a_hook_cannot_change_the_callers_messages(runner):
    runner.on("turn.started")(lambda event: event.messages[0].update(content="Changed"))
    assert complete(runner).messages[0]["content"] == "Changed"
    assert HELLO[0]["content"] == "Hello"


@pytest.mark.parametrize("fault", [asyncio.CancelledError(), TimeoutError("its own")])
def test_an_async_hooks_own_cancellation_or_timeout_is_only_its_fault(runner, errors, fault):
    @runner.on("turn.started")
    async def broken(event):
        raise fault

    async def chat():
        async with runner.turn(HELLO) as turn:
            turn.complete("Hi")

    asyncio.run(chat())
    assert type(fault).__name__ in str(errors[0][1])
