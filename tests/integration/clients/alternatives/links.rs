//! The link at the usual path of a file that each target has its own of.

use crate::harness::{
    Client, Manager, PREFIX, TARGETS, Workspace, compile, require, shared, tree, with_each_format, with_each_manager,
};

with_each_manager!(the_link_follows_the_first_target_through_upgrades_and_removals,);
with_each_format!(the_link_goes_to_the_gpu_in_the_machine, a_file_may_stop_and_start_being_per_target);

const PROGRAM: &str = "#include <stdio.h>\nconst char *built_for(void);\nint main(void) { puts(built_for()); }";

/// `lib/libk.so.1` is a link to `lib/{{ file }}`, which is `{{ library }}`.
const BUILD: &str = r#"system = "script"
per-target = true
run = '''
install -D which-target "$DESTDIR$PREFIX/bin/which-target"
install -D -m 644 "$GFX.hsaco" "$DESTDIR$PREFIX/share/$GFX.hsaco"
install -D "{{ library }}.so" "$DESTDIR$PREFIX/lib/{{ file }}"
ln -s "{{ file }}" "$DESTDIR$PREFIX/lib/libk.so.1"
'''"#;

fn workspace() -> Workspace {
    let binaries = shared("alternatives", |folder| {
        for target in TARGETS {
            compile::hip_library(&folder.join(format!("{target}.so")), &[target], &["-Wl,-soname,libk.so.1"]);
            compile::code_object(&folder.join(format!("{target}.hsaco")), target);
        }
        let plain = folder.join("plain.so");
        compile::c(&plain, r#"const char *built_for(void) { return "plain"; }"#, &["-shared", "-Wl,-soname,libk.so.1"]);
        let flags = [plain.to_str().unwrap(), "-Wl,--enable-new-dtags,-rpath,$ORIGIN/../lib"];
        compile::c(&folder.join("which-target"), PROGRAM, &flags);
    });
    let workspace = Workspace::new();
    tree::copy(&binaries, &workspace.path("recipes/k"));
    workspace.matrix("[output]\nformats = [\"deb\", \"rpm\"]");
    workspace
}

fn publish(workspace: &Workspace, manager: Manager, release: &str, file: &str, library: &str) {
    workspace.local_recipe("k", &BUILD.replace("{{ file }}", file).replace("{{ library }}", library));
    workspace.build(&["--distro", manager.distro(), "--release", release]);
}

#[track_caller]
fn assert_loads(client: &Client, by_default: &str, on_request: &[&str]) {
    let program = format!("{PREFIX}/bin/which-target");
    client.run(&[&program]).ok().prints(by_default);
    for target in on_request {
        client.run(&["env", &format!("LD_LIBRARY_PATH={PREFIX}/targets/{target}/lib"), &program]).ok().prints(target);
    }
    client.run(&["find", PREFIX, "/etc/alternatives", "-xtype", "l", "-path", "*rocm*"]).ok().prints("");
}

fn the_link_follows_the_first_target_through_upgrades_and_removals(manager: Manager) {
    require!("clang", &manager.alternatives());
    let workspace = workspace();
    publish(&workspace, manager, "1", "libk.so.1.0", "$GFX");
    let client = Client::new(manager).with(&workspace.out(), "stable");
    client.install(&["amdrocm-k7.14-gfx90a"]).ok();
    client.install(&["amdrocm-k7.14-gfx942"]).ok();
    assert_loads(&client, "gfx90a", &TARGETS);

    for (release, file) in [("2", "libk.so.1.0"), ("3", "it's here/libk.so.1.1"), ("4", "libk.so.1.2")] {
        publish(&workspace, manager, release, file, "$GFX");
        client.upgrade().ok().never_says("scriptlet failed");
        assert_eq!(client.installed("amdrocm")["amdrocm-k7.14-gfx90a"], format!("7.14.0-{release}"));
        assert_loads(&client, "gfx90a", &TARGETS);
    }
    client.run(&["ls", &format!("{PREFIX}/lib")]).prints("libk.so.1\nlibk.so.1.2");

    client.remove(&["amdrocm-k7.14-gfx90a"]).ok();
    assert_loads(&client, "gfx942", &[]);
    client.install(&["amdrocm-k7.14-gfx90a"]).ok();
    assert_loads(&client, "gfx942", &["gfx90a"]);
    client.remove(&["amdrocm-k7.14-gfx90a", "amdrocm-k7.14-gfx942"]).ok();
    client.assert_clean();
}

fn the_link_goes_to_the_gpu_in_the_machine(manager: Manager) {
    require!("clang", &manager.alternatives());
    let workspace = workspace();
    publish(&workspace, manager, "1", "libk.so.1.0", "$GFX");
    let client = Client::new(manager).with(&workspace.out(), "stable");
    // What the driver would say of a CPU and an MI300. Inside the client, /sys is an ordinary folder.
    client.write("/sys/class/kfd/kfd/topology/nodes/0/properties", "simd_count 0\ngfx_target_version 0\n");
    client.write("/sys/class/kfd/kfd/topology/nodes/1/properties", "simd_count 1216\ngfx_target_version 90402\n");
    client.install(&["amdrocm-k7.14-gfx90a"]).ok();
    assert_loads(&client, "gfx90a", &[]);
    client.install(&["amdrocm-k7.14-gfx942"]).ok();
    assert_loads(&client, "gfx942", &TARGETS);
}

fn a_file_may_stop_and_start_being_per_target(manager: Manager) {
    require!("clang", &manager.alternatives());
    let workspace = workspace();
    publish(&workspace, manager, "1", "libk.so.1.0", "$GFX");
    let client = Client::new(manager).with(&workspace.out(), "stable");
    client.install(&["amdrocm-k7.14-gfx942"]).ok();

    publish(&workspace, manager, "2", "libk.so.1.0", "plain");
    client.upgrade().ok();
    assert_loads(&client, "plain", &[]);

    publish(&workspace, manager, "3", "libk.so.1.0", "$GFX");
    client.upgrade().ok();
    assert_loads(&client, "gfx942", &["gfx942"]);
    client.remove(&["amdrocm-k7.14-gfx942"]).ok();
    client.assert_clean();
}
