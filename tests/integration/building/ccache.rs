//! Compiling through ccache.

use super::support::{reporting, small_root, workspace, workspace_for};
use crate::harness::compile::newest_clang;
use crate::harness::{Execute, Workspace, require, sh, tree};

const CMAKE_LISTS: &str = "cmake_minimum_required(VERSION 3.17)\nproject(tool C)\ninclude_directories(first second)\n\
    add_library(tool SHARED one.c two.c)\ninstall(TARGETS tool)";

fn with_sources(workspace: &Workspace) -> &Workspace {
    workspace
        .file("recipes/tool/second/number.h", "#define NUMBER 1\n")
        .file("recipes/tool/one.c", "#include <number.h>\nint one(void) { return NUMBER; }\n")
        .file("recipes/tool/two.c", "int two(void) { return 2; }\n")
}

fn with_cmake(workspace: Workspace) -> Workspace {
    with_sources(&workspace).file("recipes/tool/CMakeLists.txt", CMAKE_LISTS);
    workspace.local_recipe("tool", "system = \"cmake\"\nenv = { CFLAGS = \"-g\" }");
    workspace
}

/// What the log of a task's last build says of ccache.
pub fn hits(workspace: &Workspace, task: &str) -> Option<String> {
    let log = workspace.read(format!(".rockpkg/cache/logs/{task}.log"));
    log.lines().find_map(|line| Some(line.strip_prefix("rockpkg: ccache had ")?.trim_end_matches(" objects").into()))
}

/// Builds the next release, and compares it with a clean build.
#[track_caller]
fn assert_builds_as_clean(workspace: &Workspace, task: &str, expected_hits: &str) {
    workspace.build(&["--release", "next"]);
    assert_eq!(hits(workspace, task).as_deref(), Some(expected_hits));
    let rebuilt = workspace.run(["verify", "--rebuild", "--json"]).ok().json();
    let packages = rebuilt["rebuild"]["packages"].as_array().unwrap();
    assert!(!packages.is_empty() && packages.iter().all(|package| package["result"] == "identical"), "{rebuilt:#}");
    assert_eq!(hits(workspace, task), None, "a rebuild must not use ccache");
}

#[test]
fn only_what_changed_is_compiled_and_the_bytes_are_those_of_a_clean_build() {
    require!("ccache", "cmake", "cc");
    let workspace = with_cmake(workspace());
    assert_builds_as_clean(&workspace, "tool@host", "0 of 2");
    workspace.replace("recipes/tool/two.c", "return 2", "return 3");
    assert_builds_as_clean(&workspace, "tool@host", "1 of 2");
    // The preprocessor's output stays, and a column in the debug information moves.
    workspace.replace("recipes/tool/two.c", "int two", "int   two");
    assert_builds_as_clean(&workspace, "tool@host", "1 of 2");
    // No file that was read before changes.
    workspace.file("recipes/tool/first/number.h", "#define NUMBER 7\n");
    assert_builds_as_clean(&workspace, "tool@host", "1 of 2");

    workspace.build(&["--force", "--no-publish"]);
    assert_eq!(hits(&workspace, "tool@host").as_deref(), Some("0 of 2"));
    workspace.build(&["--force", "--no-publish", "--no-ccache"]);
    assert_eq!(hits(&workspace, "tool@host"), None);
    workspace.run(["cache", "list"]).ok().says("ccache");
    workspace.run(["cache", "prune", "--max-size", "0"]).ok();
    assert!(!workspace.path(".rockpkg/cache/compiled/tool@host").exists());
}

#[test]
fn make_and_meson_compile_through_it_too() {
    require!("ccache", "cc", "make", "meson", "ninja");
    let makefile =
        "all: one.o two.o\n%.o: %.c\n\tcc $(CFLAGS) -Isecond -c $<\ninstall:\n\tcp *.o $(DESTDIR)$(PREFIX)\n";
    let meson = "project('tool', 'c')\nlibrary('tool', 'one.c', 'two.c', include_directories: 'second', install: true)";
    for system in ["autotools", "meson"] {
        let workspace = workspace();
        with_sources(&workspace).file("recipes/tool/Makefile", makefile).file("recipes/tool/meson.build", meson);
        workspace.script("recipes/tool/configure", "#!/bin/sh\n");
        workspace.local_recipe("tool", &format!("system = \"{system}\"")).build(&[]);
        workspace.replace("recipes/tool/two.c", "return 2", "return 3");
        assert_builds_as_clean(&workspace, "tool@host", "1 of 2");
    }
}

#[test]
fn a_header_that_only_gpu_code_includes_counts() {
    require!("ccache", "clang");
    let (workspace, clang) = (workspace(), newest_clang().unwrap());
    let kernel = "#ifdef __HIP_DEVICE_COMPILE__\n#include \"device.h\"\n#else\n#define VALUE 0\n#endif\n\
        extern \"C\" __attribute__((global)) void fill(int *out) { *out = VALUE; }\n";
    let run = format!(
        "$COMPILER_LAUNCHER {} -x hip --offload-arch=gfx942 -nogpulib -nogpuinc -include launch.h -c kernel.hip -o kernel.o\n\
         sha256sum <kernel.o >\"$DESTDIR$PREFIX/digest\"",
        clang.display()
    );
    let launch = "struct dim3 { unsigned x, y, z; };\n\
        extern \"C\" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);\n";
    workspace.file("recipes/tool/kernel.hip", kernel).file("recipes/tool/launch.h", launch);
    workspace.local_recipe("tool", &format!("system = \"script\"\nrun = '''\n{run}\n'''"));
    for (value, expected) in [(1, "0 of 1"), (2, "0 of 1")] {
        workspace.file("recipes/tool/device.h", format!("#define VALUE {value}\n")).build(&["--no-publish"]);
        assert_eq!(hits(&workspace, "tool@host").as_deref(), Some(expected));
    }
    workspace.file("recipes/tool/README", "Nothing includes this.").build(&["--no-publish"]);
    assert_eq!(hits(&workspace, "tool@host").as_deref(), Some("1 of 1"));
}

/// The root has this machine's C compiler, and neither ccache nor its libraries.
pub fn in_a_root(before: &str) -> Workspace {
    let script = format!(
        "{before}\nfor name in one two; do $COMPILER_LAUNCHER gcc -nostdinc -Isecond -c $name.c; cat $name.o; done"
    );
    let workspace = reporting(&script, "[roots.made]\npath = \"root\"");
    small_root(&workspace.path("root"));
    let copy = r#"programs="/usr/bin/gcc /usr/bin/as $(gcc -print-prog-name=cc1)"
        cp -L --parents $programs $(ldd $programs | grep -o '/[^ ]*\.so[^ ]*' | sort -u) "$1""#;
    sh(copy).arg(workspace.path("root")).run().ok();
    with_sources(&workspace);
    workspace
}

#[test]
fn a_root_needs_no_ccache_of_its_own_and_a_build_reaches_only_its_recipes_store() {
    require!("root", "bwrap", "ccache", "gcc");
    let workspace = in_a_root("[ ! -e /rockpkg-ccache/store/../other@made ]");
    workspace.file(".rockpkg/cache/locks/cache", "").file(".rockpkg/cache/compiled/other@made/entry", "");
    workspace.build(&[]);
    workspace.replace("recipes/tool/two.c", "return 2", "return 3");
    assert_builds_as_clean(&workspace, "tool@made", "1 of 2");
}

#[test]
fn a_build_that_installs_the_launchers_path_is_done_again_without_it() {
    require!("ccache");
    let workspace = workspace_for(&["gfx942"]);
    workspace.local_recipe(
        "tool",
        "system = \"script\"\nrun = 'echo \"CC = $COMPILER_LAUNCHER cc\" >\"$DESTDIR$PREFIX/settings\"'",
    );
    workspace.build(&[]).says("core-7.14/settings, so it is built again without ccache").says("ccache = false");
    let packages = tree::packages(&workspace.out());
    workspace.append("recipes/tool.toml", "ccache = false").build(&["--force", "--out", "clean"]).never_says("warning");
    assert_eq!(tree::packages(&workspace.path("clean")), packages);
}
