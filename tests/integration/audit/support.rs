//! Files that several groups of tests compile or assemble.

use std::path::Path;

use serde_json::json;

use crate::harness::{Workspace, compile, scratch, write};

pub const USER: &str = "int helper(void); int use(void) { return helper(); }";

/// A library with this soname that defines `helper`.
pub fn helper(output: &Path, soname: &str, flags: &[&str]) {
    let soname = format!("-Wl,-soname,{soname}");
    compile::c(output, "int helper(void) { return 0; }", &[&["-shared", "-nostdlib", &soname], flags].concat());
}

/// Ships `lib/libuser.so`, which is linked against a library.
pub fn ship_user_of(workspace: &Workspace, library: &Path) {
    let flags = ["-shared", "-nostdlib", "-Wl,-rpath,$ORIGIN", library.to_str().unwrap()];
    compile::c(&workspace.path("recipes/demo/lib/libuser.so"), USER, &flags);
}

/// A library with these symbol versions, each of which has a function named like it, with `_` for `.`.
pub fn versioned(output: &Path, soname: &str, versions: &[&str]) {
    let (folder, each) = (scratch(), || versions.iter().map(|version| (version, version.replace('.', "_"))));
    let script = folder.path().join("versions");
    write(&script, each().map(|(version, name)| format!("{version} {{ f_{name}; }};\n")).collect::<String>());
    let source: String = each().map(|(_, name)| format!("void f_{name}(void) {{}}\n")).collect();
    let mut flags = vec!["-shared".into(), "-nostdlib".into(), format!("-Wl,-soname,{soname}")];
    flags.extend((!versions.is_empty()).then(|| format!("-Wl,--version-script={}", script.display())));
    compile::c(output, &source, &flags.iter().map(String::as_str).collect::<Vec<_>>());
}

/// Ships `lib/libuser.so`, which needs these libraries and symbol versions and no others. Linking against
/// stand-ins gives the same needs on any host.
pub fn ship_needs(workspace: &Workspace, needs: &[(&str, &[&str])]) {
    let (folder, mut source) = (scratch(), String::new());
    let mut flags = ["-shared", "-nostdlib", "-Wl,--no-as-needed,-rpath,$ORIGIN"].map(String::from).to_vec();
    for (soname, versions) in needs {
        versioned(&folder.path().join(soname), soname, versions);
        flags.push(folder.path().join(soname).display().to_string());
        for name in versions.iter().map(|version| version.replace('.', "_")) {
            source += &format!("void f_{name}(void); void use_{name}(void) {{ f_{name}(); }}\n");
        }
    }
    let flags: Vec<&str> = flags.iter().map(String::as_str).collect();
    compile::c(&workspace.path("recipes/demo/lib/libuser.so"), &source, &flags);
}

/// An uncompressed kpack archive with a code object for `held`, whose table says that it is for `listed`.
pub fn kpack(listed: &str, held: &str) -> Vec<u8> {
    let folder = scratch();
    compile::code_object(&folder.path().join("k"), held);
    let code = fs_err::read(folder.path().join("k")).unwrap();
    let table = json!({
        "format_version": 1,
        "group_name": "lib",
        "gfx_arch_family": listed,
        "gfx_arches": [listed],
        "toc": { "lib/libdemo.so#0": { held: { "type": "hsaco", "ordinal": 0, "original_size": code.len() } } },
        "compression_scheme": "none",
        "blobs": [{ "offset": 64, "size": code.len() }],
    });
    let offset = (64 + code.len() as u64).to_le_bytes();
    [&b"KPAK\x01\0\0\0"[..], &offset, &[0; 48], &code, &rmp_serde::to_vec(&table).unwrap()].concat()
}
