//! Small real binaries, compiled by the newest clang. Tests that use these `require!("clang")`.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::files::{scratch, write};
use super::run::Execute;
use super::tools::find_program;

/// OpenCL C.
pub const KERNEL: &str = "kernel void twice(global float *x) { x[__builtin_amdgcn_workitem_id_x()] *= 2; }\n";

/// HIP that needs no headers. With stand-ins for the runtime's entry points, the library loads on any machine.
pub const HIP_SOURCE: &str = r#"
struct dim3 { unsigned x, y, z; };
extern "C" {
__attribute__((weak)) int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *) { return 1; }
__attribute__((weak)) int __hipPopCallConfiguration(dim3 *, dim3 *, unsigned long *, void **) { return 1; }
__attribute__((weak)) void **__hipRegisterFatBinary(void *) { return nullptr; }
__attribute__((weak)) void __hipRegisterFunction() {}
__attribute__((weak)) void __hipUnregisterFatBinary() {}
__attribute__((global)) void twice(float *x) { x[__builtin_amdgcn_workitem_id_x()] *= 2; }
const char *built_for() { return BUILT_FOR; }
}
"#;

pub fn newest_clang() -> Option<PathBuf> {
    (15..40).rev().find_map(|version| find_program(&format!("clang-{version}"))).or_else(|| find_program("clang"))
}

/// Compiles `source`, in the language that the flags name, with relative paths so that the bytes are reproducible.
#[track_caller]
fn compile(output: &Path, source: &str, flags: &[&str], last_flags: &[&str]) {
    let folder = scratch();
    write(folder.path().join("source"), source);
    fs_err::create_dir_all(output.parent().unwrap()).unwrap();
    let mut clang = Command::new(newest_clang().expect("clang is installed"));
    clang.current_dir(folder.path()).args(flags).args(["-O2", "source", "-x", "none"]).args(last_flags);
    clang.arg("-o").arg(output).run().ok();
}

/// A code object, such as a `.hsaco` file.
#[track_caller]
pub fn code_object(output: &Path, target: &str) {
    let cpu = format!("-mcpu={target}");
    compile(output, KERNEL, &["-x", "cl", "-cl-std=CL2.0", "--target=amdgcn-amd-amdhsa", "-nogpulib", &cpu], &[]);
}

/// A host library with an offload bundle for these targets. Its `const char *built_for()` returns their
/// names, joined by commas. `flags` may set a soname, for example.
#[track_caller]
pub fn hip_library(output: &Path, targets: &[&str], flags: &[&str]) {
    let list = targets.join(",");
    let (architectures, name) = (format!("--offload-arch={list}"), format!("-DBUILT_FOR=\"{list}\""));
    let fixed = ["-x", "hip", "-nogpulib", "-nogpuinc", "-no-hip-rt", "-fPIC", "-shared", "-cuid=test"];
    compile(output, HIP_SOURCE, &[&fixed[..], &[&architectures, &name]].concat(), flags);
}

/// A C program, or with `-shared` among the flags a library.
#[track_caller]
pub fn c(output: &Path, source: &str, flags: &[&str]) {
    compile(output, source, &["-x", "c", "-fPIC"], flags);
}
