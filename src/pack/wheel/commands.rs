//! How the programs of the prefix's `bin` become commands of a Python environment.

use minijinja::context;

use crate::model::{Entry, Result, template};
use crate::pack::package::WheelFacts;

/// Whether a program gets a command.
pub fn is_command(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_alphanumeric() || "._-+".contains(c)) && !is_reserved(name)
}

/// The environment's own commands, which pip would overwrite. uv refuses a wheel that names an interpreter.
fn is_reserved(name: &str) -> bool {
    const PROGRAMS: [&str; 7] = ["python", "pythonw", "pypy", "graalpy", "pip", "activate", "activate_this"];
    let program = name.split('.').next().unwrap_or(name).trim_end_matches(|c: char| c.is_ascii_digit());
    // `python3.11-config` is another program.
    !name.contains('-') && PROGRAMS.iter().any(|own| own.eq_ignore_ascii_case(program))
}

/// uv refuses a `+`, and the script that an installer writes cuts these endings from its own name.
fn can_be_entry_point(name: &str) -> bool {
    !name.contains('+') && !name.ends_with(".exe") && !name.ends_with("-script.pyw")
}

/// `entry_points.txt`, and a shell script for each other command, which passes its name to a hidden entry point.
/// A `#!python` script would need none, but pip breaks it in an environment whose path has a space.
pub fn files(wheel: &str, stem: &str, facts: &WheelFacts) -> Result<Vec<Entry>> {
    let (direct, others): (Vec<_>, Vec<_>) = facts.scripts.iter().partition(|name| can_be_entry_point(name));
    let (module, entry_point) = (&facts.module, &format!(".{wheel}-run"));
    let mut lines: String = direct.iter().map(|name| format!("{name} = {module}:run\n")).collect();
    if !others.is_empty() {
        lines += &format!("{entry_point} = {module}:_run_first_argument\n");
    }
    let mut files = Vec::new();
    for name in others {
        let script = template::render("wheel/command.sh", &context!(entry_point, name))?;
        files.push(Entry::generated(format!("{stem}.data/scripts/{name}"), 0o755, script));
    }
    if !lines.is_empty() {
        let text = format!("[console_scripts]\n{lines}");
        files.push(Entry::generated(format!("{stem}.dist-info/entry_points.txt"), 0o644, text));
    }
    Ok(files)
}
