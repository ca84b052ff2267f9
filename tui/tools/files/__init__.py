"""The tools that read and write files."""
