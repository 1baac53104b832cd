//! Dependencies that follow from the ELF files, and that no recipe declares.

use crate::harness::{Client, Manager, PREFIX, TARGETS, Workspace, compile, require, with_each_manager};

with_each_manager!(the_libraries_that_a_file_loads_are_installed_with_it, a_library_of_the_distro_is_required);

const BESIDE_IT: &str = "-Wl,--no-as-needed,--enable-new-dtags,-rpath,$ORIGIN/../lib";
const PER_TARGET: &str = r#"system = "script"
per-target = true
run = 'install -D "$GFX.so" "$DESTDIR$PREFIX/lib/lib{{ name }}.so.1"'"#;

/// `solver` loads `sparse`, and both load `base`. The first two have other GPU code for each target.
fn the_libraries_that_a_file_loads_are_installed_with_it(manager: Manager) {
    require!("clang");
    let workspace = Workspace::new();
    let path = |relative: &str| workspace.path("recipes").join(relative).display().to_string();
    let base = path("base/lib/libbase.so.1");
    compile::c(base.as_ref(), "int base(void) { return 1; }", &["-shared", "-Wl,-soname,libbase.so.1"]);
    for target in TARGETS {
        let [sparse, solver] = ["sparse", "solver"].map(|name| path(&format!("{name}/{target}.so")));
        compile::hip_library(sparse.as_ref(), &[target], &["-Wl,-soname,libsparse.so.1", BESIDE_IT, &base]);
        compile::hip_library(solver.as_ref(), &[target], &["-Wl,-soname,libsolver.so.1", BESIDE_IT, &base, &sparse]);
    }
    for name in ["sparse", "solver"] {
        workspace.local_recipe(name, &PER_TARGET.replace("{{ name }}", name));
    }
    workspace.prebuilt("base", &[]).build(&["--distro", manager.distro()]);

    let client = Client::new(manager).with(&workspace.out(), "stable");
    client.install(&["amdrocm-solver7.14-gfx942"]).ok();
    let installed = client.installed("amdrocm");
    assert!(!installed.keys().any(|name| name.contains("gfx90a")), "{installed:#?}");
    client.install(&["amdrocm-solver7.14-gfx90a"]).ok();
    for target in TARGETS {
        let libraries = client.sh(&format!(
            "ldd {PREFIX}/targets/{target}/lib/libsolver.so.1 | awk '/libsparse|libbase/ {{ print $3 }}' | xargs realpath"
        ));
        libraries.ok().prints(&format!("{PREFIX}/lib/libbase.so.1\n{PREFIX}/targets/{target}/lib/libsparse.so.1"));
    }
    client.remove(&["amdrocm-solver7.14-gfx942", "amdrocm-solver7.14-gfx90a"]).ok();
    client.assert_clean();
}

fn a_library_of_the_distro_is_required(manager: Manager) {
    require!("clang");
    let workspace = Workspace::new();
    let absent = workspace.path("libabsent.so.3");
    compile::c(&absent, "int absent(void) { return 0; }", &["-shared", "-Wl,-soname,libabsent.so.3"]);
    let source = "int absent(void); int main(void) { return absent(); }";
    compile::c(&workspace.path("recipes/tool/bin/tool"), source, &[absent.to_str().unwrap()]);
    workspace.matrix("[libraries]\n\"libabsent.so.3\" = \"libabsent3\"").prebuilt("tool", &[]);
    workspace.build(&["--distro", manager.distro()]);

    let client = Client::new(manager).with(&workspace.out(), "stable");
    let refusal = client.install(&["amdrocm-tool7.14"]).fails();
    if manager == Manager::Apt {
        refusal.says("libabsent3");
        client.run(&["apt-cache", "show", "amdrocm-tool7.14"]).says("libc6 (>= 2.34)");
    } else {
        refusal.says("libabsent.so.3()(64bit)");
        client.provide(&["libabsent.so.3()(64bit)"]);
        client.install(&["amdrocm-tool7.14"]).ok();
        client.run(&["rpm", "-q", "--requires", "amdrocm-tool7.14"]).says("libc.so.6(GLIBC_2.34)(64bit)");
    }
}
