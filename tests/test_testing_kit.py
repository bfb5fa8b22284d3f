import contextlib
import subprocess
import sys

import pytest

from turnkeep.errors import Rejected, Unavailable
from turnkeep.testing import FaultConformance, InMemory, ProviderConformance, Recalled, Retained


class TestInMemory(ProviderConformance, FaultConformance):
    @pytest.fixture
    def provider(self):
        return InMemory()

    @pytest.fixture
    def inject(self, provider):
        @contextlib.contextmanager
        def inject(error_class):
            provider.failure = error_class("Switched on.")
            yield
            provider.failure = None

        return inject


def chat(memory, text, user="ana"):
    with memory.turn(text, user=user) as turn:
        turn.complete("Noted.")
    return turn.recall


def test_the_kit_shows_what_was_retained_and_recalled(memory_kit):
    chat(memory_kit.memory, "I keep bees.")
    assert memory_kit.retained == [Retained("ana", "I keep bees.", "Noted.")]
    chat(memory_kit.memory, "Any tips?")
    chat(memory_kit.memory, "Any tips?", "bo")
    assert memory_kit.recalled[1:] == [
        Recalled("ana", "Any tips?", ("I keep bees.",)),
        Recalled("bo", "Any tips?", ()),
    ]
    assert memory_kit.errors == []


def test_a_failure_degrades_the_turn_which_is_delivered_once_it_ends(memory_kit):
    memory_kit.provider.failure = outage = Unavailable("Down.")
    assert chat(memory_kit.memory, "I keep bees.").degraded
    assert memory_kit.retained == []
    recall_error, *retain_errors = memory_kit.errors
    assert recall_error.cause is outage
    assert {error.cause for error in retain_errors} == {outage}
    memory_kit.provider.failure = None
    assert memory_kit.retained == [Retained("ana", "I keep bees.", "Noted.")]


def test_a_rejected_turn_is_among_the_errors_even_after_close(memory_kit):
    memory_kit.provider.failure = refusal = Rejected("No.")
    memory_kit.memory.retain("I keep bees.", user="ana")
    assert [error.cause for error in memory_kit.errors] == [refusal]
    memory_kit.memory.close()
    memory_kit.provider.failure = None
    assert (len(memory_kit.errors), memory_kit.retained) == (1, [])


def test_a_delay_runs_into_the_recall_deadline(memory_kit):
    memory_kit.provider.delay = 600
    assert memory_kit.build(recall_timeout=0.01).recall("Hello", user="ana").degraded
    assert isinstance(memory_kit.errors[0].cause, TimeoutError)


def test_the_fixture_needs_no_setup_and_ignores_the_shell(pytester, monkeypatch):
    monkeypatch.setenv("TURNKEEP_RETAIN", "false")
    pytester.makepyfile(
        """
        import sys

        def test_nothing_heavy_is_imported_until_it_is_asked_for():
            assert not {"turnhooks", "turnkeep.memory"} & set(sys.modules)

        def test_retaining(memory_kit):
            memory_kit.memory.retain("I keep bees.", user="ana")
            assert len(memory_kit.retained) == 1
        """
    )
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pytester.runpytest_subprocess("-p", "turnkeep").assert_outcomes(passed=2)
    assert not (pytester.path / ".turnkeep").exists()


def test_the_in_memory_provider_works_without_pytest():
    code = "import sys; from turnkeep.testing import InMemory; sys.exit('pytest' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


class Leaky(InMemory):
    def _of(self, call):
        return [said for stored in self._stored.values() for said in stored.values()]


class Clinging(InMemory):
    async def erase(self, call):
        pass


@pytest.mark.parametrize(
    ("broken", "test"), [(Leaky, "look_alike_users"), (Clinging, "erasing_a_user")]
)
def test_the_suite_fails_a_broken_provider(pytester, broken, test):
    pytester.makepyfile(
        f"""
        import pytest
        from {__name__} import {broken.__name__} as Broken
        from turnkeep.testing import ProviderConformance

        class TestBroken(ProviderConformance):
            @pytest.fixture
            def provider(self):
                return Broken()
        """
    )
    pytester.runpytest_inprocess("-k", test).assert_outcomes(failed=1)
