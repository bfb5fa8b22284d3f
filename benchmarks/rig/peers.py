"""The peers, each at its fastest documented settings. docs/benchmarks.md lists them."""

import asyncio
import functools
import logging
import threading
from concurrent.futures import ThreadPoolExecutor

from benchmarks.rig.contestant import KEY, MODEL, Ask, Contestant


class HindsightWrapper(Contestant):
    def __init__(self, *arguments: str) -> None:
        super().__init__(*arguments)
        # Each wrapper's session ends with its thread, and asyncio would complain of every one.
        logging.getLogger("asyncio").setLevel(logging.CRITICAL)

    def remembering(self, user: str) -> Ask:
        from hindsight_litellm import wrap_openai

        return self.ask_through(
            wrap_openai(self.client(), hindsight_api_url=self.memory_url, bank_id=user)
        )


class HindsightCompletion(Contestant):
    def __init__(self, *arguments: str) -> None:
        import hindsight_litellm

        super().__init__(*arguments)
        hindsight_litellm.configure(hindsight_api_url=self.memory_url, sync_storage=False)
        hindsight_litellm.set_defaults(bank_id="default")

    def bare(self) -> Ask:
        import litellm

        return self._ask(litellm.completion)

    def remembering(self, user: str) -> Ask:
        import hindsight_litellm

        return self._ask(hindsight_litellm.completion, hindsight_bank_id=user)

    def drain(self) -> None:
        # It has no flush. Each turn starts a thread, and that thread starts another.
        while storing := [
            thread
            for thread in threading.enumerate()
            if thread.is_alive() and ("_store_" in thread.name or "_retain_" in thread.name)
        ]:
            storing[0].join()

    def _ask(self, completion: Ask, **options: str) -> Ask:
        return functools.partial(completion, model=MODEL, client=self.client(), **options)


class Supermemory(Contestant):
    asynchronous = True

    def __init__(self, *arguments: str) -> None:
        super().__init__(*arguments)
        self._wrappers = []
        # It stores through the default pool, whose few threads would cap its throughput.
        asyncio.get_event_loop().set_default_executor(ThreadPoolExecutor(200))

    def remembering(self, user: str) -> Ask:
        from supermemory_openai import OpenAIMiddlewareOptions, with_supermemory

        options = OpenAIMiddlewareOptions(
            container_tag=user, custom_id=user, api_key=KEY, base_url=self.memory_url
        )
        self._wrappers.append(with_supermemory(self.client(), options))
        return self.ask_through(self._wrappers[-1])

    async def drain(self) -> None:
        for wrapper in self._wrappers:
            await wrapper.wait_for_background_tasks(timeout=120)
