//! An image's variables, labels and entry point.

use std::process::Command;

use serde_json::json;

use super::support::{Image, base, on_base, switched};
use crate::harness::{Execute, PREFIX, Workspace, require, scratch, sh, tools, write};

fn built() -> Workspace {
    let workspace = on_base("recipes = [\"solver\", \"solver:dev\", \"notes\"]\nsource = \"https://example.org/sdk\"");
    workspace.replace("arch-matrix.toml", "modulefiles = false", "vendor = \"Lab\"");
    switched(&workspace, "solver", "");
    workspace.append("recipes/solver.toml", "[module]\nenv = { TUNING = \"{{ prefix }}/it's {{ gfx }}\" }");
    workspace.prebuilt("notes", &[("share/man/man1/notes.1", "notes")]).prebuilt("unused", &[("share/unused", "")]);
    workspace.replace("recipes/notes.toml", "\"MIT\"", "\"Apache-2.0 OR BSD-2-Clause\"");
    workspace.build(&[]);
    workspace
}

/// The layers laid over each other.
fn unpacked(image: &Image) -> tempfile::TempDir {
    let top = scratch();
    for layer in image.layers() {
        Command::new("tar")
            .args(["--no-same-owner", "-xf"])
            .arg(image.blob(layer))
            .arg("-C")
            .arg(top.path())
            .run()
            .ok();
    }
    top
}

#[test]
fn the_environment_is_what_the_module_sets_and_the_bases_other_settings_are_kept() {
    let modules = tools::unpacked("modules/usr/lib/modulecmd.tcl");
    require!("umoci", "tclsh", "zstd", &modules);
    let workspace = built();
    let image = Image::published(&workspace, "stable/sdk:7.14-gfx942");
    let top = unpacked(&image);
    let prefix = top.path().join("var").join(&PREFIX[1..]);
    let load = r#"eval "$(MODULEPATH=$2/share/modulefiles tclsh "$1" sh load amdrocm-solver/7.14-gfx942)"; env"#;
    let loaded = sh(load).arg(modules).arg(&prefix).env_clear().env("PATH", "/bin").env("LANG", "C").run().ok().lines();
    let is_setting = |line: &&String| line.contains(prefix.to_str().unwrap()) && !line.starts_with(['_', 'R']);
    let mut expected =
        Vec::from_iter(loaded.iter().filter(is_setting).map(|line| line.replace(prefix.to_str().unwrap(), PREFIX)));
    expected.push("LANG=C".into());
    expected.sort();
    assert_eq!(image.config()["config"]["Env"], json!(expected));
    assert_eq!(image.env()["PATH"], format!("{PREFIX}/targets/gfx942/bin:{PREFIX}/bin:/bin"));

    let config = &image.config()["config"];
    let kept = ["User", "Entrypoint", "Cmd", "WorkingDir"].map(|key| config[key].clone());
    assert_eq!(json!(kept), json!(["1000", ["/bin/sh"], ["-i"], "/srv"]));
    let index: serde_json::Value = serde_json::from_slice(&fs_err::read(base().join("index.json")).unwrap()).unwrap();
    let labels = json!({
        "org.opencontainers.image.authors": "Test <test@example.org>",
        "org.opencontainers.image.base.digest": index["manifests"][0]["digest"],
        "org.opencontainers.image.licenses": "(Apache-2.0 OR BSD-2-Clause) AND MIT",
        "org.opencontainers.image.source": "https://example.org/sdk",
        "org.opencontainers.image.title": "amdrocm sdk (gfx942)",
        "org.opencontainers.image.vendor": "Lab",
        "org.opencontainers.image.version": "7.14.0",
        "rockpkg.distro": "debian12",
        "rockpkg.prefix": PREFIX,
        "rockpkg.recipes": "notes,solver",
        "rockpkg.target": "gfx942",
        "team": "base",
    });
    assert_eq!(config["Labels"], labels);
}

#[test]
fn the_image_for_all_takes_the_target_that_is_asked_for_or_else_the_machines_or_else_the_first() {
    require!("umoci", "bwrap", "zstd");
    let workspace = built();
    let image = Image::published(&workspace, "stable/sdk:7.14-multiarch");
    assert_eq!(image.config()["config"]["Entrypoint"], json!(["/usr/local/bin/with-gfx", "/bin/sh"]));
    let top = unpacked(&image);
    let run = |entrypoint: &[&str], asked: &str| {
        let mut command = Command::new("bwrap");
        command.arg("--bind").arg(top.path()).args([
            "/",
            "--dev",
            "/dev",
            "--clearenv",
            "--setenv",
            "ROCKPKG_GFX",
            asked,
        ]);
        image.env().iter().for_each(|(name, value)| _ = command.args(["--setenv", name, value]));
        command.args(entrypoint).args(["sh", "-c", "echo $(which-solver) ${TUNING##*/}"]).run()
    };
    run(&[], "").ok().prints("gfx90a it's gfx90a");
    run(&["/usr/local/bin/with-gfx"], "").ok().prints("gfx90a it's gfx90a");
    run(&["/usr/local/bin/with-gfx"], "gfx942").ok().prints("gfx942 it's gfx942");
    run(&["/usr/local/bin/with-gfx"], "gfx1100").exits(2).says("this image has: gfx90a gfx942");

    for (node, version) in [("0", "0"), ("1", "90402")] {
        let properties = top.path().join(format!("sys/class/kfd/kfd/topology/nodes/{node}/properties"));
        write(properties, format!("simd_count 4\ngfx_target_version {version}\n"));
    }
    run(&["/usr/local/bin/with-gfx"], "").ok().prints("gfx942 it's gfx942");
    run(&["/usr/local/bin/with-gfx"], "gfx90a").ok().prints("gfx90a it's gfx90a");
}
