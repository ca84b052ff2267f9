"""Deny and ask rules. An allow rule covers only what it is sure of; these also catch what may be meant."""

import contextlib
import os
import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from glob import escape
from pathlib import Path

from tui.core.builtin_tools import READ_FILE
from tui.core.tool import Action
from tui.permissions.file_operands import read_by, written_by
from tui.permissions.inspect_call import CallDetails
from tui.permissions.line_commands import LineCommands
from tui.permissions.patterns import EDIT_TOOLS, Pattern, word_glob
from tui.permissions.shell_parser import Word
from tui.system.files import real_path


class DenyRules:
    """The deny rules in force. Ask rules and hooks' conditions are matched in the same way."""

    def __init__(self, workspace: Path, patterns: Iterable[Pattern] = ()) -> None:
        self._workspace = workspace
        self.patterns = tuple(patterns)
        self._compiled: dict[str, re.Pattern[str]] = {}

    def removes(self, tool: str) -> bool:
        """Whether a tool is denied whole, and so is not offered."""
        return any(pattern.covers_all and pattern.names(tool) for pattern in self.patterns)

    def hides(self, path: Path) -> bool:
        """Whether a rule keeps a file's content from the model."""
        return any(self._on_paths([path], [READ_FILE.name], self.patterns))

    def keeps_from_read_file(self, path: Path) -> bool:
        return self.removes(READ_FILE.name) or self.hides(path)

    def unreadable(self) -> tuple[str, ...]:
        """What `hides` covers, as absolute globs."""
        start = escape(str(self._workspace))
        globs = [
            os.path.join(start, p.argument) for p in self.patterns if p.argument and p.tool == READ_FILE.name
        ]
        return tuple(form for glob in globs for form in (glob, f"{glob}/**"))

    def matching(self, action: Action, details: CallDetails) -> Pattern | None:
        return next(self._matches(action, details), None) if self.patterns else None

    def _matches(self, action: Action, details: CallDetails) -> Iterator[Pattern]:
        named = [pattern for pattern in self.patterns if pattern.names(action.tool)]
        yield from (p for p in named if p.covers_all or p.covers_remote(action) or _has_parameter(action, p))
        # A rule about a file holds whichever tool reaches for it.
        related = EDIT_TOOLS if action.kind == "edit" else ()
        yield from self._on_paths(action.paths, [action.tool, READ_FILE.name, *related], self.patterns)
        if details.script:
            line = LineCommands(action.command, details, ignore_case=self._ignores_case)
            yield from (pattern for pattern in named if line.match(pattern, unknown_fits=not pattern.source))
            yield from self._on_named_files(line, details)

    def _on_named_files(self, line: LineCommands, details: CallDetails) -> Iterator[Pattern]:
        """A word is no file just because a file has that name: `npm run build` reads no folder `build`."""
        script, real = details.script, details.named.real
        assert script
        entered = (real.get(part[-1], ()) for part in script.parts if part[:1] == (Word("cd", True),))
        folders = {self._workspace}.union(*entered)

        def paths(words: Iterable[Word]) -> set[Path]:
            # As in `HEAD:.env`, `if=.env` and `@.env`.
            texts = [(word, {word.text, re.split("[=:@]", word.text)[-1]} - {""}) for word in words]
            written = {f / os.path.expanduser(name) for _, names in texts for name in names for f in folders}
            return written.union(*(real.get(word, ()) for word, _ in texts))

        read = paths([*script.reads, *(word for words in line.commands for word in read_by(words))])
        yield from self._on_paths(read, [READ_FILE.name], self.patterns)
        yield from self._on_paths(paths(Word(n, True) for n in script.writes), EDIT_TOOLS, self.patterns)
        # Claude Code's rules follow the programs that it knows. The user's follow a path into any program.
        own, theirs = ([p for p in self.patterns if bool(p.source) is kind] for kind in (False, True))
        plain = (path for word in real for path in real[word] if "/" in word.text or os.path.isfile(path))
        yield from self._on_paths(plain, [READ_FILE.name], own)
        changed = paths(word for words in line.commands for word in written_by(words))
        yield from self._on_paths(changed, EDIT_TOOLS, theirs)

    def _on_paths(
        self, paths: Iterable[Path], tools: Sequence[str], patterns: Iterable[Pattern]
    ) -> Iterator[Pattern]:
        patterns = [p for p in patterns if p.argument and p.tool in tools]
        if not patterns:
            return
        forms = {Path(way(path)) for path in paths for way in (os.path.normpath, real_path)}
        for place in {place for form in forms for place in (form, *form.parents)}:
            name = self._folded(place.as_posix())
            yield from (pattern for pattern in patterns if self._covers(pattern, place, name))

    def _covers(self, pattern: Pattern, path: Path, name: str) -> bool:
        # `build/**` holds for that folder itself, but not for a script named `build`.
        folder = pattern.argument.removesuffix("/**")
        if folder != pattern.argument and self._fits(folder, name) and not os.path.isfile(path):
            return True
        return self._fits(pattern.argument, name) and not any(self._fits(one, name) for one in pattern.spared)

    def _fits(self, written: str, name: str) -> bool:
        if written not in self._compiled:
            from wcmatch import glob  # slow to import

            whole = self._folded(os.path.join(glob.escape(self._workspace.as_posix()), written))
            regexes, _ = glob.translate(whole, flags=glob.GLOBSTAR | glob.DOTGLOB)
            self._compiled[written] = re.compile(regexes[0])
        return bool(self._compiled[written].fullmatch(name))

    def _folded(self, text: str) -> str:
        return unicodedata.normalize("NFC", text).casefold() if self._ignores_case else text

    @cached_property
    def _ignores_case(self) -> bool:
        """Whether `Vault` may be the folder `vault`, as on macOS and on a Windows drive under WSL."""
        other = self._workspace.parent / self._workspace.name.swapcase()
        with contextlib.suppress(OSError):
            if other != self._workspace and other.samefile(self._workspace):
                return True
        return sys.platform == "darwin"


def _has_parameter(action: Action, pattern: Pattern) -> bool:
    def folded(value: object) -> str:
        return re.sub(r"[:_]", "-", str(value).lower())  # a plugin's `kit:deploy` is `kit-deploy` here

    if not pattern.parameter:
        return False
    name, wanted = pattern.parameter
    value = (action.arguments or {}).get(name)
    return value is not None and fnmatchcase(folded(value), word_glob(folded(wanted)))
