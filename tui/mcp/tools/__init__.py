"""Servers' tools as the model is offered them."""
