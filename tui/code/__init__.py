"""What gbs-tui knows of a project's code: its definitions, and a search over them."""
