//! `examples/therock-artifacts`, on a folder of TheRock's layout with small compiled files.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::building::support::{contents, names};
use crate::harness::{Client, Execute, Manager, PREFIX, Workspace, compile, require, sh, shared, tree, write};

const SELECTION: [&str; 4] = ["--gfx", "gfx90a,gfx942,gfx1030", "--distro", "debian12,rhel9"];

/// Starts an artifact with one stage folder, and returns that.
fn stage(artifacts: &Path, artifact: &str) -> PathBuf {
    let stage = format!("libs/{}/stage", artifact.split('_').next().unwrap());
    write(artifacts.join(artifact).join("artifact_manifest.txt"), format!("{stage}\n"));
    artifacts.join(artifact).join(stage)
}

/// The `.kpack` files hold plain code objects: only AMD's tools write the real format.
fn fill(artifacts: &Path) {
    for name in ["rocalution", "hiptensor"] {
        let lib = stage(artifacts, &format!("{name}_lib_generic")).join("lib");
        let soname = format!("lib{name}.so.1");
        compile::c(
            &lib.join(&soname),
            "int answer(void) { return 42; }",
            &["-shared", &format!("-Wl,-soname,{soname}")],
        );
        fs_err::os::unix::fs::symlink(soname, lib.join(format!("lib{name}.so"))).unwrap();
        write(
            stage(artifacts, &format!("{name}_dev_generic")).join(format!("include/{name}.h")),
            "int answer(void);\n",
        );
        write(stage(artifacts, &format!("{name}_test_generic")).join("bin/unwanted-test"), name);
    }
    for (name, suffix, target) in [
        ("rocalution", "gfx90a", "gfx90a"),
        ("rocalution", "gfx942", "gfx942"),
        ("rocalution", "gfx942:xnack+", "gfx942:xnack+"),
        ("rocalution", "gfx1030", "gfx1030"),
        ("rocalution", "gfx1201", "gfx1201"),
        ("hiptensor", "gfx90a", "gfx90a"),
        ("hiptensor", "gfx94X-dcgpu", "gfx942"),
    ] {
        let kpack = stage(artifacts, &format!("{name}_lib_{suffix}")).join(format!(".kpack/{name}_lib_{target}.kpack"));
        compile::code_object(&kpack, target);
    }
    for target in ["gfx90a", "gfx942"] {
        let folder = stage(artifacts, &format!("composable-kernel_dev_{target}"));
        compile::hip_library(&folder.join("operations.o"), &[target], &["-c"]);
        sh("mkdir lib; ar rcD lib/libdevice_operations.a operations.o; rm operations.o").current_dir(folder).run().ok();
    }
    for (name, program) in [("rocprofiler-compute", "rocprof-compute"), ("rocprofiler-systems", "rocprof-sys-run")] {
        let bin = stage(artifacts, &format!("{name}_run_generic")).join("bin");
        compile::c(&bin.join(program), "int main(void) { return 0; }", &[]);
    }
}

fn example() -> Workspace {
    let workspace = Workspace::empty();
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/therock-artifacts");
    tree::copy(&example.join("recipes"), &workspace.path("recipes"));
    workspace.file("arch-matrix.toml", fs_err::read(example.join("arch-matrix.toml")).unwrap());
    workspace.replace("arch-matrix.toml", "[product]", "[product]\nmodulefiles = false");
    tree::copy(&shared("therock-artifacts", fill), &workspace.path("artifacts"));
    workspace
}

#[test]
fn folders_and_archives_give_the_same_packages_with_each_targets_kernels() {
    require!("clang", "ar", "zstd", "xz");
    let (folders, archives) = (example(), example());
    folders.build(&SELECTION);
    let files = |package| names(&contents(&folders, package));
    assert_eq!(files("rocalution-host7.14"), ["lib/librocalution.so", "lib/librocalution.so.1"]);
    assert_eq!(files("rocalution-dev7.14"), ["include/rocalution.h"]);
    assert_eq!(files("rocalution7.14-gfx90a"), [".kpack/rocalution_lib_gfx90a.kpack"]);
    assert_eq!(
        files("rocalution7.14-gfx942"),
        [".kpack/rocalution_lib_gfx942.kpack", ".kpack/rocalution_lib_gfx942:xnack+.kpack"]
    );
    assert_eq!(files("hiptensor7.14-gfx942"), [".kpack/hiptensor_lib_gfx942.kpack"]);
    let depends = |package: &str| {
        let deb = folders.published("stable/debian12", &format!("amdrocm-{package}_*.deb"));
        Command::new("dpkg-deb").arg("-f").arg(deb).arg("Depends").run().ok()
    };
    depends("rocalution7.14-gfx942").stdout_has("amdrocm-sparse7.14-gfx942").stdout_has("amdrocm-runtime7.14");
    depends("hpc7.14-gfx942").stdout_has("amdrocm-hiptensor7.14-gfx942");
    depends("hpc7.14-gfx1030").prints("amdrocm-rocalution7.14-gfx1030 (= 7.14.0-1)");
    depends("core-sdk7.14-gfx942").stdout_has("amdrocm-profiler7.14").never_says("hpc");

    let pack = r#"for name in *; do
            case $name in rocalution*) file=$name.tar.zst ;; *) file=$name.tar.xz ;; esac
            tar -caf "./$file" -C "$name" .; sha256sum "$file" >"$file.sha256sum"; rm -r "$name"
        done"#;
    sh(pack).current_dir(archives.path("artifacts")).run().ok();
    archives.build(&SELECTION);
    let pool = "stable/debian12/pool";
    tree::assert_matches(&archives.out().join(pool), &tree::listing(&folders.out().join(pool)));

    tree::damage(&archives.path("artifacts/hiptensor_lib_gfx90a.tar.xz"));
    archives.command().arg("build").args(SELECTION).run().exits(2).says("does not match its .sha256sum file");
}

#[test]
fn a_target_whose_kernels_are_missing_from_the_artifacts_is_refused() {
    require!("clang", "ar");
    let workspace = example();
    fs_err::remove_dir_all(workspace.path("artifacts/hiptensor_lib_gfx90a")).unwrap();
    let build = |target| workspace.run(["build", "--gfx", target, "--distro", "debian12"]);
    build("gfx90a").exits(1).says("gpu-code").says("the build for gfx90a holds no GPU code");
    build("gfx908").exits(2).says("no artifact `composable-kernel` for generic or gfx908");
}

#[test]
fn dnf_installs_two_targets_of_the_sdk_once_amds_own_packages_are_there() {
    require!("clang", "ar", "root", "dnf", "rpmbuild");
    let workspace = example();
    workspace.build(&SELECTION);
    let client = Client::new(Manager::Dnf).with(&workspace.out(), "stable");
    let wanted = ["amdrocm-hpc-sdk7.14-gfx942", "amdrocm-hpc-sdk7.14-gfx90a"];
    client.install(&wanted).fails().says("nothing provides amdrocm-");
    let per_target =
        ["blas", "sparse", "rand"].map(|name| ["gfx90a", "gfx942"].map(|gfx| format!("amdrocm-{name}7.14-{gfx}")));
    let amds = per_target.iter().flatten().map(String::as_str).chain(["amdrocm-runtime7.14", "amdrocm-llvm7.14"]);
    client.provide(&amds.collect::<Vec<_>>());
    client.install(&wanted).ok();
    assert_eq!(names(&client.changed(&format!("{PREFIX}/.kpack"))).len(), 5);
    let program = "#include <hiptensor.h>\nint main(void) { return answer(); }\n";
    client.write("/root/main.c", program);
    client
        .sh(&format!(
            "cd /root; cc main.c -I{PREFIX}/include -L{PREFIX}/lib -Wl,-rpath,{PREFIX}/lib -lhiptensor; ./a.out"
        ))
        .exits(42);
}
