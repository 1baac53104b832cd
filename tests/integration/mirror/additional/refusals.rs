//! What dnf would refuse.

use super::support::{Upstream, module, modules, require_upstream, rpm, served};
use crate::harness::{Repo, tree};

const NO_MODULE: &str = "db 1-1 was built for the module `db:1:1:c`, but no module lists it";

#[test]
fn a_modular_rpm_without_its_module_is_refused_where_dnf_would_refuse_it() {
    require_upstream!();
    let (upstream, part, db) = (Upstream::of("{db,tool}*"), Repo::new(), [rpm("db-1-1.x86_64.rpm")]);
    part.add(&db, "--distro sles15").ok();
    upstream.publish("", "", "");
    let before = tree::packages(&part.out());
    part.add(&db, "--distro rhel9").exits(2).says(NO_MODULE).says("`rockpkg mirror URL db --distro rhel9`");
    upstream.mirror(&part, "db tool").exits(2).says(NO_MODULE);
    assert_eq!(tree::packages(&part.out()), before);

    upstream.publish(&modules(), "", "");
    upstream.mirror(&part, "db tool").ok();
    part.add(&db, "--distro rhel9").ok();
    part.rockpkg("repo remove db --distro rhel9").ok();
    part.add(&db, "--distro rhel9").exits(2).says(NO_MODULE);
}

#[test]
fn unsound_metadata_is_refused_and_an_alias_is_never_expanded() {
    require_upstream!();
    let (upstream, part) = (Upstream::of("db*"), Repo::new());
    let sound = module("db", "1", "", "'db-0:1-1.x86_64'");
    for (modules, advisories, reason) in [
        (format!("{sound}---\ndata: [\n"), "", "the document at line 25"),
        (format!("{sound}---\n{}a\n", "- ".repeat(100)), "", "limit of 64 levels of nesting"),
        (format!("{sound}---\n{}", "a".repeat(17 << 20)), "", "limit of 16.00 MiB for one entry"),
        (sound.replace("Stream", "\u{1b}"), "", "control character"),
        (sound.clone(), "<update><id>", "u.xml"),
    ] {
        upstream.publish(&modules, advisories, "");
        upstream.mirror(&part, "db").fails().says(reason);
        assert!(!part.out().join("stable/state/head").exists());
    }
    let doubling = (1..60).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1));
    upstream.publish(&format!("{sound}---\na0: &a0 text\n{}", doubling.collect::<String>()), "", "");
    upstream.mirror(&part, "db").ok();
    assert_eq!(served(&part.out(), "stable", "modules"), sound);
}
