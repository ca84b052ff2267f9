"""Scripted replies to guided steps, for the project in `tests/assist/conftest.py`."""

import json

from tests.support.model_server import say
from tui.core.messages import AssistantMessage, ToolMessage

FARE_FOR = "def fare_for(age):\n    return CHILD_FARE if age < 12 else 9\n"
FARES = f"CHILD_FARE = 4\n\n\n{FARE_FOR}"
DONE = say("It is done.")
SECRET = "Zx81kQp07Lm42vTe"


def edit(step):
    return say("edit"), say(step)


def question(text):
    return say("question"), say(text)


def pick(**choice):
    return say(json.dumps(choice))


def code(text):
    return say(f"Here it is:\n```python\n{text}```\nThat should do it, I think.")


def answer(session):
    return session.recorded(AssistantMessage)[-1].text


def calls(session):
    return [message.name for message in session.recorded(ToolMessage)]
