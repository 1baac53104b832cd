//! Which layer a file goes to, and what a layer's digest follows from.

use std::collections::BTreeSet;

use super::support::{Image, base, on_base, switched, workspace};
use crate::clients::starter::{ALL_TARGETS, Starter, can_be_built};
use crate::harness::{Containers, Execute, PREFIX, Serving, Workspace, require, sh, tree};

const SCRATCH: &str = "base = \"scratch\"";

#[test]
fn the_starters_15_images_share_every_layer_but_one_and_the_image_for_all_has_those_layers() {
    require!("umoci");
    if !can_be_built() {
        return;
    }
    let starter = Starter::new();
    let matrix = starter.workspace.read("arch-matrix.toml");
    let example = matrix.split("\n\n").find(|paragraph| paragraph.starts_with("# [images.sdk]")).unwrap();
    let table = example.replace("# ", "").replace("\"debian:13\"", &format!("\"oci:{}\"", base().display()));
    starter.workspace.matrix(&format!("[output]\nformats = []\n{table}"));
    starter.build(&["--distro", "debian13", "--skip-tests"]);

    let image = |suffix: &str| Image::published(&starter.workspace, &format!("stable/sdk:7.14.0-{suffix}"));
    let (images, for_all) = (ALL_TARGETS.map(image), image("multiarch"));
    for one in &images {
        assert_eq!((one.layers().len(), &one.layers()[..2]), (3, &for_all.layers()[..2]));
        assert!(for_all.layers().contains(&one.layers()[2]));
    }
    assert_eq!(BTreeSet::from_iter(images.iter().map(|one| one.layers()[2].to_string())).len(), 15);
    // The base, the shared layer, the targets' and the chooser's; a manifest and a configuration for each image.
    assert_eq!(
        tree::find(&starter.workspace.out().join("stable/oci/blobs/sha256"), "?*")
            .iter()
            .filter(|file| file.is_file())
            .count(),
        18 + 2 * 16
    );
    assert!(images[2].names(1).contains(&"kernel-report".into()) && images[2].names(1).contains(&"krylov.h".into()));
    let link = "lib/libkrylov_kernels.so.1 -> ../targets/gfx942/lib/libkrylov_kernels.so.1";
    assert!(images[2].members(2).iter().any(|member| member.ends_with(link)), "{:#?}", images[2].members(2));
}

#[test]
fn a_layer_keeps_its_digest_whatever_the_night_the_selection_and_the_machine() {
    let [first, second] = [(); 2].map(|()| {
        let workspace = workspace(SCRATCH);
        workspace.replace("arch-matrix.toml", "modulefiles = false", "");
        switched(&workspace, "solver", "");
        switched(&workspace, "tensor", "skip-targets = [\"gfx90a\"]");
        workspace.prebuilt("notes", &[("share/notes.txt", "old")]);
        workspace
    });
    let night = |workspace: &Workspace, day: &str, flags: &[&str]| {
        workspace.build(&[&["--channel", "nightly", "--date", &format!("2026-01-{day}")], flags].concat());
        Image::published(workspace, &format!("nightly/sdk:7.14.0a202601{day}-gfx942"))
    };
    let whole = night(&first, "01", &[]);
    assert_eq!(whole.manifest, night(&second, "01", &["--gfx", "gfx942", "--jobs", "1"]).manifest);
    let later = night(&second, "02", &[]);
    assert_eq!(later.layers(), whole.layers());
    assert_ne!(later.manifest["config"], whole.manifest["config"]);

    // Only gfx942 has `tensor`, so its shared files are in a layer of their own.
    let without = Image::published(&first, "nightly/sdk:7.14-gfx90a");
    assert_eq!((without.layers().len(), &without.layers()[0]), (2, &whole.layers()[0]));
    assert_eq!(whole.names(1), ["tensor.h", "tensor.txt"]);

    second.file("recipes/notes/share/notes.txt", "new");
    let changed = night(&second, "03", &[]);
    assert_ne!(changed.layers()[0], whole.layers()[0]);
    assert_eq!(changed.layers()[1..], whole.layers()[1..]);
}

#[test]
fn large_files_are_compressed_once_for_debs_and_images_and_an_unchanged_layer_is_not_written_again() {
    require!("zstd");
    let workspace = workspace("base = \"scratch\"\n[images.old]\nbase = \"scratch\"\ncompression = \"gzip\"");
    workspace.replace("arch-matrix.toml", "formats = []", "formats = [\"deb\"]");
    let large = String::from_iter((0..250_000).map(|number| format!("{number}\n")));
    workspace.prebuilt("data", &[("share/a.txt", "small"), ("share/b.dat", &large), ("share/c.txt", "small")]);
    workspace.build(&[]);
    let chunks = || tree::find(&workspace.path(".rockpkg/cache/pieces"), &"?".repeat(64));
    assert_eq!(chunks().len(), 2);

    for (name, program) in [("sdk", "zstd"), ("old", "gzip")] {
        let image = Image::published(&workspace, &format!("stable/{name}:7.14-gfx942"));
        assert_eq!(image.layers()[0]["mediaType"], format!("application/vnd.oci.image.layer.v1.tar+{program}"));
        let plain = sh(r#""$1" -dc <"$2" | sha256sum"#).arg(program).arg(image.blob(&image.layers()[0])).run().ok();
        assert_eq!(image.config()["rootfs"]["diff_ids"][0], format!("sha256:{}", &plain.stdout[..64]));
    }

    fs_err::remove_dir_all(workspace.path(".rockpkg/cache/pieces/gz-fast-2")).unwrap();
    workspace.build(&["--release", "next"]);
    let next = Image::published(&workspace, "stable/old:7.14.0.post2-gfx942");
    assert_eq!(next.config()["config"]["Labels"]["org.opencontainers.image.version"], "7.14.0.post2");
    assert_eq!(chunks().len(), 1);
}

#[test]
fn the_bases_links_and_the_modes_and_owners_of_its_folders_stay() {
    require!("root", "podman", "bwrap", "umoci");
    let workspace = on_base("");
    workspace.prebuilt("tool", &[("share/tool.txt", "hello")]);
    workspace.append("recipes/tool.toml", "[package.system]\n\"/srv/tool.txt\" = \"share/tool.txt\"");
    workspace.build(&["--gfx", "gfx942"]);
    let members = Image::published(&workspace, "stable/sdk:7.14-gfx942").members(1);
    let expected =
        ["drwxr-x--- 1000/50 srv/", "-rw-r--r-- 0/0 srv/tool.txt", "drwxr-xr-x 0/0 var/", "drwxrwxrwt 0/0 var/opt/"];
    assert_eq!(members[..4], expected);

    let (serving, containers) = (Serving::start(&workspace.out()), Containers::new());
    let name = format!("{}/stable/sdk:7.14-gfx942", serving.host());
    containers.pull(&name).ok();
    let script = format!("[ -L /opt ] && [ -k /opt/ ] && cat {PREFIX}/share/tool.txt");
    containers.run(&name, &["sh", "-c", &script]).ok().prints("hello");
}

#[test]
fn a_file_that_clients_would_take_for_a_whiteout_or_that_would_hide_a_folder_is_refused() {
    require!("umoci");
    let workspace = on_base("");
    workspace.prebuilt("tool", &[("share/.wh.data", "mine"), ("share/tool.txt", "hello")]);
    workspace.run(["build"]).exits(1).says("the image `sdk`").says("share/.wh.data").says("`exclude`");
    workspace.append(
        "recipes/tool.toml",
        "[package]\nexclude = [\"share/.wh.data\"]\n[package.system]\n\"/etc/place/x\" = \"share/tool.txt\"",
    );
    workspace.run(["build"]).exits(1).says("/etc/place is a folder in the packages, and a file in the base");
    assert!(!workspace.out().join("stable/oci").exists());
}
