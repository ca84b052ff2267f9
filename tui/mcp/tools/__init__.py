"""Servers' tools as the model sees them."""
