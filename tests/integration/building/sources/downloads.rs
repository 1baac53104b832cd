//! The sources `url` and `pypi`, and `--offline`.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::building::support::{COPY_ALL, archive, assert_nothing_published, packed, tool, workspace};
use crate::harness::{Execute, Reply, Server, Workspace, require, tree};

/// A workspace whose recipe is an archive of 10 KiB on this server, and the archive's checksum.
fn served() -> (Workspace, Server, String) {
    let workspace = workspace();
    let sha256 = archive(&workspace.path("site/tool.tar"), &[("word", "served")]);
    let server = Server::start(&workspace.path("site"));
    tool(&workspace, &format!("url = \"{}/tool.tar\"\nsha256 = \"{sha256}\"", server.url()), COPY_ALL);
    (workspace, server, sha256)
}

fn ranges(server: &Server) -> Vec<String> {
    server.take_requests().iter().map(|request| request.headers.get("range").cloned().unwrap_or_default()).collect()
}

#[test]
fn a_download_is_retried_and_goes_on_where_it_was_cut_off() {
    let ((workspace, server, _), count) = (served(), AtomicUsize::new(0));
    server.on_request(move |_| match count.fetch_add(1, Ordering::SeqCst) {
        0 => Reply::Status(503),
        1 | 2 => Reply::CutOff(1000),
        _ => Reply::Normal,
    });
    workspace.build(&[]);
    assert_eq!(ranges(&server), ["", "", "bytes=1000-", "bytes=2000-"]);
    assert_eq!(packed(&workspace, "word"), "served");
}

#[test]
fn the_next_run_resumes_a_download_even_if_the_server_ignores_ranges() {
    let (workspace, server, _) = served();
    server.on_request(|_| Reply::CutOff(100));
    workspace.run(["build", "--retry-for", "0"]).exits(1).says("cannot fetch").says("tool.toml");
    assert_nothing_published(&workspace);
    let taken = 100 * ranges(&server).len();
    server.on_request(|_| Reply::IgnoreRange);
    workspace.build(&[]);
    assert_eq!(ranges(&server), [format!("bytes={taken}-")]);
    assert_eq!(packed(&workspace, "word"), "served");
}

#[test]
fn a_wrong_checksum_is_shown_in_the_recipe_with_the_true_one() {
    let (workspace, server, sha256) = served();
    workspace.replace("recipes/tool.toml", &sha256, &"0".repeat(64));
    workspace.run(["build"]).exits(2).says(&sha256).says("tool.toml:5");
    assert_nothing_published(&workspace);

    server.take_requests();
    server.on_request(|_| Reply::Status(404));
    workspace.run(["build"]).exits(1).says("404");
    assert_eq!(server.take_requests().len(), 1);
}

#[test]
fn offline_builds_from_sound_downloads_and_fetches_nothing() {
    let (workspace, server, sha256) = served();
    workspace.run(["plan"]).ok();
    workspace.run(["build", "--offline"]).exits(1).says("`--offline` forbids");
    assert_eq!(server.take_requests().len(), 0);

    workspace.build(&[]);
    assert_eq!(server.take_requests().len(), 1);
    workspace.replace("recipes/tool.toml", "cp -r", "echo again >word; cp -r").build(&["--offline", "--release", "2"]);
    assert_eq!(packed(&workspace, "word"), "again\n");

    tree::damage(&tree::find_one(&workspace.path(".rockpkg"), &sha256));
    workspace.replace("recipes/tool.toml", "again", "anew");
    workspace.run(["build", "--offline", "--release", "3"]).exits(1).says("`--offline` forbids");
    assert_eq!(server.take_requests().len(), 0);
    workspace.build(&["--release", "3"]);
    assert_eq!(server.take_requests().len(), 1);
}

#[test]
fn pypi_takes_the_file_with_the_checksum_from_pips_index() {
    require!("python3");
    let workspace = workspace();
    let link = |version: &str| {
        let name = format!("files/my_tool-{version}.tar.gz");
        let sha256 = archive(&workspace.path("site").join(&name), &[("word", version)]);
        (format!("<a href=\"../../{name}#sha256={sha256}\">{version}</a>"), sha256)
    };
    let ((old, sha256), (new, _)) = (link("1.0"), link("2.0"));
    workspace.file("site/simple/my-tool/index.html", format!("<html><body>{old}{new}</body></html>"));
    let server = Server::start(&workspace.path("site"));
    let build = |name: &str, sha256: &str| {
        tool(&workspace, &format!("pypi = \"{name}\"\nsha256 = \"{sha256}\""), COPY_ALL);
        workspace.command().arg("build").env("PIP_INDEX_URL", format!("{}/simple", server.url())).run()
    };
    build("other", &sha256).exits(2).says("the package index has no `other`");
    build("My_Tool", &"0".repeat(64)).exits(2).says("no file of `my-tool` has this checksum");
    build("My_Tool", &sha256).ok();
    assert_eq!(packed(&workspace, "word"), "1.0");
}
