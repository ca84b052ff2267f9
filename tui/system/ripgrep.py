"""Finding the ripgrep program that the install brought."""

import functools
import os
import shutil
import sys
import sysconfig

from tui.core.errors import ToolError


@functools.cache
def ripgrep() -> str:
    """The program's absolute path. Raises ToolError if there is none."""
    folders = (
        sysconfig.get_path("scripts"),
        os.path.dirname(sys.executable),
        sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user")),
        *os.get_exec_path(),
    )
    name = "rg.exe" if os.name == "nt" else "rg"
    # A relative entry of PATH would let a repository supply the program.
    for folder in filter(os.path.isabs, folders):
        if found := shutil.which(os.path.join(folder, name)):
            return found
    raise ToolError("ripgrep (rg) is missing. Reinstall gbs-tui, or install ripgrep on PATH.")
