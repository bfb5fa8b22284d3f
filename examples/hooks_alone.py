"""The hook runner with no memory: one hook edits the prompt, and one audits in the background."""

import json

from turnhooks import Runner

runner = Runner()


@runner.on("turn.started")
def add_the_date(event):
    event.messages.insert(0, {"role": "system", "content": f"Today is {event.at:%A}."})


@runner.on("turn.completed", background=True)
def audit(event):
    print("Audited:", json.dumps({"turn": event.turn_id, "reply": event.reply}))


with runner, runner.turn([{"role": "user", "content": "What day is it?"}]) as turn:
    turn.complete(turn.messages[0]["content"])
