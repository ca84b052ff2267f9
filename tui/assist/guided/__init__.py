"""Guided steps, for a model that cannot drive tools: each request asks it for one choice, or one text."""
