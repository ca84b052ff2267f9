"""Finding skills on disk."""
