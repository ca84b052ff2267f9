"""Which files a command line names, once the shell has expanded its words and followed its `cd`s.

Where bash could go either way, both count. A word that only running the line would settle is a concern.
"""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile, islice
from pathlib import Path

from tui.permissions.folder_readers import credentials_below, reads_folders
from tui.permissions.shell_parser import Script, Word
from tui.system.credentials import is_credential_file, is_credential_name, is_credential_path
from tui.system.files import real_path
from tui.text.sanitize import one_line

# The check runs while the screen waits, so a line that needs more than this asks.
_MOST_PATHS = 1000
_MOST_LISTED = 20_000
_MOST_FOLDERS = 32

_OPEN_NO_FILE = {"echo", "printf", "true", "false", "sleep", "seq", "basename", "dirname", "exit"}
_CHANGE_EXPANSION = {"read", "readarray", "mapfile", "getopts", "let", "set", "shopt", "source", ".", "eval"}
_PREFIX = re.compile(r"builtin|command|time|\w+=.*", re.DOTALL)

_VARIABLE = r"\$(?P<bare>\w++)(?!\{)|\$\{(?P<braced>\w+)\}"
_UNQUOTED = re.compile(
    rf"""'(?P<raw>[^']*)'|"(?P<string>(?:[^"\\]|\\.)*)"|\\(?P<escaped>.)|{_VARIABLE}|[$`'"]""", re.DOTALL
)
_IN_STRING = re.compile(
    rf"""\\(?P<escaped>[$`"\\])|{_VARIABLE}|(?P<plain>\$(?![\w({{\[?$#@*!-])|[^$`])|.""", re.DOTALL
)
_PIECE = re.compile(r"[^\s`;&|<>()=]+")
# As in `--file=.env`, `-f.env`, `HEAD:.env` and `@.env`.
_VALUE_START = re.compile(r"[=:@]|(?<=^-)\w|(?<=^-\w)\w|(?<=^-\w\w)\w")


@dataclass
class NamedPaths:
    """Where a command line's words lead."""

    real: dict[Word, set[Path]] = field(default_factory=dict)
    """All that each word may mean as a path, with links resolved. One that cannot be told is absent."""
    concerns: list[str] = field(default_factory=list)
    """Why only the exact line can be allowed, worded for the card."""
    credential: bool = False
    """The line spells out a credential file. Other concerns give way to a permission for any command."""


class _Unresolved(Exception):
    """What a word stands for cannot be told before the line runs."""


def named_paths(line: str, script: Script, workspace: Path) -> NamedPaths:
    commands = [list(dropwhile(lambda word: _PREFIX.fullmatch(word.text), part)) for part in script.parts]
    programs = [command[0].text if command else "" for command in commands]
    shell = _Shell(workspace, predictable=not script.doubt and _CHANGE_EXPANSION.isdisjoint(programs))
    named = NamedPaths()
    searches = any(word.text.startswith("CDPATH=") for part in script.parts for word in part)
    for program, command in zip(programs, commands, strict=True):
        if program in ("cd", "pushd"):
            try:
                if script.repeats or searches:
                    raise _Unresolved
                shell.change_folder(command[1:])
            except _Unresolved:
                named.concerns.append(f"cannot tell where {program} leads")
    opened = dict.fromkeys(script.reads, True)
    for program, part in zip(programs, script.parts, strict=True):
        opened |= {word: opened.get(word) or program not in _OPEN_NO_FILE for word in part}
    for word, may_open in opened.items():
        try:
            meanings = list(shell.meanings(word))
            secrets = [value for folder, text in meanings for value in shell.credentials(folder, text)]
        except _Unresolved:
            if may_open:
                named.concerns.append(f"cannot tell which files {one_line(word.text, 60)} names")
            continue
        named.real[word] = {real_path(folder / text) for folder, text in meanings}
        named.concerns += [f"names the credential file {name}" for name in secrets]
        named.credential |= bool(secrets)
    if named.concerns and not named.credential:
        named.credential = shell.mentions_credential(line)
    for command in filter(None, commands):
        try:
            named.concerns += [f"would read the credential file {name}" for name in shell.searched(command)]
        except _Unresolved:
            named.concerns.append(f"cannot tell which files {one_line(command[0].text, 60)} reads")
    named.concerns = list(dict.fromkeys(named.concerns))[:5]
    return named


class _Shell:
    """Expands words as bash would, in each folder that the line may be in."""

    def __init__(self, workspace: Path, *, predictable: bool) -> None:
        self._folders = {workspace}
        self._predictable = predictable
        self._paths = self._listed = 0

    def change_folder(self, arguments: Sequence[Word]) -> None:
        """The earlier folders stay possible, as a `cd` can fail or be in a subshell."""
        words = [word for word in arguments if word.text not in ("-L", "-P", "--")]
        for folder, text in list(self.meanings(words[0] if words else Word("~", False))):
            if text.startswith(("-", "+")) or len(self._folders) > _MOST_FOLDERS:
                raise _Unresolved
            for base in {"", *os.environ.get("CDPATH", "").split(":")}:
                # Bash takes `link/..` by its text, unless that fails or -P is given.
                self._folders |= {Path(way(folder / base / text)) for way in (os.path.normpath, real_path)}

    def meanings(self, word: Word) -> Iterator[tuple[Path, str]]:
        """Each folder, with each argument that the word may become there."""
        for folder in sorted(self._folders):
            for text in [word.text] if word.literal else self._expand(word.text, folder):
                if "\0" in text or re.search(r"proc/.*/cwd\b", text):  # that is ours, not the command's
                    raise _Unresolved
                yield folder, text

    def credentials(self, folder: Path, argument: str) -> Iterator[str]:
        """The credential files, or folders of them, in an argument or in an option's value."""
        starts = [0, *(match.end() for match in _VALUE_START.finditer(argument))]
        for value in filter(None, (argument[start:] for start in sorted({*starts[:6], starts[-1]}))):
            self._paths += 1
            if self._paths > _MOST_PATHS:
                raise _Unresolved
            for path in {folder / value, folder / os.path.expanduser(value)}:
                real = real_path(path)
                if (
                    is_credential_path(f"{real}/any")
                    if os.path.isdir(real)
                    else (os.path.isfile(real) and is_credential_file(path))
                ):
                    yield value

    def searched(self, command: Sequence[Word]) -> Iterator[str]:
        """The first credential file that a program such as `grep -r` would come upon, from each folder."""
        if reads_folders(command[0].text, [word.text for word in command[1:]]):
            meanings = [meaning for word in command[1:] for meaning in self.meanings(word)]
            for folder in sorted(self._folders):
                arguments = [text for where, text in meanings if where == folder]
                yield from islice(credentials_below(folder, command[0].text, arguments, self._list), 1)

    def mentions_credential(self, line: str) -> bool:
        """Whether any piece of the line names one, such as a variable's value or the list of a loop."""
        loose = _Shell(next(iter(self._folders)), predictable=True)
        loose._folders = self._folders
        for piece in dict.fromkeys(_PIECE.findall(re.sub(r"""['"\\]""", "", line))):
            with contextlib.suppress(_Unresolved):
                if any(any(loose.credentials(*meaning)) for meaning in loose.meanings(Word(piece, False))):
                    return True
            if "/" in piece and is_credential_path(piece):  # as in `$DIR/.env`
                return True
        return False

    def _expand(self, written: str, folder: Path) -> Iterator[str]:
        import bracex  # kept out of the launch

        if written.startswith(("<(", ">(")):  # a pipe from a command that is judged by itself
            return
        if not self._predictable:
            raise _Unresolved
        glob = _UNQUOTED.sub(lambda piece: _unquote(piece, folder), written)
        try:
            globs = bracex.expand(glob, keep_escapes=True, limit=_MOST_PATHS)
        except (bracex.ExpansionLimitException, RecursionError):
            raise _Unresolved from None
        for glob in globs:
            if glob.startswith("~"):
                user, slash, rest = glob.partition("/")
                if (home := os.path.expanduser(user)) == user:  # such as `~-`
                    raise _Unresolved
                glob = _escape(home) + slash + rest
            yield from self._matches(glob, folder)

    def _matches(self, glob: str, folder: Path) -> list[str]:
        from wcmatch import fnmatch  # slow to import

        found = [""]
        for piece in glob.split("/"):
            bare = re.sub(r"\\.", "_", piece, flags=re.DOTALL)
            if re.search(r"\[.*\[[=.]", bare):  # classes that only bash knows
                raise _Unresolved
            # The piece as written is what bash keeps if nothing matches.
            names = [(start, re.sub(r"\\(.)", r"\1", piece, flags=re.DOTALL)) for start in found]
            for start in found if re.search(r"[*?\[]", bare) else ():
                names += [(start, name) for name in fnmatch.filter(self._list(folder / start), piece)]
            found = [f"{start}{name}/" for start, name in names]
            if len(found) > _MOST_PATHS:
                raise _Unresolved
        return [path[:-1] for path in found]

    def _list(self, folder: Path) -> list[str]:
        names = [".", ".."]  # which `.*` matches in sh, and in bash before 5.2
        with contextlib.suppress(OSError), os.scandir(os.path.realpath(folder)) as entries:
            for entry in entries:
                self._listed += 1
                if self._listed > _MOST_LISTED:
                    raise _Unresolved
                names.append(entry.name)
        return names


def _unquote(piece: re.Match[str], folder: Path) -> str:
    """A quoted piece or a variable, as a glob that matches only its text."""
    kind = piece.lastgroup
    if kind == "string":
        return _IN_STRING.sub(lambda inner: _unquote(inner, folder), piece[kind])
    if kind in ("bare", "braced"):
        name = piece[kind]
        value = str(folder) if name == "PWD" else os.environ.get(name, "")
        # Bash sets some variables itself, and one that holds a credential is withheld from it.
        known = (
            os.path.isabs(value)
            and not re.fullmatch("_|OLDPWD|BASH.*", name)
            and not is_credential_name(name)
        )
        if not known or (piece.re is _UNQUOTED and re.search(r"[\s*?\[]", value)):
            raise _Unresolved
        return _escape(value)
    if not kind:
        raise _Unresolved
    return _escape(piece[kind])


def _escape(text: str) -> str:
    return re.sub(r"[^\w/.]", r"\\\g<0>", text)
