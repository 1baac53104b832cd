//! The starter set's own code does what it says. No GPU code is run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::harness::{Execute, Workspace, compile, require, scratch, sh, shared, tree, write};

/// The unpacked tarball for gfx942.
fn prefix() -> PathBuf {
    shared("starter-prefix", |folder| {
        let workspace = Workspace::starter();
        workspace.build(&["--gfx", "gfx942", "--distro", "rhel8"]).says("not AMD's libraries").never_says("warning");
        let tarball = workspace.published("stable/tarball", "*-gfx942.tar.gz");
        sh(r#"tar -xf "$1" -C "$2""#).arg(tarball).arg(folder).run().ok();
    })
}

fn kernel_report(file: &Path) -> crate::harness::Run {
    Command::new(prefix().join("bin/kernel-report")).arg(file).run()
}

#[test]
fn a_cmake_project_finds_the_libraries_and_gets_right_answers() {
    require!("clang", "cc", "cmake", "ninja");
    let project = scratch();
    write(project.path().join("user.c"), include_str!("user.c"));
    let lists = "cmake_minimum_required(VERSION 3.16)
project(user C)
find_package(krylov REQUIRED)
find_package(einsum REQUIRED)
add_executable(user user.c)
target_link_libraries(user krylov::krylov krylov::kernels einsum::einsum)";
    write(project.path().join("CMakeLists.txt"), lists);
    sh(r#"{ cmake -G Ninja -B build -DCMAKE_PREFIX_PATH="$1"; cmake --build build; } >&2; build/user"#)
        .arg(prefix())
        .current_dir(project.path())
        .run()
        .ok()
        .prints("gfx942");
}

#[test]
fn clangs_own_bundler_takes_the_kernels_out_of_the_library() {
    require!("clang", "cc", "cmake", "objcopy");
    let folder = scratch();
    sh(r#"objcopy -O binary --only-section=.hip_fatbin "$2" bundle
        "$("$1" -print-prog-name=clang-offload-bundler)" --unbundle --type=o --input=bundle --output=code \
            --targets=hipv4-amdgcn-amd-amdhsa--gfx942"#)
    .args([compile::newest_clang().unwrap(), prefix().join("lib/libkrylov_kernels.so")])
    .current_dir(folder.path())
    .run()
    .ok();
    kernel_report(&folder.path().join("code")).ok().says("krylov_dot");
}

/// Kernels that are each held back by something else: registers, local memory or the size of a work group.
fn hungry_kernels() -> String {
    let registers = ["v23", "v40", "v64", "v97", "v128", "v255", "s80", "s99"];
    let registers = registers.map(|last| (256, format!("asm volatile(\"\" ::: \"{last}\");")));
    let memory = [(64, 5000), (128, 4), (192, 13100), (256, 40000), (704, 4)].map(|(group, bytes)| {
        (group, format!("__attribute__((shared)) volatile char local[{bytes}]; local[*at] = 1;"))
    });
    let kernel = |(number, (group, body))| {
        let attributes = format!("global, amdgpu_flat_work_group_size({group}, {group})");
        format!("extern \"C\" __attribute__(({attributes})) void k{number}(int *at) {{ {body} }}\n")
    };
    registers.into_iter().chain(memory).enumerate().map(kernel).collect()
}

#[test]
fn kernel_report_agrees_with_the_compiler_on_every_target() {
    require!("clang", "cc", "cmake");
    let folder = scratch();
    write(folder.path().join("k.hip"), hungry_kernels());
    let matrix: toml::Table = include_str!("../../../arch-matrix.toml").parse().unwrap();
    for target in matrix["matrix"]["targets"].as_array().unwrap() {
        let remarks = sh(r#""$1" -x hip --cuda-device-only --offload-arch="$2" -nogpulib -nogpuinc -O2 -c k.hip \
            -o k.co -Rpass-analysis=kernel-resource-usage -fno-caret-diagnostics"#)
        .arg(compile::newest_clang().unwrap())
        .arg(target.as_str().unwrap())
        .current_dir(folder.path())
        .run()
        .ok();
        let compilers = remarks.stderr.split("Function Name: ").skip(1).map(|remark| {
            let after = |label| remark.split_once(label).unwrap().1.split_whitespace().next().unwrap();
            let labels = [" VGPRs:", "SGPRs:", "[bytes/block]:", "[bytes/lane]:", "[waves/SIMD]:"];
            (after(""), labels.map(after).to_vec())
        });
        let report = kernel_report(&folder.path().join("k.co")).ok();
        let ours = report.stdout.lines().skip(2).map(|line| {
            let words: Vec<&str> = line.split([' ', '/']).filter(|word| !word.is_empty()).collect();
            (words[words.len() - 1], words[1..6].to_vec())
        });
        let (ours, compilers): (BTreeMap<_, _>, BTreeMap<_, _>) = (ours.collect(), compilers.collect());
        assert_eq!(ours.len(), hungry_kernels().lines().count());
        assert_eq!(ours, compilers, "on {target}");
    }
}

#[test]
fn kernel_report_reads_the_shipped_kernels_and_says_why_it_cannot_read_others() {
    require!("clang", "cc", "cmake");
    let code_object = tree::find_one(&prefix(), "einsum-gfx942.hsaco");
    kernel_report(&code_object).ok().says("einsum_matmul").says("einsum_transpose");
    kernel_report(&prefix().join("lib/libkrylov_kernels.so")).ok().says("gfx942").says("krylov_spmv");

    let folder = scratch();
    let (cut, compressed) = (folder.path().join("cut"), folder.path().join("compressed"));
    write(&cut, &fs_err::read(code_object).unwrap()[..1000]);
    compile::hip_library(&compressed, &["gfx942"], &["--offload-compress"]);
    kernel_report(&cut).exits(1).says("cut short or damaged");
    kernel_report(&compressed).exits(1).says("compressed");
    kernel_report(&prefix().join("lib/libkrylov.so")).exits(1).says("holds no GPU kernels");
    kernel_report(&prefix().join("include/krylov.h")).exits(1).says("neither an ELF file nor an offload bundle");
}
