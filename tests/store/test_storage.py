import contextlib
import sqlite3
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.store.support import UNRELATED
from turnkeep import Memory, UsageError
from turnkeep.providers import Local, Postgres

ALLERGY = "I am allergic to peanuts."


def edit(path, script):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def test_reading_creates_no_file_and_writing_a_private_one(open_ana):
    ana = open_ana()
    assert ana.texts("anything") == ana.items() == ana.said() == []
    assert not ana.store.path.exists()
    assert ana.say(ALLERGY).store.path.stat().st_mode & 0o777 == 0o600


def test_a_store_may_have_a_folder_of_its_own(open_ana):
    open_ana(data_dir="elsewhere").say(ALLERGY)
    assert Path("elsewhere/memory.db").exists()
    assert open_ana().texts() == []


@pytest.mark.parametrize(
    ("spoil", "named"),
    [
        (lambda path: edit(path, "PRAGMA user_version = 99"), "Upgrade turnkeep"),
        (lambda path: path.write_bytes(b"not a database" * 100), "damaged"),
    ],
)
def test_an_unreadable_file_is_explained_and_left_alone(open_ana, errors, spoil, named):
    first = open_ana().say(ALLERGY)
    first.memory.close()
    spoil(first.store.path)
    before, ana = first.store.path.read_bytes(), open_ana()
    assert ana.recall("peanuts").degraded
    ana.memory.close()
    assert errors and all(named in error for error in errors)
    errors.clear()
    assert first.store.path.read_bytes() == before


def test_turns_cut_by_earlier_rules_are_cut_again(open_ana):
    path = open_ana().say(ALLERGY, *UNRELATED).store.path
    edit(
        path,
        "UPDATE turnkeep_exchanges SET cut_by = 0; DELETE FROM turnkeep_notes WHERE role = 'fact'",
    )
    ana = open_ana().say()
    assert ana.texts() == [ALLERGY]
    assert len(ana.items()) == 1 + len(UNRELATED)


def test_users_beyond_the_cache_are_still_recalled(open_ana):
    memory = open_ana(index_cache_mb=0.03).memory
    for user in range(10):
        memory.retain(f"The locker is number {user}.", user=user)
    assert memory.flush(timeout=60)
    for user in [*range(10)] * 2:
        found = memory.recall("locker", user=user).items
        assert [item.text for item in found] == [f"The locker is number {user}."]


def test_processes_that_start_at_once_lose_nothing(open_ana, either_store, request):
    ana = open_ana()
    url = request.getfixturevalue("postgres_url") if ana.store.name == "postgres" else ""
    script = """
import sys
from turnkeep import Memory
from turnkeep.providers import Local, Postgres

name, url = sys.argv[1:]
store = Postgres(url, ranking="keyword") if url else Local(data_dir=".turnkeep", ranking="keyword")
with Memory(store, data_dir=name, user="ana") as memory:
    for number in range(20):
        memory.retain(f"{name} {number}")
        assert memory.flush(timeout=60)
"""
    writers = [subprocess.Popen([sys.executable, "-c", script, name, url]) for name in "abc"]
    while any(writer.poll() is None for writer in writers):
        with contextlib.suppress(subprocess.TimeoutExpired):
            writers[0].wait(0.01)
        ana.items()
    assert [writer.returncode for writer in writers] == [0, 0, 0]
    expected = [f"{name} {number}" for name in "abc" for number in range(20)]
    assert sorted(item.text for item in ana.items()) == sorted(expected)


def test_postgres_is_chosen_and_found_by_the_environment(postgres_url, monkeypatch):
    monkeypatch.setenv("TURNKEEP_PROVIDER", "postgres")
    monkeypatch.setenv("TURNKEEP_RANKING", "keyword")
    with pytest.raises(UsageError, match="TURNKEEP_DATABASE_URL"):
        Memory()
    monkeypatch.setenv("TURNKEEP_DATABASE_URL", postgres_url)
    with Memory(user="ana", data_dir="one-host") as memory:
        memory.retain(ALLERGY)
        assert memory.flush(timeout=60)
    with Memory(user="ana", data_dir="another", recall_timeout=60) as memory:
        assert [item.kind for item in memory.recall().items] == ["profile"]
    assert not Local(data_dir="one-host").path.exists()


def test_the_password_is_not_part_of_the_address():
    assert Postgres("postgresql://app:hunter2@127.0.0.1:9/db").address == "postgres:127.0.0.1:9/db"


def test_missing_pgvector_is_named(postgres_url):
    import psycopg

    parts, reported = urlsplit(postgres_url), []
    role = parts.path[1:]
    # This role may create our tables, but not the extension.
    url = parts._replace(netloc=f"{role}:test@{parts.hostname}:{parts.port}").geturl()
    with psycopg.connect(postgres_url, autocommit=True) as admin:
        admin.execute(f"CREATE ROLE {role} LOGIN PASSWORD 'test'")
        try:
            admin.execute(f"GRANT CREATE ON DATABASE {role} TO {role}")
            with Memory(
                Postgres(url, ranking="keyword"),
                user="ana",
                recall_timeout=60,
                on_error=lambda error, phase: reported.append(str(error)),
            ) as memory:
                assert memory.recall().degraded
                assert "pgvector" in reported[0]
                admin.execute("CREATE EXTENSION vector")
                memory.retain(ALLERGY)
                assert memory.flush(timeout=60)
                assert [item.kind for item in memory.recall().items] == ["profile"]
        finally:
            admin.execute(f"DROP OWNED BY {role}")
            admin.execute(f"DROP ROLE {role}")
