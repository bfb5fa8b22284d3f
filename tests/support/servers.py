"""Fixtures for real servers, which `python -m tests.support.stack` starts."""

import os
import uuid
from urllib.parse import urlsplit

import pytest


def _variable(name):
    if not os.environ.get(name):
        pytest.skip("needs real servers: run python -m tests.support.stack pytest")
    return os.environ[name]


@pytest.fixture(scope="session")
def hindsight_url():
    """Hindsight with no key and no LLM: it stores text as it is. Use a bank id of your own."""
    return _variable("TEST_HINDSIGHT_URL")


@pytest.fixture(scope="session")
def hindsight_with_llm():
    """`api_url` and `api_key` of a Hindsight that checks keys and runs its own mock LLM."""
    return {
        "api_url": _variable("TEST_HINDSIGHT_LLM_URL"),
        "api_key": _variable("TEST_HINDSIGHT_LLM_KEY"),
    }


@pytest.fixture
def postgres_url():
    """An empty database, in which `CREATE EXTENSION vector` works."""
    server = _variable("TEST_POSTGRES_URL")
    import psycopg

    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        yield urlsplit(server)._replace(path=name).geturl()
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def private_postgres():
    """A Postgres of the test's own, with `url`, `stop()` and `start()`."""
    programs = _variable("TEST_SERVER_PROGRAMS")
    from tests.support.stack.databases import Postgres

    with Postgres(programs) as server:
        yield server


@pytest.fixture
def private_redis():
    """A Redis of the test's own, with `url`, `stop()` and `start()`."""
    programs = _variable("TEST_SERVER_PROGRAMS")
    from tests.support.stack.databases import Redis

    with Redis(programs) as server:
        yield server


@pytest.fixture
def redis_url(private_redis):
    """An empty Redis."""
    return private_redis.url
