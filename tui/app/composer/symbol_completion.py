"""The project's definitions, for completing `@`."""

import re
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING

from tui.app.composer.completion import Completion

if TYPE_CHECKING:  # the session is imported only after the first paint
    from tui.session.types import Definition

FindDefinitions = Callable[[str, int], Awaitable[Sequence[tuple[str, "Definition"]]]]
"""From the start of a name and a limit, the definitions with their files."""

_NAME = re.compile(r"[\w$][\w$.]+")
_MOST = 20


class SymbolCompleter:
    """Offers from the index's last answer, so that no key waits for the next."""

    def __init__(self, find: FindDefinitions | None) -> None:
        self._find = find
        self._found: Sequence[tuple[str, Definition]] = ()

    async def look_up(self, query: str) -> None:
        """Raises UserError."""
        self._found = await self._find(query, _MOST) if self._find and _NAME.fullmatch(query) else ()

    def forget(self) -> None:
        """An edit may move the definitions before the next mention is typed."""
        self._found = ()

    def best(self, query: str) -> list[Completion]:
        return [
            _completion(path, definition)
            for path, definition in self._found
            if _NAME.fullmatch(query) and f".{query}".lower() in f".{definition.qualified}".lower()
        ]


def _completion(path: str, definition: "Definition") -> Completion:
    lines = f":{definition.first}-{definition.last}"
    mention = f'@"{path}"{lines}' if " " in path else f"@{path}{lines}"
    return Completion(f"@{definition.qualified}", description=path + lines, inserts=mention)
