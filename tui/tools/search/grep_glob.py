"""`grep` and `glob`: finding text and files, among those that the ignore files leave."""

import asyncio
import os
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from tui.core.builtin_tools import GLOB, GREP
from tui.core.errors import ToolError
from tui.core.messages import Json, Result
from tui.core.tool import Action, CallContext
from tui.system.credentials import is_credential_file, is_credential_path
from tui.system.files import real_path
from tui.system.ripgrep import PatternRejected, ignore_flags, scan
from tui.text.sanitize import encodable, one_line
from tui.tools.files.base import FileTool
from tui.tools.files.paths import Target, label, locate
from tui.tools.search.links import links_below
from tui.tools.search.matches import MOST, Listing, RipgrepSearch

_WILD = re.compile(r"[*?\[{]")
_ANY_TEXT = re.compile(r"\.[*+{]|\[\^|\\[wS]")
_SPECIAL = re.compile(r"[(\[{$^*+?\\]")

_Wanted = Callable[[str], bool]


class Grep(FileTool):
    """The `grep` tool, which finds the lines that match a regex."""

    spec = GREP.spec

    async def prepare(self, arguments: Json, context: CallContext) -> Action:
        pattern = arguments["pattern"]
        written, glob = arguments.get("path") or ".", arguments.get("glob") or ""
        if not pattern:
            raise ToolError("pattern is empty. To list files, use glob.")
        if "\n" in pattern:
            raise ToolError("grep matches within one line. Search for a single line of the text.")
        target = locate(written, self._workspace)
        if not glob and _WILD.search(written) and not (target.inside and os.path.exists(target.real)):
            target, glob = _split(written, self._workspace)  # a glob sent as the path
        subject = pattern if target.real == self._workspace else f"{pattern} in {target.label}"
        return self._read_action(target, one_line(subject), lambda: _grep(arguments, target, glob, context))


class Glob(FileTool):
    """The `glob` tool, which finds files by name."""

    spec = GLOB.spec

    async def prepare(self, arguments: Json, context: CallContext) -> Action:
        pattern = _below(arguments.get("path") or "", arguments["pattern"])
        target, glob = _split(pattern, self._workspace)
        return self._read_action(target, one_line(pattern), lambda: _glob(target, glob))


def _below(folder: str, pattern: str) -> str:
    if folder in ("", ".", "./") or pattern.startswith(("/", folder.rstrip("/") + "/")):
        return pattern
    return f"{folder.rstrip('/')}/{'' if '/' in pattern else '**/'}{pattern}"


def _split(pattern: str, workspace: Path) -> tuple[Target, str]:
    """The folder that a glob starts from, which is what gets judged, and the glob below it."""
    wild = _WILD.search(pattern)
    if not wild:
        target = locate(pattern, workspace)
        if "/" in pattern or not target.inside or os.path.isdir(target.real):
            return target, ""
    cut = pattern.rfind("/", 0, wild.start() if wild else 0) + 1
    return locate(pattern[:cut], workspace), f"/{pattern[cut:]}" if cut else pattern


def _filter(target: Target, glob: str) -> _Wanted:
    """Matched here because ripgrep's own `--glob` would bring ignored files back."""
    from wcmatch import glob as wc  # slow to import

    if not glob or not os.path.isdir(target.real):
        return lambda _: True
    flags = wc.GLOBSTAR | wc.BRACE | wc.DOTGLOB | wc.NEGATE | wc.NEGATEALL
    try:
        matcher = wc.compile(_readings(glob), flags=flags | wc.MATCHBASE * ("/" not in glob))
    except Exception as error:  # wcmatch keeps the class of its "too many braces" error private
        raise ToolError(f"The glob is not usable: {error}.") from None
    # Models write the glob from the searched folder, or from the workspace.
    starts = {len(os.path.join(target.real, ""))}
    if target.inside and not glob.startswith(("/", "!")):
        starts.add(len(os.path.join(target.workspace, "")))
    return lambda path: any(matcher.match(path[start:]) for start in starts)


def _readings(glob: str) -> list[str]:
    """What a model may mean by a glob: also a list with commas, a folder, or a name such as `[id]`."""
    globs = [glob] if "{" in glob else [glob, *glob.split(",")]
    globs = [each for written in globs if (each := written.strip().removeprefix("./").lstrip("/"))]
    globs += [f"{each.rstrip('/')}/**" for each in globs if each.endswith("/") or not _WILD.search(each)]
    return list(dict.fromkeys([*globs, *(each.replace("[", "[[]") for each in globs)]))


def _check(target: Target, glob: str) -> _Wanted:
    target.confirm()
    if not os.path.exists(target.real):
        raise target.missing()
    if not (target.real.is_dir() or target.real.is_file()):
        raise ToolError(f"{target.label} is a pipe, socket or device, not a file.")
    return _filter(target, glob)


async def search_flags(target: Target) -> list[str]:
    return await ignore_flags(target.workspace) if target.inside else []


async def _files(target: Target, wanted: _Wanted, flags: list[str]) -> list[str]:
    def collect(records: Iterator[bytes]) -> list[str]:
        paths = islice(filter(wanted, map(os.fsdecode, records)), MOST + 1)
        return sorted(label(Path(path), target.workspace) for path in paths)

    return await scan(target.real, flags, b"\0", collect)


async def _glob(target: Target, glob: str) -> Result:
    wanted, scope = await asyncio.to_thread(_check, target, glob), await search_flags(target)
    names = await _files(target, wanted, [*scope, "--files"])
    notes = await _links_note(target, glob, wanted, scope, found=bool(names))
    return Listing(names, len(names), "file").result(
        "No files match. Folders, links and ignored files are not listed.", notes
    )


async def _links_note(
    target: Target, glob: str, wanted: _Wanted, scope: list[str], *, found: bool
) -> list[str]:
    """Names the links to what was not searched. Those that leave the workspace count if nothing is found."""
    whole = "/" not in glob.removeprefix("/").removeprefix("**/")
    if not target.real.is_dir() or (found and whole and target.real == target.workspace):
        return []

    def missed(link: Path) -> bool:
        real = real_path(Path(link))
        if (whole and real.is_relative_to(target.real)) or (
            found and not real.is_relative_to(target.workspace)
        ):
            return False
        return os.path.isdir(real) or (os.path.isfile(real) and wanted(str(link)))

    def collect(records: Iterator[bytes]) -> list[str]:
        links = links_below(target.real, map(os.fsdecode, records))
        return sorted(label(link, target.workspace) for link in links if missed(link))

    names = await scan(target.real, [*scope, "--files"], b"\0", collect)
    return [f"[Not searched, as links are not followed: {_some(names)}. Give one as path.]"] if names else []


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + (", …" if len(names) > 3 else "")


async def _grep(arguments: Json, target: Target, glob: str, context: CallContext) -> Result:
    pattern, in_glob = arguments["pattern"], await asyncio.to_thread(_check, target, glob)
    folder = target.real.is_dir()
    scope = await search_flags(target)
    notes = []
    flags = [*scope, f"--regexp={encodable(pattern)}", *([] if folder else ["--text"])]
    if arguments.get("ignore_case"):
        flags.append("--ignore-case")
    if "\\r" not in pattern:
        flags.append("--crlf")  # read_file shows no CR, so `$` must match before one

    def wanted(path: str) -> bool:
        return in_glob(path) and not context.hidden(Path(path))

    def name_of(path: str) -> str:
        # A line feed in a name leaves only the name's end here, which cannot be judged.
        shown = path.startswith(str(target.real)) and wanted(path)
        shown = shown and not (folder and is_credential_file(Path(path)))
        return label(Path(path), target.workspace) if shown else ""

    async def search(syntax: str) -> Listing:
        matches = RipgrepSearch(target, [*flags, syntax], name_of)
        if arguments.get("files_only"):
            return await matches.files()
        return await matches.lines(int(arguments.get("context") or 0), context.budget)

    try:
        found = await search("--engine=auto")
    except PatternRejected:
        found = await search("--fixed-strings")
        notes.append("[The pattern is not a valid regex, so it was taken as plain text.]")
    else:
        # Code such as `total(cart)` is a valid regex that does not match itself.
        if not found.lines and _SPECIAL.search(pattern) and (found := await search("--fixed-strings")).lines:
            notes.append("[Nothing matched the regex, so it was taken as plain text.]")
    lines = found.lines
    if not lines and glob and folder and not await _files(target, wanted, [*scope, "--files"]):
        notes.append("[No file matches the glob. Write it like *.py or src/**.]")
    elif not lines and "\\|" in pattern:
        notes.append("[For either of two words, write a|b with no backslash.]")
    if not pattern.isascii() or (not lines and _ANY_TEXT.search(pattern)):
        # A dot matches no byte that is not UTF-8.
        listing = [*scope, "--files-with-matches", "--invert-match", "--regexp=^.*$"]
        if opaque := await _files(target, wanted, listing):
            notes.append(f"[Not UTF-8, so only their ASCII text can match: {_some(opaque)}.]")
    notes += await _links_note(target, glob, wanted, scope, found=bool(lines))
    # Named whether or not they match: else one could learn a secret by guessing it letter by letter.
    if folder and (
        skipped := await _files(target, lambda p: is_credential_path(p) and wanted(p), [*scope, "--files"])
    ):
        notes.append(f"[Credential files left out: {_some(skipped)}. Give one as path to ask the user.]")
    return found.result("No matches.", notes)
