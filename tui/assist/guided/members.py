"""What a model is shown of a class that it is to add to."""

import difflib
import re

from tui.assist.guided.workbench import Surroundings
from tui.assist.project import Source, fenced
from tui.code.outline import Definition
from tui.code.search import names_in
from tui.text.keyword_search import closest_lines
from tui.text.tokens import estimate

_METHOD_TOKENS, _METHODS_SHOWN = 75, 3
_SETS_A_FIELD = re.compile(r"\s*(?:self\.|this\.|\$this->|@)\w+ *(?::[^=]*)?=[^=]")


def methods_of(source: Source, owner: Definition) -> list[Definition]:
    inside = (d for d in source.definitions if owner.first <= d.first and d.last <= owner.last)
    return [d for d in inside if d.kind == "function" and d.qualified == f"{owner.qualified}.{d.name}"]


def class_view(
    around: Surroundings, source: Source, owner: Definition, members: list[Definition], query: str
) -> str:
    """The lines that set the fields, and the short methods that best match. A long one would be copied."""
    texts = ["\n".join(source.lines[d.first - 1 : d.last]) for d in members]
    fields = [line.strip() for line in texts[0].split("\n") if _SETS_A_FIELD.match(line)]
    names = [definition.name for definition in members]
    alike = [
        names.index(near) for name in names_in(query) for near in difflib.get_close_matches(name, names, 1)
    ]
    ranked = dict.fromkeys([*alike, *closest_lines(texts, query), *range(len(texts))])
    short = [n for n in ranked if estimate(texts[n]) <= _METHOD_TOKENS * (2 if n in alike else 1)]
    shown = sorted(short[:_METHODS_SHOWN])
    parts = [f"The class {owner.qualified} in {source.path}."]
    if fields and 0 not in shown:
        parts.append(
            f"It sets these fields:\n{fenced(around.first_lines(fields, 2 * _METHOD_TOKENS), source.path)}"
        )
    if shown:
        parts.append("Some of its methods:\n" + fenced("\n\n".join(texts[n] for n in shown), source.path))
    else:  # without any, the model makes up the class
        starts = (
            around.first_lines(texts[n].split("\n"), _METHOD_TOKENS) for n in list(ranked)[:_METHODS_SHOWN]
        )
        parts += [f"A method of it begins so:\n{fenced(start, source.path)}" for start in starts]
    return "\n".join(parts)


def names_a_decorator(text: str, source: Source, owner: Definition) -> bool:
    """Whether a text has a word, such as "property", with which the class decorates its methods."""
    decorators = re.findall(r"(?m)^\s*@(\w+)$", "\n".join(source.lines[owner.first : owner.last]))
    return not set(decorators).isdisjoint(re.findall(r"\w+", text))
