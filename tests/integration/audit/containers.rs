//! GPU code in offload binaries and kpack archives.

use super::support::kpack;
use super::{files_of, per_target, refused, refused_until_allowed};
use crate::harness::{Execute, compile, require, sh};

/// It comes with LLVM, and clang runs it.
fn offload_packager() -> String {
    let clang = compile::newest_clang().and_then(|clang| clang.canonicalize().ok()).unwrap_or_default();
    clang.with_file_name("llvm-offload-binary").display().to_string()
}

#[test]
fn relocatable_code_of_the_new_offload_driver_is_read() {
    require!("clang", "ar", &offload_packager());
    let workspace = per_target(&["gfx942"]);
    let (lib, flags) = (workspace.path("recipes/demo/gfx942/lib"), ["-c", "--offload-new-driver", "-fgpu-rdc"]);
    compile::code_object(&lib.join("k.hsaco"), "gfx942");
    compile::hip_library(&lib.join("k.o"), &["gfx1201"], &flags);
    compile::hip_library(&lib.join("both-gfx942.o"), &["gfx90a:xnack+", "gfx942"], &flags);
    sh("ar rcs libk.a k.o").current_dir(&lib).run().ok();
    refused(&workspace)
        .says("`lib/k.o` holds GPU code for gfx1201 in the build for gfx942")
        .says("`lib/libk.a` holds GPU code for gfx1201 in the build for gfx942")
        .says("`lib/both-gfx942.o` holds GPU code for gfx90a, gfx942 in");

    fs_err::remove_dir_all(&lib).unwrap();
    compile::hip_library(&lib.join("k.o"), &["gfx942"], &flags);
    workspace.build(&[]).never_says("[gpu-code]");
    assert_eq!(files_of(&workspace, "amdrocm-demo7.14-gfx942"), ["targets/gfx942/lib/k.o"]);
}

#[test]
fn a_linked_openmp_library_is_read() {
    require!("clang", &offload_packager());
    let workspace = per_target(&["gfx942"]);
    let source = "void twice(float *x) {\n#pragma omp target map(x[0:1])\nx[0] *= 2;\n}";
    let flags = "-fopenmp --offload-arch=gfx1201 -nogpulib -nogpuinc -shared -nostdlib \
        -Xoffload-linker --unresolved-symbols=ignore-all";
    compile::c(&workspace.path("recipes/demo/gfx942/lib/libomp.so"), source, &flags.split(' ').collect::<Vec<_>>());
    refused_until_allowed(
        &workspace,
        "gpu-code",
        &["`lib/libomp.so` holds GPU code for gfx1201 in the build for gfx942"],
    );
}

#[test]
fn a_kpack_archive_is_judged_by_its_table_and_not_its_name() {
    require!("clang");
    let (workspace, path) = (per_target(&["gfx942"]), "recipes/demo/gfx942/.kpack/lib_gfx942.kpack");
    workspace.file(path, kpack("gfx1201", "gfx1201"));
    refused(&workspace).says("`.kpack/lib_gfx942.kpack` holds GPU code for gfx1201 in the build for gfx942");
    workspace.file(path, kpack("gfx942", "gfx1201"));
    refused(&workspace).says("holds GPU code for gfx1201, gfx942 in the build for gfx942");

    let sound = kpack("gfx942", "gfx942:xnack+");
    workspace.file(path, &sound[..sound.len() - 9]);
    refused(&workspace).says("cannot be inspected: it is a kpack archive whose table is cut short or damaged");
    workspace.file(path, [b"KPAK\x02", &sound[5..]].concat());
    refused(&workspace).says("a kpack archive of version 2, which this rockpkg cannot read");
    workspace.file(path, sound).build(&[]).never_says("[gpu-code]");
    assert_eq!(files_of(&workspace, "amdrocm-demo7.14-gfx942"), [".kpack/lib_gfx942.kpack"]);
}

#[test]
fn a_file_that_is_a_kpack_archive_only_by_name_passes_with_a_warning() {
    let workspace = per_target(&["gfx942"]);
    workspace.file("recipes/demo/gfx942/lib_gfx942.kpack", "KPAK is not all that it takes");
    workspace
        .build(&[])
        .says("`lib_gfx942.kpack` does not start as a kpack archive does, so its GPU code is not checked");
}

#[test]
fn what_remains_in_a_library_whose_kernels_were_moved_out_does_not_count() {
    require!("clang", "objcopy");
    let workspace = per_target(&["gfx942"]);
    let library = workspace.path("recipes/demo/gfx942/lib/libdemo.so");
    compile::hip_library(&library, &["gfx1201"], &[]);
    let marker =
        serde_json::json!({ "kpack_search_paths": ["../.kpack/lib_gfx942.kpack"], "kernel_name": "lib/libdemo.so" });
    workspace.file("marker", rmp_serde::to_vec(&marker).unwrap());
    sh(r#"objcopy --add-section .rocm_kpack_ref=marker "$1""#).arg(library).current_dir(workspace.root()).run().ok();
    refused(&workspace).says("the build for gfx942 holds no GPU code");
    workspace.file("recipes/demo/gfx942/.kpack/lib_gfx942.kpack", kpack("gfx942", "gfx942"));
    workspace.build(&[]).never_says("[gpu-code]");
    assert_eq!(files_of(&workspace, "amdrocm-demo-host7.14"), ["lib/libdemo.so"]);
}
