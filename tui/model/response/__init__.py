"""Reading a streamed reply, and the tool calls in it."""
