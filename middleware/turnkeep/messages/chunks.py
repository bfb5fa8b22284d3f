"""Gathering a stream's chunks into a reply."""

import codecs
from typing import Any

from turnhooks.stream import Reader
from turnkeep.messages.replies import Reply, read_reply
from turnkeep.messages.shapes import calls_in, field, parts_of, text_of

_EVENT_PREFIXES = ("response.", "message_", "content_block_")
# Repeats of the raw events, which the SDKs' stream helpers add.
_HELPER_EVENTS = ("content.", "refusal.", "tool_calls.", "logprobs.")
_ANTHROPIC_HELPER_EVENTS = ("text", "input_json", "thinking", "signature", "citation", "ping")


class ChunkReader(Reader):
    """If a stream carries several model calls in a row, only the last one counts."""

    _unreadable: str | None

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._start_round()

    @property
    def answered(self) -> bool:
        return self.finished and not (self._calls or self._unfinished)

    def feed(self, chunk: Any) -> None:
        try:
            self._read(chunk)
        except Exception:
            self._unreadable = type(chunk).__name__

    def reply(self) -> Reply:
        text = "".join(self._texts)
        unreadable = None if text else self._unreadable
        return Reply(text, self._calls, self._unfinished, unreadable, self._failed)

    def _start_round(self) -> None:
        self._texts: list[str] = []
        self._calls: dict[str, str] = {}
        self._unreadable = None
        self._unfinished = self._failed = self.finished = False

    def _add(self, text: str, calls: dict[str, str] | None = None) -> None:
        if self.finished and (text or calls):
            self._start_round()
        self._texts.append(text)
        self._calls |= calls or {}

    def _read(self, chunk: Any) -> None:
        if isinstance(chunk, str | bytes):
            self._add(chunk if isinstance(chunk, str) else self._decoder.decode(chunk))
        elif (choices := field(chunk, "choices")) is not None:
            for choice in choices:
                if not field(choice, "index"):
                    self._read_choice(choice)
        elif (kind := str(field(chunk, "type"))) == "chunk":
            self._read(field(chunk, "chunk"))
        elif kind.startswith(_EVENT_PREFIXES) or kind == "error":
            self._read_event(kind, chunk)
        elif not (kind.startswith(_HELPER_EVENTS) or _is_anthropic_helper(kind, chunk)):
            piece = read_reply(chunk)
            if self._calls and piece.text and not piece.calls:
                self._start_round()
            self._add(piece.text, dict(piece.calls))
            self._unreadable = piece.unreadable or self._unreadable
            self._failed |= piece.failed

    def _read_choice(self, choice: Any) -> None:
        delta = field(choice, "delta")
        # Only the first piece of a tool call names it.
        opening = [
            call
            for call in parts_of(field(delta, "tool_calls"))
            if field(field(call, "function") or field(call, "custom"), "name")
        ]
        self._add(
            text_of(field(delta, "content"), ""),
            calls_in({"tool_calls": opening}) if opening else None,
        )
        if reason := field(choice, "finish_reason"):
            self.finished, self._failed = True, reason == "error"
            if reason == "function_call":
                self._calls[""] = ""

    def _read_event(self, kind: str, event: Any) -> None:
        match kind:
            case "content_block_delta":
                self._add(field(field(event, "delta"), "text") or "")
            case "response.output_text.delta":
                self._add(field(event, "delta"))
            case "message_start" | "response.created":
                self._start_round()
            case "content_block_start":
                content = [field(event, "content_block")]
                self._add(text_of(content), calls_in({"content": content}))
            case "message_delta":
                self._unfinished = field(field(event, "delta"), "stop_reason") == "pause_turn"
            case "message_stop":
                self.finished = True
            case "response.output_item.done":
                self._add("", calls_in(field(event, "item")))
            case "response.completed" | "response.incomplete":
                whole = read_reply(field(event, "response"))
                if whole.text or whole.calls:
                    self._texts, self._calls = [whole.text], dict(whole.calls)
                self.finished = True
            case "response.failed" | "error":
                self._failed = True


def _is_anthropic_helper(kind: str, event: Any) -> bool:
    # A plain text part has the same type as the helper's text event, but no snapshot.
    return kind in _ANTHROPIC_HELPER_EVENTS and (
        kind != "text" or field(event, "snapshot") is not None
    )
