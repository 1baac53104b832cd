"""What a night costs: with `--changed-only`, and as recipes, packages and snapshots grow in number."""

import datetime
import json
import os
import shutil
import time
from pathlib import Path

import payloads
import tiny
from measure import Word, emptied, measure, median, report_ratio, run, size_of

RECIPES_A_NIGHT = 10


def date(night: int) -> str:
    return str(datetime.date(2026, 1, 1) + datetime.timedelta(days=night))


def write_small_recipe(workspace: Path, name: str, text: str, more: str = "") -> None:
    files = emptied(workspace / "sources" / name / "share" / name)
    (files / "data.txt").write_text(text)
    payloads.write_recipe(workspace, name, files.parent.parent, more)


def changed_only(binary: Path, key: Path, work: Path) -> None:
    workspace = emptied(work / "run/nights")
    payloads.write_matrix(workspace, ["deb", "rpm", "tarball", "wheel"], "", "gz")
    payloads.write_recipe(workspace, "payload", payloads.rocblas(work))
    payloads.write_recipe(workspace, "sdk", emptied(workspace / "sdk"), '[package]\ndepends = ["payload", "small"]\n')
    (workspace / "sdk/README").write_text("It needs both.")

    def build(night: int, text: str) -> tuple[float, float]:
        """The megabytes of debs and rpms that are new, and of all. A night with none must publish nothing."""
        write_small_recipe(workspace, "small", text)
        flags = ["--json", "--changed-only", "--channel=nightly", f"--date={date(night)}"]
        report = json.loads(run(binary, "-C", workspace, "--key", key, "build", *flags))
        native = [file for file in report["packages"] if file["format"] in ("deb", "rpm")]
        new = sum(file["size"] for file in native if file["new"])
        if (report["snapshot"] is None) != (new == 0):
            raise SystemExit(f"Night {night} has {new} new bytes, and the snapshot {report['snapshot']}.")
        return new / 1e6, sum(file["size"] for file in native) / 1e6

    build(0, "first")
    before = size_of(workspace / "repo-out") / 1e6
    build(1, "first")
    grown = size_of(workspace / "repo-out") / 1e6 - before
    report_ratio("`--changed-only` with nothing changed: bytes stored, over the first night's", grown, before, "MB")
    work_done = "with one small recipe changed beside librocblas0: new bytes of debs and rpms, over all"
    report_ratio(work_done, *build(2, "second"), "MB")


def growth(binary: Path, key: Path, work: Path, runs: int) -> None:
    def command(folder: Path, *words: Word) -> list[Word]:
        return [binary, "-C", folder, "--key", key, "--out", folder / "repo-out", *words]

    def on_copies(folder: Path, *words: Word) -> float:
        samples = []
        for _ in range(runs):
            copy = emptied(work / "run/copy")
            run("cp", "-a", folder / "repo-out", copy)
            # Two publishes within one second must wait for each other, for apt's sake.
            time.sleep(1)
            samples.append(measure(*command(copy, *words)))
        return median(samples).seconds

    def no_op(count: int) -> float:
        workspace = emptied(work / "run/nights")
        payloads.write_matrix(workspace, ["deb", "rpm", "tarball", "wheel"], "", "gz")
        matrix = workspace / "arch-matrix.toml"
        matrix.write_text(matrix.read_text().replace("modulefiles = false\n", ""))
        for number in range(count):
            depends = f'[package]\ndepends = ["r{number - 1}x"]\n' if number else ""
            write_small_recipe(workspace, f"r{number}x", str(number), depends)
        run(*command(workspace, "build"))
        return median([measure(*command(workspace, "build")) for _ in range(runs)]).seconds

    def removal(count: int) -> float:
        folder = emptied(work / "run/nights")
        debs = emptied(folder / "debs")
        for number in range(count):
            tiny.deb(debs, f"p{number}", "1.0", f"p{max(number - 1, 0)}")
        run(*command(folder, "repo", "add", "--distro=debian13", debs))
        return on_copies(folder, "repo", "remove", "--with-dependents", "p0")

    def nightly(name: str, nights: range, *, prunes: bool) -> Path:
        workspace = work / "run" / name
        if nights.start == 0:
            payloads.write_matrix(emptied(workspace), ["deb", "rpm", "tarball", "wheel"], "", "gz")
        for night in nights:
            for number in range(RECIPES_A_NIGHT):
                write_small_recipe(workspace, f"r{number}x", f"night {night}")
            age_release_files(workspace)
            run(*command(workspace, "build", "--channel=nightly", f"--date={date(night)}"))
            if prunes:
                age_release_files(workspace)
                run(*command(workspace, "repo", "prune", "--channel=nightly", "--keep=14", "--grace=0"))
        return workspace

    report_ratio("a no-op build of 300 recipes in a `depends` chain, over one of 30", no_op(300), no_op(30), "s")
    report_ratio("`remove --with-dependents` of a chain of 5,000, over one of 500", removal(5000), removal(500), "s")
    prune = ["repo", "prune", "--channel=nightly", "--keep=14"]
    few = on_copies(nightly("unpruned", range(15), prunes=False), *prune)
    many = on_copies(nightly("unpruned", range(15, 150), prunes=False), *prune)
    report_ratio("`prune` of 150 snapshots, over one of 15", many, few, "s")
    shutil.rmtree(work / "run/unpruned")
    early = size_of(nightly("pruned", range(50), prunes=True) / "repo-out/nightly/state") / 1e6
    out = nightly("pruned", range(50, 150), prunes=True) / "repo-out"
    late = size_of(out / "nightly/state") / 1e6
    report_ratio("state after 150 nights with `--keep 14`, over that after 50", late, early, "MB")
    report_ratio("that state, over its whole repository of tiny packages", late, size_of(out) / 1e6, "MB")


def age_release_files(workspace: Path) -> None:
    """Spares the second that a publish waits after the one before."""
    for pattern in ["*/dists/*/*Release*", "*/dists/*/main/*/Packages.gz", "*/*/repodata/repomd.*", "*/SHA256SUMS*"]:
        for path in [*workspace.glob(f"repo-out/nightly/{pattern}"), *workspace.glob("repo-out/nightly/whl/**/*.html")]:
            os.utime(path, (0, 0))
