//! `examples/rocalution-debian`.

use crate::harness::{Client, Manager, require, tree};
use crate::support::Example;

const PREFIX: &str = "/opt/rocm/core-5.7";
const RECIPE: &str = "recipes/rocalution.toml";

pub fn example() -> Example {
    Example::new("rocalution-debian")
}

/// It runs first by its name, and leaves in the cache the builds that the next tests use.
#[test]
#[ignore = "compiles rocALUTION four times over"]
fn a_reused_folder_takes_at_most_six_tenths_of_the_cpu_time_of_clean_builds_for_the_same_bytes() {
    require!("mmdebstrap", "bwrap", "/usr/bin/time");
    let (reused, clean) = (example(), example());
    clean.workspace.replace(RECIPE, "[build]\n", "[build]\nreuse-folder = false\n");
    reused.root();
    fs_err::remove_dir_all(reused.cache.join("builds")).unwrap();
    let cpu_seconds = |example: &Example, targets: &str| {
        let (run, cost) = example.build(&["--no-ccache", "--gfx", targets]);
        println!("{}{targets}: {cost}", run.ok().stderr);
        assert!(cost.cpu_seconds > 60.0, "the compilers' time was not counted");
        cost.cpu_seconds
    };
    // One clean build stands for each of the three. It is of the target that the reused folder builds last.
    let ratio = cpu_seconds(&reused, "gfx908,gfx90a,gfx942") / (3.0 * cpu_seconds(&clean, "gfx942"));
    println!("ratio: {ratio:.2}");

    let debs = tree::find(&clean.workspace.out().join("stable/debian13/pool"), "*.deb");
    for deb in &debs {
        let twin = reused.workspace.published("stable/debian13", deb.file_name().unwrap().to_str().unwrap());
        assert!(fs_err::read(deb).unwrap() == fs_err::read(twin).unwrap(), "{deb:?} differs");
    }
    println!("{} debs are the same, byte for byte", debs.len());
    assert_eq!(debs.len(), 3, "the target's package, the host package and the dev package");
    assert!(ratio <= 0.6);
}

#[test]
#[ignore = "compiles rocALUTION"]
fn two_targets_install_together_and_a_conjugate_gradient_program_converges() {
    require!("root", "mmdebstrap", "bwrap", "/usr/bin/time");
    let example = example();
    let (run, cost) = example.build(&["--gfx", "gfx942,gfx90a"]);
    println!("{}build: {cost}", run.ok().stdout);

    let client = Client::over(Manager::Apt, &example.root());
    client.add(&example.workspace.out(), "stable", "debian13").ok();
    let packages = ["amdrocm-rocalution5.7-gfx942", "amdrocm-rocalution5.7-gfx90a", "amdrocm-rocalution-dev5.7"];
    client.install(&packages).ok();
    println!("installed: {:?}", client.installed("amdrocm").keys());
    client.write("/root/cg.cpp", example.read("cg.cpp"));
    client
        .sh(&format!("cd /root; g++ cg.cpp -I{PREFIX}/include -L{PREFIX}/lib -Wl,-rpath,{PREFIX}/lib -lrocalution"))
        .ok();
    println!("{}", client.run(&["/root/a.out"]).ok().stdout_has("converged").stdout);

    for target in ["gfx942", "gfx90a"] {
        let lib = format!("{PREFIX}/targets/{target}/lib");
        let code = format!("grep -aoh 'amdhsa--gfx[0-9a-f]*' {lib}/librocalution_hip.so.0.1 | sort -u");
        client.sh(&code).ok().prints(&format!("amdhsa--{target}"));
        let chosen = client.sh(&format!("export LD_LIBRARY_PATH={lib}; ldd /root/a.out; /root/a.out")).ok();
        chosen.stdout_has(&format!("=> {lib}/librocalution_hip.so")).stdout_has("converged");
        println!("{target}: its library holds code for it alone, and is loaded when chosen");
    }
    client.remove(&packages).ok();
    client.assert_clean();
}

#[test]
#[ignore = "compiles rocALUTION"]
fn it_is_refused_for_rhel9_by_the_glibc_check() {
    require!("mmdebstrap", "bwrap", "/usr/bin/time");
    let example = example();
    example.workspace.matrix("[distros.rhel9]\nfamily = \"rhel\"\nglibc = \"2.34\"\nroot = \"trixie\"");
    let (run, _) = example.build(&["--gfx", "gfx942", "--distro", "rhel9"]);
    println!("{}", run.exits(1).says("glibc").says("GLIBC_2.38").says("rhel9").says("librocalution").stderr);
    assert!(tree::find(&example.workspace.out(), "*.rpm").is_empty());
}

#[test]
#[ignore = "compiles rocALUTION"]
fn without_hip_root_dir_it_is_refused_by_the_gpu_code_check() {
    require!("mmdebstrap", "bwrap", "/usr/bin/time");
    let example = example();
    example.workspace.replace(RECIPE, "HIP_ROOT_DIR = \"/usr\"\n", "");
    let (run, _) = example.build(&["--gfx", "gfx942"]);
    println!("{}", run.exits(1).says("gpu-code").says("holds no GPU code").says("librocalution").stderr);
    assert!(tree::find(&example.workspace.out(), "*.deb").is_empty());
}
