//! The command that starts a shell, or another program, where a build runs.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use crate::build::root::toolchain;
use crate::model::{Result, wording};
use crate::sys::{env, process, terminal};

/// The prompt is set here, since a shell that nobody types to drops it from the environment that it gets.
const START: &str = r#"cd "$1" && export PS1="$2" && shift 2 && exec "$@""#;

pub struct Shell<'a> {
    /// The task or test, for the prompt.
    pub id: &'a str,
    pub root: &'a Path,
    /// Where it starts, as a path inside the root.
    pub folder: &'a Path,
    /// A program and its arguments. With none, the root's own shell.
    pub program: &'a [OsString],
}

impl Shell<'_> {
    /// `enter` makes the command that runs a program in the root, with the build's environment.
    pub fn command(&self, enter: impl FnOnce(&Path) -> Result<Command>) -> Result<Command> {
        let mut command = enter(Path::new("/bin/sh"))?;
        let is_typed = terminal::is_input();
        let terminal = env::var("TERM").filter(|_| is_typed);
        let export = terminal.map(|name| format!("export TERM={}; ", wording::shell_word(&name)));
        command.arg("-c").arg(export.unwrap_or_default() + START).arg("sh").arg(self.folder);
        command.arg(format!("({}) $ ", self.id));
        match toolchain::find(self.root, "bash") {
            _ if !self.program.is_empty() => command.args(self.program),
            Some(bash) if is_typed => command.arg(bash).arg("--norc"),
            _ => command.arg("/bin/sh"),
        };
        process::set_usual_umask(&mut command);
        Ok(command)
    }
}
