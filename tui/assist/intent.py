"""What a request asks for, as far as its first words tell. Only English words are known."""

import re
from typing import Literal

Intent = Literal["question", "action", "unknown"]

_COURTESY = (
    r"(?:(?:please|now|then|also|and|just|ok(?:ay)?|so|let'?s|go ahead and"
    r"|(?:can|could|would|will) (?:you|we)|(?:i|we)(?:'d| would)? (?:want|need|like) (?:you )?to)\b[ ,]*)*"
)
_ACTION = (
    r"add|adjust|allow|append|apply|book|build|bump|cancel|change|clean|close|commit|convert|copy|correct"
    r"|create|cut|decrease|delete|disable|document|double|drop|edit|enable|execute|extend|extract|file|fix"
    r"|format|generate|handle|implement|increase|insert|install|log|lower|make|mark|merge|modify|move|note"
    r"|open|put|raise|record|reduce|refactor|release|remove|rename|repair|replace|revert|rewrite|run|save"
    r"|send|set|sort|stage|start|switch|tag|turn|update|upgrade|use|write"
)
_RUNNING = {"commit", "execute", "install", "run", "stage", "start", "tag"}
_QUESTION = (
    r"what|which|who|whom|whose|where|when|why|how|is|are|was|were|does|did|do (?:i|we|you)|should"
    r"|explain|describe|summari[sz]e|tell me|show|list|count"
)
_SENTENCE = r"(?:^|[.,!?:;]\s+|\n\s*| (?:and|then) )"
_ASKS_ACTION = re.compile(rf"{_SENTENCE}{_COURTESY}({_ACTION})\b", re.IGNORECASE)
_OPENS_QUESTION = re.compile(rf"{_COURTESY}(?:{_QUESTION})\b[^.!?;\n]*", re.IGNORECASE)
_FAVOUR = re.compile(r"\b(?:can|could|would|will) you\b", re.IGNORECASE)
_REMOVAL = re.compile(
    r"\b(?:remov|delet|drop|strip|clean|clear|cut|mov|rid\b|take out|unused|shorten|simplif|rewrit|replac)",
    re.IGNORECASE,
)


def intent(text: str) -> Intent:
    text = text.strip()[:2000]
    question = _OPENS_QUESTION.match(text)
    # "How do I build and run it?" names actions, and asks for none.
    if _ASKS_ACTION.search(text[question.end() :] if question else text):
        return "action"
    return "question" if question or (text.endswith("?") and not _FAVOUR.search(text)) else "unknown"


def asks_only_to_run(text: str) -> bool:
    """Its verbs call for commands, and none for an edit. A colon or a quote starts a message, or a name."""
    line, *more = text.strip()[:2000].split("\n")
    verbs = {verb.lower() for verb in _ASKS_ACTION.findall(re.split(r": |\s[\"']", line)[0])}
    return bool(verbs) and verbs <= _RUNNING and not more and not re.search(r"(?i)\b(?:fix|if)\b", line)


def asks_for_removal(text: str) -> bool:
    return bool(_REMOVAL.search(text))


def asks_for_green_tests(text: str) -> bool:
    trouble = re.search(r"(?i)\b(?:fail\w*|red|broken?|breaks?|pass|green)\b", text)
    return bool(
        trouble and re.search(r"(?i)tests?\b", text) and re.search(r"(?i)\b(?:fix|repair|make|get)\b", text)
    )
