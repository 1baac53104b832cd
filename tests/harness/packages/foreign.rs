//! Debs and rpms that dpkg-deb and rpmbuild make.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::harness::files::{scratch, write};
use crate::harness::run::Execute;
use crate::harness::tree;

/// A package with one file, which holds its version unless `content` says otherwise.
#[derive(Clone, Copy)]
pub struct Foreign<'a> {
    pub name: &'a str,
    /// `[epoch:]version-release`
    pub version: &'a str,
    /// The default is `amd64` or `x86_64`.
    pub arch: Option<&'a str>,
    /// `gzip`, `xz` or `zstd`.
    pub compression: &'a str,
    /// More lines of the control file, or of the spec file's head.
    pub fields: &'a str,
    /// The default is `/usr/share/<name>/version`.
    pub path: Option<&'a str>,
    pub content: Option<&'a str>,
}

impl<'a> Foreign<'a> {
    pub fn new(name: &'a str, version: &'a str) -> Self {
        Self { name, version, arch: None, compression: "gzip", fields: "", path: None, content: None }
    }

    pub fn with(self, fields: &'a str) -> Self {
        Self { fields, ..self }
    }

    fn stage(&self, root: &Path) -> String {
        let path = self.path.map_or_else(|| format!("/usr/share/{}/version", self.name), String::from);
        write(root.join(&path[1..]), self.content.unwrap_or(self.version));
        path
    }

    fn destination(&self, folder: &Path, arch: &str, ending: &str) -> PathBuf {
        fs_err::create_dir_all(folder).unwrap();
        folder.join(format!("{}-{}.{arch}.{ending}", self.name, self.version))
    }

    #[track_caller]
    pub fn deb(&self, folder: &Path) -> PathBuf {
        let (Self { name, version, compression, fields, .. }, root) = (self, scratch());
        let arch = self.arch.unwrap_or("amd64");
        self.stage(root.path());
        let control = format!(
            "Package: {name}\nVersion: {version}\nArchitecture: {arch}\nMaintainer: Test <test@example.org>\n\
             Description: Made by dpkg-deb\n{fields}"
        );
        write(root.path().join("DEBIAN/control"), format!("{}\n", control.trim_end()));
        let file = self.destination(folder, arch, "deb");
        let mut command = Command::new("dpkg-deb");
        command.args(["--root-owner-group", &format!("-Z{compression}"), "-z1", "--build"]).arg(root.path()).arg(&file);
        command.env("SOURCE_DATE_EPOCH", "1700000000").run().ok();
        file
    }

    #[track_caller]
    pub fn rpm(&self, folder: &Path) -> PathBuf {
        let (Self { name, fields, .. }, top, arch) = (self, scratch(), self.arch.unwrap_or("x86_64"));
        let (epoch, rest) = self.version.split_once(':').unwrap_or(("0", self.version));
        let ((version, release), root) = (rest.rsplit_once('-').unwrap(), top.path().join("root"));
        let (path, spec) = (self.stage(&root), top.path().join("package.spec"));
        let head = format!("Name: {name}\nEpoch: {epoch}\nVersion: {version}\nRelease: {release}\nLicense: MIT\n");
        let text = "Summary: Made by rpmbuild\nAutoReqProv: no";
        write(&spec, format!("{head}{text}\n{fields}\n%description\n<Odd> & plain text.\n%files\n{path}\n"));
        let codec = self.compression.replace("gzip", "gz").replace("zstd", "zst");
        let mut command = Command::new("rpmbuild");
        command.args(["--quiet", "-bb", "--target", arch, "--buildroot"]).arg(root);
        command.args(["-D", &format!("_binary_payload w1.{codec}dio"), "-D", "__check_files %nil", "--noclean"]);
        command.args(["-D", &format!("_topdir {}", top.path().display()), "-D", "_dbpath %_topdir/db"]);
        command.args(["-D", "_buildhost localhost"]).arg(spec).run().ok();
        let file = self.destination(folder, arch, "rpm");
        fs_err::copy(tree::find_one(top.path(), "*.rpm"), &file).unwrap();
        file
    }
}
