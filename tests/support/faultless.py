"""A scripted model that knows what a request needs, and does it in whichever way it is asked.

It is given intentions, such as `Edit` and `Run`. With tools it makes the calls. In guided steps it answers
each question from the text of that question alone, so it can change only what it is really shown.
It reports as failures, in `left`, the intentions that it never got to carry out.
"""

import json
import re
from dataclasses import dataclass

from tests.support.model_server import call, say


@dataclass
class Edit:
    path: str
    old: str
    new: str
    step: str = "change: Do what was asked."


@dataclass
class Run:
    command: str
    step = "run: Run it."


@dataclass
class Call:
    name: str
    arguments: dict
    step: str = "tool: Use a tool."


@dataclass
class ReadOn:
    """Read the saved whole of the last result, page by page."""

    step = "tool: Read on."


def fence(text):
    return f"```\n{text}\n```"


class Faultless:
    def __init__(self, workspace, *intentions, thinks=0):
        """It reasons for `thinks` tokens before each reply, which count towards the request's limit."""
        self.workspace, self.thinks = workspace, thinks
        self._waiting = list(intentions)
        self.read = ""
        """All that it was ever sent."""

    @property
    def left(self):
        """An edit counts as made once it is on disk, whoever was asked for it."""
        while self._waiting and isinstance(edit := self._waiting[0], Edit):
            text = self._text(edit)
            if edit.new not in text or (edit.old in text and edit.old not in edit.new):
                break
            self._waiting.pop(0)
        return self._waiting

    def __call__(self, body):
        texts = [message["content"] for message in body["messages"]]
        self.read += "\n".join(texts)
        step = self._with_tools(texts) if body.get("tools") else say(self._guided(body, texts))
        step.reasoning = " ".join(f"w{n * 7919 % 10007}" for n in range(self.thinks))
        if self.thinks + len(step.text) // 4 >= body["max_tokens"]:
            return say("", reasoning=step.reasoning, finish="length")
        return step

    def _text(self, edit):
        return (self.workspace / edit.path).read_text()

    def _as_call(self, texts):
        """The next intention as a tool and its arguments, or None if no page is left to read."""
        match intention := self.left[0]:
            case Edit(path, old, new):
                return "edit_file", {"path": path, "old": old, "new": new}
            case ReadOn():
                said = "\n".join(texts)
                path = re.findall(r"read_file or grep on (\S+?)\]", self.read)[-1]
                pages = re.findall(r"\[Lines \d+-\d+ of \d+\.(?: Continue with offset=(\d+))?", said)
                if pages and not pages[-1]:
                    return None
                return "read_file", {"path": path, "offset": int(pages[-1]) if pages else 1}
        self._waiting.pop(0)
        if isinstance(intention, Run):
            return "run_command", {"command": intention.command}
        return intention.name, intention.arguments

    def _finish_reading(self, texts):
        if self.left and isinstance(self.left[0], ReadOn) and not self._as_call(texts):
            self._waiting.pop(0)

    def _with_tools(self, texts):
        self._finish_reading(texts)
        if not self.left:
            return say("Done.")
        name, arguments = self._as_call(texts)
        return call(name, **arguments)

    def _guided(self, body, texts):
        asked = texts[-1]
        schema = body.get("response_format", {}).get("json_schema", {}).get("schema", {})
        if "Write its arguments" in asked:
            return json.dumps(self._as_call(texts)[1])
        for key in schema.get("properties", {}):
            if key == "old":
                return json.dumps(self._as_call(texts)[1])
            return json.dumps({key: self._choice(key, texts)})
        if "in one word" in texts[0]:
            return "edit" if self.left else "question"
        if "into steps" in texts[0] or "Write that step" in asked:
            return self.left[0].step
        if "bash command" in asked:
            return fence(self._as_call(texts)[1]["command"])
        if "code block" in asked:
            return fence(self._code(texts))
        self._finish_reading(texts)
        return "MORE" if self.left and "MORE" in asked else "Done."

    def _choice(self, key, texts):
        self._finish_reading(texts)
        edit = self.left[0] if self.left else None
        match key:
            case "done":
                return "no" if edit else "yes"
            case "wrong":
                return "no"
            case "lines":
                return "delete"
            case "tool":
                return "read_file" if isinstance(edit, ReadOn) else edit.name
            case "line":
                here = isinstance(edit, Edit) and edit.old.strip() in texts[-1]
                if here and re.search(rf"(?m)^[-\s]*{re.escape(edit.old.strip())}(?:  # in .*)?$", texts[-1]):
                    return edit.old.strip() if "\n" not in edit.old.strip() else "several lines"
                if "somewhere else" in texts[-1]:
                    return "somewhere else"
                return "several lines" if here else "no line"
            case "place":
                return "somewhere else"
            case "search":
                if not isinstance(edit, Edit):
                    return "nothing"
                first = self._text(edit).partition(edit.old)[0].count("\n") + 1
                return f"{edit.path}:{first}-{first + edit.old.rstrip().count(chr(10))}"
        raise AssertionError(f"an unknown question: {texts[-1]}")

    def _code(self, texts):
        """What it was shown, with the edit if that lies in there."""
        shown = re.search(r"```\w*\n(.*?)\n```", texts[1].rpartition("This is from")[2], re.S)[1]
        edit = self.left[0] if self.left else None
        if "the next line" in texts[1]:
            return "?!"
        if not isinstance(edit, Edit) or f"This is from {edit.path}." not in texts[1]:
            return shown
        return shown.replace(edit.old.rstrip("\n"), edit.new.rstrip("\n"), 1)
