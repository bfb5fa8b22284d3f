"""Replacing secrets with `[redacted]`, and leaving ordinary text as it is.

Each rule has literal cues, and its pattern is compiled and run only once a cue turns up: most
messages cost a few substring searches. Every repeat is bounded, or cannot be entered twice.
"""

import functools
import re
import string
from collections.abc import Callable, Iterator
from itertools import zip_longest

REDACTED = "[redacted]"

_Span = tuple[int, int]

_compiled: Callable[[str], re.Pattern[str]] = functools.cache(re.compile)

_KEY = r"[A-Za-z0-9_-]"
_KEY_START = r"(?:(?<![A-Za-z0-9_-])|(?<=\\[nrt]))"
_DASHED_VENDORS = "sk|pk-lf|xai|pplx|tvly|nvapi|csk|m0|fc|pa"
_UNDERSCORED_VENDORS = (
    "[sr]k_(?:live|test)|whsec|gh[pousr]|github_pat|hf|gsk|r8|npm|hsk|sm|sk|ak|pcsk|lsv2|do[opr]_v1"
    "|shp(?:at|ss|ca|pa)|lin_api|ntn|sbp|sb_secret|sntry[su]|glsa|figd|re"
)
_UNMISTAKABLE = r"gl(?:pat|rt|dt|ptt)-|xox[abeprs]-|xapp-|GOCSPX-|pypi-AgE|hv[sb]\.|ya29\."
_VENDOR_KEY = (
    rf"{_KEY_START}(?:"
    rf"(?:{_DASHED_VENDORS})-(?={_KEY}{{0,60}}(?:[0-9A-Z]|[a-z]{{20}}))"
    rf"{_KEY}*?[A-Za-z0-9_]{{16}}{_KEY}*+"
    rf"|(?:{_UNDERSCORED_VENDORS})_(?={_KEY}{{0,60}}(?:[0-9]|[a-z][A-Z]|[A-Za-z]{{20}}))"
    rf"(?:[A-Za-z0-9]{{1,15}}[_-]){{0,4}}[A-Za-z0-9]{{16}}{_KEY}*+"
    rf"|(?:{_UNMISTAKABLE}){_KEY}{{16,}}+(?:\.{_KEY}++)*+"
    rf"|AIza{_KEY}{{30,}}+|ATATT[\w=-]{{30,}}+|AGE-SECRET-KEY-1\w{{50,}}+|dapi[0-9a-f]{{32}}"
    r"|(?:(?:AKIA|ASIA)[A-Z0-9]{16}|SK[0-9a-f]{32}|key-[0-9a-f]{32})(?![A-Za-z0-9])"
    rf"|SG\.{_KEY}{{16,}}+\.{_KEY}{{16,}}+|\d{{8,10}}:AA{_KEY}{{30,}}+"
    rf"|[MNO]{_KEY}{{23,27}}\.{_KEY}{{6}}\.{_KEY}{{27,}}+"
    rf"|eyJ{_KEY}{{8,}}+(?:\.{_KEY}*+){{1,3}}\.{_KEY}*+)"
)
_WEBHOOK = (
    r"(?:hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/"
    r"|api\.telegram\.org/bot)([\w/:-]{20,}+)"
)
_PRIVATE_KEY_EDGE = r"-{4,5} ?(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
# The body of a key that was cut short: its headers, its long lines, and one last short line.
_KEY_BODY = (
    r"(?:(?:\s|\\[rn])*+"
    r"(?:(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]*+|[A-Za-z0-9+/=]{16,}+))*+"
    r"(?:(?:\r?\n|\\n)[A-Za-z0-9+/=]{1,15}+(?=[\r\n\"]|\Z))?"
)
_AUTHORIZATION = (
    r"(?i)\b(?:(authorization[\"']?[ \t]{0,9}[:=,][ \t]{0,9}[\"']?)"
    r"(?:bearer|basic|token|bot|apikey)|bearer|basic) {1,9}([a-z0-9._~+/-]{4,}+=*+)"
)
_URL_PASSWORD = r"://[^\s:/@\[\]]{0,200}+:([^\s/]{1,200})@(?=[\w\[])"
_CURL_PASSWORD = r"(?<!\S)(?:-u|--user)[ =][\"']?[^\s:]{1,100}+:([^\s\"']++)"
_MYSQL_PASSWORD = r"\b(?:mysql\w{0,9}|mariadb) [^\n]{0,120}?(?<= )-p[\"']?([^\s\"']++)"
_LOGIN_FLAG = (
    r"\b(?:(?:sshpass|(?:docker|podman|az) login|mongo\w{0,7}) (?:[^\n]{0,120}? )?-p"
    r"|redis-cli (?:[^\n]{0,120}? )?-a) [\"']?([^\s\"']++)"
)
_SQL_PASSWORD = r"(?i)\bidentified (?:with \w{1,40} )?by '([^'\n]{1,200}+)'"
_AUTH_PAIR = r"(?i)auth ?[=(] ?\(?[\"'][^\"'\n]{1,100}+[\"'], ?[\"']([^\"'\n]{1,200}+)[\"']\)"
# Only a value that looks random counts in these, since prose has the same shapes.
_LOGIN_PAIR = (
    r"(?i)\b(?:login|creds|credentials)(?: (?:is|are)|:) [\w.@+-]{1,60}+(?::| / |/)"
    r"([^\s/]{6,100}?)[.,]?(?!\S)"
)
_NAMED_AFTER = r"(?i)(?<!\S)(\S{6,100}+) (?:is|as) (?:my|the|our) (?:\w{1,20} )?password(?! [a-z])"

# `_NAMED_SECRET` is tried only where one of these starts.
_NAME_CUES = (
    *("pass", "pasw", "pw", "pin", "cv", "token", "secret", "key", "credential", "sig", "sess"),
    *("mot de passe", "senha", "wachtwoord"),
)
_NON_ASCII_NAMES = ("contraseña", "пароль", "密码", "密碼", "パスワード", "비밀번호")
_PASSWORD_NAME = (
    r"pas(?:swords?|word|swrod|swd|sphrase|scode|swort)"
    r"|(?<![a-z])(?:pwd?|(?<!boarding )pass|pin(?: code| number)?|cv[vc]2?)"
    r"|mot de passe|senha|wachtwoord|" + "|".join(_NON_ASCII_NAMES)
)
_TOKEN_NAME = r"token|secret|credentials?|(?P<key>key)|(?<=[?&-])sig(?:nature)?|sess(?:ion)?id"
_NAMED_SECRET = (
    rf"(?i)(?:(?P<password>{_PASSWORD_NAME})|{_TOKEN_NAME})(?:"
    # A label that goes on, or stands apart from its value: "API_KEY_2=", "password for work: ".
    r"(?P<apart>(?-i:(?:_(?!ID|NAME|FILE|PATH|URL|HASH|ARN)[A-Z0-9]{1,20}){1,2})="
    r"| (?:->?|[–—→|]) |:[ \t]{0,9}(?:\r?\n){1,2}"
    r"|(?: (?:for|to|on) [\w.'@ -]{1,40}| \([^()\n]{1,40}\)): )|"
    r"(?P<assigned>\\?[\"'`*\]]{0,2}[ \t]{0,9}(?::=|=>|(?:: ?str )?=(?!=)|[:：])\*{0,2}[ \t]{0,9}"
    r"|>(?=[^<\s]{1,200}</))"
    r"|(?:(?: (?:for|to|on|of|at)(?: [\w.'@-]{1,40}){1,4}?)?"
    r"(?: (?:is|are|was|ist|es|est|é|will be)|['’]s)(?: (?:now|still|just|set to))?"
    r"| (?:\w{1,9} )?to(?: be)?)(?::\s{0,9}|[ \t]{1,9})|[是为は] ?|(?P<bare> ))"
)
# What must come before "key" for it to be a secret one.
_KIND_OF_KEY = (
    r"(?i)(?:(?:api|access|secret|private|auth|account|licen[sc]e|signing|encryption|master"
    r"|subscription)[ _-]?|[?&]|(?-i:[A-Z]_)|(?:openai|anthropic|stripe|aws|app|client|my)[ _])$"
)
_HARMLESS_KEY = r"(?i)(?:public|primary|foreign|cache|sort|partition|idempotency|object|s3)_$"
_UNQUOTED = r"[^\s\"`，。、]"
_VALUE = (
    r"\\?\"((?:[^\"\\\n]|\\[^\"\n]|\\\"(?![,}\s]|\Z)){1,4000}+)\\?\"|'([^'\n]{1,4000}+)'"
    rf"|`([^`\n]{{1,4000}}+)`|[“‘]([^“”‘’\n]{{1,200}}+)[”’]|[\"]?({_UNQUOTED}{{1,100}}+)"
)
_NEXT_FIELD = r";[A-Za-z][\w ]{1,30}=|</\w"
_MORE_WORDS = (
    r"(?: (?!(?:and|but|so|if|which|for)\b)[^\W\d]++){2,11}+(?=[.,!?\n]|\Z| (?:and|but|so) )"
)
# "Password: click the link" and "the password is eight characters long" go on as prose.
_PROSE_GOES_ON = r" (?:the|a|an|your|my|here|characters?|digits?|letters?|words?|enough)\b"
# Words that say something about a password without being one.
_DESCRIPTION = (
    r"(?i)\w+(?:ed|ing|ly|ble|less|ful|ive)|a|an|the|my|your|his|her|our|their|not|no|too|so|very"
    r"|in|on|at|to|for|of|from|with|and|or|but|that|this|it|what|also|still|now|just|always|never"
    r"|wrong|incorrect|correct|right|invalid|valid|weak|strong|long|short|safe|secure|insecure"
    r"|empty|blank|null|none|nil|true|false|hard|easy|good|bad|fine|ok|okay|same|different|gone"
    r"|lost|stolen|forgotten|broken|hidden|shown|sent|set|reset|kept|written|known|unknown|old|new"
    r"|optional|mandatory|necessary|important|simple|complex|unique|random|private|public|due|about"
    r"|case-sensitive|something|there|here|up|out|over|under|less|more|longer|shorter|one|like|way"
    r"|case|nowhere|neither|either|often|already|almost|quite|rather|somewhere|much"
    r"|str|string|int|bool|text|varchar|bytes|any|password|pwd|\d\d?|\d+-\w+|\w+n['’]t|\W+"
)
_JARGON = r"(?i)(?:sha-?\d+|argon2\w*|pbkdf2|base64|aes-?\d+|oauth2|1password)\W*$"
_REFERENCE = (
    r"\$[A-Z_]+$|\$[{(]|\{\{|\{\w+\}|<[\w -]+>|%\(?\w*\)?s$|[A-Za-z_.]+[(\[]|[*x•.]+$"
    r"|(?:self|os|process|config|settings|request|req|args|user|env|this)\.\w|https?://|~?/\w+/"
)
_VARIABLE = r"(?i)(?:[a-z]+_)*(?:password|passwd|pwd?|pass|none|null|true|false)(?:_[a-z]+)*"

_DIGIT_RUN = r"(?<![A-Za-z0-9_+#/-])(?<![0-9]\.)[0-9]++(?:[ \u00a0-][0-9]++)*+"
_CARD = r"4\d{15}(?:\d{3})?|(?:5[1-5]|2[2-7]|35|6[025]|64)\d{14}|62\d{17}|3[47]\d{13}|3[068]\d{12}"
_CARD_LAYOUTS = ((4, 4, 4, 4, 3), (4, 4, 4, 4), (4, 6, 5), (4, 6, 4), (19,), (16,), (15,), (14,))
_OTHER_NUMBER = (
    r"(?i)\b(?:order|tracking|invoice|imei|serial|ticket|id|timestamp)"
    r"(?: (?:number|no\.?|id))?(?: is)?[\"':=# ]{0,4}$"
)
_MAX_PASSES = 4


def redact(text: str) -> str:
    """The text with each key, token, password and card number replaced by `[redacted]`."""
    # Removing one secret can uncover the edge of another, as in two keys run together.
    for _ in range(_MAX_PASSES):
        text, before = _redact_once(text), text
        if text == before:
            break
    return text


def _redact_once(text: str) -> str:
    spans = sorted(_secrets(text))
    pieces: list[str] = []
    position = 0
    for start, end in spans:
        if start >= position:
            pieces += (text[position:start], REDACTED)
        position = max(position, end)
    return "".join(pieces) + text[position:]


def _byte_table(classes: dict[str, str]) -> bytes:
    """Maps each character to the name of its class, and all others to a space."""
    names = {char: name for name, chars in classes.items() for char in chars}
    return "".join(names.get(chr(byte), " ") for byte in range(256)).encode()


_KEY_SHAPES = _byte_table({"a": string.ascii_letters + string.digits + "_-", ".": ".:="})
_DIGIT_SHAPES = _byte_table({"0": string.digits})


def _secrets(text: str) -> Iterator[_Span]:
    # Both copies keep every character in its place. Only İ grows in lower case.
    lower = text.replace("İ", "i").lower()
    narrow = text.encode("ascii", "replace")
    yield from _vendor_keys(text, narrow.translate(_KEY_SHAPES))
    yield from _named_secrets(text, lower)
    yield from _in_commands(text)
    yield from _in_prose(text, lower)
    if b"0" * 14 in narrow.translate(_DIGIT_SHAPES, b" -?"):
        yield from _cards(text)
    if "PRIVATE KEY" in text:
        yield from _private_keys(text)
    if "bearer " in lower or "basic " in lower or "authorization" in lower:
        yield from _authorizations(text)


def _vendor_keys(text: str, shapes: bytes) -> Iterator[_Span]:
    end = 0
    while (run := shapes.find(b"a" * 16, end)) >= 0:
        start, end = shapes.rfind(b" ", 0, run) + 1, shapes.find(b" ", run)
        end = len(text) if end < 0 else end
        yield from (key.span() for key in _compiled(_VENDOR_KEY).finditer(text, start, end))


def _in_commands(text: str) -> Iterator[_Span]:
    for cue, pattern in (
        ("@", _URL_PASSWORD),
        ("-u", _CURL_PASSWORD),
        (" -p", _MYSQL_PASSWORD),
        (" -p ", _LOGIN_FLAG),
        (" -a ", _LOGIN_FLAG),
        (" '", _SQL_PASSWORD),
        ("uth", _AUTH_PAIR),
        (".com/", _WEBHOOK),
        (".org/bot", _WEBHOOK),
    ):
        for found in _compiled(pattern).finditer(text) if cue in text else ():
            is_group_id = cue == "-u" and found[1].isdigit()
            if not is_group_id and not _compiled(_REFERENCE).match(found[1]):
                yield found.span(1)


def _in_prose(text: str, lower: str) -> Iterator[_Span]:
    for cue, pattern in (
        ("login", _LOGIN_PAIR),
        ("cred", _LOGIN_PAIR),
        (" password", _NAMED_AFTER),
    ):
        for found in _compiled(pattern).finditer(text) if cue in lower else ():
            if _looks_random(found[1]) and not _compiled(_REFERENCE).match(found[1]):
                yield found.span(1)


def _private_keys(text: str) -> Iterator[_Span]:
    edges = list(_compiled(_PRIVATE_KEY_EDGE).finditer(text))
    for edge, following in zip_longest(edges, edges[1:]):
        if edge[1] == "BEGIN" and following and following[1] == "END":
            yield edge.start(), following.end()
        elif edge[1] == "BEGIN":
            limit = following.start() if following else len(text)
            if (body := _compiled(_KEY_BODY).match(text, edge.end(), limit)) and body[0]:
                yield edge.start(), body.end()


def _authorizations(text: str) -> Iterator[_Span]:
    for found in _compiled(_AUTHORIZATION).finditer(text):
        value = found[2].rstrip(".")
        if found[1] or (len(value) >= 12 and _looks_random(value)):
            yield found.start(2), found.start(2) + len(value or found[2])


def _named_secrets(text: str, lower: str) -> Iterator[_Span]:
    covered = 0
    for place in sorted(_cue_places(lower)):
        name = _compiled(_NAMED_SECRET).match(text, place) if place >= covered else None
        if name and (span := _value_of(name, text)):
            yield span
            covered = span[1]


def _cue_places(lower: str) -> Iterator[int]:
    for cue in _NAME_CUES if lower.isascii() else _NAME_CUES + _NON_ASCII_NAMES:
        place = -1
        while (place := lower.find(cue, place + 1)) >= 0:
            yield place


def _value_of(name: re.Match[str], text: str) -> _Span | None:
    """Where the secret lies that this name introduces, if what follows it is one."""
    before = text[max(0, name.start() - 24) : name.start()]
    if name["key"] and (
        not _compiled(_KIND_OF_KEY).search(before) or _compiled(_HARMLESS_KEY).search(before)
    ):
        return None
    value = _compiled(_VALUE).match(text, name.end())
    if not value or not value.lastindex:
        return None
    start, end = value.span(value.lastindex)
    if value.end() > end:
        return (start, end) if _is_secret(text[start:end], name, quoted=True) else None
    word = _unquoted(text[start:end], before)
    is_prose = word.isalpha() and _compiled(_PROSE_GOES_ON).match(text, start + len(word))
    if is_prose or not _is_secret(word, name, quoted=False):
        return None
    # Only the head of a long value was judged, so that near misses cost little.
    if rest := _compiled(_UNQUOTED + "++").match(text, start):
        word = _unquoted(rest[0], before) if len(word) > 90 else word
    end = start + len(word)
    is_phrase = (name["password"] or "").lower() == "passphrase"
    more = _compiled(_MORE_WORDS).match(text, end) if is_phrase else None
    return start, more.end() if more else end


def _unquoted(value: str, before: str) -> str:
    """A value without the punctuation, or the next field, that follows it."""
    if _compiled(r"[?&][\w-]*$").search(before):
        value = value.partition("&")[0]
    if value.startswith(REDACTED):
        return REDACTED
    return _compiled(_NEXT_FIELD).split(value, 1)[0].rstrip(".,;:?)]}'")


def _is_secret(value: str, name: re.Match[str], *, quoted: bool) -> bool:
    if not value or value == REDACTED or _compiled(_REFERENCE).match(value):
        return False
    if not quoted and _compiled(_JARGON).match(value):
        return False
    kind, sign = (name["password"] or "").lower(), name["assigned"] or ""
    if not kind:
        return len(value) >= (8 if sign else 16) and " " not in value and _looks_random(value)
    if kind.startswith(("pin", "cv")):
        return value.isdigit() and 3 <= len(value) <= 8
    if name["apart"] or kind.endswith("words"):
        return len(value) >= 6 and _looks_random(value)
    if name["bare"] or (kind == "pass" and "=" not in sign):
        return len(value) >= 6 and (quoted or _looks_random(value)) and "-" not in value
    if quoted:
        return value.lower() not in ("none", "null", "true", "false")
    if _compiled(_VARIABLE).fullmatch(value):
        return False
    if sign.startswith("="):
        return True
    if " to " in name[0] and " is" not in name[0]:
        return _looks_random(value) or value.isdigit()
    return len(value) >= 4 and not _compiled(_DESCRIPTION).fullmatch(value)


def _looks_random(value: str) -> bool:
    """Whether it mixes letters with digits, or changes case more often than a name would."""
    has_digit = any(map(str.isdigit, value))
    humps = len(_compiled("[a-z][A-Z]").findall(value))
    return (has_digit and any(map(str.isalpha, value))) or humps > len(value) / 6 + 1


def _cards(text: str) -> Iterator[_Span]:
    for run in _compiled(_DIGIT_RUN).finditer(text):
        if len(run[0]) < 14 or _compiled(r"-?[A-Za-z_]").match(text, run.end()):
            continue
        if _compiled(_OTHER_NUMBER).search(text[max(0, run.start() - 30) : run.start()]):
            continue
        groups = list(_compiled("[0-9]+").finditer(text, *run.span()))
        lengths = tuple(len(group[0]) for group in groups)
        for first in range(len(groups)):
            for layout in _CARD_LAYOUTS:
                if lengths[first : first + len(layout)] == layout:
                    card = groups[first : first + len(layout)]
                    if _is_card("".join(group[0] for group in card)):
                        yield card[0].start(), card[-1].end()
                        break


def _is_card(digits: str) -> bool:
    if not _compiled(_CARD).fullmatch(digits):
        return False
    doubled = (sum(divmod(int(digit) * 2, 10)) for digit in digits[-2::-2])
    return (sum(map(int, digits[::-2])) + sum(doubled)) % 10 == 0
