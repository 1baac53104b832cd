//! A folder that has mirrors in its subfolders.

use super::support::{get, serve_command};
use crate::harness::{Execute, Serving, Workspace, tree};
use crate::registry::support::{built, last_layer};

#[test]
fn its_repositories_are_served_with_their_images_and_nothing_else() {
    let site = Workspace::empty();
    tree::copy(&built(), &site.out().join("own"));
    // This is how a workspace looks.
    serve_command(&site, "", "").run().exits(2).says("no rockpkg repository");

    let mirror = ["mirror", "repo-out/own", "--trust", "repo-out/own/key.asc", "--out", "repo-out/vendor/rocm"];
    site.keyless().args(mirror).run().ok();
    site.file("repo-out/netrc", "classified").file("repo-out/vendor/index.html", "classified");
    site.symlink("repo-out/own/link", "../netrc");
    let serving = Serving::start(&site.out());
    for path in ["/", "/netrc", "/vendor/", "/own/link", "/own/../netrc", "/vendor/rocm/.updated/default"] {
        assert_eq!(get(&serving, path).0, 404, "{path}");
    }
    let (layer, _) = last_layer(&built(), "7.14-gfx942");
    for folder in ["own", "vendor/rocm"] {
        assert_eq!(get(&serving, &format!("/{folder}/")).0, 200);
        let image = format!("/v2/{folder}/stable/sdk");
        assert!(get(&serving, &format!("{image}/manifests/7.14-gfx942")).1.contains(&layer));
    }
    assert_eq!(get(&serving, "/healthz"), (200, "ok\n".into()));
}
