"""A part of Debian's archive: `hipcc` and all that it needs, beside aptly."""

import json
import os
from pathlib import Path

from measure import Sample, emptied, measure, report, run

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
# rockpkg takes the essential packages unasked.
FILTER = "hipcc | Essential (yes)"


def archive() -> str:
    """The mirror that this machine's apt uses."""
    listed = ["apt-get", "indextargets", "--format=$(REPO_URI)", "Origin: Debian", "Label: Debian"]
    return os.environ.get("ROCKPKG_DEBIAN_MIRROR") or run(*listed).split()[0]


class Aptly:
    def __init__(self, folder: Path) -> None:
        self.config = emptied(folder) / "aptly.conf"
        self.config.write_text(json.dumps({"rootDir": str(folder), "architectures": ["amd64"]}))

    def mirror(self, action: str, *words: str) -> Sample:
        return measure("aptly", f"-config={self.config}", "mirror", action, f"-keyring={KEYRING}", *words)

    def create(self, url: str) -> Sample:
        return self.mirror("create", f"-filter={FILTER}", "-filter-with-deps", "part", url, "trixie", "main")

    def update(self) -> Sample:
        return self.mirror("update", "part")


def compare(rockpkg: Path, key: Path, work: Path, runs: int) -> None:
    url, out = archive(), work / "run/part"

    def mirror(*flags: str) -> Sample:
        section = ["--suite=trixie", "--component=main", "--arch=amd64", "--distro=debian13", f"--trust={KEYRING}"]
        return measure(rockpkg, "--out", out, "--key", key, "mirror", url, "hipcc", *section, *flags, cwd=out)

    resolving, cold, again, their_resolving, their_cold, their_again = [], [], [], [], [], []
    for _ in range(runs):
        emptied(out)
        resolving.append(mirror("--dry-run"))
        emptied(out)
        cold.append(mirror())
        again.append(mirror())
        aptly = Aptly(work / "run/aptly")
        their_cold.append(aptly.create(url).then(aptly.update()))
        their_again.append(aptly.update())
        # aptly has no dry run, but downloads no package that its pool has.
        run("aptly", f"-config={aptly.config}", "mirror", "drop", "part")
        their_resolving.append(aptly.create(url).then(aptly.update()))
    report("`hipcc` of trixie: fetch the index and resolve", resolving, "aptly, with a full pool", their_resolving)
    report("the same, and fetch the packages", cold, "aptly mirror create and update", their_cold)
    report("again, with nothing new", again, "aptly mirror update", their_again)
