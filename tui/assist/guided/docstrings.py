"""Showing a Python function with only the start of a long docstring, and putting the rest back afterwards.

A docstring may be most of a function. A small model takes minutes to copy it, and makes mistakes in it.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from tui.assist.guided.placement import Draft, indent_of
from tui.assist.project import Source
from tui.code.grammars import text_of
from tui.code.outline import Definition
from tui.code.places import Place

if TYPE_CHECKING:
    from tree_sitter import Node

_SUMMARY_LINES = 3
_LEAST_HIDDEN_LINES = 5


@dataclass(frozen=True)
class Fold:
    """The docstring of `function`, which is `source.lines[start:end]` and is shown up to `cut`."""

    source: Source
    function: Definition
    start: int
    cut: int
    end: int
    quotes: str

    @property
    def shown(self) -> list[str]:
        lines = self.source.lines
        return [*lines[self.start : self.cut], indent_of(lines[self.start]) + self.quotes]

    def undone(self, draft: Draft) -> Draft:
        """A draft of the function, with the lines that the model has not seen. Blocking."""
        result, old = draft.result, self.source.lines
        versions = [d for d in result.definitions if d.qualified == self.function.qualified]
        version = next((d for d in versions if d.last > draft.start), None)
        statement = version and _first_statement(result, version)
        if not (statement and draft.start <= self.start and self.end <= draft.end):
            return draft
        first, last = (point[0] - draft.start for point in (statement.start_point, statement.end_point))
        written = list(draft.lines[first : last + 1]) if _is_docstring(statement) else []
        docstring = old[self.start : self.end]
        if written and _words(written, self.quotes) != _words(self.shown, self.quotes):
            ending = written[-1].rstrip().removesuffix(self.quotes)
            docstring = [*written[:-1], *filter(str.strip, [ending]), *old[self.cut : self.end]]
        return replace(draft, lines=[*draft.lines[:first], *docstring, *draft.lines[first + len(written) :]])


def fold_in(source: Source, place: Place) -> Fold | None:
    """For a long docstring that lies within a place. Lines that were given by their numbers have none."""
    function = next((d for d in reversed(source.around(place)) if d.kind == "function"), None)
    statement = function and _first_statement(source, function)
    if not (place.name and function and statement and _is_docstring(statement)):
        return None
    start, end = statement.start_point[0], statement.end_point[0] + 1
    blanks = (n for n in range(start + 1, end) if not source.lines[n].strip())
    cut = min(next(blanks, end), start + _SUMMARY_LINES)
    if end - cut < _LEAST_HIDDEN_LINES or not (place.first <= start and end <= place.last):
        return None
    return Fold(source, function, start, cut, end, text_of(statement.children[0].children[-1]))


def folded_lines(source: Source, place: Place) -> list[str]:
    if not (fold := fold_in(source, place)):
        return source.lines_of(place)
    return [*source.lines[place.first - 1 : fold.start], *fold.shown, *source.lines[fold.end : place.last]]


def _first_statement(source: Source, function: Definition) -> "Node | None":
    """None also for a function of one line, and in any language but Python."""
    node = source.node_at(function.last) if source.path.endswith((".py", ".pyi")) else None
    while node and not (node.type == "function_definition" and _name_of(node) == function.name):
        node = node.parent
    body = node and node.child_by_field_name("body")
    statement = next((child for child in body.named_children if not child.is_extra), None) if body else None
    return statement if statement and source.starts_its_line(statement) else None


def _name_of(function: "Node") -> str:
    return text_of(name) if (name := function.child_by_field_name("name")) else ""


def _is_docstring(statement: "Node") -> bool:
    return statement.type == "expression_statement" and [c.type for c in statement.children] == ["string"]


def _words(docstring: list[str], quotes: str) -> list[str]:
    return "\n".join(docstring).replace(quotes, " ").split()
