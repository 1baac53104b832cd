"""Measures rockpkg and its peers in turn on the same files, and prints medians as a Markdown table."""

import argparse
import functools
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import compiling
import nights
import partial_mirror
import payloads
import scale
from measure import HEADING, RATIO_HEADING, Sample, emptied, measure, median, ratio, report, report_ratio, row, run
from peers import ImageBuilders, Indexers, Packers

ALL_THREE = ["deb", "rpm", "tarball"]
THREE_PEERS = "dpkg-deb, rpmbuild, tar and zstd"
PACKAGES = 5000


@dataclass
class Bench:
    rockpkg: Path
    work: Path
    runs: int
    # Rows of the second table that a group of the first has measured.
    ratios: list[Callable[[], None]] = field(default_factory=list)

    def key(self, name: str = "key") -> Path:
        key = self.work / f"{name}.asc"
        if not key.exists():
            run(self.rockpkg, "key", "generate", "--name", "Bench <bench@example.org>", "--output", key)
        return key

    def workspace(self, payload: Path, formats: list[str], more_output: str = "", tarball: str = "zst") -> Path:
        """With an empty cache and no repository."""
        workspace = emptied(self.work / "run/rockpkg")
        payloads.write_matrix(workspace, formats, more_output, tarball)
        payloads.write_recipe(workspace, "payload", payload)
        return workspace

    def build(self, workspace: Path, version: str = "1.0.0") -> Sample:
        sample = measure(self.rockpkg, "-C", workspace, "--key", self.key(), "build", "--version", version)
        patterns = {
            "deb": f"*payload1.0_{version}-*.deb",
            "rpm": f"*payload1.0-{version}-*.rpm",
            "tar": f"*{version}*.zst",
            "gz": f"*{version}*.tar.gz",
            "whl": f"*payload-{version}-*.whl",
        }
        out = workspace / "repo-out"
        if (out / "stable/oci").exists():
            return sample.making_image(out / "stable/oci")
        return sample.making(**{kind: file for kind, pattern in patterns.items() for file in out.rglob(pattern)})

    def large(self) -> None:
        payload = payloads.rocblas(self.work)
        packers = Packers(payload, self.work / "run/peers")
        cold, again, deb, their_deb, their_three, defaults, their_defaults = [], [], [], [], [], [], []
        for _ in range(self.runs):
            workspace = self.workspace(payload, ALL_THREE)
            cold.append(self.build(workspace))
            their_deb.append(packers.deb("-Zzstd", "-z9"))
            again.append(self.build(workspace, "1.0.1"))
            native = their_deb[-1].then(packers.rpm())
            their_three.append(native.then(packers.tarball()))
            defaults.append(self.build(self.workspace(payload, [*ALL_THREE, "wheel"], tarball="gz")))
            their_defaults.append(native.then(packers.gzip_tarball("pigz")).then(packers.zip()))
            deb.append(self.build(self.workspace(payload, ["deb"])))
        report("librocblas0 to deb, rpm and .tar.zst, cold", cold, THREE_PEERS, their_three)
        report("the same under a new version", again, THREE_PEERS, their_three)
        report("the deb alone, cold", deb, "dpkg-deb -Zzstd -z9", their_deb)
        report("the default formats, cold", defaults, "dpkg-deb, rpmbuild, tar and pigz, zip", their_defaults)
        times = median(defaults).seconds, median(cold).seconds
        sizes = defaults[-1].sizes["gz"] / 1e6, packers.gzip_tarball("gzip").sizes["gz"] / 1e6
        self.ratios += [
            functools.partial(
                report_ratio, "librocblas0 to the default formats, over deb, rpm and .tar.zst", *times, "s"
            ),
            functools.partial(report_ratio, "its .tar.gz, over that of gzip -6", *sizes, "MB"),
        ]

    def image(self) -> None:
        payload = payloads.rocblas(self.work)
        table = '[images.sdk]\nbase = "scratch"\n'
        cold, again, gzip, umoci, buildah, buildah_again = [], [], [], [], [], []
        for _ in range(self.runs):
            builders = ImageBuilders(payload, self.work / "run/peers")
            workspace = self.workspace(payload, [], table)
            cold.append(self.build(workspace))
            # buildah's hard links change the files' status times, after which rockpkg would hash them again.
            again.append(self.build(workspace, "1.0.1"))
            buildah.append(builders.buildah_cold())
            buildah_again.append(builders.buildah_again())
            gzip.append(self.build(self.workspace(payload, [], table + 'compression = "gzip"')))
            umoci.append(builders.umoci())
        report("librocblas0 to an image, cold", cold, "buildah commit and push, zstd", buildah)
        print(row("", "umoci insert, gzip", umoci, ratio(cold, umoci)), flush=True)
        report("the same under a new version", again, "buildah build --layers and push, zstd", buildah_again)
        report('that image with `compression = "gzip"`, cold', gzip, "umoci insert, gzip", umoci)

    def small(self) -> None:
        payload = payloads.headers(self.work)
        packers = Packers(payload, self.work / "run/peers")
        ours, theirs = [], []
        for _ in range(self.runs):
            ours.append(self.build(self.workspace(payload, ALL_THREE)))
            theirs.append(packers.deb("-Zzstd", "-z9").then(packers.rpm()).then(packers.tarball()))
        report("50,000 headers to all three, cold", ours, THREE_PEERS, theirs)

    def repository(self) -> None:
        packages = payloads.many_packages(self.work, self.rockpkg, self.key(), PACKAGES)
        deb, rpm = sorted((packages / "extra").iterdir(), key=lambda file: file.suffix)
        indexers, out = Indexers(packages, self.work / "run/peers"), self.work / "run/repository"

        def add(key: Path, *files: Path) -> Sample:
            return measure(
                self.rockpkg, "--out", out, "--key", key, "repo", "add", "--distro=debian13,rhel10", *files, cwd=out
            )

        cold, signing, one, their_cold, their_one = [], [], [], [], []
        for number in range(self.runs):
            emptied(out)
            signing.append(add(self.key("other-key"), packages / "deb", packages / "rpm"))
            emptied(out)
            cold.append(add(self.key(), packages / "deb", packages / "rpm"))
            their_cold.append(indexers.cold())
            if number == 0:
                indexers.publish()
            their_one.append(indexers.add(deb, rpm))
            # Two publishes within one second must wait for each other, for apt's sake.
            time.sleep(1)
            one.append(add(self.key(), deb, rpm))
        report("`repo add` of a deb and an rpm beside 5,000 of each", one, "aptly, createrepo_c --update", their_one)
        report("`repo add` of those 10,000, cold", cold, "apt-ftparchive, createrepo_c", their_cold)
        their_signing = [median(their_cold).then(indexers.sign(self.key("other-key")))]
        report("the same, signing each of the 5,000 rpms too", signing, "those, and rpmsign (one run)", their_signing)

    def tenfold(self) -> None:
        payload = payloads.ten_times(payloads.rocblas(self.work), emptied(self.work / "run/tenfold"))
        report("ten times librocblas0 to all three, cold (one run)", [self.build(self.workspace(payload, ALL_THREE))])
        shutil.rmtree(payload)

    def smallest(self) -> None:
        payload = payloads.kernels_of("gfx1030", payloads.rocblas(self.work), emptied(self.work / "run/kernels"))
        packers, fast, ours, theirs = Packers(payload, self.work / "run/peers"), [], [], []
        for _ in range(self.runs):
            fast.append(self.build(self.workspace(payload, ["deb"])))
            ours.append(self.build(self.workspace(payload, ["deb"], 'level = "smallest"')))
            theirs.append(packers.deb("-Zxz"))
        report("librocblas0's gfx1030 kernels to a deb", fast)
        report('the same with `level = "smallest"`', ours, "dpkg-deb -Zxz", theirs)

    def mirror(self) -> None:
        partial_mirror.compare(self.rockpkg, self.key(), self.work, self.runs)

    def changed(self) -> None:
        nights.changed_only(self.rockpkg, self.key(), self.work)

    def nights(self) -> None:
        nights.growth(self.rockpkg, self.key(), self.work, self.runs)

    def ccache(self) -> None:
        compiling.compare(self.rockpkg, self.key(), self.work)

    def quickstart(self) -> None:
        compiling.quickstart()

    def scale(self) -> None:
        scale.compare(self.rockpkg, self.key(), self.work)


def main() -> None:
    tables: dict[str, list[Callable[[Bench], None]]] = {
        HEADING: [Bench.large, Bench.image, Bench.small, Bench.repository, Bench.tenfold, Bench.smallest, Bench.mirror],
        RATIO_HEADING: [Bench.changed, Bench.nights, Bench.ccache, Bench.quickstart],
        scale.HEADING: [Bench.scale],
    }
    names = [group.__name__ for groups in tables.values() for group in groups]
    parser = argparse.ArgumentParser(prog="benches/run", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(names)}; default: all")
    parser.add_argument("--runs", type=int, default=3, help="how many runs each median is of")
    parser.add_argument("--rockpkg", type=Path, required=True, help="the binary to measure")
    parser.add_argument("--work", type=Path, required=True, help="a folder with 40 GB free, which keeps the payloads")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(names):
        parser.error(f"there is no group {', '.join(unknown)}")
    options.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(options.rockpkg.resolve(), options.work.resolve(), options.runs)
    for heading, groups in tables.items():
        chosen = [group for group in groups if group.__name__ in (options.groups or names)]
        if chosen or bench.ratios:
            print(f"\n{heading}", flush=True)
        while bench.ratios:
            bench.ratios.pop(0)()
        for group in chosen:
            group(bench)
    shutil.rmtree(bench.work / "run", ignore_errors=True)


if __name__ == "__main__":
    main()
