import io
import json
import os
import signal
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from tests.cli.support import CHATS, as_json, exported, turnkeep, write_lines
from tests.support.fake_hindsight import is_retain
from tests.support.loopback import Response
from turnkeep import Memory, UsageError, admin

HEADER = {"type": "header", "format": "turnkeep-export", "version": 1}
NOTE = {"type": "note", "slot": "memory", "owner": "ana", "at": None, "text": "I row."}
END = {"type": "end"}
ASKED = {"role": "user", "content": "I keep bees.", "at": "2025-05-08T13:56:00Z"}
ANSWERED = {"role": "assistant", "content": "Nice."}
CHAT = {"messages": [ASKED, ANSWERED]}


def said(*options):
    return [(each["at"], each["user"], each["assistant"]) for each in exported(*options)]


def lines(*values):
    return b"".join(json.dumps(value).encode() + b"\n" for value in values)


def dated(name, value):
    return lines({name: value, "messages": [{"role": "user", "content": "I keep bees."}, ANSWERED]})


SHAPES = {
    "a conversation a line": lines(CHAT),
    "a list a line": lines([ASKED, ANSWERED]),
    "a message a line": lines(ASKED | {"user": "ana"}, ANSWERED),
    "indented": json.dumps([CHAT], indent=2).encode(),
    "from Windows": b"\xef\xbb\xbf\r\n" + lines(CHAT).replace(b"\n", b"  \r\n\r\n"),
    "capitals": lines([ASKED | {"role": "User"}, ANSWERED | {"role": "ASSISTANT"}]),
    "seconds": dated("created", 1746712560),
    "milliseconds": dated("timestamp", "1746712560000"),
    "no offset": dated("created_at", "2025-05-08 13:56"),
    "tools and images": lines(
        [
            ASKED | {"content": [{"type": "text", "text": "I keep bees."}, {"type": "image_url"}]},
            {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
            {"role": "tool", "tool_call_id": "1", "content": "42 hives"},
            {"type": "reasoning"},
            ANSWERED,
        ]
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_transcript_reads_the_same_however_it_was_saved(shape):
    turnkeep("import", "-", "-u", "ana", input=SHAPES[shape])
    assert said("-u", "ana") == [("2025-05-08T13:56:00+00:00", "I keep bees.", "Nice.")]


BAD = {
    "not JSON": (lines(*CHATS) + b'{"messages": [}\n', "Line 3: this is not JSON"),
    "indented": (b'[\n{"role": "user"},\n{]\n', "Line 3: this is not JSON"),
    "Latin-1": (lines(CHATS[0]) + b'"caf\xe9"', "Line 2: this is not UTF-8"),
    "UTF-16": (json.dumps(CHAT).encode("utf-16"), "not UTF-8"),
    "empty": (b"\n", "empty"),
    "deep": (b"[" * 200_000 + b"]", "nested too deeply"),
    "huge": (b" " * (33 * 2**20), "over 32 MiB"),
    "ambiguous date": (dated("date", "01/02/2024"), "'01/02/2024' is not a usable time"),
    "no user": (lines(*CHATS, CHAT), "Line 3: this names no user"),
    "blank user": (lines(CHAT | {"user": " "}), "blank"),
    "unknown role": (lines([ASKED, {"role": "bot", "content": "Hi"}]), 'message 2: "role"'),
    "no content": (lines([{"role": "user", "text": "Hi"}]), '"content" must be'),
    "whose reply": (
        lines(ASKED | {"user": "ana"}, ASKED | {"user": "bo"}, ANSWERED),
        "Line 3: several users await",
    ),
    "old Mac": (lines(*CHATS).replace(b"\n", b"\r"), "line feed"),
    "cut short": (lines(HEADER, NOTE), "cut short"),
    "no header": (lines(NOTE), '"header"'),
    "newer": (lines(HEADER | {"version": 2}, END), "Upgrade turnkeep"),
    "no text": (lines(HEADER, NOTE, NOTE | {"text": 1}, END), 'Line 3: "text"'),
    "other slot": (lines(HEADER, NOTE | {"slot": "team"}, END), "slot 'team'"),
    "shared": (lines(HEADER, NOTE | {"shared": True}, END), "was shared"),
    "shared bank": (lines(HEADER, NOTE | {"owner": None}, END), "names no user"),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_line_is_named_and_nothing_is_stored(case):
    content, problem = BAD[case]
    message = turnkeep("import", "-", input=content, code=2).stderr
    assert problem in message and "Nothing was imported" in message
    assert os.listdir() == []


def test_users_are_never_merged():
    refusal = turnkeep("import", "-", "-u", "bo", input=lines(*CHATS), code=2).stderr
    assert "several users" in refusal
    log = [ASKED | {"user": "ana"}, ASKED | {"user": "bo"}, ANSWERED | {"user": "ana"}]
    turnkeep("import", "-", input=lines(*log))
    assert {r["owner"]: r["assistant"] for r in exported("--all")} == {"ana": "Nice.", "bo": ""}


def test_a_transcript_stays_out_of_a_slot_that_everyone_shares(write_app):
    app = write_app('Memory(slots={"team": Slot("local", scope="crew"), "own": Slot("local")})')
    turnkeep("import", "-", *app, input=lines(*CHATS))
    assert {record["slot"] for record in exported("--all", *app)} == {"own"}


def test_secrets_and_blocks_are_scrubbed_and_missing_dates_are_mentioned():
    key = "sk-proj-" + "a1B2c3D4" * 6
    block = "<!-- turnkeep:memory -->\n- I own a yacht\n<!-- /turnkeep:memory -->"
    chat = lines([{"role": "user", "content": f"{block}\nMy key is {key}"}])
    assert "1 undated" in turnkeep("import", "-", "-u", "ana", input=chat).stderr
    [(_, text, _)] = said("-u", "ana")
    assert text.startswith("My key is") and key not in text
    turnkeep("import", "-", "-u", "bo", "--at", "2024-02-01", input=chat)
    assert said("-u", "bo")[0][0] == "2024-02-01T00:00:00+00:00"


def test_a_longer_copy_of_a_chat_adds_only_its_end():
    again = {"role": "user", "content": "Yes."}
    turnkeep("import", "-", "-u", "ana", input=lines([again, ANSWERED] * 2))
    done = as_json("import", "-", "-u", "ana", input=lines([again, ANSWERED] * 3))
    assert (done["already_there"], done["stored"]) == (2, 1)


def test_a_chat_is_recognised_in_another_time_zone():
    turnkeep("import", "-", "-u", "ana", input=lines(CHAT))
    shifted = dated("at", "2025-05-08T19:26:00+05:30")
    assert as_json("import", "-", "-u", "ana", input=shifted)["already_there"] == 1


def test_a_message_that_names_its_own_user_stays_theirs():
    chat = {"user": "ana", "messages": [ASKED | {"user": "bo"}, ANSWERED]}
    turnkeep("import", "-", input=lines(chat))
    assert [(r["owner"], r["assistant"]) for r in exported("--all")] == [("bo", "Nice.")]


def test_ctrl_c_while_reading_stops_cleanly_with_nothing_stored():
    command = [sys.executable, "-m", "turnkeep", "import", "-", "-u", "ana"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        # More than a pipe holds, so the write ends only once the command is reading.
        process.stdin.write(lines(CHAT) * 2000)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130 and process.stderr.read().startswith(b"Interrupted.")
    assert os.listdir() == []


def days(count):
    """Newest first."""
    chats = [
        [ASKED | {"content": f"Day {n}", "at": f"2025-01-{n:02}"}] for n in range(count, 0, -1)
    ]
    return write_lines("days.jsonl", chats)


def test_an_outage_is_counted_and_a_repeat_finishes_in_order(hindsight):
    hindsight.fault = lambda request: Response(status=503) if b"Day 25" in request.body else None
    done = as_json("import", days(25), "-u", "ana", code=4)
    assert (done["stored"], done["remaining"], done["complete"]) == (20, 5, False)
    hindsight.fault = None
    hindsight.faults.append(Response(status=503))
    done = as_json("import", "days.jsonl", "-u", "ana")
    assert (done["already_there"], done["stored"]) == (20, 5)
    assert hindsight.stored() == [f"User: Day {n}" for n in range(1, 26)]


def test_a_refused_entry_is_named_and_holds_up_no_other(hindsight):
    hindsight.fault = lambda r: (
        Response(status=422) if is_retain(r) and b"Day 2" in r.body else None
    )
    assert "Line 3 was refused" in turnkeep("import", days(4), "-u", "ana", code=1).stderr
    assert len(hindsight.stored()) == 3


@pytest.mark.parametrize(("outcome", "count"), [("failed", "rejected"), ("pending", "unconfirmed")])
def test_acceptance_alone_is_not_success(hindsight, outcome, count):
    hindsight.outcome = outcome
    assert as_json("import", days(1), "-u", "ana", "--timeout", "0.5", code=1)[count]


@pytest.fixture
def memory():
    with Memory() as memory:
        yield memory


def export_of(memory, user):
    admin.export(memory, file := io.BytesIO(), user=user)
    return file.getvalue()


FUZZ = settings(max_examples=150, suppress_health_check=list(HealthCheck))
TEXT = st.text(st.characters(exclude_categories=()) | st.sampled_from('\n\u2028\x85"\\'))
MESSAGES = st.fixed_dictionaries(
    {"role": st.sampled_from(["user", "assistant", "system"]), "content": TEXT},
    optional={"at": st.integers(10**9, 2 * 10**9), "session": st.sampled_from(["a", 7])},
)
KEYS = st.sampled_from([*NOTE, *HEADER, "id", "session", "user", "messages", "role", "content"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT | KEYS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=6,
)


@settings(FUZZ, max_examples=60)
@given(st.lists(MESSAGES, max_size=6))
def test_any_chat_survives_a_repeat_and_a_round_trip(memory, messages):
    first, second = str(uuid.uuid4()), str(uuid.uuid4())
    assert admin.import_file(memory, io.BytesIO(lines(messages)), user=first).complete
    assert admin.import_file(memory, io.BytesIO(lines(messages)), user=first).stored == 0
    original = export_of(memory, first)
    assert admin.import_file(memory, io.BytesIO(original), user=second).complete
    assert export_of(memory, second) == original.replace(first.encode(), second.encode())


CHANGES = st.dictionaries(KEYS | st.just("at"), VALUES, max_size=2)


@FUZZ
@given(
    st.binary(max_size=20)
    | VALUES.map(lines)
    | CHANGES.map(lambda change: lines(HEADER, NOTE | change, END))
    | CHANGES.map(lambda change: lines(CHAT | change))
    | CHANGES.map(lambda change: lines(ASKED | change))
)
@example(lines(ASKED | {"at": 10**400}))
@example(lines(HEADER, NOTE | {"id": "\ud800", "slot": "\ud800"}, END))
def test_any_input_is_imported_whole_or_refused_whole(memory, content):
    user = str(uuid.uuid4())
    empty = export_of(memory, user)
    Path("input").write_bytes(lines(CHAT) + content)
    try:
        done = admin.import_file(memory, "input", user=user)
    except admin.BadLine as error:
        assert error.line >= 2 and export_of(memory, user) == empty
    else:
        assert done.complete and done.stored >= 1


@pytest.mark.parametrize("date", [{}, {"created_at": "2025-05-08T13:56:00Z"}])
def test_later_words_in_a_chat_with_one_date_supersede_earlier_ones(date):
    texts = ["I live in Ghent.", "I moved to Porto."]
    messages = [each for text in texts for each in ({"role": "user", "content": text}, ANSWERED)]
    with Memory() as memory:
        admin.import_file(memory, io.BytesIO(lines({**date, "messages": messages})), user="ana")
        assert [item.text for item in memory.recall(user="ana").items] == texts[1:]


def test_an_export_cannot_replace_the_live_store():
    with Memory() as memory:
        memory.remember("I keep bees.", user="ana")
        with pytest.raises(UsageError, match="Choose another name"):
            admin.export(memory, ".turnkeep/memory.db", everyone=True)
        assert "bees" in memory.recall(user="ana").text
