"""The tools that rockpkg is compared with, each spared whatever it can be."""

import json
import os
from pathlib import Path

from measure import Sample, emptied, measure, run

SPEC = """\
Name: bench
Version: 1
Release: 1
Summary: A payload to measure
License: MIT
AutoReqProv: no
%description
A payload to measure.
%install
cp -al {tree}/opt %{{buildroot}}/
%files
/opt/bench
"""
RPM_SETTINGS = [
    "_binary_payload w9T2.zstdio",
    "__os_install_post %{nil}",
    "__arch_install_post %{nil}",
    "_build_id_links none",
    "debug_package %{nil}",
]


class Packers:
    """dpkg-deb, rpmbuild and tar, over hard links of the payload."""

    def __init__(self, payload: Path, folder: Path) -> None:
        self.folder = emptied(folder)
        self.tree = folder / "tree"
        (self.tree / "opt").mkdir(parents=True)
        (self.tree / "DEBIAN").mkdir()
        run("cp", "-al", payload, self.tree / "opt/bench")
        (self.tree / "DEBIAN/control").write_text(
            "Package: bench\nVersion: 1\nArchitecture: amd64\nMaintainer: Bench <bench@example.org>\nDescription: x\n"
        )
        (folder / "bench.spec").write_text(SPEC.format(tree=self.tree))

    def deb(self, *compression: str) -> Sample:
        deb = self.folder / "bench.deb"
        return measure("dpkg-deb", "--root-owner-group", *compression, "--build", self.tree, deb).making(deb=deb)

    def rpm(self) -> Sample:
        settings = [f"--define={setting}" for setting in [f"_topdir {self.folder}/rpm", *RPM_SETTINGS]]
        sample = measure("rpmbuild", "--quiet", "-bb", *settings, self.folder / "bench.spec")
        return sample.making(rpm=next(self.folder.glob("rpm/RPMS/*/*.rpm")))

    def tarball(self) -> Sample:
        pipe = "tar -C tree/opt/bench --sort=name -cf - . | zstd -q -f -9 -T2 -o bench.tar.zst"
        return measure("sh", "-c", pipe, cwd=self.folder).making(tar=self.folder / "bench.tar.zst")


class Indexers:
    """apt-ftparchive, aptly and createrepo_c, over hard links of the packages. None of them signs."""

    def __init__(self, packages: Path, folder: Path) -> None:
        self.folder = emptied(folder)
        run("cp", "-al", packages / "deb", packages / "rpm", folder)
        (folder / "aptly.conf").write_text(json.dumps({"rootDir": f"{folder}/aptly", "architectures": ["amd64"]}))
        self.aptly = ["aptly", f"-config={folder}/aptly.conf"]

    def cold(self) -> Sample:
        emptied(self.folder / "rpm/repodata").rmdir()
        debs = measure("sh", "-c", "apt-ftparchive packages deb >Packages", cwd=self.folder)
        return debs.then(measure("createrepo_c", "--quiet", "--no-database", "rpm", cwd=self.folder))

    def publish(self) -> None:
        run(*self.aptly, "repo", "create", "-distribution=stable", "bench")
        run(*self.aptly, "repo", "add", "bench", self.folder / "deb")
        run(*self.aptly, "publish", "repo", "-skip-signing", "-skip-contents", "-skip-bz2", "bench")

    def add(self, deb: Path, rpm: Path) -> Sample:
        """Only the two commands that write the indexes are measured."""
        run(*self.aptly, "repo", "add", "bench", deb)
        os.link(rpm, self.folder / "rpm" / rpm.name)
        update = measure(*self.aptly, "publish", "update", "-skip-signing", "-skip-contents", "-skip-bz2", "stable")
        both = update.then(measure("createrepo_c", "--quiet", "--no-database", "--update", "rpm", cwd=self.folder))
        run(*self.aptly, "repo", "remove", "bench", deb.name.split("_")[0])
        (self.folder / "rpm" / rpm.name).unlink()
        run(*self.aptly, "publish", "update", "-skip-signing", "-skip-contents", "-skip-bz2", "stable")
        run("createrepo_c", "--quiet", "--no-database", "--update", "rpm", cwd=self.folder)
        return both
