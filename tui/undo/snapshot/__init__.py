"""Taking snapshots of the workspace around tool calls."""
