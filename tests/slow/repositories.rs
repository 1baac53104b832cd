//! A Debian root with packages from a further repository.

use crate::harness::{Execute, PREFIX, Server, Workspace, other_key, require, sh};

#[test]
#[ignore = "bootstraps Debian"]
fn a_root_installs_from_a_further_repository_only_under_its_key() {
    require!("mmdebstrap", "bwrap");
    let [vendor, stranger, workspace] = [(); 3].map(|()| Workspace::with_matrix(&["gfx942"], &["debian12"]));
    vendor.prebuilt("runtime", &[("share/word", "from the vendor")]).build(&[]);
    stranger.prebuilt("runtime", &[("share/word", "")]).keyless().arg("build").arg("--key").arg(other_key()).run().ok();
    let server = Server::start(&vendor.out());

    let repository = format!("{{ url = \"{}/stable/debian12\", suite = \"stable\", key = \"key.asc\" }}", server.url());
    workspace.replace("arch-matrix.toml", "glibc =", "root = \"vendor\"\nglibc =");
    workspace.matrix(&format!(
        "[roots.vendor]\ndebian = \"bookworm\"\npackages = [\"amdrocm-runtime\"]\nrepositories = [{repository}]"
    ));
    workspace
        .local_recipe("tool", &format!("system = \"script\"\nrun = 'cp {PREFIX}/share/word \"$DESTDIR$PREFIX/seen\"'"));
    workspace.file("key.asc", stranger.read("repo-out/key.asc")).run(["build"]).exits(1).says("is not signed");

    workspace.file("key.asc", vendor.read("repo-out/key.asc")).build(&[]);
    let deb = workspace.published("stable/debian12", "amdrocm-tool7.14_*.deb");
    sh(r#"dpkg-deb --fsys-tarfile "$1" | tar -xO --wildcards '*/seen'"#).arg(deb).run().ok().prints("from the vendor");
}
