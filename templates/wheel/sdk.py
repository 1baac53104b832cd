"""Finds, loads and runs the software that these wheels hold."""

import csv
import ctypes
import hashlib
import json
import os
import re
import shutil
import signal
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Dict, List, NoReturn, Optional, Set

_PACKAGE = Path(__file__).resolve().parent
_INSTALLED = _PACKAGE / "prefix"
# Each wheel with files has a table of its links and libraries.
_TABLES = {path: json.loads(path.read_bytes() or b"{}") for path in sorted(_PACKAGE.glob("*.installed"))}
_NEEDED = {name: needed for table in _TABLES.values() for name, needed in table.get("needed", {}).items()}
_ALTERNATIVES = {name for table in _TABLES.values() for name in table.get("alternatives", {})}
# A view that was not used for this long is removed.
_VIEW_SECONDS = 30 * 24 * 3600


def targets() -> List[str]:
    """The installed GPU targets that have their own copy of a library or program."""
    return sorted(folder.name for folder in PREFIX.glob("targets/gfx*"))


def target() -> Optional[str]:
    """The target that $ROCKPKG_GFX names, else that of a GPU in this machine, else the first."""
    installed, named = targets(), os.environ.get("ROCKPKG_GFX")
    if named and installed and named not in installed:
        raise LookupError(f"ROCKPKG_GFX is {named}, but only these are installed: {', '.join(installed)}")
    return next((name for name in [named, *_machine_targets(), *installed] if name in installed), None)


def load(name: str) -> ctypes.CDLL:
    """Loads a library by its file name, with the chosen target's copy of whatever it needs."""
    _load_targets_copies(name, {name})
    return _open(_find(name, "lib", "lib64"))


def run() -> NoReturn:
    """Becomes the program that a console script is named after."""
    try:
        program = _find(Path(sys.argv[0]).name, "bin")
    except (LookupError, OSError) as error:
        sys.exit(f"{sys.argv[0]}: {error}")
    own = [str(folder) for folder in _folders("lib", "lib64") if folder.parent != PREFIX]
    if own:
        os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, [*own, os.environ.get("LD_LIBRARY_PATH")]))
    # Python ignores these, and the program would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(program, [str(program), *sys.argv[1:]])


def _run_first_argument() -> NoReturn:
    """For a program whose name no console script can have."""
    del sys.argv[0]
    run()


def _open(library: Path) -> ctypes.CDLL:
    """Also loads what the library's RUNPATH does not lead to."""
    tried = {library.name}
    while True:
        try:
            return ctypes.CDLL(str(library))
        except OSError as error:
            missing = re.match(r"([^/: ]+): cannot open shared object file", str(error))
            if not missing or missing[1] in tried:
                raise
            tried.add(missing[1])
            load(missing[1])


def _load_targets_copies(name: str, seen: Set[str]) -> None:
    """Loads these ahead of the library that needs them, whose RUNPATH may lead to another target's."""
    for needed in _NEEDED.get(name, []):
        if needed not in seen:
            seen.add(needed)
            _load_targets_copies(needed, seen)
            folders = sorted(os.path.dirname(usual) for usual in _ALTERNATIVES if os.path.basename(usual) == needed)
            if folders:
                _open(_find(needed, *folders))


def _machine_targets() -> List[str]:
    names = []
    for node in sorted(Path("/sys/class/kfd/kfd/topology/nodes").glob("*/properties")):
        try:
            versions = re.findall(r"^gfx_target_version (\d+)$", node.read_text(), re.MULTILINE)
        except OSError:
            continue
        names += [f"gfx{number // 10000}{number // 100 % 100:x}{number % 100:x}" for number in map(int, versions)]
    return names


def _folders(*names: str) -> List[Path]:
    chosen = target()
    tops = [PREFIX / "targets" / chosen, PREFIX] if chosen else [PREFIX]
    return [top / name for top in tops for name in names if (top / name).is_dir()]


def _find(name: str, *folders: str) -> Path:
    for folder in _folders(*folders):
        # The usual path may lead to another target's copy.
        if (folder / name).exists() and str((folder / name).relative_to(PREFIX)) not in _ALTERNATIVES:
            return folder / name
    raise FileNotFoundError(f"{name} is not in {PREFIX}; is a wheel for your GPU's target installed?")


def _linked_prefix() -> Path:
    """The prefix, once the placeholders that wheels hold for links to large data are that data."""
    # Without these links, `load` and `run` still find each target's files.
    with suppress(OSError):
        _link_alternatives()
    listed = [link for table in _TABLES.values() for link in table.get("placeholders", {}).items()]
    links = {name: data for name, data in listed if _is_placeholder(_INSTALLED / name, _INSTALLED / data)}
    try:
        for name, data in links.items():
            _hard_link(_INSTALLED / name, _INSTALLED / data)
    except OSError:
        return _view(links)
    return _INSTALLED


def _link_alternatives() -> None:
    """Links each usual path that is free to the copy for this machine's GPU, else to the first target's."""
    if all(os.path.lexists(_INSTALLED / name) for name in _ALTERNATIVES):
        return
    endings = tuple(f"-{name}" for name in _machine_targets())
    for path in sorted(_TABLES, key=lambda path: not path.stem.endswith(endings)):
        listed = _TABLES[path].get("alternatives", {}).items()
        links = {_INSTALLED / name: _INSTALLED / file for name, file in listed}
        links = {link: file for link, file in links.items() if not os.path.lexists(link)}
        if links:
            _record(path.stem, list(links))
        for link, file in links.items():
            link.parent.mkdir(parents=True, exist_ok=True)
            # Another process may have been first.
            with suppress(FileExistsError):
                link.symlink_to(os.path.relpath(file, link.parent))


def _record(wheel: str, paths: List[Path]) -> None:
    """Adds paths to an installed wheel's list of files, so that they are removed with it."""
    for record in _PACKAGE.parent.glob(f"{wheel.replace('-', '_')}-*.dist-info/RECORD"):
        with record.open("a", encoding="utf-8", newline="") as rows:
            csv.writer(rows).writerows([path.relative_to(_PACKAGE.parent), "", ""] for path in paths)


def _is_placeholder(name: Path, data: Path) -> bool:
    return name.is_file() and data.is_file() and name.stat().st_size != data.stat().st_size


def _hard_link(name: Path, data: Path) -> None:
    """Takes the placeholder's name in one step. pip removes that name, but would miss a symlink that dangles."""
    new = name.with_name(f".{os.urandom(8).hex()}")
    os.link(data, new)
    try:
        os.replace(new, name)
    finally:
        # If another process was first, both names are one file, and the rename did nothing.
        with suppress(FileNotFoundError):
            new.unlink()


def _view(links: Dict[str, str]) -> Path:
    """A folder of this user's that looks like the prefix, for an install that cannot be changed."""
    state = [(str(path), path.stat().st_ino, path.stat().st_mtime_ns) for path in _TABLES]
    view = _views_folder() / hashlib.sha256(repr((state, links)).encode()).hexdigest()[:32]
    if not view.is_dir():
        for old in view.parent.iterdir():
            with suppress(OSError):
                if old.lstat().st_mtime < time.time() - _VIEW_SECONDS:
                    shutil.rmtree(old)
        new = Path(tempfile.mkdtemp(dir=view.parent))
        try:
            _fill_view(new, links)
            new.rename(view)
        except OSError:
            shutil.rmtree(new)
            # Another process may have been first.
            if not view.is_dir():
                raise
    with suppress(OSError):
        os.utime(view)
    return view


def _views_folder() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    for parent, name in [(cache, "rockpkg-views"), (Path(tempfile.gettempdir()), f"rockpkg-views-{os.geteuid()}")]:
        folder = parent / name
        with suppress(OSError):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            found = folder.lstat()
            if found.st_uid == os.geteuid() and not found.st_mode & 0o022 and os.access(folder, os.W_OK):
                return folder.resolve()
    raise PermissionError(f"import {__name__} once as the owner of {_PACKAGE}, or set XDG_CACHE_HOME to your folder")


def _fill_view(view: Path, links: Dict[str, str]) -> None:
    for folder, _, files in os.walk(_INSTALLED):
        below = Path(folder).relative_to(_INSTALLED)
        (view / below).mkdir(exist_ok=True)
        for name in (below / file for file in files):
            source = _INSTALLED / links.get(str(name), name)
            # These find the prefix from their real place, which has to be in the view.
            is_program = source.stat().st_mode & 0o100 and ".so" not in name.suffixes
            if is_program or name.suffix in (".cmake", ".pc", ".la", ".sh", ".py"):
                shutil.copy2(source, view / name)
            else:
                (view / name).symlink_to(source)


PREFIX: Path = _linked_prefix()
