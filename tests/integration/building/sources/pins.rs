//! A checksum that is missing, malformed or outdated is answered with the right one.

use crate::building::python_index::Index;
use crate::building::support::{COPY_ALL, archive, assert_nothing_published, packed, tool, workspace};
use crate::harness::{Server, require};

#[test]
fn every_missing_checksum_is_printed_at_once_and_its_file_is_fetched_only_once() {
    let workspace = workspace();
    let [one, two, root] =
        ["one", "two", "root"].map(|word| archive(&workspace.path(format!("site/{word}.tar")), &[(word, word)]));
    let server = Server::start(&workspace.path("site"));
    let url = server.url();
    tool(&workspace, &format!("url = \"{url}/one.tar\""), COPY_ALL);
    workspace
        .recipe("other", &workspace.read("recipes/tool.toml").replace("one.tar\"", "two.tar\"\nsha256 = \"TODO\""));
    let matrix = workspace.read("arch-matrix.toml");
    workspace.replace("arch-matrix.toml", "glibc =", "root = \"made\"\nglibc =");
    workspace.matrix(&format!("[roots.made]\ntarball = \"{url}/root.tar\""));
    workspace.run(["plan"]).exits(2).says("`rockpkg build` fetches the file");
    workspace.run(["build", "--offline"]).exits(2).says("without `--offline`");
    assert_eq!(server.take_requests().len(), 0);

    let line = |sha256: &str| format!("sha256 = \"{sha256}\"");
    workspace.run(["build"]).exits(2).says(&line(&one)).says(&line(&two)).says(&line(&root));
    assert_nothing_published(&workspace);
    workspace.file("arch-matrix.toml", matrix).replace("recipes/other.toml", "TODO", &two);
    workspace.replace("recipes/tool.toml", "[build]", &format!("{}\n[build]", line(&one))).build(&[]);
    assert_eq!((packed(&workspace, "one").as_str(), server.take_requests().len()), ("one", 3));
}

#[test]
fn a_new_address_with_the_old_checksum_does_not_build_the_old_file() {
    let workspace = workspace();
    let [old, new] =
        ["1", "2"].map(|version| archive(&workspace.path(format!("site/{version}.tar")), &[("word", version)]));
    fs_err::copy(workspace.path("site/1.tar"), workspace.path("site/mirror.tar")).unwrap();
    let server = Server::start(&workspace.path("site"));
    tool(&workspace, &format!("url = \"{}/1.tar\"\nsha256 = \"{old}\"", server.url()), COPY_ALL);
    workspace.build(&[]);
    workspace
        .replace("recipes/tool.toml", "/1.tar", "/2.tar")
        .run(["build"])
        .exits(2)
        .says(&format!("sha256 = \"{new}\""));
    workspace
        .replace("recipes/tool.toml", "/2.tar", "/gone.tar")
        .build(&["--release", "2"])
        .says("cannot tell whether");

    server.take_requests();
    workspace.replace("recipes/tool.toml", "/gone.tar", "/mirror.tar").build(&["--release", "3"]);
    workspace.build(&["--release", "3"]);
    assert_eq!(server.take_requests().len(), 1);
}

#[test]
fn pypi_names_the_checksum_of_the_wanted_version() {
    require!("/usr/bin/pip3");
    let (workspace, index) = (workspace(), Index::start());
    let [old, new] = ["1.0", "2.0"].map(|version| index.wheel("words", version, "", version));
    let build = |source: &str| {
        tool(&workspace, source, COPY_ALL);
        index.build(&workspace)
    };
    build("pypi = \"words\"").exits(2).says(&format!("sha256 = \"{new}\""));
    build(&format!("pypi = \"words==1.0\"\nsha256 = \"{}\"", "0".repeat(64)))
        .exits(2)
        .says(&format!("sha256 = \"{old}\""));
    build(&format!("pypi = \"words==1.0\"\nsha256 = \"{old}\"")).ok();
    let outdated = build(&format!("pypi = \"words==2.0\"\nsha256 = \"{old}\"")).exits(2);
    outdated.says("the checksum of words-1.0-py3-none-any.whl").says(&format!("sha256 = \"{new}\""));
}
