"""Speaking MCP to one server. The only code that imports the SDK."""

import logging

# The SDK's log would reach the terminal, and its tracebacks can hold tokens.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())
    logging.getLogger(_name).propagate = False
