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

    def gzip_tarball(self, program: str) -> Sample:
        pipe = f"tar -C tree/opt/bench --sort=name -cf - . | {program} -6 >bench.tar.gz"
        return measure("sh", "-c", pipe, cwd=self.folder).making(gz=self.folder / "bench.tar.gz")

    def zip(self) -> Sample:
        archive = self.folder / "bench.zip"
        archive.unlink(missing_ok=True)
        return measure("zip", "-qry", archive, ".", cwd=self.tree / "opt/bench").making(whl=archive)


class ImageBuilders:
    """umoci and buildah, each writing an image of one layer to an OCI layout."""

    def __init__(self, payload: Path, folder: Path) -> None:
        self.payload, self.folder = payload, emptied(folder)
        self.layout = folder / "layout"
        self.buildah = ["buildah", "--storage-driver=overlay", f"--root={folder}/root", f"--runroot={folder}/run"]

    def umoci(self) -> Sample:
        """It reads the payload where it lies, and has only gzip."""
        emptied(self.layout).rmdir()
        image = f"--image={self.layout}:bench"
        run("umoci", "init", f"--layout={self.layout}")
        run("umoci", "new", image)
        return measure("umoci", "insert", "--rootless", image, self.payload, "/opt/bench").making_image(self.layout)

    def buildah_cold(self) -> Sample:
        """It is spared the copy into its container. Only `push` writes zstd."""
        emptied(self.layout).rmdir()
        container = run(*self.buildah, "from", "scratch").strip()
        (layer,) = self.folder.glob("root/overlay/*/diff")
        (layer / "opt").mkdir()
        run("cp", "-al", self.payload, layer / "opt/bench")
        sample = measure(*self.buildah, "commit", container, "bench").then(self.push())
        run(*self.buildah, "rm", container)
        run(*self.buildah, "rmi", "--all")
        return sample

    def buildah_again(self) -> Sample:
        """A Containerfile under a new version, with the layer in buildah's cache and in the layout."""
        file = self.folder / "Containerfile"
        file.write_text("FROM scratch\nCOPY . /opt/bench\nARG VERSION\nLABEL version=$VERSION\n")
        build = [*self.buildah, "build", "--layers", "--network=none", "--tag=bench", f"--file={file}"]
        run(*build, "--build-arg=VERSION=1.0.0", self.payload)
        self.push()
        sample = measure(*build, "--build-arg=VERSION=1.0.1", self.payload).then(self.push())
        run(*self.buildah, "rmi", "--all", "--force")
        return sample

    def push(self) -> Sample:
        sample = measure(*self.buildah, "push", "--compression-format=zstd", "bench", f"oci:{self.layout}:bench")
        return sample.making_image(self.layout)


class Indexers:
    """apt-ftparchive, aptly and createrepo_c, over hard links of the packages."""

    def __init__(self, packages: Path, folder: Path) -> None:
        self.folder = emptied(folder)
        run("cp", "-al", packages / "deb", packages / "rpm", folder)
        (folder / "aptly.conf").write_text(json.dumps({"rootDir": f"{folder}/aptly", "architectures": ["amd64"]}))
        self.aptly = ["aptly", f"-config={folder}/aptly.conf"]

    def cold(self) -> Sample:
        emptied(self.folder / "rpm/repodata").rmdir()
        debs = measure("sh", "-c", "apt-ftparchive packages deb >Packages", cwd=self.folder)
        return debs.then(measure("createrepo_c", "--quiet", "--no-database", "rpm", cwd=self.folder))

    def sign(self, key: Path) -> Sample:
        """On copies, since rpmsign may write in place."""
        home, copies = emptied(self.folder / "gnupg"), self.folder / "signed"
        home.chmod(0o700)
        run("cp", "-a", self.folder / "rpm", copies)
        try:
            run("gpg", "--batch", f"--homedir={home}", "--import", key)
            settings = [f"--define=_gpg_path {home}", "--define=_gpg_name Bench", "--define=__gpg /usr/bin/gpg"]
            return measure("rpmsign", *settings, "--addsign", *(rpm.name for rpm in copies.glob("*.rpm")), cwd=copies)
        finally:
            run("gpgconf", f"--homedir={home}", "--kill", "gpg-agent")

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
