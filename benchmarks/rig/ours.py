"""Each way to put Turnkeep in a chat loop, all on `hindsight_memory()`."""

import functools
import time
from typing import Any

from benchmarks.rig.contestant import KEY, MODEL, Ask, Contestant
from turnhooks import loop, ticker
from turnkeep import hindsight_memory

PATIENCE = 120
# Under load, a shorter deadline would let Turnkeep skip recalls that the peers wait for.
PEERS_TIMEOUT = 30


class Turnkeep(Contestant):
    def __init__(self, *arguments: str) -> None:
        super().__init__(*arguments)
        self.memory = hindsight_memory(
            api_url=self.memory_url,
            api_key=None,
            data_dir=self.folder,
            recall_timeout=PEERS_TIMEOUT,
        )

    def drain(self) -> None:
        assert self.memory.flush(PATIENCE)

    def settle(self) -> None:
        began = time.monotonic()
        self.drain()  # Once all is accepted, the next flush can ask about it without a pause.
        assert self.memory.flush(PATIENCE, indexed=True)
        # A flush does not wait for profile refreshes, which must not run on into the next call.
        time.sleep(max(0.0, began + ticker.INTERVAL - time.monotonic()))
        loop.submit(self.memory.recaller.in_flight.finish()).result()


class Turn(Turnkeep):
    def remembering(self, user: str) -> Ask:
        model = self.bare()

        def ask(messages: list[dict], **options: Any) -> Any:
            with self.memory.turn(messages, user=user) as turn:
                reply = model(messages=turn.messages, **options)
                turn.complete(reply)
            return reply

        return ask


class Handler(Turnkeep):
    def remembering(self, user: str) -> Ask:
        model = self.bare()

        @self.memory.handler
        def respond(messages: list[dict], *, user: str) -> Any:
            return model(messages=messages)

        return functools.partial(respond, user=user)


class OpenAI(Turnkeep):
    def remembering(self, user: str) -> Ask:
        return self.ask_through(self.memory.wrap(self.client(), user=user))


class AsyncOpenAI(OpenAI):
    asynchronous = True


class Responses(OpenAI):
    def ask_through(self, client: Any) -> Ask:
        return lambda messages: client.responses.create(model=MODEL, input=messages)


class Anthropic(OpenAI):
    def client(self) -> Any:
        import anthropic

        kind = anthropic.AsyncAnthropic if self.asynchronous else anthropic.Anthropic
        return kind(base_url=self.model_url, api_key=KEY, http_client=self.pool(anthropic))

    def ask_through(self, client: Any) -> Ask:
        return lambda messages: client.messages.create(
            model=MODEL, max_tokens=256, system=messages[0]["content"], messages=messages[1:]
        )


class AsyncAnthropic(Anthropic):
    asynchronous = True
