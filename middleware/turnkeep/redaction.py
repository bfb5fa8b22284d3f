"""Replacing secrets with `[redacted]`, and leaving ordinary text as it is.

Each rule has literal cues, and its pattern is compiled and run only once a cue turns up: most
messages cost a few substring searches. Every repeat is bounded, or cannot be entered twice.
"""

import functools
import re
from collections.abc import Callable, Iterator

REDACTED = "[redacted]"

_Span = tuple[int, int]
_Finder = Callable[[str], Iterator[_Span]]

_compiled = functools.cache(re.compile)

_KEY = r"[A-Za-z0-9_-]"
_VENDOR_KEY = "(?<![A-Za-z0-9_-])(?:{})".format(
    "|".join(
        (
            rf"(?:sk|pk-lf|xai|pplx|tvly|nvapi|csk|m0|fc|pa)-(?={_KEY}{{0,60}}[0-9A-Z]){_KEY}*?[A-Za-z0-9_]{{16}}{_KEY}*+",
            r"(?:[sr]k_(?:live|test)|whsec|gh[pousr]|github_pat|hf|gsk|r8|npm|hsk|sm|sk|ak|pcsk|lsv2"
            r"|do[opr]_v1|shp(?:at|ss|ca|pa)|lin_api|ntn|sbp|sb_secret|sntry[su]|glsa|figd|re)"
            rf"_(?={_KEY}{{0,60}}(?:[0-9]|[a-z][A-Z]|[A-Za-z]{{20}}))(?:[A-Za-z0-9]{{1,15}}[_-]){{0,4}}[A-Za-z0-9]{{16}}{_KEY}*+",
            rf"(?:gl(?:pat|rt|dt|ptt)-|xox[abeprs]-|xapp-|GOCSPX-|pypi-AgE|hv[sb]\.|ya29\.){_KEY}{{16,}}+(?:\.{_KEY}++)*+",
            rf"AIza{_KEY}{{30,}}+|ATATT[\w=-]{{30,}}+|AGE-SECRET-KEY-1\w{{50,}}+|dapi[0-9a-f]{{32}}",
            r"(?:AKIA|ASIA)[A-Z0-9]{16}\b|SK[0-9a-f]{32}\b|key-[0-9a-f]{32}\b",
            rf"SG\.{_KEY}{{16,}}+\.{_KEY}{{16,}}+|\d{{8,10}}:AA{_KEY}{{30,}}+",
            rf"[MNO]{_KEY}{{23,27}}\.{_KEY}{{6}}\.{_KEY}{{27,}}+",
            rf"eyJ{_KEY}{{8,}}+(?:\.{_KEY}*+){{1,3}}\.{_KEY}*+",
        )
    )
)
_WEBHOOK = (
    r"(?:hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/"
    r"|api\.telegram\.org/bot)([\w/:-]{20,}+)"
)
_PRIVATE_KEY_EDGE = r"-{4,5} ?(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
# The body of a key that was cut short: its headers, its long lines, and one last short line.
_KEY_BODY = (
    r"(?:(?:\s|\\[rn])*+(?:(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]*+|[A-Za-z0-9+/=]{16,}+))*+"
    r"(?:(?:\r?\n|\\n)[A-Za-z0-9+/=]{1,15}+(?=[\r\n\"]|\Z))?"
)
_AUTHORIZATION = (
    r"(?i)\b(?:(authorization[\"']?[ \t]{0,9}[:=,][ \t]{0,9}[\"']?)(?:(?:bearer|basic|token|bot|apikey) {1,9})"
    r"|(?:bearer|basic) {1,9})([a-z0-9._~+/-]{4,}+=*+)"
)
_URL_PASSWORD = r"://[^\s:/@\[\]]{0,200}+:([^\s/]{1,200})@(?=[\w\[])"
_CURL_PASSWORD = r"(?<!\S)(?:-u|--user)[ =][\"']?[^\s:]{1,100}+:([^\s\"']++)"

_PASSWORD_NAME = (
    r"pass(?:word|wd|phrase|code|wort)|(?<![a-z])(?:pwd?|pin(?: code| number)?|cv[vc]2?)|(?<=_)pass"
    r"|contraseña|mot de passe|senha|wachtwoord|пароль|密码|密碼|パスワード|비밀번호"
)
_TOKEN_NAME = (
    r"token|secret|credentials?|(?:api|access|secret|private|auth|account|licen[sc]e|signing"
    r"|encryption|master|subscription)[ _-]?key|(?<=_)key|(?<=[?&])(?:key|sig|signature)"
)
_NAMED_SECRET = (
    rf"(?i)(?:(?P<password>{_PASSWORD_NAME})|{_TOKEN_NAME})(?:"
    r"(?P<assigned>\\?[\"'`*\]]{0,2}[ \t]{0,9}(?::=|=>|(?:: ?str )?=(?!=)|[:：])\*{0,2}[ \t]{0,9})"
    r"|(?:(?: (?:for|to|on|of|at)(?: [\w.'@-]{1,40}){1,4}?)?(?: (?:is|was|ist|es|est|é|will be)|['’]s)"
    r"(?: (?:now|still|just|set to))?| (?:\w{1,9} )?to(?: be)?)(?::\s{0,9}|[ \t]{1,9})|[是为は] ?"
    r"|(?P<bare> ))"
)
_VALUE = (
    r"\\?\"((?:[^\"\\\n]|\\[^\"\n]|\\\"(?![,}\s]|\Z)){1,4000}+)\\?\"|'([^'\n]{1,4000}+)'"
    r"|`([^`\n]{1,4000}+)`|[“‘]([^“”‘’\n]{1,200}+)[”’]|([^\s\"`，。、]++)"
)
# Words that say something about a password without being one.
_DESCRIPTION = (
    r"(?i)\w+(?:ed|ing|ly|ble|less|ful|ive)|a|an|the|my|your|his|her|our|their|not|no|too|so|very"
    r"|in|on|at|to|for|of|from|with|and|or|but|that|this|it|what|also|still|now|just|always|never"
    r"|wrong|incorrect|correct|right|invalid|valid|weak|strong|long|short|safe|secure|insecure"
    r"|empty|blank|null|none|nil|true|false|hard|easy|good|bad|fine|ok|okay|same|different|gone"
    r"|lost|stolen|forgotten|broken|hidden|shown|sent|set|reset|kept|written|known|unknown|old|new"
    r"|optional|mandatory|necessary|important|simple|complex|unique|random|private|public|due|about"
    r"|case-sensitive|something|there|here|up|out|over|under|less|more|longer|shorter|one|like|way"
    r"|str|string|int|bool|text|varchar|bytes|any|password|pwd|\d\d?|\d+-\w+|\w+n['’]t|\W+"
)
_REFERENCE = (
    r"\$[A-Z_]+$|\$[{(]|\{\{|\{\w+\}|<[\w -]+>|%\(?\w*\)?s$|[A-Za-z_.]+[(\[]|[*x•.]+$"
    r"|(?:self|os|process|config|settings|request|req|args|user|env|this)\.\w|https?://|~?/\w+/"
)
_UUID_OR_HASH = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"

_DIGIT_RUN = r"(?<![\w+.#/-])[0-9]++(?:[ \u00a0-][0-9]++)*+"
_CARD = r"4\d{15}(?:\d{3})?|(?:5[1-5]|2[2-7]|35|6[025]|64)\d{14}|62\d{17}|3[47]\d{13}|3[068]\d{12}"
_CARD_LAYOUTS = ((4, 4, 4, 4, 3), (4, 4, 4, 4), (4, 6, 5), (4, 6, 4), (19,), (16,), (15,), (14,))
_OTHER_NUMBER = (
    r"(?i)\b(?:order|tracking|invoice|imei|serial|ticket|id|timestamp)"
    r"(?: (?:number|no\.?|id))?(?: is)?[\"':=# ]{0,4}$"
)


def redact(text: str) -> str:
    """The text with each key, token, password and card number replaced by `[redacted]`."""
    redacted = _redact_once(text)
    # Removing one secret can uncover the edge of another, as in two keys run together.
    while redacted != text:
        text, redacted = redacted, _redact_once(redacted)
    return redacted


def _redact_once(text: str) -> str:
    spans = sorted(span for finder in _finders_for(text) for span in finder(text))
    pieces: list[str] = []
    position = 0
    for start, end in spans:
        if start >= position:
            pieces += (text[position:start], REDACTED)
        position = max(position, end)
    return "".join(pieces) + text[position:]


def _shapes() -> bytes:
    """A byte table: digits become 0, other characters of a key become a, the rest a space."""
    return bytes(
        ord("0" if char.isdigit() else "a" if char.isalpha() or char in "_-" else " ")
        if char.isascii()
        else ord(" ")
        for char in map(chr, range(256))
    )


_SHAPES = _shapes()
_NAME_CUES = ("pass", "pw", "pin", "cvv", "cvc", "token", "secret", "key", "credential", "sig=")
_RARE_NAME_CUES = ("signature=", "senha", "wachtwoord")
_FOREIGN_NAME_CUES = ("contraseña", "пароль", "密", "パスワード", "비밀번호")


def _finders_for(text: str) -> Iterator[_Finder]:
    lower = text.lower()
    shapes = text.encode(errors="replace").translate(_SHAPES)
    if b"a" * 16 in shapes.replace(b"0", b"a"):
        yield _vendor_keys
    if b"0000" in shapes:
        yield _cards
    if "private key" in lower:
        yield _private_keys
    if "bearer " in lower or "basic " in lower or "authorization" in lower:
        yield _authorizations
    if ":" in text:
        yield _in_addresses
    cues = _NAME_CUES + _RARE_NAME_CUES + (() if text.isascii() else _FOREIGN_NAME_CUES)
    if any(map(lower.__contains__, cues)):
        yield _named_secrets


def _vendor_keys(text: str) -> Iterator[_Span]:
    return (key.span() for key in _compiled(_VENDOR_KEY).finditer(text))


def _in_addresses(text: str) -> Iterator[_Span]:
    for cue, pattern in (
        ("@", _URL_PASSWORD),
        ("-u", _CURL_PASSWORD),
        (".com/", _WEBHOOK),
        (".org/bot", _WEBHOOK),
    ):
        if cue in text:
            for found in _compiled(pattern).finditer(text):
                if not _compiled(_REFERENCE).match(found[1]) and not (
                    cue == "-u" and found[1].isdigit()
                ):
                    yield found.span(1)


def _private_keys(text: str) -> Iterator[_Span]:
    opening = None
    for edge in _compiled(_PRIVATE_KEY_EDGE).finditer(text):
        if edge[1] == "BEGIN":
            opening = edge
            body = _compiled(_KEY_BODY).match(text, edge.end())
            if body and body[0]:
                yield edge.start(), body.end()
        elif opening:
            yield opening.start(), edge.end()
            opening = None


def _authorizations(text: str) -> Iterator[_Span]:
    for found in _compiled(_AUTHORIZATION).finditer(text):
        value = found[2].rstrip(".")
        if found[1] or (len(value) >= 12 and _looks_random(value)):
            yield found.start(2), found.start(2) + len(found[2] if not value else value)


def _named_secrets(text: str) -> Iterator[_Span]:
    position = 0
    while name := _compiled(_NAMED_SECRET).search(text, position):
        position = name.end()
        value = _compiled(_VALUE).match(text, position, position + 8200)
        if not value or not value.lastindex:
            continue
        start, end = value.span(value.lastindex)
        quoted = value.end() > end
        if not quoted:
            end = start + len(_unquoted(value[0], text[max(0, name.start() - 24) : name.start()]))
        if _is_secret(text[start:end], name, quoted):
            yield start, end
            position = end


def _unquoted(value: str, before: str) -> str:
    """A value without the punctuation, or the next URL parameter, that follows it."""
    if _compiled(r"[?&]\w*$").search(before):
        value = value.partition("&")[0]
    if value.startswith(REDACTED):
        return REDACTED
    return value.rstrip(".,;:?)]}'")


def _is_secret(value: str, name: re.Match[str], quoted: bool) -> bool:
    if not value or value == REDACTED or _compiled(_REFERENCE).match(value):
        return False
    if not name["password"]:
        shortest = 8 if name["assigned"] else 16
        return len(value) >= shortest and " " not in value and _looks_random(value)
    if name["password"].lower().startswith(("pin", "cv")):
        return value.isdigit() and 3 <= len(value) <= 8
    if name["bare"]:
        return len(value) >= 6 and (quoted or _looks_random(value)) and "-" not in value
    if quoted or (name["assigned"] or "").startswith("="):
        return value.lower() not in ("none", "null", "true", "false", "password")
    if (
        " to " in name[0]
        and not _looks_random(value)
        and not value.isdigit()
        and " is" not in name[0]
    ):
        return False
    return len(value) >= 4 and not _compiled(_DESCRIPTION).fullmatch(value)


def _looks_random(value: str) -> bool:
    """Whether it mixes letters with digits, or changes case more often than a name would."""
    has_digit = any(map(str.isdigit, value))
    humps = len(_compiled("[a-z][A-Z]").findall(value))
    return (has_digit and any(map(str.isalpha, value))) or humps > len(value) / 6 + 1


def _cards(text: str) -> Iterator[_Span]:
    for run in _compiled(_DIGIT_RUN).finditer(text):
        if len(run[0]) < 14 or _compiled(r"\w|-\w").match(text, run.end()):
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
