"""What a confined program sees of the home folder: toolchains, and caches that it cannot alter."""

import contextlib
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from tui.sandbox.limits import Backend, Limits, existing, within
from tui.system import app_dirs
from tui.system.git_head import read_text

# Beside these, it sees whatever PATH and the variables below lead to.
_TOOLCHAINS = """
    .gitconfig .gitignore .gitignore_global .gitattributes .config/git .editorconfig .tool-versions .pyenv
    .local/lib .virtualenvs .conda .local/pipx .config/pip .pip .config/uv .config/ruff .local/share/uv
    .local/share/pipx .local/share/virtualenvs .local/share/hatch .local/share/pypoetry .nvm .volta .bun .deno
    .yarn .local/share/fnm .local/share/pnpm .rustup .config/go sdk .sdkman .m2 .gradle .asdf
    .local/share/mise .config/mise .rbenv .rvm .gem .local/share/gem .ghcup .cabal .stack .opam .julia .dotnet
    .nuget .pub-cache .mix .hex .nix-profile .local/state/nix Android/Sdk Library/Python Library/pnpm
    Library/Java Library/Android Library/Developer
"""
_TOOLCHAIN_VARIABLES = """
    VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT NVM_DIR VOLTA_HOME PNPM_HOME BUN_INSTALL GOROOT RUSTUP_HOME JAVA_HOME
    MAVEN_HOME GRADLE_HOME ANDROID_HOME ANDROID_SDK_ROOT GEM_HOME DOTNET_ROOT FLUTTER_ROOT CUDA_HOME
"""
# Logins that lie among toolchains, or in a home folder that is itself the workspace.
_LOGINS = """
    .ssh .gnupg .aws .azure .password-store .kube .config/gcloud .config/gh .config/git/credentials
    .codex/auth.json .local/share/keyrings .mozilla .config/google-chrome .config/chromium .cargo/credentials
    .cargo/credentials.toml .gem/credentials .local/share/gem/credentials .m2/settings.xml
    .gradle/gradle.properties .nuget/NuGet .hex/hex.config .local/share/uv/credentials Library/Keychains
    Library/Cookies
"""
# The variable that names a cache, and where it is otherwise.
_CACHES = {
    "npm_config_cache": ".npm",
    "NPM_CONFIG_CACHE": "",
    "CARGO_HOME": ".cargo",
    "GOPATH": "go",
    "GOMODCACHE": "",
    **dict.fromkeys(("PIP_CACHE_DIR", "UV_CACHE_DIR", "PRE_COMMIT_HOME"), ""),
    "GOCACHE": "Library/Caches/go-build" if sys.platform == "darwin" else "",
}
_WORK_READ_ONLY = ("CARGO_HOME", "GOPATH", "GOMODCACHE")
# In XDG_CACHE_HOME, which also holds browsers' pages and tokens.
_TOOLS_CACHES = """
    pip uv pypoetry pre-commit go-build yarn pnpm node deno ccache ms-playwright huggingface/hub torch
"""
_GIT_FILE = re.compile(
    r"(?im)^\s*(?:path|excludesfile|attributesfile|hookspath|template)\s*=\s*\"?([^\"\n]+)"
)


def restrict(limits: Limits, environment: dict[str, str], needed: Iterable[Path], backend: Backend) -> None:
    """Fill in the limits on the home folder and on gbs-tui's own data. `needed` paths stay readable."""
    home = app_dirs.real_home()
    ours = (app_dirs.data_folder(), app_dirs.cache_folder(), app_dirs.log_folder())
    is_open = within(home, [limits.folder, *limits.writable]) or home == Path("/")
    limits.absent += [] if is_open else existing(home)
    own_data = existing(*map(app_dirs.make_private, ours))
    limits.absent += [folder for folder in own_data if is_open or not folder.is_relative_to(home)]
    _provide_caches(limits, environment, backend)
    wanted = [
        *(home / name for name in _TOOLCHAINS.split()),
        *_git_files(home),
        *_installations(environment, limits.folder),
    ]
    _show(limits, [*wanted, *needed])
    logins = existing(app_dirs.settings_file(), *(home / name for name in _LOGINS.split()))
    seen = [*limits.writable, *limits.read_only, *limits.caches, limits.folder]
    limits.hidden += [path for path in logins if within(path, seen) or not within(path, limits.absent)]
    limits.absent += [folder for folder in own_data if within(folder, seen) and folder not in limits.absent]


def _show(limits: Limits, paths: Iterable[Path]) -> None:
    """Make paths readable that lie in an absent folder, with the links through which they are named."""
    given = [path for path in dict.fromkeys(paths) if os.path.exists(path)]
    own = [limits.folder, *limits.writable, *limits.caches]

    def is_missing(path: Path) -> bool:
        return path not in limits.absent and _deepest(path, [*limits.absent, *own]) in limits.absent

    real = [path for path in dict.fromkeys(existing(*given)) if is_missing(path)]
    shown = [path for path in real if _deepest(path.parent, [*limits.absent, *real]) in limits.absent]
    limits.read_only += shown
    links = {link for path in given if (link := _first_link(path))}
    limits.links += [
        link for link in links if _deepest(link, [*limits.absent, *own, *shown]) in limits.absent
    ]


def _deepest(path: Path, folders: Iterable[Path]) -> Path | None:
    known = set(folders)
    return next((folder for folder in (path, *path.parents) if folder in known), None)


def _first_link(path: Path) -> Path | None:
    """The outermost link on the way from the home folder to the path."""
    home = app_dirs.real_home()
    for start in (home, Path.home()):
        if path.is_relative_to(start):
            inside = path.relative_to(start)
            steps = (home / step for step in (*reversed(inside.parents), inside))
            return next((step for step in steps if step.is_symlink()), None)
    return None


def _installations(environment: dict[str, str], workspace: Path) -> Iterator[Path]:
    """The folders in which the programs that a command may start are installed."""
    home = app_dirs.real_home()
    yield from map(Path, (sys.prefix, sys.base_prefix))
    named = (Path(environment.get(name, "")) for name in _TOOLCHAIN_VARIABLES.split())
    yield from (path for path in named if path.is_absolute() and not app_dirs.holds_home(path))
    folders = [Path(entry) for entry in os.get_exec_path(environment) if os.path.isabs(entry)]
    programs = [workspace / name / "bin/python" for name in (".venv", "venv", "env")]
    for folder in (folder for folder in folders if Path(os.path.realpath(folder)).is_relative_to(home)):
        yield _prefix(folder, home)
        if _prefix(folder, home) == folder:  # as in ~/.local/bin, its programs may be links to anywhere
            with contextlib.suppress(OSError), os.scandir(folder) as entries:
                programs += [Path(entry) for entry in entries if entry.is_symlink()]
    for program in filter(os.path.islink, programs):
        for target in {program.parent / os.readlink(program), Path(os.path.realpath(program))}:
            target = Path(os.path.normpath(target))
            yield _prefix(target.parent, home) if target.parent.name == "bin" else target


def _prefix(folder: Path, home: Path) -> Path:
    """The installation that a folder of programs is part of. One with no libraries beside it stands alone."""
    above = folder.parent
    has_libraries = any((above / name).is_dir() for name in ("lib", "libexec", "conda-meta"))
    is_general = Path(os.path.realpath(above)) in (home, home / ".local")
    return (
        above if folder.name in ("bin", "shims", "condabin") and has_libraries and not is_general else folder
    )


def _git_files(home: Path) -> Iterator[Path]:
    """What the user's git settings include or point to."""
    for config in (home / ".gitconfig", home / ".config/git/config"):
        for written in _GIT_FILE.findall(read_text(config)):
            yield config.parent / os.path.expanduser(written.strip())


def _provide_caches(limits: Limits, environment: dict[str, str], backend: Backend) -> None:
    """Each cache is overlaid, so that it is of use offline. Failing that, an empty one is named."""
    general = Path(os.path.realpath(environment.get("XDG_CACHE_HOME") or Path.home() / ".cache"))
    if not within(general, limits.writable):
        can_mount = os.path.isdir(general) or within(general, limits.absent)
        if backend.overlays and can_mount and not limits.folder.is_relative_to(general):
            limits.absent.append(general)
            limits.scratch.append(general)
            limits.caches += existing(*(general / name for name in _TOOLS_CACHES.split()))
        else:
            environment["XDG_CACHE_HOME"] = str(backend.temporary / ".caches")
    for variable, usual in _CACHES.items():
        if not (place := environment.get(variable) or (usual and str(Path.home() / usual))):
            continue
        real = Path(os.path.realpath(limits.folder / place))
        if within(real, limits.writable) or real in limits.caches:
            continue
        there = os.path.isdir(real)
        if there and backend.overlays and not limits.folder.is_relative_to(real):
            limits.caches.append(real)
            limits.read_only += existing(real / "bin")  # an install must fail, and not vanish
        elif there and variable in _WORK_READ_ONLY and not limits.network:
            limits.read_only.append(real)
        else:
            environment[variable] = str(backend.temporary / ".caches" / variable.lower())
