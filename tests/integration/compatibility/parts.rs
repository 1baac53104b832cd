//! Stored parts of an rpm-md repository that has a module, an advisory and a group.

use std::collections::BTreeSet;

use super::{run, stored};
use crate::harness::{Client, Manager, require, tree};

const MIRROR: &str = "mirror upstream db --distro rhel9 --trust upstream/key.asc --key secret.asc";

#[test]
fn a_part_whose_modular_rpm_has_no_module_is_mended_by_its_next_run() {
    require!("root", "zstd", "dnf", "rpmbuild");
    let workspace = stored("format-1-part");
    let base_url = format!("--base-url file://{}", workspace.out().display());
    run(&workspace, "verify").ok();
    run(&workspace, &format!("repo snapshot before --key secret.asc {base_url}")).ok();
    let client = Client::new(Manager::Dnf).with(&workspace.out(), "stable");
    client.install(&["db"]).fails().says("No available modular metadata");

    run(&workspace, &format!("{MIRROR} --json")).ok().json_is("/copied_files", 0).json_is("/changes/0/snapshot", 2);
    for (publication, format) in [("stable", 3), ("snapshots/before", 1)] {
        assert!(
            workspace.read(format!("repo-out/{publication}/state/head")).contains(&format!("\"format\": {format}"))
        );
    }
    client.manage(&["module", "enable", "db:1", "--refresh"]).ok();
    client.install(&["db"]).ok();
}

#[test]
fn a_repository_of_format_3_is_read_whole_and_goes_on() {
    require!("zstd");
    let workspace = stored("format-3");
    let indexes = |publication: &str| {
        let found = tree::find(&workspace.out().join(publication), "*-{modules.yaml,updateinfo.xml,comps.xml}.gz");
        BTreeSet::from_iter(found.iter().map(|file| tree::sha256(file)))
    };
    let (stored, all) = (indexes("stable"), ["advisory SA-1", "group data", "module db:1:1:c:x86_64"]);
    assert_eq!(stored.len(), 3);
    run(&workspace, "verify").ok();
    run(&workspace, &format!("{MIRROR} --json")).ok().json_is("/changes/0/snapshot", ());
    run(&workspace, "repo promote stable staging --version 1 --key secret.asc").ok();
    assert_eq!(indexes("staging"), stored);
    tree::find_one(&workspace.out().join("staging/rhel9/x86_64"), "driver-*.i686.rpm");
    run(&workspace, "repo remove db --key secret.asc --json").ok().json_is("/changed_metadata", all);
    run(&workspace, "repo rollback --key secret.asc --json").ok().json_is("/changed_metadata", all);
    run(&workspace, "verify").ok();
}
