import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from turnkeep import Memory
from turnkeep.redaction import REDACTED, redact

# Every secret is put together here, so that scanners find none in the source.
BODY = "q7Zr2LmX" + "9vTb4KpW" + "c8Hn3JdY" + "5sFg6AeU" + "1oRi0NxC"
HEX = "9f2c41d7" * 4
WORD = "Tr0ub" + "4dor&3"
VISA = "4111" + "1111" * 3
JWT = "ey" + "JhbGciOiJIUzI1NiJ9" + ".ey" + "JzdWIiOiIxMjMifQ." + BODY
EDGE = "-----{} RSA PRIVATE" + " KEY-----"
KEYS = [
    *(prefix + BODY for prefix in ("sk-", "sk-" + "proj-", "sk-" + "ant-api03-", "xai-", "AIza")),
    *(prefix + "_" + BODY for prefix in ("ghp", "github_pat", "hf", "gsk", "npm", "sk_" + "live")),
    "gl" + "pat-" + BODY[:20],
    "xox" + "b-1234567890-" + BODY,
    "AK" + "IA" + "Q7ZR2LMX9VTB4KPW",
    "SG" + f".{BODY[:22]}.{BODY}",
    "hsk" + f"_{HEX}_{HEX[:16]}",
    "123456789" + ":AA" + BODY[:33],
    JWT,
]

# Each secret stands in for {} and must be all that goes.
IN_CONTEXT = [
    *(("my key is {}, is that bad?", key) for key in KEYS),
    ("密钥是{}谢谢", KEYS[0]),
    ('{{"text": "line one\\n{}"}}', KEYS[0]),
    ("my password is {}", WORD),
    ("My password is {}.", "hunter" + "2"),
    ("my password is {} so keep it safe", "sword" + "fish"),
    ("the wifi password for the office is {}", WORD),
    ("I changed my password to {}", WORD),
    ("Password: {}", WORD),
    ("login ana, password {}", WORD),
    ("user: ana pass: {}", WORD),
    ('my passphrase is "{}"', "plum river " + "anvil moss"),
    ("my passphrase is {}.", "plum river " + "anvil moss"),
    ("my password is {}", "amazing" + "123"),
    ("my password is {}", "Summer" + "2024!"),
    ("mein Passwort ist {}", WORD),
    ("我的密码是{}，别忘了", "abc" + "12345"),
    ("DB_PASSWORD={}\nDB_PORT=5432", WORD),
    ("export PGPASSWORD='{}'", WORD),
    ("password = {}", "let" + "mein"),
    ("  password: {}\n  port: 5432", "change" + "me"),
    ('{{"password": "{}", "user": "ana"}}', "two " + "words"),
    ("<password>{}</password>", WORD),
    ("Server=db;User Id=sa;Password={};Encrypt=true", "Tr0ub" + "4dor"),
    ("connect(user='ana', password='{}')", WORD),
    ("mysql -u root -p{} shop", "Tr0ub" + "4dor"),
    ("run --password {} --verbose", WORD),
    ("postgres://ana:{}@db.example.com:5432/shop", "s3cr" + "et"),
    ("redis://:{}@localhost", "p@ss" + "w0rd"),
    ("curl -u ana:{} https://example.com", WORD),
    ("https://example.com/v1?api_key={}&page=2", HEX),
    ("aws_secret_access_key = {}", BODY[:20] + "/+" + BODY[22:]),
    ("SECRET_KEY = '{}'", "django-insecure-" + "x7$k2(m"),
    ("client_secret: {}", BODY),
    ("my api key is {}", HEX),
    ("here is my API key: {}", "0b1e7c52-" + "3f4a-4d6b-9c8e-2a5f7d9e1b3c"),
    ("x-api-key: {}", HEX),
    ("Authorization: Bearer {}", HEX),
    ("Authorization: Basic {}", "YW5hOnMz" + "Y3JldA=="),
    ("https://hooks.slack.com/" + "services/{}", "T0000/B0000/" + BODY[:24]),
    ("login is ana / {}", WORD),
    ("creds: ana:{}", WORD),
    ("wifi password - {}", WORD),
    ("password for gmail: {}", WORD),
    ("Password (admin): {}", WORD),
    ("| password | {} |", WORD),
    ("password:\n{}", WORD),
    ("here is my token:\n\n{}", HEX),
    ("API key -> {}", HEX),
    ("my key is {}", HEX),
    ("my pasword is {}", WORD),
    ("I use {} as my password.", WORD),
    ("SECRET_KEY_BASE={}", HEX),
    ("PASSWORD_PROD={}", WORD),
    ("Cookie: sessionid={}; theme=dark", HEX),
    ("sshpass -p {} ssh db", WORD),
    ("docker login -u ana -p {}", WORD),
    ("redis-cli -h db -a {} ping", WORD),
    ("CREATE USER ana IDENTIFIED BY '{}';", WORD),
    ("get(url, auth=('ana', '{}'))", WORD),
    ("my PIN is {}", "48" + "21"),
    ("cvv {}", "73" + "7"),
    ("card {}, thanks", VISA),
    ("card {} 12/29", " ".join(["4111", *["1111"] * 3])),
    ("pay for the order with {}.", "-".join(["5555", "5555", "5555", "4444"])),
    ("amex {}", "3782 " + "822463 " + "10005"),
    ("卡号{}谢谢", VISA),
    ("key:\n{}\nthanks", f"{EDGE.format('BEGIN')}\n{BODY}\n{BODY}==\n{EDGE.format('END')}"),
    ("{}\n\nIs it cut short?", f"{EDGE.format('BEGIN')}\n{BODY}\n{BODY}"),
]

ORDINARY = [
    "The password is case sensitive.",
    "My password is nowhere to be found.",
    "My boarding pass is AB1234X.",
    "I use 1Password as my password manager.",
    "Is password sha256 hashing enough?",
    "password - what makes a good one?",
    "Password:\nConfirm password:",
    "The login is on example.com/v2/signin",
    "PASSWORD_MIN_LENGTH=12 and TOKEN_URL=auth2.example.com",
    "SECRET_NAME=prod-db-2024",
    "docker run -p 8080:80 nginx",
    "How do I reset my password?",
    "What makes a password strong? Is a passphrase better?",
    "I forgot my password again.",
    "My password is too short, it says.",
    "The password is stored in a vault.",
    "The password is required.",
    "My password was compromised last week.",
    "Is my password manager safe?",
    "Passwords: a short history",
    "Forgot password: click the link",
    "The password is sixteen characters long.",
    "Send the password to Maria.",
    "The secret is patience.",
    "The secret: practice every day.",
    "The key is consistency, and a token of thanks helps.",
    "max_tokens=1024 and token: 5",
    f"The bug came in with commit {HEX}9f2c41d7.",
    f"sha256: {HEX}{HEX}",
    "Request 0b1e7c52-3f4a-4d6b-9c8e-2a5f7d9e1b3c failed.",
    "idempotency_key=0b1e7c52-3f4a-4d6b-9c8e-2a5f7d9e1b3c",
    "cache_key = 'user_profile_v2'",
    "primary_key=customer_id2",
    "Call me on +44 20 7946 0958 or 555-0100.",
    f"Order number {VISA} has not arrived.",
    "Order 112-4455667-8899001, tracking 9400 1000 0000 0000 0000 00",
    "4111 1111 1111 1112 fails the check digit.",
    "It happened at 1767225600000000 exactly, and pi is 3.4111111111111111.",
    "The years 2019 2020 2021 2022 were dry.",
    "password = input('Password: ')",
    'password = os.environ["DB_PASSWORD"]',
    "def login(user: str, password: str) -> bool:",
    "login(user=user, password=password)",
    "self.password = new_password",
    "if password == confirm:",
    "password: ${DB_PASSWORD}",
    "token = tokenizer.encode(text)",
    "api_key=YOUR_API_KEY",
    "Authorization: Bearer <token>",
    "Use basic authentication or a bearer token.",
    "pip install scikit-learn sk-learn-extra; see task-management-system-2024",
    "re_compile_pattern_for_all_users = None",
    "https://example.com:8080/a@b and git@github.com:ana/repo.git",
    "docker run -u 1000:1000 -p8080:80 app",
    "Connect pin 13 to the LED. My PIN is blocked.",
    "The first pass: rough edits. Boarding pass is ready.",
    "-----BEGIN PUBLIC KEY-----\n" + BODY + "\n-----END PUBLIC KEY-----",
    "pwd: /home/ana/src",
    "我忘了密码，怎么办？",
    "我的密码是什么？",
    "",
]

prose = st.lists(st.sampled_from(["the", "café", "猫", "42", "I", "ok.", "\n", "why?"])).map(
    " ".join
)
fragments = st.sampled_from(
    [*KEYS, VISA, REDACTED, "password", "token", " is ", "=", ": ", '"', "'", " ", "\n", "://a:"]
)


@pytest.mark.parametrize(("template", "secret"), IN_CONTEXT, ids=range(len(IN_CONTEXT)))
def test_the_secret_goes_and_its_surroundings_stay(template, secret):
    assert redact(template.format(secret)) == template.format(REDACTED)


@pytest.mark.parametrize("text", ORDINARY, ids=range(len(ORDINARY)))
def test_ordinary_text_is_left_intact(text):
    assert redact(text) == text


@given(prose, st.sampled_from(KEYS), prose)
def test_a_key_goes_wherever_it_stands(before, key, after):
    assert redact(f"{before} {key} {after}") == f"{before} {REDACTED} {after}"


@given(st.text(string.ascii_letters + string.digits + "!#%^&+-", min_size=6, max_size=40))
def test_any_assigned_password_goes(password):
    assert redact(f"DB_PASSWORD=k{password}7\nPORT=1") == f"DB_PASSWORD={REDACTED}\nPORT=1"


@given(st.text(string.digits, min_size=14, max_size=14), st.sampled_from(["", " ", "-"]))
def test_exactly_one_check_digit_makes_a_card(digits, gap):
    numbers = [f"4{digits}{check}" for check in range(10)]
    written = [gap.join(number[i : i + 4] for i in range(0, 16, 4)) for number in numbers]
    assert [redact(number) for number in written].count(REDACTED) == 1


@given(st.lists(fragments | st.text(max_size=5), max_size=12).map("".join))
def test_redacting_twice_changes_nothing_more(text):
    assert redact(redact(text)) == redact(text)


@pytest.mark.parametrize(
    "unit",
    ["a", "1 ", "sk-", "eyJ", "password", "token=", 'password="', "://a:", "key is ", "\ud83c"],
    ids=ascii,
)
def test_a_secret_is_found_after_a_long_run_of_near_misses(unit):
    assert BODY not in redact(unit * (100_000 // len(unit)) + "\n" + KEYS[0])


def test_secrets_reach_neither_the_block_nor_the_disk(tmp_path, monkeypatch):
    monkeypatch.setenv("TURNKEEP_RANKING", "keyword")
    with Memory(data_dir=tmp_path / "data") as memory:
        with memory.turn(f"I use Fastmail and my password is {WORD}", user="ana") as turn:
            turn.complete(f"Do not share that, or {KEYS[0]}.")
        assert memory.flush(timeout=20)
        block = memory.recall("Fastmail", user="ana").text
        stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert f"I use Fastmail and my password is {REDACTED}" in block
    assert b"Fastmail" in stored
    assert WORD.encode() not in stored
    assert BODY.encode() not in stored
