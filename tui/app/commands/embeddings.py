"""/embeddings: switching search by meaning on, with a download that the user confirms, or off."""

import asyncio
import os
from functools import partial
from typing import TYPE_CHECKING

from tui.core.errors import UserError
from tui.core.events import Activity, Notice

if TYPE_CHECKING:
    from tui.app.app import GbsApp


async def choose(gbs: "GbsApp", typed: str) -> None:
    """`typed` is `off`, a folder or a hub repository. With `on` or nothing, the settings' or the default."""
    from tui.model.embeddings import files

    extensions = gbs.runtime.extensions
    if typed == "off":
        await extensions.use_embeddings(None)
        gbs.emit(Notice("Skills and tools are searched by words alone."))
        return
    if typed in ("", "on"):
        spec = extensions.embedding_model or ""
    else:
        folder = gbs.runtime.workspace / os.path.expanduser(typed)
        spec = os.path.normpath(folder) if os.path.isdir(folder) else typed
    name = spec or files.DEFAULT_MODEL
    try:
        await asyncio.to_thread(files.require, spec)
    except files.NotDownloaded:
        if not await _download(gbs, name):
            return
    await extensions.use_embeddings(spec)
    gbs.emit(Notice(f"Skills and tools are searched by meaning too, with {name}. /embeddings off ends that."))


async def _download(gbs: "GbsApp", name: str) -> bool:
    """False if the user declined or stopped it."""
    from tui.app.dialogs.picker import Option, Picker
    from tui.app.dialogs.progress import ProgressDialog, size_in_words
    from tui.model.embeddings import files

    gbs.emit(Activity("Asking for the model's size"))
    try:
        sizes = await files.sizes(name)
    finally:
        gbs.emit(Activity())
    total = sum(sizes.values())
    options = [Option(True, f"Download {size_in_words(total)}"), Option(False, "Not now")]
    text = f"Finds skills and tools that share no word with a request.\n{name} comes from Hugging Face, once."
    if not await gbs.ask(Picker("Search by meaning", options, text)):
        return False
    outcome = await gbs.ask(ProgressDialog("Downloading", name, total, partial(files.fetch, sizes)))
    if isinstance(outcome, UserError):
        raise outcome
    return outcome is not None
