//! `build RECIPE` and `plan RECIPE`.

use std::collections::BTreeSet;

use super::support::{PER_TARGET, compiled, noted, workspace};
use crate::harness::{Manager, Repo, compile, require, tree};

/// `app` needs `base` and depends on `data`. `other` depends on `base`, and `all` on everything.
fn stack(formats: &[&str]) -> Repo {
    let workspace = workspace(formats);
    noted(&workspace, "base", "", "");
    noted(&workspace, "data", "", "");
    noted(&workspace, "my-app", "", "needs = [\"base\"]\n[package]\ndepends = [\"data\"]");
    noted(&workspace, "other", "", &format!("{PER_TARGET}\n[package]\ndepends = [\"base\"]"));
    workspace.recipe("all", "summary = \"All\"\n[package]\ndepends = [\"my-app\", \"other\"]\n");
    workspace
}

fn names(report: &serde_json::Value) -> BTreeSet<&str> {
    report["packages"].as_array().unwrap().iter().map(|package| package["name"].as_str().unwrap()).collect()
}

#[test]
fn a_recipe_is_published_with_what_it_needs_and_the_full_build_completes_the_version() {
    let workspace = stack(&["deb", "tarball", "wheel"]);
    let expected =
        ["base", "base7.14", "data", "data7.14", "my-app", "my-app7.14"].map(|name| format!("amdrocm-{name}"));
    let planned = workspace.rockpkg("plan recipes/My_App.toml --json").ok().json();
    let built = workspace.rockpkg("build my-app --json").ok().json_is("/left_out", vec!["all", "other"]).json();
    assert_eq!(compiled(&workspace), ["base", "data", "my-app"]);
    assert_eq!(Vec::from_iter(names(&planned)), expected);
    assert_eq!(Vec::from_iter(names(&built)), expected);
    workspace.rockpkg("verify --rebuild --json").ok().json_is("/rebuild/recorded/0/only", vec!["my-app"]);
    assert_eq!(compiled(&workspace), ["base", "data", "my-app"]);

    let full = workspace.rockpkg("build --json").ok().json();
    assert_eq!(compiled(&workspace), ["other-gfx90a", "other-gfx942"]);
    assert!(["amdrocm-all", "amdrocm-multiarch", "amdrocm"].iter().all(|name| names(&full).contains(name)));
    workspace.rockpkg("verify --rebuild").ok();
    // A metapackage that reaches every recipe leaves nothing out.
    assert_eq!(names(&workspace.rockpkg("build all --json").ok().json()), names(&full));
}

#[test]
fn a_release_of_one_recipe_waits_while_it_would_strand_another() {
    require!("root", "apt-get");
    let workspace = stack(&["deb"]);
    workspace.rockpkg("build").ok();
    let complete = "build --gfx gfx90a,gfx942 --distro debian12 --channel stable --version 7.14.0 --release 2";
    let part = workspace.rockpkg("build base --release next").ok().says("stored but not indexed");
    part.says("Left out: all, data").says(&format!("complete it: rockpkg {complete}"));
    let client = workspace.client(Manager::Apt, "stable");
    client.install(&["amdrocm-all"]).ok();
    assert_eq!(client.installed("amdrocm")["amdrocm-base7.14"], "7.14.0-1");
    workspace.rockpkg(complete).ok().never_says("not indexed");
    client.refresh().ok();
    client.upgrade().ok();
    assert_eq!(client.installed("amdrocm")["amdrocm-base7.14"], "7.14.0-2");
}

#[test]
fn a_part_never_takes_a_path_from_a_published_recipe_that_was_built_elsewhere() {
    let workspace = workspace(&["deb", "rpm"]);
    workspace.matrix("[distros.rhel9]\nfamily = \"rhel\"\nglibc = \"2.34\"");
    noted(&workspace, "old", "echo 1 >$to/moving", "");
    workspace.rockpkg("build --cache elsewhere").ok();
    noted(&workspace, "old", "", "");
    noted(&workspace, "new", "echo 2 >$to/moving", "");
    let refused = workspace.untouched_by(|| workspace.rockpkg("build new"));
    refused.exits(1).says("amdrocm-new7.14 has a path of amdrocm-old7.14").says("--release next");

    // Until `old` has a release without the file, the two could not be installed together.
    workspace.rockpkg("build new --release next").ok().says("stored but not indexed");
    workspace.rockpkg("verify").ok();
    workspace.rockpkg("build old --release 2").ok().never_says("not indexed");
    workspace.rockpkg("verify").ok();
}

#[test]
fn a_saved_plan_keeps_the_selection() {
    let workspace = stack(&["deb"]);
    workspace.rockpkg("plan data --save part").ok().says("1 of 1 task");
    workspace.rockpkg("task base@host --plan part").exits(2);
    workspace.rockpkg("task data@host --plan part").ok();
    workspace.rockpkg("build base --plan part").exits(2);
    let built = workspace.rockpkg("build --plan part --json").ok().json();
    assert_eq!(Vec::from_iter(names(&built)), ["amdrocm-data", "amdrocm-data7.14"]);
}

#[test]
fn a_wrong_name_is_refused_and_a_broken_recipe_that_is_not_needed_stops_nothing() {
    let workspace = stack(&["deb"]);
    workspace.rockpkg("build bsae").exits(2).says("did you mean `base`?");
    workspace.rockpkg("plan --gfx gfx90a gfx942").exits(2).says("--gfx gfx942");
    workspace.run(["build", ""]).exits(2).says("empty");
    workspace.replace("recipes/other.toml", "per-target = true", "per-target = true\nskip-targets = \"gfx90a\"");
    workspace.rockpkg("build other --gfx gfx90a").exits(2).says("skip-targets");
    fs_err::remove_dir(workspace.path("recipes/other")).unwrap();
    workspace.rockpkg("build base,data").ok();
    assert_eq!(compiled(&workspace), ["base", "data"]);
}

/// Builds one recipe and then all. That must publish what a build of all gives at once.
fn assert_same_as_full(workspace: &Repo, recipe: &str) {
    workspace.rockpkg("build").ok();
    let debs = |folder: &str| -> Vec<String> {
        tree::find(&workspace.path(folder), "*.deb").iter().map(|deb| tree::sha256(deb)).collect()
    };
    workspace.rockpkg("build --out full --cache full-cache").ok();
    assert_eq!(debs("repo-out"), debs("full"), "after a build of {recipe} alone");
}

#[test]
fn a_library_of_a_recipe_that_is_not_named_gives_the_dependency_of_a_full_build() {
    require!("clang");
    let workspace = workspace(&["deb"]);
    let library = workspace.path("recipes/zlib/libz.so.1");
    compile::c(&library, "int own(void) { return 0; }", &["-shared", "-Wl,-soname,libz.so.1"]);
    let (source, path) = ("int own(void); int main(void) { return own(); }", library.to_str().unwrap());
    compile::c(&workspace.path("recipes/tool/bin/tool"), source, &[path, "-Wl,-rpath,$ORIGIN/../lib"]);
    workspace.prebuilt("tool", &[]);
    noted(&workspace, "zlib", "mkdir $to/lib; cp libz.so.1 $to/lib", "");
    noted(&workspace, "bystander", "", "");

    workspace.rockpkg("plan tool --save part").ok();
    workspace.rockpkg("build --plan part").exits(2).says("`bystander tool zlib`");
    let run = workspace.rockpkg("build tool --json").ok().says("libz.so.1").json_is("/left_out", vec!["bystander"]);
    assert!(names(&run.json()).contains("amdrocm-zlib7.14"));
    assert_same_as_full(&workspace, "tool");
}

#[test]
fn a_recipe_that_may_have_a_library_and_does_not_build_stops_no_part() {
    require!("clang");
    let workspace = workspace(&["deb"]);
    let library = workspace.path("recipes/zlib/libz.so.1");
    compile::c(&library, "int own(void) { return 0; }", &["-shared", "-Wl,-soname,libz.so.1"]);
    let (source, path) = ("int own(void); int main(void) { return own(); }", library.to_str().unwrap());
    compile::c(&workspace.path("recipes/tool/bin/tool"), source, &[path, "-Wl,-rpath,$ORIGIN/../lib"]);
    workspace.prebuilt("tool", &[]);
    noted(&workspace, "zlib", "mkdir $to/lib; cp libz.so.1 $to/lib", "");
    noted(&workspace, "broken", "false", "");
    noted(&workspace, "lost", "", "");
    fs_err::remove_dir(workspace.path("recipes/lost")).unwrap();

    workspace.rockpkg("build tool --no-publish").ok().says("would be built to find out");
    assert!(compiled(&workspace).is_empty());
    let run = workspace.rockpkg("build tool --json").ok().says("broken@host, lost@host did not build");
    assert!(names(&run.json()).contains("amdrocm-zlib7.14"));
    workspace.rockpkg("verify").ok();
}

#[test]
fn a_link_that_two_recipes_need_has_the_owner_of_a_full_build() {
    require!("clang");
    let workspace = workspace(&["deb"]);
    let base = workspace.path("recipes/base/lib/libbase.so.1");
    compile::c(&base, "int base(void) { return 0; }", &["-shared", "-Wl,-soname,libbase.so.1"]);
    workspace.prebuilt("base", &[]);
    for name in ["early", "late"] {
        let source = "int base(void); int own(void) { return base(); }";
        let flags = ["-shared", base.to_str().unwrap(), "-Wl,-rpath,$ORIGIN"];
        compile::c(&workspace.path(format!("recipes/{name}/lib{name}.so")), source, &flags);
        let keys = format!("{PER_TARGET}\n[package]\ndepends = \"base\"\n[package.target]\nfiles = \"lib\"");
        noted(&workspace, name, "mkdir $to/lib; cp *.so $to/lib", &keys);
    }
    workspace.rockpkg("build late").ok().says("targets/gfx90a/lib/libbase.so.1");
    assert_same_as_full(&workspace, "late");
}

#[test]
fn a_folder_has_the_mode_of_a_full_build_and_a_path_of_a_built_recipe_is_not_taken() {
    let workspace = workspace(&["deb"]);
    workspace.prebuilt("tool", &[("etc/site/tool.conf", "")]);
    noted(
        &workspace,
        "keys",
        "mkdir -p $to/etc/site; : >$to/etc/site/key",
        "[package]\nmodes = { \"etc/site\" = \"750\" }",
    );
    workspace.rockpkg("build tool").ok();
    assert_same_as_full(&workspace, "tool");
    workspace.prebuilt("rival", &[("etc/site/key", "mine")]);
    workspace.untouched_by(|| workspace.rockpkg("build rival").exits(1).says("both own `etc/site/key`"));
}
