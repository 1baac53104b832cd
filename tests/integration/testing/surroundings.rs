//! What a test sees.

use super::support::{add_test, statuses};
use crate::building::support::{small_root, workspace, workspace_for};
use crate::harness::{Execute, PREFIX, Server, Workspace, compile, require, sh, tree};

#[test]
fn a_test_sees_its_packages_and_what_they_depend_on_and_nothing_of_the_build() {
    require!("bwrap");
    let workspace = workspace();
    for name in ["declared", "indirect", "needed", "helper", "unrelated"] {
        workspace.prebuilt(name, &[(&format!("share/{name}.txt"), name)]);
    }
    workspace.append("recipes/declared.toml", "[package]\ndepends = [\"indirect\"]");
    workspace.append("recipes/indirect.toml", "[module]\nenv = { DATA = \"{{ prefix }}/share\" }");
    workspace.per_target("solver").file("recipes/solver/source.c", "");
    workspace.replace(
        "recipes/solver.toml",
        "per-target",
        "needs = [\"needed\"]\nenv = { BUILT = \"yes\" }\nper-target",
    );
    workspace.append("recipes/solver.toml", "[package]\ndepends = [\"declared\"]\nexclude = [\"**/host.txt\"]");
    workspace.file("recipes/checks/input.txt", "").file("recipes/more/data/input.txt", "");
    let report = |name: &str| {
        let list = r#"find . ! -type d; cd "$PREFIX"; find . ! -type d"#;
        let values = r#"echo "$PREFIX $DATA [$DESTDIR$NEEDS$BUILT$SECRET]""#;
        format!("{{ {list}; {values}; }} | sort >{}/{name}-$GFX", workspace.root().display())
    };
    add_test(&workspace, "solver", &report("plain"), "");
    let keys = "name = \"sdk\"\ndepends = [\"solver:dev\", \"helper\"]\nfiles = [\"checks/input.txt\", \"more/data/\"]";
    add_test(&workspace, "solver", &report("sdk"), keys);
    add_test(&workspace, "helper", r#"if touch "$PREFIX/new"; then exit 1; fi; touch new "$HOME/new""#, "");
    workspace.command().arg("build").env("SECRET", "word").run().ok().says("5 tests passed");

    let (declared, values) = ("./share/declared.txt", format!("{PREFIX} {PREFIX}/share []"));
    let seen = |name: &str| Vec::from_iter(workspace.read(name).lines().map(String::from));
    assert_eq!(seen("plain-gfx90a"), [declared, "./share/indirect.txt", "./share/solver/tuning-gfx90a.txt", &values]);
    let more = Vec::from_iter(seen("sdk-gfx942").into_iter().filter(|line| !seen("plain-gfx942").contains(line)));
    assert_eq!(more, ["./data/input.txt", "./include/solver.h", "./input.txt", "./share/helper.txt"]);
    let deb = workspace.published("stable/debian12", "amdrocm-solver7.14-gfx942_*.deb");
    sh(r#"dpkg-deb -f "$1" Depends"#).arg(deb).run().ok().says("declared").never_says("helper");
}

#[test]
fn a_library_that_a_program_loads_is_there_with_and_without_bubblewrap() {
    require!("clang", "bwrap");
    let workspace = workspace_for(&["gfx942"]);
    let library = workspace.path("recipes/answer/lib/libanswer.so.1");
    compile::c(&library, "int answer(void) { return 42; }", &["-shared", "-Wl,-soname,libanswer.so.1"]);
    let program = "int answer(void); int main(void) { return answer() != 42; }";
    let flags = [library.to_str().unwrap(), "-Wl,-rpath,$ORIGIN/../lib"];
    compile::c(&workspace.path("recipes/tool/bin/tool"), program, &flags);
    workspace.prebuilt("answer", &[]).prebuilt("tool", &[]);
    add_test(&workspace, "tool", "tool\n\"$PREFIX/bin/tool\"", "");
    workspace.build(&["--json"]).json_is("/tests/0/sandboxed", true);

    let run = workspace.keyless().args(["test", "tool", "--json"]).env("PATH", "/nowhere").run().ok();
    assert_eq!(statuses(&run), ["tool@host+test passed"]);
    run.says("without bubblewrap").json_is("/tests/0/sandboxed", false);
}

#[test]
fn in_a_root_a_test_has_the_roots_files_beside_ours_and_no_network() {
    require!("bwrap");
    let (workspace, site) = (workspace_for(&["gfx942"]), Workspace::empty());
    let server = Server::start(site.root());
    small_root(&workspace.path("root"));
    workspace.matrix("[distros.debian13]\nfamily = \"debian\"\nglibc = \"2.41\"\nroot = \"small\"");
    workspace.matrix("[roots.small]\npath = \"root\"").prebuilt("tool", &[("share/ours.txt", "ours")]);
    let (port, outside) = (server.url().rsplit(':').next().unwrap().to_owned(), workspace.path("arch-matrix.toml"));
    let run = format!(
        r#"[ "$(cat {PREFIX}/share/ours.txt)" = ours ]
[ -e /etc/place ] || exit 0
if (: </dev/tcp/127.0.0.1/{port}) || [ -e {outside:?} ] || (: >/etc/new); then exit 1; fi
cat "$PREFIX"/share/* /opt/*/*.txt || :"#
    );
    add_test(&workspace, "tool", &run, "");
    let log = || workspace.read(".rockpkg/cache/logs/tool@small+test.log");
    assert_eq!(statuses(&workspace.build(&["--json"])), ["tool@host+test passed", "tool@small+test passed"]);

    workspace.file("root/opt/vendor/note.txt", "[neighbour]");
    assert_eq!(statuses(&workspace.build(&["--json"])), ["tool@host+test cached", "tool@small+test passed"]);
    assert!(log().contains("ours[neighbour]"), "{}", log());

    workspace.file(format!("root{PREFIX}/share/runtime.txt"), "[runtime]");
    workspace.file(format!("root{PREFIX}/share/ours.txt"), "older");
    let before = tree::listing(&workspace.path("root"));
    let run = workspace.run(["test", "--distro", "debian13", "--json"]).ok();
    assert_eq!(statuses(&run), ["tool@small+test passed"]);
    assert!(log().contains("ours[runtime][neighbour]"), "{}", log());
    tree::assert_matches(&workspace.path("root"), &before);
}

#[test]
fn a_release_that_is_installed_on_this_machine_does_not_stand_in_for_a_dependency() {
    require!("bwrap");
    let workspace = workspace_for(&["gfx942"]);
    workspace.replace("arch-matrix.toml", "/opt/rocm", workspace.path("installed").to_str().unwrap());
    workspace.file("installed/core-7.14/share/data.txt", "older").prebuilt("tool", &[("share/tool.txt", "")]);
    add_test(&workspace, "tool", "cat \"$PREFIX/share/data.txt\"", "");
    workspace.run(["test"]).exits(1).says("data.txt: No such file");
    // Another repository's package may have put it there.
    workspace.append("recipes/tool.toml", "[package]\nexternal = [\"vendor-data\"]").run(["test"]).ok();
}

#[test]
fn files_outside_the_prefix_show_between_those_of_the_machine() {
    require!("bwrap", "cc");
    let workspace = workspace_for(&["gfx942"]);
    workspace.prebuilt("tool", &[("share/tool.conf", "blue")]).file("recipes/main.c", "int main(void) {}");
    workspace.script("recipes/tool/bin/tool", "#!/bin/sh\ncat /etc/rockpkg-tool/tool.conf\n");
    let system = "\"/etc/rockpkg-tool/tool.conf\" = \"share/tool.conf\"\n\"/usr/bin/rockpkg-tool\" = \"bin/tool\"";
    workspace.append("recipes/tool.toml", &format!("[package.system]\n{system}"));
    let run = "[ \"$(/usr/bin/rockpkg-tool)\" = blue ]\ngrep ^root: /etc/passwd\ncc main.c\n./a.out";
    add_test(&workspace, "tool", run, "files = [\"main.c\"]");
    workspace.build(&["--no-publish", "-v"]).stdout_has("1 test passed").stderr_has("root:");
    assert!(!std::path::Path::new("/etc/rockpkg-tool").exists());
    workspace.replace("recipes/tool.toml", "/tool.conf\" =", "/other.conf\" =");
    workspace.run(["build", "--no-publish"]).exits(1).says("tool.conf: No such file");
}

#[test]
fn a_test_has_the_search_paths_that_a_tarballs_script_sets() {
    require!("bwrap");
    let workspace = Workspace::with_matrix(&["gfx942"], &["debian12"]);
    workspace.replace("arch-matrix.toml", "modulefiles = false", "").matrix("[output]\nformats = [\"tarball\"]");
    let folders = [
        "bin",
        "lib/python",
        "lib64/python3.9/site-packages",
        "share/man",
        "share/pkgconfig",
        "lib/pkgconfig",
        "lib64/pkgconfig",
    ];
    folders.iter().for_each(|folder| _ = workspace.file(format!("recipes/tool/{folder}/file"), ""));
    let show = r#"env | grep '^[A-Z_]*PATH=' | grep -v ^PATH= | sed "s|$PREFIX||g" | sort"#;
    add_test(workspace.prebuilt("tool", &[]), "tool", &format!("{show} >{:?}", workspace.path("seen")), "");
    workspace.build(&[]);
    let mut shell = sh(&format!(r#"mkdir top; cd top; tar -xf "$1"; PREFIX=$PWD; . ./env.sh; {show}"#));
    shell.arg(workspace.published("stable/tarball", "*-gfx942.tar.gz")).current_dir(workspace.root());
    let run = shell.env_clear().env("PATH", "/usr/bin:/bin").env("LC_ALL", "C.UTF-8").run().ok();
    run.stdout_has("PYTHONPATH=/lib/python:/lib64/python3.9/site-packages").prints(&workspace.read("seen"));
}
