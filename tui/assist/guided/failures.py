"""Reading a failed run of the tests: what to show of it, and which code may be at fault."""

import asyncio
import re

from tui.assist import excerpts
from tui.assist.project import Project, Source, comment_lines, fenced
from tui.assist.test_runs import SuiteRun
from tui.code.grammars import parse
from tui.code.places import Place, role_of
from tui.code.search import frames
from tui.text.keyword_search import closest_lines
from tui.text.tokens import head

_FAILURE_TOKENS = 180
_MOST_LINES = 6
_COMPUTES = re.compile(r"\w.*(?:[=<>(\[]|[-+*/%] )|\b(?:return|yield|while|if) ")
_MOST_SUSPECTS = 7
_MOST_FRAMES = 40
# Where runners begin their account of a failure.
_FAILURE = re.compile(
    r"(?m)^(?:_{3,} .* _{3,}$|\W*(?:FAIL|ERROR|not ok|[✖✗✘×●]|\d+\) |Traceback|Failure:|Error:))"
)
_CAUSE = re.compile(r"E {3}|[\w.]+(?:Error|Exception): ")
_NOISE = re.compile(r"node:internal|site-packages/|node_modules/|/lib/(?:python|ruby)[\d./]|^\W*$")


def excerpt(run: SuiteRun) -> str:
    """The first failure, without frames from outside the project."""
    output = run.result.content
    start = found.start() if (found := _FAILURE.search(output)) else 0
    lines = [line[:200] for line in output[start:].split("\n") if not _NOISE.search(line)]
    shown = head("\n".join(lines), _FAILURE_TOKENS)
    # Python names the cause last, below a stack that may not fit.
    stack_at = next((n for n, line in enumerate(lines) if line.startswith("Traceback")), 0)
    cause = next(filter(_CAUSE.match, lines[stack_at:]), "")
    return f"The tests fail:\n{fenced(shown if cause in shown else f'{shown}…{chr(10)}{cause}')}"


async def suspects(project: Project, run: SuiteRun) -> list[Place]:
    """The likeliest places outside the tests: those on the stack, and those that the failing test names."""
    failure, on_stack = excerpt(run), await stack(project, run.result.content)
    tests = [frame for frame in on_stack if role_of(frame.place.path) == "test"][:1]
    query = "\n".join([*(f"{t.place.name}\n{t.text}" for t in tests), failure])
    found = [*(frame.place for frame in on_stack), *await project.index.search(query, 4 * _MOST_SUSPECTS)]
    code = excerpts.distinct(place for place in found if role_of(place.path) in ("code", "other"))
    return code[:_MOST_SUSPECTS]


async def stack(project: Project, text: str) -> list[excerpts.Excerpt]:
    """The project's places that the frames of a traceback point to, the innermost first."""
    files, found = await project.index.files(), []
    for written, line in list(dict.fromkeys(frames(text)))[:_MOST_FRAMES]:
        path = max((p for p in files if line and f"/{written}".endswith(f"/{p}")), key=len, default="")
        if path and (source := await asyncio.to_thread(project.source, path)):
            found.append(excerpts.Excerpt(source, source.place_at(line)))
    return found[::-1] if "most recent call last" in text else found


def likely_lines(source: Source, place: Place, failure: str) -> list[int]:
    """A place's lines that compute something, those first that share words with the failure. Blocking."""
    lines, tree = source.lines_of(place), parse(source.path, source.text.encode(errors="replace"))

    def computes(number: int) -> bool:
        line = source.lines[number - 1]
        start = (number - 1, len(line) - len(line.lstrip()))
        node = tree and tree.root_node.descendant_for_point_range(start, (start[0], start[1] + 1))
        while node and not any(kind in node.type for kind in ("string", "comment", "parameters")):
            node = node.parent
        return number > place.first and not node and bool(_COMPUTES.search(line))

    order = dict.fromkeys([*closest_lines(lines, failure), *reversed(range(len(lines)))])
    heads = {d.first + comment_lines(source.lines[d.first - 1 : d.last]) for d in source.definitions}
    return [line for n in order if (line := place.first + n) not in heads and computes(line)][:_MOST_LINES]
