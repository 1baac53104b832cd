//! `files` and `why`, held against the packages that are published.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use super::support::{noted, workspace};
use crate::harness::{Execute, PREFIX, Repo, Workspace, compile, require, sh};

/// `solver` has a file for each rule, and loads and includes files of `base`.
fn stack() -> Repo {
    let workspace = Workspace::with_matrix(&["gfx90a", "gfx942"], &["debian12", "rhel9"]);
    workspace.matrix("[output]\nformats = [\"deb\", \"rpm\"]").replace("arch-matrix.toml", "modulefiles = false", "");
    let base = workspace.path("recipes/base/lib/libbase.so.1");
    compile::c(&base, "int base(void) { return 0; }", &["-shared", "-Wl,-soname,libbase.so.1"]);
    workspace.prebuilt("base", &[("include/base.h", "")]).append("recipes/base.toml", "[package.dev]");
    let flags = [base.to_str().unwrap(), "-Wl,-rpath,$ORIGIN/../lib"];
    compile::c(&workspace.path("recipes/solver/solve"), "int base(void); int main(void) { return base(); }", &flags);
    let steps = "mkdir $to/bin $to/include $to/share; cp solve $to/bin; cp solve $to/bin/tuned; ln $to/bin/solve $to/bin/solve2
        echo '#include <base.h>' >$to/include/solver.h; echo a=1 >$to/share/solver.conf; : >$to/share/junk.o; : >$to/share/gfx1100.db";
    let keys = r#"per-target = true
needs = ["base"]
[audit]
allow = ["gpu-code"]
[package]
exclude = ["**/*.o"]
external = ["bash"]
[package.target]
files = ["bin/tun*"]
[package.system]
"/etc/solver.conf" = "share/solver.conf""#;
    noted(&workspace, "solver", steps, keys);
    Repo::of(workspace)
}

fn texts<'a>(list: &'a Value, key: &str, keeps: impl Fn(&Value) -> bool) -> BTreeSet<&'a str> {
    list.as_array().unwrap().iter().filter(|item| keeps(item)).map(|item| item[key].as_str().unwrap()).collect()
}

fn lines_of(script: &str, file: &Path) -> Vec<String> {
    sh(script).arg(file).run().ok().lines()
}

#[test]
fn files_and_why_agree_with_what_dpkg_and_rpm_read_from_the_packages() {
    require!("clang", "dpkg-deb", "rpm");
    let workspace = stack();
    let built = workspace.rockpkg("build --json").ok().json();
    let listings = ["base", "solver"].map(|recipe| workspace.rockpkg(&format!("files {recipe} --json")).ok().json());
    let reasons = ["base", "solver"].map(|recipe| workspace.rockpkg(&format!("why {recipe} --json")).ok().json());
    for published in built["packages"].as_array().unwrap() {
        let (name, file) = (&published["name"], workspace.out().join(published["path"].as_str().unwrap()));
        let (is_deb, recipe) = (published["format"] == "deb", usize::from(name.as_str().unwrap().contains("solver")));
        let packages = listings[recipe]["packages"].as_array().unwrap();
        let listed = packages.iter().find(|package| package["name"] == *name || package["rpm_name"] == *name).unwrap();
        let packed = match is_deb {
            true => r#"dpkg-deb --fsys-tarfile "$1" | tar -t | sed -n '/\/$/d; /share.doc/d; s/^\.//p'"#,
            false => {
                r#"rpm -qp --qf '[%{FILEMODES:perms} %{FILEFLAGS:fflags} %{FILENAMES}\n]' "$1" | sed -n 's/^[-l][^ ]* [^g ]* //p'"#
            }
        };
        let paths = texts(&listed["files"], "path", |file| file["kind"] == "file" || file["kind"] == "link");
        assert_eq!(paths, lines_of(packed, &file).iter().map(String::as_str).collect(), "{name}");

        let is_own = |found: &Value| {
            found["package"] == *name
                && found["field"] == "depends"
                && found["distros"].as_array().unwrap().contains(&published["distro"])
                && found["reasons"][0].is_object()
        };
        let required = match is_deb {
            true => r#"dpkg-deb -f "$1" Depends | tr , '\n' | awk 'NF { print $1 }'"#,
            false => r#"rpm -qp --requires "$1" | awk '!/^(rpmlib\(|config\(|\/bin\/sh)/ { print $1 }'"#,
        };
        let explained = texts(&reasons[recipe]["relations"], "name", is_own);
        assert_eq!(explained, lines_of(required, &file).iter().map(String::as_str).collect(), "{name}");
    }

    let why = |word: &str| workspace.rockpkg(&format!("why {word}")).ok();
    for (word, answer) in [
        (&*format!("{PREFIX}/bin/solve"), "is in amdrocm-solver-host7.14 its path names no target"),
        ("bin/solve", &format!("depends on amdrocm-base7.14 {PREFIX}/bin/solve loads libbase.so.1")),
        ("solver-gfx942.txt", "is in amdrocm-solver7.14-gfx942 its path names gfx942 (rule 1)"),
        ("targets/gfx90a/bin/tuned", "`bin/tun*` in `files` under [package.target] fits it"),
        (&format!("{PREFIX}/bin/tuned"), "update-alternatives makes this link"),
        ("targets/gfx90a/lib/libbase.so.1", "look for their libraries beside themselves"),
        ("include/solver.h", "is in amdrocm-solver-devel7.14 [rpm] with no `files` of its own"),
        (
            "/etc/solver.conf",
            "[package.system] makes /etc/solver.conf from `share/solver.conf` it keeps the user's edits",
        ),
        ("junk.o", "is in no package of `solver` `**/*.o` in `exclude`"),
        ("gfx1100.db", "only a build for that target packs it"),
        ("amdrocm-base/7.14", "modulefiles = false"),
        ("/usr/share/doc/amdrocm-base7.14/copyright", "Debian's policy"),
        ("include/", "the package has 1 file in this folder"),
        ("amdrocm-base-dev7.14", &format!("{PREFIX}/include/solver.h includes base.h")),
        ("bash", "`external` under [package] names it"),
        ("libc6", "/bin/solve needs GLIBC_2.34 of libc.so.6"),
        ("libc.so.6 --distro rhel", "depends on libc.so.6(GLIBC_2.34)(64bit)"),
    ] {
        why(word).stdout_has(answer);
    }
    workspace.rockpkg("why bin/slove").exits(2).says("did you mean `solve`?");
    workspace.run(["why", ""]).exits(2);
    let listed = workspace.rockpkg("files solver --gfx gfx942 --distro debian").ok().never_says("7.14-gfx90a");
    let listed = listed.stdout_has(&format!("bin/solve2 (hard link to {PREFIX}/bin/solve)"));
    listed.stdout_has("/etc/solver.conf (config)").stdout_has("In no package").never_says("-devel");
}

#[test]
fn builds_that_cannot_be_packed_together_are_still_listed_and_explained() {
    let workspace = workspace(&["deb"]);
    workspace.prebuilt("one", &[("share/same", "1")]).prebuilt("two", &[("share/same", "2"), ("share/own", "")]);
    workspace.rockpkg("build --no-publish").exits(1).says("both own").says("rockpkg files two");
    workspace.rockpkg("files two").ok().stderr_has("both own").stdout_has("share/own");
    workspace.rockpkg("why share/same").ok().stdout_has("is in amdrocm-one7.14").stdout_has("is in amdrocm-two7.14");
    workspace.rockpkg("why two").exits(1).says("both own");

    workspace.append("recipes/two.toml", "[package.system]\n\"/etc/own\" = \"etc/own\"");
    workspace.rockpkg("files two").ok().stdout_has("the build installed no `etc/own`").stdout_has("share/own");
    // Nor does a recipe whose source is gone hide the others.
    fs_err::remove_dir_all(workspace.path("recipes/two")).unwrap();
    workspace.rockpkg("why same").ok().stdout_has("is in amdrocm-one7.14").stderr_has("not built: two@host");
    workspace.rockpkg("why own").exits(1).says("must still be built");
}

#[test]
fn why_names_the_file_behind_a_derived_replaces_before_and_after_it_is_published() {
    require!("dpkg-deb");
    let workspace = workspace(&["deb", "rpm"]);
    workspace.matrix("[distros.rhel9]\nfamily = \"rhel\"\nglibc = \"2.34\"");
    noted(&workspace, "from", "echo >$to/moving", "");
    noted(&workspace, "gone", "", "");
    workspace.rockpkg("build").ok();
    fs_err::remove_file(workspace.path("recipes/gone.toml")).unwrap();
    noted(&workspace, "from", "", "");
    noted(&workspace, "to", "echo >$to/moving", "[package]\nreplaces = [\"gone\"]\nrecommends = [\"from\"]");
    workspace.rockpkg("build --no-publish").ok();

    let because = format!("{PREFIX}/moving was in amdrocm-from7.14");
    let before = workspace.untouched_by(|| workspace.rockpkg_keyless("why amdrocm-to7.14")).ok();
    let before = before
        .stdout_has(&format!("breaks amdrocm-from7.14 (<< 7.14.0-2) [deb] {because}"))
        .stdout_has(&format!("conflicts with amdrocm-from7.14 (<< 7.14.0-2) [rpm] {because}"))
        .stdout_has("obsoletes amdrocm-gone7.14 (<< 7.14.0-2) [rpm] that package is no longer made")
        .stdout_has("recommends amdrocm-from7.14 `recommends` under [package] names it");
    workspace.rockpkg("why moving").ok().stdout_has("is in amdrocm-to7.14").stdout_has(&because);

    workspace.rockpkg("build --release next").ok();
    workspace.rockpkg("why amdrocm-to7.14").ok().prints(&before.stdout);
    let found =
        workspace.rockpkg("why amdrocm-to7.14 --distro debian --json").ok().json_is("/version", "7.14.0-2").json();
    let deb = workspace.published("stable/debian12", "amdrocm-to7.14_*.deb");
    for field in ["replaces", "breaks", "recommends"] {
        let packed = lines_of(&format!(r#"dpkg-deb -f "$1" {field} | sed 's/, /\n/g'"#), &deb);
        let is_it = |relation: &Value| relation["package"] == "amdrocm-to7.14" && relation["field"] == field;
        assert_eq!(texts(&found["relations"], "relation", is_it), packed.iter().map(String::as_str).collect());
    }
}
