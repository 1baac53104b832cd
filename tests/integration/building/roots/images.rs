//! Roots that are OCI images.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use super::oci::{Layout, base_layer, layer, log_in, push, skopeo_copy};
use crate::building::support::{materials, packed, reporting, task_key};
use crate::harness::{Execute, Registry, Run, Workspace, binary, copy_program, require, scratch, sh, tree};

fn with_image(script: &str, image: &str) -> Workspace {
    reporting(script, &format!("[roots.made]\nimage = \"{image}\""))
}

/// Writes the layout `image`, whose `/etc/place` says `words`. Returns the digest of its manifest for x86-64.
fn write_layout(workspace: &Workspace, words: &str) -> String {
    let layout = Layout(workspace.path("image"));
    let ours = layout.image("amd64", &[base_layer(), layer(words, &["etc/place"])]);
    layout.tag(&[("8", &[layout.image("arm64", &[layer("arm", &["usr/", "etc/place"])]), ours.clone()])]);
    ours["digest"].as_str().unwrap()["sha256:".len()..].into()
}

#[test]
fn layers_are_applied_with_their_whiteouts_and_environment_by_a_user_who_is_not_root() {
    require!("root", "bwrap");
    let script = r#"for file in /data/* /data/*/*; do if [ -f "$file" ]; then echo "$file $(cat "$file")"; fi; done
echo "$TOOLSET $HOME ${PATH#*:}" /run/* /data/.wh.*"#;
    let (workspace, outside) = (with_image(script, "oci:image"), scratch());
    let lower = [
        "data/",
        "data/kept",
        "data/deleted",
        "data/replaced",
        "data/shadow",
        "data/tree/",
        "data/tree/leaf",
        "data/opaque/",
        "data/opaque/old",
        "data/becomes-file/",
        "data/becomes-file/leaf",
        "data/becomes-folder",
        "run/",
        "var/run -> /run",
        "data/twin => data/replaced",
    ];
    let escape = format!("data/outside -> {}", outside.path().display());
    let upper = [
        "data/.wh.deleted",
        "data/.wh.tree",
        "data/opaque/before",
        "data/opaque/.wh..wh..opq",
        "data/opaque/after",
        "data/replaced",
        "data/.wh.replaced",
        "data/becomes-file",
        "data/becomes-folder/",
        "data/becomes-folder/leaf",
        "var/run/through-link",
        "../../run/climbed",
        &escape,
        "data/outside/file",
    ];
    let layout = Layout(workspace.path("image"));
    layout.tag(&[("8", &[layout.image("amd64", &[base_layer(), layer("lower", &lower), layer("upper", &upper)])])]);
    copy_program(binary(), workspace.path("rockpkg"));
    sh("chown -R 65534 . \"$1\"").arg(outside.path()).current_dir(workspace.root()).run().ok();
    Command::new(workspace.path("rockpkg")).arg("build").uid(65534).gid(65534).current_dir(workspace.root()).run().ok();

    let expected = "/data/becomes-file upper\n/data/kept lower\n/data/replaced upper\n/data/shadow lower\n/data/twin lower\n\
        /data/becomes-folder/leaf upper\n/data/opaque/after upper\n/data/opaque/before upper\n\
        13 /rockpkg-build/home /opt/toolset/bin:/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/opt/rocm/bin \
        /run/climbed /run/through-link /data/.wh.*\n";
    assert_eq!(packed(&workspace, "report"), expected);
    assert_eq!(outside.path().read_dir().unwrap().count(), 0, "a link of the image led out of the root");
    let kept = tree::find_one(&workspace.path(".rockpkg/cache/roots"), "kept");
    assert_eq!(kept.metadata().unwrap().permissions().mode() & 0o7777, 0o755, "a set-ID bit reached the cache");
}

#[test]
fn a_layout_and_an_archive_of_one_image_are_one_root_and_a_changed_one_is_another() {
    require!("bwrap", "skopeo");
    let workspace = with_image("cat /etc/place", "oci:image:8");
    write_layout(&workspace, "first");
    workspace.build(&["--offline"]);
    assert_eq!(packed(&workspace, "report"), "first");
    let key = task_key(&workspace);

    let [layout, archive] = ["image", "image.tar"].map(|name| workspace.path(name).display().to_string());
    let pack = || skopeo_copy(&["--all"], &format!("oci:{layout}"), &format!("oci-archive:{archive}"));
    pack();
    workspace
        .replace("arch-matrix.toml", "oci:image:8", "oci-archive:image.tar")
        .build(&[])
        .never_says("making the root");
    assert_eq!(task_key(&workspace), key);

    write_layout(&workspace, "second");
    pack();
    workspace.build(&["--release", "2"]);
    assert_eq!(packed(&workspace, "report"), "second");
}

#[test]
fn a_registry_is_read_with_the_saved_login_and_the_lock_file_outlasts_a_moved_tag() {
    require!("bwrap", "skopeo", "docker-registry");
    let registry = Registry::with_password();
    let workspace = with_image("cat /etc/place", &format!("{}/base/el:8", registry.host));
    let run = |words: &str| -> Run {
        let mut command = workspace.command();
        command.env_remove("REGISTRY_AUTH_FILE").env_remove("DOCKER_CONFIG").env_remove("XDG_CONFIG_HOME");
        command.env("HOME", workspace.path("home")).env("XDG_RUNTIME_DIR", workspace.path("session"));
        command.args(words.split(' ')).run()
    };
    let first = write_layout(&workspace, "first");
    push(&registry, &workspace.path("image"), "oci", "base/el:8");
    run("plan").ok();
    run("lock").exits(1).says("without credentials").says("podman login");

    log_in(&registry, &workspace.path("session/containers/auth.json"));
    run("lock").ok();
    let lock = workspace.read("rockpkg.lock");
    assert!(lock.contains(&first) && lock.contains("base/el:8") && !lock.contains("127.0.0.1"), "{lock}");

    // Docker's own formats, and Docker's own file of credentials.
    write_layout(&workspace, "second");
    push(&registry, &workspace.path("image"), "v2s2", "base/el:8");
    fs_err::remove_dir_all(workspace.path("session")).unwrap();
    log_in(&registry, &workspace.path("home/.docker/config.json"));
    run("build --locked").ok().says("layer 2 of 2").never_says("open sesame");
    assert_eq!(packed(&workspace, "report"), "first");
    let materials = materials(&workspace);
    assert!(materials.contains(&first) && !materials.contains("127.0.0.1"), "{materials}");

    sh("rm -r data/docker/registry/v2/repositories/base/el/_manifests/revisions/sha256/\"$1\"")
        .arg(&first)
        .current_dir(registry.folder.path())
        .run()
        .ok();
    run("build --cache empty").exits(1).says(&first).says("rockpkg lock --update made");
    run("lock --update made").ok().stdout_has(&first);
    run("build --release 2").ok();
    assert_eq!(packed(&workspace, "report"), "second");

    workspace.replace("arch-matrix.toml", "el:8", "el:9");
    run("build").exits(2).says("has no image").says("base/el:9");
    drop(registry);
    workspace.replace("arch-matrix.toml", "el:9", "el:8");
    run("build --release 2 --offline").ok();
}

#[test]
fn an_image_that_cannot_serve_is_refused_with_the_cause() {
    require!("bwrap");
    let refused = |image: &str, code: i32, cause: &str, prepare: &dyn Fn(&Layout)| {
        let workspace = with_image("echo", image);
        prepare(&Layout(workspace.path("image")));
        workspace.run(["build"]).exits(code).says(cause).says("arch-matrix.toml");
        assert_eq!(tree::find(&workspace.path(".rockpkg"), "place").len(), 0, "a part of the root stayed");
    };
    let small = |layout: &Layout, architecture: &str| layout.image(architecture, &[layer("x", &["usr/", "etc/place"])]);
    let tagged = |layout: &Layout| layout.tag(&[("8", &[small(layout, "amd64")]), ("9", &[small(layout, "arm64")])]);
    refused("oci:image", 2, "several images: 8, 9", &tagged);
    refused("oci:image:9", 2, "the image is for linux/arm64", &tagged);
    refused("oci:image:7", 2, "no tag `7`", &tagged);
    refused("oci:recipes", 2, "is not an OCI layout", &|_| {});
    refused("oci-archive:missing.tar", 2, "does not exist", &|_| {});
    refused("docker-archive:image.tar", 2, "skopeo copy", &|_| {});
    refused("https://registry.example.org/el:8", 2, "is not the name of an image", &|_| {});
    refused("oci:image", 2, "names no file", &|layout| {
        layout.tag(&[("8", &[layout.image("amd64", &[layer("x", &["etc/place", "etc/.wh..."])])])]);
    });
    refused("oci:image", 1, "does not have that digest", &|layout| {
        layout.tag(&[("8", &[layout.image("amd64", &[layer("x", &["etc/place"]), base_layer()])])]);
        tree::damage(tree::find(&layout.0, "*").iter().max_by_key(|file| file.metadata().unwrap().len()).unwrap());
    });
}

#[test]
fn no_path_of_this_machine_is_recorded_and_images_of_one_name_keep_their_own_pins() {
    require!("bwrap");
    let (first, second) = (Workspace::empty(), Workspace::empty());
    let digests = [write_layout(&first, "first"), write_layout(&second, "second")];
    let table = |at: &Workspace| format!("[[roots.made.layers]]\nimage = \"oci:{}:8\"\n", at.path("image").display());
    let workspace = reporting("cat /etc/place", &(table(&first) + &table(&second)));
    workspace.run(["lock"]).ok();
    workspace.build(&["--locked"]);
    assert_eq!(packed(&workspace, "report"), "second");
    for text in [workspace.read("rockpkg.lock"), materials(&workspace)] {
        assert!(text.contains("oci:image:8") && !text.contains("/image"), "{text}");
        assert!(digests.iter().all(|digest| text.contains(digest)), "{text}");
    }
}

#[test]
fn doctor_notices_a_layout_that_lacks_the_pinned_manifest() {
    require!("bwrap");
    for image in ["oci:image", "oci-archive:image.tar"] {
        let workspace = with_image("echo", image);
        let publish = |words: &str| {
            let digest = write_layout(&workspace, words);
            sh("tar -cf image.tar -C image .").current_dir(workspace.root()).run().ok();
            digest
        };
        let pinned = publish("first");
        workspace.run(["lock"]).ok();
        workspace.run(["doctor"]).ok();
        fs_err::remove_dir_all(workspace.path("image")).unwrap();
        publish("second");
        workspace.run(["doctor"]).exits(1).says(&pinned).says("rockpkg lock --update made");
    }
}
