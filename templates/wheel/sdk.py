"""Finds, loads and runs the software that these wheels hold."""

import ctypes
import os
import re
import signal
import sys
from pathlib import Path
from typing import List, NoReturn, Optional

PREFIX: Path = Path(__file__).resolve().parent / "prefix"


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
    tried = {name}
    while True:
        try:
            return ctypes.CDLL(str(_find(name, "lib", "lib64")))
        except OSError as error:
            missing = re.match(r"([^/: ]+): cannot open shared object file", str(error))
            if not missing or missing[1] in tried:
                raise
            tried.add(missing[1])
            load(missing[1])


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
        if (folder / name).exists():
            return folder / name
    raise FileNotFoundError(f"{name} is not in {PREFIX}; is a wheel for your GPU's target installed?")
