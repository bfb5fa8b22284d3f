"""A chat loop with memory. Type a few facts, end with Ctrl-D, and run it again.

The stand-in model streams back what it was sent. Put your own in `call_model`.
"""

import sys

from turnkeep import Memory


def call_model(messages):
    yield from messages[-1]["content"].splitlines(keepends=True)


history = [{"role": "system", "content": "You are a helpful assistant."}]

with Memory() as memory:
    for line in sys.stdin:
        history.append({"role": "user", "content": line.strip()})
        with memory.turn(history, user="ana") as turn:
            reply = ""
            for chunk in turn.stream(call_model(turn.messages)):
                print(chunk, end="", flush=True)
                reply += chunk
        print()
        history.append({"role": "assistant", "content": reply})
