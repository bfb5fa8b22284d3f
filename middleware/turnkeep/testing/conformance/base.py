"""The fixtures that the suites share."""

import contextlib
import functools
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import pytest

from turnkeep.contract import Ability, Provider
from turnkeep.errors import Failure, Unsupported
from turnkeep.scope import Identity, Scope, scope_of
from turnkeep.testing.conformance.driver import Driver

Test = TypeVar("Test", bound=Callable[..., None])


class Suite:
    """A subclass supplies a fixture named `provider`."""

    def scope(self, user: Identity, namespace: str = "memory") -> Scope:
        """A scope that no other test or run has used. Override it if yours need setting up."""
        scope = scope_of(user, f"conformance-{self._run}-{namespace}")
        self._used.add(scope)
        return scope

    @pytest.fixture
    def driver(self, provider: Provider, tmp_path: Path) -> Iterator[Driver]:
        self._run = uuid.uuid4().hex
        self._used: set[Scope] = set()
        provider.attach(tmp_path / "turnkeep", None)
        driver = Driver(provider)
        yield driver
        # Tidying up is a courtesy to a real account, and the test may have left a fault on.
        with contextlib.suppress(Failure):
            for scope in self._used if provider.can("erase") else ():
                driver.erase(scope)
        driver.run(provider.close())


def needs(*abilities: Ability) -> Callable[[Test], Test]:
    """Where the provider lacks an ability, the test checks that it says so instead of skipping."""

    def decorate(test: Test) -> Test:
        @functools.wraps(test)
        def run(self: Suite, driver: Driver, **arguments: Any) -> None:
            provider = driver.provider
            writing: Ability = "capture" if provider.can("capture") else "save"
            lacking = [ability for ability in (writing, *abilities) if not provider.can(ability)]
            if not lacking:
                test(self, driver, **arguments)
            for ability in lacking:
                with pytest.raises(Unsupported):
                    _attempt(ability, driver, self.scope("ana"))

        return cast(Test, run)

    return decorate


def _attempt(ability: Ability, driver: Driver, scope: Scope) -> object:
    provider, call, said = driver.provider, driver.call(scope), driver.exchange("I keep bees.")
    attempts: dict[Ability, Callable[[], object]] = {
        "capture": lambda: driver.run(provider.capture(call, [said])),
        "save": lambda: driver.run(provider.save(call, said)),
        "items": lambda: driver.items(scope),
        "exchanges": lambda: driver.exchanges(scope),
        "scopes": lambda: driver.collect(provider.scopes()),
        "forget": lambda: driver.forget(scope, said.id),
        "erase": lambda: driver.erase(scope),
    }
    return attempts[ability]()
