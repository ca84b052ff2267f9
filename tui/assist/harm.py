"""What parsing can tell of an edit's harm: a new syntax error, lost or doubled definitions, or no effect."""

from collections import Counter
from collections.abc import Iterator

from tui.assist.project import Source
from tui.code.grammars import grammar_of, parse
from tui.tools.files import syntax


def new_syntax_error(before: Source, after: Source) -> str:
    """In words for the model, or empty. An error that was there before may be the parser's own."""
    found = syntax.first_error(after.path, after.text)
    if not found or syntax.first_error(before.path, before.text):
        return ""
    line = after.lines[min(found.line, len(after.lines)) - 1].strip()[:200]
    return f"It is not valid {found.language}: {found.cause}, at `{line}`."


def lost(before: Source, after: Source) -> list[str]:
    return [name for name in _counted(before) if name not in _counted(after)]


def doubled(before: Source, after: Source) -> list[str]:
    known = _counted(before)
    return [name for name, count in _counted(after).items() if count > max(known[name], 1)]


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


def _counted(source: Source) -> Counter[str]:
    return Counter(d.qualified for d in source.definitions if d.kind != "value")
