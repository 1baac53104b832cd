//! Later runs, and several upstreams.

use super::support::{
    Upstream, advisories, advisory, all_served, defaults, group, groups, ids, module, modules, require_upstream, served,
};
use crate::harness::{Foreign, Manager, Repo};

#[test]
fn a_part_changes_with_what_is_about_its_packages_and_with_nothing_else() {
    require_upstream!();
    let (upstream, part) = (Upstream::whole(), Repo::new());
    let run = |flags: &str| upstream.mirror(&part, &format!("db extra --json {flags}")).ok();
    run("");
    assert_eq!(ids(&part.out(), "stable"), "db:1 SA-EXTRA rest tools attic desk");
    run("").json_is("/changes/0/snapshot", ());

    let unrelated = advisories() + &advisory("SA-NEW", "", "other=1");
    upstream.publish(&modules().replace("Stream 18", "Changed"), &unrelated, &groups());
    run("").json_is("/changes/0/snapshot", ());

    upstream.publish(&modules(), &advisories().replace("Important", "Critical"), &groups());
    run("--dry-run").json_is("/changes/0/changed_metadata", ["advisory SA-EXTRA"]);
    assert!(served(&part.out(), "stable", "updateinfo").contains("Important"));
    run("").json_is("/changes/0/snapshot", 2).json_is("/copied_files", 0);
    assert!(served(&part.out(), "stable", "updateinfo").contains("Critical"));
    part.rockpkg("repo diff").ok().says("Metadata that differs: advisory SA-EXTRA.");

    // What upstream withdraws goes, but a package that stays for the sake of ours keeps its module.
    part.publish(Manager::Dnf, &[Foreign::new("ours", "1-1").with("Requires: db")]);
    fs_err::remove_file(upstream.0.public().join("db-1-1.x86_64.rpm")).unwrap();
    upstream.publish("", "", "");
    upstream.mirror(&part, "extra").ok();
    assert_eq!(ids(&part.out(), "stable"), "db:1");
    part.rockpkg("repo remove ours db").ok();
    assert_eq!(all_served(&part.out(), "stable"), ["", "", ""]);
}

#[test]
fn several_upstreams_merge_and_none_undoes_another() {
    require_upstream!("root", "dnf");
    let (one, two, part) =
        (Upstream::of("{tool-2,node-10,node-docs}*"), Upstream::of("{extra,node-1:18}*"), Repo::new());
    let older =
        module("node", "10", "", "'node-0:10-1.x86_64', 'node-docs-0:10-1.x86_64'") + &defaults("node", "10", 1);
    one.publish(&older, &advisory("SA-BOTH", "", "tool=2"), &group("tools", "tool"));
    // Markers, directives, line ends, tags and indentation that libmodulemd reads, and does not write.
    let newer = module("node", "18", "", "\n'node-1:18-1.x86_64'\n").replacen("---\n", "\u{feff}# Modules\n", 1);
    let newer = newer.replace("  profiles:", "  xmd: {tagged: [!a, b]}\n  profiles:");
    let newer = format!("{newer}%YAML 1.1\n{}", defaults("node", "18", 2).replace('\n', "\r\n").trim_end());
    two.publish(&newer, &advisory("SA-BOTH", "", "extra=1"), &group("tools", "extra"));
    for snapshots in [[Some(1), Some(2)], [None, None]] {
        for (upstream, snapshot) in [&one, &two].into_iter().zip(snapshots) {
            upstream.mirror(&part, "* --json").ok().json_is("/changes/0/snapshot", snapshot);
        }
    }
    assert_eq!(ids(&part.out(), "stable"), "node:10 node:18 SA-BOTH tools");

    let client = part.client(Manager::Dnf, "stable");
    client.install(&["node", "@tools"]).ok().says("node x86_64 1:18-1").says("tool x86_64").says("extra x86_64");
    client.manage(&["updateinfo", "list", "--installed"]).ok().says("tool-2-1.x86_64").says("extra-1-1.x86_64");

    two.publish(&newer, "", "");
    two.mirror(&part, "*").ok();
    let [_, advisories, groups] = all_served(&part.out(), "stable");
    assert!([advisories, groups].iter().all(|text| text.contains("tool") && !text.contains("extra")));
}
