"""The log file, for faults of our own. Nothing is logged to the terminal, and no secret to the file."""

import contextlib
import logging
import os
from pathlib import Path

from tui.system.app_dirs import log_folder, make_private
from tui.text.secrets import Secrets

_LARGEST = 1_000_000
_secrets: set[str] = set()


def log_file() -> Path:
    return log_folder() / "gbs-tui.log"


def keep_out(secret: str | None) -> None:
    """Mask a key or token in the log, beside those in variables that are named like credentials."""
    if secret:
        _secrets.add(secret)


def start_logging() -> None:
    logging.basicConfig(handlers=[_Handler()], format="%(asctime)s %(name)s: %(message)s", force=True)
    logging.captureWarnings(True)


def fault(error: BaseException) -> str:
    """Log an error that nobody expected, and return what to tell the user."""
    logging.getLogger("tui").error("Unexpected fault", exc_info=error)
    return f"gbs-tui hit a fault of its own ({type(error).__name__}). The details are in {log_file()}"


class _Handler(logging.Handler):
    """Opens the file for each record: records are rare, and several instances share it."""

    def emit(self, record: logging.LogRecord) -> None:
        from tui.system.credentials import is_credential_name  # its patterns are slow to compile

        named = (value for name, value in os.environ.items() if is_credential_name(name))
        text = Secrets([*_secrets, *named]).mask(self.format(record))
        with contextlib.suppress(OSError):
            path = log_file()
            make_private(path.parent)
            if path.exists() and path.stat().st_size > _LARGEST:
                path.replace(path.with_suffix(".old.log"))
            with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(f"{text}\n".encode(errors="replace"))
