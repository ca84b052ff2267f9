"""The workspace's files as assistance may see them: only what `read_file` would read without asking."""

import contextlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from tui.code.grammars import parse
from tui.code.index import CodeIndex
from tui.code.outline import Definition, definitions_in
from tui.code.places import Place, places
from tui.code.store import LARGEST
from tui.core.errors import ToolError
from tui.system.credentials import is_credential_file
from tui.system.files import Unreadable, read_bytes
from tui.text.sanitize import encodable
from tui.tools.files.paths import locate
from tui.tools.files.text_file import TextFile, is_binary

if TYPE_CHECKING:
    from tree_sitter import Node, Tree

_SHORT_COMMENT_LINES = 2


@dataclass(frozen=True)
class Source:
    """A file's text at one moment. `note` warns of an unknown encoding."""

    path: str
    text: str
    note: str = ""

    @cached_property
    def lines(self) -> list[str]:
        return self.text.removesuffix("\n").split("\n")

    @cached_property
    def definitions(self) -> list[Definition]:
        return definitions_in(self._tree)

    @cached_property
    def places(self) -> list[Place]:
        return list(places(self.path, self.lines, self.definitions))

    @cached_property
    def _tree(self) -> "Tree | None":
        return parse(self.path, self.text.encode(errors="replace"))

    def node_at(self, line: int) -> "Node | None":
        """The smallest syntax node at the line's first character, or None without a grammar."""
        text = self.lines[line - 1]
        row, column = line - 1, len(text) - len(text.lstrip())
        return self._tree and self._tree.root_node.descendant_for_point_range(
            (row, column), (row, column + 1)
        )

    def starts_its_line(self, node: "Node") -> bool:
        row, column = node.start_point
        return not self.lines[row][:column].strip()

    def is_prose(self, line: int) -> bool:
        """Whether a line begins in a comment or in a string of several lines, such as a docstring."""
        node = self.node_at(line)
        while node and not ("comment" in node.type or (node.type == "string" and _is_text_block(node))):
            node = node.parent
        return bool(node)

    def parsed(self) -> "Source":
        """Itself, with the slow work done that its methods would do when first used. Blocking."""
        _ = self.definitions
        return self

    def lines_of(self, place: Place) -> list[str]:
        return self.lines[place.first - 1 : place.last]

    def place_at(self, line: int) -> Place:
        """The place that holds a line, or else that line alone."""
        line = min(max(line, 1), len(self.lines))
        return next((place for place in self.places if place.holds(line)), Place(self.path, line, line))

    def around(self, place: Place) -> list[Definition]:
        """The definitions that hold all of a place, the outermost first."""
        return [d for d in self.definitions if d.first <= place.first and place.last <= d.last]

    def function_around(self, place: Place) -> Definition | None:
        """The innermost."""
        return next((d for d in reversed(self.around(place)) if d.kind == "function"), None)

    def code_of(self, place: Place) -> Place:
        """A place without a long comment above its definition. For a piece of that comment, the code."""
        for definition in self.around(place)[-1:]:
            first = definition.first + comment_lines(self.lines[definition.first - 1 : definition.last])
            if first - definition.first > _SHORT_COMMENT_LINES and place.first < first:
                return replace(place, first=first, last=max(place.last, self.place_at(first).last))
        return place

    def show(self, place: Place, lines: Sequence[str] = ()) -> str:
        """A place as a model is shown it, with all its lines or with these."""
        text = "\n".join(lines or self.lines_of(place))
        return encodable(f"{place}\n{fenced(text, self.path)}{self.note}")


class Project:
    """Searches and reads the workspace's files on behalf of a small model."""

    def __init__(self, index: CodeIndex, hidden: Callable[[Path], bool]) -> None:
        self.index = index
        self.workspace = index.workspace
        self._hidden = hidden

    def source(self, path: str) -> Source | None:
        """None for a file that is missing, binary or huge, or that the user must be asked for. Blocking."""
        with contextlib.suppress(OSError, Unreadable, ToolError):
            target = locate(path, self.workspace)
            if target.inside and not is_credential_file(target.named) and not self._hidden(target.named):
                data = read_bytes(target.real, LARGEST)
                if not is_binary(data):
                    file = TextFile(data)
                    return Source(target.label, file.text, file.note)
        return None


def _is_text_block(string: "Node") -> bool:
    stands_alone = string.parent is not None and string.parent.type == "expression_statement"
    return stands_alone or string.start_point[0] < string.end_point[0]


def comment_lines(lines: Sequence[str]) -> int:
    """How many of a definition's lines are the comment above it."""
    return next((number for number, line in enumerate(lines) if not is_comment(line)), 0)


def is_comment(line: str) -> bool:
    return line.lstrip().startswith(("//", "/*", "*", "#")) and not line.lstrip().startswith(("#[", "#def"))


def is_markdown(path: str) -> bool:
    """Its text may have fences of its own."""
    return path.lower().endswith((".md", ".mdx", ".markdown"))


def fenced(text: str, path: str = "") -> str:
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
    language = re.search(r"(?<=\w\.)\w+$|$", path)
    return f"{fence}{language[0] if language else ''}\n{text.rstrip()}\n{fence}"
