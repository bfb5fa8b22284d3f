"""Memory under an Anthropic client, with a streamed reply. Set ANTHROPIC_API_KEY.

python examples/anthropic_client.py "I keep bees."
python examples/anthropic_client.py "What could I sell?"
"""

import sys

from anthropic import Anthropic

from turnkeep import Memory

with Memory() as memory:
    client = memory.wrap(Anthropic(), user="ana")
    with client.messages.stream(
        model="claude-haiku-4-5",
        max_tokens=1024,
        messages=[{"role": "user", "content": sys.argv[1]}],
    ) as stream:
        for text in stream.text_stream:
            print(text, end="", flush=True)
    print()
