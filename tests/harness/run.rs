//! Running programs, and assertions that show all that was printed when they fail.

use std::fmt;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

/// The binary under test. `TEST_ROCKPKG` names another, such as an installed one.
pub fn binary() -> PathBuf {
    std::env::var_os("TEST_ROCKPKG").unwrap_or_else(|| env!("CARGO_BIN_EXE_rockpkg").into()).into()
}

/// The binary, with nothing from the caller's environment that would steer it. It has no key and no workspace.
pub fn rockpkg() -> Command {
    let mut command = Command::new(binary());
    for (name, _) in std::env::vars_os() {
        if name
            .to_str()
            .is_some_and(|name| ["ROCKPKG_", "AWS_", "ACTIONS_"].iter().any(|start| name.starts_with(start)))
        {
            command.env_remove(name);
        }
    }
    command.env_remove("SOURCE_DATE_EPOCH").env("NO_COLOR", "1").stdin(Stdio::null());
    command.env("NO_PROXY", "127.0.0.1,localhost").env("no_proxy", "127.0.0.1,localhost");
    // Away from the checkout, which is a workspace itself.
    command.current_dir(std::env::temp_dir());
    command
}

/// A script for `sh -e`. Arguments that are added become `$1`, `$2` and so on.
pub fn sh(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-ec", script, "sh"]).env("LC_ALL", "C.UTF-8");
    command
}

pub trait Execute {
    /// Runs to the end, and keeps what was printed.
    fn run(&mut self) -> Run;
}

impl Execute for Command {
    #[track_caller]
    fn run(&mut self) -> Run {
        let words = std::iter::once(self.get_program()).chain(self.get_args());
        let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        match self.output() {
            Ok(output) => Run::new(&line, output),
            Err(error) => panic!("cannot run {line}: {error}"),
        }
    }
}

pub struct Run {
    pub command: String,
    /// None if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// A message may be wrapped at any space, with a gutter before each line.
fn unwrapped(text: &str) -> String {
    text.split_whitespace().filter(|word| *word != "│").collect::<Vec<_>>().join(" ")
}

impl Run {
    pub fn new(command: &str, output: Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            command: command.into(),
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    fn check(self, holds: bool, expected: &str) -> Self {
        assert!(holds, "expected {expected}\n{self}");
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        let holds = self.code == Some(code);
        self.check(holds, &format!("exit code {code}"))
    }

    /// Any exit code but 0. For rockpkg itself, prefer `exits(1)` or `exits(2)`.
    #[track_caller]
    pub fn fails(self) -> Self {
        let holds = self.code.is_some_and(|code| code != 0);
        self.check(holds, "a failure")
    }

    /// Whether either stream holds the text, however its lines were wrapped.
    pub fn mentions(&self, text: &str) -> bool {
        [&self.stdout, &self.stderr].iter().any(|stream| unwrapped(stream).contains(&unwrapped(text)))
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let holds = self.mentions(text);
        self.check(holds, &format!("{text:?} in the output"))
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        let holds = !self.mentions(text);
        self.check(holds, &format!("no {text:?} in the output"))
    }

    #[track_caller]
    pub fn stdout_has(self, text: &str) -> Self {
        let holds = unwrapped(&self.stdout).contains(&unwrapped(text));
        self.check(holds, &format!("{text:?} on stdout"))
    }

    #[track_caller]
    pub fn stderr_has(self, text: &str) -> Self {
        let holds = unwrapped(&self.stderr).contains(&unwrapped(text));
        self.check(holds, &format!("{text:?} on stderr"))
    }

    /// All of stdout, but for white space at its ends.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        let holds = self.stdout.trim() == text.trim();
        self.check(holds, &format!("exactly {text:?} on stdout"))
    }

    pub fn lines(&self) -> Vec<String> {
        self.stdout.lines().map(String::from).collect()
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("stdout is not JSON: {error}\n{self}"),
        }
    }

    /// The value at a JSON pointer, such as `/packages/0/name`.
    #[track_caller]
    pub fn json_is(self, pointer: &str, expected: impl Into<serde_json::Value>) -> Self {
        let expected = expected.into();
        let holds = self.json().pointer(pointer) == Some(&expected);
        self.check(holds, &format!("{expected} at {pointer}"))
    }
}

impl fmt::Display for Run {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { command, code, stdout, stderr } = self;
        write!(formatter, "$ {command}\nexit code: {code:?}\n--- stdout\n{stdout}\n--- stderr\n{stderr}")
    }
}

/// Only a test that fails waits to the end.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(300), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}
