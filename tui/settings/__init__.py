"""Reading and editing the settings file."""
