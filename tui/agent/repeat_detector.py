"""Notices a model whose calls run away: too many, the same ones round and round, or none that can be read."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from tui.core.errors import UserError
from tui.core.messages import Result, ToolCall
from tui.text.sanitize import one_line

MOST_CALLS = 200
_MOST_ALIKE = 3
_MOST_MALFORMED = 3
_NUDGE_AT = 3
_GIVE_UP_AT = 5

_Outcome = tuple[str, int]


class RunawayCalls(UserError):
    """The model cannot use its tools, and the turn should not go on as it is."""


def _signature(call: ToolCall) -> str:
    return json.dumps([call.name, call.arguments], sort_keys=True)


class RepeatDetector:
    """Notices a model that repeats its calls: it warns the model first, and then ends the turn."""

    def __init__(self) -> None:
        self._ever: set[_Outcome] = set()
        self._before: dict[_Outcome, int] = {}
        self._now: dict[_Outcome, int] = {}
        self._runs: dict[str, int] = {}
        self._malformed = 0

    def begin_step(self, calls: Sequence[ToolCall]) -> list[ToolCall]:
        """The calls, of which those that must not run are given a `problem`."""
        # Counts last until a step brings something new, which is how a cycle of any length adds up.
        self._before = self._before | self._now if self._now.keys() <= self._ever else self._now
        self._ever.update(self._now)
        self._now, self._runs = {}, {}
        met: set[str] = set()
        alike: Counter[str] = Counter()
        screened = []
        for call in calls[:MOST_CALLS]:
            if (signature := _signature(call)) not in met:  # after a new edit, the same test may run again
                met.add(signature)
                alike.clear()
            alike[signature] += 1
            repeated = alike[signature] > _MOST_ALIKE
            screened.append(
                replace(call, problem="Not run: you already made this call.") if repeated else call
            )
        return screened + [replace(call, problem="Not run: too many calls.") for call in calls[MOST_CALLS:]]

    def note(self, call: ToolCall, result: Result) -> None:
        if not call.problem:
            key = (_signature(call), hash(result.content))
            self._runs[call.id] = self._now[key] = self._now.get(key, self._before.get(key, 0)) + 1

    def nudge(self, call: ToolCall) -> str:
        if (run := self._runs.get(call.id, 0)) < _NUDGE_AT:
            return ""
        return (
            f"[You have made this same call {run} times, with the same result. Try another way, or answer.]"
        )

    def end_step(self, calls: Sequence[ToolCall]) -> None:
        """Raises RunawayCalls if the turn should not go on."""
        self._malformed = self._malformed + 1 if all(call.problem for call in calls) else 0
        if self._malformed >= _MOST_MALFORMED:
            raise RunawayCalls(
                f"The model wrote a tool call that could not be used, {_MOST_MALFORMED} times in a row. "
                f"It was told: “{one_line(calls[-1].problem, 300)}” Ask in other words, or try another model."
            )
        if len(calls) > MOST_CALLS:
            raise RunawayCalls(
                f"The model made {len(calls):,} calls in one reply. The limit is {MOST_CALLS}, "
                "and the rest did not run. Ask for less at a time."
            )
        if any(run >= _GIVE_UP_AT for run in self._runs.values()):
            raise RunawayCalls("The model keeps repeating the same calls. Tell it what to try instead.")
