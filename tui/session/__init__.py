"""The one door for front ends and subcommands: `Workspace`, and the `Session` that it opens."""
