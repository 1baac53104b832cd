//! gdb shows source lines once the debug packages are installed.

use std::path::PathBuf;

use super::support::{
    GENERATED_LINE, PROBE_LINE, SOLVER_LINE, TOOL_LINE, build_id, built, can_be_built, copy_of, unpacked,
};
use crate::harness::{Client, Manager, PREFIX, Run, Serving, require, scratch, shared, tree, web, with_each_manager};

with_each_manager!(targets_and_series_install_together_show_their_sources_upgrade_and_leave_nothing);

const NEXT_PREFIX: &str = "/opt/rocm/core-7.15";

/// The series 7.14 and 7.15, and then a release of 7.14 in which `tool` has changed and `solver` has not.
fn repositories() -> [PathBuf; 2] {
    let folder = shared("debug-releases", |folder| {
        let repo = copy_of(&built());
        repo.replace("arch-matrix.toml", "7.14.0", "7.15.0");
        repo.rockpkg("build --gfx gfx942").ok();
        tree::copy(&repo.out(), &folder.join("first"));
        repo.replace("arch-matrix.toml", "7.15.0", "7.14.0").replace("recipes/tool/tool.c", "- 42;", "- 42 + 0 * 2;");
        repo.build(&["--release", "next"]);
        tree::copy(&repo.out(), &folder.join("second"));
    });
    ["first", "second"].map(|name| folder.join(name))
}

/// Each is a file and a function in it.
fn list(client: &Client, functions: &[(String, &str)]) -> Run {
    let commands = functions.iter().map(|(file, function)| format!("-ex 'file {file}' -ex 'list {function},+0'"));
    client.sh(&format!("PYTHONDONTWRITEBYTECODE=1 gdb -nx -batch {}", commands.collect::<Vec<_>>().join(" ")))
}

fn targets_and_series_install_together_show_their_sources_upgrade_and_leave_nothing(manager: Manager) {
    require!("curl");
    if !can_be_built() {
        return;
    }
    let ([first, second], served) = (repositories(), scratch());
    tree::copy(&first, served.path());
    let server = Serving::start(served.path());
    let client = web::client(manager, &server.url, "amdrocm");
    let debug = |name: &str| format!("amdrocm-{name}-{}", if manager == Manager::Apt { "dbgsym" } else { "debuginfo" });
    let names =
        ["tool7.14", "solver-host7.14", "solver7.14-gfx90a", "solver7.14-gfx942", "tool7.15", "solver7.15-gfx942"];
    let all: Vec<String> = names.iter().flat_map(|name| [format!("amdrocm-{name}"), debug(name)]).collect();
    client.install(&all.iter().map(String::as_str).collect::<Vec<_>>()).ok();

    let of_target = |target: &str, path: &str| format!("{PREFIX}/targets/{target}/{path}");
    let probes = ["gfx90a", "gfx942"].map(|target| of_target(target, "bin/probe"));
    assert_eq!(build_id(&client.changed(&probes[0])), build_id(&client.changed(&probes[1])));
    let tool = format!("{PREFIX}/bin/tool");
    let functions = [
        (tool.clone(), "generated"),
        (format!("{NEXT_PREFIX}/bin/tool"), "main"),
        (of_target("gfx942", "lib/libsolver.so"), "built_for"),
        (format!("{PREFIX}/bin/shared"), "main"),
    ];
    list(&client, &functions).ok().says(GENERATED_LINE).says(TOOL_LINE).says(SOLVER_LINE).says(PROBE_LINE);

    // The link of the equal build id leads to the first target's file, and must pass to the other's.
    let leaving = [debug("solver7.14-gfx90a"), debug("solver-host7.14")];
    client.manage(&["remove", &leaving[0], &leaving[1]]).ok();
    let probe = [(probes[1].clone(), "main")];
    list(&client, &probe).ok().says(PROBE_LINE);

    fs_err::remove_dir_all(served.path()).unwrap();
    tree::copy(&second, served.path());
    client.upgrade().ok().never_says("warning:");
    let changed = TOOL_LINE.replace("- 42;", "- 42 + 0 * 2;");
    list(&client, &[(tool, "main"), probe[0].clone()]).ok().says(&changed).says(PROBE_LINE);
    client.sh("find /usr/lib/debug/.build-id /usr/src/debug -xtype l").ok().prints("");

    let installed = client.installed("amdrocm");
    client.remove(&installed.keys().map(String::as_str).collect::<Vec<_>>()).ok();
    client.assert_clean();
}

#[test]
#[ignore = "upgrades with three package managers"]
fn a_debug_package_brings_its_package_and_follows_it_to_another_name() {
    require!("root", "apt-get", "dnf", "zypper", "rpmbuild", "curl");
    if !can_be_built() {
        return;
    }
    let repo = copy_of(&built());
    let (server, files) = (Serving::start(&repo.out()), unpacked(&repo.out(), "amdrocm-solver7.14-gfx942"));
    let by_id = format!("debuginfo(build-id) = {}", build_id(&tree::find_one(files.path(), "libsolver.so")));
    let library = [(format!("{PREFIX}/lib/libsolver.so"), "built_for")];
    let clients = Manager::ALL.map(|manager| {
        let client = web::client(manager, &server.url, "amdrocm");
        let words = match manager {
            Manager::Apt => vec!["--install-recommends", "amdrocm-solver7.14-gfx942-dbgsym"],
            Manager::Dnf => vec![by_id.as_str()],
            Manager::Zypper => vec!["--recommends", "--capability", &by_id],
        };
        client.install(&words).ok();
        list(&client, &library).ok().says(SOLVER_LINE);
        client
    });

    let names = "package-names = \"{{ product }}-{{ recipe }}-{{ series }}\"\nmodulefiles";
    repo.replace("arch-matrix.toml", "modulefiles", names).build(&["--release", "next"]);
    for client in &clients {
        client.upgrade().ok();
        let installed = client.installed("amdrocm");
        assert!(installed.values().all(|version| version == "7.14.0-2"), "{installed:?}");
        assert!(installed.keys().any(|name| name.starts_with("amdrocm-solver-7.14-gfx942-d")), "{installed:?}");
        list(client, &library).ok().says(SOLVER_LINE);
    }
    repo.rockpkg("verify --install --gfx gfx942").ok();

    // The transitional debs of debug packages have no newer version, and must not keep release 2 from being pruned.
    repo.replace("arch-matrix.toml", "debug = true", "").build(&["--release", "next"]);
    repo.rockpkg("repo prune --channel stable --keep 1").ok();
    assert!(!repo.listed("").iter().any(|line| line.starts_with("amdrocm-solver-7.14-gfx942-d")));
    repo.rockpkg("verify").ok();
}
