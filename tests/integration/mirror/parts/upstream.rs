//! Signed apt and rpm-md repositories of many small packages, made quickly.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use super::super::foreign_repo::ForeignRepo;
use super::super::support::Mirror;
use crate::harness::{Execute, Manager, Run, other_key, scratch, tree, write};

#[derive(Clone, Debug)]
pub struct Package {
    pub name: String,
    pub version: String,
    /// `None` is amd64 or x86_64.
    pub arch: Option<String>,
    /// Lines of a control file or of a spec file's head. `File: PATH` gives an rpm a file.
    pub fields: Vec<String>,
}

/// A package on each line, as `NAME VERSION [ARCH]; FIELD; FIELD`.
pub fn packages(text: &str) -> Vec<Package> {
    let package = |line: &str| {
        let mut parts = line.split(';').map(str::trim);
        let mut words = parts.next().unwrap().split(' ').map(String::from);
        let (name, version, arch) = (words.next().unwrap(), words.next().unwrap(), words.next());
        Package { name, version, arch, fields: parts.map(String::from).collect() }
    };
    text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')).map(package).collect()
}

pub struct Upstream {
    pub manager: Manager,
    pub repo: ForeignRepo,
}

impl Upstream {
    pub fn new(manager: Manager, packages: &[Package]) -> Self {
        let upstream = Self { manager, repo: ForeignRepo::new() };
        upstream.publish(packages);
        upstream
    }

    /// From now on it has these and no others. A package that it had before is made with the same content.
    pub fn publish(&self, packages: &[Package]) {
        let _ = fs_err::remove_dir_all(self.repo.public());
        fs_err::create_dir(self.repo.public()).unwrap();
        if self.manager == Manager::Apt {
            let index: String = packages.iter().map(|package| self.deb(package)).collect();
            return self.repo.flat(&index, "Tue, 14 Nov 2023 22:13:20 UTC");
        }
        // One run of rpmbuild makes any number of packages, if their names differ.
        let (mut specs, mut counts) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, usize>::new());
        for package in packages {
            let target = package.arch.as_deref().filter(|arch| *arch != "noarch").unwrap_or("x86_64");
            let count = counts.entry((&package.name, target)).or_default();
            *count += 1;
            specs.entry((target, *count)).or_default().push(package);
        }
        specs.iter().for_each(|((target, _), packages)| self.rpms(target, packages));
        self.repo.sh("createrepo_c --quiet --no-database public", &[]);
        self.repo.sign_repomd();
    }

    /// Returns its entry in the index.
    fn deb(&self, Package { name, version, arch, fields }: &Package) -> String {
        let (root, arch) = (scratch(), arch.as_deref().unwrap_or("amd64"));
        let fields: String = fields.iter().map(|field| format!("{field}\n")).collect();
        let control = format!(
            "Package: {name}\nVersion: {version}\nArchitecture: {arch}\nMaintainer: Test <test@example.org>\n\
             Description: Made by dpkg-deb\n{fields}"
        );
        write(root.path().join("DEBIAN/control"), &control);
        let file = format!("{name}_{}_{arch}.deb", version.replace(':', "_"));
        let path = self.repo.public().join(&file);
        let mut command = Command::new("dpkg-deb");
        command.args(["--root-owner-group", "-Znone", "--build"]).arg(root.path()).arg(&path);
        command.env("SOURCE_DATE_EPOCH", "1700000000").run().ok();
        format!(
            "{control}Filename: {file}\nSize: {}\nSHA256: {}\n\n",
            path.metadata().unwrap().len(),
            tree::sha256(&path)
        )
    }

    fn rpms(&self, target: &str, packages: &[&Package]) {
        let top = scratch();
        let mut spec = "Name: all\nVersion: 1\nRelease: 1\nLicense: MIT\nSummary: All\n%description\n".to_owned();
        fs_err::create_dir(top.path().join("root")).unwrap();
        for Package { name, version, arch, fields } in packages {
            let (epoch, rest) = version.split_once(':').unwrap_or(("0", version));
            let (version, release) = rest.rsplit_once('-').unwrap();
            spec += &format!("%package -n {name}\nEpoch: {epoch}\nVersion: {version}\nRelease: {release}\n");
            spec += "Summary: Made by rpmbuild\nAutoReqProv: no\n";
            spec += if arch.as_deref() == Some("noarch") { "BuildArch: noarch\n" } else { "" };
            let mut files = String::new();
            for field in fields {
                match field.strip_prefix("File: ") {
                    Some(path) => {
                        write(top.path().join("root").join(&path[1..]), "");
                        files += &format!("{path}\n");
                    }
                    None => spec += &format!("{field}\n"),
                }
            }
            spec += &format!("%description -n {name}\n%files -n {name}\n{files}");
        }
        write(top.path().join("all.spec"), spec);
        let mut command = Command::new("rpmbuild");
        command.args(["--quiet", "-bb", "--noclean", "--target", target, "--buildroot"]).arg(top.path().join("root"));
        for setting in [
            &format!("_topdir {}", top.path().display()),
            &format!("_rpmdir {}", self.repo.public().display()),
            "_rpmfilename %%{NAME}-%%{EPOCH}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm",
            "_dbpath %_topdir/db",
            "__check_files %nil",
            "_binary_payload w1.gzdio",
            "_buildhost localhost",
            "use_source_date_epoch_as_buildtime 1",
            "clamp_mtime_to_source_date_epoch 1",
        ] {
            command.args(["-D", setting]);
        }
        command.arg(top.path().join("all.spec")).env("SOURCE_DATE_EPOCH", "1700000000").run().ok();
    }

    pub fn part(&self) -> Part {
        self.part_from(self.repo.public().display())
    }

    pub fn part_from(&self, url: impl ToString) -> Part {
        Part { mirror: self.repo.mirror_at(url), manager: self.manager }
    }
}

pub struct Part {
    pub mirror: Mirror,
    manager: Manager,
}

impl Part {
    pub fn run(&self, flags: &str) -> Run {
        self.mirror.run(&format!("{flags} --distro {} --key {}", self.manager.distro(), other_key().display()))
    }

    pub fn out(&self) -> PathBuf {
        self.mirror.out()
    }

    /// What clients see, as `NAME=VERSION`, with `/ARCH` for a 32-bit or ARM package.
    #[track_caller]
    pub fn contents(&self) -> String {
        let listing = self.mirror.machine.keyless().args(["repo", "list", "--json"]).run().ok().json();
        let describe = |entry: &serde_json::Value| {
            let [name, version, arch] = ["name", "version", "arch"].map(|key| entry[key].as_str().unwrap());
            let is_usual = ["amd64", "all", "x86_64", "noarch"].contains(&arch);
            format!("{name}={version}{}", if is_usual { String::new() } else { format!("/{arch}") })
        };
        let indexed = listing["packages"].as_array().unwrap().iter().filter(|entry| entry["indexed"] == true);
        let mut all: Vec<String> = indexed.map(describe).collect();
        all.sort();
        all.join(" ")
    }
}
