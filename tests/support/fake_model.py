"""A model server on loopback that speaks chat completions, Responses and Anthropic's Messages."""

import itertools
import json
import re
import threading
import time
from collections import deque
from dataclasses import dataclass, field

from tests.support.loopback import Loopback, Response


@dataclass
class ToolCall:
    name: str
    arguments: dict = field(default_factory=dict)


class FakeModel(Loopback):
    """Answers with what is in `script`, in order, and after that with `reply`.

    An answer is a text, a ToolCall, or a function of the request's body that gives one.
    A stream sends a word at a time. While `gate` is cleared, it stops after its first word.
    """

    def __init__(self, reply="Noted, thank you."):
        super().__init__()
        self.reply = reply
        self.script = deque()
        self.gate = threading.Event()
        self.gate.set()
        self._numbers = itertools.count(1)

    @property
    def environment(self):
        """The variables that point both SDKs here."""
        return {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": "unused",
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": "unused",
        }

    @property
    def bodies(self):
        return [request.json for request in self.requests]

    def __exit__(self, *exception):
        self.gate.set()
        super().__exit__(*exception)

    def handle(self, request):
        api = _APIS.get(request.path.rpartition("/")[2])
        if api is None:
            return Response({"error": {"message": f"No route for {request.path}."}}, 404)
        body = request.json
        answer = self.script.popleft() if self.script else self.reply
        answer = answer(body) if callable(answer) else answer
        whole, events = api(answer, next(self._numbers), body.get("model", "fake"))
        if body.get("stream"):
            return Response(self._encode(events), headers={"Content-Type": "text/event-stream"})
        return Response(whole)

    def _encode(self, events):
        for event in events:
            if event is _AFTER_WORD:
                self.gate.wait()
            elif isinstance(event, str):
                yield f"data: {event}\n\n".encode()
            else:
                name = f"event: {event['type']}\n" if "type" in event else ""
                yield f"{name}data: {json.dumps(event)}\n\n".encode()


_AFTER_WORD = object()


def _word_by_word(text, event):
    for word in re.findall(r"\s*\S+", text):
        yield event(word)
        yield _AFTER_WORD


def _chat(answer, number, model):
    head = {"id": f"chatcmpl-{number}", "created": int(time.time()), "model": model}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}

    def chunk(delta, reason=None):
        choice = {"index": 0, "delta": delta, "finish_reason": reason}
        return {**head, "object": "chat.completion.chunk", "choices": [choice]}

    if isinstance(answer, ToolCall):
        function = {"name": answer.name, "arguments": json.dumps(answer.arguments)}
        call = {"id": f"call_{number}", "type": "function", "function": function}
        message, reason = {"content": None, "tool_calls": [call]}, "tool_calls"
        opening = {**call, "index": 0, "function": {**function, "arguments": ""}}
        rest = {"index": 0, "function": {"arguments": function["arguments"]}}
        deltas = [chunk({"tool_calls": [opening]}), chunk({"tool_calls": [rest]})]
    else:
        message, reason = {"content": answer}, "stop"
        deltas = _word_by_word(answer, lambda word: chunk({"content": word}))
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": reason}
    whole = {**head, "object": "chat.completion", "choices": [choice], "usage": usage}
    return whole, itertools.chain(
        [chunk({"role": "assistant", "content": ""})], deltas, [chunk({}, reason), "[DONE]"]
    )


def _responses(answer, number, model):
    numbers = itertools.count()
    item = {"id": f"item_{number}", "status": "completed"}
    place = {"item_id": item["id"], "output_index": 0}

    def event(kind, **fields):
        return {"type": f"response.{kind}", "sequence_number": next(numbers), **fields}

    if isinstance(answer, ToolCall):
        arguments = json.dumps(answer.arguments)
        item |= {"type": "function_call", "call_id": f"call_{number}", "name": answer.name}
        empty, item = {**item, "arguments": ""}, {**item, "arguments": arguments}
    else:
        part = {"type": "output_text", "text": answer, "annotations": []}
        item |= {"type": "message", "role": "assistant"}
        empty, item = {**item, "content": []}, {**item, "content": [part]}
    whole = {
        "id": f"resp_{number}",
        "object": "response",
        "created_at": int(time.time()),
        "model": model,
        "status": "completed",
        "output": [item],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": 1,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": 1,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": 2,
        },
    }

    def events():
        yield event("created", response={**whole, "status": "in_progress", "output": []})
        yield event("output_item.added", output_index=0, item=empty)
        if isinstance(answer, ToolCall):
            yield event("function_call_arguments.delta", **place, delta=arguments)
        else:
            at = {**place, "content_index": 0}
            yield event("content_part.added", **at, part={**part, "text": ""})
            yield from _word_by_word(
                answer, lambda word: event("output_text.delta", **at, delta=word, logprobs=[])
            )
            yield event("output_text.done", **at, text=answer, logprobs=[])
            yield event("content_part.done", **at, part=part)
        yield event("output_item.done", output_index=0, item=item)
        yield event("completed", response=whole)

    return whole, events()


def _messages(answer, number, model):
    def delta(kind, **fields):
        return {"type": "content_block_delta", "index": 0, "delta": {"type": kind, **fields}}

    if isinstance(answer, ToolCall):
        empty = {"type": "tool_use", "id": f"toolu_{number}", "name": answer.name, "input": {}}
        block, reason = {**empty, "input": answer.arguments}, "tool_use"
        deltas = [delta("input_json_delta", partial_json=json.dumps(answer.arguments))]
    else:
        empty = {"type": "text", "text": ""}
        block, reason = {**empty, "text": answer}, "end_turn"
        deltas = _word_by_word(answer, lambda word: delta("text_delta", text=word))
    stop = {"stop_reason": reason, "stop_sequence": None}
    usage = {"input_tokens": 1, "output_tokens": 1}
    head = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": model}
    return {**head, **stop, "content": [block], "usage": usage}, itertools.chain(
        [
            {"type": "message_start", "message": {**head, "content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": empty},
        ],
        deltas,
        [
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": stop, "usage": usage},
            {"type": "message_stop"},
        ],
    )


_APIS = {"completions": _chat, "responses": _responses, "messages": _messages}
