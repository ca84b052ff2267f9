"""What the sandbox kept a command from doing, for the model and the user to hear.

The limits say exactly which paths were out of reach. The rest has to be told from an error's words.
"""

import contextlib
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tui.sandbox.limits import Limits, within
from tui.system.app_dirs import abbreviate
from tui.system.files import real_path

_PATH = re.compile(r"(?:~|\$\{?HOME\}?)?[\w./@+-]+|(?<!\S)~(?!\S)")
_MOST_PATHS = 300
_REFUSAL = re.compile(
    r"permission denied|\bEACCES\b|no such file|\bENOENT\b|not found|not permitted", re.IGNORECASE
)
_READ_ONLY = r"read-only file ?system|\bEROFS\b|resource busy|\bEBUSY\b|operation not permitted"
_FILES = re.compile(
    rf"{_READ_ONLY}|no new privileges|^(?:bwrap|nsenter|sandbox-exec): |docker daemon|docker\.sock"
    r"|connect to (?:\w+ )?bus|authentication agent|^sudo: |failed to sign",
    re.IGNORECASE | re.MULTILINE,
)
# Git goes on past a file that it cannot replace, and may exit with 0.
_GIT_STOPPED = re.compile(rf"^(?:error|warning): .*(?:{_READ_ONLY})$", re.IGNORECASE | re.MULTILINE)
_NETWORK = re.compile(
    r"network is unreachable|\bENETUNREACH\b|\bEAI_AGAIN\b|\bENOTFOUND\b|failure in name resolution"
    r"|no such host|(?:could ?n.t|unable to|failure|failed to) resolv(?:e|ing) (?:host|proxy|')"
    r"|name or service not known|nodename nor servname|dns error"
    r"|\(from versions: none\)|UnknownHostException",
    re.IGNORECASE,
)
_REFUSED = re.compile(r"connection ?refused|ECONNREFUSED|(?:could ?n.t|failed to) connect", re.IGNORECASE)
_PORT = re.compile(r"(?:localhost|127\.0\.0\.1|0\.0\.0\.0|::1)\W{1,4}(?:port\W)?(\d{2,5})\b")
_GPU = re.compile(
    r"no cuda|cuda (?:is )?(?:un|not )available|nvidia driver|nvidia-smi has failed", re.IGNORECASE
)
_SILENCED = re.compile(r"[2&]>\s*/dev/null|2>&-")
_HIDES_FAILURE = re.compile(r"(?:;|\n|\|\|)\s*(?:echo|true)\b")
# What these print is the text of files, which may well speak of errors.
_SHOWS_FILES = re.compile(
    r"(?:^|[;\n(]|&&|\|\||xargs)\s*"
    r"(?:e?grep|rg|cat(?!\s*[<>])|sed -n|awk|head|tail|find|diff|git (?:grep|log|diff|show|blame))\s"
)
_CURL_NO_HOST, _CURL_NO_CONNECTION = 6, 7
_WAY_OUT = "sandbox: false asks the user to run a command outside it."


@dataclass(frozen=True)
class Obstacles:
    """What stood in a confined command's way."""

    notes: tuple[str, ...] = ()
    stopped: bool = False
    """It has failed in a way that running it outside could mend."""
    needs: tuple[Path, ...] = ()
    """It has failed on these hidden files."""
    in_doubt: bool = False
    """Nothing points to the sandbox, but the command may have passed over a refusal in silence."""


def paths_in(text: str, folder: Path) -> list[Path]:
    """Whatever in a command or its output names a path that exists. A wrong guess costs one `lstat`."""
    words = list(dict.fromkeys(word.rstrip(".") for word in _PATH.findall(text)))[:_MOST_PATHS]
    paths = (folder / _expanded(word) for word in words if word)
    return list(dict.fromkeys(real_path(path) for path in paths if os.path.lexists(path)))


def find_obstacles(
    line: str, code: int | None, output: str, limits: Limits, outside_path: Callable[[str], str]
) -> Obstacles:
    """`code` is None for a command that has not ended. `outside_path` is `Sandbox.outside_path`."""
    only_reads = bool(_SHOWS_FILES.search(line))
    failed = code != 0 or (bool(_HIDES_FAILURE.search(line)) and not only_reads)
    refusals = "\n".join(row for row in output.splitlines() if _REFUSAL.search(row))
    refused = paths_in(refusals, limits.folder)
    named = paths_in(line, limits.folder)
    concerned = [*dict.fromkeys([*refused, *named])]
    hidden = [path for path in concerned if limits.reach(path) == "hidden"]
    if _SILENCED.search(line):  # so no message names a hidden file in a folder that it copies or searches
        hidden += [path for path in limits.hidden if path not in hidden and within(path, named)]
    absent = [path for path in concerned if limits.reach(path) == "absent" and path not in limits.scratch]
    notes = (
        [f"The sandbox hides {_names([*hidden, *absent], limits)}. {_WAY_OUT}"] if hidden or absent else []
    )
    notes += _thrown_away(line, "" if failed or only_reads else output, limits, outside_path)
    stopped = bool(failed and absent and not only_reads)
    if _GIT_STOPPED.search(output) or (failed and _FILES.search(output)):
        stopped = True
        concerned = [path for path in paths_in(output, limits.folder) if path not in limits.writable]
        fixed = [path for path in concerned if limits.reach(path) == "read-only"]
        # A folder cannot be moved while it holds such a file.
        fixed += [path for path in (*limits.read_only, *limits.hidden) if within(path.parent, concerned)]
        if inside := [path for path in fixed if within(path, limits.writable)]:
            notes.append(
                f"The sandbox kept {_names(inside, limits)} as it was: protected, hidden or beyond undo."
            )
        else:
            notes.append(
                "The sandbox may have stopped this: it shuts out writes and services outside the project."
            )
    elif failed and not limits.network and _needs_network(line, code, output):
        stopped = True
        notes.append("The sandbox may have stopped this: it shuts out the network.")
    elif failed and not limits.gpu and _GPU.search(output):
        stopped = True
        notes.append("The sandbox hides the GPU, unless the user sets sandbox.gpu.")
    needs = [path for path in hidden if path in refused] if failed and not only_reads else []
    return Obstacles(
        tuple(notes), stopped, tuple(needs), not (notes or only_reads or line.startswith("git "))
    )


def _thrown_away(line: str, output: str, limits: Limits, outside_path: Callable[[str], str]) -> list[str]:
    notes = []
    words = [word.rstrip(".") for word in dict.fromkeys(_PATH.findall(f"{line}\n{output}"))][:_MOST_PATHS]
    if temporary := [word for word in words if outside_path(word) != word]:
        notes.append(
            f"{', '.join(temporary[:5])} lies in the sandbox's own /tmp. Commands and read_file see it, but "
            "the user does not, and it is thrown away at the end."
        )
    passing = [*limits.scratch, *limits.caches, Path("/dev/shm"), Path("/run")] if limits.scratch else []
    if cached := [
        path
        for path in map(_expanded, _PATH.findall(line))
        if within(path, passing) and not within(path, limits.read_only)
    ]:
        notes.append(f"What a command writes to {_names(cached, limits)} is thrown away by the sandbox.")
    return notes


def _expanded(word: str) -> Path:
    return Path(os.path.expanduser(re.sub(r"^\$\{?HOME\}?", "~", word)))


def _names(paths: Sequence[Path], limits: Limits) -> str:
    inside = limits.folder
    names = [str(p.relative_to(inside)) if inside in p.parents else abbreviate(p) for p in paths[:5]]
    return ", ".join(names) + (f" and {len(paths) - 5} more" if len(paths) > 5 else "")


def _needs_network(line: str, code: int | None, output: str) -> bool:
    curl = code if "curl" in line else None  # with -s it says nothing
    if _NETWORK.search(output) or curl == _CURL_NO_HOST:
        return True
    if not _REFUSED.search(output) and curl != _CURL_NO_CONNECTION:
        return False
    ports = {int(port) for port in _PORT.findall(f"{line}\n{output}")}
    return not ports or _listens_outside(ports)


def _listens_outside(ports: set[int]) -> bool:
    """If nothing does, the connection would be refused outside the sandbox too."""
    import psutil

    with contextlib.suppress(psutil.Error, OSError):
        listening = (each for each in psutil.net_connections("tcp") if each.status == psutil.CONN_LISTEN)
        return any(each.laddr and each.laddr.port in ports for each in listening)
    return True
