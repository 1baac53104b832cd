//! What was a link acts as one in a wheel. The same commands run in the built tree, whose links are real, and in the wheel.

use std::path::Path;

use super::python::{self, Installer, Venv, stable, wheels_only};
use crate::harness::{Execute, Run, TARGETS, compile, require, scratch, sh};

/// A library, a program and data of 1 MiB each, which do not compress, under many names.
const TREE: &str = r#"
mkdir -p bin lib/llvm/bin lib/llvm/lib libexec/kit share/kit
head -c 1048576 /dev/urandom >share/kit/data.bin
bulk='__asm__(".section .rodata; .incbin \"share/kit/data.bin\"; .text");'
echo 'KIT_1 { global: *; };' >"$1/versions"
echo "$bulk int calls; int count(void) { return ++calls; }" | cc -x c - -shared -fPIC -o lib/llvm/lib/libcount.so.1.0 \
    -Wl,-soname,libcount.so.1,--version-script,"$1/versions"
echo 'int hidden(void) { return 7; } int getpid(void) { return 1; }' | cc -x c - -shared -fPIC -o lib/llvm/lib/libhidden.so
ln -s libcount.so.1.0 lib/llvm/lib/libcount.so.1
ln -s llvm/lib/libcount.so.1 lib/libcount.so.1
ln -s libcount.so.1 lib/libcount.so
ln -s llvm/lib/libhidden.so lib/libplugin.so
cc -x c - -o lib/llvm/bin/tool -Llib/llvm/lib -l:libcount.so.1 -lhidden -Wl,--enable-new-dtags,-rpath,'$ORIGIN/../lib' <<END
#include <stdio.h>
#include <string.h>
$bulk
int count(void), hidden(void);
int main(int argc, char **argv) {
    printf("%s <%s> %d %d\n", strrchr(argv[0], '/') + 1, argv[1], count(), hidden());
    return argc > 2 ? 42 : 0;
}
END
ln -s ../lib/llvm/bin/tool bin/tool
ln -s tool bin/tool++
ln -s lib/llvm llvm
ln -s data.bin share/kit/alias.bin
ln -s kit share/other
ln share/kit/data.bin share/hard.bin
ln lib/llvm/bin/tool lib/llvm/bin/hard
echo beside >libexec/kit/note
printf '#!/bin/sh\necho "${0##*/}" "$(cat "$(dirname "$(readlink -f "$0")")/note")"\n' >libexec/kit/script
printf '#!/usr/bin/env python3\nimport helper\n' >libexec/kit/main
echo 'print("helped")' >libexec/kit/helper.py
printf '#!/bin/sh\ncd "${0%%/*}/../share"; cmp kit/data.bin other/alias.bin && cmp kit/data.bin hard.bin && echo same\n' >bin/compare
chmod +x libexec/kit/script libexec/kit/main bin/compare
ln -s ../libexec/kit/script bin/renamed
ln -s ../libexec/kit/main bin/main
"#;

const PROGRAMS_AND_LIBRARIES: &str = r#"
export PYTHONDONTWRITEBYTECODE=1 PATH=/usr/bin:/bin
"$1/bin/tool" 'a  b'; "$1/bin/tool++" ''; "$1/llvm/bin/tool" c d || echo $?
ln -s "$1/bin/tool" mine; ./mine e; "$1/lib/llvm/bin/hard" h
"$1/bin/renamed"; "$1/bin/main"
for linker in bfd gold; do
    echo 'int printf(const char *, ...), count(void), hidden(void); extern int calls;
        int main(void) { count(); printf("%d %d\\n", calls, hidden()); }' |
        cc -x c - -fuse-ld=$linker -L"$1/lib" -lcount -lplugin -Wl,-rpath,"$1/lib"
    ./a.out
done
readelf -d a.out | grep -o 'libcount[^]]*'
python3 -c 'import ctypes, sys
print([ctypes.CDLL(sys.argv[1] + name).count() for name in sys.argv[2:]])' "$1" \
    /lib/libcount.so /lib/libcount.so.1 /lib/llvm/lib/libcount.so.1.0 /llvm/lib/libcount.so.1
"#;

/// The library replaces `getpid`.
const PRELOAD: &str = r#"LD_PRELOAD=$1/lib/libplugin.so python3 -c 'import os; print(os.getpid())'"#;

const EXPECTED: &str = "tool <a  b> 1 7\ntool++ <> 1 7\ntool <c> 1 7\n42\nmine <e> 1 7\nhard <h> 1 7\nrenamed beside\nhelped\n1 7\n1 7\nlibcount.so.1\n[1, 2, 3, 4]";

fn within(prefix: &Path, script: &str) -> Run {
    sh(script).arg(prefix).current_dir(scratch().path()).run().ok()
}

#[test]
fn a_link_acts_as_one_and_takes_no_space() {
    require!("cc", "ld.gold", "readelf", "unshare", "root");
    if !python::is_available() {
        return;
    }
    let workspace = wheels_only();
    let stable = stable(&workspace);
    let tree = workspace.prebuilt("kit", &[]).path("recipes/kit");
    sh(TREE).arg(workspace.root()).current_dir(&tree).run().ok();
    within(&tree, PROGRAMS_AND_LIBRARIES).prints(EXPECTED);
    workspace.build(&[]);
    let size = workspace.published("stable/whl", "amdrocm_kit-*.whl").metadata().unwrap().len();
    assert!(size < (3 << 20) + (100 << 10), "the wheel has {size} bytes");
    // An older glibc gets another kind of stub.
    workspace.replace("arch-matrix.toml", "2.36", "2.31").append("recipes/kit.toml", "[audit]\nallow = [\"glibc\"]");
    workspace.build(&["--out", "older"]);
    let older = stable.replace("repo-out", "older");

    for (installer, stable) in [(Installer::Pip, stable), (Installer::Uv, older)] {
        let venv = Venv::new(installer);
        let empty = venv.listing();
        venv.install(&stable, &["amdrocm-kit"]).ok();
        // No Python has imported the module yet.
        let found = venv.python("import importlib.util as u; print(u.find_spec('amdrocm_sdk').origin)").run().ok();
        let prefix = Path::new(found.stdout.trim()).with_file_name("prefix");
        within(&prefix, PROGRAMS_AND_LIBRARIES).prints(EXPECTED);
        if matches!(installer, Installer::Pip) {
            within(&prefix, PRELOAD).prints("1");
        }

        let read_only = r#"mount --bind -o ro "$1" "$1"; export XDG_CACHE_HOME=$PWD; "$2"; "$3" f; "$2""#;
        let mut unshare = std::process::Command::new("unshare");
        unshare.args(["--mount", "sh", "-ec", read_only, "sh"]).arg(prefix.parent().unwrap());
        unshare.args(["compare", "tool++"].map(|name| venv.program(name).get_program().to_owned()));
        unshare.current_dir(scratch().path()).run().ok().prints("same\ntool++ <f> 1 7\nsame");

        venv.program("compare").run().ok().prints("same");
        venv.program("tool++").arg("g").run().ok().prints("tool++ <g> 1 7");
        assert_eq!(venv.prefix("amdrocm_sdk"), prefix);
        let size: u64 = within(&prefix, r#"du -sb "$1" | cut -f 1"#).stdout.trim().parse().unwrap();
        assert!(size < (3 << 20) + (300 << 10), "the prefix has {size} bytes");
        venv.uninstall(&["amdrocm-kit", "amdrocm"]);
        venv.assert_is(&empty);
    }
}

#[test]
fn a_targets_library_has_its_usual_path_while_any_target_is_installed() {
    require!("clang", "cc");
    if !python::is_available() {
        return;
    }
    let workspace = wheels_only();
    let stable = stable(&workspace);
    for target in TARGETS {
        let library = workspace.path(format!("recipes/gpu/{target}.so"));
        compile::hip_library(&library, &[target], &["-Wl,-soname,libgpu.so.1"]);
    }
    let install = r#"lib=$DESTDIR$PREFIX/lib; install -D $GFX.so "$lib/libgpu.so.1.0"
        ln -s libgpu.so.1.0 "$lib/libgpu.so.1"; ln -s libgpu.so.1 "$lib/libgpu.so""#;
    workspace.local_recipe("gpu", &format!("system = \"script\"\nper-target = true\nrun = '''{install}'''")).build(&[]);

    let link = r#"echo 'const char *built_for(void); int puts(const char *); int main(void) { puts(built_for()); }' |
        cc -x c - -L"$1/lib" -lgpu -Wl,-rpath,"$1/lib"; ./a.out"#;
    for installer in [Installer::Pip, Installer::Uv] {
        let venv = Venv::new(installer);
        let empty = venv.listing();
        venv.install(&stable, &["amdrocm-gpu-gfx90a", "amdrocm-gpu-gfx942"]).ok();
        let first = within(&venv.prefix("amdrocm_sdk"), link).stdout.trim().to_owned();
        let other = TARGETS.into_iter().find(|target| *target != first).unwrap();
        venv.uninstall(&[&format!("amdrocm-gpu-{first}")]);
        within(&venv.prefix("amdrocm_sdk"), link).prints(other);
        venv.uninstall(&venv.names().iter().map(String::as_str).collect::<Vec<_>>());
        venv.assert_is(&empty);
    }
}
