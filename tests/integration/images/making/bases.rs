//! Bases: their layers, their pins, and what the cache keeps of them.

use std::process::Command;

use super::support::{Image, base, on_base, workspace};
use crate::building::support::{Journal, noted_recipe, small_root};
use crate::harness::{Execute, Registry, Workspace, require, sh, tree};

const GFX942: &str = "stable/sdk:7.14-gfx942";

fn with_tool(workspace: Workspace) -> Workspace {
    workspace.prebuilt("tool", &[("share/tool.txt", "hello")]);
    workspace
}

fn copy_base(flags: &[&str], to: &str) {
    let mut skopeo = Command::new("skopeo");
    skopeo.args(["--insecure-policy", "copy", "--quiet"]).args(flags);
    skopeo.arg(format!("oci:{}", base().display())).arg(to).run().ok();
}

#[test]
fn a_docker_image_in_a_registry_is_pinned_kept_byte_for_byte_and_then_taken_from_the_cache() {
    require!("umoci", "skopeo", "docker-registry");
    let registry = Registry::open();
    let name = format!("{}/library/small:1", registry.host);
    copy_base(&["--format", "v2s2", "--dest-tls-verify=false"], &format!("docker://{name}"));
    let workspace = with_tool(workspace(&format!("base = {name:?}")));
    workspace.run(["build", "--locked"]).exits(2).says("for the base of the image `sdk`").says("rockpkg lock");
    workspace.run(["lock"]).ok().says("images.sdk");
    assert!(workspace.read("rockpkg.lock").contains("image: library/small:1"));
    workspace.run(["build", "--locked", "--offline"]).exits(1).says("`--offline`");
    workspace.build(&["--locked"]);

    let (image, original) = (Image::published(&workspace, GFX942), Image::in_layout(&base()));
    assert_eq!(image.layers()[0], original.layers()[0]);
    assert_eq!(image.config()["rootfs"]["diff_ids"][0], original.config()["rootfs"]["diff_ids"][0]);
    assert_eq!(tree::sha256(&image.blob(&image.layers()[0])), tree::sha256(&original.blob(&original.layers()[0])));

    drop(registry);
    workspace.run(["cache", "prune", "--older-than", "1h"]).ok();
    workspace.run(["doctor"]).ok().says("base of sdk");
    workspace.build(&["--offline", "--out", "elsewhere"]);
    workspace.run(["cache", "prune", "--max-size", "0"]).ok();
    workspace.run(["build", "--offline"]).exits(1).says("not in the cache");
}

#[test]
fn a_base_changes_only_with_the_lock_file_and_a_saved_plan_carries_its_pin() {
    require!("umoci");
    let workspace = with_tool(on_base(""));
    workspace.run(["lock"]).ok();
    workspace.run(["plan", "--save", "night"]).ok();
    sh("umoci config --image base:1 --config.env LANG=new").current_dir(workspace.root()).run().ok();
    workspace.run(["lock", "--update", "images.sdk"]).ok().says("images.sdk");
    workspace.build(&["--plan", "night"]);
    assert_eq!(Image::published(&workspace, GFX942).env()["LANG"], "C");

    workspace.run(["build"]).fails().says("sdk:7.14.0-gfx90a was already published").says("--release next");
    workspace.build(&["--release", "next"]);
    assert_eq!(Image::published(&workspace, GFX942).env()["LANG"], "new");
}

#[test]
fn a_missing_base_shows_before_anything_is_compiled_and_a_damaged_one_is_never_published() {
    require!("umoci", "skopeo");
    let workspace = workspace("base = \"oci-archive:base.tar\"");
    noted_recipe(&workspace, "solver", "");
    copy_base(&[], &format!("oci-archive:{}", workspace.path("base.tar").display()));
    workspace.run(["lock"]).ok();
    fs_err::rename(workspace.path("base.tar"), workspace.path("aside.tar")).unwrap();
    workspace.run(["doctor"]).exits(1).says("oci-archive:base.tar").says("missing");
    workspace.run(["build"]).exits(2).says("base.tar does not exist").says("base = \"oci-archive:base.tar\"");
    assert_eq!(Journal::of(&workspace).take(), [""; 0]);

    fs_err::rename(workspace.path("aside.tar"), workspace.path("base.tar")).unwrap();
    workspace.build(&["--no-publish"]);
    let layer = Image::in_layout(&base()).layers()[0]["digest"].as_str().unwrap().replace("sha256:", "");
    tree::damage(&workspace.path(".rockpkg/cache/downloads").join(layer));
    workspace.run(["build"]).exits(1).says("was damaged");
    workspace.build(&[]);
    workspace.run(["verify"]).ok();
}

#[test]
fn a_root_becomes_one_layer_that_tells_nothing_of_the_machine_or_the_day() {
    require!("zstd");
    let images = [("002", "20000"), ("022", "20001")].map(|(umask, day)| {
        let workspace = with_tool(workspace("base = \"Small\"\n[roots.small]\npath = \"root\""));
        workspace.matrix("[roots.tools]\npath = 'root'\nenv = { PATH = '/opt/bin' }\n[images.tools]\nbase = 'tools'");
        small_root(&workspace.path("root"));
        let traces = r#"umask "$1"; mkdir -p tmp var/log/apt var/cache/fontconfig etc/ssh; echo "apt:*:$2:0" >etc/shadow; chmod 640 etc/shadow
            for file in etc/hostname tmp/left var/log/apt/term.log var/cache/fontconfig/a.cache etc/ssh/ssh_host_rsa_key
            do echo "$2" >$file; done; echo same >etc/motd
            echo >bin/raised; chmod 5777 bin/raised; mkdir var/spool; chmod 3777 var/spool"#;
        sh(traces).args([umask, day]).current_dir(workspace.path("root")).run().ok();
        workspace.run(["lock", "--update", "images.sdk"]).ok();
        workspace.build(&["--gfx", "gfx942"]);
        let image = Image::published(&workspace, GFX942);
        let tools = Image::published(&workspace, "stable/tools:7.14-gfx942");
        (image.members(0), tools.config(), image.manifest)
    });
    assert_eq!(images[0], images[1]);
    let (members, config, _) = &images[0];
    for member in [
        "drwxrwxrwt 0/0 tmp/",
        "-rwxr-xr-x 0/0 bin/raised",
        "drwxrwxrwt 0/0 var/spool/",
        "-rw-r----- 0/0 etc/shadow",
        "-rw-r--r-- 0/0 etc/motd",
        "drwxr-xr-x 0/0 var/log/apt/",
    ] {
        assert!(members.contains(&member.into()), "{member} in {members:#?}");
    }
    assert_eq!(config["config"]["Cmd"][0], "/bin/sh");
    assert!(config["config"]["Env"].to_string().contains("PATH=/opt/rocm/core-7.14/bin:/opt/bin:/usr/local/sbin:"));
}

#[test]
fn a_command_needs_no_base_but_those_of_the_images_that_it_packs() {
    let workspace = with_tool(workspace("base = \"scratch\""));
    workspace.run(["lock"]).ok();
    workspace.build(&[]);
    workspace.matrix("[images.later]\nbase = \"oci:absent\"");
    let image = Image::published(&workspace, GFX942);
    fs_err::remove_file(image.blob(&image.layers()[0])).unwrap();
    workspace.run(["verify", "--repair", "--locked"]).ok().says("blobs/sha256");
    workspace.run(["verify", "--rebuild"]).ok().says("3 identical");
    workspace.run(["why", "tool", "--locked"]).ok();
}

#[test]
fn a_pin_that_its_layout_has_lost_is_called_the_base_of_its_image() {
    require!("umoci");
    let workspace = with_tool(on_base(""));
    workspace.file("rockpkg.lock", "version = 1\n[roots]\n");
    workspace.run(["plan", "--save", "night"]).ok().says("updated rockpkg.lock for the base of the image `sdk`");
    let change = "umoci config --image base:1 --config.env LANG=new && umoci gc --layout base";
    sh(change).current_dir(workspace.root()).run().ok();
    let run = workspace.run(["build"]).exits(1).says("the base of the image `sdk` is pinned to");
    run.says("rockpkg lock --update images.sdk").never_says("compiles");
}

#[test]
fn python_takes_a_roots_bytecode_in_the_image_if_it_does_in_the_root() {
    require!("zstd", "python3");
    let workspace = with_tool(workspace("base = \"small\"\n[roots.small]\npath = \"root\""));
    small_root(&workspace.path("root"));
    let compile = "mkdir modules; cd modules; echo 'a = 1' | tee fresh.py >stale.py; touch -d 2024-05-01 *.py
        python3 -m compileall --invalidation-mode timestamp .; echo 'a = 2' >stale.py";
    sh(compile).current_dir(workspace.path("root")).run().ok();
    workspace.build(&["--gfx", "gfx942"]);
    let image = Image::published(&workspace, GFX942);
    let import = r#"tar -xf "$1" modules; cd modules; python3 -Bv -c 'import fresh, stale' 2>&1"#;
    let run = sh(import).arg(image.blob(&image.layers()[0])).current_dir(workspace.root()).run().ok();
    run.never_says("bytecode is stale for 'fresh'").says("bytecode is stale for 'stale'");
}
