//! Build paths, links, modes, and who owns a path.

use super::{neutral, per_target, refused, refused_until_allowed};
use crate::harness::{Execute, PREFIX, compile, require, sh};

#[test]
fn the_build_folder_in_a_runpath_a_cmake_file_a_pkg_config_file_a_script_or_a_link_is_refused() {
    require!("cc");
    let workspace = neutral(&["debian12"]);
    let build = r#"system = "script"
run = '''
cd "$DESTDIR$PREFIX"
mkdir -p bin lib/cmake lib/pkgconfig
echo 'int zero;' | cc -x c -shared -fPIC - -Wl,-rpath,"$OLDPWD" -o lib/libdemo.so
printf '# Demo\nset(DEMO_SOURCE "%s")\n' "$OLDPWD" >lib/cmake/demo.cmake
echo "prefix=$DESTDIR$PREFIX" >lib/pkgconfig/demo.pc
echo "prefix=$PREFIX" >lib/pkgconfig/clean.pc
printf '#!/bin/sh\nexec %s/tool\n' "$OLDPWD" >bin/demo
ln -s "$PWD/lib/libdemo.so" lib/libalias.so
'''"#;
    workspace.local_recipe("demo", build);
    refused(&workspace).says("the audit found 5 problems").never_says("clean.pc");
    let problems = [
        "`lib/libdemo.so` has the build folder",
        "`lib/cmake/demo.cmake` has the build folder's path in line 2",
        "`lib/pkgconfig/demo.pc` has the build folder's path in line 1",
        "`bin/demo` has the build folder's path in line 2",
        "`lib/libalias.so` has the build folder as its link target",
    ];
    refused_until_allowed(&workspace, "build-paths", &problems);
}

#[test]
fn a_prebuilt_library_that_searches_somebodys_home_is_refused() {
    require!("clang");
    let workspace = neutral(&["debian12"]);
    for (name, runpath) in [("stray", "$ORIGIN:/home/user/build/lib"), ("clean", "$ORIGIN:/opt/rocm/core-7.14/lib")] {
        let library = workspace.path(format!("recipes/demo/lib/lib{name}.so"));
        compile::c(&library, "int zero;", &["-shared", &format!("-Wl,-rpath,{runpath}")]);
    }
    refused(&workspace).says("`lib/libstray.so` has the build folder /home/user/build/lib").never_says("libclean");
}

#[test]
fn absolute_and_dangling_links_are_reported_and_a_circle_is_refused() {
    let workspace = neutral(&["debian12"]);
    workspace.file("recipes/demo/share/file", "").prebuilt("other", &[("share/theirs", "")]);
    for (link, to) in [("relative", "file"), ("across", "theirs"), ("absolute", "/etc/hosts"), ("dangling", "nothing")]
    {
        workspace.symlink(format!("recipes/demo/share/{link}"), to);
    }
    workspace
        .symlink("recipes/demo/share/outside", "../../beside")
        .build(&["--channel", "dev"])
        .says("the link `share/outside` leads to `../../beside`, which no package holds")
        .says("the link `share/absolute` leads to the absolute path /etc/hosts")
        .says("the link `share/dangling` leads to `nothing`, which no package holds")
        .never_says("share/relative")
        .never_says("share/across");

    workspace.symlink("recipes/demo/share/ping", "pong").symlink("recipes/demo/share/pong", "ping");
    refused_until_allowed(&workspace, "links", &["the link `share/ping` leads round in a circle"]);
}

#[test]
fn a_check_shows_eight_findings_and_counts_the_rest() {
    let workspace = neutral(&["debian12"]);
    for number in 0..10 {
        workspace.symlink(format!("recipes/demo/share/link-{number}"), "nothing");
    }
    workspace.build(&[]).says("`share/link-7`").never_says("link-8").says("demo: 2 more like these [links]");
}

#[test]
fn the_links_in_a_targets_folder_lead_to_its_own_files_and_to_the_shared_ones() {
    require!("clang", "dpkg-deb");
    let workspace = per_target(&["gfx942"]);
    let at = |path: &str| format!("recipes/demo/gfx942/{path}");
    compile::code_object(&workspace.path(at("lib/k.hsaco")), "gfx942");
    workspace.symlink(at("lib64"), "lib").symlink(at("share/kernel"), "../lib64/k.hsaco");
    workspace.file(at("share/generic"), "untuned").symlink(at("share/tuning"), "generic");
    workspace.append("recipes/demo.toml", "[package.target]\nfiles = [\"share/tuning\"]").build(&[]);

    let script = r#"find repo-out/stable -name '*.deb' -exec dpkg-deb -x {} unpacked ';'
        cd "unpacked$1"; realpath -e --relative-to . targets/gfx942/share/kernel targets/gfx942/share/tuning"#;
    sh(script).arg(PREFIX).current_dir(workspace.root()).run().ok().prints("targets/gfx942/lib/k.hsaco\nshare/generic");
}

#[test]
fn a_pattern_of_modes_leaves_the_links_that_it_fits_alone() {
    require!("rpm");
    let workspace = neutral(&["rhel9"]);
    workspace.file("recipes/demo/bin/tool", "").symlink("recipes/demo/bin/alias", "tool");
    workspace.append("recipes/demo.toml", "[package]\nmodes = { \"bin/*\" = \"750\" }").build(&[]);
    let mut listing = sh(r#"rpm -qp --qf '[%{FILEMODES:perms} %{BASENAMES}\n]' "$1""#);
    let listing = listing.arg(workspace.published("stable", "amdrocm-demo7.14-*.rpm")).run().ok();
    listing.stdout_has("-rwxr-x--- tool").stdout_has("lrwxrwxrwx alias");
}

#[test]
fn special_modes_are_reported_and_a_file_that_anyone_may_change_is_refused() {
    let workspace = neutral(&["debian12"]);
    workspace.file("recipes/demo/bin/tool", "").chmod("recipes/demo/bin/tool", 0o4755);
    workspace.file("recipes/demo/spool/open", "").chmod("recipes/demo/spool", 0o1777);
    workspace.chmod("recipes/demo/spool/open", 0o666);
    workspace.append("recipes/demo.toml", "[package]\nmodes = { \"spool/open\" = \"644\" }");
    workspace
        .build(&["--channel", "dev"])
        .says("`bin/tool` has mode 4755")
        .says("`spool` has mode 1777")
        .never_says("spool/open");

    workspace.replace("recipes/demo.toml", "modes =", "# modes =");
    refused_until_allowed(&workspace, "modes", &["`spool/open` has mode 666: anyone may change it"]);
}

#[test]
fn two_packages_that_own_one_path_are_refused_whatever_is_allowed() {
    let everything = r#"[audit]
allow = ["gpu-code", "glibc", "libraries", "build-paths", "links", "modes"]"#;
    for other_path in ["share/name", "share/name/below"] {
        let workspace = neutral(&["debian12"]);
        workspace.file("recipes/demo/share/name", "same").prebuilt("other", &[(other_path, "same")]);
        workspace.append("recipes/demo.toml", everything).append("recipes/other.toml", everything);
        refused(&workspace).says("amdrocm-demo7.14 and amdrocm-other7.14 both own `share/name`");

        workspace.file("recipes/other/share/own", "");
        workspace.append("recipes/other.toml", "[package]\nexclude = [\"share/name\"]").build(&[]);
    }
}

#[test]
fn the_path_of_a_targets_link_cannot_be_another_packages_file() {
    require!("clang");
    let workspace = per_target(&["gfx942"]);
    compile::code_object(&workspace.path("recipes/demo/gfx942/lib/k.hsaco"), "gfx942");
    workspace.prebuilt("other", &[("lib/k.hsaco", "")]);
    refused(&workspace).says("amdrocm-demo7.14-gfx942 and amdrocm-other7.14 both own `lib/k.hsaco`");
}
