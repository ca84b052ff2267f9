"""Whether a file parses, and if not, where it goes wrong."""

import ast
import json
import re
import tomllib
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath

from tui.code.grammars import grammar_of, parse

_LONGEST = 1_000_000  # characters; a longer parse would hold up the edit
_JSON_WITH_COMMENTS = re.compile(
    r"(^|/)([tj]sconfig[^/]*|\.vscode/.*|\.?devcontainer\.json|\.eslintrc\.json)$"
)
_SOURCE = "<edited file>"

# The compiler's warnings about the user's code would be printed over the screen.
warnings.filterwarnings("ignore", module=_SOURCE)


@dataclass(frozen=True)
class SyntaxProblem:
    """A file's first syntax error."""

    language: str
    line: int
    cause: str


_Found = tuple[int, str] | None


def _python(text: str) -> _Found:
    try:
        compile(text, _SOURCE, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except SyntaxError as error:
        return error.lineno or 1, error.msg
    return None


def _json(text: str) -> _Found:
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        return error.lineno, error.msg.removesuffix(" at")
    return None


def _toml(text: str) -> _Found:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        cause, _, where = str(error).rpartition(" (at ")
        line = re.match(r"line (\d+)", where)
        return int(line[1]) if line else text.rstrip().count("\n") + 1, cause
    return None


def _yaml(text: str) -> _Found:
    import yaml  # slow to import

    try:
        # Only parsed: building the values would refuse custom tags, and expand aliases.
        for _ in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            pass
    except yaml.MarkedYAMLError as error:
        return error.problem_mark.line + 1 if error.problem_mark else 1, error.problem or ""
    except yaml.YAMLError:
        return 1, "it holds a control character"
    return None


def _by_grammar(name: str, text: str) -> _Found:
    source = text.encode(errors="replace") + b"\n"
    if not (tree := parse(name, source)) or not (node := tree.root_node).has_error:
        return None
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    cause = f"{node.type} is missing" if node.is_missing else "something here is out of place or not closed"
    return source.count(b"\n", 0, node.start_byte) + 1, cause


_OWN_PARSERS = {
    suffix: (language, check)
    for language, suffixes, check in (
        ("Python", ".py .pyi", _python),
        ("JSON", ".json .ipynb", _json),
        ("TOML", ".toml", _toml),
        ("YAML", ".yaml .yml", _yaml),
    )
    for suffix in suffixes.split()
}


def _checker(name: str) -> tuple[str, Callable[[str], _Found]] | None:
    grammar = grammar_of(name)
    general = (grammar.language, partial(_by_grammar, name)) if grammar else None
    return _OWN_PARSERS.get(PurePosixPath(name).suffix.lower(), general)


def knows(name: str) -> bool:
    return _checker(name) is not None


def first_error(name: str, text: str) -> SyntaxProblem | None:
    """The first syntax error. None also for a file that cannot be judged. Blocking."""
    if not (checker := _checker(name)) or not text.strip() or len(text) > _LONGEST:
        return None
    language, check = checker
    if language == "JSON" and _JSON_WITH_COMMENTS.search(name):
        text, check = f"({text}\n)", partial(_by_grammar, "object.js")
    try:
        found = check(text)
    except (RecursionError, MemoryError, ValueError):  # the parser's limits, which say nothing of the file
        return None
    return SyntaxProblem(language, min(found[0], text.rstrip().count("\n") + 1), found[1]) if found else None
