"""The tools that find text and files."""
