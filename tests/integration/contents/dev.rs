//! What a dev package holds, and what it pulls in.

use super::{dev_package, workspace_for};
use crate::harness::{Client, Execute, Manager, PREFIX, require, sh, with_each_format};

with_each_format!(a_dev_package_pulls_in_those_that_its_files_use, what_only_a_linker_reads_goes_to_dev);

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

/// What libtool installs, and the `.so` names that something loads.
const LIBRARIES: &str = r#"
mkdir -p lib/plugins; cd lib
echo 'int x(void) { return 0; }' | cc -c -fPIC -xc - -o ../x.o
library() { cc -shared -nostdlib ../x.o -o "$1" ${2:+-Wl,-soname,$2}; }
library libx.so.1.0 libx.so.1; ln -s libx.so.1.0 libx.so.1; ln -s libx.so.1.0 libx.so; : >libx.la
library libbare.so libbare.so
library libself.so.1 libself.so; ln -s libself.so.1 libself.so
library libnameless.so.1; ln -s libnameless.so.1 libnameless.so
library libvia.so.1.0 libvia.so.1; ln -s libvia.so.1.0 libvia.so; ln -s libvia.so libvia.so.1
library libkept.so.1 libkept.so.1; ln -s libkept.so.1 libkept.so
library plugins/libp.so.0 libp.so.0; ln -s libp.so.0 plugins/libp.so; : >plugins/libp.la
rm ../x.o"#;

fn what_only_a_linker_reads_goes_to_dev(manager: Manager) {
    require!("cc");
    let workspace = workspace_for(manager);
    workspace.prebuilt("x", &[]).append("recipes/x.toml", "[package.dev]\n[package.host]\nfiles = 'lib/libkept.so'");
    sh(LIBRARIES).current_dir(workspace.path("recipes/x")).run().ok();
    workspace.build(&[]);

    let client = Client::new(manager).with(&workspace.out(), "stable");
    client.install(&["amdrocm-x7.14"]).ok();
    let listed = client.sh(&format!("cd {PREFIX}/lib; echo *.so *.la plugins/*.so plugins/*.la"));
    listed.prints("libbare.so libkept.so libnameless.so libself.so libvia.so *.la plugins/libp.so plugins/libp.la");
    client.install(&[&dev_package(manager, "x")]).ok();
    client.write("/root/main.c", "int x(void);\nint main(void) { return x(); }\n");
    client.sh(&format!("cd {PREFIX}/lib; test -f libx.la; cc /root/main.c -L. -lx -Wl,-rpath,$PWD -o /root/main")).ok();
    client.manage(&["remove", &dev_package(manager, "x")]).ok();
    client.sh(&format!("test ! -e {PREFIX}/lib/libx.so; /root/main")).ok();
}

#[test]
fn a_host_package_is_the_same_when_its_recipe_skips_the_selected_target() {
    let workspace = workspace_for(Manager::Apt);
    workspace.per_target("fft").replace("recipes/fft.toml", "per-target", "skip-targets = 'gfx942'\nper-target");
    workspace.prebuilt("tool", &[("a", "")]).append("recipes/tool.toml", "[package]\ndepends = 'fft'");
    workspace.build(&["--gfx", "gfx942"]);
    workspace.published("stable", "amdrocm-fft-host7.14_*");
    workspace.build(&["--gfx", "gfx90a"]);
    workspace.run(["verify"]).ok();
}
