"""Loading a skill's body and files into the conversation, page by page."""
