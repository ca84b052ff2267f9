"""Cutting a passage of whole statements out of a function that is too long to be written again."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from tui.assist.guided.placement import statement_at
from tui.assist.project import Source
from tui.code.places import Place
from tui.text.tokens import estimate

if TYPE_CHECKING:
    from tree_sitter import Node

_PASSAGE_TOKENS, _STATEMENT_TOKENS = 130, 330
_HOLDS_STATEMENTS = re.compile(r"block|^(?:compound_statement|body_statement|statement_list|then|else|do)$")


def statement_of(source: Source, line: int, within: Place) -> Place:
    """The statement that a line begins or lies in, or its largest part that fits. Blocking."""
    found, node = None, source.node_at(line)
    while node and not _HOLDS_STATEMENTS.search(node.type):
        if not _fits(source, lines := _lines_of(node, within), within, _STATEMENT_TOKENS):
            break
        found = lines if _has_whole_lines(source, node) else found
        node = node.parent
    return found or statement_at(source, line, within)  # the function's head, or a huge statement


def passage_around(source: Source, statement: Place, within: Place) -> Place:
    """A statement with as many of the whole statements around it as fit, those above it first. Blocking."""
    passage, largest, node = statement, None, source.node_at(statement.first)

    def widened(node: "Node") -> Place | None:
        lines = _lines_of(node, within)
        wider = replace(within, first=min(lines.first, passage.first), last=max(lines.last, passage.last))
        return wider if _fits(source, wider, within, _PASSAGE_TOKENS) else None

    while node and (wider := widened(node)):
        if _has_whole_lines(source, node):
            largest, passage = node, wider
        node = node.parent
    for side in ("prev_named_sibling", "next_named_sibling"):
        node = getattr(largest, side, None)
        while node and _has_whole_lines(source, node) and (wider := widened(node)):
            passage, node = wider, getattr(node, side)
    return passage


def _lines_of(node: "Node", within: Place) -> Place:
    return replace(within, first=node.start_point[0] + 1, last=node.end_point[0] + 1)


def _fits(source: Source, lines: Place, within: Place, tokens: int) -> bool:
    """The first line of `within` may be the function's head, which is no part of a passage."""
    is_inside = within.first < lines.first and lines.last <= within.last
    return is_inside and estimate("\n".join(source.lines_of(lines))) <= tokens


def _has_whole_lines(source: Source, node: "Node") -> bool:
    """Nothing but a separator or a comment stands before or after it on its lines."""
    row, column = node.end_point
    rest = "".join(source.lines[row : row + 1]).encode(errors="replace")[column:].lstrip(b" \t,;")
    return source.starts_its_line(node) and (not rest or rest.startswith((b"#", b"//")))
