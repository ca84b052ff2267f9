"""The built-in engine: its process and its model files."""
