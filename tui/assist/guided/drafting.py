"""Having the model write the text of an assignment, until it passes the checks that need no run."""

import asyncio
from dataclasses import replace

from tui.assist import harm
from tui.assist.guided import placement
from tui.assist.guided.assignments import Assignment, start_of
from tui.assist.guided.docstrings import fold_in
from tui.assist.guided.placement import Draft
from tui.assist.guided.questions import Prompt
from tui.assist.guided.workbench import Workbench
from tui.assist.project import comment_lines, fenced, is_markdown
from tui.code.grammars import grammar_of
from tui.code.places import Place

_TRIES = 2
_MISSING_TOKENS = 120
_OVERLOADING = ("Java", "C#", "C++")


class Drafting:
    """Asks for code, and makes a draft of it."""

    def __init__(self, bench: Workbench) -> None:
        self._bench = bench

    async def draft(self, assignment: Assignment, *, again: bool = False) -> Draft | None:
        """None if none of the model's tries is sound. The draft may be an idle one."""
        source, old = assignment.source, assignment.source.lines_of(assignment.place)
        remarks: Draft | None = None
        refused = None
        nested = is_markdown(source.path) or any("```" in line for line in old)
        asked = assignment
        for number in range(1 if assignment.first_line else _TRIES):
            if (code := await self._code(asked, again=again or number > 0, nested=nested)) is None:
                if nested:
                    text = f"{asked.prompt.text} Begin your reply with ```."
                    asked = replace(asked, prompt=replace(asked.prompt, text=text))
                continue
            meant = await asyncio.to_thread(_as_rewrite, assignment, code) if code == refused else assignment
            if isinstance(draft := await self._checked(meant, code), str):
                fault = draft
            elif draft.is_idle:
                return remarks or draft
            elif await asyncio.to_thread(_only_remarks, draft):
                # A small model may describe a change and not make it. Twice, it is meant.
                remarks = remarks or draft
                continue
            elif (fault := await asyncio.to_thread(_doubts, meant, draft)) and code != refused:
                refused = code
            else:
                return draft
            self._bench.trail(f"Not written. {fault}")
            # Most often it has wrapped the code in something, which this start rules out.
            asked = replace(asked, form=replace(asked.form, start="" if asked.adds else start_of(old[0])))
        return remarks

    async def _code(self, asked: Assignment, *, again: bool, nested: bool) -> str | None:
        """The reply's code, with the file's own secrets in place of their masks."""
        bench, source, form = self._bench, asked.source, asked.form
        if form.start.strip() not in await asyncio.to_thread(bench.around.masked, source.text):
            form = replace(form, start="")  # it has a part of a secret
        code = await bench.questions.code(
            f"Writing {source.path}",
            asked.prompt,
            again=again,
            nested=nested,
            form=form,
            first_line=asked.first_line,
        )
        if code is None:
            bench.trail("The reply had no complete code block.")
            return None
        secrets: set[str] = set()
        unmasked = bench.around.masks.lift(code, secrets)
        return unmasked if all(secret in source.text for secret in secrets) else code

    async def _checked(self, assignment: Assignment, code: str) -> Draft | str:
        """The draft, or why it may not be written."""
        source = assignment.source
        if await asyncio.to_thread(placement.adds_to_class_head, source, assignment.place, code):
            return "It changes the head of the class, which it was not asked for."
        placed = await asyncio.to_thread(_placed, assignment, code)
        if not (draft := await self._settled(placed, assignment, code)):
            return "It leaves out old lines that are to stay, or that it was not asked for."
        return await asyncio.to_thread(harm.new_syntax_error, source, draft.result) or draft

    async def _settled(self, draft: Draft, assignment: Assignment, code: str) -> Draft | None:
        """A reply that lacks something may mean to delete it, or to save writing. The model says which."""
        source = draft.source
        prompt = assignment.prompt.followed_by(fenced(code, source.path), "")
        if draft.only_respaces:
            meant = await self._deletes(prompt, "only blanks and empty lines.")
            return draft if meant else replace(draft, lines=draft.old)
        if await asyncio.to_thread(harm.new_syntax_error, source, draft.result) and not draft.left_out():
            return draft
        lost = await asyncio.to_thread(harm.lost, source, draft.result)
        if assignment.adds and draft.old and _may_stand_beside(draft):
            lost = [definition.qualified for definition in source.around(assignment.place)[-1:]]
        missing = "\n".join(line for gap in draft.left_out() for line in draft.old[gap.old])
        missing = self._bench.around.head(missing, _MISSING_TOKENS)
        if not (missing or lost):
            return draft
        meant = await self._deletes(
            prompt, f"the old {', '.join(lost)}." if lost else f"these lines:\n{fenced(missing)}"
        )
        if meant is not False:
            # A small model agrees to anything, so it may delete only what it was asked to write again.
            deletable = assignment.deletable or assignment.place
            asked = range(deletable.first - 1 - draft.start, deletable.last - draft.start)
            inside = all(
                n in asked or not draft.old[n].strip()
                for gap in draft.left_out()
                for n in range(gap.old.start, gap.old.stop)
            )
            return draft if meant and inside else None
        kept = draft.keeping_left_out()
        if not lost or (missing and kept and not await asyncio.to_thread(harm.lost, source, kept.result)):
            return kept
        # The reply is another definition, which is to stand beside the old one.
        old = [d for d in source.definitions if d.qualified in lost][-1]
        return placement.inserted(source, Place(source.path, old.first, old.last), code)

    async def _deletes(self, prompt: Prompt, what: str) -> bool | None:
        ask = (
            f"Your code leaves out {what}\n"
            'Does the request need them deleted? Reply {"lines": "keep"} or {"lines": "delete"}.'
        )
        options = ["keep", "delete"]
        choice = await self._bench.questions.choose(
            "Checking the edit", replace(prompt, text=ask), "lines", options, in_a_sentence=False
        )
        self._bench.trail(f"What the reply left out: {choice or 'no answer'}")
        return None if choice is None else choice == "delete"


def _as_rewrite(assignment: Assignment, code: str) -> Assignment:
    """A model that was asked for a new function, and twice writes an old one, means to change that."""
    old = assignment.adds and placement.redefined(assignment.source, assignment.place, code)
    return replace(assignment, place=old) if old else assignment


def _placed(assignment: Assignment, code: str) -> Draft:
    source, place = assignment.source, assignment.place
    if fold := fold_in(source, place):
        code = fold.undone(code, adds=assignment.adds)
    if assignment.adds:
        return placement.added(source, place, code, before=assignment.before)
    return placement.rewritten(source, place, code)


def _only_remarks(draft: Draft) -> bool:
    return harm.changes_only_comments(draft.source, draft.result) and not draft.only_respaces


def _doubts(assignment: Assignment, draft: Draft) -> str:
    """What is most often a slip. Written so once more, it is meant: an overload, say."""
    if twice := harm.doubled(draft.source, draft.result):
        return f"It defines {', '.join(twice)} a second time."
    if not assignment.adds and (nested := placement.nested_in_statements(draft)):
        return f"It defines {', '.join(nested)} in the middle of a function."
    return ""


def _may_stand_beside(draft: Draft) -> bool:
    """Whether a function of an old one's name may be an overload, or a property's setter."""
    old, new = (lines[comment_lines(lines)].strip() for lines in (draft.old, draft.lines or [""]))
    grammar = grammar_of(draft.source.path)
    return old != new and (new.startswith("@") or bool(grammar and grammar.language in _OVERLOADING))
