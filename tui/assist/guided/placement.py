"""Where the code that a model wrote goes in its file. Nothing here decides that old lines stay or go.

Asked for some lines, a small model may leave out their indentation, or write the function around them too.
Both can be told from the file. What it has left out is listed, so that it can be asked.
"""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from tui.assist.project import Source
from tui.code.outline import Definition, definitions
from tui.code.places import Place

_ALIKE = 0.6
_MOST_PAIRED = 2500  # comparisons of lines


@dataclass(frozen=True)
class Draft:
    """New lines in place of `source.lines[start:end]`."""

    source: Source
    start: int
    end: int
    lines: Sequence[str]

    @property
    def old(self) -> list[str]:
        return self.source.lines[self.start : self.end]

    @property
    def result(self) -> Source:
        source = self.source
        lines = [*source.lines[: self.start], *self.lines, *source.lines[self.end :]]
        return replace(source, text="\n".join(lines) + ("\n" if source.text.endswith("\n") and lines else ""))

    @property
    def is_idle(self) -> bool:
        new, old = ([line.rstrip() for line in lines if line.strip()] for lines in (self.lines, self.old))
        return new == old

    def left_out(self) -> list[tuple[int, range]]:
        """Each run of old lines with nothing in its place: where in `lines` it would go, and which it is."""
        old, new = ([line.strip() for line in lines] for lines in (self.old, self.lines))
        gaps, done_old, done_new = [], 0, 0
        for at_old, at_new in [*_pairs(old, new), (len(old), len(new))]:
            moved = all(line in new for line in old[done_old:at_old] if line)
            if not moved and not any(new[done_new:at_new]):
                gaps.append((at_new, range(done_old, at_old)))
            done_old, done_new = at_old + 1, at_new + 1
        return gaps

    def keeping_left_out(self) -> "Draft":
        lines = list(self.lines)
        for position, run in reversed(self.left_out()):
            start = position
            while start and not lines[start - 1].strip():
                start -= 1
            lines[start:position] = self.old[run.start : run.stop]
        return replace(self, lines=lines)


def rewritten(source: Source, asked: Place, code: str) -> Draft:
    """The draft for a reply to "write these lines again"."""
    lines = _lines_of(code)
    if draft := _as_whole_definition(source, asked, lines):
        return draft
    start, end = asked.first - 1, asked.last
    above = _shared(source.lines[:start], lines)
    below = _shared(source.lines[end:][::-1], lines[above:][::-1])
    start, end = start - above, end + below
    return Draft(source, start, end, _indented(lines, source.lines[start:end]))


def added(source: Source, beside: Place, code: str, *, before: bool = False) -> Draft:
    """The draft for a reply to "write only the new code". One that repeats `beside` is a rewrite of it."""
    lines, old = _lines_of(code), source.lines_of(beside)
    owners = [d for d in source.around(beside) if d.kind == "class"]
    known = {d.qualified: d for d in source.definitions}
    written = [d for d in definitions(source.path, _dedented(lines)) if d.kind != "value"]
    if owners and any(d.name == owners[-1].name for d in written):  # it came inside its class
        members = [d for d in written if d.qualified == f"{owners[-1].name}.{d.name}"]
        fresh = [d for d in members if f"{owners[-1].qualified}.{d.name}" not in known]
        if fresh:
            lines = _lines_of("\n\n".join("\n".join(lines[d.first - 1 : d.last]) for d in fresh))
            written = fresh
    if (draft := _as_whole_definition(source, beside, lines)) or set(_filled(old)) <= set(_filled(lines)):
        return draft or rewritten(source, beside, code)
    lines = _indented(lines, old, by_first=True)
    if before:
        return Draft(source, beside.first - 1, beside.first - 1, [*lines, *[""] * (len(old) > 1)])
    blanks = _blank_lines_above(source, beside) if written or len(old) > 1 else 0
    return Draft(source, beside.last, beside.last, [*[""] * blanks, *lines])


def statement_at(source: Source, line: int, within: Place) -> Place:
    """A line with those that it opens: the deeper ones below it, and the bracket that closes them."""
    lines, last = source.lines, line
    depth = len(_indent(lines[line - 1]))
    for number in range(line + 1, within.last + 1):
        text = lines[number - 1]
        if text.strip() and len(_indent(text)) <= depth:
            closes = last > line and (text.strip()[0] in ")]}" or text.strip() == "end")
            last = number if closes and len(_indent(text)) == depth else last
            break
        last = number if text.strip() else last
    return replace(within, first=line, last=last)


def comment_lines(lines: Sequence[str]) -> int:
    """How many of a definition's lines are the comment above it."""
    return next((number for number, line in enumerate(lines) if not _is_comment(line)), 0)


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith(("//", "/*", "*", "#")) and not line.lstrip().startswith(("#[", "#def"))


def _as_whole_definition(source: Source, asked: Place, lines: list[str]) -> Draft | None:
    """The draft, if the reply holds a new version of the function that the asked lines lie in."""
    functions = [d for d in source.around(asked) if d.kind == "function"]
    if not functions or not (new := _version_of(functions[-1], source.path, lines)):
        return None
    old = functions[-1]
    # Above it a model repeats imports and the head of the class, which the file has.
    present = set(_filled(source.lines[: old.first - 1]))
    head = [line for line in lines[: new.first - 1] if line.strip() and line.strip() not in present]
    tail = lines[new.last :]
    if new.qualified != new.name and len(_indent(lines[new.first - 1])) > len(_indent(lines[0])):
        tail = [line for line in tail if _indent(line) or not line.strip()]  # less the end of that class
    body = _lines_of("\n".join([*lines[new.first - 1 : new.last], *tail]))
    was = source.lines[old.first - 1 : old.last]
    if was[-1].endswith(",") and not body[-1].endswith(","):  # it separates the members of an object
        body[-1] = f"{body[-1].removesuffix(';')},"
    above = [*_indented(head, was, by_first=True), ""] if head else []
    # The comments above the old version were not shown, unless the asked lines held them.
    unseen = 0 if asked.first <= old.first or _is_comment(body[0]) else comment_lines(was)
    return Draft(source, old.first - 1 + unseen, old.last, [*above, *_indented(body, was, by_first=True)])


def _version_of(old: Definition, path: str, lines: Sequence[str]) -> Definition | None:
    found = definitions(path, _dedented(lines))
    if old.qualified != old.name and not any(d.name == old.name for d in found):
        # In many languages a method does not parse outside a class or an object.
        wrapped = (definitions(path, f"{head} {{ {_dedented(lines)}\n}}") for head in ("class _", "_ ="))
        found = [replace(d, qualified=d.qualified.removeprefix("_.")) for some in wrapped for d in some]
    return next((d for d in found if d.kind == "function" and old.answers_to(d.qualified)), None)


def _pairs(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The positions of the lines that are the same or, between those, much alike. In order."""
    pairs = []
    for tag, old_from, old_to, new_from, new_to in SequenceMatcher(None, old, new, False).get_opcodes():
        if tag == "equal":
            both = zip(range(old_from, old_to), range(new_from, new_to), strict=True)
            pairs += [(a, b) for a, b in both if old[a]]
        elif tag == "replace" and (old_to - old_from) * (new_to - new_from) <= _MOST_PAIRED:
            for b in range(new_from, new_to):
                rated = [(SequenceMatcher(None, old[a], new[b]).ratio(), -a) for a in range(old_from, old_to)]
                if new[b] and rated and (best := max(rated))[0] >= _ALIKE:
                    pairs.append((-best[1], b))
                    old_from = 1 - best[1]
    return pairs


def _shared(above: Sequence[str], lines: Sequence[str]) -> int:
    """How many lines at the end of `above` are repeated at the start of `lines`."""
    ending, opening = ([line.strip() for line in part] for part in (above[-len(lines) :], lines))
    counts = range(min(len(ending), len(lines) - 1), 0, -1)
    same = (n for n in counts if ending[-n:] == opening[:n] and any(map(str.isalnum, "".join(opening[:n]))))
    return next((n for n in same if "".join(opening[:n]) != "end"), 0)


def _indented(lines: Sequence[str], old: Sequence[str], *, by_first: bool = False) -> list[str]:
    """`lines`, moved right by the indentation that they lack, going by a line that `old` has too."""
    filled, was = [line for line in lines if line.strip()], [line for line in old if line.strip()]
    if not (filled and was):
        return list(lines)
    pairs = _pairs([line.strip() for line in was], [line.strip() for line in filled])
    at_old, at_new = (0, 0) if by_first or not pairs else pairs[0]
    wanted, given = _indent(was[at_old]), _indent(filled[at_new])
    if by_first and len(given) > len(wanted):
        return [wanted + line.removeprefix(given) if line.strip() else line for line in lines]
    # A reply that is indented as a whole means its indentation.
    flush = not all(map(_indent, filled))
    missing = wanted.removesuffix(given) if (flush or by_first) and wanted.endswith(given) else ""
    return [missing + line if line.strip() else line for line in lines]


def _blank_lines_above(source: Source, place: Place) -> int:
    above = source.lines[max(place.first - 3, 0) : place.first - 1]
    return 2 if len(above) == 2 and not _filled(above) else 1


def _lines_of(code: str) -> list[str]:
    lines = code.replace("\r\n", "\n").split("\n")
    filled = [number for number, line in enumerate(lines) if line.strip()]
    return lines[filled[0] : filled[-1] + 1] if filled else []


def _filled(lines: Sequence[str]) -> list[str]:
    return [line.strip() for line in lines if line.strip()]


def _dedented(lines: Sequence[str]) -> str:
    return textwrap.dedent("\n".join(lines))


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]
