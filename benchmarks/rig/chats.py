"""The conversations that every contestant is given."""

import re
from collections.abc import Sequence

# The memory service recalls this, and the model looks for it in each prompt.
KNOWN_FACT = "The user keeps bees in Tartu"
# Each new question has a ticket of its own, which the memory service looks for in what it is sent.
TICKET = re.compile(rb"ticket-[\d-]+")

REPLY = (
    "Check the frame for cracks first, then ask for the receipts. If both are in order, offer "
    "a tenth less than the asking price and collect it yourself at the weekend."
)
TOOLS = [{"type": "function", "function": {"name": "look_up", "parameters": {"type": "object"}}}]


def question(ticket: object = None) -> dict:
    about = "the advert" if ticket is None else f"ticket-{ticket}"
    text = f"I am thinking of buying the second-hand bicycle in {about}. What should I check?"
    return {"role": "user", "content": text}


def answer() -> dict:
    return {"role": "assistant", "content": REPLY}


def history(messages: int, asked: Sequence[dict] = ()) -> list[dict]:
    """A system prompt and that many messages, whose newest questions are the last of `asked`."""
    questions = [question()] * messages + list(asked)
    said = [answer() if left % 2 else questions[-left // 2] for left in range(messages, 0, -1)]
    return [{"role": "system", "content": "You are a helpful assistant."}, *said]
