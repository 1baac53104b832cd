//! Builds that see the files of other builds.

use std::process::Command;

use super::support::{Journal, contents, noted_recipe, packed, workspace};
use crate::harness::{Execute, PREFIX, require};

#[test]
fn a_build_sees_all_that_it_needs_for_its_own_target_and_follows_their_changes() {
    let workspace = workspace();
    let journal = Journal::of(&workspace);
    workspace.prebuilt("data", &[("word", "one")]);
    noted_recipe(&workspace, "middle", "");
    noted_recipe(&workspace, "top", r#"cat "$NEEDS/word" "$NEEDS"/middle-* >"$DESTDIR$PREFIX/seen-$GFX.txt""#);
    noted_recipe(&workspace, "apart", "");
    workspace.replace("recipes/middle.toml", "[build]", "[build]\nneeds = [\"data\"]");
    workspace.replace("recipes/top.toml", "[build]", "[build]\nneeds = [\"middle\"]");
    workspace.build(&[]);
    let seen = || fs_err::read_to_string(contents(&workspace, "top7.14-gfx942").join("seen-gfx942.txt")).unwrap();
    assert_eq!((seen(), journal.take().len()), ("onegfx942\n".into(), 6));

    workspace.file("recipes/data/word", "two").run(["plan"]).ok().says("a needed build changed (data, middle)");
    workspace.build(&["--release", "2"]);
    assert_eq!(journal.take(), ["middle-gfx90a", "middle-gfx942", "top-gfx90a", "top-gfx942"]);
    assert_eq!(seen(), "twogfx942\n");
}

/// Like many real projects, it writes its prefix into its CMake file.
const LIBRARY: &str = r#"cmake_minimum_required(VERSION 3.16)
project(base C)
add_library(base SHARED base.c)
install(TARGETS base)
file(WRITE ${CMAKE_BINARY_DIR}/base-config.cmake "set(BASE_LIBRARY ${CMAKE_INSTALL_PREFIX}/lib/libbase.so)")
install(FILES ${CMAKE_BINARY_DIR}/base-config.cmake DESTINATION lib/cmake/base)
"#;

/// And this one passes on where it found the library, and the flags that it was compiled with.
const PROGRAM: &str = r#"cmake_minimum_required(VERSION 3.16)
project(tool C)
find_package(base REQUIRED)
add_executable(tool tool.c)
target_link_libraries(tool ${BASE_LIBRARY})
install(TARGETS tool)
file(WRITE ${CMAKE_BINARY_DIR}/tool.pc "Libs: ${BASE_LIBRARY}\nCflags:${CMAKE_C_FLAGS}")
install(FILES ${CMAKE_BINARY_DIR}/tool.pc DESTINATION lib/pkgconfig)
"#;

#[test]
fn a_program_links_a_needed_library_whose_cmake_file_names_the_prefix() {
    require!("cmake", "cc");
    let workspace = workspace();
    workspace.local_recipe("base", "system = \"cmake\"").file("recipes/base/CMakeLists.txt", LIBRARY);
    workspace.file("recipes/base/base.c", "int answer(void) { return 42; }\n");
    workspace
        .local_recipe("tool", "system = \"cmake\"\nneeds = [\"base\"]")
        .file("recipes/tool/CMakeLists.txt", PROGRAM);
    workspace.file("recipes/tool/tool.c", "int answer(void);\nint main(void) { return answer(); }\n");
    workspace.build(&[]);
    assert_eq!(packed(&workspace, "lib/pkgconfig/tool.pc"), format!("Libs: {PREFIX}/lib/libbase.so\nCflags:"));

    let prefix = contents(&workspace, "tool7.14");
    fs_err::copy(contents(&workspace, "base7.14").join("lib/libbase.so"), prefix.join("lib/libbase.so")).unwrap();
    Command::new(prefix.join("bin/tool")).run().exits(42);
    let deb = workspace.published("stable/debian12", "amdrocm-tool7.14_*.deb");
    Command::new("dpkg-deb").arg("-f").arg(deb).arg("Depends").run().ok().stdout_has("amdrocm-base7.14 (= 7.14.0-1)");
}
