"""Three chats, each in a new process: Ana's second knows her preference, and Bo's does not.

    python examples/quickstart.py
    python examples/quickstart.py ana "What do you know about me?"

With no key it shows what a model would be sent. To chat for real, set OPENAI_API_KEY, or
OPENAI_BASE_URL for any compatible server, and optionally OPENAI_MODEL.
"""

import os
import subprocess
import sys

import httpx

from turnkeep import Memory

DEMO = [
    ("ana", "I'm vegetarian, and I can't stand mushrooms."),
    ("ana", "What should I cook tonight?"),
    ("bo", "What should I cook tonight?"),
]


def call_model(messages):
    url, key = os.environ.get("OPENAI_BASE_URL"), os.environ.get("OPENAI_API_KEY")
    if not (url or key):
        return None
    response = httpx.post(
        f"{(url or 'https://api.openai.com/v1').rstrip('/')}/chat/completions",
        headers={"Authorization": f"Bearer {key}"} if key else None,
        json={"model": os.environ.get("OPENAI_MODEL") or "gpt-4o-mini", "messages": messages},
        timeout=120,
    )
    return response.raise_for_status().json()["choices"][0]["message"]["content"]


def chat(user, message):
    messages = [{"role": "user", "content": message}]
    with Memory() as memory, memory.turn(messages, user=user) as turn:
        print(f"=== A new chat for {user}. The model is sent:\n{turn.messages[0]['content']}\n")
        reply = call_model(turn.messages)
        turn.complete(reply)
    if reply:
        print(f"--- It replies:\n{reply}\n")


if __name__ == "__main__":
    if len(sys.argv) == 1:
        for arguments in DEMO:
            subprocess.run([sys.executable, __file__, *arguments], check=True)
    elif len(sys.argv) == 3:
        chat(*sys.argv[1:])
    else:
        sys.exit(__doc__)
