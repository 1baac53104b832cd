//! Files that name the prefix follow a tarball or a wheel, judged by pkg-config, CMake, shells, Python and the loader.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::python::{self, Installer, Venv};
use crate::harness::{Execute, PREFIX, TARGETS, Workspace, require, scratch, sh, tree};

/// `@P@` stands for the prefix. Those in `bin` are executable.
const FILES: [(&str, &str); 13] = [
    ("include/dot.h", "int dot(void);\n"),
    ("share/dot/word", "found\n"),
    ("share/dot/settings.ini", "words = @P@/share/dot\n"),
    ("share/doc/dot/README", "It is in @P@.\n"),
    (
        "lib/pkgconfig/dot.pc",
        "prefix=@P@\r\nlibdir=@P@/lib\r\nother=@P@0/lib\r\n\r\nName: dot\r\nDescription: dot\r\nVersion: 1\r\n\
         Cflags: -I@P@/include\r\nLibs: -L${libdir} -Wl,-rpath,@P@/lib -ldot\r\n",
    ),
    (
        "lib/cmake/dot/dot-config.cmake",
        "\u{feff}# Installed in \"@P@\nadd_library(dot SHARED IMPORTED)\n\
         set_target_properties(dot PROPERTIES IMPORTED_LOCATION \"@P@/lib/libdot.so\"\n\
         INTERFACE_INCLUDE_DIRECTORIES @P@/include)\n\
         function(dot_word)\n  file(READ \"@P@/share/dot/word\" word)\n  message(STATUS \"word: ${word}\")\nendfunction()\n",
    ),
    (
        "bin/quotes",
        "#!/bin/sh\n# It's in @P@.\nset -eu\ncd /\ncat @P@/share/dot/word \"@P@/share/dot/word\" '@P@/share/dot/word'\n\
         cat \"${DOT:-@P@}/share/dot/word\" ${DOT-@P@}/share/dot/word\ncat \"$(cat <<END\n@P@/share/dot/word\nEND\n)\"\n",
    ),
    ("share/dot/setup.sh", "export DOT_WORD=@P@/share/dot/word\n"),
    (
        "lib/python/dot_paths.py",
        "\"\"\"Of @P@.\"\"\"\nPATHS = {\n  'word': '@P@/share'  # It's joined.\n    '/dot',\n}\nTOP = f'@P@/{\"share\"}'\n'not joined'\n\
         assert PATHS['word'] == TOP + '/dot'\nWORD = '@P@' \\\n  '/share/dot/%s' % 'word'\n",
    ),
    (
        "bin/snake",
        "#!/usr/bin/python3 -B\nimport sys\nsys.path.insert(0, \"@P@/lib/python\")\nimport dot_paths\n\
         print(open(dot_paths.WORD).read(), end='')\n",
    ),
    ("bin/interpreter", "#!/bin/sh\necho \"$1 $(tail -n 1 \"$2\") $3\"\n"),
    ("bin/interpreted", "#!@P@/bin/interpreter -x\ntext\n"),
    ("bin/literal", "#!/bin/sh\ncat <<'END'\n@P@/lib\nEND\n"),
];

const COMPILE: &str = r#"
chmod +x bin/*
echo 'int dot(void) { return 3; }' | cc -x c - -shared -fPIC -Wl,-soname,libdot.so -o lib/libdot.so
echo 'int dot(void); int main(void) { return dot() - 3; }' | cc -x c - -Llib -ldot -Wl,-rpath,"$1/lib" -o bin/program
ln -s "$1/share/dot/word" share/absolute
mkdir -p share/deep/pkgconfig; ln -s ../../../lib/pkgconfig/dot.pc share/deep/pkgconfig/linked.pc
"#;

const USE: &str = r#"
export PATH=/usr/bin:/bin PKG_CONFIG_PATH="$1/lib/pkgconfig:$1/share/deep/pkgconfig"
printf '#include <dot.h>\nint main(void) { return dot() - 3; }\n' >main.c
for name in dot linked; do eval "cc main.c $(pkg-config --cflags --libs $name)"; ./a.out; done
pkg-config --variable=other dot
echo 'cmake_minimum_required(VERSION 3.16)
    project(user C)
    find_package(dot REQUIRED)
    dot_word()
    add_executable(user main.c)
    target_link_libraries(user dot)' >CMakeLists.txt
cmake -B build -DCMAKE_C_COMPILER_WORKS=1 -DCMAKE_PREFIX_PATH="$1" | grep word:
cmake --build build >&2; build/user
ln -s "$1/bin/quotes" mine; ./mine | uniq -c | tr -d ' '
bash -euc '. "$0/share/dot/setup.sh"; cat "$DOT_WORD"' "$1"
"$1/bin/snake"; "$1/bin/interpreted" 'an argument'; "$1/bin/program"; cat "$1/share/absolute"
"#;

fn assert_works(prefix: &Path) {
    let expected = format!("{PREFIX}0/lib\n-- word: found\n6found\nfound\nfound\n-x text an argument\nfound");
    sh(USE).arg(prefix).current_dir(scratch().path()).run().ok().prints(&expected);
}

#[test]
fn files_that_name_the_prefix_follow_a_tarball_and_a_wheel_but_stay_in_a_deb() {
    require!("cc", "cmake", "make", "pkg-config", "dpkg-deb");
    if !python::is_available() {
        return;
    }
    let workspace = Workspace::with_matrix(&["gfx942"], &["debian12"]);
    let built = workspace.prebuilt("dot", &[]).path("recipes/dot");
    for (path, text) in FILES {
        workspace.file(built.join(path), text.replace("@P@", PREFIX));
    }
    sh(COMPILE).arg(PREFIX).current_dir(&built).run().ok();
    let kept = |file: &str| format!("dot: `{file}` keeps {PREFIX} in tarballs and wheels");
    let run = workspace.build(&[]).says(&kept("share/dot/settings.ini")).says(&kept("bin/literal"));
    run.never_says("README").never_says("dot.pc` keeps").never_says("bin/quotes").never_says("bin/program");

    let folder = scratch();
    let unpack =
        r#"mkdir first; tar -xf "$1" -C first; mkdir 'my software'; mv first 'my software/dot'; dpkg-deb -x "$2" deb"#;
    let packages = [workspace.published("stable/tarball", "*.tar.gz"), workspace.published("stable", "*dot7.14_*.deb")];
    sh(unpack).args(packages).current_dir(folder.path()).run().ok();
    assert_works(&folder.path().join("my software/dot"));
    tree::assert_matches(&folder.path().join(format!("deb{PREFIX}")), &tree::listing(&built));

    let venv = Venv::new(Installer::Pip);
    venv.install(&format!("file://{}/stable", workspace.out().display()), &["amdrocm-dot"]).ok();
    assert_works(&venv.prefix("amdrocm_sdk"));

    // The changed files are made again, with the same bytes.
    workspace.run(["cache", "prune", "--max-size", "1G"]).ok();
    workspace.run(["verify", "--rebuild"]).ok();
}

#[test]
fn what_another_repository_puts_in_the_prefix_is_still_found_there() {
    require!("pkg-config");
    let workspace = Workspace::with_matrix(&["gfx942"], &["debian12"]);
    let flags = format!("Name: a\nDescription: a\nVersion: 1\nCflags: -I{PREFIX}/include/a -I{PREFIX}/include/hip\n");
    workspace.prebuilt("addon", &[("lib/pkgconfig/a.pc", &flags), ("include/a/a.h", "")]);
    workspace.append("recipes/addon.toml", "[package]\nexternal = [\"hip-dev\"]").build(&[]).says("a.pc` keeps");
    let (folder, tarball) = (scratch(), workspace.published("stable/tarball", "*.tar.gz"));
    let ask = r#"tar -xf "$1"; PKG_CONFIG_PATH=lib/pkgconfig pkg-config --cflags a"#;
    let run = sh(ask).arg(tarball).current_dir(folder.path()).run().ok();
    run.prints(&format!("-Ilib/pkgconfig/../../include/a -I{PREFIX}/include/hip"));
}

#[test]
fn equal_tarballs_are_one_file_under_each_of_their_names() {
    let inodes = |repository: &Path, channel: &str| {
        let inode = |name: &&str| {
            repository.join(format!("{channel}/tarball/amdrocm-7.14.0-{name}.tar.gz")).metadata().unwrap().ino()
        };
        TARGETS.iter().chain(&["multiarch"]).map(inode).collect::<std::collections::BTreeSet<u64>>().len()
    };
    let workspace = Workspace::with_matrix(&TARGETS, &["debian12"]);
    workspace.replace("arch-matrix.toml", "modulefiles = false\n", "").matrix("[output]\nformats = [\"tarball\"]");
    workspace.prebuilt("notes", &[("share/notes.txt", "hello")]);
    workspace.append("recipes/notes.toml", "[module.env]\nNOTES = \"{{ prefix }}/share/notes.txt\"");
    workspace.build(&["--out", "at-once"]);
    assert_eq!(inodes(&workspace.path("at-once"), "stable"), 1);

    workspace.build(&["--gfx", "gfx942"]);
    workspace.build(&[]);
    assert_eq!(inodes(&workspace.out(), "stable"), 1);
    let tarball = workspace.published("stable/tarball", "*gfx90a.tar.gz");
    fs_err::remove_file(&tarball).unwrap();
    workspace.build(&[]);
    assert_eq!(inodes(&workspace.out(), "stable"), 1);
    workspace.run(["verify", "--rebuild"]).ok();

    let source = r#"tar -xf "$1"; ROCKPKG_GFX=gfx90a; . ./env.sh; cat "$NOTES""#;
    sh(source).arg(tarball).current_dir(scratch().path()).run().ok().prints("hello");
}
