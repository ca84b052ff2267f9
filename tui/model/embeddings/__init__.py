"""Search by meaning: an embedding model, its download, and the cache of its vectors."""
