"""What every contestant offers, and the two yardsticks. Peers import this without Turnkeep."""

import functools
import ssl
from collections.abc import Callable
from typing import Any

Ask = Callable[..., Any]
"""Takes `messages=`, and makes one model call. Gives an awaitable if the contestant is async."""

MODEL = "gpt-4o-mini"
KEY = "not-a-key"

# Loading certificates for each user's client would take seconds, and loopback needs none.
_NO_CERTIFICATES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class Contestant:
    asynchronous = False
    injects = retains = True

    def __init__(self, model_url: str, memory_url: str, folder: str) -> None:
        self.model_url = model_url
        self.memory_url = memory_url
        self.folder = folder

    def bare(self) -> Ask:
        """The same call as `remembering`, without memory."""
        return self.ask_through(self.client())

    def remembering(self, user: str) -> Ask:
        raise NotImplementedError

    def convert(self, messages: list[dict]) -> Any:
        """Put a history in the form that the calls take. This is not timed."""
        return messages

    def drain(self) -> Any:
        """Wait until the service has every turn."""

    def settle(self) -> Any:
        """Wait until no background work is left."""
        return self.drain()

    def client(self) -> Any:
        """A new one each time, since a pool shared by 200 users would be the bottleneck."""
        import openai

        kind = openai.AsyncOpenAI if self.asynchronous else openai.OpenAI
        return kind(base_url=f"{self.model_url}/v1", api_key=KEY, http_client=self.pool(openai))

    def pool(self, sdk: Any) -> Any:
        kind = sdk.DefaultAsyncHttpxClient if self.asynchronous else sdk.DefaultHttpxClient
        return kind(verify=_NO_CERTIFICATES, trust_env=False)

    def ask_through(self, client: Any) -> Ask:
        return functools.partial(client.chat.completions.create, model=MODEL)


class NoMemory(Contestant):
    asynchronous = True
    injects = retains = False

    def remembering(self, user: str) -> Ask:
        return self.bare()


class BareRecall(Contestant):
    """One request on a kept connection, pasted into the prompt."""

    retains = False

    def remembering(self, user: str) -> Ask:
        import httpx

        service, model = httpx.Client(verify=_NO_CERTIFICATES, trust_env=False), self.bare()
        url = f"{self.memory_url}/v1/default/banks/{user}/memories/recall"

        def ask(messages: list[dict]) -> Any:
            facts = service.post(url, json={"query": "user preferences"}).json()["results"]
            known = {"role": "system", "content": "\n".join(fact["text"] for fact in facts)}
            return model(messages=[known, *messages])

        return ask
