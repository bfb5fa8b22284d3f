"""An agent in each framework, with and without Turnkeep's adapter."""

from typing import Any

from benchmarks.rig.contestant import KEY, MODEL, Ask
from benchmarks.rig.ours import Turnkeep


class PydanticAI(Turnkeep):
    asynchronous = True

    def bare(self) -> Ask:
        return self._agent()

    def remembering(self, user: str) -> Ask:
        from turnkeep.integrations.pydantic_ai import MemoryCapability

        return self._agent(MemoryCapability(self.memory, user=user))

    def convert(self, messages: list[dict]) -> Any:
        from pydantic_ai import messages as ai

        def native(role: str, content: str) -> Any:
            if role == "assistant":
                return ai.ModelResponse([ai.TextPart(content)])
            part = ai.UserPromptPart if role == "user" else ai.SystemPromptPart
            return ai.ModelRequest([part(content)])

        history = [native(**message) for message in messages[:-1]]
        return {"user_prompt": messages[-1]["content"], "message_history": history}

    def _agent(self, *capabilities: Any) -> Ask:
        from pydantic_ai import Agent
        from pydantic_ai.models.openai import OpenAIChatModel
        from pydantic_ai.providers.openai import OpenAIProvider

        model = OpenAIChatModel(MODEL, provider=OpenAIProvider(openai_client=self.client()))
        agent = Agent(model, capabilities=capabilities)
        return lambda messages: agent.run(**messages)


class LangChain(Turnkeep):
    def bare(self) -> Ask:
        return self._agent()

    def remembering(self, user: str) -> Ask:
        from turnkeep.integrations.langchain import MemoryMiddleware

        return self._agent(MemoryMiddleware(self.memory, user=user))

    def convert(self, messages: list[dict]) -> Any:
        from langchain_core.messages import convert_to_messages

        return convert_to_messages(messages)

    def _agent(self, *middleware: Any) -> Ask:
        import openai
        from langchain.agents import create_agent
        from langchain_openai import ChatOpenAI

        url = f"{self.model_url}/v1"
        model = ChatOpenAI(model=MODEL, base_url=url, api_key=KEY, http_client=self.pool(openai))
        agent = create_agent(model, middleware=middleware)
        return lambda messages: agent.invoke({"messages": messages})


class OpenAIAgents(Turnkeep):
    asynchronous = True

    def bare(self) -> Ask:
        from agents import Runner

        return self._agent(Runner)

    def remembering(self, user: str) -> Ask:
        from turnkeep.integrations.openai_agents import MemoryRunner

        return self._agent(MemoryRunner(self.memory, user=user))

    def _agent(self, runner: Any) -> Ask:
        from agents import Agent, OpenAIChatCompletionsModel

        agent = Agent("assistant", model=OpenAIChatCompletionsModel(MODEL, self.client()))
        return lambda messages: runner.run(agent, messages)
