"""Records that earlier versions wrote, as today's version would write them.

A conversation that goes on keeps its old lines, so each record is known by its shape, not by the header.
"""

import re

from tui.core.messages import Json
from tui.core.settings import Mode

# Before version 3, these facts were stored only as words for display. The patterns are those of that time.
_STATUSES = {
    "denied": "denied",
    "refused": "refused",
    "stopped": "stopped",
    "not read yet": "unread",
    "timed out": "timed_out",
}
_ENDING = re.compile(r"exit (\d+)|ended by signal (\d+)")
_DENIAL = "The user denied this call."
_SYNTAX_ERROR = re.compile(r"not valid (.+?)\. Fix the syntax error at (line .*?\.)(?: The line is:|$)")


def migrate(record: Json) -> None:
    """Changes `record` in place. Its text must already be in `text` or `content`."""
    if record["type"] == "tool" and "status" not in record["result"]:
        _result_before_3(record["name"], record["result"])
    elif "parts" not in record and any(note.startswith("Plan mode: ") for note in record.get("notes", ())):
        record["mode"] = Mode.PLAN  # version 1 shows the mode only by this note


def _result_before_3(tool: str, result: Json) -> None:
    ok, summary, content = result.get("ok", True), result.get("summary", ""), result["content"]
    result["status"] = "ok" if ok else _STATUSES.get(summary, "failed")
    if tool in ("run_command", "job") and (ending := _ENDING.fullmatch(summary)):
        result["exit_code"] = int(ending[1] or f"-{ending[2]}")
    elif tool == "run_command" and ok and not summary.startswith("job "):
        result["exit_code"] = 0
    if file := result.get("file"):
        result["files"] = [file]
        result["partial"] = summary.startswith(("lines ", "part of "))
    if result["status"] == "denied":
        before, _, told = content.rpartition(_DENIAL)
        reason = told.partition("Their reason: ")[2].partition("\n")[0]
        result["remark"] = f"{before}{reason and f'“{reason}”'}".strip()
    elif result.get("diff") and (broken := _SYNTAX_ERROR.search(content.partition("\n")[0])):
        result["remark"] = f"Not valid {broken[1]} at {broken[2]}"
