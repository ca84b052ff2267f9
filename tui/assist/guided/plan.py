"""Having the model put a message, in any language, as steps in English that each stand on their own.

It is first asked only what sort of message it is. Asked for steps at once, it makes work of a question.
Told a form in words alone, a model of this size answers the message instead, so each prompt has examples.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, cast

from tui.assist.guided import sorting
from tui.assist.guided.questions import Prompt, Questions
from tui.assist.guided.sorting import DOING
from tui.text.tokens import estimate, head, tail

Kind = Literal["set", "change", "fix", "add", "rename", "failing", "undo", "run", "question", "tool"]

_JUDGE = "You read messages about a software project."
_BY_WHAT = 'How would a programmer do that? Reply {"by": "editor"}, {"by": "git"} or {"by": "shell"}.'
_WHAT_IS_IT = 'What is that? Reply {"is": "edit"}, {"is": "command"} or {"is": "remark"}.'
_RESTATE = "You translate questions about a software project into plain English. You never answer them."
_RESTATE_EXAMPLES = (
    ("Translate: wie lange ist ein login gültig?", "How long is a login valid?"),
    ("Translate: how wide is the little pic by a user", "What is the width of a user's picture?"),
    ("Translate: Earlier, done: where is User saved?\nNow: and Order?", "Where is Order saved?"),
)
_CHANGES: dict[Kind, str] = {
    "set": "give a setting, default or constant a new value",
    "change": "alter existing code or text",
    "fix": "mend a described bug or error",
    "add": "write a new function, test, entry or file",
    "rename": "give something in the code a new name",
    "failing": "get failing tests to pass",
    "undo": "take back the last change",
    "run": "run a shell or git command",
}
_KINDS: dict[Kind, str] = _CHANGES | {"question": "look something up in the code", "tool": "use another tool"}
KINDS = "\n".join(f"{kind}: {meaning}" for kind, meaning in _KINDS.items())
_SPLIT = "\n".join(
    [
        "You turn a message about a software project into steps, in English, one a line. Keep its names and "
        "numbers, and invent nothing. Most messages are one step. A step starts with its kind:",
        *(f"{kind}: {meaning}" for kind, meaning in _CHANGES.items()),
    ]
)
# They read as one conversation, which the user's own earlier messages continue. Told of those in the message
# itself, a model plans their steps again.
_SPLIT_EXAMPLES = (
    ("uploads over 5mb shouldnt be accepted", "change: Refuse uploads over 5mb."),
    ("make test falla, arregla el código", "failing: Get the failing tests to pass."),
    ("dont send mails unless its switched on", "set: Set sending mails to off by default."),
    ("get_usr читается плохо, пусть будет get_user", "rename: Rename get_usr to get_user."),
    (
        "the list of currencies lacks CHF. also page size should be 50",
        "add: Add CHF to the list of currencies.\nset: Set the page size to 50.",
    ),
    ("what did yesterday's commit touch?", "run: Show what yesterday's commit changed."),
    ("KeyError: 'id' in load_user, why", "fix: Fix the KeyError 'id' in load_user."),
    ("make links teal", "set: Set the colour of links to teal."),
    (
        "non, annule ça. en gras par défaut",
        "undo: Take back the last change.\nset: Set the default weight of links to bold.",
    ),
    ("commit just the css, message 'Add dark links'", "run: Commit the css as 'Add dark links'."),
    ("NEWS needs a 2.1: faster login", "add: Add an entry 2.1 to NEWS: faster login."),
    ("ci is red again, pls look", "failing: Get the failing tests to pass."),
    ("User.save should log", "change: Make User.save log."),
    ("and Order too", "change: Make Order.save log."),
    ("Cart needs clear(), drops all items", "add: Add a clear() method to Cart that drops all items."),
    ("the coupon should go as well", "change: Make Cart.clear drop the coupon too."),
    ("hm, empty() is a better name", "rename: Rename Cart.clear to empty."),
    ("tag it 3.0", "run: Tag the commit as 3.0."),
)
_QUESTION_EXAMPLES = (
    ("explain the login flow", "question: How does the login work?"),
    ("an empty name crashes it, it should just be skipped", "fix: Skip an empty name instead of crashing."),
    ("thanks, looks good", "question: Thanks."),
    ("list the supported formats", "question: Which formats are supported?"),
)
_QUESTION_MARK = re.compile("[?？؟]")
_STEP = re.compile(rf"(?im)^[\W\d]*({'|'.join(_KINDS)})\**: *\**(\S.*)$")
# A model may label a step with its own verb, as in "export: Export the parser."
_VERB_AS_KIND = re.compile(rf"(?i)(?!(?:{'|'.join(_KINDS)}):)(?P<verb>\w+): (?P<step>(?P=verb)\b.*)")
_VERBS: dict[str, Kind] = {"set": "set", "add": "add", "rename": "rename"}
_TESTS = re.compile(r"\b(?:py|unit)?tests?\b")
_MESSAGE_TOKENS = 400
_EARLIER_TOKENS = 60
_MOST_STEPS = 12


@dataclass(frozen=True)
class Step:
    """One thing to do."""

    kind: Kind
    text: str

    @property
    def is_about_commits(self) -> bool:
        """Steps are in English, whatever the user's language."""
        return "commit" in self.text.lower()

    def __str__(self) -> str:
        return f"{self.kind}: {self.text}"


@dataclass(frozen=True)
class Earlier:
    """Something that was said before a message, with the steps that were made of it."""

    text: str
    steps: Sequence[Step] = ()


def steps_in(text: str) -> list[Step]:
    return [Step(cast(Kind, kind.lower()), said.strip()) for kind, said in _STEP.findall(text)]


def _following(earlier: Sequence[Earlier], message: str) -> str:
    if estimate(message) > _MESSAGE_TOKENS:  # what is asked stands at the start or the end of a paste
        message = f"{head(message, _MESSAGE_TOKENS // 2)}\n…\n{tail(message, _MESSAGE_TOKENS // 2)}"
    before = "".join(f"Earlier, done: {_shortened(said.text)}\n" for said in earlier)
    return f"{before}Now: {message}" if before else message


def _shortened(text: str) -> str:
    return " ".join(head(text, _EARLIER_TOKENS).split())


async def first_steps(questions: Questions, message: str, earlier: Sequence[Earlier]) -> list[Step]:
    """What cannot be read is taken as a question, which changes nothing."""
    text = _following(earlier, message)
    sort = await sorting.sort_of(questions, text)
    if sort not in ("edit", "terminal"):
        request = questions.request(Prompt(_RESTATE, f"Translate: {text}", _RESTATE_EXAMPLES))
        said = await questions.text(DOING, request, lambda said: "\n" in said.strip() or len(said) > 300)
        question = Step("question", said.strip().partition("\n")[0])
        if not sort or await _is_surely_a_question(questions, message, text, question):
            return [question]
        steps = await _split(questions, message, earlier, _QUESTION_EXAMPLES)
        return steps if steps and all(step.kind != "question" for step in steps) else [question]
    steps = await _split(questions, message, earlier)
    disagree = sort == "terminal" and steps and all(step.kind != "run" for step in steps)
    if disagree and await _is_gits_work(questions, text, steps):
        steps = []
    return steps or [Step("change" if sort == "edit" else "run", head(message, _EARLIER_TOKENS))]


async def _is_gits_work(questions: Questions, text: str, edits: Sequence[Step]) -> bool:
    """It is easily worded as edits: "add the file", "set the commit message"."""
    if not any(step.is_about_commits for step in edits) and await sorting.is_edit_on_second_reading(
        questions, text
    ):
        return False
    ask = Prompt(_JUDGE, f"{text}\n\n{_BY_WHAT}")
    # "shell" proves nothing, since a model gives it for any short request.
    return await questions.choose(DOING, ask, "by", ["git", "shell", "editor"]) == "git"


async def _is_surely_a_question(questions: Questions, message: str, text: str, restated: Step) -> bool:
    """Not if the model puts none even in its own words: often the message says how things should be."""
    if not _QUESTION_MARK.search(message + restated.text):
        return False
    ends_as_one = _QUESTION_MARK.match(message.rstrip()[-1:])
    return bool(ends_as_one) or not await sorting.is_edit_on_second_reading(questions, text)


async def _split(
    questions: Questions, message: str, earlier: Sequence[Earlier], more: Sequence[tuple[str, str]] = ()
) -> list[Step]:
    """`more` has further examples."""
    planned = [(_shortened(said.text), "\n".join(map(str, said.steps))) for said in earlier if said.steps]
    text = _following([said for said in earlier if not said.steps], message)
    steps = await ask_for_steps(questions, Prompt(_SPLIT, text, (*_SPLIT_EXAMPLES, *more, *planned)))
    # An edit that is planned twice would be turned back the second time.
    return [
        _sharpened(step)
        for number, step in enumerate(steps)
        if step.kind == "run" or not any(other.text in step.text for other in steps[:number])
    ]


async def ask_for_steps(questions: Questions, prompt: Prompt) -> list[Step]:
    def enough(said: str) -> bool:
        lines = [line for line in said.split("\n")[:-1] if line.strip()]
        talks = len(lines) > 1 and not (_STEP.match(lines[-1]) or _VERB_AS_KIND.match(lines[-1]))
        return talks or len(lines) >= _MOST_STEPS

    said = await questions.text(DOING, questions.request(prompt), enough)
    steps = []
    for line in said.split("\n"):
        if own := _VERB_AS_KIND.match(line):
            ask = Prompt(_JUDGE, f"{own['step']}\n\n{_WHAT_IS_IT}")
            sort = await questions.choose(DOING, ask, "is", ["edit", "command", "remark"])
            line = "" if sort == "remark" else f"{'run' if sort == 'command' else 'change'}: {own['step']}"
        steps += steps_in(line)
    return steps


def _sharpened(step: Step) -> Step:
    """A model often labels a step vaguely, and then words it exactly.

    This only says where the work starts. Each way can back out to a plain change, and the steps that the
    model asks for later are taken as labelled.
    """
    verb, kind = step.text.partition(" ")[0].lower(), step.kind
    if kind == "failing" and verb in ("write", "add"):
        kind = "add"
    elif verb == "commit":
        kind = "run"
    elif kind == "change":
        kind = _VERBS.get(verb, "set" if " default" in step.text else kind)
    elif kind == "fix" and _TESTS.search(step.text):
        kind = "failing"
    return Step(kind, step.text)
