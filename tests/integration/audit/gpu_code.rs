//! A target's package holds code for that target, and for no other.

use super::{files_of, neutral, per_target, refused, refused_until_allowed};
use crate::harness::{Execute, compile, require, sh};

const STUB: &str = "const char *built_for(void) { return \"nothing\"; }";

#[test]
fn a_build_with_only_another_targets_code_is_refused() {
    require!("clang");
    let workspace = per_target(&["gfx942"]);
    compile::hip_library(&workspace.path("recipes/demo/gfx942/lib/libdemo.so"), &["gfx1201"], &[]);
    refused_until_allowed(
        &workspace,
        "gpu-code",
        &["`lib/libdemo.so` holds GPU code for gfx1201 in the build for gfx942"],
    );
}

#[test]
fn a_build_with_no_gpu_code_is_refused() {
    require!("clang");
    let workspace = per_target(&["gfx942"]);
    compile::c(&workspace.path("recipes/demo/gfx942/lib/libdemo.so"), STUB, &["-shared"]);
    refused_until_allowed(&workspace, "gpu-code", &["gfx942 holds no GPU code: there is none in `lib/libdemo.so`"]);
}

#[test]
fn a_code_object_is_judged_by_its_content_and_not_its_name() {
    require!("clang");
    let workspace = per_target(&["gfx942"]);
    compile::code_object(&workspace.path("recipes/demo/gfx942/lib/good-gfx942.hsaco"), "gfx942");
    compile::code_object(&workspace.path("recipes/demo/gfx942/lib/bad-gfx942.hsaco"), "gfx90a");
    compile::hip_library(&workspace.path("recipes/demo/gfx942/lib/both-gfx942.so"), &["gfx90a", "gfx942"], &[]);
    refused(&workspace)
        .says("`lib/bad-gfx942.hsaco` holds GPU code for gfx90a in")
        .says("`lib/both-gfx942.so` holds GPU code for gfx90a, gfx942 in")
        .never_says("good-gfx942");
}

#[test]
fn a_stub_for_one_target_beside_a_real_library_for_another_is_refused_naming_both() {
    require!("clang");
    for (real, stub) in [("gfx90a", "gfx942"), ("gfx942", "gfx90a")] {
        let workspace = per_target(&["gfx90a", "gfx942"]);
        compile::hip_library(&workspace.path(format!("recipes/demo/{real}/lib/libdemo.so")), &[real], &[]);
        compile::c(&workspace.path(format!("recipes/demo/{stub}/lib/libdemo.so")), STUB, &["-shared"]);
        refused(&workspace).says(&format!(
            "`lib/libdemo.so` holds GPU code for {real} in that target's build, but is not {stub}'s own"
        ));
    }
}

#[test]
fn a_host_file_that_differs_between_targets_is_refused_until_each_has_its_own() {
    require!("clang");
    let workspace = per_target(&["gfx90a", "gfx942"]);
    for target in ["gfx90a", "gfx942"] {
        compile::code_object(&workspace.path(format!("recipes/demo/{target}/lib/k.hsaco")), target);
        workspace.file(format!("recipes/demo/{target}/share/tuning"), target);
    }
    refused(&workspace)
        .says("`share/tuning` differs between the builds for gfx90a and gfx942")
        .says("[package.target]");

    workspace.append("recipes/demo.toml", "[package.target]\nfiles = [\"share/tuning\"]").build(&[]);
    let files = files_of(&workspace, "amdrocm-demo7.14-gfx90a");
    assert_eq!(files, ["targets/gfx90a/lib/k.hsaco", "targets/gfx90a/share/tuning"]);
}

#[test]
fn a_library_for_all_targets_that_differs_between_their_builds_is_refused_as_such() {
    require!("clang");
    let workspace = per_target(&["gfx90a", "gfx942"]);
    let library = workspace.path("recipes/demo/gfx90a/lib/libfat.so");
    compile::hip_library(&library, &["gfx90a", "gfx942"], &[]);
    workspace.file("recipes/demo/gfx942/lib/libfat.so", [fs_err::read(library).unwrap(), vec![0]].concat());
    refused(&workspace).says("`lib/libfat.so` differs between the builds for gfx90a and gfx942");
}

#[test]
fn compressed_bundles_of_each_version_are_read() {
    require!("clang");
    let workspace = per_target(&["gfx942"]);
    let library = workspace.path("recipes/demo/gfx942/lib/libdemo.so");
    compile::hip_library(&library, &["gfx1201"], &["--offload-compress"]);
    assert!(fs_err::read(&library).unwrap().windows(6).any(|bytes| bytes == b"CCOB\x03\0"));
    let older = workspace.path("recipes/demo/gfx942/lib/older.co");
    workspace.file("k.hip", compile::HIP_SOURCE);
    sh(r#"COMPRESSED_BUNDLE_FORMAT_VERSION=2 "$1" -x hip -nogpulib -nogpuinc --cuda-device-only -DBUILT_FOR=0 \
        --offload-compress --offload-arch=gfx1100 -c "$2" -o "$3""#)
    .args([compile::newest_clang().unwrap(), workspace.path("k.hip"), older.clone()])
    .run()
    .ok();
    assert!(fs_err::read(&older).unwrap().starts_with(b"CCOB\x02\0"));
    refused(&workspace)
        .says("`lib/libdemo.so` holds GPU code for gfx1201")
        .says("`lib/older.co` holds GPU code for gfx1100");

    fs_err::remove_file(older).unwrap();
    compile::hip_library(&library, &["gfx942"], &["--offload-compress"]);
    workspace.build(&[]).never_says("[gpu-code]");
    assert_eq!(files_of(&workspace, "amdrocm-demo7.14-gfx942"), ["targets/gfx942/lib/libdemo.so"]);
}

#[test]
fn every_bundle_of_a_library_counts_and_not_just_the_first() {
    require!("clang");
    let workspace = per_target(&["gfx942"]);
    let object = |target: &str, compression: &str| {
        let (path, own_names) = (workspace.path(format!("{target}.o")), ["twice", "built_for"]);
        let [kernel, function] = own_names.map(|name| format!("-D{name}={name}_{target}"));
        compile::hip_library(&path, &[target], &["-c", compression, &kernel, &function, &format!("-cuid={target}")]);
        path.display().to_string()
    };
    let (packed, plain) = ("--offload-compress", "--no-offload-compress");
    let objects = [object("gfx942", packed), object("gfx90a", plain), object("gfx1100", packed)];
    let library = workspace.path("recipes/demo/gfx942/lib/lib-gfx942.so");
    compile::c(&library, "", &["-shared", &objects[0], &objects[1], &objects[2]]);
    refused(&workspace).says("`lib/lib-gfx942.so` holds GPU code for gfx1100, gfx90a, gfx942 in");
}

#[test]
fn generic_code_serves_its_family_and_no_other() {
    require!("clang");
    let workspace = per_target(&["gfx942", "gfx1100", "gfx1151"]);
    let folder = |target: &str| workspace.path(format!("recipes/demo/{target}"));
    compile::hip_library(&folder("gfx1100").join("lib/libdemo.so"), &["gfx11-generic"], &[]);
    compile::code_object(&folder("gfx1100").join("lib/k.hsaco"), "gfx11-generic");
    for other in ["gfx1151", "gfx942"] {
        crate::harness::tree::copy(&folder("gfx1100"), &folder(other));
    }
    workspace
        .run(["build", "--gfx", "gfx942"])
        .exits(1)
        .says("`lib/libdemo.so` holds GPU code for gfx11-generic in the build for gfx942")
        .says("`lib/k.hsaco` holds GPU code for gfx11-generic");
    workspace.build(&["--gfx", "gfx1100,gfx1151"]).never_says("[gpu-code]");
    let files = files_of(&workspace, "amdrocm-demo7.14-gfx1151");
    assert_eq!(files, ["targets/gfx1151/lib/k.hsaco", "targets/gfx1151/lib/libdemo.so"]);
}

#[test]
fn xnack_variants_are_their_targets_own_and_a_library_for_all_targets_is_shared() {
    require!("clang");
    let workspace = per_target(&["gfx90a", "gfx942"]);
    workspace.replace("recipes/demo.toml", "demo/{{ gfx }}", "demo");
    compile::hip_library(&workspace.path("recipes/demo/lib/libfat.so"), &["gfx90a", "gfx942"], &[]);
    compile::hip_library(&workspace.path("recipes/demo/lib/k-gfx90a.so"), &["gfx90a:xnack+", "gfx90a:xnack-"], &[]);
    compile::code_object(&workspace.path("recipes/demo/lib/k-gfx942-xnack+.hsaco"), "gfx942:xnack+");
    workspace.build(&[]).never_says("[gpu-code]");
    assert_eq!(files_of(&workspace, "amdrocm-demo-host7.14"), ["lib/libfat.so"]);
    assert_eq!(files_of(&workspace, "amdrocm-demo7.14-gfx90a"), ["lib/k-gfx90a.so"]);
    assert_eq!(files_of(&workspace, "amdrocm-demo7.14-gfx942"), ["lib/k-gfx942-xnack+.hsaco"]);
}

#[test]
fn one_targets_static_library_may_not_go_into_the_shared_dev_package() {
    require!("clang", "ar");
    let workspace = per_target(&["gfx942"]);
    compile::hip_library(&workspace.path("kernels.o"), &["gfx942"], &["-c"]);
    let archive = "mkdir -p recipes/demo/gfx942/lib; ar rcs recipes/demo/gfx942/lib/libdemo.a kernels.o";
    sh(archive).current_dir(workspace.root()).run().ok();
    refused(&workspace).says("`lib/libdemo.a` holds GPU code for gfx942 alone, in a package that all targets share");
}

#[test]
fn a_binary_that_cannot_be_read_is_refused_for_a_target_and_reported_elsewhere() {
    require!("clang");
    let workspace = per_target(&["gfx942"]);
    compile::hip_library(&workspace.path("whole.so"), &["gfx942"], &[]);
    let whole = fs_err::read(workspace.path("whole.so")).unwrap();
    let cut = &whole[..whole.len() / 2];
    // As `sstrip` leaves it: no offset, count or names of sections in the header.
    let mut sectionless = whole.clone();
    sectionless[40..48].fill(0);
    sectionless[60..64].fill(0);
    let problems =
        ["`lib/cut.so` cannot be inspected", "`lib/bare.so` cannot be inspected: its section table was stripped"];

    workspace.file("recipes/demo/gfx942/lib/cut.so", cut).file("recipes/demo/gfx942/lib/bare.so", &sectionless);
    refused(&workspace).says(problems[0]).says(problems[1]);

    let workspace = neutral(&["debian12"]);
    workspace.file("recipes/demo/lib/cut.so", cut).file("recipes/demo/lib/bare.so", &sectionless);
    workspace.build(&[]).says(problems[0]).says(problems[1]);
}
