"""The models that the user can choose from, whether each fits this machine, and getting or deleting one."""

import asyncio
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from tui.core.errors import UsageError, UserError
from tui.model.base_url import BaseUrl
from tui.model.choosing import served
from tui.model.choosing.catalogue import CATALOGUE, CatalogueEntry
from tui.model.choosing.on_disk import OURS, ModelFile, model_files_here
from tui.model.engine import builds, model_files
from tui.model.engine.memory import LEAST_WINDOW, Footprint, Machine
from tui.model.engine.process import environment_for
from tui.model.servers.find_local import FoundServer
from tui.session.workspace import Workspace
from tui.text.sanitize import one_line
from tui.text.sizes import size_in_words
from tui.text.urls import is_loopback


@dataclass(frozen=True)
class Candidate:
    """A model that can be chosen. A figure that is not known is None."""

    name: str
    source: Literal["server", "disk", "catalogue"]
    where: str
    """For display: the server, or whose folder the file is in."""
    bytes: int | None
    window: int | None
    """The window that it has, or that the built-in engine would give it."""
    trained_window: int | None
    fits: bool | None
    fits_gpu: bool = False
    base_url: str | None = None
    local: str | None = None
    """What `--local` takes."""
    file: ModelFile | None = None
    entry: CatalogueEntry | None = None
    in_ollama: bool = False
    proposed: bool = False

    @property
    def deletable(self) -> bool:
        """Another program's files are for that program to delete, since it keeps records of them."""
        return self.in_ollama or bool(self.file and self.file.keeper == OURS)

    @property
    def figures(self) -> tuple[str, str, str]:
        """Its size, window and fit, in words."""
        tokens = self.window or self.trained_window or 0
        window = f"{'' if self.window else '≤'}{tokens // 1024}k" if tokens >= 1024 else str(tokens or "")
        fit = "fits GPU" if self.fits_gpu else {True: "fits", False: "too large", None: ""}[self.fits]
        return size_in_words(self.bytes) if self.bytes else "", window, fit


@dataclass(frozen=True)
class Choice:
    """The servers' models, then the files on disk, then what is left of the catalogue."""

    machine: Machine
    candidates: Sequence[Candidate]
    ollama: str | None
    """The base URL of an Ollama on this machine."""

    @property
    def hardware(self) -> str:
        """As the built-in engine sees it, such as "16 GB of memory and no GPU in use"."""
        gpus = ", ".join(f"{one_line(gpu.name)} ({gpu.memory / 2**30:.0f} GB)" for gpu in self.machine.gpus)
        return f"{self.machine.memory / 2**30:.0f} GB of memory and {gpus or 'no GPU in use'}"

    @property
    def proposed(self) -> Candidate | None:
        return next((candidate for candidate in self.candidates if candidate.proposed), None)

    def named(self, name: str) -> Candidate | None:
        """Raises UsageError if several models have that name."""
        found = [c for c in self.candidates if name.lower() in _names(c)]
        if len(here := [c for c in found if c.source != "catalogue"]) > 1:
            ways = ", ".join(one_line(c.local or f"--base-url {c.base_url}") for c in here)
            raise UsageError(f"Several models are called {one_line(name)}. Say which, with one of: {ways}")
        return next(iter(found), None)


def _names(candidate: Candidate) -> set[str]:
    names = [candidate.name, candidate.name.removesuffix(":latest"), candidate.local]
    names.append(str(candidate.file.path) if candidate.file else None)
    return {name.lower() for name in names if name}


async def survey(workspace: Workspace) -> Choice:
    """Asks only the server in use and those on this machine. It loads and downloads nothing."""
    settings = workspace.settings()
    specs = [settings.local, *(entry.get("local") for entry in settings.models.values())]
    servers, files, (machine, servers_machine) = await asyncio.gather(
        workspace.models.find(),
        asyncio.to_thread(model_files_here, [spec for spec in specs if spec]),
        asyncio.to_thread(_machines, workspace),
    )
    listed = await asyncio.gather(*(_on_server(server, servers_machine) for server in servers))
    entries = {entry.spec: entry for entry in CATALOGUE}
    for_engine = [_on_disk(file, entries.pop(file.spec, None), machine, workspace) for file in files]
    for_engine += [_in_catalogue(entry, machine, workspace) for entry in entries.values()]
    fitting = [c.entry for c in for_engine if c.entry and c.fits]
    best = max(fitting, key=CATALOGUE.index, default=None)
    candidates = [candidate for models in listed for candidate in models]
    candidates += [replace(c, proposed=bool(best) and c.entry is best) for c in for_engine]
    ollama = next((s.base_url for s in servers if s.kind == "ollama" and _is_here(s)), None)
    return Choice(machine, candidates, ollama)


def _machines(workspace: Workspace) -> tuple[Machine, Machine]:
    """As the built-in engine sees it, and as a server does, which may use a GPU that the engine cannot."""
    environment = environment_for(settings := workspace.settings())
    found = builds.at_hand(workspace.path, only_wheel=settings.engine == "wheel")
    machine = Machine.here(found[0].gpus(environment) if found else [])
    return machine, replace(machine, gpus=machine.gpus or builds.nvidia_gpus(workspace.path, environment))


def _is_here(server: FoundServer) -> bool:
    return is_loopback(BaseUrl.parse(server.base_url).parts.hostname or "")


async def _on_server(server: FoundServer, machine: Machine) -> list[Candidate]:
    where, here = f"{server.kind} at {server.base_url}".removeprefix("unknown at "), _is_here(server)
    candidates = []
    for model in await served.served_models(server):
        needs = model.footprint
        fit = machine.fit(needs, model.window or LEAST_WINDOW) if here and needs.weights else None
        candidate = Candidate(
            model.name,
            "server",
            where,
            needs.weights or None,
            model.window or None,
            needs.trained_window or None,
            fits=True if model.loaded else bool(fit.place) if fit else None,
            fits_gpu=bool(fit and fit.place == "gpu"),
            base_url=server.base_url,
            in_ollama=here and server.kind == "ollama",
        )
        candidates.append(candidate)
    return candidates


def _on_disk(
    file: ModelFile, entry: CatalogueEntry | None, machine: Machine, workspace: Workspace
) -> Candidate:
    name = entry.name if entry else model_files.name_of(os.fspath(file.path))
    candidate = _for_engine(name, file.spec, file.footprint, machine, workspace)
    return replace(candidate, source="disk", where=file.keeper, file=file, entry=entry)


def _in_catalogue(entry: CatalogueEntry, machine: Machine, workspace: Workspace) -> Candidate:
    return replace(_for_engine(entry.name, entry.spec, entry.footprint, machine, workspace), entry=entry)


def _for_engine(name: str, spec: str, needs: Footprint, machine: Machine, workspace: Workspace) -> Candidate:
    settings = workspace.settings()
    fit = machine.fit(needs, None if settings.model_entry else settings.context_window)
    return Candidate(
        name,
        "catalogue",
        "to download",
        needs.weights,
        min(fit.window, needs.trained_window or fit.window),
        needs.trained_window or None,
        fits=bool(fit.place),
        fits_gpu=fit.place == "gpu",
        local=spec,
    )


async def pull(base_url: str, name: str, progress: Callable[[int, int], None]) -> str:
    """Have Ollama download a model. Returns its name, as None means a stopped download. Raises UserError."""
    await served.pull(base_url, name, progress)
    return name


def require_deletable(candidate: Candidate) -> None:
    name = one_line(candidate.name)
    if candidate.source == "catalogue":
        raise UserError(f"{name} is not on this machine, so there is nothing to delete.")
    if not candidate.deletable:
        place = one_line(str(candidate.file.path) if candidate.file else candidate.where, 400)
        raise UserError(f"gbs-tui deletes only its own downloads and Ollama's models. {name} is in {place}.")


async def delete(candidate: Candidate) -> None:
    """For good, since a model can be downloaded again, and a trash would free no space. Raises UserError."""
    require_deletable(candidate)
    if candidate.file:
        await asyncio.to_thread(model_files.delete, candidate.file.path)
    else:
        await served.delete(candidate.base_url or "", candidate.name)
