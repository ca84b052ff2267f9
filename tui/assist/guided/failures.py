"""Reading a failed run of the tests: what to show of it, and which code may be at fault."""

import asyncio
import re
from collections import Counter
from difflib import SequenceMatcher
from itertools import islice

from tui.assist import excerpts
from tui.assist.project import Project, Source, comment_lines, fenced
from tui.assist.test_runs import SuiteRun
from tui.code.places import Place, role_of
from tui.code.search import innermost_first
from tui.text.keyword_search import closest_lines
from tui.text.tokens import head

_FAILURE_TOKENS = 180
_MOST_LINES = 9
_LONG_VALUE, _MOST_COMPARED = 8, 300  # lines
_SAME_VALUE = 0.7
_COMPUTES = re.compile(r"\w.*(?:[=<>(\[]|[-+*/%] )|\b(?:return|yield|while|if) ")
_MOST_SUSPECTS, _PLACES_OF_FIELDS = 7, 4
_MOST_FRAMES = 40
# Where runners begin their account of a failure.
_FAILURE = re.compile(
    r"(?m)^(?:_{3,} .* _{3,}$|\W*(?:FAIL|ERROR|not ok|[✖✗✘×●]|\d+\) |Traceback|Failure:|Error:))"
)
_CAUSE = re.compile(r"E {3}|[\w.]+(?:Error|Exception): ")
_FIELD = re.compile(r"""(?m)^[ \tE+-]*["']?([a-z_]\w*)["']? *[:=] *(.+)""")
_NOISE = re.compile(r"node:internal|site-packages/|node_modules/|/lib/(?:python|ruby)[\d./]|^\W*$")


def excerpt(run: SuiteRun) -> str:
    """The first failure, without frames from outside the project."""
    output = run.result.content
    start = found.start() if (found := _FAILURE.search(output)) else 0
    lines = [line[:200] for line in output[start:].split("\n") if not _NOISE.search(line)]
    shown = head("\n".join(_differences(lines)), _FAILURE_TOKENS)
    # Python names the cause last, below a stack that may not fit.
    stack_at = next((n for n, line in enumerate(lines) if line.startswith("Traceback")), 0)
    cause = next(filter(_CAUSE.match, lines[stack_at:]), "")
    return f"The tests fail:\n{fenced(shown if cause in shown else f'{shown}…{chr(10)}{cause}')}"


def _differences(lines: list[str]) -> list[str]:
    """Some runners print the expected and the actual value whole. Of long ones, only what differs is kept."""
    for start, line in enumerate(lines[:_LONG_VALUE]):
        if line in (later := lines[start + _LONG_VALUE : _MOST_COMPARED]):
            again = start + _LONG_VALUE + later.index(line)
            first, second = lines[start:again], lines[again : 2 * again - start]
            matcher = SequenceMatcher(None, first, second, autojunk=False)
            if matcher.ratio() > _SAME_VALUE:
                parts = [part for tag, *part in matcher.get_opcodes() if tag != "equal"]
                return [
                    *lines[:start],
                    *(line for begin, end, _, _ in parts for line in first[begin:end]),
                    *(line for _, _, begin, end in parts for line in second[begin:end]),
                ]
    return lines


async def suspects(project: Project, run: SuiteRun) -> list[Place]:
    """The likeliest places outside the tests: on the stack, with a wrong field, or named by the test."""
    failure, on_stack = excerpt(run), await stack(project, run.result.content)
    tests = [frame for frame in on_stack if role_of(frame.place.path) == "test"][:1]
    query = "\n".join([*(f"{t.place.name}\n{t.text}" for t in tests), failure])
    found = [
        *(frame.place for frame in on_stack),
        *await _with_wrong_fields(project, failure),
        *await project.index.search(query, 4 * _MOST_SUSPECTS),
    ]
    code = excerpts.distinct(place for place in found if role_of(place.path) in ("code", "other"))
    with_code = (place for place in code if _has_code(project, place))
    return await asyncio.to_thread(lambda: list(islice(with_code, _MOST_SUSPECTS)))


def _wrong_fields(failure: str) -> set[str]:
    """The names to which a failure gives two values, the expected and the actual one."""
    counts = Counter(name for name, _ in dict.fromkeys(_FIELD.findall(failure)))
    return {name for name, count in counts.items() if count > 1}


async def _with_wrong_fields(project: Project, failure: str) -> list[Place]:
    """The places that spell one."""
    if not (names := _wrong_fields(failure)):
        return []

    def spells_one(place: Place) -> bool:
        source = project.source(place.path)
        return bool(source and names.intersection(re.findall(r"\w+", "\n".join(source.lines_of(place)))))

    found = await project.index.search(" ".join(sorted(names)), _PLACES_OF_FIELDS)
    return await asyncio.to_thread(lambda: list(filter(spells_one, found)))


def _has_code(project: Project, place: Place) -> bool:
    """A module's docstring shares many words with its tests, and no change to it can mend one."""
    return bool((source := project.source(place.path)) and _code_lines(source, place))


def _code_lines(source: Source, place: Place) -> list[int]:
    """The numbers of the lines that do not begin inside a comment, a docstring or a list of parameters."""

    def is_parameter(line: int) -> bool:
        node = source.node_at(line)
        while node and "parameters" not in node.type:
            node = node.parent
        return bool(node)

    filled = (n for n, line in enumerate(source.lines_of(place), place.first) if line.strip())
    return [n for n in filled if not (source.is_prose(n) or is_parameter(n))]


async def stack(project: Project, text: str) -> list[excerpts.Excerpt]:
    """The project's places that the frames of a traceback point to, the innermost first."""
    files, found = await project.index.files(), []
    for written, line in innermost_first(text)[:_MOST_FRAMES]:
        path = max((p for p in files if line and f"/{written}".endswith(f"/{p}")), key=len, default="")
        if path and (source := await asyncio.to_thread(project.source, path)):
            found.append(excerpts.Excerpt(source, source.place_at(line)))
    return found


def line_of_wrong_field(source: Source, place: Place, failure: str) -> int | None:
    """The line of a place that spells one, if only one line does. Blocking."""
    names = _wrong_fields(failure)
    lines = [n for n in _code_lines(source, place) if names & set(re.findall(r"\w+", source.lines[n - 1]))]
    return lines[0] if len(lines) == 1 else None


def likely_lines(source: Source, place: Place, failure: str) -> list[int]:
    """A place's lines that compute something, those first that share words with the failure. Blocking."""
    lines = source.lines_of(place)
    heads = {d.first + comment_lines(source.lines[d.first - 1 : d.last]) for d in source.definitions}
    body = set(_code_lines(source, place)) - heads - {place.first}
    order = dict.fromkeys([*closest_lines(lines, failure), *reversed(range(len(lines)))])
    return [place.first + n for n in order if place.first + n in body and _COMPUTES.search(lines[n])][
        :_MOST_LINES
    ]
