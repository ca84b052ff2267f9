"""Asking a model what sort of message it has: a question, a wish for an edit, or work for the terminal.

No one wording suits all small models. With the first here, some take a quarter of all edits for something
else. With the second, others do. So a message that may be an edit after all is put both ways.
"""

from tui.assist.guided.questions import Prompt, Questions

DOING = "Reading the request"

_SORT = (
    "Say in one word what a message about a software project wants.\n"
    "question: to be told something about the project. Nothing is to change.\n"
    "edit: a change to files, something new, or the end of a bug or of failing tests.\n"
    "terminal: to run a script or git, or to look at commits. No code is to be written."
)
_SORT_EXAMPLES = (
    ("wie lange ist ein login gültig?", "question"),
    ("the mails shouldnt go out unless its switched on", "edit"),
    ("stage the css and commit it as 'Add dark links'", "terminal"),
    ("which function sends the mail, and what if the address is bad", "question"),
    ("what did yesterday's commit touch?", "terminal"),
    ("Earlier, done: how many workers start?\nNow: can it be 8?", "edit"),
    ("how many lines of app.log say 404?", "terminal"),
    ("mention 2.1 in NEWS: faster login", "edit"),
    ("how big is a thumbnail by default", "question"),
    ("KeyError: 'id' in load_user, why??", "edit"),
    ("Create a module that parses dates.", "edit"),
    ("ci is red again, could you take a look", "edit"),
    ("dates with slashes come out wrong. with dots its ok", "edit"),
    ("tag it 3.0", "terminal"),
    ("raise the upload limit to 9", "edit"),
)
_SORT_AGAIN = (
    "You sort the messages that a programmer sends to a coding assistant.\n"
    "question: asks for a fact about the project, and for nothing else.\n"
    "change: wants files to be different: an order, a wish, a polite request or a bug report.\n"
    "git: is about commits, tags or uncommitted work, or wants a script run."
)
_TO_SORT_AGAIN = "Message: {}\nquestion, change or git?"
_SORT_AGAIN_EXAMPLES = (
    ("wie lange ist ein login gültig?", "question"),
    ("the mails shouldnt go out unless its switched on", "change"),
    ("stage the css and commit it as 'Add dark links'", "git"),
    ("which function sends the mail, and what if the address is bad", "question"),
    ("what did yesterday's commit touch?", "git"),
    ("Earlier, done: how many workers start?\nNow: can it be 8?", "change"),
    ("how many lines of app.log say 404?", "git"),
    ("can save() take a flag to skip the log? as now without it", "change"),
    ("mention 2.1 in NEWS: faster login", "change"),
    ("it just skips bad rows. is there a way to make it stop", "question"),
    ("how big is a thumbnail by default", "question"),
    ("KeyError: 'id' in load_user, why??", "change"),
    ("Create a module that parses dates.", "change"),
    ("ci is red again, could you take a look", "change"),
    ("gibt es schon was, um Daten zu parsen?", "question"),
    ("dates with slashes come out wrong. with dots its ok", "change"),
    ("tag it 3.0", "git"),
    ("raise the upload limit to 9", "change"),
    ("какой порт по умолчанию у Server?", "question"),
)


def first_prompt(text: str) -> Prompt:
    return Prompt(_SORT, text, _SORT_EXAMPLES)


async def sort_of(questions: Questions, text: str) -> str | None:
    return await questions.word(DOING, first_prompt(text), ["question", "edit", "terminal"])


async def is_edit_on_second_reading(questions: Questions, text: str) -> bool:
    examples = [(_TO_SORT_AGAIN.format(said), sort) for said, sort in _SORT_AGAIN_EXAMPLES]
    prompt = Prompt(_SORT_AGAIN, _TO_SORT_AGAIN.format(text), examples)
    return await questions.word(DOING, prompt, ["question", "change", "git"]) == "change"
