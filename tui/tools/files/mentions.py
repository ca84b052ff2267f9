"""Attaching the files and folders that a message names as `@path`."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from tui.core.errors import ToolError
from tui.core.messages import Attachment, Result
from tui.system.credentials import is_credential_file
from tui.system.images import BadImage
from tui.text import tokens
from tui.tools.files.paths import Target, locate
from tui.tools.files.read import read

_MENTION = re.compile(r"""(?<!\S)@(?:"([^"\n]+)"([:#]\S+)?|((?:\\ |\S)+))""")
# As editors, compilers and GitHub write them: `:10-12`, `:10:5` with a column, `#L10-L12`.
_LINES = re.compile(r"(.+?)[:#]L?(\d{1,9})(?::\d+)?(?:[-–]L?(\d{1,9})(?::\d+)?)?")
_PATH = re.compile(r"[^:(./]*[./][^:(]*")  # not a person, a server's resource or a decorator's call
_PUNCTUATION = ".,;:!?)]}'\"`。，、；：！？）"


class Mentions:
    """The files and folders that a message mentions as `@path`. Blocking."""

    def __init__(self, text: str, workspace: Path) -> None:
        self._found: dict[tuple[Path, range | None], Target] = {}
        self.missing: list[str] = []
        """Those that look like a path and name nothing."""
        for quoted, suffix, bare in dict.fromkeys(_MENTION.findall(text)):
            written, lines = quoted + suffix or bare.replace("\\ ", " "), None
            if not (target := _existing(written, workspace)):
                written, lines = _split_lines(written.rstrip(_PUNCTUATION))
                target = _existing(quoted or written, workspace)
            if target:
                self._found.setdefault((target.real, lines), target)
            elif _PATH.fullmatch(written):
                self.missing.append(written)
        self.targets = list(self._found.values())

    def keep(self, wanted: Callable[[Path], bool]) -> None:
        """Forget the others. `wanted` gets each path with its links resolved."""
        self._found = {key: target for key, target in self._found.items() if wanted(target.real)}
        self.targets = list(self._found.values())

    def attach(self, budget: int) -> list[Attachment]:
        """Each attachment keeps to `budget`, and one that is cut says how to read on. Raises BadImage."""
        return [_attach(target, lines, budget) for (_, lines), target in self._found.items()]


def _split_lines(written: str) -> tuple[str, range | None]:
    if not (match := _LINES.fullmatch(written)):
        return written, None
    first, last = sorted(max(int(number), 1) for number in (match[2], match[3] or match[2]))
    return match[1], range(first, last + 1)


def _existing(written: str, workspace: Path) -> Target | None:
    """The sentence's punctuation may cling to a mention, so it is stripped until a file is named."""
    while written.strip("."):
        try:
            target = locate(written, workspace)
        except ToolError:
            return None
        if os.path.exists(target.real):
            return target
        if written[-1] not in _PUNCTUATION:
            return None
        written = written[:-1]
    return None


def _attach(target: Target, lines: range | None, budget: int) -> Attachment:
    opening, closing = f'<file path="{target.label}">\n', "\n</file>"
    # A mention may come from pasted text, and a repository's link hides where it leads.
    leads_out = not target.inside and Path(os.path.normpath(target.named)).is_relative_to(target.workspace)
    if leads_out or is_credential_file(target.named):
        body = Result(
            "[Not attached: it needs the user's approval. Call read_file to ask.]",
            summary="its name",
            partial=True,
        )
    else:
        try:
            offset, limit = (lines.start, len(lines)) if lines else (1, 0)
            body = read(target, budget - tokens.estimate(opening + closing), offset, limit)
        except BadImage:  # without its picture, the message would make no sense
            raise
        except ToolError as error:
            body = Result(f"[{error}]", summary="its name", partial=True)
    text = opening + body.content.removesuffix("\n") + closing
    part = body.summary if body.partial else ""
    return Attachment(target.label, text, seen=body.seen, part=part, images=body.images)
