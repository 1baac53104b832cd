//! What is split off, and what is left as it was.

use std::path::Path;

use super::support::{build_id, built, can_be_built, copy_of, has_debug_info, unpacked};
use crate::harness::compile::newest_clang;
use crate::harness::{Execute, PREFIX, Workspace, require, scratch, sh, tree};

const DEBUG: &str = "[output]\nformats = [\"deb\"]\ndebug = true";

fn gpu_section(library: &Path) -> Vec<u8> {
    let folder = scratch();
    let script = r#"objcopy --dump-section .hip_fatbin=section "$1" copy"#;
    sh(script).arg(library).current_dir(folder.path()).run().ok();
    let bytes = fs_err::read(folder.path().join("section")).unwrap();
    assert!(bytes.windows(4).any(|start| start == b"\x7fELF"), "{library:?} holds no code object");
    bytes
}

#[test]
fn gpu_code_is_byte_for_byte_as_it_was_linked_and_as_it_is_without_debug_packages() {
    if !can_be_built() {
        return;
    }
    let (with, linked) = (unpacked(&built().join("repo-out"), "amdrocm-solver7.14-gfx942"), scratch());
    let plain = copy_of(&built());
    fs_err::remove_dir_all(plain.out()).unwrap();
    plain.replace("arch-matrix.toml", "debug = true", "").build(&["--gfx", "gfx942", "--distro", "debian12"]);
    assert!(tree::find(&plain.out(), "*dbgsym*").is_empty());
    let without = unpacked(&plain.out(), "amdrocm-solver7.14-gfx942");
    let archive = tree::find_one(with.path(), "linked-gfx942");
    sh(r#"base64 -d "$1" | tar -x"#).arg(archive).current_dir(linked.path()).run().ok();

    let [libraries, code_objects] = ["libsolver.so", "solver-gfx942.hsaco"]
        .map(|name| [&with, &linked, &without].map(|folder| tree::find_one(folder.path(), name)));
    assert_eq!(libraries.each_ref().map(|library| has_debug_info(library)), [false, true, false]);
    assert!(has_debug_info(&code_objects[0]));
    for other in [1, 2] {
        assert!(gpu_section(&libraries[0]) == gpu_section(&libraries[other]));
        assert_eq!(tree::sha256(&code_objects[0]), tree::sha256(&code_objects[other]));
    }
}

#[test]
fn a_debug_package_has_a_file_for_each_build_id_and_only_the_sources_that_those_name() {
    if !can_be_built() {
        return;
    }
    let repository = built().join("repo-out");
    let (tool, debug) = (unpacked(&repository, "amdrocm-tool7.14"), unpacked(&repository, "amdrocm-tool7.14-dbgsym"));
    let programs = tree::find(tool.path(), "tool*");
    assert_eq!(programs.iter().map(|program| has_debug_info(program)).collect::<Vec<_>>(), [false, false]);
    sh(r#""$1""#).arg(&programs[0]).run().ok();

    let (id, sources) = (build_id(&programs[0]), format!("usr/src/debug{PREFIX}/tool"));
    let expected = [
        format!("usr/lib/debug/.build-id/{}/{}.amdrocm-tool7.14.debug", &id[..2], &id[2..]),
        format!("{sources}/build/generated.c"),
        format!("{sources}/src/sub dir/twice.h"),
        format!("{sources}/src/tool.c"),
    ];
    let found = tree::listing(debug.path()).into_iter();
    let files = found.filter(|(path, kind)| kind.starts_with("file") && !path.starts_with("usr/share/doc"));
    assert_eq!(files.map(|(path, _)| path).collect::<Vec<_>>(), expected);
    let deb = tree::find_one(&repository, "amdrocm-tool7.14-dbgsym_*");
    sh(r#"dpkg-deb -f "$1" Section Build-Ids"#).arg(deb).run().ok().prints(&format!("Section: debug\nBuild-Ids: {id}"));
}

#[test]
fn files_and_why_show_what_a_debug_package_would_publish() {
    if !can_be_built() {
        return;
    }
    let workspace = copy_of(&built());
    workspace.run(["files", "tool"]).ok().says("amdrocm-tool7.14-dbgsym").says("src/tool.c").never_says("unused.c");
    workspace.run(["why", "generated.c"]).ok().says("tool7.14-debuginfo").says("debug information names it");
    let listing = workspace.run(["files", "solver", "--gfx", "gfx942", "--json"]).ok().json();
    let debug = listing["packages"].as_array().unwrap().last().unwrap();
    assert!(debug["files"].as_array().unwrap().iter().all(|file| file["kind"] == "file"), "{debug:#}");
    let first = debug["files"][0]["path"].as_str().unwrap();
    workspace.run(["why", first]).ok().says(&format!("it is the debug information of {PREFIX}/targets/gfx942/"));
}

#[test]
fn a_file_that_cannot_be_split_is_shipped_as_it_is_and_named() {
    require!("cc", "objcopy", "readelf", "dpkg-deb");
    let workspace = Workspace::with_matrix(&["gfx942"], &["debian12"]);
    let script = r#"system = "script"
run = '''
mkdir "$DESTDIR$PREFIX/bin"
echo 'int main(void) { return 0; }' >main.c
cc $CFLAGS -c main.c
cd "$DESTDIR$PREFIX/bin"
cc $LDFLAGS "$OLDPWD/main.o" -o appended
echo 'kernels that follow the program' >>appended
cc $LDFLAGS -s "$OLDPWD/main.o" -o stripped
cc -Wl,--build-id=none "$OLDPWD/main.o" -o nameless
'''"#;
    workspace.matrix(DEBUG).local_recipe("odd", script);
    let opted_out =
        "system = \"script\"\ndebug = false\nrun = 'echo \"$DEBUG_PACKAGES$LDFLAGS\" >$DESTDIR$PREFIX/flags'";
    let run = workspace.local_recipe("closed", opted_out).build(&[]);
    let run = run.says("since objcopy would change code or data too: bin/appended");
    run.says("strips its files or ignores $CFLAGS: bin/stripped").says("which $LDFLAGS would give: bin/nameless");

    assert!(tree::find(&workspace.out(), "*dbgsym*").is_empty());
    let files = unpacked(&workspace.out(), "amdrocm-*7.14");
    let read = |name| fs_err::read(tree::find_one(files.path(), name)).unwrap();
    assert!(read("appended").ends_with(b"kernels that follow the program\n"));
    assert!(has_debug_info(&tree::find_one(files.path(), "nameless")));
    assert_eq!(read("flags"), b"\n");
}

#[test]
fn a_cmake_recipe_with_flags_of_its_own_gets_debug_information_whatever_run_does() {
    require!("cc", "cmake", "objcopy", "dpkg-deb");
    let workspace = Workspace::with_matrix(&["gfx942"], &["debian12"]);
    let build = "system = \"cmake\"\noptions = { CMAKE_C_FLAGS = \"-Wall -gz\" }\nrun = 'cd $DESTDIR$PREFIX; mv bin/tool bin/one'";
    let project = "cmake_minimum_required(VERSION 3.16)\nproject(tool C)\nconfigure_file(main.in main.c)\n\
        add_executable(tool main.c other.c)\ninstall(TARGETS tool)\n";
    workspace.matrix(DEBUG).local_recipe("tool", build).file("recipes/tool/CMakeLists.txt", project);
    workspace
        .file("recipes/tool/main.in", "int main(void) { return 0; }\n")
        .file("recipes/tool/other.c", "int other;\n");
    let sources = || {
        workspace.build(&[]);
        let debug = unpacked(&workspace.out(), "*-dbgsym");
        fs_err::remove_dir_all(workspace.out()).unwrap();
        let found = tree::listing(&debug.path().join(format!("usr/src/debug{PREFIX}/tool")));
        found.into_keys().collect::<Vec<_>>()
    };
    assert_eq!(sources(), ["build", "build/main.c", "src", "src/other.c"]);
    for (old, new) in [(" -gz", ""), ("bin/one", "bin/two")] {
        workspace.replace("recipes/tool.toml", old, new);
        assert_eq!(sources(), ["build", "build/main.c", "src", "src/other.c"]);
    }
}

#[test]
#[ignore = "runs autoreconf, libtool and Meson with two compilers"]
fn autotools_and_meson_give_debug_packages_with_gcc_and_with_clang() {
    require!("gcc", "clang", "autoreconf", "libtoolize", "meson", "ninja", "objcopy", "dpkg-deb");
    let configure = "AC_INIT([a], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\nLT_INIT\nAC_OUTPUT([Makefile])\n";
    for compiler in ["gcc".into(), newest_clang().unwrap()] {
        let workspace = Workspace::with_matrix(&["gfx942"], &["debian12"]);
        for system in ["autotools", "meson"] {
            workspace.local_recipe(system, &format!("system = \"{system}\"\nenv = {{ CC = {compiler:?} }}"));
            workspace.file(format!("recipes/{system}/{system}.c"), "int a(void) { return __OPTIMIZE__; }\n");
        }
        workspace.file("recipes/autotools/configure.ac", configure);
        workspace.file("recipes/autotools/Makefile.am", "lib_LTLIBRARIES = liba.la\nliba_la_SOURCES = autotools.c\n");
        workspace.file("recipes/meson/meson.build", "project('b', 'c')\nlibrary('b', 'meson.c', install: true)\n");
        workspace.matrix(DEBUG).build(&[]).never_says("debug information");
        let debug = unpacked(&workspace.out(), "*-dbgsym");
        assert_eq!(tree::find(debug.path(), "{autotools.c,meson.c,*.debug}").len(), 4, "{compiler:?}");
        workspace.run(["verify", "--rebuild", "*-dbgsym"]).ok().says("2 identical");
    }
}

#[test]
fn a_root_splits_with_its_own_objcopy_and_still_optimises() {
    require!("root", "bwrap", "gcc", "objcopy", "dpkg-deb");
    let (workspace, root) = (Workspace::with_matrix(&["gfx942"], &["debian12"]), scratch());
    let copy = |programs: &str| {
        let script = r#"mkdir -p bin usr/include; cp /bin/bash bin/sh
            for file in $(eval echo "$1"); do cp --parents "$file" $(ldd "$file" | grep -o '/[^ ]*\.so[^ ]*') .; done"#;
        sh(script).arg(programs).current_dir(root.path()).run().ok();
    };
    copy("/usr/bin/bash /usr/bin/gcc /usr/bin/as /usr/bin/ld $(gcc -print-prog-name=cc1)");
    let script =
        "system = \"script\"\nrun = 'gcc $CFLAGS -fPIC -c a.c; ld -shared --build-id a.o -o $DESTDIR$PREFIX/a.so'";
    workspace.local_recipe("tool", script).file("recipes/tool/a.c", "int a(void) { return __OPTIMIZE__; }\n");
    workspace.replace("arch-matrix.toml", "glibc =", "root = \"made\"\nglibc =");
    workspace.matrix(&format!("{DEBUG}\n[roots.made]\npath = {:?}", root.path()));
    workspace.run(["build"]).exits(1).says("`objcopy` is not in the root `made`");

    copy("/usr/bin/objcopy");
    workspace.build(&[]);
    let debug = unpacked(&workspace.out(), "*-dbgsym");
    assert!(debug.path().join(format!("usr/src/debug{PREFIX}/tool/src/a.c")).is_file());
}

#[test]
fn a_shared_programs_sources_may_not_depend_on_the_target() {
    require!("cc", "objcopy");
    let workspace = Workspace::with_matrix(&["gfx90a", "gfx942"], &["debian12"]);
    let script = r#"system = "script"
per-target = true
run = '''
echo "int main(void) { return 0; } /* $GFX */" >main.c
cc $CFLAGS $LDFLAGS main.c -o "$DESTDIR$PREFIX/tool"
'''"#;
    workspace.matrix(DEBUG).local_recipe("tool", script).append("recipes/tool.toml", "[audit]\nallow = [\"gpu-code\"]");
    workspace.run(["build"]).exits(1).says("the source file `src/main.c` differs between").says("[package.target]");
    assert!(tree::find(&workspace.out(), "*.deb").is_empty());
}

#[test]
fn debug_packages_need_a_format_that_has_them() {
    let workspace = Workspace::new();
    workspace.matrix("[output]\nformats = [\"tarball\"]\ndebug = true").prebuilt("notes", &[("notes.txt", "")]);
    workspace.run(["plan"]).exits(2).says("debug packages are debs and rpms, and `formats` has neither");
}
