"""The byte streams to a server: a child process, or HTTP."""
