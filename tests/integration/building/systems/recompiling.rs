//! Edits of a recipe that compile nothing.

use std::process::Command;

use crate::building::support::{Journal, contents, names, packed, tool, workspace};
use crate::harness::{Execute, Workspace, require, tree};

const NOTHING: [&str; 0] = [];

/// It changes its source, installs a file outside the prefix, and notes each time that it is configured.
fn project(workspace: &Workspace, name: &str, build: &str) {
    let note = Journal::of(workspace).note(name);
    let lists = format!(
        r#"cmake_minimum_required(VERSION 3.16)
project({name} NONE)
execute_process(COMMAND sh -c "{note}")
file(WRITE ${{CMAKE_SOURCE_DIR}}/made/config.h configured)
file(REMOVE ${{CMAKE_SOURCE_DIR}}/stale.h)
file(WRITE ${{CMAKE_BINARY_DIR}}/built built)
install(FILES CMakeLists.txt DESTINATION share/{name} PERMISSIONS OWNER_READ OWNER_EXECUTE SETUID)
install(FILES page.1 DESTINATION /usr/share/man)
"#
    );
    workspace.local_recipe(name, &format!("system = \"cmake\"\n{build}"));
    workspace.file(format!("recipes/{name}/CMakeLists.txt"), lists);
    workspace.file(format!("recipes/{name}/page.1"), "page").file(format!("recipes/{name}/stale.h"), "");
}

#[test]
fn a_change_to_run_after_cmake_compiles_nothing_and_gives_the_bytes_of_a_clean_build() {
    require!("cmake", "ninja");
    let workspace = workspace();
    let journal = Journal::of(&workspace);
    project(&workspace, "tool", "run = 'true'");
    workspace.run(["build"]).exits(1).says("/usr/share/man/page.1, which is outside");
    assert_eq!(journal.take(), ["tool"]);

    workspace
        .replace("recipes/tool.toml", "'true'", "'no-such-program'")
        .run(["build"])
        .exits(1)
        .says("no-such-program");
    let run = r#"'''
gzip -c "$DESTDIR/usr/share/man/page.1" >"$DESTDIR$PREFIX/page.1.gz"
rm -r "$DESTDIR/usr"
cat made/config.h stale.h >"$DESTDIR$PREFIX/seen" || :
ls >>"$DESTDIR$PREFIX/seen"
'''"#;
    workspace.replace("recipes/tool.toml", "'no-such-program'", run).build(&[]);
    assert_eq!(journal.take(), NOTHING);
    assert_eq!(packed(&workspace, "seen"), "configuredCMakeLists.txt\nmade\npage.1\n");
    workspace.build(&["--cache", "other-cache", "--out", "clean"]);
    assert_eq!(journal.take(), ["tool"]);
    let pool = "stable/debian12/pool";
    tree::assert_matches(&workspace.out().join(pool), &tree::listing(&workspace.path("clean").join(pool)));

    workspace.build(&["tool", "--force"]);
    assert_eq!(journal.take(), ["tool"]);

    // A recipe that needs it is compiled again only if the files differ.
    project(&workspace, "user", "needs = [\"tool\"]\nrun = 'rm -r \"$DESTDIR/usr\"'");
    workspace.build(&["--release", "next"]);
    assert_eq!(journal.take(), ["user"]);
    workspace.replace("recipes/tool.toml", "ls >>", "ls -1 >>").run(["plan"]).ok().says("only `run` runs");
    workspace.build(&["--release", "next"]);
    assert_eq!(journal.take(), NOTHING);
    workspace.replace("recipes/tool.toml", "ls -1 >>", "ls -r >>").build(&["--release", "next"]);
    assert_eq!(journal.take(), ["user"]);

    workspace.replace("recipes/tool.toml", "ls -r >>", "cat \"$build/built\" >").build(&["--release", "next"]);
    assert_eq!((packed(&workspace, "seen").as_str(), journal.take().len()), ("built", 2));
}

#[test]
fn a_change_to_the_package_or_test_table_compiles_nothing_even_if_the_source_holds_the_recipes() {
    let workspace = workspace();
    let journal = Journal::of(&workspace);
    let build = |name: &str| {
        let run = format!("{}; touch \"$DESTDIR$PREFIX/{name}\" \"$DESTDIR$PREFIX/{name}.tmp\"", journal.note(name));
        format!("system = \"script\"\nrun = '{run}'")
    };
    tool(&workspace, "path = \".\"", &build("tool"));
    workspace.recipe("other", &workspace.read("recipes/tool.toml").replace(&build("tool"), &build("other")));
    workspace.build(&[]);
    assert_eq!(journal.take(), ["other", "tool"]);
    for name in ["tool", "other"] {
        workspace.append(&format!("recipes/{name}.toml"), "[package]\nexclude = [\"*.tmp\"]\nexternal = [\"bash\"]");
        workspace.append(&format!("recipes/{name}.toml"), &format!("[test]\nrun = 'test -f \"$PREFIX/{name}\"'"));
    }
    workspace.build(&["--release", "2"]).says("2 tests passed");
    assert_eq!(journal.take(), NOTHING);
    assert_eq!(names(&contents(&workspace, "tool7.14")), ["tool"]);
}

const WITH_GENERATED_SOURCE: &str = r#"cmake_minimum_required(VERSION 3.16)
project(tool C)
file(WRITE ${CMAKE_BINARY_DIR}/generated.c "int main(void) { return 0; }\n")
add_executable(tool ${CMAKE_BINARY_DIR}/generated.c)
install(TARGETS tool)
"#;

#[test]
fn a_cached_install_gives_the_same_debug_packages_with_their_generated_sources() {
    require!("cmake", "cc", "objcopy");
    let workspace = workspace();
    workspace.replace("arch-matrix.toml", "[output]", "[output]\ndebug = true");
    workspace.local_recipe("tool", "system = \"cmake\"").file("recipes/tool/CMakeLists.txt", WITH_GENERATED_SOURCE);
    workspace.build(&[]);
    workspace
        .append("recipes/tool.toml", "run = 'test ! -e \"$TMPDIR\"/../bui?d/CMakeCache.txt'")
        .build(&["--out", "again"]);
    let debug = |out: &str| tree::find_one(&workspace.path(out), "amdrocm-tool7.14-dbgsym_*");
    assert_eq!(tree::sha256(&debug("repo-out")), tree::sha256(&debug("again")));
    Command::new("dpkg-deb").arg("-c").arg(debug("again")).run().ok().stdout_has("build/generated.c");
}
