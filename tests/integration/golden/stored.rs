//! The files that one release writes and a later one reads.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::outline::outline;
use super::support::{assert_golden, every_feature, locked, read_json, records, run, small_repository, snapshot};
use crate::harness::faults::{self, Fault};
use crate::harness::{Foreign, Workspace, require, tree};

fn section<'a>(title: &str, values: impl IntoIterator<Item = &'a Value>) -> String {
    format!("# {title}\n{}\n", outline(values))
}

fn file(workspace: &Workspace, path: &str) -> String {
    section(path, [&read_json(workspace.path(path))])
}

#[test]
fn the_state_of_a_repository_keeps_its_names() {
    require!("dpkg-deb");
    let workspace = every_feature();
    Foreign::new("other", "1:2.0-1").with("Conflicts: old\nProvides: new (= 2)").deb(&workspace.path("debs"));
    for line in [
        "build --base-url https://example.org/rocm",
        "repo add debs --distro bookworm",
        "repo snapshot first",
        "repo snapshot first --delete",
        "repo remove amdrocm-sdk",
    ] {
        run(&workspace, line).ok();
    }
    let stable = workspace.out().join("stable");
    let files = ["state/repository", "state/site.json", "stable/state/head", "stable/state/published"];
    let mut text = String::from_iter(files.map(|path| file(&workspace, &format!("repo-out/{path}"))));
    text += &section("snapshot", [&snapshot(&stable)]);
    for list in ["records", "retired"] {
        text += &section(list, records(&stable, list).iter().map(|(_, record)| record));
    }
    let base =
        records(&stable, "records").into_iter().find(|(_, record)| record["identity"]["name"] == "amdrocm-base7.14");
    text += &format!("# dependencies of a deb\n{}\n\n", base.unwrap().1["identity"]["depends"]);
    text += &format!("# digest of the address and the GPUs\n{}", read_json(stable.join("state/published"))["looks"]);
    assert_golden("stored_repository", &text);
}

#[test]
fn provenance_keeps_its_names() {
    let workspace = every_feature();
    run(&workspace, "build --var flavour=other --distro bookworm").ok();
    let [envelope, sbom] = ["*.intoto.jsonl", "*.spdx.json"].map(|name| read_json(workspace.published("stable", name)));
    let payload = BASE64_STANDARD.decode(envelope["payload"].as_str().unwrap()).unwrap();
    let statement: Value = serde_json::from_slice(&payload).unwrap();
    let sections = [section("envelope", [&envelope]), section("statement", [&statement]), section("SBOM", [&sbom])];
    assert_golden("stored_provenance", &sections.concat());
}

#[test]
fn the_state_of_a_mirror_keeps_its_names() {
    let workspace = Workspace::new();
    workspace.prebuilt("notes", &[("share/notes.txt", "hello")]).build(&[]);
    let mirror = |(name, source): (&str, &str)| {
        run(&workspace, &format!("mirror {source} --trust repo-out/key.asc --out {name}")).ok();
        file(&workspace, &format!("{name}/.mirror.json"))
    };
    let mirrors = [
        ("exact", "repo-out"),
        ("part", "repo-out --distro rhel9"),
        ("apt", "repo-out/stable/debian12 --suite stable"),
    ];
    assert_golden("stored_mirrors", &mirrors.map(mirror).concat());
}

#[test]
fn task_records_and_saved_plans_keep_their_names() {
    let workspace = every_feature();
    // Unlike the solver, this library needs symbol versions.
    workspace.replace(
        "recipes/base.toml",
        "\"prebuilt\"",
        "\"script\"\nrun = 'mkdir -p $DESTDIR$PREFIX; cp -R . $DESTDIR$PREFIX'",
    );
    run(&workspace, "plan --save numbered --release 2 --version 7.15.0 --var flavour=other").ok();
    run(&workspace, "plan --save next --release next").ok();
    run(&workspace, "task --plan next base@host,solver-gfx942@host").ok();
    let read = |workspace: &Workspace, folder: &str| {
        Vec::from_iter(tree::find(&workspace.path(".rockpkg/cache").join(folder), "*").iter().map(read_json))
    };
    let pinned = locked();
    pinned.replace("arch-matrix.toml", "[distros.rhel9]", "[distros.rhel9]\nroot = \"debs\"").per_target("tool");
    run(&pinned, "plan --offline --save pinned --distro rhel9 --gfx gfx942").ok();
    let sections = [
        section("builds", &read(&workspace, "builds")),
        section("plans", &read(&workspace, "plans")),
        section("a plan's pins", [&read(&pinned, "plans")[0]["pins"]]),
    ];
    assert_golden("stored_cache", &sections.concat());
}

#[test]
fn the_lock_file_keeps_its_text() {
    let workspace = locked();
    run(&workspace, "lock --offline").ok();
    assert_golden("stored_lock_file", &workspace.read("rockpkg.lock"));
}

/// A command that is run again after a kill knows its own entry by the digest of its request.
#[test]
fn the_journal_keeps_its_names_and_requests() {
    require!("strace");
    let built = small_repository();
    built.build(&["--release", "2"]);
    let killed = |line: &str| {
        let [(whole, to_finish), (cut_short, to_kill)] = [(); 2].map(|()| {
            let copy = Workspace::empty();
            tree::copy(built.root(), copy.root());
            let mut command = copy.command();
            command.args(line.split(' '));
            (copy, command)
        });
        let steps = faults::steps(&to_finish, &whole.out());
        let moves_head =
            |step: &&faults::Step| step.fault == Fault::Kill && step.is_visible && step.seen.contains("state/head");
        steps.iter().find(moves_head).unwrap().run(&to_kill).unwrap();
        let mut journal = read_json(cut_short.out().join(".pending.json"));
        assert!(journal["commits"]["stable"]["snapshot"].take().is_string());
        format!("# {line}\n{journal}\n")
    };
    let lines = [
        "repo remove amdrocm-* --version 7.14.0-2 --distro debian12",
        "repo rollback --to 1",
        "repo rollback",
        "build --release next",
    ];
    assert_golden("stored_journal", &lines.map(killed).concat());
}
