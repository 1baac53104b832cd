//! Many variants of one small repository, each with its mirror. `rigs/variant.sh` writes them.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::harness::{Execute, Foreign, Manager, Reply, Run, Server, Workspace, checkout, sh, shared};
use crate::mirror::foreign_repo::ForeignRepo;
use crate::mirror::support::public;

/// Who takes a variant. A refusal by `mirror` holds the given words.
#[derive(Clone, Copy)]
pub enum Verdict {
    Taken,
    Refused(&'static str),
    /// `docs/mirrors.md` lists these two kinds.
    OnlyClient(&'static str),
    OnlyMirror,
}

/// The script that makes a variant, and its verdict.
pub type Row = (&'static str, Verdict);

/// The package `tool`, which is not signed.
pub fn package(manager: Manager) -> PathBuf {
    let tool = Foreign::new("tool", "1-1");
    match manager {
        Manager::Apt => shared("variant-deb", |folder| drop(tool.deb(folder))).join("tool-1-1.amd64.deb"),
        _ => shared("variant-rpm", |folder| drop(tool.rpm(folder))).join("tool-1-1.x86_64.rpm"),
    }
}

/// Upstreams are served from `up/<name>`, and their copies from `copy/<name>`.
pub struct Variants {
    pub foreign: ForeignRepo,
    pub server: Server,
    manager: Manager,
}

impl Variants {
    pub fn new(manager: Manager) -> Self {
        let foreign = ForeignRepo::new();
        let (server, root) = (Server::start(foreign.0.root()), foreign.0.root().to_owned());
        // A bucket that may not be listed answers 403 for a file that it lacks.
        server.on_request(move |request| {
            let is_bucket =
                request.path.split('/').nth(1).is_some_and(|name| root.join("up").join(name).join(".s3").exists());
            match is_bucket && request.path.starts_with("up/") && !root.join(&request.path).exists() {
                true => Reply::Status(403),
                false => Reply::Normal,
            }
        });
        Self { foreign, server, manager }
    }

    pub fn machine(&self) -> &Workspace {
        &self.foreign.0
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}/{path}", self.server.url())
    }

    /// Replaces the upstream of that name. The script finds the server's address in `$SERVER`.
    #[track_caller]
    pub fn write(&self, name: &str, script: &str) {
        let script = format!("SERVER={}; {script}", self.url(&format!("up/{name}")));
        let (rig, package) = (checkout("tests/rigs/variant.sh"), package(self.manager));
        let arguments = [Path::new(name), &rig, &package, Path::new(&script)];
        self.foreign.sh(r#"rm -rf "up/$1"; mkdir -p "up/$1"; cd "up/$1"; shift; exec bash "$@""#, &arguments);
    }

    /// The suite as a sources list has it.
    pub fn suite(&self, name: &str) -> Option<&'static str> {
        let is_flat = !self.machine().path(format!("up/{name}/dists")).exists();
        (self.manager == Manager::Apt).then_some(if is_flat { "./" } else { "lab" })
    }

    fn command(&self, words: &[&str], name: &str, flags: &str) -> Command {
        let mut command = self.machine().keyless();
        command.args(words).args(["--retry-for", "0", "--out", &format!("copy/{name}")]);
        command.args(self.suite(name).map(|suite| format!("--suite={suite}"))).args(flags.split_whitespace());
        command
    }

    pub fn mirror(&self, name: &str, flags: &str) -> Run {
        self.command(&["mirror", &self.url(&format!("up/{name}"))], name, flags).run()
    }

    pub fn verify(&self, name: &str, flags: &str) -> Run {
        self.command(&["verify"], name, flags).run()
    }

    /// `judge` says of each path below the server whether a client got the package from it, and why not.
    #[track_caller]
    pub fn compare(&self, rows: &[Row], flags: &str, judge: impl Fn(&[String]) -> Vec<Result<(), String>>) {
        let (mut faults, mut copied) = (Vec::new(), Vec::new());
        for (number, (script, verdict)) in rows.iter().enumerate() {
            let name = number.to_string();
            self.write(&name, script);
            let run = self.mirror(&name, flags);
            let is_right = match verdict {
                Verdict::Taken | Verdict::OnlyMirror => run.code == Some(0),
                Verdict::Refused(words) | Verdict::OnlyClient(words) => {
                    let published = public(&self.machine().path(format!("copy/{name}")));
                    run.code != Some(0)
                        && run.mentions(words)
                        && published.keys().all(|path| !path.contains("Release") && !path.contains("repomd"))
                }
            };
            faults.extend((!is_right).then(|| format!("mirror is wrong about `{script}`:\n{}", run.stderr)));
            copied.extend((run.code == Some(0) && matches!(verdict, Verdict::Taken)).then_some(number));
        }
        let paths = (0..rows.len()).map(|number| (number, "up")).chain(copied.iter().map(|number| (*number, "copy")));
        let (numbers, paths): (Vec<_>, Vec<_>) =
            paths.map(|(number, side)| (number, format!("{side}/{number}"))).unzip();
        for ((number, path), result) in numbers.into_iter().zip(&paths).zip(judge(&paths)) {
            let (script, verdict) = rows[number];
            if result.is_ok() != matches!(verdict, Verdict::Taken | Verdict::OnlyClient(_)) {
                faults.push(format!("the client disagrees about {path}, `{script}`: {result:?}"));
            }
        }
        assert!(faults.is_empty(), "{}", faults.join("\n\n"));
    }

    /// Whether this machine's apt, with no settings but these, reads the index and downloads `tool`.
    pub fn apt_takes(&self, path: &str, options: &str) -> Result<(), String> {
        let (name, machine) = (path.split_once('/').unwrap().1, self.machine());
        let (root, suite) = (machine.path(format!("apt/{path}")), self.suite(name).unwrap());
        let component = if suite == "lab" { "main" } else { "" };
        let settings = format!(
            "Dir \"{}\"; Dir::State::status \"/dev/null\"; Dir::Cache::pkgcache \"\"; Dir::Cache::srcpkgcache \"\";\n\
             Acquire::Retries 0; Acquire::http::Proxy DIRECT; APT::Sandbox::User root; APT::Cache-Start 1000000;\n",
            root.display()
        );
        machine.file(root.join("apt.conf"), settings);
        machine.file(
            root.join("etc/apt/sources.list"),
            format!("deb [{options}] {} {suite} {component}\n", self.url(path)),
        );
        let script = "rm -f ./*.deb; mkdir -p var/lib/apt/lists/partial etc/apt/apt.conf.d etc/apt/preferences.d
             apt-get update --error-on=any; apt-get download tool";
        let run = sh(script).env("APT_CONFIG", root.join("apt.conf")).current_dir(&root).run();
        if run.code == Some(0) { Ok(()) } else { Err(run.stderr) }
    }
}
