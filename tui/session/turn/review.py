"""The message that asks the model to review changes."""

import subprocess
from collections.abc import Callable
from functools import partial

from tui.core.errors import UserError
from tui.core.messages import Result
from tui.session.workspace import Workspace
from tui.system.credentials import is_credential_file
from tui.system.read_git import read_git
from tui.text.sanitize import encodable, one_line
from tui.tools.truncate import truncate_result

_TASK = "Name each bug or risk with its file and line, the worst first. Change nothing."
_DIFF = ("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--no-renames", "--ignore-submodules")


def review_request(workspace: Workspace, branch: str) -> str:
    """The request to review the uncommitted changes, or a branch. Blocks. Raises UserError."""
    git = partial(read_git, workspace.path, seconds=30)

    def secret(name: str) -> bool:
        return is_credential_file(path := workspace.path / name) or workspace.permissions.denied.hides(path)

    try:
        span, what = _branch_span(git, branch) if branch else ("HEAD", "the uncommitted changes")
        new = [] if branch else git("ls-files", "--others", "--exclude-standard", "-z").split("\0")[:-1]
        changed = git(*_DIFF, "--relative", "--name-only", "-z", span, "--").split("\0")[:-1]
        left_out = (f":(exclude,literal){name}" for name in changed if secret(name))
        diff = git(*_DIFF, "--relative", span, "--", ".", *left_out)
    except (OSError, ValueError, subprocess.SubprocessError):
        cause = f"a branch named {one_line(branch)}" if branch else "a repository with a commit"
        raise UserError(f"git finds nothing to compare. /review needs {cause}.") from None
    if not (diff or new):
        raise UserError(f"There is nothing to review in {what}.")
    opening = f"New files, which you can read: {one_line(', '.join(new), 1000)}\n" if new else ""
    whole = workspace.masks.apply(encodable(opening + diff))
    text = truncate_result(Result(whole), workspace.models.main.window // 3, workspace.path).content
    return f"Review {what}. {_TASK}\n\n{text}"


def _branch_span(git: Callable[..., str], branch: str) -> tuple[str, str]:
    """What to compare, for git and in words. A branch that has nothing new is taken for the base."""
    if not git("rev-list", "-1", f"HEAD...{branch}"):  # it is the one that is checked out
        trunk = "main" if git("branch", "--list", "main") else "master"
        return f"{trunk}...HEAD", f"the branch {branch}"
    if branch.rpartition("/")[2] in ("main", "master") or not git("rev-list", "-1", f"HEAD..{branch}"):
        return f"{branch}...HEAD", f"what this branch adds to {branch}"
    return f"HEAD...{branch}", f"the branch {branch}"
