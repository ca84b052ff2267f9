"""`gbs-tui history`: list the workspace's conversations."""

import argparse
import json
from pathlib import Path

from tui.conversations.store import list_conversations
from tui.core.settings import Settings
from tui.text.sanitize import one_line, plural


def run(args: argparse.Namespace, workspace: Path, settings: Settings) -> int:
    summaries = list_conversations(workspace)
    if args.json:
        rows = [
            {
                "id": summary.id,
                "title": summary.title,
                "started": summary.started.isoformat(timespec="seconds"),
                "updated": summary.updated.isoformat(timespec="seconds"),
                "messages": summary.messages,
            }
            for summary in summaries
        ]
        print(json.dumps({"conversations": rows}))
        return 0
    for summary in summaries:
        when, size = summary.updated.astimezone(), plural(summary.messages, "message")
        print(f"{one_line(summary.id)}  {when:%Y-%m-%d %H:%M}  {size:>14}  {one_line(summary.title)}")
    print("\nGo on with one: gbs-tui --resume ID" if summaries else "No conversations in this workspace yet.")
    return 0
