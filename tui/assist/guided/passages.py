"""Cutting a passage of whole statements out of a function that is too long to be written again."""

from dataclasses import replace
from typing import TYPE_CHECKING

from tui.assist.guided.placement import statement_at
from tui.assist.project import Source
from tui.code.places import Place
from tui.text.tokens import estimate

if TYPE_CHECKING:
    from tree_sitter import Node

_PASSAGE_TOKENS = 130
_STATEMENT_TOKENS = 330  # the line's own statement may be longer, so that its brackets are closed


def passage_around(source: Source, line: int, within: Place) -> Place:
    """A line's statement with its neighbours, since the fault often lies a line or two above. Blocking."""
    passage = replace(within, first=line, last=line)

    def widened(node: "Node", tokens: int = _PASSAGE_TOKENS) -> Place | None:
        first, last = node.start_point[0] + 1, node.end_point[0] + 1
        wider = replace(within, first=min(first, passage.first), last=max(last, passage.last))
        fits = within.first < wider.first and wider.last <= within.last
        return wider if fits and estimate("\n".join(source.lines_of(wider))) <= tokens else None

    largest, node = None, source.node_at(line)
    while node and (wider := widened(node, _PASSAGE_TOKENS if largest else _STATEMENT_TOKENS)):
        if _has_whole_lines(source, node):
            largest, passage = node, wider
        node = node.parent
    if not largest:  # the function's head, a huge statement, or a file without a grammar
        return statement_at(source, line, within)
    for side in ("prev_named_sibling", "next_named_sibling"):
        node = getattr(largest, side, None)
        while node and _has_whole_lines(source, node) and (wider := widened(node)):
            passage, node = wider, getattr(node, side)
    return passage


def _has_whole_lines(source: Source, node: "Node") -> bool:
    """Nothing but a separator or a comment stands before or after it on its lines."""
    row, column = node.end_point
    rest = "".join(source.lines[row : row + 1]).encode(errors="replace")[column:].lstrip(b" \t,;")
    return source.starts_its_line(node) and (not rest or rest.startswith((b"#", b"//")))
