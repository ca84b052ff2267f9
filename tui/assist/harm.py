"""What parsing can tell of an edit's harm: a new syntax error, lost or doubled definitions, or no effect."""

from collections import Counter
from collections.abc import Iterator

from tui.assist.project import Source
from tui.code.grammars import grammar_of, parse
from tui.tools.files import syntax

_WITHOUT_OVERLOADS = ("C", "Go", "PHP")


def new_syntax_error(before: Source, after: Source) -> str:
    """In words for the model, or empty. An error that was there before may be the parser's own."""
    found = syntax.first_error(after.path, after.text)
    if not found or syntax.first_error(before.path, before.text):
        return ""
    line = after.lines[min(found.line, len(after.lines)) - 1].strip()[:200]
    return f"It is not valid {found.language}: {found.cause}, at `{line}`."


def lost(before: Source, after: Source) -> list[str]:
    kept = set(_names(after))
    return [name for name in _names(before) if name not in kept]


def doubled(before: Source, after: Source) -> list[str]:
    known = _counted(before)
    twice = (key[0] for key, count in _counted(after).items() if count > max(known[key], 1))
    return list(dict.fromkeys(twice))


def changes_only_comments(before: Source, after: Source) -> bool:
    """A docstring counts as one."""
    return bool(grammar_of(before.path)) and list(_code_in(before)) == list(_code_in(after))


def _code_in(source: Source) -> Iterator[tuple[str, bytes | None]]:
    tree = parse(source.path, source.text.encode(errors="replace"))
    waiting = [tree.root_node] if tree else []
    while waiting:
        node = waiting.pop()
        is_docstring = node.type == "expression_statement" and [c.type for c in node.children] == ["string"]
        if not (is_docstring or "comment" in node.type):
            yield node.type, node.text if "string" in node.type or not node.children else None
            waiting += node.children


def _names(source: Source) -> list[str]:
    return list(dict.fromkeys(d.qualified for d in source.definitions if d.kind != "value"))


def _counted(source: Source) -> Counter[tuple[str, ...]]:
    """By name first, and then by all that lets two definitions of one name stand side by side."""
    counts: Counter[tuple[str, ...]] = Counter()
    around: list[tuple[int, tuple[str, ...]]] = []
    grammar = grammar_of(source.path)
    has_variants = grammar and grammar.language not in _WITHOUT_OVERLOADS
    for found in source.definitions:
        if found.kind != "value":
            around = [(last, key) for last, key in around if found.first < last >= found.last]
            key = (found.qualified, found.variant if has_variants else "", *(around[-1][1] if around else ()))
            counts[key] += 1
            around.append((found.last, key))
    return counts
