"""The files that are packed. Each set is made once, and kept in the work folder."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from measure import emptied, run

SUITE = "trixie"
SMALL_FILES = 50_000
HEADER_PACKAGES = [
    "libboost1.83-dev", "libcgal-dev", "libvtk9-dev", "qt6-base-dev", "qtbase5-dev", "llvm-19-dev",
    "libinsighttoolkit5-dev", "mingw-w64-common", "libwine-dev", "libocct-foundation-dev",
    "libocct-modeling-data-dev", "libocct-modeling-algorithms-dev", "libocct-data-exchange-dev",
    "libocct-visualization-dev", "libocct-ocaf-dev", "libpcl-dev", "libdeal.ii-dev", "libeigen3-dev",
    "linux-libc-dev", "libwxgtk3.2-dev", "wx3.2-headers", "libseqan2-dev", "libmlpack-dev", "libitpp-dev",
    "libace-dev", "libpoco-dev", "libquantlib0-dev", "libopenscenegraph-dev", "libcub-dev", "libthrust-dev",
]  # fmt: skip


def once(folder: Path, make: Callable[[Path], None]) -> Path:
    if not folder.exists():
        partial = emptied(folder.with_suffix(".partial"))
        make(partial)
        partial.rename(folder)
    return folder


def unpack_debs(names: list[str], into: Path) -> None:
    """From the mirror that this machine's apt uses, with a state of its own."""
    known = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian", "Label: Debian").split()
    mirror = os.environ.get("ROCKPKG_DEBIAN_MIRROR") or next(iter(known), None)
    if not mirror:
        raise SystemExit("This machine's apt names no Debian mirror. Set ROCKPKG_DEBIAN_MIRROR to one.")
    state = emptied(into.with_suffix(".apt"))
    (state / "lists/partial").mkdir(parents=True)
    keyring = "/usr/share/keyrings/debian-archive-keyring.gpg"
    (state / "sources.list").write_text(f"deb [signed-by={keyring}] {mirror} {SUITE} main\n")
    (state / "apt.conf").write_text(
        f'Dir::Etc::SourceList "{state}/sources.list"; Dir::Etc::SourceParts "-"; Dir::Cache "{state}";\n'
        f'Dir::State::Lists "{state}/lists"; Dir::State::Status "/dev/null";\n'
        "#clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n"
    )
    run("apt-get", "-c", "apt.conf", "update", "--error-on=any", cwd=state)
    run("apt-get", "-c", "apt.conf", "download", *names, cwd=state)
    for deb in sorted(state.glob("*.deb")):
        run("dpkg-deb", "-x", deb, into)
    shutil.rmtree(state)


def rocblas(work: Path) -> Path:
    return once(work / "librocblas0", lambda folder: unpack_debs(["librocblas0"], folder)) / "usr"


def headers(work: Path) -> Path:
    def make(folder: Path) -> None:
        everything = emptied(work / "header-packages")
        unpack_debs(HEADER_PACKAGES, everything)
        files = [
            path for path in sorted(everything.glob("**/include/**/*")) if path.is_file() and not path.is_symlink()
        ]
        small = [path for path in dict.fromkeys(files) if path.stat().st_size < 1 << 20]
        if len(small) < SMALL_FILES:
            raise SystemExit(f"The header packages hold only {len(small)} headers.")
        for path in small[:SMALL_FILES]:
            kept = folder / path.relative_to(everything)
            kept.parent.mkdir(parents=True, exist_ok=True)
            path.rename(kept)
        shutil.rmtree(everything)

    return once(work / "headers", make) / "usr"


def kernels_of(target: str, payload: Path, folder: Path) -> Path:
    for path in payload.rglob(f"*{target}*"):
        os.link(path, folder / path.name)
    return folder


def ten_times(payload: Path, folder: Path) -> Path:
    """Each copy of a file ends differently, so that none is compressed only once."""
    for number in range(10):
        copy = folder / f"copy{number}"
        run("cp", "-a", payload, copy)
        for path in copy.rglob("*"):
            if path.is_file() and not path.is_symlink():
                with path.open("ab") as file:
                    file.write(bytes([number]) * (number + 1))
    return folder


def many_packages(work: Path, rockpkg: Path, key: Path, count: int) -> Path:
    """`count` debs and rpms of 20 headers each in `deb` and `rpm`, and one more of each in `extra`."""

    def make(folder: Path) -> None:
        workspace = emptied(work / "many-workspace")
        sources = [path for path in sorted(headers(work).rglob("*")) if path.is_file()]
        write_matrix(workspace, ["deb", "rpm"], "")
        for number in range(count + 1):
            files = workspace / f"recipes/p{number}x/share/p{number}"
            files.mkdir(parents=True)
            for index in range(20):
                os.link(sources[(number * 20 + index) % len(sources)], files / f"file{index}.h")
            write_recipe(workspace, f"p{number}x", files.parent.parent)
        run(rockpkg, "-C", workspace, "--key", key, "build")
        for kind in ["deb", "rpm", "extra"]:
            (folder / kind).mkdir()
        for package in (workspace / "repo-out").rglob("bench-p*x1.0*"):
            if package.is_file():
                kind = "extra" if package.name.startswith("bench-p0x") else package.suffix[1:]
                package.rename(folder / kind / package.name)
        shutil.rmtree(workspace)

    return once(work / f"packages-{count}", make)


def write_matrix(workspace: Path, formats: list[str], more_output: str, tarball: str = "zst") -> None:
    (workspace / "arch-matrix.toml").write_text(
        '[product]\nname = "bench"\nversion = "1.0.0"\nprefix = "/opt/bench"\nmodulefiles = false\n'
        'maintainer = "Bench <bench@example.org>"\n[matrix]\ntargets = ["gfx90a"]\n'
        '[distros.debian13]\nfamily = "debian"\nglibc = "2.41"\n[distros.rhel10]\nfamily = "rhel"\nglibc = "2.39"\n'
        f'[output]\nformats = {formats}\ntarball = "{tarball}"\n{more_output}\n'
    )


def write_recipe(workspace: Path, name: str, files: Path, more: str = "") -> None:
    (workspace / "recipes").mkdir(exist_ok=True)
    (workspace / f"recipes/{name}.toml").write_text(
        f'summary = "A payload to measure"\nlicense = "MIT"\n[source]\npath = "{files}"\n'
        f'[build]\nsystem = "prebuilt"\n[audit]\nallow = ["libraries", "glibc"]\n{more}'
    )
