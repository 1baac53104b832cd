//! What a dev package holds, and what it pulls in.

use super::workspace_for;
use crate::harness::{Client, Execute, Manager, PREFIX, Workspace, require, sh, with_each_format};

with_each_format!(a_dev_package_pulls_in_those_that_its_files_use);

fn a_dev_package_pulls_in_those_that_its_files_use(manager: Manager) {
    require!("cc");
    let workspace = workspace_for(manager);
    let needs: [(&str, &[(&str, &str)]); 7] = [
        ("header", &[("include/header/api.h", "#define API 1\n")]),
        (
            "nested",
            &[("include/nested-1/nested.h", ""), ("lib/pkgconfig/nested.pc", "Cflags: -I${includedir}/nested-1")],
        ),
        ("module", &[("lib/pkgconfig/module.pc", "")]),
        ("config", &[("lib/cmake/Config/config-config.cmake", "")]),
        ("libtool", &[("lib/libtool.la", "")]),
        ("shadowed", &[("include/local.h", "")]),
        ("unused", &[("include/unused/stdio.h", "")]),
    ];
    for (name, files) in needs {
        workspace.prebuilt(name, files).append(&format!("recipes/{name}.toml"), "[package.dev]");
    }
    for (path, text) in [
        (
            "include/top/top.h",
            "#include <stdio.h>\n #  include <header/api.h>\n#include \"local.h\"\n#include <nested.h>\n",
        ),
        ("include/top/local.h", "// #include <unused/stdio.h>\n"),
        ("lib/pkgconfig/top.pc", "Description: not unused\nRequires.private: zlib, module>=1.0\n"),
        ("lib/cmake/Top/TopConfig.cmake", "find_dependency(Config 1.0)\n"),
        ("lib/libtop.la", "dependency_libs=' -lm /opt/rocm/core-7.14/lib/libtool.la'\n"),
    ] {
        workspace.file(format!("recipes/top/{path}"), text);
    }
    let build =
        format!("system = 'script'\nneeds = {:?}\nrun = 'cp -r . $DESTDIR$PREFIX'", needs.map(|(name, _)| name));
    workspace.local_recipe("top", &format!("{build}\n[package.dev]")).build(&[]);

    let client = Client::new(manager).with(&workspace.out(), "stable");
    let dev = if manager == Manager::Apt { "-dev7.14" } else { "-devel7.14" };
    client.install(&[&format!("amdrocm-top{dev}")]).ok();
    let installed = client.installed("amdrocm");
    let recipes: Vec<&str> = installed.keys().filter_map(|name| name[8..].strip_suffix(dev)).collect();
    assert_eq!(recipes, ["config", "header", "libtool", "module", "nested", "top"]);
    client.sh(&format!("cd {PREFIX}/include; cc -fsyntax-only -I. -Inested-1 top/top.h")).ok();
}

#[test]
fn libtool_archives_and_linker_names_go_to_dev_but_what_is_loaded_by_them_stays() {
    require!("cc", "dpkg-deb");
    let workspace = Workspace::with_matrix(&["gfx942"], &["debian12"]);
    workspace.matrix("[output]\nformats = [\"deb\"]").prebuilt("x", &[]);
    let libraries = r#"
        mkdir -p lib/plugins; cd lib
        library() { cc -shared -xc /dev/null -o "$1" ${2:+-Wl,-soname,$2}; }
        library libx.so.1.0 libx.so.1; ln -s libx.so.1.0 libx.so.1; ln -s libx.so.1.0 libx.so; : >libx.la
        library libbare.so libbare.so
        library libself.so.1 libself.so; ln -s libself.so.1 libself.so
        library libnameless.so.1; ln -s libnameless.so.1 libnameless.so
        library libvia.so.1.0 libvia.so.1; ln -s libvia.so.1.0 libvia.so; ln -s libvia.so libvia.so.1
        library libkept.so.1 libkept.so.1; ln -s libkept.so.1 libkept.so
        cd plugins; library libp.so.0 libp.so.0; ln -s libp.so.0 libp.so; : >libp.la"#;
    sh(libraries).current_dir(workspace.path("recipes/x")).run().ok();
    let listed = |pattern: &str| {
        let script = r#"dpkg-deb --fsys-tarfile "$1" | tar t | grep -E '\.(so|la)$' | sed 's,.*/,,' | xargs"#;
        sh(script).arg(workspace.published("stable", pattern)).run().ok()
    };
    workspace.build(&[]);
    listed("amdrocm-x7.14_*-1_*").says("libx.la libx.so");

    workspace.append("recipes/x.toml", "[package.dev]\n[package.host]\nfiles = 'lib/libkept.so'");
    workspace.build(&["--release", "2"]);
    listed("amdrocm-x-dev7.14_*").prints("libx.la libx.so");
    listed("amdrocm-x7.14_*-2_*").prints("libbare.so libkept.so libnameless.so libself.so libvia.so libp.la libp.so");
}
