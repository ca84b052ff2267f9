"""The order of a document's numbered sections, such as a changelog's releases."""

import re

from tui.assist.project import Source
from tui.code.grammars import grammar_of
from tui.code.places import Place

_NUMBER = re.compile(r"\d{1,9}(?:\.\d{1,9})+")
_RECENT = 3


def numbered_sections(source: Source) -> list[tuple[list[int], Place]]:
    """A document's sections whose headings have a number such as 2.1, as a changelog's do."""
    found = ((_NUMBER.search(place.name), place) for place in source.places)
    return [(list(map(int, number[0].split("."))), place) for number, place in found if number]


def pattern_for(source: Source, request: str) -> Place | None:
    """A short, recent section to imitate, if a request has the number of a next release.

    Shown a long one, a small model copies its contents.
    """
    sections = numbered_sections(source)
    asked = [list(map(int, number.split("."))) for number in _NUMBER.findall(request)]
    newest = max((number for number, _ in sections), default=[0])
    if len(sections) < 2 or not any(newest < number < [newest[0] + 2] for number in asked):
        return None
    openings = [(number, p) for number, p in sections if p.name in source.lines[p.first - 1]]
    recent = [place for _, place in sorted(openings, key=lambda section: section[0])[-_RECENT:]]
    return min(recent, key=lambda place: len("".join(source.lines_of(place))), default=None)


def line_in_order(source: Source, code: str) -> int | None:
    """How many lines stand above a new section, if it and the old ones are numbered."""
    if grammar_of(source.path):
        return None
    written = Source(source.path, code)
    old, new = numbered_sections(source), numbered_sections(written)
    if not (old and new):
        return None
    rank = _heading_mark(written, new[0][1])
    if not (old := [(number, place) for number, place in old if _heading_mark(source, place) == rank]):
        return None  # the only number may be in the document's title
    falling, own = old[0][0] >= old[-1][0], new[0][0]
    following = (place for number, place in old if (number < own if falling else number > own))
    if place := next(following, None):
        return place.first - 1
    later = (place.first - 1 for place in source.places if _is_later_section(source, place, old[-1][1]))
    return next(later, len(source.lines))


def _is_later_section(source: Source, place: Place, section: Place) -> bool:
    is_peer = _heading_mark(source, place) == _heading_mark(source, section)
    return place.first > section.last and place.name != section.name and is_peer


def _heading_mark(source: Source, section: Place) -> str:
    """What gives a heading its level: the `#` signs before it, or the character that underlines it."""
    heading, below = [*source.lines[section.first - 1 : section.first + 1], ""][:2]
    return heading.partition(" ")[0] if heading.startswith("#") else below[:1]
