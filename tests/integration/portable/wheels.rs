//! What is in the wheels, judged by the real pip and uv.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use super::python::{self, Installer, Venv, stable, wheels_only};
use super::starter;
use crate::harness::{Execute, Server, TARGETS, checkout, compile, require, scratch, sh, tree};

const LOADED_TARGET: &str = "import ctypes, rocm_sdk
rocm_sdk.load('libkrylov.so.1').krylov_cg, rocm_sdk.load('libeinsum.so.1').einsum
name = rocm_sdk.load('libkrylov_kernels.so.1').krylov_kernels_target
name.restype = ctypes.c_char_p
print(name().decode())";

fn each_extra_installs_runs_and_leaves_nothing(installer: Installer) {
    if !starter::can_be_built() || !python::is_available() {
        return;
    }
    let server = Server::start(&starter::repository());
    let (stable, venv) = (format!("{}/stable", server.url()), Venv::new(installer));
    let empty = venv.listing();

    venv.install(&stable, &["rocm[profiler]"]).ok();
    assert_eq!(venv.names(), ["amdrocm-codeobj", "rocm", "rocm-profiler"]);
    venv.program("kernel-report").arg("--help").run().ok().says("OCCUPANCY");
    assert!(server.take_requests().iter().any(|request| request.path.ends_with(".whl.metadata")));
    let prefix = venv.prefix("rocm_sdk");

    venv.install(&stable, &["rocm[hpc]"]).ok();
    assert!(prefix.join("lib/libkrylov.so.1").is_file() && !prefix.join("include/krylov.h").exists());
    venv.python(LOADED_TARGET).run().fails().says("is a wheel for your GPU's target installed?");

    venv.install(&stable, &["rocm[device-gfx942]"]).ok();
    venv.python(LOADED_TARGET).run().ok().prints("gfx942");
    let code = tree::find_one(&prefix, "*.hsaco");
    venv.program("kernel-report").arg(code).run().ok().says("gfx942").says("einsum_matmul");
    venv.program("kernel-report").env("ROCKPKG_GFX", "gfx90a").run().exits(1).says("only these are installed: gfx942");

    venv.install(&stable, &["rocm[device-all]"]).ok();
    for target in TARGETS {
        venv.python(LOADED_TARGET).env("ROCKPKG_GFX", target).run().ok().prints(target);
    }
    venv.uninstall(&venv.names().iter().map(String::as_str).collect::<Vec<_>>());
    venv.assert_is(&empty);

    venv.install(&stable, &["rocm[devel]"]).ok();
    let link = r#"echo '#include <krylov.h>
        int main(void) { krylov_matrix none = {0}; return krylov_cg(&none, 0, 0, 1, 1); }' >main.c
        cc main.c -I"$1/include" -L"$1/lib" -Wl,-rpath,"$1/lib" -lkrylov -leinsum; ./a.out"#;
    sh(link).arg(&prefix).current_dir(scratch().path()).run().ok();

    if matches!(installer, Installer::Uv) {
        venv.install(&stable, &["rocm[device-gfx942]"]).ok();
        let mut cmake = sh(r#"cmake -S "$1" -DCMAKE_PREFIX_PATH="$2" >&2; cmake --build . >&2; ./solve"#);
        cmake.arg(checkout("tests/integration/clients/program")).arg(venv.prefix("rocm_sdk"));
        cmake.current_dir(scratch().path()).run().ok().prints("1.000 2.000 5.000 gfx942");
    }
}

#[test]
fn with_pip_each_extra_installs_runs_and_leaves_nothing() {
    each_extra_installs_runs_and_leaves_nothing(Installer::Pip);
}

#[test]
fn with_uv_each_extra_installs_runs_and_leaves_nothing() {
    each_extra_installs_runs_and_leaves_nothing(Installer::Uv);
}

#[test]
fn the_platform_tag_is_the_one_that_the_files_earn() {
    require!("clang");
    let workspace = wheels_only();
    let library = |recipe: &str, source: &str, flags: &[&str]| {
        let file = workspace.prebuilt(recipe, &[]).path(format!("recipes/{recipe}/lib/lib{recipe}.so"));
        compile::c(&file, source, &[&["-shared"], flags].concat());
    };
    library("old", "int puts(const char *); void f(void) { puts(\"x\"); }", &[]);
    library("new", "int gettid(void); int f(void) { return gettid(); }", &[]);
    let foreign = workspace.path("libforeign.so.1");
    compile::c(&foreign, "void g(void) {}", &["-shared", "-Wl,-soname,libforeign.so.1"]);
    library("needy", "void g(void); void f(void) { g(); }", &[foreign.to_str().unwrap()]);
    // Each has a copy of its own, which only the library beside it finds.
    for recipe in ["bundling", "mixed"] {
        let private = workspace.prebuilt(recipe, &[]).path(format!("recipes/{recipe}/lib/{recipe}"));
        workspace.file(private.join("libforeign.so.1"), fs_err::read(&foreign).unwrap());
        let flags = ["-shared", "-Wl,-rpath,$ORIGIN", foreign.to_str().unwrap()];
        compile::c(&private.join("libuser.so"), "void g(void); void f(void) { g(); }", &flags);
    }
    library("mixed", "void g(void); void f(void) { g(); }", &[foreign.to_str().unwrap()]);
    workspace.matrix("[libraries]\n\"libforeign.so.1\" = \"libforeign1\"");
    workspace.prebuilt("text", &[("share/text.txt", "hello")]).build(&[]);

    let tags = [
        ("old", "manylinux_2_5_x86_64"),
        ("new", "manylinux_2_30_x86_64"),
        ("needy", "linux_x86_64"),
        ("bundling", "manylinux_2_5_x86_64"),
        ("mixed", "linux_x86_64"),
        ("text", "any"),
    ];
    for (recipe, tag) in tags {
        workspace.published("stable/whl", &format!("amdrocm_{recipe}-7.14.0-py3-none-{tag}.whl"));
    }
}

#[test]
fn large_files_links_and_odd_names_arrive_under_the_names_that_the_recipe_gives() {
    if !python::is_available() {
        return;
    }
    let workspace = wheels_only();
    let odd = ["a b.txt", "comma,\"quote\".txt", "größe-日本.txt", ".hidden", "100%#?.txt", "back\\slash", "empty"];
    let large: String = (0..700_000).map(|number| format!("{number}\n")).collect();
    workspace.prebuilt("odd", &[("share/large.txt", &large), ("bin/greet.sh", "#!/bin/sh\necho \"hello $1\"\n")]);
    for name in odd {
        workspace.file(format!("recipes/odd/share/odd/{name}"), name.replace("empty", ""));
    }
    workspace.chmod("recipes/odd/bin/greet.sh", 0o755).symlink("recipes/odd/bin/greet", "greet.sh");
    workspace.symlink("recipes/odd/share/alias", "odd").symlink("recipes/odd/share/nowhere", "missing");
    workspace.append("recipes/odd.toml", "[wheel]\nname = \"Odd_Things\"\nextra = \"Odd.Ones\"").build(&[]);

    for installer in [Installer::Pip, Installer::Uv] {
        let venv = Venv::new(installer);
        let empty = venv.listing();
        venv.install(&stable(&workspace), &["amdrocm[odd-ones]"]).ok();
        let prefix = venv.prefix("amdrocm_sdk");
        for folder in ["share/odd", "share/alias"] {
            tree::assert_matches(&prefix.join(folder), &tree::listing(&workspace.path("recipes/odd/share/odd")));
        }
        assert!(fs_err::read_to_string(prefix.join("share/large.txt")).unwrap() == large);
        assert_eq!(prefix.join("share/large.txt").metadata().unwrap().permissions().mode() & 0o111, 0);
        assert!(!prefix.join("share/nowhere").is_symlink());
        venv.program("greet").arg("big world").run().ok().prints("hello big world");
        venv.uninstall(&["amdrocm", "odd-things"]);
        venv.assert_is(&empty);
    }
}

#[test]
fn shared_code_reaches_the_chosen_targets_library() {
    require!("clang");
    if !python::is_available() {
        return;
    }
    let workspace = wheels_only();
    let source = |path: &str| workspace.path("recipes/solver").join(path);
    for target in TARGETS {
        compile::hip_library(&source(&format!("{target}.so")), &[target], &["-Wl,-soname,libgpu.so"]);
    }
    let (kernels, runpath) = (source("gfx942.so"), "-Wl,--enable-new-dtags,-rpath,$ORIGIN/../lib");
    let link = |output: &Path, text: &str, flag: &str| {
        let text = format!("const char *built_for(void); int puts(const char *); {text}");
        compile::c(output, &text, &[kernels.to_str().unwrap(), runpath, flag]);
    };
    link(&source("tree/lib/libfront.so"), "void say(void) { puts(built_for()); }", "-shared");
    link(&source("tree/bin/say"), "int main(void) { puts(built_for()); }", "-pie");
    workspace.file("recipes/solver/tree/bin/signals", "#!/bin/sh\nexec grep SigIgn /proc/self/status\n");
    let install =
        r#"mkdir -p "$DESTDIR$PREFIX"; cp -r tree/. "$DESTDIR$PREFIX"; cp $GFX.so "$DESTDIR$PREFIX/lib/libgpu.so""#;
    workspace.chmod("recipes/solver/tree/bin/signals", 0o755);
    workspace.local_recipe("solver", &format!("system = \"script\"\nper-target = true\nrun = '{install}'"));
    workspace.append("recipes/solver.toml", "[wheel]\ntarget-extra = \"gpu\"").build(&[]);

    let venv = Venv::new(Installer::Uv);
    venv.install(&stable(&workspace), &["amdrocm[gpu-all]"]).ok();
    for target in TARGETS {
        venv.program("say").env("ROCKPKG_GFX", target).run().ok().prints(target);
        let mut python = venv.python("import amdrocm_sdk; amdrocm_sdk.load('libfront.so').say()");
        python.env("ROCKPKG_GFX", target).run().ok().prints(target);
    }
    // Python ignores SIGPIPE, and a program that inherited that would not end with its pipe.
    let direct = Command::new(source("tree/bin/signals")).run().ok();
    venv.program("signals").run().ok().prints(&direct.stdout);
}

#[test]
fn a_name_that_is_taken_or_not_allowed_is_refused() {
    let workspace = wheels_only();
    workspace.prebuilt("tool", &[("share/a.txt", "a")]).append("recipes/tool.toml", "[wheel]\nname = \"two words\"");
    workspace.run(["build"]).exits(2).says("`two words` cannot name a wheel").says("tool.toml");
    workspace.replace("recipes/tool.toml", "two words", "AMDROCm");
    workspace.run(["build"]).exits(2).says("two wheels are named `amdrocm`");
}
