"""Who takes part, by the names that the tables use."""

from benchmarks.rig.arena import Entrant

TURNKEEP = Entrant("Turnkeep", "ours:OpenAI")
TURNKEEP_ASYNC = Entrant("Turnkeep, async", "ours:AsyncOpenAI")
HINDSIGHT_WRAPPER = Entrant("hindsight-litellm wrap_openai", "peers:HindsightWrapper")
HINDSIGHT_COMPLETION = Entrant("hindsight-litellm completion", "peers:HindsightCompletion")
SUPERMEMORY = Entrant("supermemory-openai-sdk, async", "peers:Supermemory")
BARE_RECALL = Entrant("One bare recall", "contestant:BareRecall")
NO_MEMORY = Entrant("No memory, async", "contestant:NoMemory")

OURS = (TURNKEEP, TURNKEEP_ASYNC)
PEERS = (HINDSIGHT_WRAPPER, HINDSIGHT_COMPLETION, SUPERMEMORY)
INTEGRATIONS = (
    Entrant("`turn`", "ours:Turn"),
    Entrant("`handler`", "ours:Handler"),
    TURNKEEP._replace(name="OpenAI chat"),
    TURNKEEP_ASYNC._replace(name="OpenAI chat, async"),
    Entrant("OpenAI Responses", "ours:Responses"),
    Entrant("Anthropic", "ours:Anthropic"),
    Entrant("Anthropic, async", "ours:AsyncAnthropic"),
    Entrant("Pydantic AI", "frameworks:PydanticAI"),
    Entrant("LangChain", "frameworks:LangChain"),
    Entrant("OpenAI Agents", "frameworks:OpenAIAgents"),
)
