//! Roots that are made of parts.

use std::path::Path;

use crate::building::support::{COPY_ALL, packed, reporting, small_root, task_key};
use crate::harness::{
    Execute, Server, Workspace, copy_program, faults, find_program, require, scratch, sh, tree, write_script,
};

/// The first layer of every root here.
pub const BASE: &str = "[[roots.made.layers]]\npath = \"base\"\n";

pub fn layered(script: &str, tables: &str) -> Workspace {
    let workspace = reporting(script, &format!("{BASE}{tables}"));
    small_root(&workspace.path("base"));
    workspace
}

#[test]
fn later_layers_lie_over_earlier_ones_at_their_places_and_links_and_variables_come_last() {
    require!("bwrap");
    let tables = r#"[[roots.made.layers]]
tarball = "sdk.tar.gz"
into = "/opt/sdk/"
[[roots.made.layers]]
path = "local"
[roots.made.links]
"/usr/bin/show" = "/bin/cat"
"/opt/sdk/linked" = "first"
[roots.made.env]
PATH = "/opt/sdk/bin"
CC = "sdk-cc""#;
    let workspace =
        layered("show /etc/place /opt/sdk/first /opt/sdk/second /opt/sdk/linked /usr/data/added; sdk-cc", tables);
    workspace.file("base/usr/data/there", "").symlink("base/data", "/usr/data");
    for name in ["first", "second", "linked"] {
        workspace.file(format!("sdk/{name}"), format!("{name} of the sdk\n"));
    }
    workspace.file("sdk/bin/sdk-cc", "#!/bin/sh\necho \"$CC runs\"\n").chmod("sdk/bin/sdk-cc", 0o755);
    sh("tar -czf sdk.tar.gz -C sdk .").current_dir(workspace.root()).run().ok();
    workspace.file("local/opt/sdk/second", "local\n").file("local/data/added", "through a link\n");
    workspace.build(&[]).says("unpacked tarball sdk.tar.gz").says("made the root `made`");
    let report = "inside\nfirst of the sdk\nlocal\nfirst of the sdk\nthrough a link\nsdk-cc runs\n";
    assert_eq!(packed(&workspace, "report"), report);
    assert!(!workspace.path("rockpkg.lock").exists());

    let key = task_key(&workspace);
    fs_err::rename(workspace.path("local"), workspace.path("moved")).unwrap();
    workspace.replace("arch-matrix.toml", "\"local\"", "\"moved\"");
    assert_eq!(task_key(&workspace), key, "the key follows from the content");

    // The layer that the first root replaced a file of is still whole.
    fs_err::remove_file(workspace.path("moved/opt/sdk/second")).unwrap();
    workspace.build(&["--release", "2"]).says("reused tarball sdk.tar.gz").says("unpacked path moved");
    assert_eq!(packed(&workspace, "report"), report.replace("local", "second of the sdk"));
}

#[test]
fn a_root_that_is_written_wrongly_is_refused_at_its_line() {
    for (tables, cause) in [
        ("into = \"/opt/../x\"", "is not a path in the root"),
        ("into = \"{{ prefix }}\"", "take no variables"),
        ("conda = [\"bash\"]", "a layer needs exactly one of"),
        ("suite = \"sid\"", "`suite` goes only with `debs`"),
        ("[[roots.made.layers]]\ndebs = [\"bash\"]", "where these debs come from"),
        ("[[roots.made.layers]]\nconda = [\"bioconda::samtools\"]", "no other channel"),
        ("[[roots.made.layers]]\nconda = [\"--no-deps\"]", "is not a package of conda-forge"),
        ("[[roots.made.layers]]\ntarball = \"https://example.org/a.tar\"", "needs `sha256`"),
        ("[[roots.made.layers]]\npath = \"missing\"", "paths are relative to arch-matrix.toml"),
        ("[roots.made]\ndebian = \"trixie\"", "needs one of `debian`, `path`, `tarball`, `image` and `layers`"),
        ("[roots.made.links]\n\"/\" = \"usr\"", "cannot be a link"),
    ] {
        layered("echo", tables).run(["plan"]).exits(2).says(cause).says("arch-matrix.toml:");
    }
}

#[test]
fn a_root_whose_shell_cannot_start_is_named_before_anything_is_built() {
    require!("bwrap");
    let workspace = layered("echo", "into = \"/opt/base\"");
    workspace.run(["build"]).exits(2).says("`/bin/sh` does not start in this root").says("`links`");
    workspace.run(["doctor"]).exits(1).says("`/bin/sh` does not start");
    workspace.matrix("[roots.made.links]\n\"/opt\" = \"usr\"").run(["build"]).exits(2).says("a layer has files in it");
}

#[test]
fn doctor_names_what_the_machine_lacks_for_a_root_and_fetches_nothing() {
    require!("bwrap");
    let (programs, server) = (scratch(), Server::start(Path::new("/nonexistent")));
    let tables = "[[roots.made.layers]]\nconda = [\"cmake\"]\n[[roots.made.layers]]\ndebian = \"trixie\"\n\
        [[roots.made.layers]]\ndebs = [\"rocm-cmake\"]\nsuite = \"sid\"\n[[roots.made.layers]]\nimage = \"oci:absent\"";
    let workspace = layered("echo", tables);
    let doctor = |mirror: &str| {
        let mut command = workspace.command();
        let found =
            command.args(["doctor", "--json"]).env("PATH", programs.path()).env("ROCKPKG_DEBIAN_MIRROR", mirror).run();
        let checks = found.exits(1).json()["checks"].as_array().unwrap().clone();
        let lacking = checks.iter().filter(|check| check["ok"] == false && check["mend"].is_string());
        Vec::from_iter(lacking.map(|check| check["subject"].as_str().unwrap().to_owned())).join(", ")
    };
    assert_eq!(doctor(""), "bwrap, Debian mirror, apt-get, micromamba, mmdebstrap, oci:absent");

    // As on a machine that forbids user namespaces.
    write_script(
        programs.path().join("bwrap"),
        "#!/bin/sh\necho 'No permissions to create new namespace' >&2; exit 1\n",
    );
    workspace.command().arg("doctor").env("PATH", programs.path()).run().exits(1).says("allow user namespaces");

    copy_program(find_program("bwrap").unwrap(), programs.path().join("bwrap"));
    assert_eq!(doctor(&server.url()), "apt-get, micromamba, mmdebstrap, oci:absent");
    assert_eq!(server.take_requests().len(), 0);
}

#[test]
fn an_attempt_that_is_killed_at_any_step_leaves_nothing_that_the_next_one_trusts() {
    require!("bwrap", "strace");
    let fresh = || {
        let workspace =
            layered("cat /etc/place /opt/one /opt/two", "[[roots.made.layers]]\ntarball = \"a.tar\"\ninto = \"/opt\"");
        workspace.file("one", "1\n").file("two", "2\n");
        sh("tar -cf a.tar one two").current_dir(workspace.root()).run().ok();
        workspace
    };
    let job = |workspace: &Workspace| {
        let mut command = workspace.command();
        command.args(["build", "--jobs", "1"]);
        command
    };
    let first = fresh();
    let mut steps = faults::steps(&job(&first), &first.path(".rockpkg/cache/roots"));
    let is_chosen = |step: &faults::Step| {
        ["rename", "syncfs"].iter().any(|call| step.call.starts_with(call)) || step.seen.contains("/two")
    };
    steps.retain(|step| step.fault == faults::Fault::Kill && is_chosen(step));
    assert!(steps.len() >= 6, "{steps:#?}");
    faults::each(&steps, |step| {
        let workspace = fresh();
        step.run(&job(&workspace))?;
        job(&workspace).run().ok();
        assert_eq!(packed(&workspace, "report"), "inside\n1\n2\n");
        let left = tree::listing(&workspace.path(".rockpkg/cache/roots"));
        assert!(!left.keys().any(|path| path.contains("partial")), "{left:#?}");
        Some(())
    });
}

#[test]
fn a_cached_build_keeps_its_root_and_layers_from_a_prune_which_counts_shared_files_once() {
    require!("bwrap");
    let workspace = layered("echo", "[[roots.made.layers]]\npath = \"upper\"");
    workspace.file("upper/large", vec![b'a'; 100_000]).build(&[]);
    let age = || sh("touch -d '40 days ago' .rockpkg/cache/roots/*").current_dir(workspace.root()).run().ok();
    let prune = || workspace.run(["cache", "prune", "--older-than", "30d", "--json"]).ok().json();
    age();
    workspace.build(&[]);
    assert_eq!(prune()["removed"], serde_json::json!([]));

    workspace.file("upper/large", "").build(&["--release", "2"]);
    age();
    workspace.build(&["--release", "2"]);
    let pruned = prune();
    assert_eq!(pruned["removed"].as_array().unwrap().len(), 2, "the old root and its own layer");
    assert!((100_000..100_100).contains(&pruned["freed"].as_u64().unwrap()), "{pruned}");
}

#[test]
fn doctor_names_each_missing_file_and_each_program_once() {
    let tables = "[[roots.made.layers]]\ntarball = \"sdk.tar\"\n[[roots.made.layers]]\npath = \"sources\"\n\
        [[roots.made.layers]]\ndebs = [\"rocm-cmake\"]\nsuite = \"sid\"";
    let workspace = layered("echo", tables);
    let source = format!("debian = \"hello\"\nsha256 = \"{}\"", "0".repeat(64));
    workspace.recipe("z", &format!("summary = \"Z\"\nlicense = \"MIT\"\n[source]\n{source}\n[build]\n{COPY_ALL}"));
    let checks = workspace.run(["doctor", "--json"]).exits(1).json()["checks"].as_array().unwrap().clone();
    for word in ["sdk.tar", "/sources", "\"subject\":\"apt-get\""] {
        assert_eq!(checks.iter().filter(|check| check.to_string().contains(word)).count(), 1, "{word}: {checks:#?}");
    }
}
