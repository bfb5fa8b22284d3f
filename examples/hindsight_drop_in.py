"""Memory on Hindsight. Set HINDSIGHT_API_KEY for the cloud, or HINDSIGHT_API_URL for your own.

    python examples/hindsight_drop_in.py "I prefer vegetarian food."
    python examples/hindsight_drop_in.py "What should I cook?"

Each run prints what a model would be sent.
"""

import sys

from turnkeep import hindsight_memory


def call_model(messages):
    for message in messages:
        print(f"[{message['role']}]\n{message['content']}\n")
    return "Noted."


messages = [{"role": "user", "content": " ".join(sys.argv[1:]) or "What should I cook?"}]

with hindsight_memory() as memory, memory.turn(messages, user="ana") as turn:
    turn.complete(call_model(turn.messages))
