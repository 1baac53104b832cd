//! The targets that are known, in code and in paths.

use std::process::Command;

use super::{files_of, neutral, per_target, refused, refused_until_allowed};
use crate::harness::{Execute, Workspace, compile, require};

/// A code object whose header names another processor, for those that no released compiler knows.
fn code_object_for(workspace: &Workspace, machine: u8) -> Vec<u8> {
    compile::code_object(&workspace.path("k.hsaco"), "gfx942");
    let mut bytes = fs_err::read(workspace.path("k.hsaco")).unwrap();
    bytes[48] = machine;
    bytes
}

#[test]
fn code_for_each_processor_of_the_compiler_is_named_as_the_compiler_names_it() {
    require!("clang");
    let mut clang = Command::new(compile::newest_clang().unwrap());
    let listing = clang.args(["--target=amdgcn-amd-amdhsa", "-nogpulib", "--print-supported-cpus"]).run().ok();
    let words = listing.stdout.split_whitespace().chain(listing.stderr.split_whitespace());
    let (generic, targets): (Vec<&str>, Vec<&str>) =
        words.filter(|word| word.starts_with("gfx")).partition(|name| name.ends_with("-generic"));
    assert!(targets.contains(&"gfx1251") && generic.contains(&"gfx9-4-generic"), "{listing}");

    let workspace = per_target(&targets);
    workspace.prebuilt("generic", &[]);
    for target in targets {
        compile::code_object(&workspace.path(format!("recipes/demo/{target}/k-{target}.hsaco")), target);
    }
    for name in generic {
        compile::code_object(&workspace.path(format!("recipes/generic/{name}.hsaco")), name);
    }
    workspace.build(&[]).never_says("[gpu-code]");
}

#[test]
fn processors_newer_than_the_compiler_run_their_own_code_and_their_familys() {
    require!("clang");
    let processors = [
        ("gfx1154", 0x57, 0x54),
        ("gfx1170", 0x5d, 0x62),
        ("gfx1171", 0x5e, 0x62),
        ("gfx1172", 0x5c, 0x62),
        ("gfx1250", 0x49, 0x5b),
        ("gfx1310", 0x50, 0x63),
    ];
    let workspace = per_target(&processors.map(|row| row.0));
    for (target, own, generic) in processors {
        workspace.file(format!("recipes/demo/{target}/own.hsaco"), code_object_for(&workspace, own));
        workspace.file(format!("recipes/demo/{target}/generic.hsaco"), code_object_for(&workspace, generic));
    }
    workspace.build(&[]).never_says("[gpu-code]");
    workspace.file("recipes/demo/gfx1170/gfx1170.hsaco", code_object_for(&workspace, 0x54));
    refused(&workspace).says("holds GPU code for gfx11-generic in the build for gfx1170");
}

#[test]
fn an_unknown_target_is_an_error_that_says_so() {
    require!("clang");
    neutral(&["debian12"])
        .replace("arch-matrix.toml", "gfx942", "gfx1999")
        .run(["build"])
        .exits(2)
        .says("`gfx1999` is not an AMD GPU target that rockpkg knows");

    let workspace = per_target(&["gfx942"]);
    workspace.file("recipes/demo/gfx942/k.hsaco", code_object_for(&workspace, 0xfe));
    let library = workspace.path("recipes/demo/gfx942/libfat.so");
    compile::hip_library(&library, &["gfx942", "gfx1201"], &[]);
    let mut bytes = fs_err::read(&library).unwrap();
    let id = bytes.windows(9).position(|window| window == b"--gfx1201").unwrap();
    bytes[id..id + 9].copy_from_slice(b"--gfx1999");
    fs_err::write(&library, bytes).unwrap();
    let problems = [
        "`k.hsaco` holds GPU code for a target that rockpkg does not know: processor 0xfe",
        "`libfat.so` holds GPU code for a target that rockpkg does not know: gfx1999",
    ];
    refused_until_allowed(&workspace, "gpu-code", &problems);
}

#[test]
fn a_target_with_a_count_of_compute_units_names_its_package() {
    require!("clang");
    let workspace = per_target(&["gfx90a", "gfx942"]);
    workspace.replace("recipes/demo.toml", "demo/{{ gfx }}", "demo");
    compile::hip_library(&workspace.path("recipes/demo/lib/libfat.so"), &["gfx90a", "gfx942"], &[]);
    for name in ["gfx942130.db.txt", "gfx942e4.HIP.fdb.txt", "gfx90a68.db.txt", "gfx90878.db.txt", "gfx9420.txt"] {
        workspace.file(format!("recipes/demo/db/{name}"), name);
    }
    workspace.build(&[]).says("left out 1 file of targets that were not asked for (gfx908)");
    assert_eq!(files_of(&workspace, "amdrocm-demo7.14-gfx942"), ["db/gfx942130.db.txt", "db/gfx942e4.HIP.fdb.txt"]);
    assert_eq!(files_of(&workspace, "amdrocm-demo7.14-gfx90a"), ["db/gfx90a68.db.txt"]);
    assert_eq!(files_of(&workspace, "amdrocm-demo-host7.14"), ["db/gfx9420.txt", "lib/libfat.so"]);
}
