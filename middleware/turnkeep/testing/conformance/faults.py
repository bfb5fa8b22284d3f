"""How a provider must sort its service's faults."""

from collections.abc import Callable
from contextlib import AbstractContextManager

import pytest

from turnkeep.errors import AccessDenied, Failure, Rejected, Unavailable
from turnkeep.testing.conformance.base import Suite, needs
from turnkeep.testing.conformance.contract import BEES
from turnkeep.testing.conformance.driver import Driver

Inject = Callable[[type[Failure]], AbstractContextManager[object]]


class FaultConformance(Suite):
    """Besides `provider`, supply a fixture named `inject`.

    `inject(error_class)` is a context manager, within which the service fails every request in a
    way that should be raised as that class.
    """

    faults: tuple[type[Failure], ...] = (Unavailable, AccessDenied, Rejected)
    """The classes that `inject` can cause."""

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if "error_class" in metafunc.fixturenames:
            metafunc.parametrize("error_class", self.faults)

    def test_a_failed_recall_is_not_an_empty_one(
        self, driver: Driver, inject: Inject, error_class: type[Failure]
    ) -> None:
        ana = self.scope("ana")
        with inject(error_class), pytest.raises(error_class) as raised:
            driver.recall(ana, BEES)
        _check(raised.value, error_class, driver)
        assert driver.recall(ana, BEES) == []

    @needs()
    def test_a_failed_write_can_be_repeated(
        self, driver: Driver, inject: Inject, error_class: type[Failure]
    ) -> None:
        ana = self.scope("ana")
        batch = driver.call(ana), [driver.exchange(BEES)]
        with inject(error_class), pytest.raises(error_class) as raised:
            driver.deliver(batch)
        _check(raised.value, error_class, driver)
        driver.deliver(batch)
        assert "bees" in driver.visible(ana, "bees")

    @needs("erase")
    def test_a_failed_erasure_is_raised(
        self, driver: Driver, inject: Inject, error_class: type[Failure]
    ) -> None:
        ana = self.scope("ana")
        driver.write(ana, BEES)
        with inject(error_class), pytest.raises(error_class) as raised:
            driver.erase(ana)
        _check(raised.value, error_class, driver)


def _check(error: Failure, error_class: type[Failure], driver: Driver) -> None:
    # A refused key waits for a person, so it must not be confused with an outage.
    assert isinstance(error, AccessDenied) == issubclass(error_class, AccessDenied)
    assert "bees" not in str(error), "error messages are logged, so must not quote users"
    assert not driver.provider.credential or driver.provider.credential not in str(error)
