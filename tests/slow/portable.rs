//! `examples/rocm-portable`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::harness::{
    Client, Containers, Execute, Foreign, Manager, Serving, Workspace, lasting, require, rockpkg, scratch, sh, tree,
};
use crate::support::{Example, made_root, measured_build};
use crate::tracers::{PROGRAM, assert_command_traces};

const PREFIX: &str = "/opt/amdrocm/core-7.2";
const SYSROOT: &str = "opt/gcc8/x86_64-conda-linux-gnu/sysroot";
const TAG: &str = "7.2.4-gfx942";
/// AMD's packages of the runtime, for which empty ones stand in.
const RUNTIME: [&str; 6] = ["hip-runtime-amd", "hsa-rocr", "comgr", "rocblas", "rocsparse", "rocrand"];

fn built(flags: &[&str]) -> Example {
    build(Example::new("rocm-portable").without_images(), flags)
}

fn built_with_image() -> Example {
    build(Example::new("rocm-portable"), &["--gfx", "gfx942"])
}

fn build(example: Example, flags: &[&str]) -> Example {
    let (run, cost) = example.build(&[&["--locked"], flags].concat());
    println!("{}build: {cost}", run.ok().stderr);
    example
}

/// It runs first by its name, and leaves in the cache the builds that the next tests use.
#[test]
#[ignore = "compiles rocALUTION for 15 targets"]
fn all_targets_build_for_all_distros_each_with_its_own_code_and_within_what_rhel_8_has() {
    require!("micromamba", "bwrap", "mmdebstrap", "readelf", "/usr/bin/time");
    let workspace = build(Example::new("rocm-portable"), &[]).workspace;
    assert_eq!(tree::find(&workspace.out().join("stable/oci/sdk/manifests"), "7.2.4-*").len(), 16);
    println!("{}", workspace.run(["verify"]).ok().stdout);
    let unpacked = scratch();
    let debs = tree::find(&workspace.out().join("stable/debian12"), "*.deb");
    sh(r#"for deb; do dpkg-deb -x "$deb" .; done"#).args(&debs).current_dir(unpacked.path()).run().ok();

    let libraries = tree::find(unpacked.path(), "librocalution_hip.so.0.1");
    let targets = libraries.iter().map(|library| {
        let target = library.ancestors().nth(2).unwrap().file_name().unwrap().to_str().unwrap();
        sh(r#"grep -aoh 'amdhsa--gfx[0-9a-z-]*' "$1" | sort -u"#)
            .arg(library)
            .run()
            .ok()
            .prints(&format!("amdhsa--{target}"));
        target
    });
    assert_eq!(targets.collect::<BTreeSet<_>>().len(), 15);

    let needs =
        "find . -type f -exec readelf -W --version-info {} + 2>/dev/null | grep -o 'Name: [A-Z_]*_[0-9.]*' | sort -uV";
    let needs = sh(needs).current_dir(unpacked.path()).run().lines();
    for (family, most) in [("GLIBC_", "2.28"), ("GLIBCXX_", "3.4.25"), ("CXXABI_", "1.3.11"), ("GOMP_", "4.5")] {
        let newest = needs.iter().rev().find_map(|line| line.strip_prefix("Name: ")?.strip_prefix(family)).unwrap();
        println!("newest need: {family}{newest}");
        let numbers = |version: &str| Vec::from_iter(version.split('.').map(|part| part.parse::<u32>().unwrap()));
        assert!(numbers(newest) <= numbers(most));
    }
}

#[test]
#[ignore = "makes the root, and compiles rocALUTION"]
fn the_template_gives_the_same_image_and_packages_for_14_distros_in_an_empty_cache() {
    require!("micromamba", "bwrap", "mmdebstrap", "/usr/bin/time");
    let (first, second) = (built_with_image().workspace, Workspace::empty());
    rockpkg().args(["init", "--template", "portable"]).arg(second.root()).run().ok();
    let (run, cost) = measured_build(&second, &second.path("empty"), &["--gfx", "gfx942"]);
    println!("{}build in an empty cache: {cost}", run.ok().never_says("updated rockpkg.lock").stderr);
    second.run(["verify"]).ok();
    let packages = tree::packages(&second.out());
    assert_eq!(packages, tree::packages(&first.out()));
    assert_eq!(tree::find(&second.out(), "amdrocm-rocalution7.2-gfx942*.{deb,rpm}").len(), 14);
    let manifest = format!("repo-out/stable/oci/sdk/manifests/{TAG}");
    assert_eq!(second.read(&manifest), first.read(&manifest));
    println!("{} files are the same", packages.len());
}

#[test]
#[ignore = "compiles rocALUTION, and makes an image of 2.5 GB"]
fn podman_pulls_the_image_and_in_it_a_conjugate_gradient_program_compiles_and_converges() {
    require!("root", "micromamba", "bwrap", "mmdebstrap", "podman", "/usr/bin/time");
    let example = built_with_image();
    let (serving, containers) = (Serving::start(&example.workspace.out()), Containers::new());
    let name = format!("{}/stable/sdk:{TAG}", serving.host());
    containers.pull(&name).ok();
    let source = String::from_utf8(example.read("cg.cpp")).unwrap();
    let in_image = |script: &str| containers.run(&name, &["sh", "-ec", script, "sh", &source]).ok();

    let readme = String::from_utf8(example.read("README.md")).unwrap();
    let command = readme.split("sh -c '").nth(1).unwrap().split('\'').next().unwrap();
    let run = in_image(&format!(r#"cd /tmp; printf %s "$1" >cg.cpp; {command}"#)).stdout_has("converged");
    println!("{}", run.lines().iter().find(|line| line.contains("iterations")).unwrap());
    in_image("ldd /tmp/cg")
        .stdout_has(&format!("=> {PREFIX}/targets/gfx942/lib/librocalution_hip.so"))
        .stdout_has("x86_64-linux-gnu/librocsparse.so.1");
    // HIP opens this one only when it finds a GPU.
    in_image("ldd /usr/lib/x86_64-linux-gnu/libamd_comgr.so.3").stdout_has("libLLVM").never_says("not found");
}

/// Debian 13, bootstrapped from a lock file, with Debian's builds of the ROCm 7.2 libraries laid over it.
fn rocm_runtime() -> PathBuf {
    let workspace = Workspace::with_matrix(&["gfx942"], &["debian13"]);
    workspace.replace("arch-matrix.toml", "glibc =", "root = \"runtime\"\nglibc =").matrix(
        r#"[[roots.runtime.layers]]
debian = "trixie"
packages = ["libgomp1", "libdrm-amdgpu1", "libelf1t64", "libnuma1"]
[[roots.runtime.layers]]
debs = ["libamdhip64-7", "libhsa-runtime64-1", "libroctx64-4", "librocblas5", "librocsparse1", "librocrand1"]
suite = "experimental""#,
    );
    let locked = workspace.run(["lock", "--json"]).ok().json();
    let root = made_root(&workspace, &lasting("cache-rocm-runtime"));
    let pinned = |layer: usize| {
        let packages = locked["roots"]["runtime"][layer]["packages"].as_array().unwrap().iter();
        Vec::from_iter(packages.map(|package| format!("{} {}", package["name"], package["version"]).replace('"', "")))
    };
    let installed =
        sh("dpkg-query --admindir=var/lib/dpkg -Wf '${Package} ${Version}\\n'").current_dir(&root).run().ok();
    assert_eq!(BTreeSet::from_iter(installed.lines()), BTreeSet::from_iter(pinned(0)));
    println!("runtime: {}", pinned(1).join(", "));
    root
}

fn client_with(manager: Manager, example: &Example, packages: &[&str]) -> Client {
    let client = Client::new(manager);
    if manager == Manager::Apt {
        let folder = scratch();
        let debs = RUNTIME.map(|name| Foreign::new(name, "7.2.4-1").deb(folder.path()));
        for (name, deb) in RUNTIME.iter().zip(debs) {
            client.write(&format!("/root/{name}.deb"), fs_err::read(deb).unwrap());
        }
        client.sh("dpkg --install /root/*.deb").ok();
    } else {
        let libraries = ["libgomp.so.1", "libz.so.1", "libatomic.so.1"];
        let versions =
            "cd /usr/lib/x86_64-linux-gnu; for name; do readlink -f $name; done | /usr/lib/rpm/elfdeps --provides";
        let provided = sh(versions).args(libraries).run().ok().lines();
        client.provide(&Vec::from_iter(provided.iter().map(String::as_str).chain(RUNTIME)));
    }
    let client = client.with(&example.workspace.out(), "stable");
    client.install(packages).ok();
    client
}

#[test]
#[ignore = "compiles rocALUTION"]
fn two_targets_install_together_with_each_manager_and_a_conjugate_gradient_program_converges() {
    require!("root", "micromamba", "bwrap", "mmdebstrap", "g++", "dnf", "zypper", "/usr/bin/time");
    let (example, runtime) = (built(&["--gfx", "gfx942,gfx90a"]), rocm_runtime());
    let packages = ["hpc7.2-gfx942", "hpc-sdk7.2-gfx942", "hpc7.2-gfx90a", "hpc-sdk7.2-gfx90a"]
        .map(|name| format!("amdrocm-{name}"));
    let packages = packages.each_ref().map(String::as_str);
    for manager in Manager::ALL {
        let client = client_with(manager, &example, &packages);
        client.share(&runtime);
        client.write("/root/cg.cpp", example.read("cg.cpp"));
        let link = format!("-L{PREFIX}/lib -Wl,-rpath,{PREFIX}/lib,--allow-shlib-undefined -lrocalution");
        client.sh(&format!("cd /root; g++ cg.cpp -I{PREFIX}/include {link} 2>/dev/null")).ok();
        let system = format!("{}/usr/lib/x86_64-linux-gnu", runtime.display());
        for (chosen, target) in [("", None), ("gfx942", Some("gfx942")), ("gfx90a", Some("gfx90a"))] {
            let own = target.map_or(format!("{PREFIX}/lib"), |target| format!("{PREFIX}/targets/{target}/lib"));
            let loader = format!("{system}/ld-linux-x86-64.so.2 --inhibit-cache --library-path {own}:{system}");
            let run = client.sh(&format!("{loader} --list /root/a.out; {loader} /root/a.out")).ok();
            let run = run
                .stdout_has(&format!("=> {own}/librocalution_hip.so"))
                .stdout_has(&format!("=> {system}/librocsparse.so.1"));
            println!(
                "{manager:?} {chosen}: {}",
                run.stdout_has("converged").lines().iter().find(|line| line.contains("iterations")).unwrap()
            );
        }
        client.remove(&packages).ok();
        assert_eq!(client.installed("amdrocm").len(), 0);
        client.sh("test ! -e /opt/amdrocm").ok();
    }
}

#[test]
#[ignore = "compiles dftracer"]
fn dftracer_traces_a_program_under_the_loader_of_glibc_2_28() {
    require!("root", "micromamba", "bwrap", "dnf", "/usr/bin/time");
    let example = built(&["--gfx", "gfx942"]);
    let (client, root) = (client_with(Manager::Dnf, &example, &["amdrocm-profiler"]), example.root());
    client.share(&root);
    let root = root.display();
    client.write("/root/main.c", PROGRAM);
    client.sh(&format!("cd /root; mkdir data; {root}/opt/gcc8/bin/x86_64-conda-linux-gnu-gcc main.c")).ok();
    let folders = format!("{root}/{SYSROOT}/lib64:{root}/opt/gcc8/lib");
    let loader = format!("{root}/{SYSROOT}/lib64/ld-linux-x86-64.so.2 --inhibit-cache --library-path {folders}");
    client.sh(&format!("{loader} {root}/{SYSROOT}/lib64/libc.so.6")).ok().stdout_has("version 2.28");
    let preload = format!("LD_PRELOAD={PREFIX}/lib/libdftracer_preload.so");
    let loaded = client.sh(&format!("{preload} {loader} --list /root/a.out")).ok().lines();
    let is_of_this_machine =
        |line: &&String| line.contains("=> /lib") || line.contains("=> /usr") || line.contains("not found");
    assert_eq!(loaded.iter().find(is_of_this_machine), None, "{loaded:#?}");
    assert_command_traces(&client, "DFTRACER", &format!("{preload} {loader} ./a.out"));
}
