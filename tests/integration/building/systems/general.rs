//! The systems `script` and `cmake`, and what holds for all.

use crate::building::support::{Journal, assert_nothing_published, contents, packed, workspace};
use crate::harness::{Execute, PREFIX, compile, require, tree};

#[test]
fn a_script_gets_its_settings_and_none_of_the_callers_environment() {
    let workspace = workspace();
    let run = r#"echo "$PREFIX $JOBS $COLOUR $SIZE ${CALLERS:-unset}" >"$DESTDIR$PREFIX/seen""#;
    let settings = "options = { COLOUR = \"{{ colour }}\" }\nenv = { SIZE = \"large\" }";
    workspace.matrix("[vars]\ncolour = \"red\"");
    workspace.local_recipe("tool", &format!("system = \"script\"\n{settings}\nrun = '{run}'"));
    workspace.command().args(["build", "--jobs", "3", "--var", "colour=blue"]).env("CALLERS", "set").run().ok();
    assert_eq!(packed(&workspace, "seen"), format!("{PREFIX} 3 blue large unset\n"));
}

#[test]
fn a_build_must_install_something_and_only_into_the_prefix() {
    let workspace = workspace();
    for (run, complaint) in [("true", "installed nothing"), ("touch $DESTDIR/stray", "/stray, which is outside")] {
        workspace.local_recipe("tool", &format!("system = \"script\"\nrun = '{run}'"));
        workspace.run(["build"]).exits(1).says(complaint);
    }
    workspace.local_recipe("tool", "system = \"script\"\nrun = 'true'\ntools = [\"no-such-program\"]");
    workspace.run(["build"]).exits(1).says("`no-such-program` is not in the root");
    assert_nothing_published(&workspace);
}

const KERNELS_PROJECT: &str = r#"cmake_minimum_required(VERSION 3.16)
project(tool C)
add_library(tool SHARED host.c)
set_target_properties(tool PROPERTIES C_COMPILER_LAUNCHER "sh;${CMAKE_SOURCE_DIR}/note.sh")
add_custom_command(OUTPUT kernel.hsaco DEPENDS kernel.cl COMMAND $ENV{GPU_COMPILER} -x cl -cl-std=CL2.0 -nogpulib -O2
  --target=amdgcn-amd-amdhsa -mcpu=${GPU_TARGETS} ${CMAKE_SOURCE_DIR}/kernel.cl -o kernel.hsaco)
add_custom_target(kernel ALL DEPENDS kernel.hsaco)
install(TARGETS tool)
install(FILES ${CMAKE_BINARY_DIR}/kernel.hsaco DESTINATION lib)
"#;

#[test]
fn cmake_compiles_host_code_once_for_all_targets_and_gives_the_bytes_of_clean_builds() {
    require!("cmake", "ninja", "cc", "clang");
    let build = |setting: &str| {
        let workspace = workspace();
        let journal = Journal::of(&workspace);
        let build =
            "system = \"cmake\"\nper-target = true\ncompiler = \"clang\"\noptions = { GPU_TARGETS = \"{{ gfx }}\" }";
        workspace.local_recipe("tool", &format!("{build}\n{setting}"));
        workspace.file("recipes/tool/CMakeLists.txt", KERNELS_PROJECT).file("recipes/tool/kernel.cl", compile::KERNEL);
        workspace.file("recipes/tool/host.c", "const char *source(void) { return __FILE__; }\n");
        workspace.file("recipes/tool/note.sh", format!("{}\nexec \"$@\"\n", journal.note("host")));
        workspace.build(&[]);
        (journal.take().len(), workspace)
    };
    let ((reused_compiles, reused), (clean_compiles, clean)) = (build(""), build("reuse-folder = false"));
    assert_eq!((reused_compiles, clean_compiles), (1, 2));
    let pool = "stable/debian12/pool";
    tree::assert_matches(&reused.out().join(pool), &tree::listing(&clean.out().join(pool)));
    let kernel = |target: &str| {
        tree::sha256(
            &contents(&reused, &format!("tool7.14-{target}")).join(format!("targets/{target}/lib/kernel.hsaco")),
        )
    };
    assert_ne!(kernel("gfx90a"), kernel("gfx942"));

    // The way out of a folder that keeps stale code must not end at the cached result.
    reused.append("recipes/tool.toml", "reuse-folder = false").run(["plan"]).ok().says("the recipe changed");
}
