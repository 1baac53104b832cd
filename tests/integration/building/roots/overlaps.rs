//! Layers that meet at one path, and what their archives and folders may hold.

use std::os::unix::fs::PermissionsExt;

use super::layers::layered;
use super::oci::{Layout, base_layer, layer};
use crate::building::support::{packed, reporting, small_root};
use crate::harness::{Execute, Workspace, require, scratch, sh, tree, write};

const UPPER: &str = "[[roots.made.layers]]\npath = \"upper\"";
const TARBALL: &str = "[[roots.made.layers]]\ntarball = \"sdk.tar.gz\"";

fn shell(workspace: &Workspace, script: &str) {
    sh(script).current_dir(workspace.root()).run().ok();
}

#[test]
fn a_layer_that_changes_a_link_on_its_own_way_writes_nothing_outside_the_root() {
    require!("bwrap");
    let outside = scratch();
    write(outside.path().join("m"), "precious");
    let before = tree::listing(outside.path());
    let prepared = || {
        let workspace = layered("cat /x/m", UPPER);
        workspace.file("upper/x/m", "upper").symlink("upper/x/l/x", outside.path());
        workspace
    };
    prepared().symlink("base/x/l", "..").run(["build"]).exits(2).says("a link or file at `/x`");
    tree::assert_matches(outside.path(), &before);

    // Here it replaces only a link, which is allowed.
    let workspace = prepared();
    workspace.symlink("base/real/l", "..").symlink("base/x", "real").run(["build"]);
    let roots = workspace.path(".rockpkg/cache/roots");
    let inside = outside.path().strip_prefix("/").unwrap().join("m");
    assert!(tree::find(&roots, "m").iter().any(|file| file.ends_with(&inside)));
    tree::assert_matches(outside.path(), &before);

    let workspace = reporting("echo", "[roots.made]\nimage = \"oci:image\"");
    let (layout, escape) = (Layout(workspace.path("image")), format!("x/l/x -> {}", outside.path().display()));
    let layers = [base_layer(), layer("", &["x/l -> .."]), layer("upper", &["x/", &escape, "x/m", "x/.wh.m"])];
    layout.tag(&[("8", &[layout.image("amd64", &layers)])]);
    workspace.build(&[]);
    tree::assert_matches(outside.path(), &before);
}

#[test]
fn a_link_or_file_replaces_only_a_folder_that_is_empty() {
    require!("bwrap");
    let workspace = layered("cat /data/file", UPPER);
    workspace.file("base/data/libmine.so", "").file("upper/usr/data/file", "upper").symlink("upper/data", "usr/data");
    workspace.run(["build"]).exits(2).says("`path upper`").says("`/data`").says("`path base`").says("`into`");
    shell(&workspace, "rm base/data/libmine.so");
    workspace.build(&[]);
    assert_eq!(packed(&workspace, "report"), "upper");
}

#[test]
fn a_layer_that_is_not_what_its_key_says_is_refused_with_the_mend() {
    let workspace = layered("echo", TARBALL);
    for (make, cause, mend) in [
        (": >sdk.tar.gz", "holds no files", "pack it again"),
        ("tar -czf sdk.tar.gz -T /dev/null", "holds no files", "pack it again"),
        ("yes '<html>' | head -n 300 >sdk.tar.gz", "not a tar or zip archive", "web page"),
        ("tar -c -C base bin | head -c 100000 >sdk.tar.gz", "cut short", "pack it again"),
        ("tar -cz -C base bin | head -c 100000 >sdk.tar.gz", "cut short", "pack it again"),
        ("rm sdk.tar.gz; mkdir sdk.tar.gz", "not an archive", "with `path`"),
    ] {
        shell(&workspace, &format!("({make}) || true"));
        workspace.run(["build"]).exits(2).says("sdk.tar.gz: ").says(cause).says(mend).never_says(".partial");
    }
    layered("echo", UPPER).file("upper", "").run(["build"]).exits(2).says("not a folder").says("with `tarball`");
}

#[test]
fn a_tarball_is_unpacked_as_an_image_s_layer_is() {
    require!("bwrap");
    let members = ["opt/x-1/", "opt/x -> /opt/x-1", "opt/x/tool", "opt/x/tool => opt/x/tool", "opt/twin => opt/x/tool"];
    for tables in [TARBALL, "[[roots.made.layers]]\nimage = \"oci:image\""] {
        let workspace = layered("cat /opt/x-1/tool /opt/twin", tables);
        let layout = Layout(workspace.path("image"));
        layout.tag(&[("8", &[layout.image("amd64", &[layer("a", &members)])])]);
        workspace.file("sdk.tar.gz", layer("a", &members)).build(&[]);
        assert_eq!(packed(&workspace, "report"), "aa");
        let modes = tree::find(&workspace.path(".rockpkg/cache/roots"), "tool");
        let modes = Vec::from_iter(modes.iter().map(|file| file.metadata().unwrap().permissions().mode() & 0o7777));
        assert_eq!(modes, [0o755, 0o755]);
    }
    let workspace = layered("echo", TARBALL);
    workspace.file("sdk.tar.gz", layer("", &["../climbs"])).run(["build"]).exits(2).says("leads out of the folder");
}

#[test]
fn a_folder_root_with_variables_may_hold_devices() {
    require!("bwrap");
    let workspace = reporting("echo $CC", "[roots.made]\npath = \"root\"\nenv = { CC = \"gcc\" }");
    small_root(&workspace.path("root"));
    shell(&workspace, "mkdir root/dev; mkfifo root/dev/initctl root/etc/pipe");
    workspace.build(&[]);
    assert_eq!(packed(&workspace, "report"), "gcc\n");
    workspace.file("root/etc/a\nb", "").run(["build"]).exits(2).says("rename it");
}

#[test]
fn a_root_s_path_comes_before_its_image_s() {
    require!("bwrap");
    let workspace = reporting("echo ${PATH#*:}", "[roots.made]\nimage = \"oci:image\"\nenv.PATH = \"/mine:/bin\"");
    let layout = Layout(workspace.path("image"));
    layout.tag(&[("8", &[layout.image("amd64", &[base_layer()])])]);
    workspace.build(&[]);
    let path = packed(&workspace, "report");
    assert!(path.starts_with("/mine:/bin:/opt/toolset/bin:/usr/local/sbin:"), "{path}");
    workspace.replace("arch-matrix.toml", ":/bin", ":$PATH").run(["plan"]).exits(2).says("`$` is not expanded");
    workspace.replace("arch-matrix.toml", "$PATH", "bin").run(["plan"]).exits(2).says("does not start with `/`");
}
