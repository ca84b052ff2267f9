"""Showing a Python function with only the start of a long docstring, and putting the rest back afterwards.

A docstring may be most of a function. A small model takes minutes to copy it, and makes mistakes in it.
"""

import re
from dataclasses import dataclass

from tui.assist.guided.placement import indent_of
from tui.assist.project import Source
from tui.code.places import Place

_SUMMARY_LINES = 3
_LEAST_HIDDEN_LINES = 5
# The head of a function with its name, and the docstring below it with its indentation, quotes and text.
_DOCUMENTED = re.compile(
    r"^[ \t]*(?:async )?def (?P<name>\w+)(?:[^\n]*\n){1,30}?(?<=:\n)(?:[ \t]*(?:#.*)?\n)*"
    r"""(?P<docstring>(?P<indent>[ \t]+)[rRuU]?(?P<quotes>"{3}|'{3})(?P<text>[\s\S]*?)(?P=quotes))""",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Fold:
    """The docstring of the function `name`. Its lines are `source.lines[start:end]`, hidden from `cut` on."""

    source: Source
    name: str
    start: int
    cut: int
    end: int
    quotes: str

    @property
    def shown(self) -> list[str]:
        lines = self.source.lines
        return [*lines[self.start : self.cut], indent_of(lines[self.start]) + self.quotes]

    def undone(self, reply: str, *, adds: bool) -> str:
        """A reply with the hidden lines at the end of its version of the docstring.

        Where the model `adds` code, only an exact copy is such a version: another may be a new function's.
        """
        summary = "\n".join(self.shown).split(self.quotes)[1].split()
        hidden = "\n".join(self.source.lines[self.cut : self.end]).rpartition(self.quotes)[0]
        for found in _DOCUMENTED.finditer(reply):
            signs = (found["name"] == self.name, found["text"].split() == summary)
            if (all(signs) if adds else any(signs)) and "".join(hidden.split()) not in "".join(reply.split()):
                old_indent = indent_of(self.source.lines[self.start])
                rest = re.sub(f"(?m)^{old_indent}", found["indent"], hidden)
                whole = f"{found['text'].rstrip()}\n{rest}"
                return reply[: found.start("text")] + whole + reply[found.end("text") :]
        return reply


def fold_in(source: Source, place: Place) -> Fold | None:
    """For a long docstring that lies within a place. Lines that were given by their numbers have none."""
    function = source.function_around(place)
    if not (place.name and function and source.path.endswith((".py", ".pyi"))):
        return None
    text = "\n".join(source.lines[function.first - 1 : function.last])
    if not ((found := _DOCUMENTED.search(text)) and text.count("def ", 0, found.start("docstring")) == 1):
        return None
    start = function.first - 1 + text.count("\n", 0, found.start("docstring"))
    end = start + found["docstring"].count("\n") + 1
    blanks = (n for n in range(start + 1, end) if not source.lines[n].strip())
    cut = min(next(blanks, end), start + _SUMMARY_LINES)
    if end - cut < _LEAST_HIDDEN_LINES or not (place.first <= start and end <= place.last):
        return None
    return Fold(source, function.name, start, cut, end, found["quotes"])


def folded_lines(source: Source, place: Place) -> list[str]:
    if not (fold := fold_in(source, place)):
        return source.lines_of(place)
    return [*source.lines[place.first - 1 : fold.start], *fold.shown, *source.lines[fold.end : place.last]]
