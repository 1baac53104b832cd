//! Keeps the credentials in our environment from the programs that we start.

use std::ffi::OsStr;
use std::process::Command;

use super::{env, process};

/// Variables for signing, publishing or submitting jobs.
const RELEASE_PREFIXES: [&str; 6] = ["ACTIONS_", "AWS_", "GNUPG", "GPG_", "ROCKPKG_", "SLURM_"];
const RELEASE_WORDS: [&str; 4] = ["JWT", "PASSPHRASE", "SECRET", "SIGNING"];
/// Variables that may hold a login for a source or package server.
const LOGIN_WORDS: [&str; 8] = ["AUTH", "CREDENTIAL", "CREDENTIALS", "KEY", "PASS", "PASSWD", "PASSWORD", "TOKEN"];

/// For a program that needs no credential.
pub fn with_none(program: impl AsRef<OsStr>) -> Command {
    without(program, |name| is_for_release(name) || has_word(name, &LOGIN_WORDS))
}

/// For a program that downloads. It keeps logins, since its own configuration may refer to any variable.
pub fn with_logins(program: impl AsRef<OsStr>) -> Command {
    without(program, is_for_release)
}

fn without(program: impl AsRef<OsStr>, is_withheld: impl Fn(&str) -> bool) -> Command {
    let mut command = process::command(program);
    for (name, _) in env::vars_os().filter(|(name, _)| is_withheld(&name.to_string_lossy().to_uppercase())) {
        command.env_remove(name);
    }
    command
}

fn is_for_release(name: &str) -> bool {
    RELEASE_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) || has_word(name, &RELEASE_WORDS)
}

fn has_word(name: &str, words: &[&str]) -> bool {
    name.split('_').any(|word| words.contains(&word))
}
