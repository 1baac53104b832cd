//! A key that changes makes every user compile everything again. Nothing here is fetched or built.

use std::path::Path;

use serde_json::json;

use super::support::{assert_golden, locked, read_json, run};
use crate::harness::{Execute, Workspace, sh, tree};

const SCRIPT: &str = "system = \"script\"\nrun = \"make install\"";

/// `SHA256` and `COMMIT` in the source stand for fixed ones.
fn add_recipe(workspace: &Workspace, name: &str, source: &str, build: &str) {
    let source = source.replace("SHA256", &"a".repeat(64)).replace("COMMIT", &"b".repeat(40));
    let head = "summary = \"A recipe\"\nlicense = \"MIT\"";
    workspace.recipe(name, &format!("{head}\n[source]\n{source}\n[build]\n{build}\n"));
}

/// A folder with a file, a program and a link.
fn add_folder(workspace: &Workspace, folder: &str) {
    let program = format!("{folder}/usr/bin/tool");
    workspace.file(format!("{folder}/etc/name"), "text").file(&program, "program").chmod(&program, 0o755);
    workspace.symlink(format!("{folder}/bin"), "usr/bin");
    // The key of an unpacked artifact covers every mode bit, so none is left to the umask.
    sh("chmod -R u+rw,go=rX \"$1\"").arg(workspace.path(folder)).run().ok();
}

fn add_distro(workspace: &Workspace, root: &str) {
    workspace.matrix(&format!("[distros.on-{root}]\nfamily = \"debian\"\nglibc = \"2.36\"\nroot = \"{root}\""));
}

fn keys(workspace: &Workspace, roots: &[&str]) -> String {
    let distros = Vec::from_iter(roots.iter().map(|root| format!("on-{root}"))).join(",");
    let plan = run(workspace, &format!("plan --offline --json --distro {distros}")).ok().json();
    let line =
        |task: &serde_json::Value| format!("{} {}\n", task["key"].as_str().unwrap(), task["id"].as_str().unwrap());
    plan["tasks"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn every_source_and_build_system_keeps_its_key() {
    let workspace = Workspace::new();
    workspace.matrix("[roots.fixed]\npath = \"root\"");
    add_distro(&workspace, "fixed");
    for folder in ["root", "recipes/code", "recipes/artifacts/blas_lib_generic"] {
        add_folder(&workspace, folder);
    }
    for file in ["code.tar.gz", "fix.patch", "artifacts/blas_lib_gfx94X.tar.xz", "artifacts/blas_dev_gfx90a.tar.zst"] {
        workspace.file(format!("recipes/{file}"), file);
    }
    let (folder, git) = ("path = \"code\"", "git = \"https://git.invalid/code\"\nrev = \"COMMIT\"");
    let prebuilt = "system = \"prebuilt\"";
    let cmake = "system = \"cmake\"\nper-target = true\ncompiler = \"clang\"\noptions = { GPU = \"{{ gfx }}\" }";
    for (name, source, build) in [
        ("folder", folder, SCRIPT),
        ("archive", "path = \"code.tar.gz\"", SCRIPT),
        (
            "patched",
            "path = \"code.tar.gz\"\nunpack = \"inner.zip\"\nsubdir = \"lib\"\npatches = [\"fix.patch\"]",
            SCRIPT,
        ),
        ("url", "url = \"https://files.invalid/code.tar.gz\"\nsha256 = \"SHA256\"", SCRIPT),
        ("git", git, SCRIPT),
        ("git-part", &format!("{git}\nsubdir = \"lib\"\ninclude = [\"cmake\"]\nsubmodules = false"), SCRIPT),
        ("debian", "debian = \"code\"\nsuite = \"sid\"\nsha256 = \"SHA256\"", SCRIPT),
        ("pypi", "pypi = \"code\"\nsha256 = \"SHA256\"", "system = \"python\""),
        ("therock", "artifacts = \"artifacts\"\nnames = [\"blas\"]", &format!("{prebuilt}\nper-target = true")),
        ("prebuilt", folder, prebuilt),
        ("cmake", folder, cmake),
        ("cmake-apart", folder, &format!("{cmake}\nreuse-folder = false\nskip-targets = [\"gfx90a\"]")),
        ("needy", folder, &format!("{SCRIPT}\nneeds = [\"git\", \"prebuilt\"]\nenv = {{ A = \"{{{{ series }}}}\" }}")),
    ] {
        add_recipe(&workspace, name, source, build);
    }
    assert_golden("keys_of_recipes", &keys(&workspace, &["fixed"]));
}

#[test]
fn every_root_keeps_its_key() {
    let workspace = locked();
    let sha256 = "c".repeat(64);
    let repository = r#"{ url = "https://apt.invalid/rocm", suite = "stable", key = "key.asc" }"#;
    workspace.matrix(&format!(
        r#"folder = {{ path = "root" }}
tarball = {{ tarball = "root.tar" }}
download = {{ tarball = "https://files.invalid/root.tar", sha256 = "{sha256}" }}
unpinned-suite = {{ debian = "trixie", packages = ["hipcc"], repositories = [{repository}] }}
unpinned-debs = {{ layers = [{{ debs = ["hipcc"], repositories = [{repository}] }}] }}
[roots.layered]
layers = [{{ tarball = "root.tar" }}, {{ path = "root", into = "/opt" }}]
links = {{ "/bin/sh" = "bash" }}
env = {{ CC = "clang" }}"#
    ));
    workspace.file("root.tar", "an archive").file("key.asc", "a key");
    workspace.replace("rockpkg.lock", "conda: clang", "conda for glibc 2.36: clang");
    add_folder(&workspace, "root");
    add_recipe(&workspace, "tool", "pypi = \"code\"\nsha256 = \"SHA256\"", SCRIPT);
    let pinned = ["bootstrapped", "image", "debs", "conda"];
    let roots =
        [&pinned[..], &["folder", "tarball", "download", "unpinned-suite", "unpinned-debs", "layered"]].concat();
    roots.iter().for_each(|root| add_distro(&workspace, root));
    // This fails if a pin no longer fits its root.
    run(&workspace, "plan --offline --locked --distro on-bootstrapped,on-image,on-debs,on-conda").ok();
    assert_golden("keys_of_roots", &keys(&workspace, &roots));
}

/// The key is the digest of these inputs, as in any root, but one of them is this machine's C library.
#[test]
fn a_key_on_the_host_covers_the_same_programs() {
    let workspace = Workspace::new();
    let build = "system = \"cmake\"\ncompiler = \"clang\"\ntools = [\"awk\"]\noptions = { FC = \"gfortran\" }";
    add_recipe(&workspace, "tool", "pypi = \"code\"\nsha256 = \"SHA256\"", build);
    for program in ["cc", "c++", "ld", "cmake", "clang-21", "clang-22", "awk", "gfortran", "make"] {
        workspace.file(format!("bin/{program}"), program).chmod(format!("bin/{program}"), 0o755);
    }
    workspace.command().args(["plan", "--offline", "--save", "saved"]).env("PATH", workspace.path("bin")).run().ok();
    let mut inputs = read_json(workspace.path(".rockpkg/cache/plans/saved"))["tasks"]["tool@host"].take();
    for libc in ["/usr/lib/x86_64-linux-gnu/libc.so.6", "/lib/x86_64-linux-gnu/libc.so.6", "/lib64/libc.so.6"] {
        let expected = Path::new(libc).exists().then(|| json!(tree::sha256(Path::new(libc))));
        assert_eq!(inputs["toolchain"].as_object_mut().unwrap().remove(libc), expected, "{libc}");
    }
    assert_golden("key_on_the_host", &format!("{inputs:#}"));
}
