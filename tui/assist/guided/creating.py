"""Writing a new file."""

import asyncio
import difflib
import os
import re
from itertools import dropwhile

from tui.assist import excerpts, harm
from tui.assist.briefing import lead_of
from tui.assist.guided import failures, writing
from tui.assist.guided.plan import Step
from tui.assist.guided.workbench import Workbench, call_of
from tui.assist.project import Source, fenced, is_markdown
from tui.code.grammars import grammar_of
from tui.code.places import Place, licence_lines, role_of
from tui.code.search import files_in, frames, names_in
from tui.core.builtin_tools import WRITE_FILE

_TRIES = 2
_CONTEXT_TOKENS = 750
_NEIGHBOURS, _NEIGHBOUR_TOKENS = 3, 90
_EXISTING = "an existing file"


async def new_path(bench: Workbench, step: Step) -> str | None:
    """The file that a step is to create, if it, the user or a skill names one that is not there."""
    index, files = bench.project.index, await bench.project.index.files()
    asked_for = [path for path, _ in frames(f"{bench.request} {lead_of(bench.attachments)}")]
    words = {word.rstrip(".") for word in re.findall(r"[\w.-]+", step.text)}
    # `.gitignore` and `Makefile` are lists of files too, and their names have no ending.
    lists = [name for name in map(os.path.basename, files) if name in words and not grammar_of(name)]
    for path in dict.fromkeys([*asked_for, *(path for path, _ in frames(step.text))]):
        if bench.steps_planned > 1 and os.path.basename(path) not in step.text:
            continue
        exists = os.path.lexists(bench.project.workspace / path) or any(
            f"/{f}".endswith(f"/{path}") for f in files
        )
        if exists or await index.definitions(path, path.partition(".")[0]):  # `Cart.total` is no file
            continue
        # A name such as `Node.js` or `example.com` may be no file, and one may be meant for a list of files.
        is_code, is_document = grammar_of(path) and path.islower(), role_of(path) == "doc"
        if path in asked_for and not lists and (is_code or (is_document and not files_in(step.text, files))):
            return path
        ask = f'Does it go into a new file? Reply {{"file": "{path}"}} or {{"file": "{_EXISTING}"}}.'
        prompt = bench.prompt(bench.task(step), ask)
        if await bench.questions.choose("Choosing the file", prompt, "file", [path, _EXISTING]) == path:
            return path
    return None


async def create(bench: Workbench, step: Step, path: str) -> bool:
    """If the tests then fail, the model may correct the file once. It stays either way."""
    context = await subject_of(bench, step) if grammar_of(path) else ""
    ask = f"Write the whole of the new file {path}, in one code block."
    example = await _neighbour(bench, path) if grammar_of(path) else ""
    prompt = bench.prompt(await bench.guidance(path), context, example, bench.task(step), ask)
    written = False
    for number in range(_TRIES):
        text = await bench.questions.code(
            f"Writing {path}", prompt, again=number > 0, nested=is_markdown(path)
        )
        if not text:
            continue
        if error := await asyncio.to_thread(harm.new_syntax_error, Source(path, ""), Source(path, text)):
            bench.trail(f"Not written. {error}")
            continue
        result, run = await writing.write(bench, call_of(WRITE_FILE.name, path=path, content=text))
        before, bench.tests = bench.tests, run
        written |= bench.note_edit(result)
        if not (run and before and run.worse_than(before)):
            break
        ask = f"{failures.excerpt(run)}\n\nWrite the whole file again, corrected, in one code block."
        prompt = prompt.followed_by(fenced(text, path), ask)
    return written


async def _neighbour(bench: Workbench, path: str) -> str:
    """How a file of the same kind begins. Without it, a small model makes up the imports."""
    folder, suffix = os.path.dirname(path), os.path.splitext(path)[1]
    beside = [
        p for p in await bench.project.index.files() if os.path.dirname(p) == folder and p.endswith(suffix)
    ]
    for other in difflib.get_close_matches(path, beside, _NEIGHBOURS, cutoff=0):
        if (source := await bench.source(other)) and source.definitions:
            below = source.lines[max(licence_lines(source.lines), default=-1) + 1 :]
            code = list(dropwhile(lambda line: not any(map(str.isalnum, line)), below))
            return f"{other} begins so:\n{fenced(bench.around.first_lines(code, _NEIGHBOUR_TOKENS), other)}"
    return ""


async def subject_of(bench: Workbench, step: Step) -> str:
    """The code that a new file or test is about."""
    project, query = bench.project, f"{step.text}\n{bench.request}"
    named = [
        Place.of(path, d)
        for path, d in await project.index.definitions(*names_in(query))
        if d.kind == "function"
    ]
    found = [place for place in (*named, *await project.index.search(query)) if role_of(place.path) == "code"]
    chosen = await excerpts.choose(
        project, excerpts.distinct(found)[:2], query, min(_CONTEXT_TOKENS, bench.room)
    )
    return "\n\n".join(excerpt.text for excerpt in chosen)
