"""Where the code that a model wrote goes in its file. Nothing here decides that old lines stay or go.

Asked for some lines, a small model may leave out their indentation, or write the function or the class around
them too. Both can be told from the file. What it has left out is listed, so that it can be asked.
"""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from tui.assist.guided.sections import line_in_order
from tui.assist.project import Source, comment_lines, is_comment
from tui.code.grammars import grammar_of
from tui.code.outline import Definition, definitions
from tui.code.places import Place, is_prose

_ALIKE = 0.6
_ROW = re.compile(r"\s*(?:\||[-*+] )")  # of a table or a list, which a blank line would end
_MOST_PAIRED = 2500  # comparisons of lines


@dataclass(frozen=True)
class Gap:
    """A run of a draft's old lines, and the fewer new ones that stand in its place."""

    old: slice
    new: slice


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
        return list(self.lines) == self.old

    @property
    def only_respaces(self) -> bool:
        """It differs in blank lines, or in blanks at the ends of lines, and in nothing else."""
        new, old = ([line.rstrip() for line in lines if line.strip()] for lines in (self.lines, self.old))
        return new == old and not self.is_idle

    def left_out(self) -> list[Gap]:
        """Where old lines have nothing in their place, or at least two lines less."""
        old, new = ([line.strip() for line in lines] for lines in (self.old, self.lines))
        gaps, done_old, done_new = [], 0, 0
        for at_old, at_new in [*_pairs(old, new), (len(old), len(new))]:
            gap = Gap(slice(done_old, at_old), slice(done_new, at_new))
            gone, come = _filled(old[gap.old]), _filled(new[gap.new])
            moved = all(line in new for line in gone)
            if not moved and (not come or len(gone) - len(come) > 1):
                gaps.append(gap)
            done_old, done_new = at_old + 1, at_new + 1
        return gaps

    def keeping_left_out(self) -> "Draft | None":
        """None if new lines stand in a gap, since it cannot be told which of the old they replace."""
        lines = list(self.lines)
        for gap in reversed(self.left_out()):
            if _filled(lines[gap.new]):
                return None
            lines[gap.new] = self.old[gap.old]
        return replace(self, lines=lines)

    def below(self, outer: Sequence[str], owner: Definition | None) -> "Draft":
        """With further lines, such as imports, above the class that it lies in."""
        if not (outer and owner):
            return self
        between = self.source.lines[owner.first - 1 : self.start]
        return replace(self, start=owner.first - 1, lines=[*outer, "", *between, *self.lines])


def rewritten(source: Source, asked: Place, code: str) -> Draft:
    """The draft for a reply to "write these lines again"."""
    lines = _lines_of(code)
    if draft := _as_whole_definition(source, asked, lines):
        return draft
    start, end = asked.first - 1, asked.last
    lines = _closer_apart(lines, source.lines[start:end], next(iter(source.lines[end:]), ""))
    above = _shared(source.lines[:start], lines)
    below = _shared(source.lines[end:][::-1], lines[above:][::-1])
    start, end = start - above, end + below
    return Draft(source, start, end, _indented(lines, source.lines[start:end]))


def added(source: Source, beside: Place, code: str, *, before: bool = False) -> Draft:
    """The draft for a reply to "write only the new code". One that has `beside` anew is a rewrite of it."""
    lines, old = _lines_of(code), source.lines_of(beside)
    if draft := _as_whole_definition(source, beside, lines):
        return draft
    if len(old) > 1 and set(_filled(old)) <= set(_filled(lines)):
        return rewritten(source, beside, code)
    if (above := line_in_order(source, code)) is not None:
        return Draft(source, above, above, [*lines, ""] if above < len(source.lines) else ["", *lines])
    return inserted(source, beside, code, before=before)


def redefined(source: Source, beside: Place, code: str) -> Place | None:
    """The function next to `beside` that is the only one in a reply, if the file has it already."""
    written = {d.name for d in _definitions_in(source.path, _lines_of(code)) if d.kind == "function"}
    owners = [d.qualified for d in source.around(beside) if d.kind == "class"][-1:]
    names = [".".join([*owners, name]) for name in written] if len(written) == 1 else []
    old = [d for d in source.definitions if d.qualified in names and d.kind == "function"]
    if not old or any(d in old for d in source.around(beside)):
        return None
    return Place.of(source.path, old[-1])


def nested_in_statements(draft: Draft) -> list[str]:
    """The new functions and classes of a draft that replaces some statements of a function."""
    source = draft.source
    inside = (d for d in source.definitions if d.kind == "function" and d.first <= draft.start < d.last)
    if not any(source.code_of(Place(source.path, d.first, d.last)).first <= draft.start for d in inside):
        return []
    old, new = (_definitions_in(source.path, lines) for lines in (draft.old, draft.lines))
    known = {d.name for d in old}
    return [d.name for d in new if d.kind in ("function", "class") and d.name not in known]


def adds_to_class_head(source: Source, asked: Place, code: str) -> bool:
    """Whether a reply for a method comes in its class, with a base or a decorator that the file's lacks."""
    around = source.around(asked)
    owner = next((d for d in reversed(around) if d.kind == "class" and d.first < asked.first), None)
    if not (owner and any(d.kind == "function" for d in around)):
        return False
    lines = _lines_of(code)
    for written in definitions(source.path, textwrap.dedent("\n".join(lines))):
        if written.kind == "class" and written.name == owner.name:
            return not _head_words(lines, written) <= _head_words(source.lines, owner)
    return False


def _head_words(lines: Sequence[str], definition: Definition) -> set[str]:
    """Those of its decorators and of the line that opens it."""
    code = [line for line in lines[definition.first - 1 : definition.last] if not is_comment(line)]
    opening = next((n for n, line in enumerate(code) if not _introduces(line)), 0)
    return set(re.findall(r"\w+", "\n".join(code[: opening + 1])))


def inserted(source: Source, beside: Place, code: str, *, before: bool = False) -> Draft:
    """The draft that puts a reply next to `beside`, which stays as it is."""
    lines, old = _lines_of(code), source.lines_of(beside)
    owners = [d for d in source.around(beside) if d.kind == "class"]
    outer: list[str] = []
    if grammar_of(source.path):  # in YAML or a Makefile, only the model can know the indentation
        outer, inner = _unwrapped(source, owners, lines)
        lines = _aligned(_fresh(source, inner) if inner != lines else lines, old)
    if before:
        return Draft(source, beside.first - 1, beside.first - 1, [*lines, ""] if len(old) > 1 else [*lines])
    above = source.lines[max(beside.first - 3, 0) : beside.first - 1]
    apart = len(old) > 1 or any(d.kind != "value" for d in _definitions_in(source.path, lines))
    if is_prose(source.path) and lines and (row := _ROW.match(old[-1])) and lines[0].startswith(row[0]):
        apart = False
    blanks = 0 if not (apart and lines) else 2 if len(above) == 2 and not _filled(above) else 1
    return Draft(source, beside.last, beside.last, [*[""] * blanks, *lines]).below(
        outer, next(iter(owners), None)
    )


def statement_at(source: Source, line: int, within: Place) -> Place:
    """A line with those that it opens: the deeper ones below it, and the bracket that closes them."""
    lines, last = source.lines, line
    depth = len(indent_of(lines[line - 1]))
    for number in range(line + 1, within.last + 1):
        text = lines[number - 1]
        if text.strip() and len(indent_of(text)) <= depth:
            closes = last > line and _closes(text) and len(indent_of(text)) == depth
            last = number if closes else last
            break
        last = number if text.strip() else last
    return replace(within, first=line, last=last)


def _as_whole_definition(source: Source, asked: Place, lines: list[str]) -> Draft | None:
    """The draft, if the reply holds a new version of the function that the asked lines lie in."""
    around = source.around(asked)
    if not (old := source.function_around(asked)):
        return None
    was = source.lines[old.first - 1 : old.last]
    is_its_start = asked.first <= old.first + comment_lines(was) and asked.last < old.last
    if is_its_start and _filled(lines)[-2:] != _filled(was)[-2:]:
        return None  # the reply is the piece that was asked for, whose first line is the function's
    owners = [d for d in around if d.kind == "class"]
    outer, lines = _unwrapped(source, owners, lines)
    versions = (d for d in _definitions_in(source.path, lines) if d.kind == "function")
    if not (new := next((d for d in versions if old.answers_to(d.qualified)), None)):
        return None
    body = lines[new.first - 1 : new.last]
    if was[-1].endswith(",") and not body[-1].endswith(","):  # it separates the members of an object
        body[-1] = f"{body[-1].removesuffix(';')},"
    head, tail = _fresh(source, lines[: new.first - 1]), _fresh(source, lines[new.last :])
    gap = [""] * (1 if owners else 2)
    whole = [*head, *(gap if head else []), *body, *(gap if tail else []), *tail]
    # The comments and decorators above the old version stay, if they were not among the asked lines.
    above = next(number for number, line in enumerate([*was, ""]) if not _introduces(line))
    unseen = 0 if _introduces(body[0]) else min(above, max(asked.first - old.first, 0))
    unseen = unseen or (comment_lines(was) if asked.first > old.first and not is_comment(body[0]) else 0)
    draft = Draft(source, old.first - 1 + unseen, old.last, _aligned(whole, was))
    return draft.below(outer, next(iter(owners), None))


def _unwrapped(source: Source, owners: Sequence[Definition], lines: list[str]) -> tuple[list[str], list[str]]:
    """Of a reply that is to go into a class: what is new outside that class, and what lies inside it."""
    if not owners:
        return [], lines
    found = definitions(source.path, textwrap.dedent("\n".join(lines)))
    if wrapper := next((d for d in found if d.kind == "class" and d.name == owners[-1].name), None):
        whole = lines[wrapper.first - 1 : wrapper.last]
        inner = [
            line for line in whole if not line.strip() or len(indent_of(line)) > len(indent_of(whole[0]))
        ]
        outside = [*lines[: wrapper.first - 1], *lines[wrapper.last :]] if wrapper == found[0] else []
        return _fresh(source, outside or lines[: wrapper.first - 1]), _lines_of("\n".join(inner))
    # What stands before the first definition and is none, such as an import, is not a member.
    count = found[0].first - 1 if found and found[0].kind == "function" else 0
    return _fresh(source, lines[:count]), lines[count:]


def _fresh(source: Source, lines: Sequence[str]) -> list[str]:
    """Without the whole statements that the file has already, outside its functions."""
    local = {n for d in source.definitions if d.kind == "function" for n in range(d.first + 1, d.last + 1)}
    local -= {d.first + comment_lines(source.lines[d.first - 1 : d.last]) for d in source.definitions}
    known = [(number, line.strip()) for number, line in enumerate(source.lines, 1) if line.strip()]
    texts = [text for _, text in known]

    def is_known(wanted: list[str]) -> bool:
        starts = (at for at, (number, text) in enumerate(known) if text == wanted[0] and number not in local)
        return any(texts[at : at + len(wanted)] == wanted for at in starts)

    kept = (statement for statement in _statements(lines) if not is_known(_filled(statement)))
    return _lines_of("\n".join(line for statement in kept for line in statement))


def _statements(lines: Sequence[str]) -> Iterator[list[str]]:
    """The outermost ones, each with its decorators and comments, and with the blank lines after it."""
    depth = min((len(indent_of(line)) for line in lines if line.strip()), default=0)
    statement: list[str] = []
    for line in lines:
        opens = line.strip() and len(indent_of(line)) == depth and not _closes(line)
        begun = any(not _introduces(text) for text in _filled(statement))
        if opens and begun:
            yield statement
            statement = []
        statement.append(line)
    if _filled(statement):
        yield statement


def _definitions_in(path: str, lines: Sequence[str]) -> list[Definition]:
    text = textwrap.dedent("\n".join(lines))
    found = definitions(path, text)
    if any(d.kind == "function" for d in found):
        return found
    # In many languages a method does not parse outside a class or an object.
    wrapped = (d for head in ("class _", "_ =") for d in definitions(path, f"{head} {{ {text}\n}}"))
    return [replace(d, qualified=d.qualified.removeprefix("_.")) for d in wrapped if d.name != "_"] or found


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


def _closer_apart(lines: list[str], old: Sequence[str], below: str) -> list[str]:
    """A reply may end with the bracket that the file has on the next line, which must not be doubled."""
    closer = below.strip()
    if not (lines and _closes(below) and lines[-1].endswith(closer) and lines[-1].strip() != closer):
        return lines
    is_extra = _open_brackets(lines) == _open_brackets([*old, closer]) != _open_brackets(old)
    return [*lines[:-1], lines[-1].removesuffix(closer).rstrip()] if is_extra else lines


def _open_brackets(lines: Sequence[str]) -> int:
    return sum((character in "([{") - (character in ")]}") for line in lines for character in line)


def _shared(above: Sequence[str], lines: Sequence[str]) -> int:
    """How many lines at the end of `above` are repeated at the start of `lines`."""
    ending, opening = ([line.strip() for line in part] for part in (above[-len(lines) :], lines))
    counts = range(min(len(ending), len(lines) - 1), 0, -1)
    same = (n for n in counts if ending[-n:] == opening[:n])
    return next((n for n in same if not all(map(_closes, _filled(opening[:n])))), 0)


def _indented(lines: Sequence[str], old: Sequence[str]) -> list[str]:
    """A reply that starts at the margin, moved right as far as a line that `old` has too."""
    filled, was = [line for line in lines if line.strip()], [line for line in old if line.strip()]
    if not was or all(map(indent_of, filled)):
        return list(lines)
    at_old, at_new = next(iter(_pairs(_filled(was), _filled(filled))), (0, 0))
    wanted, given = indent_of(was[at_old]), indent_of(filled[at_new])
    missing = wanted.removesuffix(given) if wanted.endswith(given) else ""
    return [missing + line if line.strip() else line for line in lines]


def _aligned(lines: Sequence[str], old: Sequence[str]) -> list[str]:
    """Code, moved so that it starts in the column in which `old` does."""
    if not (lines and old) or (wanted := indent_of(old[0])) == (given := indent_of(lines[0])):
        return list(lines)
    return [wanted + line.removeprefix(given) if line.strip() else line for line in lines]


def _introduces(line: str) -> bool:
    return is_comment(line) or line.lstrip().startswith(("@", "#["))


def _closes(line: str) -> bool:
    return line.strip()[:1] in (")", "]", "}") or line.strip() == "end"


def _lines_of(code: str) -> list[str]:
    lines = code.replace("\r\n", "\n").split("\n")
    filled = [number for number, line in enumerate(lines) if line.strip()]
    return lines[filled[0] : filled[-1] + 1] if filled else []


def _filled(lines: Sequence[str]) -> list[str]:
    return [line.strip() for line in lines if line.strip()]


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]
