"""Keeping secrets out of the attachments that a model reads."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from tui.core.messages import Attachment
from tui.system.masks import Masks


async def masked(attachments: Sequence[Attachment], masks: Masks) -> tuple[Attachment, ...]:
    """A skill's text stays as it is: it is the user's own choice, and its examples are no secrets."""

    def apply() -> tuple[Attachment, ...]:
        return tuple(
            each if each.loads else replace(each, text=masks.apply(each.text)) for each in attachments
        )

    return await asyncio.to_thread(apply)
