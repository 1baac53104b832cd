//! Past a limit comes a refusal that names it, within a cap on memory and CPU time.

mod archives;
mod binaries;
mod indexes;
mod packages;
mod toml;

use std::process::Command;

use crate::harness::{Execute, Run, Workspace, require};

const MIB: usize = 1 << 20;

#[derive(Clone, Copy)]
struct Cap {
    mebibytes: usize,
    cpu_seconds: u32,
}

const SMALL: Cap = Cap { mebibytes: 400, cpu_seconds: 30 };
/// For limits that take gigabytes of input to reach.
const LARGE: Cap = Cap { mebibytes: 4096, cpu_seconds: 600 };

impl Cap {
    /// The kernel ends a program that passes the cap, which leaves it with no exit code.
    fn run(self, workspace: &Workspace, words: &str) -> Run {
        let (plain, mut capped) = (workspace.command(), Command::new("prlimit"));
        for (name, value) in plain.get_envs() {
            match value {
                Some(value) => capped.env(name, value),
                None => capped.env_remove(name),
            };
        }
        capped.args([format!("--data={}", self.mebibytes * MIB), format!("--cpu={}", self.cpu_seconds)]);
        capped.arg(plain.get_program()).args(plain.get_args()).args(["--jobs", "2"]).args(words.split(' '));
        capped.current_dir(workspace.root()).run()
    }

    #[track_caller]
    fn refuses(self, workspace: &Workspace, words: &str, reason: &str) {
        let run = self.run(workspace, words).says(reason);
        assert!(matches!(run.code, Some(1 | 2)), "{run}");
    }
}

/// Makes only debs.
fn workspace() -> Workspace {
    let workspace = Workspace::with_matrix(&["gfx942"], &["debian12"]);
    workspace.matrix("[output]\nformats = [\"deb\"]");
    workspace
}

/// One small zstd frame, repeated: any size for little work.
fn repeated(bytes: &[u8], times: usize) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap().repeat(times)
}

#[test]
fn the_manual_states_every_limit() {
    let (source, manual) = (include_str!("../../../src/model/limits.rs"), include_str!("../../../docs/limits.md"));
    let limits: Vec<&str> = source.split("pub const ").skip(1).map(|rest| rest.split('"').nth(1).unwrap()).collect();
    assert!(limits.len() > 20);
    for what in limits {
        assert!(manual.contains(what), "docs/limits.md lacks {what:?}");
    }
}

#[test]
fn an_endless_key_file_is_refused() {
    require!("prlimit");
    SMALL.refuses(&workspace(), "key import /dev/zero", "limit of 4.00 MiB for a key file");
}
