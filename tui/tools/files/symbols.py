"""What `read_file` says of a file's definitions: one of them by name, and the outline of a long file."""

import difflib

from tui.code.outline import Definition, definitions
from tui.core.errors import ToolError
from tui.text import tokens
from tui.text.sanitize import one_line

_LARGEST = 2_000_000  # characters; a longer parse would hold up the read


def find(path: str, text: str, symbol: str) -> tuple[Definition, str]:
    """The definition, and a note if others have its name. Raises ToolError if the file has none of it."""
    known = definitions(path, text[:_LARGEST])
    if not (found := [definition for definition in known if definition.answers_to(symbol)]):
        near = difflib.get_close_matches(symbol, list(dict.fromkeys(d.name for d in known)))
        advice = f"Did you mean {' or '.join(near)}?" if near else "Read it without symbol."
        raise ToolError(f"{path} does not define {one_line(symbol, 80)}. {advice}")
    first, *others = sorted(found, key=lambda definition: definition.qualified != symbol)
    return first, f"\n[Also of that name: {_listed(others[:10])}]" if others else ""


def outline(path: str, text: str, budget: int) -> str:
    """A note that lists the definitions with their lines, or only the outer ones if `budget` is short."""
    found = [d for d in definitions(path, text[:_LARGEST]) if d.kind != "value"]
    if tokens.estimate(listed := _listed(found)) > budget:
        listed = _listed([d for d in found if d.qualified == d.name] or found)
    if (start := tokens.head(listed, budget)) != listed:
        listed = f"{start.rpartition(', ')[0]}, …"
    return f"\n[Outline; read one with symbol: {listed}]" if found else ""


def _listed(found: list[Definition]) -> str:
    return ", ".join(f"{d.qualified} {d.first}-{d.last}" for d in found)
