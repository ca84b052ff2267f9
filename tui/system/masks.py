"""Keeping secrets out of what the model reads, and keeping the masks out of what it writes."""

import contextlib
import hashlib
import os
import re
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from tui.core.errors import UserError
from tui.system.credentials import is_credential_path
from tui.system.files import read_text
from tui.system.secret_patterns import Found, secret_spans, secrets_of_file, secrets_of_variables

_MASK = re.compile(r"\[masked:[0-9a-f]{6}\]")
_MOST_FILES = 100


class Masks:
    """Replaces each secret by a mask of its own, which this run can turn back. Any thread may use it."""

    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace
        self._salt = os.urandom(16)
        self._lock = threading.Lock()
        self._values: dict[str, str] = {}
        """By mask."""
        self._secrets: set[str] = set()
        """Masked wherever they stand."""
        self._url_passwords: set[str] = set()
        self._files: Sequence[Path] = ()
        self._learned: set[object] = set()

    def watch(self, credential_files: Sequence[Path]) -> None:
        """Mask what these files hold, beside those at the top of the workspace."""
        self._files = [path for path in credential_files if path.suffix not in (".pem", ".key")][:_MOST_FILES]

    def apply(self, text: str, spared: Callable[[str], bool] = lambda _: False) -> str:
        """Masks each secret for which `spared` does not hold. Blocks."""
        with self._lock:
            self._catch_up()
            for secret in sorted(self._secrets, key=len, reverse=True):
                if secret in text and not spared(secret):
                    text = text.replace(secret, self._mask(secret))
            spans = secret_spans(text, self._url_passwords)
            parts, at = [], 0
            for start, end in sorted(spans):
                if start >= at and not spared(text[start:end]):
                    parts += [text[at:start], self._mask(text[start:end])]
                    at = end
            return "".join([*parts, text[at:]])

    def lift(self, value: Any, lifted: set[str]) -> Any:
        """A JSON value with the secrets in place of their masks. They are added to `lifted`.

        A mask of an earlier run stays as it is, and is added itself.
        """

        def secret(mask: re.Match[str]) -> str:
            lifted.add(text := self._values.get(mask[0], mask[0]))
            return text

        if isinstance(value, dict):
            return {key: self.lift(item, lifted) for key, item in value.items()}
        if isinstance(value, list):
            return [self.lift(item, lifted) for item in value]
        return _MASK.sub(secret, value) if isinstance(value, str) else value

    def _mask(self, secret: str) -> str:
        digest = hashlib.sha256(self._salt + secret.encode(errors="replace")).hexdigest()
        self._values[mask := f"[masked:{digest[:6]}]"] = secret
        return mask

    def _catch_up(self) -> None:
        variables = set(os.environ.items()) - self._learned
        self._learned |= variables
        self._learn(secrets_of_variables(variables))
        names = []
        with contextlib.suppress(OSError):
            names = [name for name in os.listdir(self._workspace) if is_credential_path(name)][:_MOST_FILES]
        for path in dict.fromkeys([*(self._workspace / name for name in names), *self._files]):
            with contextlib.suppress(OSError, UserError):
                if (state := (path, path.stat().st_ctime_ns)) not in self._learned:
                    self._learned.add(state)
                    self._learn(secrets_of_file(read_text(path)))

    def _learn(self, found: Found) -> None:
        self._secrets |= found.anywhere
        self._url_passwords |= found.in_urls
