"""Installs the project in the current folder and its dependencies into the prefix. It runs on Python 3.6 and later."""

import email
import json
import os
import subprocess
import sys
import tempfile
import zipfile
from email.message import Message
from pathlib import Path
from typing import Any, Dict, List, Optional, Sequence, Set, Tuple, Union

try:
    from pip._vendor.packaging import requirements, specifiers, tags, utils
except ImportError:
    sys.exit(sys.executable + " has no pip 20 or later. Install python3-pip, or add it to the root.")

# The metadata folder and headers of each package, by name.
Installed = Dict[str, Tuple[Path, Message]]
# Requirements, each with the package that has it.
Unmet = List[Tuple[str, Optional[str]]]

SETTINGS = json.loads(Path(sys.argv[1]).read_text())
TEMPORARY, NEEDS = Path(os.environ["TMPDIR"]), Path(os.environ["NEEDS"])
# A backend that runs CMake or Meson would install into DESTDIR.
PREFIX = Path(os.environ.pop("DESTDIR") + os.environ["PREFIX"])
SITE, MINOR = "lib/python", sys.version_info[1]
PROVIDED = {utils.canonicalize_name(requirements.Requirement(name).name) for name in SETTINGS["provided"]}
LAUNCHER = """#!/bin/sh
self=$(readlink -f "$0")
site=${self%/bin/*}/lib/python
PYTHONPATH=$site${PYTHONPATH:+:$PYTHONPATH} PYTHONDONTWRITEBYTECODE=1 exec "$site/bin/${self##*/}" "$@"
"""


def pip(*arguments: object) -> bool:
    quiet = ["--no-index", "--no-deps", "--no-cache-dir", "--disable-pip-version-check"]
    return subprocess.call([sys.executable, "-m", "pip", *map(str, arguments), *quiet], cwd=str(TEMPORARY)) == 0


def report_unmet(key: str, unmet: Unmet, is_fatal: bool = True) -> None:
    """Leaves the requirements for rockpkg to look up and show."""
    rows = [{"requirement": text, "of": of} for text, of in unmet]
    report = {"key": key, "python": MINOR, "unmet": rows, "is_fatal": is_fatal}
    (TEMPORARY / "unmet.json").write_text(json.dumps(report))
    if is_fatal:
        sys.exit("nothing supplies " + ", ".join(text for text, _ in unmet))


def headers(path: Path) -> Message:
    return email.message_from_bytes(path.read_bytes())


def wheel_tags(about: Path) -> List[tags.Tag]:
    return [tag for line in headers(about / "WHEEL").get_all("Tag", []) for tag in tags.parse_tag(line.strip())]


def dist_info(folder: Path) -> Optional[Path]:
    return next((path.parent for path in sorted(folder.glob("*.dist-info/WHEEL"))), None)


def distributions(*folders: Union[str, Path]) -> Installed:
    """An earlier folder wins."""
    found: Installed = {}
    for folder in map(Path, reversed(folders)):
        for path in [*folder.glob("*.egg-info/PKG-INFO"), *folder.glob("*.dist-info/METADATA")]:
            metadata = headers(path)
            found[utils.canonicalize_name(metadata.get("Name", ""))] = path.parent, metadata
    return found


def is_met(requirement: requirements.Requirement, installed: Installed) -> bool:
    _, metadata = installed.get(utils.canonicalize_name(requirement.name), (None, None))
    return metadata is not None and requirement.specifier.contains(metadata["Version"], prereleases=True)


def without_marker(requirement: requirements.Requirement) -> str:
    extras = "[{}]".format(",".join(sorted(requirement.extras))) if requirement.extras else ""
    return requirement.name + extras + str(requirement.specifier)


def applies(requirement: requirements.Requirement, extra: str = "", minor: int = MINOR) -> bool:
    other = {"python_version": f"3.{minor}", "python_full_version": f"3.{minor}.99"} if minor != MINOR else {}
    return not requirement.marker or requirement.marker.evaluate(dict(other, extra=extra))


def missing_backends(folder: Path) -> List[str]:
    path = folder / "pyproject.toml"
    wanted = ["setuptools", "wheel"]
    if path.is_file():
        if sys.version_info >= (3, 11):
            import tomllib
        else:
            from pip._vendor import tomli as tomllib
        wanted = tomllib.loads(path.read_text()).get("build-system", {}).get("requires", wanted)
    installed = distributions(*os.environ.get("PYTHONPATH", "").split(":"), *sys.path)
    applying = filter(applies, map(requirements.Requirement, wanted))
    return [without_marker(requirement) for requirement in applying if not is_met(requirement, installed)]


def make_wheel(folder: Path, name: str, options: Sequence[str] = ()) -> Path:
    """A wheel arrives unpacked, and pip takes it only whole. Anything else is built where it lies."""
    output, about = Path(tempfile.mkdtemp()), dist_info(folder)
    if about:
        supported = set(tags.sys_tags())
        tag = max(wheel_tags(about), key=lambda tag: (tag in supported, str(tag)))
        with zipfile.ZipFile(str(output / f"{about.stem}-{tag}.whl"), "w") as wheel:
            for path in sorted(path for path in folder.rglob("*") if path.is_file()):
                wheel.write(str(path), str(path.relative_to(folder)))
    elif not pip("wheel", "--no-build-isolation", "--wheel-dir", output, *options, folder):
        missing = missing_backends(folder)
        if missing:
            report_unmet("build-dependencies", [(text, name) for text in missing])
        sys.exit(1)
    return next(output.iterdir())


def fitting_folder(key: str, package: Dict[str, Any]) -> Path:
    """Of a package's pinned files, a wheel for this Python, or else the sdist."""
    folders, supported = [Path(folder) for folder in package["folders"]], set(tags.sys_tags())
    wheels = [about.parent for about in map(dist_info, folders) if about and supported & set(wheel_tags(about))]
    sdists = [top for folder in folders if not dist_info(folder) for top in sorted(folder.iterdir()) if top.is_dir()]
    if not wheels + sdists:
        report_unmet(key, [(package["name"], None)])
    return (wheels + sdists)[0]


def merge(source: Path, into: Path) -> None:
    into.mkdir(parents=True, exist_ok=True)
    for path in sorted(source.iterdir()):
        if path.is_dir() and not path.is_symlink():
            merge(path, into / path.name)
        else:
            path.replace(into / path.name)
    source.rmdir()


def install(wheels: List[Path], prefix: Path) -> None:
    """pip's layout depends on the distro and on Python's version. Ours is lib/python, with data in the prefix."""
    top = Path(tempfile.mkdtemp())
    if not pip("install", "--ignore-installed", "--no-compile", "--no-warn-script-location", "--prefix", top, *wheels):
        sys.exit(1)
    sites = sorted({path.parent for path in top.glob("**/lib*/python*/*-packages/*.dist-info")})
    base = sites[0].parents[2]
    for site in sites:
        merge(site, prefix / SITE)
        for folder in site.parents[0], site.parents[1]:
            if not any(folder.iterdir()):
                folder.rmdir()
    moves = [(base / "bin", SITE + "/bin"), (base / "man", "share/man")]
    for pattern in "include/python3*", "include/site/python3*":
        moves += [(folder, "include") for folder in base.glob(pattern)]
    for folder, into in [*moves, (base, "")]:
        if folder.is_dir():
            merge(folder, prefix / into)


def install_backends() -> None:
    prefix, key = TEMPORARY / "backends", "build-dependencies"
    for name, folder in ("PYTHONPATH", prefix / SITE), ("PATH", prefix / SITE / "bin"):
        os.environ[name] = ":".join(filter(None, [str(folder), os.environ.get(name)]))
    folders = [(fitting_folder(key, package), package["name"]) for package in SETTINGS[key]]
    wheels = [make_wheel(folder, name) for folder, name in folders if dist_info(folder)]
    if wheels:
        install(wheels, prefix)
    # One at a time, since each may be the backend of the next.
    for folder, name in folders:
        if not dist_info(folder):
            install([make_wheel(folder, name)], prefix)


def follow(project: str, installed: Installed, minor: int) -> Tuple[List[str], Unmet]:
    """The packages that the project loads on Python 3.<minor>, and the requirements that none of `installed` meets."""
    left: List[Tuple[requirements.Requirement, Optional[str]]]
    left = [(requirements.Requirement(package["name"]), None) for package in SETTINGS["dependencies"]]
    left.append((requirements.Requirement(project), None))
    seen: Set[Tuple[str, str]] = set()
    unmet: Dict[str, Tuple[str, Optional[str]]] = {}
    while left:
        requirement, owner = left.pop()
        name = utils.canonicalize_name(requirement.name)
        if not is_met(requirement, installed):
            if name not in PROVIDED:
                unmet.setdefault(name, (without_marker(requirement), owner))
            continue
        metadata = installed[name][1]
        for extra in sorted(extra for extra in {"", *requirement.extras} if (name, extra) not in seen):
            seen.add((name, extra))
            declared = map(requirements.Requirement, metadata.get_all("Requires-Dist", []))
            left += [(other, metadata["Name"]) for other in declared if applies(other, extra, minor)]
    return sorted({name for name, _ in seen}), [unmet[name] for name in sorted(unmet)]


def runs_on(project: str, installed: Installed, minor: int) -> bool:
    used, unmet = follow(project, installed, minor)

    def allows(about: Path, metadata: Message) -> bool:
        stable = [int(tag.interpreter[3:]) for tag in wheel_tags(about) if tag.abi == "abi3"]
        wanted = specifiers.SpecifierSet(metadata.get("Requires-Python", ""))
        return wanted.contains(f"3.{minor}.99") and minor >= min(stable, default=0)

    return not unmet and all(allows(*installed[name]) for name in used if installed[name][0].suffix == ".dist-info")


def is_for_this_python(about: Path) -> bool:
    """Whether a package has an extension that no other version of Python loads."""
    paths = [line.rsplit(",", 2)[0] for line in (about / "RECORD").read_text().splitlines()]
    has_own_abi = all(tag.abi not in ("none", "abi3") for tag in wheel_tags(about))
    return any(path.endswith(".so") and (has_own_abi or ".cpython-" in path) for path in paths)


def describe_needs(project: str) -> str:
    """Notes the versions of Python and the other recipes' packages that it depends on. Returns the interpreter."""
    installed = distributions(PREFIX / SITE, NEEDS / SITE)
    used, unmet = follow(project, installed, MINOR)
    if unmet:
        report_unmet("dependencies", unmet, SETTINGS["is-strict"])
        PROVIDED.update(utils.canonicalize_name(requirements.Requirement(text).name) for text, _ in unmet)
    theirs = [installed[name][0] for name in used if installed[name][0].parent == NEEDS / SITE]
    notes = [about / "rockpkg.json" for about in theirs]
    is_bound = (
        SETTINGS["interpreter"] != "python3"
        or any(map(is_for_this_python, (PREFIX / SITE).glob("*.dist-info")))
        or any(json.loads(note.read_text())["exactly"] for note in notes if note.is_file())
    )
    older = next((minor for minor in range(MINOR - 1, 5, -1) if not runs_on(project, installed, minor)), None)
    newer = next((minor for minor in range(MINOR + 1, 21) if not runs_on(project, installed, minor)), None)
    needs = {
        "exactly": MINOR if is_bound else None,
        "at_least": older and older + 1,
        "below": newer,
        "packages": [about.name for about in theirs],
    }
    (installed[utils.canonicalize_name(project)][0] / "rockpkg.json").write_text(json.dumps(needs, sort_keys=True))
    return f"python3.{MINOR}" if is_bound else "python3"


def write_launchers(interpreter: str) -> None:
    """Each script gets a launcher that finds its modules wherever the prefix is."""
    for script in sorted(path for path in (PREFIX / SITE).glob("bin/*") if path.is_file()):
        first, _, rest = script.read_bytes().partition(b"\n")
        if first.startswith(b"#!") and b"python" in first:
            script.write_bytes(b"#!/usr/bin/env " + interpreter.encode() + b"\n" + rest)
        launcher = PREFIX / "bin" / script.name
        launcher.parent.mkdir(exist_ok=True)
        launcher.write_text(LAUNCHER)
        launcher.chmod(0o755)


install_backends()
if (NEEDS / "lib").is_dir():
    # An extension lies at most a few folders below lib/python.
    runpath = ":".join("$ORIGIN" + "/.." * depth for depth in range(1, 6))
    os.environ["LDFLAGS"] = f"-Wl,--enable-new-dtags -Wl,-rpath,{runpath} " + os.environ.get("LDFLAGS", "")
own_options = [f"--config-settings={name}={value}" for name, value in SETTINGS["options"].items()]
own_wheel = make_wheel(Path.cwd(), SETTINGS["recipe"], own_options)
others = [make_wheel(fitting_folder("dependencies", package), package["name"]) for package in SETTINGS["dependencies"]]
install([own_wheel, *others], PREFIX)
write_launchers(describe_needs(own_wheel.name.split("-")[0]))
# These name the build folder, and would let pip remove files that the package manager owns.
for pattern in "*.dist-info/direct_url.json", "*.dist-info/RECORD":
    for path in (PREFIX / SITE).glob(pattern):
        path.unlink()
