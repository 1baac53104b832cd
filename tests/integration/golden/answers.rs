//! The keys and fixed words of every command's `--json` answer.

use std::io::BufReader;
use std::process::Stdio;

use serde_json::Value;

use super::outline::outline;
use super::support::{assert_golden, every_feature, locked, run, small_repository};
use crate::harness::{Execute, Registry, Workspace, checkout, other_key, require, rockpkg, tree};
use crate::registry::support::{built, push};

/// Runs the commands in turn. Each must end with this exit code.
fn answers(workspace: &Workspace, code: i32, lines: &[&str]) -> String {
    let answer = |line: &&str| {
        format!("$ {line}\n{}\n", outline([&run(workspace, &format!("{line} --json")).exits(code).json()]))
    };
    lines.iter().map(answer).collect()
}

#[test]
fn building_answers_as_before() {
    let lines = [
        "doctor",
        "plan --save saved",
        "task --plan saved solver-gfx942@host",
        "plan --ci github",
        "build --gfx gfx942",
        "cache list",
        "cache prune --max-size 0",
    ];
    let text = answers(&every_feature(), 0, &lines) + &answers(&locked(), 0, &["lock --offline"]);
    assert_golden("answers_building", &text);
}

#[test]
fn looking_inside_a_build_answers_as_before() {
    let workspace = Workspace::new();
    workspace.per_target("solver").append("recipes/solver.toml", "[package]\nexclude = \"include\"");
    let lines = ["build --no-publish", "log solver", "shell solver", "files solver", "why solver", "why host.txt"];
    assert_golden("answers_looking_inside", &answers(&workspace, 0, &lines));
}

#[test]
fn testing_answers_as_before() {
    let workspace = Workspace::with_matrix(&["gfx942"], &["debian12"]);
    workspace.per_target("solver").append("recipes/solver.toml", "[test]\nrun = \"true\"");
    let lines = ["plan --ci github --save saved", "task --plan saved solver-gfx942@host+test", "test solver"];
    assert_golden("answers_testing", &answers(&workspace, 0, &lines));
}

#[test]
fn changing_a_repository_answers_as_before() {
    let workspace = every_feature();
    run(&workspace, "build --channel staging").ok();
    let lines = [
        "repo promote staging stable --version 7.14.0",
        "repo snapshot first",
        "build --release 2 --gfx gfx942 --distro bookworm",
        "repo list",
        "repo history",
        "repo diff",
        "repo add repo-out/stable/bookworm/pool/main/a/amdrocm-base7.14 --distro bookworm --channel dev",
        "repo remove amdrocm-sdk --distro rhel9",
        "repo rollback",
        "repo snapshot first --delete",
        "repo prune --channel stable --keep 1 --grace 0s",
        "repo push pushed",
        "mirror repo-out --trust repo-out/key.asc --out part --channel stable --distro rhel9 --gfx gfx942",
    ];
    assert_golden("answers_repository", &answers(&workspace, 0, &lines));
}

#[test]
fn updating_a_file_of_upstreams_answers_as_before() {
    let workspace = small_repository();
    let tables = "[mirrors.works]\nurl = 'repo-out'\n[mirrors.fails]\nurl = 'absent'";
    workspace.file("mirrors.toml", format!("[defaults]\nout = 'srv'\ntrust = 'repo-out/key.asc'\n{tables}"));
    assert_golden("answers_upstreams", &answers(&workspace, 1, &["mirror --config mirrors.toml"]));
}

#[test]
fn pushing_images_answers_as_before() {
    require!("docker-registry");
    let answer = push(&built(), &Registry::open().host, "--json").ok().json();
    assert_golden("answers_pushing_images", &outline([&answer]));
}

#[test]
fn verifying_answers_as_before() {
    let workspace = every_feature();
    run(&workspace, "build --distro bookworm,rhel9").ok();
    // No machine has the packages that these depend on, so none is installed.
    let mut text = answers(&workspace, 0, &["verify --repair --install --against repo-out/stable/rhel9/x86_64"]);

    workspace.matrix("[output]\ncompression = \"gzip\"").file("recipes/base/include/base.h", "changed");
    fs_err::remove_file(workspace.path("recipes/sdk.toml")).unwrap();
    text += &answers(&workspace, 1, &["verify --rebuild"]);

    for name in ["amdrocm-base_*.deb", "*primary.xml.gz", "*.intoto.jsonl", "InRelease"] {
        tree::damage(&workspace.published("stable", name));
    }
    text += &answers(&workspace, 1, &["verify"]);
    assert_golden("answers_verifying", &text);
}

#[test]
fn a_trial_install_answers_as_before() {
    require!("root", "apt-get");
    assert_golden("answers_installing", &answers(&small_repository(), 0, &["verify --install"]));
}

#[test]
fn managing_keys_answers_as_before() {
    let workspace = small_repository();
    fs_err::copy(other_key(), workspace.path("new.asc")).unwrap();
    let lines = ["key generate --bits 2048", "key import new.asc", "key list", "key export", "key rotate new.asc"];
    assert_golden("answers_keys", &answers(&workspace, 0, &lines));
}

#[test]
fn the_other_commands_answer_as_before() {
    let workspace = Workspace::empty();
    let lines = ["init --template empty", "schema matrix", "schema recipe", "completions bash", "man"];
    let text = answers(&workspace, 0, &lines);

    let workspace = small_repository();
    let mut server =
        workspace.keyless().args(["serve", "--port", "0", "--json"]).stdout(Stdio::piped()).spawn().unwrap();
    let printed = serde_json::Deserializer::from_reader(BufReader::new(server.stdout.take().unwrap()));
    let answer = printed.into_iter::<Value>().next();
    server.kill().unwrap();
    server.wait().unwrap();
    assert_golden("answers_others", &format!("{text}$ serve\n{}", outline([&answer.unwrap().unwrap()])));
}

#[test]
fn errors_answer_as_before() {
    let workspace = Workspace::new();
    for name in ["broken", "faulty"] {
        workspace.local_recipe(name, "system = \"script\"\nrun = \"echo no; false\"");
    }
    workspace.local_recipe("waiting", "system = \"script\"\nrun = \"true\"\nneeds = [\"broken\"]");
    workspace.prebuilt("notes", &[("share/notes.txt", "hello")]);
    let mut text = answers(&workspace, 1, &["build --keep-going"]);
    text += &answers(workspace.append("recipes/notes.toml", "unknown = 1"), 2, &["plan"]);
    assert_golden("answers_errors", &text);
}

/// The commands at and below this one that have no subcommands.
fn commands(words: &[&str]) -> Vec<String> {
    let help = rockpkg().args(words).arg("-h").run().ok().stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
    let below =
        Vec::from_iter(names.filter(|name| *name != "help").flat_map(|name| commands(&[words, &[name]].concat())));
    if below.is_empty() { vec![words.join(" ")] } else { below }
}

#[test]
fn every_command_has_its_answer_in_a_snapshot() {
    let snapshots = tree::find(&checkout("tests/integration/golden/snapshots"), "answers_*.snap");
    let text = String::from_iter(snapshots.iter().map(|path| fs_err::read_to_string(path).unwrap())).replace('\n', " ");
    let missing = Vec::from_iter(commands(&[]).into_iter().filter(|command| !text.contains(&format!("$ {command} "))));
    assert!(missing.is_empty(), "add a case to this file for each of {missing:?}");
}
