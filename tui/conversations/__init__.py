"""Stored conversations, and their export."""
