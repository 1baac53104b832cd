//! What host binaries ask of the machine that they are installed on.

use super::support::{helper, ship_user_of};
use super::{neutral, per_target, refused, refused_until_allowed};
use crate::harness::{Execute, Workspace, compile, require, sh};

fn depends_of(workspace: &Workspace) -> String {
    super::depends_of(workspace, "debian12", "demo")
}

#[test]
fn a_symbol_newer_than_a_distros_glibc_is_refused_naming_file_symbol_and_distro() {
    require!("clang");
    let workspace = neutral(&["rhel9", "sles15"]);
    // Linking against a stand-in gives the same version need on any host, however old its own glibc.
    workspace.file("versions", "GLIBC_2.38 { helper; };");
    let (libc, versions) = (workspace.path("libc.so.6"), workspace.path("versions"));
    helper(&libc, "libc.so.6", &[&format!("-Wl,--version-script={}", versions.display())]);
    ship_user_of(&workspace, &libc);

    workspace.build(&["--distro", "sles15"]).never_says("[glibc]");
    let problem = "`lib/libuser.so` needs helper@GLIBC_2.38, newer than the glibc of rhel9 (2.34) [glibc]";
    // A number without quotes keeps its last zero.
    workspace.replace("arch-matrix.toml", "\"2.34\"", "2.30");
    refused(&workspace).says("the glibc of rhel9 (2.30)");
    workspace.replace("arch-matrix.toml", "2.30", "2.34");
    refused_until_allowed(&workspace, "glibc", &[problem]);
}

#[test]
fn a_library_that_nothing_provides_is_refused_and_each_remedy_works() {
    require!("clang");
    let lacking = || {
        let workspace = neutral(&["debian12"]);
        helper(&workspace.path("libabsent.so.3"), "libabsent.so.3", &[]);
        ship_user_of(&workspace, &workspace.path("libabsent.so.3"));
        workspace
    };
    let problem = "`lib/libuser.so` needs libabsent.so.3, which nothing provides on debian12";
    refused_until_allowed(&lacking(), "libraries", &[problem]);

    let mended = |workspace: &Workspace, dependency: &str| {
        workspace.build(&[]).never_says("[libraries]");
        assert_eq!(depends_of(workspace), dependency);
    };
    mended(lacking().matrix("[libraries]\n\"libabsent.so.3\" = \"libabsent3\""), "libabsent3");
    let external = "[package]\nexternal = [{ name = \"absent\", provides = [\"libabsent.so.3\"] }]";
    let workspace = lacking();
    // A copy that the loader does not find is no rival to the declared package.
    workspace.file("recipes/demo/share/libabsent.so.3", fs_err::read(workspace.path("libabsent.so.3")).unwrap());
    mended(workspace.append("recipes/demo.toml", external), "absent");
    let workspace = lacking();
    workspace.file("recipes/ours/lib/libabsent.so.3", fs_err::read(workspace.path("libabsent.so.3")).unwrap());
    mended(workspace.prebuilt("ours", &[]), "amdrocm-ours7.14 (= 7.14.0-1)");
}

#[test]
fn allowing_a_check_leaves_other_checks_and_other_recipes_strict() {
    require!("clang");
    let workspace = neutral(&["debian12"]);
    helper(&workspace.path("libabsent.so.3"), "libabsent.so.3", &[]);
    ship_user_of(&workspace, &workspace.path("libabsent.so.3"));
    workspace.append("recipes/demo.toml", "[audit]\nallow = [\"modes\"]");
    workspace.prebuilt("other", &[("share/open", "")]).chmod("recipes/other/share/open", 0o666);
    refused(&workspace).says("the audit found 2 problems");
}

#[test]
fn dt_rpath_on_a_user_of_a_targets_library_is_refused_and_dt_runpath_is_not() {
    require!("clang");
    let with_tags = |tags: &str| {
        let workspace = per_target(&["gfx942"]);
        let kernels = workspace.path("recipes/demo/gfx942/lib/libkernels.so.1");
        compile::hip_library(&kernels, &["gfx942"], &["-Wl,-soname,libkernels.so.1"]);
        let flags = ["-shared", kernels.to_str().unwrap(), "-Wl,-rpath,$ORIGIN", tags];
        let source = "const char *built_for(void); const char *target(void) { return built_for(); }";
        compile::c(&workspace.path("recipes/demo/gfx942/lib/libuser.so"), source, &flags);
        workspace
    };
    let problem = "`lib/libuser.so` has a DT_RPATH and needs libkernels.so.1";
    refused_until_allowed(&with_tags("-Wl,--disable-new-dtags"), "links", &[problem]);
    with_tags("-Wl,--enable-new-dtags").build(&[]).never_says("[links]");
}

#[test]
fn debug_files_and_libraries_for_other_cpus_are_packed_and_require_nothing() {
    require!("clang", "objcopy", "dpkg-deb");
    let workspace = neutral(&["debian12"]);
    let lib = |name: &str| workspace.path("recipes/demo/lib").join(name);
    for cpu in ["i386", "powerpc64", "x86_64"] {
        let (absent, target) = (workspace.path("libabsent.so"), format!("--target={cpu}-linux-gnu"));
        let flags = [&target, "-g", "-shared", "-nostdlib", "-fuse-ld=lld"];
        compile::c(&absent, "int absent(void) { return 0; }", &[&flags[..], &["-Wl,-soname,libabsent.so.3"]].concat());
        let source = "int absent(void); int user(void) { return absent(); }";
        compile::c(&lib(cpu), source, &[&flags[..], &[absent.to_str().unwrap()]].concat());
    }
    sh(r#"objcopy --only-keep-debug "$1" "$1.debug"; rm "$1""#).arg(lib("x86_64")).run().ok();
    workspace.build(&[]).never_says("cannot be inspected");
    assert_eq!(super::files_of(&workspace, "amdrocm-demo7.14"), ["lib/i386", "lib/powerpc64", "lib/x86_64.debug"]);
    sh(r#"dpkg-deb --field "$1" Depends"#).arg(workspace.published("stable", "*demo7.14_*.deb")).run().ok().prints("");
}
