"""Assistance for small models: showing them what matters, narrowing their choices, checking their word."""
