"""Runs commands under GNU time, and prints medians."""

import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

Word = str | Path


@dataclass
class Sample:
    seconds: float = 0
    cpu_seconds: float = 0
    peak_mib: float = 0
    sizes: dict[str, int] = field(default_factory=dict)

    def then(self, other: "Sample") -> "Sample":
        """Both, one after the other."""
        return Sample(
            self.seconds + other.seconds,
            self.cpu_seconds + other.cpu_seconds,
            max(self.peak_mib, other.peak_mib),
            self.sizes | other.sizes,
        )

    def making(self, **files: Path) -> "Sample":
        self.sizes = {kind: file.stat().st_size for kind, file in files.items()}
        return self

    def making_image(self, layout: Path) -> "Sample":
        """The largest blob in the folder is the payload's layer."""
        return self.making(layer=max(layout.glob("blobs/sha256/*"), key=lambda blob: blob.stat().st_size))


def run(*command: Word, cwd: Path | None = None) -> str:
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def measure(*command: Word, cwd: Path | None = None) -> Sample:
    # Nobody pays for flushing what the one before wrote.
    run("sync")
    with tempfile.NamedTemporaryFile("r") as report:
        started = time.perf_counter()
        run("/usr/bin/time", "--format=%U %S %M", f"--output={report.name}", *command, cwd=cwd)
        seconds = time.perf_counter() - started
        user, system, kibibytes = map(float, report.read().split())
    return Sample(seconds, user + system, kibibytes / 1024)


def size_of(folder: Path, pattern: str = "*") -> int:
    """Hard links count once."""
    files = [path.stat() for path in folder.rglob(pattern) if path.is_file()]
    return sum({file.st_ino: file.st_size for file in files}.values())


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def median(samples: Sequence[Sample]) -> Sample:
    return Sample(
        statistics.median(sample.seconds for sample in samples),
        statistics.median(sample.cpu_seconds for sample in samples),
        statistics.median(sample.peak_mib for sample in samples),
        samples[-1].sizes,
    )


HEADING = "| work | tool | seconds | CPU seconds | peak MiB | MB | as fast |\n|---|---|--:|--:|--:|---|--:|"


def report(work: str, ours: Sequence[Sample], peer: str = "", theirs: Sequence[Sample] = ()) -> None:
    print(row(work, "rockpkg", ours, ratio(ours, theirs) if theirs else ""), flush=True)
    if theirs:
        print(row("", peer, theirs, ""), flush=True)


RATIO_HEADING = "| work | measured | against | ratio |\n|---|--:|--:|--:|"


def report_ratio(work: str, one: float, other: float, unit: str) -> None:
    """A row that sets rockpkg against itself."""
    print(f"| {work} | {one:.2f} {unit} | {other:.2f} {unit} | **{one / other:.3g}** |", flush=True)


def ratio(ours: Sequence[Sample], theirs: Sequence[Sample]) -> str:
    return f"**{median(theirs).seconds / median(ours).seconds:.1f}×**"


def row(work: str, tool: str, samples: Sequence[Sample], last: str) -> str:
    sample = median(samples)
    sizes = ", ".join(f"{kind} {size / 1e6:.1f}" for kind, size in sample.sizes.items())
    figures = f"{sample.seconds:.2f} | {sample.cpu_seconds:.1f} | {sample.peak_mib:.0f}"
    return f"| {work} | {tool} | {figures} | {sizes} | {last} |"
