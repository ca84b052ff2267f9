"""What a request asks for, as far as its first words tell. Only English words are known."""

import re
from typing import Literal

Intent = Literal["question", "action", "unknown"]

_COURTESY = (
    r"(?:(?:please|now|then|also|and|just|ok(?:ay)?|so|let'?s|go ahead and"
    r"|(?:can|could|would|will) (?:you|we)|(?:i|we)(?:'d| would)? (?:want|need|like) (?:you )?to)\b[ ,]*)*"
)
_ACTION = (
    r"add|adjust|allow|append|apply|book|build|bump|cancel|carry out|change"
    r"|clean|close|commit|convert|copy|correct"
    r"|create|cut|decrease|delete|disable|document|double|drop|edit|enable|execute|extend|extract|fix"
    r"|format|generate|handle|implement|increase|insert|install|lower|make|mark|merge|modify|move"
    r"|open|put|raise|record|reduce|refactor|release|remove|rename|repair|replace|revert|rewrite|run|save"
    r"|send|set|sort|stage|start|switch|tag|turn|update|upgrade|use|write|(?:file|log|note)(?= an? | the )"
)
_RUNNING = {"commit", "execute", "install", "run", "stage", "tag"}
_QUESTION = (
    r"what|which|who|whom|whose|why|how|is|are|was|were|does|did|do (?:i|we|you)|should"
    r"|whe(?:n|re)(?:'s| is| are| was| were| do| does| did| will| can| should)"
    r"|explain|describe|summari[sz]e|(?:tell|show) me"
)
_SENTENCE = r"(?:^|[.,!?:;]\s+|\n\s*| (?:and|then) )"
_ASKS_ACTION = re.compile(rf"{_SENTENCE}{_COURTESY}({_ACTION})\b", re.IGNORECASE)
_OPENS_QUESTION = re.compile(rf"{_COURTESY}(?:{_QUESTION})\b[^.!?;\n]*", re.IGNORECASE)
_FAVOUR = re.compile(r"\b(?:can|could|would|will) you\b", re.IGNORECASE)
_REMOVAL = re.compile(
    r"(?i)\b(?:remove|delete|drop|strip|clean up|clear|cut|move|extract|rid|take out|unused|shorten)\b"
)
_BRANCH = re.compile(r"\b(?:create|make|open|start|switch to) (?:an? )?(?:new )?(?:git )?branch\b")
_PASTED = re.compile(r"(?s:```.*?```)|(?m:^(?: {2,}|\t).*)")


def intent(text: str) -> Intent:
    text = _PASTED.sub("", text[:4000].strip()).strip()
    question = _OPENS_QUESTION.match(text)
    # "How do I build and run it?" names actions, and asks for none.
    if _ASKS_ACTION.search(text[question.end() :] if question else text):
        return "action"
    return "question" if question or (text.endswith("?") and not _FAVOUR.search(text)) else "unknown"


def asks_only_to_run(text: str) -> bool:
    """Its verbs call for commands, and none for an edit. A colon or a quote starts a message, or a name."""
    line, *more = text.strip()[:2000].lower().split("\n")
    order = re.split(r": |\s[\"']", line)[0]
    verbs = {*_ASKS_ACTION.findall(order), *re.findall(r"\b(?:and|then) (?!then|tell|push)(\w+)", order)}
    if _BRANCH.search(order):
        verbs = {"run", *verbs} - {"create", "make", "open", "start", "switch"}
    return bool(verbs) and verbs <= _RUNNING and not more and not re.search(r"\b(?:fix|if|default)\b", line)


def asks_for_removal(text: str) -> bool:
    return bool(_REMOVAL.search(text))


def asks_for_green_tests(text: str) -> bool:
    """It asks for the code to be fixed, and does not blame the tests."""
    needed = (r"\b(?:fail\w*|red|broken?|breaks?|pass|green)\b", r"tests?\b", r"\b(?:fix|repair|make|get)\b")
    blame = r"expect(?:ed value|ation)|out of date|outdated|test is wrong|(?:update|adjust|change) the test"
    return all(re.search(sign, text, re.I) for sign in needed) and not re.search(blame, text, re.I)
