"""Undo and redo of a turn's changes to files."""
