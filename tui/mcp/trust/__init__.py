"""Consent to servers and their tools, and masking of secrets."""
