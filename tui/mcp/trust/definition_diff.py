"""How one definition, of a server or a tool, differs from an earlier one."""

import json

from tui.core.messages import Json

_COMPARED_LINES = 2000


def spell(definition: Json) -> str:
    return json.dumps(definition, indent=2, ensure_ascii=False)


def difference(old: Json, new: Json) -> str:
    """A unified diff of the two as JSON."""
    import difflib

    before, after = spell(old).split("\n"), spell(new).split("\n")
    if len(before) + len(after) > _COMPARED_LINES:  # matching lines up takes quadratic time
        return "\n".join([*(f"-{line}" for line in before), *(f"+{line}" for line in after)])
    return "\n".join(difflib.unified_diff(before, after, "before", "now", lineterm=""))
