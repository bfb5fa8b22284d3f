"""The stored format: a Markdown list, one note a line.

    <!-- turnkeep-notes v1 ["memory","ana",false] -->
    - Keeps bees <!-- 2026-05-09T23:40:00-07:00 -->
    Bins go out on Tuesday

Any line of text is a note, and its id comes from its words. So whoever edits the file has no
numbering to keep up, and an id that the model saw never comes to mean another note.
"""

import base64
import contextlib
import functools
import hashlib
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from turnkeep.contract import Item
from turnkeep.errors import NotFound, Rejected
from turnkeep.providers.labels import owner_label, owner_of
from turnkeep.scope import Scope
from turnkeep.text import storable

_VERSION = "1"
_HEADER = re.compile(r"\s*<!--\s*turnkeep-notes v(?P<version>\d+)(?P<scope>.*)-->\s*")
_BULLET = re.compile(r"[-*+•](?: |$)")
# The last on its line, after which someone may have typed more.
_STAMP = re.compile(
    r"(?P<before>.*)"
    r"<!-- (?P<at>\d{4}-\d\d-\d\dT[\d:.+Z-]+)(?: (?P<source>[\w-]+))? -->"
    r"(?P<after>.*)"
)
_ID_CHARACTERS = 6


@dataclass(frozen=True)
class Document:
    """Lines are kept as they were typed: a change touches only one."""

    lines: tuple[str, ...]

    @classmethod
    def parse(cls, content: bytes, location: str) -> "Document":
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise _not_text(location) from None
        if "\0" in text:
            raise _not_text(location)
        document = cls(tuple(text.splitlines()))
        if (header := document._header) and header["version"] != _VERSION:
            raise Rejected(f"{location} is in a newer format. Upgrade Turnkeep to read it.")
        return document

    @property
    def notes(self) -> list[Item]:
        return list(self._notes.values())

    def owner(self, key: str) -> Scope | None:
        """Whose it is, unless an edit has damaged the header."""
        return owner_of(key, self._header["scope"] if self._header else None)

    def adding(self, text: str, at: datetime, source: str | None) -> "Document":
        """`source` is an id that the app was given for the note, and may later forget it by."""
        stamp = " ".join(filter(None, (at.isoformat(timespec="seconds"), source)))
        places = [place for place, note in self._notes.items() if note.text == text]
        if places and not source:
            return self
        return self._replacing(
            places[0] if places else len(self.lines), f"- {text} <!-- {stamp} -->"
        )

    def without(self, id: str) -> "Document":
        for place, note in self._notes.items():
            if id in (note.id, note.source):
                return self._replacing(place)
        raise NotFound("There is no note with that id.")

    def encode(self, scope: Scope) -> bytes:
        """With a fresh header. Nothing at all if there is nothing else, not even the owner's id."""
        body = [line for line in self.lines if not _HEADER.fullmatch(line)]
        if not any(map(str.strip, body)):
            return b""
        named = owner_label(scope).replace(">", "\\u003e")
        return "\n".join((f"<!-- turnkeep-notes v{_VERSION} {named} -->", *body, "")).encode()

    def _replacing(self, place: int, *lines: str) -> "Document":
        return Document((*self.lines[:place], *lines, *self.lines[place + 1 :]))

    @functools.cached_property
    def _header(self) -> re.Match[str] | None:
        return next(filter(None, map(_HEADER.fullmatch, self.lines)), None)

    @functools.cached_property
    def _notes(self) -> dict[int, Item]:
        """By the place of their line."""
        notes: dict[int, Item] = {}
        seen: Counter[str] = Counter()
        for place, line in enumerate(self.lines):
            text, at, source = _read_line(line)
            if text:
                seen[text] += 1  # The same words may stand under two headings.
                notes[place] = Item(text, note_id(text, seen[text]), at, "document", source=source)
        return notes


def one_line(text: str) -> str:
    """A note's words in one spelling, whichever way an editor spaces or composes them."""
    return " ".join(unicodedata.normalize("NFC", storable(text)).split())


def note_id(text: str, occurrence: int = 1) -> str:
    digest = hashlib.sha256(f"{occurrence} {text}".encode()).digest()
    return base64.b32encode(digest)[:_ID_CHARACTERS].decode().lower()


def _read_line(line: str) -> tuple[str, datetime | None, str | None]:
    text = one_line(line)
    if text.startswith("<!--") and text.find("-->") == len(text) - 3:
        return "", None, None
    if bullet := _BULLET.match(text):
        text = text[bullet.end() :]
    if stamp := _STAMP.fullmatch(text):
        with contextlib.suppress(ValueError, OverflowError):
            at = datetime.fromisoformat(stamp["at"])
            words = one_line(stamp["before"] + stamp["after"])
            return words, at if at.tzinfo else at.astimezone(), stamp["source"]
    return text, None, None


def _not_text(location: str) -> Rejected:
    return Rejected(f"{location} is not UTF-8 text. Save it again with that encoding.")
