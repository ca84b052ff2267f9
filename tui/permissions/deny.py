"""Deny rules. An allow rule covers only what it is sure of; a deny rule also catches what may be meant."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from glob import escape
from itertools import dropwhile
from pathlib import Path

from tui.core.tool import Action
from tui.permissions.inspect_call import CallDetails
from tui.permissions.known_programs import SHELLS, WRAPPERS
from tui.permissions.patterns import EDIT_TOOLS, Pattern, word_glob
from tui.permissions.shell_parser import Script, Word

_COMMAND_END = re.compile(r"[;&|()`\n]")
_RUNNERS = re.compile(r"python[\d.]* -m|(?:uv|poetry|pipenv|pdm|conda|npm|pnpm|yarn|bundle) (?:run|exec)")
_OPEN_HEREDOC = re.compile(r"(?<!<)<<-?[ \t]*\w")


class DenyRules:
    """The deny rules in force."""

    def __init__(self, workspace: Path, patterns: Iterable[Pattern] = ()) -> None:
        self._workspace = workspace
        self.patterns = tuple(patterns)

    def removes(self, tool: str) -> bool:
        """Whether a tool is denied whole, and so is not offered."""
        return any(pattern.covers_all and pattern.names(tool) for pattern in self.patterns)

    def hides(self, path: Path) -> bool:
        """Whether a rule keeps a file's content from the model."""
        return any(self._on_paths([path], ["read_file"]))

    def keeps_from_read_file(self, path: Path) -> bool:
        return self.removes("read_file") or self.hides(path)

    def unreadable(self) -> tuple[str, ...]:
        """What `hides` covers, as absolute globs."""
        start = escape(str(self._workspace))
        globs = [
            os.path.join(start, p.argument) for p in self.patterns if p.argument and p.tool == "read_file"
        ]
        return tuple(form for glob in globs for form in (glob, f"{glob}/**"))

    def matching(self, action: Action, details: CallDetails) -> Pattern | None:
        return next(self._matches(action, details), None)

    def _matches(self, action: Action, details: CallDetails) -> Iterator[Pattern]:
        named = [pattern for pattern in self.patterns if pattern.names(action.tool)]
        commands = list(_commands(action.command, details.script)) if named and details.script else []
        for pattern in named:
            whole_line = details.script and pattern.covers_line(action.command)
            in_part = any(_may_be(words, pattern.words) for words in commands)
            if pattern.covers_all or pattern.covers_remote(action) or whole_line or in_part:
                yield pattern
        # A rule about a file holds whichever tool reaches for it.
        related = EDIT_TOOLS if action.kind == "edit" else ()
        yield from self._on_paths(action.paths, [action.tool, "read_file", *related])
        if details.script:
            yield from self._on_paths(set().union(*details.named.real.values()), ["read_file"])
            written = [self._workspace / os.path.expanduser(name) for name in details.script.writes]
            yield from self._on_paths(written, EDIT_TOOLS)

    def _on_paths(self, paths: Iterable[Path], tools: Sequence[str]) -> Iterator[Pattern]:
        patterns = [p for p in self.patterns if p.argument and p.tool in tools]
        for path in paths if patterns else ():
            forms = {Path(os.path.normpath(path)), Path(os.path.realpath(path))}
            places = {place for form in forms for place in (form, *form.parents)}
            yield from (p for p in patterns if any(p.covers_path(at, self._workspace) for at in places))


def _commands(line: str, script: Script) -> Iterator[Sequence[Word]]:
    """Each command that the line may run, also behind `sudo`, `xargs`, `sh -c` and their like."""
    parts = [list(dropwhile(lambda word: re.match(r"\w+=", word.text), part)) for part in script.parts]
    yield from filter(None, parts)
    if script.doubt and script.reads:  # the parser takes the words after a redirect for its own
        yield from ([*part, *script.reads] for part in parts if part)
    wrapped = [part for part in parts if part and _wraps(part)]
    texts = []
    if not script.parsed or any(_takes_line(word) for part in wrapped for word in part):
        texts = [line]  # a shell takes its commands from a quoted word, a pipe or a here-document
    elif heredoc := _OPEN_HEREDOC.search(line):
        texts = line[heredoc.end() :].replace("\\`", "").split("`")[1::2]  # the parser misses these
    for text in texts:
        pieces = _COMMAND_END.split(re.sub(r"""\\\n|['"\\]""", "", text))
        wrapped += [[Word(word, True) for word in piece.split()] for piece in pieces]
    for part in wrapped:
        yield from (part[start:] for start, word in enumerate(part) if word.literal)


def _wraps(part: Sequence[Word]) -> bool:
    names = [os.path.basename(word.text) for word in part[:2]]
    return names[0] in WRAPPERS or bool(_RUNNERS.fullmatch(" ".join(names)))


def _takes_line(word: Word) -> bool:
    return os.path.basename(word.text) in SHELLS or word.text == "-S"  # as in `env -S`


def _may_be(command: Sequence[Word], expected: Sequence[str]) -> bool:
    """`git push *` also catches `/usr/bin/git -C app push` and `git $ACTION`, but not `git stash push`."""
    if not expected:
        return False
    program = Word(os.path.basename(command[0].text), not re.search(r"[$`*?{][^/]*$", command[0].text))
    if not _may_fit(program, os.path.basename(expected[0])):
        return False
    words, position = command[1:], 0
    for wanted in expected[1:]:
        if wanted.startswith("-"):  # an option may stand anywhere
            if not any(word.literal and _may_fit(word, wanted) for word in words):
                return False
        elif wanted != "*":
            while position < len(words) and not _may_fit(words[position], wanted):
                loose = "*" in expected[:-1] or any(w.text[:1] == "-" for w in command[position:][:2])
                if not loose:
                    return False
                position += 1
            if (position := position + 1) > len(words):
                return False
    return expected[-1].endswith("*") or len(command) <= len(expected)


def _may_fit(word: Word, expected: str) -> bool:
    return not word.literal or fnmatchcase(word.text, word_glob(expected))
