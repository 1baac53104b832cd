//! One workspace with `debug = true`, built once, and ways to look at its packages.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::harness::compile::HIP_SOURCE;
use crate::harness::{Execute, Repo, Workspace, available, scratch, sh, shared, tree};

/// What gdb lists for each function. The first two lie in the source, and the third is generated.
pub const TOOL_LINE: &str = "int main(void) { return twice(generated()) - 42; }";
pub const PROBE_LINE: &str = "int main(void) { return 0; /* probe */ }";
pub const GENERATED_LINE: &str = "int generated(void) { return 21; }";
pub const SOLVER_LINE: &str = "const char *built_for() { return BUILT_FOR; }";

/// Compiled in a folder beside the source, so that the debug information has `..` in its paths.
const TOOL: &str = r#"system = "script"
run = '''
out=$DESTDIR$PREFIX
mkdir -p ../build "$out/bin"
cd ../build
echo 'int generated(void) { return 21; }' >generated.c
cc $CFLAGS $LDFLAGS ../src/tool.c generated.c -o "$out/bin/tool"
ln "$out/bin/tool" "$out/bin/tool-again"
'''"#;

/// A library with GPU code in it, a code object with debug information, a program that all targets share, and one
/// that each target has an equal copy of. `linked` has the first two as they were before rockpkg saw them.
const SOLVER: &str = r#"system = "script"
per-target = true
compiler = "clang"
run = '''
out=$DESTDIR$PREFIX
mkdir -p "$out/bin" "$out/lib" "$out/share"
hip="$GPU_COMPILER -x hip -nogpulib -nogpuinc -cuid=solver -O2 --offload-arch=$GFX -DBUILT_FOR=\"$GFX\""
$hip $HIPFLAGS $LDFLAGS -no-hip-rt -fPIC -shared solver.hip -o "$out/lib/libsolver.so"
$hip -g -fdebug-compilation-dir=. --cuda-device-only --no-gpu-bundle-output -c solver.hip -o "$out/lib/solver-$GFX.hsaco"
cc $CFLAGS $LDFLAGS probe.c -o "$out/bin/probe"
cc $CFLAGS $LDFLAGS -O1 probe.c -o "$out/bin/shared"
tar -C "$out/lib" --sort=name --mtime=@0 -cf - . | base64 >"$out/share/linked-$GFX"
'''

[package.target]
files = ["bin/probe"]"#;

pub fn can_be_built() -> bool {
    available(&["cc", "clang", "objcopy", "readelf", "dpkg-deb", "gdb"])
}

fn write_recipes(workspace: &Workspace) {
    workspace.matrix("[output]\nformats = [\"deb\", \"rpm\"]\ndebug = true");
    workspace.local_recipe("tool", TOOL).local_recipe("solver", SOLVER);
    workspace.file("recipes/tool/tool.c", format!("#include \"sub dir/twice.h\"\nint generated(void);\n{TOOL_LINE}\n"));
    workspace.file("recipes/tool/sub dir/twice.h", "static int twice(int x) { return 2 * x; }\n");
    workspace.file("recipes/tool/unused.c", "private");
    workspace.file("recipes/solver/solver.hip", HIP_SOURCE).file("recipes/solver/probe.c", format!("{PROBE_LINE}\n"));
}

/// The workspace, with 7.14.0-1 in `stable`. Tests must not change it.
pub fn built() -> PathBuf {
    shared("debug-packages", |folder| {
        let workspace = Workspace::new();
        write_recipes(&workspace);
        workspace.build(&[]).says("solver: debug information left in place, since GPU code is never stripped");
        tree::copy(workspace.root(), folder);
    })
}

pub fn copy_of(folder: &Path) -> Repo {
    let workspace = Workspace::empty();
    tree::copy(folder, workspace.root());
    Repo::of(workspace)
}

/// The files of the debs of this repository whose names match the glob, laid over each other.
pub fn unpacked(repository: &Path, pattern: &str) -> TempDir {
    let (folder, debs) = (scratch(), tree::find(&repository.join("stable/debian12"), &format!("{pattern}_*.deb")));
    assert!(!debs.is_empty(), "no deb is called {pattern}");
    sh(r#"for deb; do dpkg-deb -x "$deb" .; done"#).args(debs).current_dir(folder.path()).run().ok();
    folder
}

pub fn build_id(file: &Path) -> String {
    let id = sh(r#"readelf -n "$1" | sed -n 's/.*Build ID: //p'"#).arg(file).run().ok().stdout.trim().to_owned();
    assert_eq!(id.len(), 40, "{file:?}");
    id
}

pub fn has_debug_info(file: &Path) -> bool {
    sh(r#"readelf -SW "$1""#).arg(file).run().ok().mentions(".debug_info")
}
