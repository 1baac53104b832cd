//! The audit of images agrees with the loader and the kernel, when they start the programs of the pulled image.

use std::path::Path;
use std::process::Command;

use crate::audit::support::versioned;
use crate::harness::{Containers, Execute, PREFIX, Run, Serving, Workspace, compile, require, scratch, sh, tree};

const SYSTEM: &str = "usr/lib/x86_64-linux-gnu";
const ALLOW: &str = "[images.sdk.audit]\nallow = [\"libraries\", \"glibc\"]";

/// The recipe `demo` in an image on `base`. The root `base` is a folder with this machine's glibc and shell.
fn workspace(base: &str) -> Workspace {
    let workspace = Workspace::with_matrix(&["gfx942", "gfx90a"], &["debian12"]);
    let copy = r#"mkdir -p base/$1 base/usr/bin base/usr/lib64 base/etc; cd base
        ln -s usr/bin usr/lib usr/lib64 .; ln -s /$1/ld-linux-x86-64.so.2 usr/lib64
        cp /$1/libc.so.6 /$1/ld-linux-x86-64.so.2 $1; cp /bin/sh /usr/bin/env usr/bin"#;
    sh(copy).arg(SYSTEM).current_dir(workspace.root()).run().ok();
    workspace.matrix("[output]\nformats = []\n[roots.base]\npath = \"base\"\nenv = { LD_LIBRARY_PATH = \"/opt/env\" }");
    workspace.matrix(&format!("[images.sdk]\nbase = \"{base}\"")).prebuilt("demo", &[]);
    workspace
}

/// A file that needs these libraries and no symbol of them. It is a library if its name has `.so`.
fn link(output: &Path, needed: &[&str], more_flags: &[&str]) {
    let (folder, name) = (scratch(), output.file_name().unwrap().to_str().unwrap());
    let mut flags = vec!["-Wl,--no-as-needed".to_owned()];
    if name.contains(".so") {
        flags.extend(["-shared".into(), "-nostdlib".into(), format!("-Wl,-soname,{name}")]);
    }
    for soname in needed {
        link(&folder.path().join(soname), &[], &[]);
        flags.push(folder.path().join(soname).display().to_string());
    }
    let flags = Vec::from_iter(flags.iter().map(String::as_str).chain(more_flags.iter().copied()));
    compile::c(output, "int main(void) { return 0; }", &flags);
}

/// Satisfies the audit of packages, for which another repository may supply these.
fn declare(workspace: &Workspace, sonames: &[String]) {
    workspace.append("recipes/demo.toml", &format!("[[package.external]]\nname = \"other\"\nprovides = {sonames:?}"));
}

#[track_caller]
fn refused(workspace: &Workspace) -> Run {
    let run = workspace.run(["build"]).exits(1).says("nothing was published");
    assert_eq!(tree::find(&workspace.out(), "*{gfx942,multiarch}"), [] as [&Path; 0]);
    run
}

/// Publishes the image despite its faults, and pulls it. Returns what runs a command in it.
fn pulled(workspace: &Workspace) -> impl Fn(&str) -> Run + use<> {
    workspace.matrix(ALLOW).build(&[]).says("warning: image sdk");
    let (serving, containers) = (Serving::start(&workspace.out()), Containers::new());
    let name = format!("{}/stable/sdk:7.14-gfx942", serving.host());
    containers.pull(&name).ok();
    move |command| containers.run(&name, &[command])
}

#[test]
fn exactly_the_libraries_that_the_loader_does_not_find_are_errors() {
    require!("root", "clang", "podman", "bwrap");
    let workspace = workspace("base");
    let put = |folder: &str, name: &str, needed: &[&str], flags: &[&str]| {
        link(&workspace.path(format!("base/{folder}/lib{name}.so.1")), needed, flags)
    };
    let (runpath, rpath) = ("-Wl,--enable-new-dtags,-rpath,/opt/own", "-Wl,--disable-new-dtags,-rpath,/opt/own");
    put(SYSTEM, "usual", &[], &[]);
    put("opt/env", "variable", &[], &[]);
    put("opt/own", "runpath", &[], &[]);
    put("opt/own", "linked", &[], &[]);
    workspace.symlink(format!("base/{SYSTEM}/liblinked.so.1"), "/opt/own/liblinked.so.1");
    put("opt/env", "second", &[], &["-m32"]);
    put(SYSTEM, "second", &[], &[]);
    for (name, indirect) in [("rpath", "inherited"), ("heir", "uninherited")] {
        put(SYSTEM, name, &[&format!("lib{indirect}.so.1")], &[]);
        put("opt/own", indirect, &[], &[]);
    }
    put("opt/listed", "cached", &[], &[]);
    workspace.file("base/etc/ld.so.conf", "/opt/listed\n");
    Command::new("/sbin/ldconfig").args(["-X", "-r"]).arg(workspace.path("base")).run().ok();

    put("opt/listed", "uncached", &[], &[]);
    put(SYSTEM, "narrow", &[], &["-m32"]);
    put("usr/lib64", "redhat", &[], &[]);
    put(SYSTEM, "broken", &["libindirect.so.1"], &[]);
    link(&workspace.path("outside/liboutside.so.1"), &[], &[]);
    workspace.symlink(format!("base/{SYSTEM}/liboutside.so.1"), workspace.path("outside/liboutside.so.1"));

    let found = ["usual", "variable", "runpath", "linked", "second", "rpath", "cached"];
    let missing = ["absent", "heir", "uncached", "narrow", "redhat", "broken", "outside"];
    let soname = |name: &&str| format!("lib{name}.so.1");
    for name in found.iter().chain(&missing) {
        let flags = match *name {
            "runpath" | "heir" => runpath,
            "rpath" => rpath,
            _ => "-O1",
        };
        link(&workspace.path(format!("recipes/demo/bin/{name}")), &[&soname(name)], &[flags]);
    }
    declare(&workspace, &Vec::from_iter(found.iter().chain(&missing).map(soname)));

    let run = refused(&workspace).says(&format!("the audit found {} problems", missing.len()));
    let run = run
        .says(&format!("image sdk: `{PREFIX}/bin/absent` needs libabsent.so.1, which neither the base nor the image"))
        .says("give the image a `base` that has libabsent.so.1, or add a recipe that has it to `recipes`")
        .says("add to arch-matrix.toml: [images.sdk.audit] allow = [\"libraries\"]")
        .says(&format!("`{PREFIX}/bin/broken` loads `/{SYSTEM}/libbroken.so.1`, which needs libindirect.so.1"))
        .says("libuncached.so.1, which is at `/opt/listed/libuncached.so.1`, where the loader does not look")
        .says("run ldconfig");
    let start = pulled(&workspace);
    for name in found.iter().chain(&missing) {
        let is_reported = run.mentions(&format!("`{PREFIX}/bin/{name}`"));
        assert_eq!(is_reported, missing.contains(name), "{name}\n{run}");
        match is_reported {
            true => start(name).exits(127).says("error while loading shared libraries"),
            false => start(name).ok(),
        };
    }
}

#[test]
fn the_loaders_cache_of_an_older_glibc_is_read_and_a_damaged_one_is_ignored() {
    require!("root", "clang");
    let workspace = workspace("base");
    link(&workspace.path("base/opt/listed/libcached.so.1"), &[], &[]);
    link(&workspace.path("recipes/demo/bin/tool"), &["libcached.so.1"], &[]);
    declare(workspace.file("base/etc/ld.so.conf", "/opt/listed\n"), &["libcached.so.1".into()]);
    Command::new("/sbin/ldconfig").args(["-X", "--format=compat", "-r"]).arg(workspace.path("base")).run().ok();
    workspace.build(&["--no-publish"]).never_says("[libraries]");

    let cache = fs_err::read(workspace.path("base/etc/ld.so.cache")).unwrap();
    assert!(cache.starts_with(b"ld.so-1.7.0"));
    refused(workspace.file("base/etc/ld.so.cache", &cache[..120])).says("needs libcached.so.1");
    workspace.file("base/etc/ld.so.cache", vec![0; 17 << 20]);
    workspace.run(["build"]).exits(2).says("/etc/ld.so.cache").says("over the limit of 16");
}

#[test]
fn a_library_that_a_later_layer_of_the_base_deletes_is_missing_and_its_deb_is_named() {
    require!("root", "clang", "umoci");
    let workspace = workspace("oci:layout:base");
    link(&workspace.path(format!("base/{SYSTEM}/libz.so.1")), &[], &[]);
    link(&workspace.path("recipes/demo/bin/tool"), &["libz.so.1"], &[]);
    let umoci = |script: &str| sh(script).current_dir(workspace.root()).run().ok();
    umoci("umoci init --layout layout; umoci new --image layout:base; umoci insert --image layout:base base /");
    workspace.build(&["--no-publish"]).never_says("[libraries]");
    umoci(&format!("umoci insert --image layout:base --whiteout /{SYSTEM}/libz.so.1"));
    refused(&workspace).says("the audit found 1 problem").says("has libz.so.1, which the deb zlib1g holds");
}

#[test]
fn a_base_that_is_too_old_and_a_library_of_ours_that_hides_a_newer_one_are_errors() {
    require!("root", "clang", "podman", "bwrap");
    let workspace = workspace("base");
    let user = |output: &str, soname: &str, version: &str, flags: &[&str]| {
        let (newer, symbol) = (workspace.path(format!("newer/{soname}")), version.replace('.', "_"));
        versioned(&newer, soname, &[version]);
        let source = format!("void f_{symbol}(void); int main(void) {{ f_{symbol}(); }}");
        compile::c(&workspace.path(output), &source, &[flags, &[newer.to_str().unwrap()]].concat());
    };
    versioned(&workspace.path(format!("base/{SYSTEM}/libstdc++.so.6")), "libstdc++.so.6", &["GLIBCXX_3.4.25"]);
    user("recipes/demo/bin/new", "libstdc++.so.6", "GLIBCXX_3.4.30", &[]);
    user("recipes/demo/bin/old", "libstdc++.so.6", "GLIBCXX_3.4.25", &[]);
    versioned(&workspace.path(format!("base/{SYSTEM}/libtwice.so.1")), "libtwice.so.1", &["TWICE_2"]);
    versioned(&workspace.path("recipes/demo/lib/libtwice.so.1"), "libtwice.so.1", &["TWICE_1"]);
    user(&format!("base/{SYSTEM}/libtheirs.so.1"), "libtwice.so.1", "TWICE_2", &["-shared"]);
    link(&workspace.path("recipes/demo/bin/hidden"), &["libtheirs.so.1"], &[]);
    declare(&workspace, &["libtheirs.so.1".into()]);
    // As a package this takes the distro's zlib, but the image's LD_LIBRARY_PATH leads to ours.
    versioned(&workspace.path("recipes/demo/lib/libz.so.1"), "libz.so.1", &["ZLIB_1"]);
    user("recipes/demo/bin/zipped", "libz.so.1", "ZLIB_2", &[]);

    refused(&workspace)
        .says("the audit found 3 problems")
        .says(&format!(
            "bin/new` needs f_GLIBCXX_3_4_30@GLIBCXX_3.4.30, which `/{SYSTEM}/libstdc++.so.6` does not have"
        ))
        .says("[glibc]")
        .says("a `base` that has a newer libstdc++.so.6")
        .says("ship a newer libtwice.so.1, or `exclude` ours")
        .says("bin/zipped` needs f_ZLIB_2@ZLIB_2");
    let start = pulled(&workspace);
    start("old").ok();
    start("new").fails().says("version `GLIBCXX_3.4.30' not found");
    start("hidden").fails().says("version `TWICE_2' not found");
    start("zipped").fails().says("version `ZLIB_2' not found");
}

#[test]
fn a_missing_interpreter_is_an_error_for_a_program_or_a_command_and_a_warning_for_another_script() {
    require!("root", "clang", "podman", "bwrap");
    let workspace = workspace("base");
    let scripts = [
        ("bin/shell", "/bin/sh -e"),
        ("bin/searched", "/usr/bin/env -S A=b sh -e"),
        ("bin/ours", "/usr/bin/env shell"),
        ("bin/bash", "/bin/bash"),
        ("libexec/python", " /usr/bin/env python3"),
        ("share/example", "/usr/bin/perl"),
    ];
    for (path, line) in scripts {
        workspace.script(format!("recipes/demo/{path}"), format!("#!{line}\n"));
    }
    workspace.symlink("recipes/demo/bin/python", "../libexec/python");
    workspace.file("recipes/demo/share/text", "#!/usr/bin/ruby\n");
    link(&workspace.path("recipes/demo/bin/conda"), &[], &["-Wl,--dynamic-linker=/opt/conda/ld.so"]);

    let run = refused(&workspace).says("the audit found 3 problems").never_says("ruby");
    let run = run.says(&format!("warning: image sdk: `{PREFIX}/share/example` needs the interpreter `/usr/bin/perl`"));
    let start = pulled(&workspace);
    for (command, interpreter) in [("bash", "/bin/bash"), ("python", "python3"), ("conda", "/opt/conda/ld.so")] {
        assert!(run.mentions(&format!("/{command}` needs the interpreter `{interpreter}`, which neither")), "{run}");
        start(command).fails().says("No such file or directory");
    }
    for command in ["shell", "searched", "ours"] {
        start(command).ok();
    }
}

#[test]
fn scratch_holds_nothing_and_a_recipes_allow_covers_its_own_files_alone() {
    require!("clang");
    let workspace = workspace("scratch");
    link(&workspace.path("recipes/demo/bin/static"), &[], &["-static"]);
    workspace.build(&["--no-publish"]).never_says("[libraries]");

    for recipe in ["demo", "other"] {
        link(&workspace.path(format!("recipes/{recipe}/bin/{recipe}")), &[], &[]);
    }
    refused(workspace.prebuilt("other", &[]))
        .says("the audit found 2 problems")
        .says("bin/demo` needs the interpreter `/lib64/ld-linux-x86-64.so.2`")
        .says("`scratch` is empty, so give the image a `base` that has libc.so.6");
    let allow = "[audit]\nallow = [\"libraries\"]";
    refused(workspace.append("recipes/demo.toml", allow)).says("bin/other` needs libc.so.6");
    workspace.append("recipes/other.toml", allow).build(&[]).says("warning: image sdk");
    workspace.matrix("[images.sdk.audit]\nallow = [\"library\"]").run(["build"]).exits(2).says("glibc, libraries");
}

#[test]
fn a_library_may_count_on_the_program_that_loads_it() {
    require!("clang");
    let workspace = workspace("base");
    link(&workspace.path("base/opt/own/libprivate.so.1"), &[], &[]);
    link(&workspace.path("recipes/demo/lib/plugins/libplugin.so"), &["libprivate.so.1"], &[]);
    declare(&workspace, &["libprivate.so.1".into()]);
    refused(&workspace).says("libplugin.so` needs libprivate.so.1");
    let too_deep = format!("-Wl,-rpath,{}:/opt/own", "/a".repeat(60_000));
    link(&workspace.path("recipes/demo/bin/tool"), &["libprivate.so.1"], &[&too_deep]);
    workspace.build(&[]).says("libprivate.so.1, and loads only where another file finds that library for it");
}
