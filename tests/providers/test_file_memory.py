import json
import os
import re
import signal
import stat
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.loopback import eventually
from turnkeep import Memory, Slot
from turnkeep.errors import Rejected, UsageError
from turnkeep.providers import FileMemory
from turnkeep.providers.file_memory import DiskBackend, RedisBackend
from turnkeep.scope import scope_of
from turnkeep.testing import Driver

FOLDER = Path(".turnkeep/file_memory")


@pytest.fixture
def errors():
    return []


@pytest.fixture
def build(errors):
    built = []

    def build(provider=None, **options):
        options.update(recall_timeout=60, on_error=lambda error, phase: errors.append(error))
        built.append(Memory(provider, **options))
        return built[-1]

    yield build
    for memory in built:
        memory.close()


@pytest.fixture
def memory(build):
    return build(FileMemory())


@pytest.fixture
def file(memory):
    """Ana's document, holding one note."""
    save(memory, "Keeps bees")
    (file,) = FOLDER.glob("*.md")
    return file


@pytest.fixture
def environment(request, monkeypatch):
    """Chooses a backend as a deployment would, for this process and its children."""
    monkeypatch.setenv("TURNKEEP_PROVIDER", "file")
    monkeypatch.setenv("TURNKEEP_FILE_BACKEND", request.param)
    if request.param == "redis":
        monkeypatch.setenv("TURNKEEP_REDIS_URL", request.getfixturevalue("redis_url"))
    if request.param != "upstash":
        yield
        return
    redis_url = request.getfixturevalue("redis_url")
    from tests.support.fake_upstash import FakeUpstash

    with FakeUpstash(redis_url) as server:
        monkeypatch.setenv("UPSTASH_REDIS_REST_URL", server.url)
        monkeypatch.setenv("UPSTASH_REDIS_REST_TOKEN", server.token)
        yield


def call(memory, tool, user="ana", **arguments):
    return json.loads(memory.tools(user=user).call(f"memory__{tool}", arguments))


def save(memory, text, user="ana"):
    return call(memory, "save_memory", user, text=text)


def notes(memory, user="ana"):
    return [item.text for item in memory.recall(user=user).items]


def test_the_model_saves_and_removes_notes_and_nothing_else_is_kept(memory, errors):
    with memory.turn("I keep bees and I row.", user="ana") as turn:
        assert turn.tools.names == ["memory__save_memory", "memory__remove_memory"]
        for text in ("Keeps bees", "Rows on Mondays", " Keeps \n bees "):
            turn.call_tool("memory__save_memory", {"text": text})
        turn.complete("Noted.")
    assert memory.flush(timeout=60)
    assert notes(memory) == ["Keeps bees", "Rows on Mondays"]
    assert notes(memory, "bo") == []

    with memory.turn("I gave up rowing.", user="ana") as turn:
        (id,) = re.findall(r"\[(\w+)\] \d{4}-\d\d-\d\d: Rows", turn.messages)
        assert "error" in call(memory, "remove_memory", "bo", id=id)
        assert json.loads(turn.call_tool("memory__remove_memory", {"id": id})) == {"removed": True}
        turn.complete("Done.")
    assert notes(memory) == ["Keeps bees"]
    assert errors == []


def test_the_document_comes_whole_whatever_the_token_budget(build):
    memory = build(FileMemory("memory"), max_tokens=50)
    texts = [f"Note {number}: {'long ' * 100}end" for number in range(5)]
    for text in texts:
        save(memory, text)
    assert all(text in memory.recall("unrelated", user="ana").text for text in texts)


def test_secrets_never_reach_the_file(memory, file):
    save(memory, "Pays with card 4111 1111 1111 1111")
    assert "Pays with card" in file.read_text()
    assert "4111" not in file.read_text()


def test_a_note_is_limited_in_bytes(memory):
    assert "2,048 bytes" in save(memory, "花" * 682 + "abc")["error"]
    assert "blank" in save(memory, " \n")["error"]
    assert save(memory, "花" * 682 + "ab")["saved"]
    assert notes(memory) == ["花" * 682 + "ab"]


def test_the_block_may_reach_4000_characters_and_no_more(memory):
    save(memory, "a" * 2000)
    id = save(memory, "b")["id"]
    room = 4000 - len(memory.recall(user="ana").text) + 1
    call(memory, "remove_memory", id=id)

    assert "4,000 characters" in save(memory, "b" * (room + 1))["error"]
    assert notes(memory) == ["a" * 2000]
    assert save(memory, "b" * room)["saved"]
    assert len(memory.recall(user="ana").text) == 4000


def test_a_document_is_limited_in_bytes(build):
    memory = build(FileMemory(max_characters=100_000))
    results = [save(memory, f"{number:02}" + "花" * 680) for number in range(32)]
    assert "65,536 bytes" in results[-1]["error"]
    assert len(notes(memory)) == 31


def test_the_id_from_remember_forgets_the_note(memory, file):
    memory.remember("Rows on Mondays", user="ana")
    id = memory.remember("Rows on Mondays", user="ana")
    assert notes(memory) == ["Keeps bees", "Rows on Mondays"]
    memory.forget(user="ana", id=id)
    assert notes(memory) == ["Keeps bees"]


EDITS = {
    "as it is": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "no final newline": str.rstrip,
    "blank lines and indents": lambda text: "\n" + text.replace("\n", " \n\n\t"),
    "other bullets": lambda text: text.replace("\n- ", "\n* "),
    "header deleted": lambda text: text.partition("\n")[2],
    "header damaged": lambda text: text.replace('["memory"', "oops"),
    "comment above": lambda text: "<!-- checked in May -->\n" + text,
}


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS.keys())
def test_an_edited_file_is_read_and_saved_to(memory, file, errors, edit):
    file.write_bytes(edit(file.read_text() + "Bins go out Tuesday\n").encode())
    assert notes(memory) == ["Keeps bees", "Bins go out Tuesday"]
    save(memory, "Rows on Fridays")
    assert notes(memory) == ["Keeps bees", "Bins go out Tuesday", "Rows on Fridays"]
    assert file.read_bytes().startswith(b"<!-- turnkeep-notes v1 ")
    assert errors == []


def test_words_typed_after_the_date_join_the_note(memory, file):
    file.write_text(file.read_text().rstrip() + " and hens\n")
    (note,) = memory.recall(user="ana").items
    assert note.text == "Keeps bees and hens"
    assert note.at is not None


def test_an_id_still_means_its_note_after_an_edit_and_the_layout_stays(memory, file):
    file.write_text("## Ana\n- peanuts\n\n## Her son\n- peanuts\n- milk\n")
    second_peanuts = memory.recall(user="ana").items[3]
    file.write_text("# Allergies\n" + file.read_text())
    call(memory, "remove_memory", id=second_peanuts.id)
    assert file.read_text().endswith("-->\n# Allergies\n## Ana\n- peanuts\n\n## Her son\n- milk\n")


def test_a_file_edited_past_the_recall_limit_comes_whole_and_is_reported(memory, file, errors):
    file.write_text(file.read_text() + "x" * 5000)
    recalled = memory.recall(user="ana")
    assert [item.text for item in recalled.items] == ["Keeps bees", "x" * 5000]
    assert file.name in str(eventually(lambda: errors)[0])
    assert "error" in save(memory, "Rows")
    call(memory, "remove_memory", id=recalled.items[1].id)
    assert not memory.recall(user="ana").degraded


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Café".encode("cp1252"), "UTF-8"),
        ("Bees".encode("utf-16-le"), "UTF-8"),
        (b"<!-- turnkeep-notes v2 -->\n- Bees\n", "newer format"),
        (b"Bees\n" * 14_000, "65,536 bytes"),
    ],
    ids=["cp1252", "utf-16", "newer", "huge"],
)
def test_an_unusable_file_is_named_and_left_alone(memory, file, errors, content, cause):
    file.write_bytes(content)
    assert memory.recall(user="ana").degraded
    assert file.name in str(errors[0])
    assert cause in str(errors[0])
    assert "error" in save(memory, "Rows")
    assert file.read_bytes() == content
    memory.forget(user="ana")
    assert not file.exists()


def test_any_note_reads_back_as_it_was_saved():
    awkward = ["- ", "<!--", "-->", "<!-- 2026-05-09T10:00:00 -->", "<!-- turnkeep-notes v2 -->"]
    pieces = st.sampled_from([*awkward, "\n", "\u2028", " ", "#", "7: ", "é", "花", "🐝"])
    texts = st.lists(pieces, min_size=1, max_size=6).map("".join).filter(str.strip)
    driver = Driver(FileMemory("memory"))

    @given(st.lists(texts, min_size=1, max_size=5))
    @settings(max_examples=100)
    def check(texts):
        scope = scope_of(f"--> {uuid.uuid4()}\n")
        driver.write(scope, *texts)
        expected = list(dict.fromkeys(" ".join(text.split()) for text in texts))
        first, *others = driver.items(scope)
        assert [note.text for note in (first, *others)] == expected
        driver.forget(scope, first.id)
        assert driver.items(scope) == others

    check()


def test_files_are_private_and_leave_nothing_once_emptied(memory, file):
    assert {stat.S_IMODE(path.stat().st_mode) for path in FOLDER.iterdir()} == {0o600}
    assert stat.S_IMODE(FOLDER.stat().st_mode) == 0o700
    call(memory, "remove_memory", id=memory.recall(user="ana").items[0].id)
    assert {path.name for path in FOLDER.iterdir()} <= {".gitignore", ".lock"}


def test_listing_users_names_a_file_that_has_lost_its_header(memory, file):
    file.write_text("Keeps bees\n")
    driver = Driver(FileMemory(DiskBackend(FOLDER)))
    with pytest.raises(Rejected, match=file.name):
        driver.collect(driver.provider.scopes())


def test_two_slots_in_one_folder_stay_apart(build):
    provider = FileMemory(DiskBackend("notes"))
    memory = build(slots={"mine": Slot(provider), "team": Slot(provider, scope="mill")})
    memory.remember("Keeps bees", user="ana", slot="mine")
    memory.remember("Stand-up is at nine", user="ana", slot="team")
    assert notes(memory, "bo") == ["Stand-up is at nine"]
    assert len(list(Path("notes").glob("*.md"))) == 2


WRITER = """
import sys
from turnkeep import Memory

with Memory(user="ana") as memory:
    memory.recall()
    print(flush=True)
    for number in range(int(input())):
        memory.remember(f"{sys.argv[1]} {number}")
"""


def start_writers(names, count):
    """Each waits until all are ready, so that they really do overlap."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    environment = {**os.environ, "TURNKEEP_RECALL_TIMEOUT": "60"}
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, name], env=environment, **pipes)
        for name in names
    ]
    for writer in writers:
        with writer.stdout:
            writer.stdout.readline()
    for writer in writers:
        with writer.stdin:
            print(count, file=writer.stdin)
    return writers


@pytest.mark.parametrize("environment", ["disk", "redis", "upstash"], indirect=True)
def test_processes_writing_at_once_lose_nothing(environment, build):
    assert [writer.wait() for writer in start_writers("abc", 20)] == [0, 0, 0]
    assert sorted(notes(build())) == sorted(f"{name} {n}" for name in "abc" for n in range(20))


@pytest.mark.parametrize("environment", ["disk", "memory", "redis"], indirect=True)
def test_threads_writing_at_once_lose_nothing(environment, build):
    memory, texts, user = build(), [f"Note {number:02}" for number in range(40)], uuid.uuid4()
    with ThreadPoolExecutor(20) as pool:
        assert all(pool.map(lambda text: save(memory, text, user)["saved"], texts))
    assert sorted(notes(memory, user)) == texts


@pytest.mark.parametrize("environment", ["disk"], indirect=True)
def test_a_killed_writer_leaves_a_whole_file_and_no_lock(environment, build, monkeypatch):
    monkeypatch.setenv("TURNKEEP_FILE_MAX_CHARACTERS", "65536")
    memory = build()
    (writer,) = start_writers("a", 10_000)
    eventually(lambda: len(notes(memory)) > 5)
    writer.kill()
    assert writer.wait() == -signal.SIGKILL

    save(memory, "Rows")
    *written, last = notes(memory)
    assert (written, last) == ([f"a {number}" for number in range(len(written))], "Rows")


def test_a_wrong_redis_password_is_reported_and_never_shown(build, redis_url, errors):
    provider = FileMemory(RedisBackend(redis_url.replace("//", "//ana:hunter2@")))
    assert build(provider).recall(user="ana").degraded
    assert "TURNKEEP_REDIS_URL" in str(errors[0])
    assert "hunter2" not in f"{errors[0]} {provider.address} {provider.url}"


@pytest.mark.parametrize(
    ("options", "variable"),
    [
        ({"backend": "s3"}, "TURNKEEP_FILE_BACKEND"),
        ({"max_characters": 0}, "TURNKEEP_FILE_MAX_CHARACTERS"),
        ({"backend": "redis"}, "TURNKEEP_REDIS_URL"),
        ({"backend": "upstash"}, "UPSTASH_REDIS_REST_URL"),
    ],
)
def test_bad_settings_raise_at_once(options, variable):
    with pytest.raises(UsageError, match=variable):
        FileMemory(**options)
