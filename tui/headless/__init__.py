"""The `-p` front end: one turn with no screen."""
