"""What every integration is held to."""

import json

QUESTION = "What should I sell?"
ANSWER = "Try clover honey."
FENCE = "<!-- turnkeep:memory -->"
FACTS = {"ana": "I keep bees", "bo": "I restore clocks"}


def user(content=QUESTION):
    return {"role": "user", "content": content}


def blocks_in(value):
    return json.dumps(value, default=repr).count(FENCE)


class Scene:
    """A model, and a memory that knows one thing each about Ana and Bo."""

    def __init__(self, kit, model):
        self.kit, self.model = kit, model
        for name, fact in FACTS.items():
            kit.memory.retain(fact, user=name)
        assert kit.memory.flush()
        kit.provider.retained.clear()

    @property
    def said(self):
        return [(each.user, each.message, each.reply) for each in self.kit.retained]

    def assert_one_turn(self, answer=ANSWER, calls=1):
        """Ana asked once: one recall, her block once in each model call, and one retain."""
        assert self.said == [("ana", QUESTION, answer)]
        assert (len(self.kit.recalled), self.kit.errors) == (1, [])
        assert [blocks_in(body) for body in self.model.bodies] == [1] * calls
        assert all(FACTS["ana"] in json.dumps(body) for body in self.model.bodies)

    def assert_users_apart(self, turns_each):
        """Each user asked "I am <name>" that many times."""
        for sent in map(json.dumps, self.model.bodies):
            for name, fact in FACTS.items():
                assert (fact in sent) == (f"I am {name}" in sent)
        expected = [(name, f"I am {name}", ANSWER) for name in FACTS] * turns_each
        assert sorted(self.said) == sorted(expected)

    def watch_endings(self):
        endings = []
        for name in ("turn.completed", "turn.failed", "turn.cancelled"):
            self.kit.memory.on(name)(lambda event: endings.append(event.name))
        return endings
