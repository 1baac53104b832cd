//! An error shows an excerpt of long input.

use super::{RECIPE, demo};
use crate::harness::Run;

#[track_caller]
fn short(run: Run) -> Run {
    let length = run.stdout.len() + run.stderr.len();
    assert!(length < 6000, "{length} bytes were printed for {:.200}", run.command);
    run.exits(2)
}

#[test]
fn a_mistake_in_a_long_line_is_shown_with_its_surroundings() {
    let workspace = demo();
    workspace.recipe("demo", &format!("\nsummary = [{0}oops, {0}]\n", "\"é\", ".repeat(120_000)));
    let run = short(workspace.run(["plan"])).says("recipes/demo.toml:2:720012");
    let lines: Vec<&str> = run.stderr.lines().skip_while(|line| !line.contains("oops")).collect();
    let column = |line: &str, mark: char| line.chars().position(|c| c == mark);
    assert_eq!(column(lines[0], 'o'), column(lines[1], '─'), "{run}");
    short(workspace.run(["plan", "--json"])).json_is("/error/line", 2);
}

#[test]
fn no_long_key_value_or_neighbouring_line_is_echoed_whole() {
    let long = "x".repeat(1_400_000);
    for more in [
        format!("{long} = 1"),
        format!("per-target = \"{long}\""),
        format!("# {long}\nper-targets = true\n# {long}"),
        format!("[package]\ndepends = [\"{long}\"]"),
        format!("[package]\nconfig = \"{long}"),
        format!("[module.env]\nA = \"{{{{ {long} }}}}\""),
        format!("per-target = '''{}'''", "x\n".repeat(100_000)),
    ] {
        short(demo().append(RECIPE, &more).run(["plan", "--json"])).says("recipes/demo.toml");
    }
}

#[test]
fn no_long_argument_is_echoed_whole() {
    let (workspace, long) = (demo(), "x".repeat(100_000));
    for flag in ["--gfx", "--distro", "--channel", "--version", "--var", "--"] {
        short(workspace.run(["plan", "--json", flag, &long])).says("xxx […] xxx");
    }
}
