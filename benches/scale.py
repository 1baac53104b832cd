"""The same jobs at two sizes, a factor of ten apart, to show that time and memory grow no faster than the job."""

from collections.abc import Callable
from pathlib import Path

import payloads
import tiny
from measure import Sample, Word, emptied, measure

FILES = 50_000
PACKAGES = 5_000
DEB_VERSIONS = 5
RPM_NAMES = 250
HEADING = (
    "| work | CPU seconds | at ten times | growth | peak MiB | at ten times | growth |\n|---|--:|--:|--:|--:|--:|--:|"
)

Rockpkg = Callable[..., Sample]


def tree(folder: Path, count: int) -> None:
    """Small files that all differ, a hundred to a folder, and a link to each folder."""
    for group in range(count // 100):
        inner = folder / f"share/data/group{group // 100}/part{group}"
        inner.mkdir(parents=True)
        inner.with_name(f"link{group}").symlink_to(inner.name)
        for number in range(100):
            (inner / f"table{number}.txt").write_text(f"Row {number} of part {group}.\n" * 10)


def packages(folder: Path, count: int) -> None:
    """Half are debs, which grow in names, and half rpms, which grow in versions. Nine in ten pin another."""
    everything, extra = emptied(folder / "all"), emptied(folder / "extra")
    for write, names in [(tiny.deb, count // 2 // DEB_VERSIONS), (tiny.rpm, RPM_NAMES)]:
        for number in range(names):
            for version in range(count // 2 // names):
                write(everything, f"p{number}", f"1.{version}", f"p{number // 10 * 10}")
    tiny.deb(extra, "one-more", "1.0", "one-more")
    tiny.rpm(extra, "one-more", "1.0", "one-more")


def of_files(rockpkg: Rockpkg, work: Path, count: int) -> dict[str, Sample]:
    workspace = emptied(work / "run/scale")
    payloads.write_matrix(workspace, ["deb", "rpm", "tarball", "wheel"], "")
    payloads.write_recipe(workspace, "payload", payloads.once(work / f"files-{count}", lambda to: tree(to, count)))
    return {
        "`build` of 50,000 files to all four formats, cold": rockpkg(workspace, "build"),
        "the same again, which changes nothing": rockpkg(workspace, "build"),
        "`verify` of those": rockpkg(workspace, "verify"),
    }


def of_packages(rockpkg: Rockpkg, work: Path, count: int) -> dict[str, Sample]:
    made, folder = payloads.once(work / f"counted-{count}", lambda to: packages(to, count)), emptied(work / "run/scale")
    add = ["repo", "add", "--distro=debian13,rhel10"]
    return {
        "`repo add` of 5,000 packages": rockpkg(folder, *add, made / "all"),
        "`repo add` of one more deb and rpm": rockpkg(folder, *add, made / "extra"),
        "`verify` of that repository": rockpkg(folder, "verify"),
        "`repo list`": rockpkg(folder, "repo", "list"),
    }


def compare(binary: Path, key: Path, work: Path) -> None:
    def rockpkg(folder: Path, *words: Word) -> Sample:
        return measure(binary, "--key", key, "--out", folder / "repo-out", *words, cwd=folder)

    for jobs, count in [(of_files, FILES), (of_packages, PACKAGES)]:
        small, large = jobs(rockpkg, work, count), jobs(rockpkg, work, 10 * count)
        for name, one in small.items():
            ten = large[name]
            time = f"{one.cpu_seconds:.2f} | {ten.cpu_seconds:.1f} | {ten.cpu_seconds / one.cpu_seconds:.1f}×"
            memory = f"{one.peak_mib:.0f} | {ten.peak_mib:.0f} | {ten.peak_mib / one.peak_mib:.1f}×"
            print(f"| {name} | {time} | {memory} |", flush=True)
