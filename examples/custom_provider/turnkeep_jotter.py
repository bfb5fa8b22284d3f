"""A provider of your own. Install this folder, then pass `provider="jotter"` to `Memory`."""

import re

from turnkeep.providers import Item, Provider


def words(text):
    return set(re.findall(r"\w+", text.lower()))


class Jotter(Provider):
    """Keeps what each user said in this process, and recalls by shared words."""

    name = "jotter"

    def __init__(self):
        self._said = {}

    async def recall(self, call, query):
        wanted = words(query.message or query.profile)
        return [
            Item(said.user, id=said.id, at=said.at, speaker="user", source=said.id)
            for said in reversed(self._said.get(call.scope.key, {}).values())
            if wanted & words(said.user)
        ]

    async def capture(self, call, exchanges):
        # The scope's key keeps users apart. The exchange's id makes a retry harmless.
        self._said.setdefault(call.scope.key, {}).update({said.id: said for said in exchanges})

    async def erase(self, call):
        self._said.pop(call.scope.key, None)
