"""A disk that is full, read-only, locked or damaged."""

import contextlib
import sqlite3
from pathlib import Path

import pytest

from tests.queue.support import DOWN, bytes_in, locked, say, stored
from tests.support.loopback import eventually

FOLDER = Path(".turnkeep")


@pytest.mark.parametrize("earlier", [[], ["Earlier"]])
def test_with_the_disk_full_delivery_goes_on_from_memory(service, launch, earlier):
    output = launch(f"""
        memory = hindsight_memory(on_error=print_error)
        for text in {earlier}:
            say(memory, text)
            assert memory.flush(indexed=True)
        fill_disk()
        say(memory, "One")
        say(memory, "Two")
        assert memory.flush()
    """).finish()
    assert output.count("It is delivered from memory") == 2
    assert stored(service) == [*earlier, "One", "Two"]


def test_a_turn_in_memory_moves_to_disk_once_there_is_room(service, launch, build):
    service.fault = DOWN
    launch("""
        memory = hindsight_memory(on_error=print_error)
        fill_disk()
        say(memory, "I keep bees")
        fill_disk(room=10**9)
        assert not memory.close(30)
    """).finish()
    assert (FOLDER / ".gitignore").read_text() == "*\n"
    service.fault = None
    assert build().flush()
    assert stored(service) == ["I keep bees"]


def test_a_turn_that_is_lost_with_the_process_is_reported(service, launch):
    service.fault = DOWN
    output = launch('fill_disk(); say(hindsight_memory(on_error=print_error), "Hello")').finish()
    assert "1 turn(s) were undelivered at close, and are lost" in output


def test_with_the_folder_read_only_delivery_goes_on_from_memory(service, launch):
    output = launch("""
        with hindsight_memory() as warm:  # Imports, while all is still readable.
            say(warm, "Warm")
        os.mkdir("shelf", 0o555)
        if os.getuid() == 0:
            os.seteuid(65534)
        memory = hindsight_memory(data_dir="shelf/data", on_error=print_error)
        say(memory, "I keep bees", "bo")
        assert memory.flush()
        os.seteuid(os.getuid())
    """).finish()
    assert "It is delivered from memory" in output
    assert stored(service) == ["Warm", "I keep bees"]


def test_with_the_database_locked_delivery_goes_on_from_memory(service, build, errors):
    memory = build()
    say(memory, "Before")
    assert memory.flush(indexed=True)
    with locked(memory):
        say(memory, "During")
        eventually(lambda: len(stored(service)) == 2)
    assert "is locked. It is delivered from memory" in str(errors[0])
    service.fault = DOWN
    say(memory, "After")
    eventually(lambda: b"After" in bytes_in(memory.data_dir))


def write_newer(path):
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")


@pytest.mark.parametrize(
    ("spoil", "advice"),
    [(lambda path: path.write_text("rubbish " * 900), "damaged"), (write_newer, "Upgrade")],
)
def test_a_file_that_cannot_be_read_is_left_as_it_is(service, build, errors, spoil, advice):
    FOLDER.mkdir()
    spoil(FOLDER / "queue.db")
    before = (FOLDER / "queue.db").read_bytes()
    say(build(), "I keep bees")
    assert eventually(lambda: stored(service)) == ["I keep bees"]
    assert any(advice in str(error) for error in errors)
    assert (FOLDER / "queue.db").read_bytes() == before


def test_the_files_are_private(build):
    say(build(), "I keep bees")
    assert {path.stat().st_mode & 0o077 for path in (FOLDER, *FOLDER.iterdir())} == {0}
