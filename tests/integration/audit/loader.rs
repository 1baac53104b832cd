//! The audit agrees with this machine's dynamic loader.

use std::process::Command;

use super::support::{USER, helper};
use super::{depends_of, neutral, refused, refused_until_allowed};
use crate::harness::{Execute, PREFIX, Run, Workspace, compile, require};

const CALLS_HELPER: &str = "int helper(void); int main(void) { return helper(); }";
const CALLS_USE: &str = "int use(void); int main(void) { return use(); }";
const PRIVATE: &str = "demo/lib/llvm/lib/libf.so.1";

/// Paths are relative to the recipes. A library's soname is its file's name.
fn link(workspace: &Workspace, output: &str, source: &str, libraries: &[&str], linker_flags: &str) {
    let path = |relative: &str| workspace.path("recipes").join(relative);
    let mut flags = vec![format!("-Wl,--no-as-needed,--allow-shlib-undefined,{linker_flags}")];
    if let Some((_, name)) = output.rsplit_once('/').filter(|(_, name)| name.contains(".so")) {
        flags.extend(["-shared".into(), "-nostdlib".into(), format!("-Wl,-soname,{name}")]);
    }
    flags.extend(libraries.iter().map(|library| path(library).display().to_string()));
    compile::c(&path(output), source, &flags.iter().map(String::as_str).collect::<Vec<_>>());
}

fn runpath(folders: &str) -> String {
    format!("--enable-new-dtags,-rpath,{folders}")
}

fn with_library(path: &str) -> Workspace {
    let workspace = neutral(&["debian12"]);
    helper(&workspace.path("recipes").join(path), "libf.so.1", &[]);
    workspace
}

fn start(workspace: &Workspace, program: &str) -> Run {
    Command::new(workspace.path("recipes").join(program)).env_remove("LD_LIBRARY_PATH").run()
}

#[test]
fn a_runpath_that_does_not_reach_a_library_is_refused() {
    require!("clang");
    let workspace = with_library(PRIVATE);
    link(&workspace, "demo/bin/tool", CALLS_HELPER, &[PRIVATE], &runpath("$ORIGIN/../lib"));
    start(&workspace, "demo/bin/tool").exits(127).says("libf.so.1");
    refused(&workspace).says("add $ORIGIN/../lib/llvm/lib to its RUNPATH");
    let problem = "`bin/tool` needs `lib/llvm/lib/libf.so.1`, but its RUNPATH $ORIGIN/../lib does not lead there";
    refused_until_allowed(&workspace, "libraries", &[problem]);
}

#[test]
fn each_spelling_of_a_runpath_that_reaches_a_library_passes() {
    require!("clang");
    let workspace = with_library(PRIVATE);
    workspace.symlink("recipes/demo/llvm", "lib/llvm");
    let relative = ["/opt/none:$ORIGIN/../lib/llvm/lib/", "${ORIGIN}/.././llvm/lib", "$ORIGIN/../llvm/../llvm/lib"];
    let by_prefix = [&format!("{PREFIX}/lib/llvm/lib"), "$ORIGIN/../../core-7.14/llvm/lib"];
    for (number, folders) in relative.iter().chain(&by_prefix).enumerate() {
        link(&workspace, &format!("demo/bin/{number}"), CALLS_HELPER, &[PRIVATE], &runpath(folders));
    }
    for number in 0..relative.len() {
        start(&workspace, &format!("demo/bin/{number}")).ok();
    }
    workspace.build(&[]).never_says("[libraries]");
}

#[test]
fn a_library_in_lib_with_no_runpath_to_it_is_a_warning_and_still_a_dependency() {
    require!("clang");
    let workspace = with_library("base/lib/libf.so.1");
    link(&workspace, "demo/bin/tool", CALLS_HELPER, &["base/lib/libf.so.1"], "-O1");
    start(&workspace, "demo/bin/tool").exits(127);
    let mut tool = Command::new(workspace.path("recipes/demo/bin/tool"));
    tool.env("LD_LIBRARY_PATH", workspace.path("recipes/base/lib")).run().ok();
    let problem = "`bin/tool` needs `lib/libf.so.1`, but it has no RUNPATH, so it loads only with LD_LIBRARY_PATH set";
    workspace.prebuilt("base", &[]).build(&[]).says(problem);
    assert!(depends_of(&workspace, "debian12", "demo").contains("amdrocm-base7.14 (= 7.14.0-1)"));
}

#[test]
fn a_library_inherits_an_rpath_but_no_runpath_and_may_use_what_is_loaded_already() {
    require!("clang");
    let user = "demo/lib/llvm/lib/libuser.so";
    let with_tool = |libraries: &[&str], tags: &str| {
        let workspace = with_library(PRIVATE);
        link(&workspace, user, USER, &[PRIVATE], "-O1");
        link(&workspace, "demo/bin/tool", CALLS_USE, libraries, &format!("{tags},-rpath,$ORIGIN/../lib/llvm/lib"));
        workspace
    };
    for workspace in [with_tool(&[user], "--disable-new-dtags"), with_tool(&[user, PRIVATE], "--enable-new-dtags")] {
        start(&workspace, "demo/bin/tool").ok();
        workspace.build(&[]).never_says("[libraries]");
    }
    let workspace = with_tool(&[user], "--enable-new-dtags");
    start(&workspace, "demo/bin/tool").exits(127).says("libf.so.1");
    refused(&workspace).says("`lib/llvm/lib/libuser.so` needs `lib/llvm/lib/libf.so.1`, but it has no RUNPATH");
}

#[test]
fn a_library_in_lib_that_counts_on_its_programs_rpath_gets_a_warning() {
    require!("clang");
    let workspace = with_library(PRIVATE);
    link(&workspace, "demo/lib/libuser.so", USER, &[PRIVATE], "-O1");
    let rpath = "--disable-new-dtags,-rpath,$ORIGIN/../lib:$ORIGIN/../lib/llvm/lib";
    link(&workspace, "demo/bin/tool", CALLS_USE, &["demo/lib/libuser.so"], rpath);
    start(&workspace, "demo/bin/tool").ok();
    let run = workspace.build(&[]).says("`lib/libuser.so` needs `lib/llvm/lib/libf.so.1`");
    run.says("it loads only where another file finds that library for it");
}

#[test]
fn the_origin_of_a_library_that_is_loaded_through_a_link_is_the_links_folder() {
    require!("clang");
    let workspace = with_library(PRIVATE);
    link(&workspace, "demo/lib/llvm/lib/libuser.so", USER, &[PRIVATE], &runpath("$ORIGIN"));
    workspace.symlink("recipes/demo/lib/libuser.so", "llvm/lib/libuser.so");
    link(&workspace, "demo/bin/tool", CALLS_USE, &["demo/lib/libuser.so"], &runpath("$ORIGIN/../lib"));
    start(&workspace, "demo/bin/tool").exits(127).says("libf.so.1");
    refused(&workspace).says("`lib/llvm/lib/libuser.so` needs `lib/llvm/lib/libf.so.1`");

    workspace.symlink("recipes/demo/lib/libf.so.1", "llvm/lib/libf.so.1");
    start(&workspace, "demo/bin/tool").ok();
    workspace.build(&[]).never_says("[libraries]");
}

#[test]
fn a_plugin_that_counts_on_its_programs_libraries_gets_a_warning() {
    require!("clang");
    let workspace = with_library(PRIVATE);
    link(&workspace, "demo/lib/plugins/libp.so", USER, &[PRIVATE], "-O1");
    refused(&workspace).says("`lib/plugins/libp.so` needs `lib/llvm/lib/libf.so.1`");

    let opens =
        r#"void *dlopen(const char *, int); int main(void) { return !dlopen("$ORIGIN/../lib/plugins/libp.so", 2); }"#;
    link(&workspace, "demo/bin/tool", opens, &[PRIVATE], &runpath("$ORIGIN/../lib/llvm/lib"));
    start(&workspace, "demo/bin/tool").ok();
    workspace.build(&[]).says("it loads only where another file finds that library for it");
}

#[test]
fn a_copy_that_the_loader_does_not_find_provides_nothing() {
    require!("clang", "dpkg");
    let source = "const char *zlibVersion(void); int main(void) { return !zlibVersion(); }";
    for folder in ["share/a", "lib"] {
        let (workspace, copy) = (neutral(&["debian12"]), format!("a/{folder}/libz.so.1"));
        helper(&workspace.path("recipes").join(&copy), "libz.so.1", &[]);
        link(&workspace, "a/bin/own", CALLS_HELPER, &[&copy], &runpath(&format!("$ORIGIN/../{folder}")));
        link(&workspace, "demo/bin/tool", source, &["/usr/lib/x86_64-linux-gnu/libz.so.1"], "-O1");
        start(&workspace, "a/bin/own").ok();
        start(&workspace, "demo/bin/tool").ok();
        let run = workspace.prebuilt("a", &[]).build(&[]);
        assert_eq!(run.mentions("it takes the distro's copy"), folder == "lib", "{run}");
        let [of_demo, of_a] = ["demo", "a"].map(|recipe| depends_of(&workspace, "debian12", recipe));
        assert!(of_demo.contains("zlib1g") && !of_demo.contains("amdrocm-a"), "{of_demo}");
        assert!(!of_a.contains("zlib1g"), "{of_a}");
    }
}

#[test]
fn of_two_copies_the_one_that_the_runpath_leads_to_is_required() {
    require!("clang");
    let workspace = with_library("near/lib/libf.so.1");
    helper(&workspace.path("recipes/far/lib/far/libf.so.1"), "libf.so.1", &[]);
    link(&workspace, "demo/lib/libuser.so", USER, &["far/lib/far/libf.so.1"], &runpath("$ORIGIN/far:$ORIGIN"));
    workspace.prebuilt("near", &[]).prebuilt("far", &[]).build(&[]);
    assert_eq!(depends_of(&workspace, "debian12", "demo"), "amdrocm-far7.14 (= 7.14.0-1)");
}

#[test]
fn a_library_that_needs_an_executable_stack_is_refused_where_dlopen_refuses_it() {
    require!("clang");
    let workspace = neutral(&["debian12", "debian13"]);
    link(&workspace, "demo/lib/libstack.so", "int zero;", &[], "-z,execstack");
    link(&workspace, "demo/lib/libsilent.so", "int zero;", &[], "-O1");
    link(&workspace, "demo/bin/tool", "int main(void) {}", &[], "-z,execstack");
    let unmarked = workspace.path("recipes/demo/lib/libunmarked.so");
    compile::c(&unmarked, "int zero;", &["-shared", "-fuse-ld=lld", "-Wl,-z,nognustack"]);

    // An older loader makes the stack executable where a newer one refuses.
    let judge = r#"#include <dlfcn.h>
        #include <stdlib.h>
        int main(int, char **words) {
            return !dlopen(words[1], RTLD_NOW) || !system("grep -q 'rwxp.*stack' /proc/$PPID/maps");
        }"#;
    compile::c(&workspace.path("judge"), judge, &["-std=c2x"]);
    for (name, code) in [("stack", 1), ("unmarked", 1), ("silent", 0)] {
        let library = workspace.path(format!("recipes/demo/lib/lib{name}.so"));
        Command::new(workspace.path("judge")).arg(library).run().exits(code);
    }
    workspace.build(&["--distro", "debian12"]).says("`dlopen` refuses it from glibc 2.41 on");
    refused(&workspace).says("the audit found 2 problems").says("`lib/libunmarked.so` needs an executable stack");
    let problem =
        "`lib/libstack.so` needs an executable stack, so `dlopen` refuses it with the glibc of debian13 (2.41)";
    refused_until_allowed(&workspace, "glibc", &[problem]);
}
