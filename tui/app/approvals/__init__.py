"""The approval queue on the screen: when it opens, what it shows, and which keys count as answers."""
