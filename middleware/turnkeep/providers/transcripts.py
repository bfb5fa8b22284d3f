"""Reading an exchange back from the text that `fence.transcript` made of it."""

import itertools
import re
from collections.abc import Mapping

from turnkeep.contract import Exchange

_COLON = re.compile(r"(\\?)([:：])")
_REPLY_LABEL = re.compile(r"(?:^|\n\n)Assistant: ")


def hints(exchange: Exchange) -> dict[str, str]:
    """Metadata that tells a typed backslash from one that defuses a forged label."""
    places = {
        "user_backslashes": _typed_backslashes(exchange.user),
        "assistant_backslashes": _typed_backslashes(exchange.assistant),
    }
    return {name: value for name, value in places.items() if value}


def halves(transcript: str, hints: Mapping[str, str]) -> tuple[str, str]:
    """What the user and the assistant said."""
    user, assistant, *_ = (*_REPLY_LABEL.split(transcript, maxsplit=1), "")
    return (
        _unescaped(user.removeprefix("User: "), hints.get("user_backslashes", "")),
        _unescaped(assistant, hints.get("assistant_backslashes", "")),
    )


def _typed_backslashes(text: str) -> str:
    return " ".join(str(place) for place, colon in enumerate(_COLON.finditer(text)) if colon[1])


def _unescaped(text: str, typed_backslashes: str) -> str:
    typed, places = set(typed_backslashes.split()), itertools.count()
    return _COLON.sub(lambda colon: colon[0 if str(next(places)) in typed else 2], text)
