"""The lines that give a name a literal value: settings, defaults and constants.

Many requests are about one such line, and a model can tell it from twenty others at the cost of one function.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby

from tui.assist.guided.workbench import Surroundings
from tui.assist.project import Source, is_comment
from tui.code.places import Place, role_of
from tui.text.keyword_search import closest_lines, query_words
from tui.text.tokens import estimate

_LITERAL = (
    r"""(?:-?\d|["']|(?<!:):\w|/[^/* ]|(?:[Tt]rue|[Ff]alse)\b|(?:\w+(?:\.|::))*[A-Z][A-Z0-9_]+\b(?![.(\[]))"""
)
_SETS_A_VALUE = re.compile(
    "|".join(
        [
            rf"""^[^(]*\w["']?\]? *(?:=|:=|=>|\|\|=?|\?\?) *{_LITERAL}""",  # an assignment
            rf"""(?:^|[{{,]) *["']?[\w-]+["']? *: *{_LITERAL}""",  # an entry of a mapping
            rf"(?:\b(?:def|function)\b.*\w|\bdefault) *= *{_LITERAL}",  # a default of a parameter or a flag
            rf"^[^(]*\w *= .*(?: or| else|\.get\(.*,) {_LITERAL}",  # what a value falls back on
            r"""^\s*[\w.]+ = [^()]*["'][\w.-]+["']""",  # a name put together from a literal
        ]
    )
)
_SENTENCE = re.compile(r"""["'][A-Za-z]+(?: [A-Za-z]+){3}""")
_OF_EVERY_STEP = re.compile(r"(?i)\b(?:set|default|value)\b")  # these say nothing of which line is meant
_CONSTRUCTOR = re.compile(r"__init__|initialize|constructor|new|default|[A-Z]")
_DEFAULT = re.compile(r"\b(?:def|function) |\bdefault *=|\|\||\?\?| or | else |\.get\(")
_NAME_SET = re.compile(r"""[^=:(]*?(\w+)["'\] ]*[=:]""")
_COMPOUND_NAME = re.compile(r"\b_*+([A-Za-z]\w*?(?:_|[a-z][A-Z])\w*)", re.ASCII)
_ZERO_OF_A_LOCAL = re.compile(r"""\s+(?:\w+ )?(\w+)(?:: \w+)? *= *(?:-?[01]\.?0?|''|"");?\s*""")
_LINE_CHARACTERS = 90
_MOST_OF_A_PLACE = 10
_MOST_TWINS = 2


@dataclass(frozen=True)
class Value:
    """A line that sets one."""

    source: Source
    place: Place
    text: str
    """As the model is shown it."""


def sets_a_value(line: str) -> bool:
    """Sentences do not count: help texts and messages are many and long, and a search finds them well."""
    line = line[:300]
    return bool(_SETS_A_VALUE.search(line)) and not (_SENTENCE.search(line) or is_comment(line))


def likeliest(
    around: Surroundings, found: Sequence[Place], query: str, budget: int, whole: int = 2
) -> list[Value]:
    """Single lines of the `found` places that fit `budget` tokens, grouped by place. Blocking.

    Those that share words with the query come first. Then come their neighbours, since the code may call a
    colour `foreground`, which only the model can tell. Beyond the first `whole` places, a local variable
    counts only if it shares words with the query.
    """
    lines, query, read = [], _OF_EVERY_STEP.sub("", query), cache(around.project.source)
    for place in found:
        if role_of(place.path) in ("code", "other") and (source := read(place.path)):
            numbers = (n for n, line in enumerate(source.lines_of(place), place.first) if sets_a_value(line))
            lines += [
                (place, _value_at(around, source, Place(place.path, n, n, place.name)))
                for n in numbers
                if not (source.is_prose(n) or _starts_a_variable(source, n))
            ]
    matching = set(closest_lines([line.text for _, line in lines], query))
    lines = [
        (place, line)
        for number, (place, line) in enumerate(lines)
        if number in matching or place in found[:whole] or not _is_local(line)
    ]
    own = closest_lines([line.text for _, line in lines], query)
    by_name = closest_lines([f"{place.name} {place.path}" for place, _ in lines], query)
    ranks = [own, by_name, range(len(lines))]
    # Reciprocal rank fusion of the line's words, its place's name, and that place's own rank.
    scores = [0.0] * len(lines)
    for weight, ranking in zip((2, 1, 1), ranks, strict=True):
        groups = ranking if ranking is own else [lines[n][0] for n in ranking]
        position = {key: rank for rank, key in enumerate(dict.fromkeys(groups))}
        for number, key in zip(ranking, groups, strict=True):
            scores[number] += weight / (position[key] + 3)
    chosen: dict[Place, list[Value]] = {}
    for number in sorted(range(len(lines)), key=lambda n: -scores[n]):
        place, line = lines[number]
        cost = estimate(line.text) + 1 + (0 if place in chosen else estimate(heading(place)))
        if cost <= budget and len(chosen.get(place, ())) < _MOST_OF_A_PLACE:
            chosen.setdefault(place, []).append(line)
            budget -= cost
    return [line for group in chosen.values() for line in sorted(group, key=lambda line: line.place.first)]


def spelled_in(text: str, lines: Sequence[Value]) -> list[Value]:
    """The lines that set a name of several words, such as `maxAge`, that a text has letter for letter."""
    names = set(_COMPOUND_NAME.findall(text))
    return [line for line in lines if _name_in(line).lstrip("_") in names]


def twins(picked: Value, lines: Sequence[Value], query: str) -> list[Value]:
    """The lines elsewhere that set the same name, unless the query tells the places apart.

    A project often repeats a default, and it cannot be seen which copy takes effect.
    """
    query = _OF_EVERY_STEP.sub("", query)

    def is_twin(line: Value) -> bool:
        own, other = (set(query_words(heading(each.place))) for each in (picked, line))
        told_apart = closest_lines([" ".join(own - other)], query)
        return own != other and _name_in(line) == _name_in(picked) and not told_apart

    return list(filter(is_twin, lines))[:_MOST_TWINS]


def _name_in(line: Value) -> str:
    """The name that a line sets, without the object that holds it. Else the whole line."""
    return found[1] if (found := _NAME_SET.match(line.text)) else line.text


def _starts_a_variable(source: Source, line: int) -> bool:
    """Whether it gives a sum or a counter its first value, which the function goes on to change."""
    text = source.lines[line - 1]
    function = source.function_around(Place(source.path, line, line))
    if not (function and (found := _ZERO_OF_A_LOCAL.fullmatch(text))):
        return False
    changed = re.compile(rf"(?<![\w.]){found[1]} *(?:[-+*|]?=(?!=)|\+\+)")
    return any(map(changed.search, source.lines[line : function.last]))


def _is_local(line: Value) -> bool:
    """Whether it lies in the body of a function that constructs nothing, and so is seldom a setting."""
    function = line.source.function_around(line.place)
    return bool(function and not _CONSTRUCTOR.match(function.name) and not _DEFAULT.search(line.text))


def listing(lines: Sequence[Value]) -> str:
    groups = groupby(lines, lambda line: heading(line.place))
    return "\n".join("\n  ".join([f"{name}:", *(line.text for line in group)]) for name, group in groups)


def entry(line: Value) -> str:
    """For a list to pick from. Under headings, a model copies a heading, and then any line below it."""
    return f"{line.text}  # in {line.place.name or line.place.path}"


def heading(place: Place) -> str:
    return f"{place.path} {place.name}".strip()


def _value_at(around: Surroundings, source: Source, place: Place) -> Value:
    """Its text lacks the quotation marks around a key, which a small model cannot copy into JSON."""
    text = re.sub(r'^"([^"]*)"', r"\1", " ".join(source.lines[place.first - 1].split()))
    return Value(source, place, around.one_line(text, _LINE_CHARACTERS))
