"""What git needs in order to work in the sandbox, and which of its settings a command may change."""

import contextlib
import os
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from tui.system.git_head import read_text
from tui.system.read_git import read_git

# What `init`, `clone`, `remote add`, tracking a branch and setting an author write. None runs a program.
_HARMLESS = {
    "core": r"repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks",
    "extensions": r"objectformat|refstorage",
    "user": r"name|email",
    "remote": r"fetch|url(?!.*::)",
    "branch": r"merge|rebase|description|vscode-merge-base|remote(?!.*::)",
    "pull": r"rebase|ff",
    "submodule": r"active",
}
_SECTION = re.compile(r'\[(\w+)(?: "[^"\\]*")?\]')


class _Setting(NamedTuple):
    section: str
    line: str
    harmless: bool


def harmless_settings(config: str) -> str:
    """A repository's `config`, with only the settings that are known to run nothing."""
    return "".join(f"{each.section}\n\t{each.line}\n" for each in _settings(config) if each.harmless)


def is_harmless_change(before: str, after: str) -> bool:
    """Whether git would run the same programs as before, and push to the same places."""
    old, new = _settings(before), _settings(after)
    if [each for each in old if not each.harmless] != [each for each in new if not each.harmless]:
        return False
    earlier, now = ({each for each in side if each.line.lower().startswith("url")} for side in (old, new))
    return {each.section for each in earlier}.isdisjoint(each.section for each in now - earlier)


def ignore_rules(hidden: Iterable[Path], top: Path) -> str:
    """The user's global rules, and one for each hidden file, on which `git add -A` would otherwise fail."""
    users = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git/ignore")
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        users = top / read_git(top, "config", "--path", "core.excludesFile", seconds=5).strip()
    # `?` stands for any character that a pattern would need escaped.
    own = (re.sub(r"[\s\\*\[]", "?", f"/{path.relative_to(top)}") for path in hidden if top in path.parents)
    return "\n".join([read_text(users), *own, ""])


def overlooking_hidden_files(rules: Path, environment: dict[str, str]) -> dict[str, str]:
    """Variables that give git the ignore `rules`, and have it judge a tracked file by size and time alone."""
    given = environment.get("GIT_CONFIG_COUNT", "")
    count = int(given) if given.isdecimal() else 0
    added: dict[str, str] = {}
    settings = {"core.excludesFile": str(rules), "core.checkStat": "minimal", "core.trustCtime": "false"}
    for key, value in settings.items():
        added |= {f"GIT_CONFIG_KEY_{count}": key, f"GIT_CONFIG_VALUE_{count}": value}
        count += 1
    return added | {"GIT_CONFIG_COUNT": str(count)}


def _settings(config: str) -> list[_Setting]:
    found, section, keys = [], "", None
    for line in filter(None, map(str.strip, config.split("\n"))):
        if plain := _SECTION.fullmatch(line):
            section, keys = line, _HARMLESS.get(plain[1])
        else:
            keys = None if line.startswith("[") else keys
            harmless = bool(keys and re.fullmatch(rf"(?:{keys}) = [^\\]*", line, re.IGNORECASE))
            found.append(_Setting(section, line, harmless))
    return found
