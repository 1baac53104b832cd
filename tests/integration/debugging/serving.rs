//! `serve` as a debuginfod server.

use std::path::Path;

use super::support::{
    GENERATED_LINE, SOLVER_LINE, TOOL_LINE, build_id, built, can_be_built, copy_of, has_debug_info, unpacked,
};
use crate::harness::web::fetch;
use crate::harness::{Execute, PREFIX, Run, Serving, other_key, require, scratch, sh, tree};
use crate::mirror::support::Mirror;

fn list(server: &Serving, file: &Path, function: &str) -> Run {
    let (home, script) = (scratch(), r#"gdb -nx -batch -iex 'set debuginfod enabled on' -ex "list $2,+0" "$1""#);
    let mut gdb = sh(script);
    gdb.arg(file).arg(function).env("DEBUGINFOD_URLS", &server.url).env("no_proxy", "*");
    gdb.env("DEBUGINFOD_CACHE_PATH", home.path()).run()
}

#[test]
fn gdb_shows_source_lines_through_a_whole_mirror_and_through_one_of_rpms_alone() {
    require!("curl");
    if !can_be_built() {
        return;
    }
    let repository = built().join("repo-out");
    let files = unpacked(&repository, "amdrocm-{tool7.14,solver7.14-gfx942}");
    let [tool, library] = ["tool", "libsolver.so"].map(|name| tree::find_one(files.path(), name));
    for flags in [String::new(), format!("--distro rhel9 --gfx gfx942 --key {}", other_key().display())] {
        let (mirror, _upstream) = Mirror::over_http(&repository);
        mirror.run(&flags).ok();
        mirror.verify("").ok();
        // The part is served as one of the mirrors in a folder.
        let mut server = Serving::start(&if flags.is_empty() { mirror.out() } else { mirror.machine.root().into() });
        server.url += if flags.is_empty() { "" } else { "/repo-out" };
        list(&server, &tool, "main").ok().says(TOOL_LINE);
        list(&server, &tool, "generated").ok().says(GENERATED_LINE);
        list(&server, &library, "built_for").ok().says(SOLVER_LINE);
        for file in [&tool, &library] {
            let answer = fetch(&format!("{}/buildid/{}/executable", server.url, build_id(file)), &[]);
            assert!(answer.body == fs_err::read(file).unwrap(), "{file:?}: {}", answer.status);
        }
    }
}

#[test]
fn only_what_is_published_now_is_given_out() {
    require!("curl");
    if !can_be_built() {
        return;
    }
    let repo = copy_of(&built());
    let (server, files) = (Serving::start(&repo.out()), unpacked(&repo.out(), "amdrocm-tool7.14"));
    let id = build_id(&tree::find_one(files.path(), "tool"));
    let get = |rest: &str| fetch(&format!("{}/buildid/{id}/{rest}", server.url), &[]);

    let answer = get("debuginfo");
    assert_eq!(answer.header("x-debuginfod-size"), answer.body.len().to_string());
    repo.file("fetched", &answer.body);
    assert!(has_debug_info(&repo.path("fetched")) && build_id(&repo.path("fetched")) == id);
    let sources = format!("source/usr/src/debug{PREFIX}/tool");
    assert!(get(&format!("{sources}/build/../src/sub%20dir/twice.h")).text().contains("2 * x"));
    let elsewhere = format!("source/{}", repo.path("recipes/tool/tool.c").display());
    for absent in [&format!("{sources}/src/unused.c"), &format!("{sources}/src"), &elsewhere, "source/../../x", "other"]
    {
        assert_eq!(get(absent).status, 404, "{absent}");
    }
    assert_eq!(fetch(&format!("{}/buildid/{}/debuginfo", server.url, "0".repeat(40)), &[]).status, 404);

    repo.rockpkg("repo remove amdrocm-tool*").ok();
    assert_eq!(get("debuginfo").status, 404);
    repo.rockpkg("repo rollback --channel stable").ok();
    fs_err::remove_file(repo.published("stable/debian12", "amdrocm-tool7.14-dbgsym_*")).unwrap();
    assert!(get("debuginfo").body == answer.body, "the rpm has it too");
    tree::find(&repo.out(), "*tool7.14-debuginfo*").iter().for_each(|rpm| fs_err::remove_file(rpm).unwrap());
    assert_eq!(get("debuginfo").status, 503);
}
