"""What a server sends back, as text and images for the model. Everything here is blocking."""

import hashlib
import json
import mimetypes
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from tui.core.messages import Image, Result
from tui.mcp.shared_state import McpSharedState
from tui.mcp.types import ContentBlock, RemoteResult
from tui.system import images
from tui.system.app_dirs import make_private, results_folder
from tui.system.files import write_atomically
from tui.text.sanitize import encodable, one_line, plural

_MOST_SAVED = 50
_MOST_SHOWN = 8


def call_result(remote: RemoteResult, shared: McpSharedState) -> Result:
    shown = [block for block in remote.blocks if _is_text(block) and (block.text or block.uri)]
    texts = [f"[Resource {block.uri}]\n{block.text}" if block.uri else block.text for block in shown]
    if remote.structured is not None and not _holds([block.text for block in shown], remote.structured):
        texts.append(json.dumps(remote.structured, ensure_ascii=False))
    result = _join(texts, remote.blocks, shared)
    empty = "The tool failed and gave no reason." if remote.is_error else "(no output)"
    return replace(result, content=result.content or empty, status="failed" if remote.is_error else "ok")


def blocks_result(blocks: Sequence[ContentBlock], shared: McpSharedState) -> Result:
    """A prompt or a resource."""
    result = _join([block.text for block in blocks if _is_text(block)], blocks, shared)
    return replace(result, content=result.content or "(empty)")


def _is_text(block: ContentBlock) -> bool:
    return block.type in ("text", "resource") and not block.data


def _holds(texts: list[str], structured: object) -> bool:
    """Whether the texts already give this data, as the protocol asks of a server and its SDKs do."""
    if not texts:
        return False
    values = [_parsed(text) for text in texts]
    forms = [*texts, *values, texts, values]  # a list may come as one block for each item
    # The SDKs wrap what is not an object, as in {"result": 5}.
    wrapped = list(structured.values()) if isinstance(structured, dict) and len(structured) == 1 else []
    return structured == {} or any(data in forms for data in (structured, *wrapped))


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _join(texts: list[str], blocks: Sequence[ContentBlock], shared: McpSharedState) -> Result:
    """The texts, the images, and then where the other blocks were saved."""
    lines, others, refusals = list(texts), [], []
    shown: list[Image] = []
    tried = 0
    for block in (block for block in blocks if not _is_text(block)):
        if tried < _MOST_SHOWN and _is_image(block):
            tried += 1
            try:
                image, description = images.load(f"Item {tried}", shared.masker.mask_bytes(block.data))
                shown.append(image)
                lines += [description, _describe_block(block, shared)]
                continue
            except images.BadImage as error:
                refusals.append(f"[{error}]")
        others.append(block)
    if others:
        counts = Counter(one_line(block.type, 30) for block in others).most_common(5)
        lines.append(f"[Not shown: {', '.join(plural(count, kind) for kind, count in counts)}]")
        lines += (_describe_block(block, shared) for block in others[:_MOST_SAVED])
        if len(others) > _MOST_SAVED:
            lines.append(f"[Only the first {_MOST_SAVED} were kept.]")
    return Result(encodable(shared.masker.mask("\n".join([*lines, *refusals]))), images=tuple(shown))


def _is_image(block: ContentBlock) -> bool:
    return block.type in ("image", "resource") and images.is_image(block.mime.replace("/", "."), block.data)


def _describe_block(block: ContentBlock, shared: McpSharedState) -> str:
    label = one_line(shared.masker.mask(f"{block.type} {block.mime} {block.uri}"), 500)
    if block.type == "resource_link":
        return f"- {label} {one_line(shared.masker.mask(block.text))}".rstrip()
    data = shared.masker.mask_bytes(block.data)
    suffix = mimetypes.guess_extension(block.mime.partition(";")[0]) or ".bin"
    # The server has no say in the name, and a repeated result is the same text, which the loop can notice.
    path = results_folder(shared.workspace) / f"mcp-{hashlib.sha256(data).hexdigest()[:12]}{suffix}"
    try:
        make_private(path.parent)
        write_atomically(path, data, new_mode=0o600)
    except OSError as error:
        return f"- {label}: could not be saved ({error.strerror})"
    return f"- {label}: saved to {path}"
