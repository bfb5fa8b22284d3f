"""Memory under an OpenAI client. Set OPENAI_API_KEY, and OPENAI_BASE_URL for another server.

python examples/openai_client.py "I keep bees."
python examples/openai_client.py "What could I sell?"
"""

import sys

from openai import OpenAI

from turnkeep import Memory

with Memory() as memory, memory.for_user("ana"):
    client = memory.wrap(OpenAI())
    completion = client.chat.completions.create(
        model="gpt-6.1-terra", messages=[{"role": "user", "content": sys.argv[1]}]
    )
    print(completion.choices[0].message.content)
