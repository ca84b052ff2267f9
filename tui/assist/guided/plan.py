"""Having the model put a message, in any language, as steps in English that each stand on their own."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, cast

from tui.assist.guided.questions import Prompt, Questions
from tui.text.tokens import estimate, head, tail

Kind = Literal["question", "set", "change", "fix", "add", "rename", "failing", "git", "run", "undo", "tool"]

_KINDS: dict[Kind, str] = {
    "question": "tell something",
    "set": "give a setting, default or constant a new value",
    "change": "alter existing code or text",
    "fix": "mend a described bug or error",
    "add": "write a new function, test, entry or file",
    "rename": "give something in the code a new name",
    "failing": "get failing tests to pass",
    "git": "commit, tag, branch, or look at the history",
    "run": "run a script or shell command",
    "undo": "take back the last change",
    "tool": "use another tool",
}
KINDS = "\n".join(f"{kind}: {meaning}" for kind, meaning in _KINDS.items())
_SYSTEM = (
    "You turn a message about a software project into steps, in English, one a line. Do not carry them out. "
    f"Most messages are one step. A step starts with its kind:\n{KINDS}"
)
# Told the form in words alone, a model of this size answers the message instead.
_EXAMPLES = (
    ("wie lange ist ein login gültig?", "question: How long is a login valid? (session timeout)"),
    ("uploads over 5mb shouldnt be accepted", "change: Refuse uploads over 5mb."),
    ("ci is red again, pls look", "failing: Get the failing tests to pass."),
    ("stage the css and commit it as 'Darker links'", "git: Commit the css as 'Darker links'."),
    ("dont send mails unless its switched on", "set: Set sending mails to off by default."),
    ("Earlier, done: User.save should log\nNow: and Order too", "change: Make Order.save log."),
    ("what did yesterday's commit touch?", "git: Show what yesterday's commit changed."),
    ("get_usr читается плохо, пусть будет get_user", "rename: Rename get_usr to get_user."),
    ("KeyError: 'id' in load_user, why", "fix: Fix the KeyError 'id' in load_user."),
    (
        "Earlier, done: make links teal\nNow: non, annule ça. en gras par défaut",
        "undo: Take back the last change.\nset: Set the default weight of links to bold.",
    ),
    ("Earlier, done: how many workers start?\nNow: use 8", "set: Set the number of workers to 8."),
    ("how many lines of app.log say 404?", "run: Count the lines of app.log that hold 404."),
    ("mention in NEWS that login is faster", "add: Add an entry to NEWS."),
    ("make test falla, arregla el código", "failing: Get the failing tests to pass."),
    (
        "the list of currencies lacks CHF. also page size should be 50",
        "add: Add CHF to the list of currencies.\nset: Set the page size to 50.",
    ),
    ("how big is the pic by a user normally?", "question: What is the default size of a user's picture? (avatar)"),
)
_STEP = re.compile(rf"(?im)^[\W\d]*({'|'.join(_KINDS)})\**: *\**(\S.*)$")
_VERBS: dict[str, Kind] = {"set": "set", "add": "add", "write": "add", "create": "add", "rename": "rename"}
_MESSAGE_TOKENS = 400
_EARLIER_TOKENS = 60
_MOST_STEPS = 12


@dataclass(frozen=True)
class Step:
    """One thing to do."""

    kind: Kind
    text: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.text}"


def opening(message: str, earlier: Sequence[str] = ()) -> Prompt:
    """The request for a message's steps. `earlier` is what was said before it."""
    if estimate(message) > _MESSAGE_TOKENS:  # what is asked stands at the start or the end of a paste
        message = f"{head(message, _MESSAGE_TOKENS // 2)}\n…\n{tail(message, _MESSAGE_TOKENS // 2)}"
    before = "".join(f"Earlier, done: {' '.join(head(text, _EARLIER_TOKENS).split())}\n" for text in earlier)
    return Prompt(_SYSTEM, f"{before}Now: {message}" if before else message, _EXAMPLES)


async def ask_for_steps(questions: Questions, prompt: Prompt) -> list[Step]:
    """If the reply names no kind, the model is asked for that alone. Empty if that fails too."""

    def enough(said: str) -> bool:
        lines = [line for line in said.split("\n")[:-1] if line.strip()]
        return len(lines) >= _MOST_STEPS or (len(lines) > 1 and not _STEP.match(lines[-1]))

    said = await questions.text("Reading the request", questions.request(prompt), enough)
    if steps := [_step(cast(Kind, kind.lower()), text.strip()) for kind, text in _STEP.findall(said)]:
        return steps
    again = prompt.followed_by(said, 'Which kind of step is that? Reply as {"kind": "…"}.')
    kind = await questions.choose("Reading the request", again, "kind", list(_KINDS))
    return [Step(cast(Kind, kind), said.strip().partition("\n")[0])] if kind else []


def _step(kind: Kind, text: str) -> Step:
    """A model often labels an edit with the vaguest kind, and then opens its sentence with the exact one."""
    vague = kind in ("change", "failing")
    return Step(_VERBS.get(text.partition(" ")[0].lower(), kind) if vague else kind, text)
