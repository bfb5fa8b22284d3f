"""Memory for the OpenAI Agents SDK. Needs the openai-agents extra and OPENAI_API_KEY.

python examples/openai_agents_runner.py "I keep bees."
python examples/openai_agents_runner.py "What could I sell?"
"""

import sys

from agents import Agent

from turnkeep import Memory
from turnkeep.integrations.openai_agents import MemoryRunner

with Memory() as memory:
    runner = MemoryRunner(memory, user=lambda context: context["user"])
    result = runner.run_sync(Agent("Assistant"), sys.argv[1], context={"user": "ana"})
    print(result.final_output)
