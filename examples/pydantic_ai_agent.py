"""Memory for a Pydantic AI agent. Needs the pydantic-ai extra, openai and OPENAI_API_KEY.

python examples/pydantic_ai_agent.py "I keep bees."
python examples/pydantic_ai_agent.py "What could I sell?"
"""

import sys

from pydantic_ai import Agent

from turnkeep import Memory
from turnkeep.integrations.pydantic_ai import MemoryCapability

with Memory() as memory:
    agent = Agent(
        "openai:gpt-6.1-terra",
        deps_type=str,
        capabilities=[MemoryCapability(memory, user=lambda ctx: ctx.deps)],
    )
    print(agent.run_sync(sys.argv[1], deps="ana").output)
