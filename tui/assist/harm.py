"""What parsing can tell of an edit's harm: a new syntax error, and definitions that it loses or doubles."""

from collections import Counter

from tui.assist.project import Source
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


def _counted(source: Source) -> Counter[str]:
    return Counter(d.qualified for d in source.definitions if d.kind != "value")
