//! A repository with several versions, and a visitor who pastes its commands.

use std::path::PathBuf;

use crate::harness::{Client, DISTROS, Manager, Repo, Run, Server, Workspace, shared, tree};
use crate::page::browser::{Browser, OTHER_HOST};

/// The user is root already, and says yes.
pub const SUDO: &str = r#"sudo() {
    case $1 in
        apt) shift; apt -y "$@" ;;
        dnf) shift; dnf -y --noplugins "$@" ;;
        zypper) shift; zypper --non-interactive "$@" ;;
        *) "$@" ;;
    esac </dev/null
}
export PIP_CONFIG_FILE=/dev/null PIP_DISABLE_PIP_VERSION_CHECK=1 UV_NO_CONFIG=1 UV_PYTHON_DOWNLOADS=never
export HOME=/home/visitor; cd"#;

/// Interactive, so that they expand `!`, go on after a failure and, in zsh, refuse a pattern that matches nothing.
pub const BASH: &str = "bash --norc -i";
pub const ZSH: &str = "zsh -fi";

pub const STABLE: &str = "7.14.1-1";
pub const NIGHTLY: &str = "7.14.1~a20261225-1";
pub const PAPER: &str = "7.14.0-1";
pub const OLDER: &str = "7.13.0-1";

const HPC: &str = r#"summary = "Libraries"
package.depends = ["tuner"]
wheel = { extra = "hpc", target-name = "device", target-extra = "device" }"#;

/// `stable` has `OLDER`, `PAPER` and `STABLE`, the snapshot `paper` the first two, and `nightly` has `NIGHTLY`.
pub fn versions() -> PathBuf {
    shared("versions-to-install", |folder| {
        let repo = Repo::of(Workspace::with_matrix(&["gfx942"], &DISTROS));
        repo.replace("arch-matrix.toml", "modulefiles = false", "wheel = 'rocm'");
        repo.per_target("tuner").recipe("hpc", HPC).prebuilt("profiler", &[("share/profiler.txt", "hello")]);
        repo.append("recipes/profiler.toml", "[wheel]\nextra = 'profiler'");
        for line in [
            "build --version 7.13.0",
            "build",
            "repo snapshot paper",
            "build --version 7.14.1",
            "build --version 7.14.1 --channel nightly --date 2026-12-25",
        ] {
            repo.rockpkg(line).ok();
        }
        tree::copy(&repo.out(), folder);
    })
}

pub fn method_of(manager: Manager) -> String {
    format!("distro={}&method={}", manager.distro(), format!("{manager:?}").to_lowercase())
}

/// The lines of a script like `@add; @install; ls`, with what the page shows in place of each `@step`.
pub fn shown(browser: &Browser, script: &str) -> Vec<String> {
    let shown = |word: &str| match word.strip_prefix('@') {
        Some(step) => browser.texts(&format!("#commands-{step}")).pop().expect("the page shows this step"),
        None => word.to_owned(),
    };
    script.split("; ").map(shown).collect()
}

/// What a user pastes, with a line after each step that prints how it ended.
pub fn pasted(steps: &[String]) -> String {
    String::from_iter(steps.iter().map(|step| format!("{step}\nprintf '\\nstatus=%s\\n' $?\n")))
}

/// Whether each of the `pasted` steps succeeded.
pub fn outcomes(run: &Run) -> Vec<bool> {
    run.stdout.lines().filter_map(|line| Some(line.strip_prefix("status=")? == "0")).collect()
}

#[track_caller]
pub fn all_succeeded(run: Run) -> Run {
    assert!(outcomes(&run).iter().copied().reduce(|a, b| a && b) == Some(true), "{run}");
    run
}

pub struct Visitor<'a> {
    browser: &'a Browser,
    pub client: Client,
}

impl<'a> Visitor<'a> {
    pub fn new(browser: &'a Browser, manager: Manager) -> Self {
        let client = Client::new(manager);
        client.write("/etc/hosts", format!("127.0.0.1 localhost {OTHER_HOST}\n"));
        fs_err::create_dir_all(client.changed("/home/visitor")).unwrap();
        Self { browser, client }
    }

    /// Follows a link that the page must honour.
    #[track_caller]
    pub fn chooses(&self, server: &Server, fragment: &str) -> &Self {
        self.browser.open(&format!("{}/#{fragment}", server.url()));
        assert_eq!(self.browser.unmet(), [""; 0]);
        self
    }

    /// As a script that stops at the first failure.
    pub fn runs(&self, script: &str) -> Run {
        self.client.run(&["bash", "-ec", &format!("{SUDO}\nexec < <(yes)\n{}", shown(self.browser, script).join("\n"))])
    }

    pub fn pastes(&self, shell: &str, script: &str) -> Run {
        self.client.write("/pasted", format!("{SUDO}\n{}", pasted(&shown(self.browser, script))));
        self.client.sh(&format!("setsid --wait {shell} </pasted"))
    }
}
