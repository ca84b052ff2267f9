"""The one door for front ends: `Workspace` and `Session`."""
