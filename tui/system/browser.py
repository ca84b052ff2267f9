"""Opens a page in the user's browser, where they have one that leaves the terminal alone."""

import os
import sys
import threading


def open_in_browser(url: str) -> None:
    """Returns at once. Show the address as well, since nothing may open."""
    import webbrowser  # the first paint does not need it

    # Without a display, the only browsers are those that would take over this terminal.
    if sys.platform != "linux" or any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"))):
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
