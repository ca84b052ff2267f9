"""Attaching the files and folders that a message names as `@path`."""

import os
import re
from pathlib import Path

from tui.core.errors import ToolError
from tui.core.messages import Attachment, Result
from tui.system.credentials import is_credential_file
from tui.text import tokens
from tui.tools.files.paths import Target, locate
from tui.tools.files.read import read

_MENTION = re.compile(r"""(?<!\S)@(?:"([^"\n]+)"|((?:\\ |\S)+))""")
_PATH = re.compile(r"[^:(./]*[./][^:(]*")  # not a person, a server's resource or a decorator's call
_PUNCTUATION = ".,;:!?)]}'\"`。，、；：！？）"


class Mentions:
    """The files and folders that a message mentions as `@path`. Blocking."""

    def __init__(self, text: str, workspace: Path) -> None:
        targets: dict[Path, Target] = {}
        self.missing: list[str] = []
        """Those that look like a path and name nothing."""
        for quoted, bare in dict.fromkeys(_MENTION.findall(text)):
            written = quoted or bare.replace("\\ ", " ")
            if target := _existing(written, workspace):
                targets.setdefault(target.real, target)
            elif _PATH.fullmatch(written := written.rstrip(_PUNCTUATION)):
                self.missing.append(written)
        self.targets = list(targets.values())

    def attach(self, budget: int) -> list[Attachment]:
        """Each attachment keeps to `budget`, and one that is cut says how to read on."""
        return [_attach(target, budget) for target in self.targets]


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


def _attach(target: Target, budget: int) -> Attachment:
    opening, closing = f'<file path="{target.label}">\n', "\n</file>"
    # A mention may come from pasted text, and a repository's link hides where it leads.
    leads_out = not target.inside and Path(os.path.normpath(target.named)).is_relative_to(target.workspace)
    if leads_out or is_credential_file(target.named):
        body = Result("[Not attached: it needs the user's approval. Call read_file to ask.]")
    else:
        try:
            body = read(target, budget - tokens.estimate(opening + closing))
        except ToolError as error:
            body = Result(f"[{error}]")
    return Attachment(target.label, opening + body.content.removesuffix("\n") + closing, seen=body.seen)
