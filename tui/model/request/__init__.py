"""Building the body of a chat request."""
