"""Finding the newest exchange in a history."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

from turnkeep.errors import UsageError
from turnkeep.messages.cleaning import not_a_message, without_blocks
from turnkeep.messages.shapes import (
    calls_in,
    field,
    parts_of,
    results_in,
    role_of,
    text_of,
    text_of_part,
)

MAX_QUESTION_MESSAGES = 8
_RECENT_MESSAGES = 48


class Conversation:
    """A caller's history, less its old blocks.

    `question_at` is the index of the newest user message that is not a tool's result, and
    `asked` is its text, with that of the user messages around it. After it come `results`, the
    ids of the tool calls answered since, and `answer`, any closing reply. `interrupted` are
    the ids of the tool calls answered just before it.
    """

    def __init__(self, messages: object) -> None:
        self.is_text = isinstance(messages, str)
        if isinstance(messages, str):
            messages = [{"role": "user", "content": messages}]
        elif isinstance(messages, bytes) or not isinstance(messages, Sequence):
            raise UsageError(
                f"messages must be a list of chat messages or a string, "
                f"not {type(messages).__name__}."
            )
        self.messages = without_blocks(messages)
        self._read_newest_exchange()

    @property
    def continues(self) -> bool:
        """Whether the model has replied to the user before. A greeting is not a reply."""
        replied = False
        for message in reversed(self.messages):
            role = role_of(message)
            if replied and role == "user":
                return True
            replied = replied or role == "assistant"
        return False

    @property
    def shows_media(self) -> bool:
        """Whether the newest user message holds more than text."""
        message = None if self.question_at is None else self.messages[self.question_at]
        return any(text_of_part(part) is None for part in parts_of(field(message, "content")))

    @functools.cached_property
    def said_lately(self) -> set[str]:
        """What the user said near the end, which the model can see for itself."""
        return {
            _words(message)
            for message in self.messages[-_RECENT_MESSAGES:]
            if role_of(message) == "user"
        }

    def exchanges(self) -> Iterator[tuple[list[str], str]]:
        """Each run of user messages that got an answer, with that answer, oldest first."""
        asked: list[str] = []
        answer = ""
        for message in self.messages:
            role = role_of(message)
            if role == "user" and not results_in(message):
                if answer:
                    yield asked, answer
                    asked, answer = [], ""
                asked += filter(None, [_words(message)])
            elif role == "assistant":
                answer = "" if calls_in(message) else _words(message)
        if answer:
            yield asked, answer

    def _read_newest_exchange(self) -> None:
        self.question_at: int | None = None
        self.results: list[str] = []
        self.interrupted: list[str] = []
        self.answer = ""
        asked: list[str] = []
        closing = True
        for index in reversed(range(len(self.messages))):
            message = self.messages[index]
            role = role_of(message)
            results = results_in(message)
            if not (role or field(message, "id")) or field(message, "parts"):
                raise not_a_message(message)
            if role == "system":
                continue
            if self.question_at is not None and (role != "user" or results):
                self.interrupted = results
                break
            if role == "user":
                asked.append(_words(message))
                if self.question_at is None and not results:
                    self.question_at = index
                if self.question_at is not None and len(asked) >= MAX_QUESTION_MESSAGES:
                    break
            elif role == "assistant" and closing and not calls_in(message):
                self.answer = _words(message)
            self.results += results
            closing = False
        self.asked = [text for text in reversed(asked) if text]


def _words(message: Any) -> str:
    return text_of(field(message, "content")).strip()
