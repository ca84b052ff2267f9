"""The languages that tree-sitter parses for us. A grammar is imported at its first use."""

import importlib
import os
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node, Tree


@dataclass(frozen=True)
class Grammar:
    """A language, and the function of the package `tree_sitter_PACKAGE` that loads it."""

    language: str
    package: str
    function: str = "language"


_BY_SUFFIX = {
    suffix: grammar
    for suffixes, grammar in (
        (".py .pyi", Grammar("Python", "python")),
        (".sh .bash", Grammar("shell", "bash")),
        (".c", Grammar("C", "c")),
        (".cc .cpp .cxx .h .hh .hpp", Grammar("C++", "cpp")),
        (".cs", Grammar("C#", "c_sharp")),
        (".go", Grammar("Go", "go")),
        (".java", Grammar("Java", "java")),
        (".js .jsx .mjs .cjs", Grammar("JavaScript", "javascript")),
        (".php", Grammar("PHP", "php", "language_php")),
        (".rb", Grammar("Ruby", "ruby")),
        (".rs", Grammar("Rust", "rust")),
        (".ts .mts .cts", Grammar("TypeScript", "typescript", "language_typescript")),
        (".tsx", Grammar("TypeScript", "typescript", "language_tsx")),
    )
    for suffix in suffixes.split()
}


def grammar_of(path: str) -> Grammar | None:
    return _BY_SUFFIX.get(os.path.splitext(path)[1].lower())


@cache
def _load(grammar: Grammar) -> "Language":
    from tree_sitter import Language

    return Language(getattr(importlib.import_module(f"tree_sitter_{grammar.package}"), grammar.function)())


def parse(path: str, source: bytes) -> "Tree | None":
    """The syntax tree of UTF-8 `source`, or None if there is no grammar for the file's name. Blocking."""
    from tree_sitter import Parser

    return Parser(_load(grammar)).parse(source) if (grammar := grammar_of(path)) else None


def text_of(node: "Node") -> str:
    """The start of a node's text, which is enough for any name."""
    return (node.text or b"")[:200].decode(errors="replace")
