"""File contents in the private git directory. Git sees bytes only, never a name, so no attribute applies."""

import contextlib
import re
import shutil
from collections.abc import Callable, Collection, Iterator, Sequence

from tui.core.errors import UserError
from tui.undo.file_state import Keep, blob_id
from tui.undo.storage.git import Git, GitProcess

MISSING = "its stored content is missing or damaged"

Pair = tuple[str, str]
"""The ids of an old and a new content. An empty string stands for none."""


@contextlib.contextmanager
def writing(git: Git) -> Iterator[Keep]:
    """Gives a function that stores content. What it took is safe once the block has ended."""
    process: GitProcess | None = None
    with contextlib.ExitStack() as stack:

        def keep(content: bytes) -> str:
            nonlocal process
            if process is None:
                options = ("-c", "fastimport.unpackLimit=0", "-c", "core.compression=1")
                process = stack.enter_context(git.start(*options, "fast-import", "--quiet", "--depth=0"))
            process.send(b"blob\ndata %d\n%b\n" % (len(content), content), flush=False)
            return blob_id(content)

        try:
            yield keep
        finally:
            # Also after a stop, so that git leaves no half-written pack and the next try has less to do.
            if process:
                process.finish()


@contextlib.contextmanager
def all_or_nothing(git: Git) -> Iterator[None]:
    """Delete the content that a block stored if it fails, as on a full disk."""
    folder = git.folder / "objects" / "pack"
    earlier = set(folder.iterdir())
    try:
        yield
    except (UserError, OSError):
        for path in set(folder.iterdir()) - earlier:
            path.unlink(missing_ok=True)
        raise


def remove_leftovers(git: Git) -> None:
    """Delete what a git that failed or was killed had half written."""
    with contextlib.suppress(OSError):
        for pattern in ("objects/pack/*tmp*", "fast_import_crash_*"):
            for path in git.folder.glob(pattern):
                path.unlink()


def missing(git: Git, ids: Collection[str]) -> set[str]:
    report = git.run("cat-file", "--buffer", "--batch-check=%(objectname)", data=_lines(ids)) if ids else b""
    return set(ids).difference(report.decode().splitlines())


@contextlib.contextmanager
def reading(git: Git) -> Iterator[Callable[[str], bytes]]:
    with git.start("cat-file", "--batch") as process:

        def read(id: str) -> bytes:
            process.send(f"{id}\n".encode())
            header = process.receive_line().split()
            content = process.receive(int(header[2]) + 1)[:-1] if len(header) == 3 else None
            if content is None or blob_id(content) != id:
                raise UserError(MISSING)
            return content

        yield read


def count_lines(git: Git, pairs: Sequence[Pair]) -> list[tuple[int, int]]:
    """Lines added and removed for each pair. Binary content has none."""
    counts = [(0, 0)] * len(pairs)
    try:
        lines = _compare(git, pairs, "--numstat").splitlines()
    except UserError:  # a full disk or one lost content must not stop the undo of the rest
        return counts
    for line in lines:
        added, removed, number = line.split(b"\t")
        if added != b"-":
            counts[int(number)] = int(added), int(removed)
    return counts


def hunks(git: Git, pairs: Sequence[Pair]) -> list[str]:
    """For each pair, the body of a unified diff."""
    bodies = [""] * len(pairs)
    parts = re.split(rb"(?m)^diff --git a/(\d+) b/\d+\n", _compare(git, pairs, "--patch"))
    for number, patch in zip(parts[1::2], parts[2::2], strict=True):
        if (start := patch.find(b"\n@@ ")) >= 0:
            bodies[int(number)] = patch[start + 1 :].decode(errors="replace")
        elif b"\nBinary files" in patch:
            bodies[int(number)] = "Binary files differ\n"
    return bodies


def pack_count(git: Git) -> int:
    return sum(1 for _ in (git.folder / "objects" / "pack").glob("*.pack"))


def keep_only(git: Git, ids: Collection[str]) -> bool:
    """Put these contents in one pack and delete all others. Says whether all of them were there."""
    objects = git.folder / "objects"
    present = set(ids) - missing(git, ids)
    name = git.run("pack-objects", "-q", "--window=0", str(objects / "pack" / "pack"), data=_lines(present))
    for path in list((objects / "pack").iterdir()):
        if path.stem != f"pack-{name.decode().strip()}":
            path.unlink()
    for folder in objects.glob("[0-9a-f][0-9a-f]"):
        shutil.rmtree(folder)
    return len(present) == len(ids)


def _lines(ids: Collection[str]) -> bytes:
    return "".join(f"{id}\n" for id in ids).encode()


def _compare(git: Git, pairs: Sequence[Pair], form: str) -> bytes:
    """Diff two trees in which each pair goes by its position."""
    if all(old == new for old, new in pairs):
        return b""
    listings = (
        "".join(f"100644 blob {pair[side]}\t{number}\n" for number, pair in enumerate(pairs) if pair[side])
        for side in (0, 1)
    )
    trees = git.run("mktree", "--batch", data="".join(f"{listing}\n" for listing in listings).encode())
    return git.run("diff-tree", "--no-renames", form, *trees.decode().split())
