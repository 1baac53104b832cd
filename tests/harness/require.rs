//! Skipping a test that this machine cannot run, aloud.

use std::io::Write;
use std::process::Command;
use std::sync::LazyLock;

use super::compile::newest_clang;
use super::tools::find_program;

/// Leaves the test unless each need is met: `"root"` (with the right to mount), `"clang"` (the newest
/// one), or a program's name. Under `CI=true` the test fails instead.
macro_rules! require {
    ($($need:expr),+ $(,)?) => {
        if !$crate::harness::available(&[$($need),+]) {
            return;
        }
    };
}
pub(crate) use require;

static MAY_MOUNT: LazyLock<bool> = LazyLock::new(|| {
    rustix::process::geteuid().is_root()
        && Command::new("unshare").args(["--mount", "true"]).output().is_ok_and(|output| output.status.success())
});

fn is_met(need: &str) -> bool {
    match need {
        "root" => *MAY_MOUNT,
        "clang" => newest_clang().is_some(),
        program => find_program(program).is_some(),
    }
}

/// Whether every need is met. If not, says that the test is skipped, or panics under `CI=true`.
pub fn available(needs: &[&str]) -> bool {
    let missing: Vec<&str> = needs.iter().copied().filter(|need| !is_met(need)).collect();
    if missing.is_empty() {
        return true;
    }
    let message = format!("{} needs {}", std::thread::current().name().unwrap_or("a test"), missing.join(", "));
    assert!(std::env::var("CI").as_deref() != Ok("true"), "{message}");
    // `eprintln!` would be captured, and hidden for a test that passes.
    std::io::stderr().write_all(format!("skipped: {message}\n").as_bytes()).unwrap();
    false
}
