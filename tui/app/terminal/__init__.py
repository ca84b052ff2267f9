"""What stands between a POSIX terminal and Textual: its signals, pastes and key codes."""
