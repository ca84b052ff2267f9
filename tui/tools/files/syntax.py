"""Whether a file parses, and if not, where it goes wrong."""

import ast
import importlib
import json
import re
import tomllib
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePosixPath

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


def _grammar(package: str, function: str = "language") -> Callable[[str], _Found]:
    def check(text: str) -> _Found:
        from tree_sitter import Language, Parser  # like the grammars, kept out of the launch

        language = Language(getattr(importlib.import_module(f"tree_sitter_{package}"), function)())
        source = text.encode(errors="replace") + b"\n"
        node = Parser(language).parse(source).root_node
        if not node.has_error:
            return None
        while inner := next((child for child in node.children if child.has_error), None):
            node = inner
        cause = (
            f"{node.type} is missing" if node.is_missing else "something here is out of place or not closed"
        )
        return source.count(b"\n", 0, node.start_byte) + 1, cause

    return check


_CHECKS = {
    suffix: (language, check)
    for language, suffixes, check in (
        ("Python", ".py .pyi", _python),
        ("JSON", ".json .ipynb", _json),
        ("TOML", ".toml", _toml),
        ("YAML", ".yaml .yml", _yaml),
        ("shell", ".sh .bash", _grammar("bash")),
        ("C", ".c", _grammar("c")),
        ("C++", ".cc .cpp .cxx .h .hh .hpp", _grammar("cpp")),
        ("C#", ".cs", _grammar("c_sharp")),
        ("Go", ".go", _grammar("go")),
        ("Java", ".java", _grammar("java")),
        ("JavaScript", ".js .jsx .mjs .cjs", _grammar("javascript")),
        ("PHP", ".php", _grammar("php", "language_php")),
        ("Ruby", ".rb", _grammar("ruby")),
        ("Rust", ".rs", _grammar("rust")),
        ("TypeScript", ".ts .mts .cts", _grammar("typescript", "language_typescript")),
        ("TypeScript", ".tsx", _grammar("typescript", "language_tsx")),
    )
    for suffix in suffixes.split()
}


def knows(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() in _CHECKS


def first_error(name: str, text: str) -> SyntaxProblem | None:
    """The first syntax error. None also for a file that cannot be judged. Blocking."""
    if not knows(name) or not text.strip() or len(text) > _LONGEST:
        return None
    language, check = _CHECKS[PurePosixPath(name).suffix.lower()]
    if language == "JSON" and _JSON_WITH_COMMENTS.search(name):
        text, check = f"({text}\n)", _grammar("javascript")
    try:
        found = check(text)
    except (RecursionError, MemoryError, ValueError):  # the parser's limits, which say nothing of the file
        return None
    return SyntaxProblem(language, min(found[0], text.rstrip().count("\n") + 1), found[1]) if found else None
