//! History that is in no path log: an earlier rockpkg wrote it, or the log is damaged.

use super::support::{deb_field, recipe, repo_for};
use crate::compatibility::{run, stored};
use crate::harness::{Client, Execute, Manager, PREFIX, require, sh, tree};

#[test]
fn a_file_moves_out_of_a_package_that_an_earlier_rockpkg_published() {
    require!("root", "zstd", "apt-get", "rpm");
    let workspace = stored("format-1");
    let build =
        |flags: &str| run(&workspace, &format!("build --base-url file://{} {flags}", workspace.out().display()));
    // The fixture's client config has the address that it was published under.
    let (client, sources) = (Client::new(Manager::Apt), workspace.published("stable/debian12", "*.sources"));
    let address = format!("file://{}", workspace.out().display());
    workspace.replace(sources.to_str().unwrap(), "https://example.org/rocm", &address);
    client.add(&workspace.out(), "stable", "debian12").ok();
    client.install(&["amdrocm-kernels-host7.14"]).ok();

    fs_err::remove_file(workspace.path("recipes/kernels/share/host.txt")).unwrap();
    recipe(&workspace, "other", &["share/host.txt"], "");
    build("--release 3").ok();
    let deb = workspace.published("stable/debian12", "amdrocm-other7.14_*");
    assert_eq!(deb_field(&deb, "Breaks"), "amdrocm-kernels-host7.14 (<< 7.14.0-3)");
    // The debs of the first nightly were pruned, so any of them may have had the file.
    assert!(deb_field(&deb, "Replaces").contains("amdrocm-kernels7.14-gfx942 (<< 7.14.0-3)"));
    let rpm = workspace.published("stable/rhel9", "amdrocm-other7.14-*");
    sh("rpm -qp --nosignature --conflicts \"$1\"").arg(rpm).run().prints("amdrocm-kernels-host7.14 < 7.14.0-3");

    client.refresh().ok();
    client.install(&["amdrocm-other"]).ok();
    client.run(&["cat", &format!("{PREFIX}/share/host.txt")]).prints("other");
    build("--release 3 --json").ok().json_is("/snapshot", ());
    run(&workspace, "verify --rebuild --channel stable").ok();
}

#[test]
fn a_lost_path_log_is_reported_and_made_again_from_the_packages() {
    require!("zstd", "dpkg-deb");
    let repo = repo_for(&["gfx942"], &["debian12"]);
    recipe(&repo, "a", &["share/a", "share/moved"], "");
    repo.rockpkg("build").ok();
    let is_log = |object: &_| sh("zstd -dc <\"$1\" | grep -q '\"role\":\"whole\"'").arg(object).run().code == Some(0);
    let log = tree::find(&repo.out().join("stable/state/objects"), "*").into_iter().find(is_log).unwrap();
    fs_err::remove_file(&log).unwrap();
    repo.rockpkg("verify").exits(1).says(log.file_name().unwrap().to_str().unwrap());

    recipe(&repo, "a", &["share/a"], "");
    recipe(&repo, "b", &["share/moved"], "");
    repo.rockpkg("build --release 2").ok().says("a path log of `stable` is damaged");
    assert_eq!(deb_field(&repo.published("stable", "amdrocm-b7.14_*"), "Breaks"), "amdrocm-a7.14 (<< 7.14.0-2)");
}
