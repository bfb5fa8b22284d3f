"""Memory for a LangChain agent. Needs the langchain extra, langchain-openai and OPENAI_API_KEY.

python examples/langchain_agent.py "I keep bees."
python examples/langchain_agent.py "What could I sell?"
"""

import sys

from langchain.agents import create_agent

from turnkeep import Memory
from turnkeep.integrations.langchain import MemoryMiddleware

with Memory() as memory:
    agent = create_agent(
        "openai:gpt-6.1-terra",
        middleware=[MemoryMiddleware(memory, user=lambda runtime: runtime.context["user"])],
    )
    state = agent.invoke({"messages": [sys.argv[1]]}, context={"user": "ana"})
    print(state["messages"][-1].text)
