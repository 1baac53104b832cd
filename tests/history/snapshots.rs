//! `repo snapshot`

use crate::harness::{Depot, Foreign, Manager, tree, with_each_format};

with_each_format!(a_snapshot_stays_as_it_was_while_its_channel_moves_on);

fn a_snapshot_stays_as_it_was_while_its_channel_moves_on(manager: Manager) {
    let depot = Depot::new();
    depot.stock(manager, &[Foreign::new("t-tool", "1.0-1")]);
    depot.rockpkg("repo snapshot paper-2026").ok().stdout_has("/snapshots/paper-2026");
    let folder = depot.out().join("snapshots/paper-2026");
    let frozen = tree::listing(&folder);
    depot.untouched_by(|| {
        depot.rockpkg("repo snapshot paper-2026").ok();
        depot.rockpkg("repo snapshot ../stable").exits(2).says("cannot name a folder");
        depot.rockpkg("repo snapshot early --channel rc").exits(2).says("nothing was published to `rc`");
    });

    depot.stock(manager, &[Foreign::new("t-tool", "2.0-1")]);
    depot.rockpkg("repo prune --channel stable --keep 1 --grace 0s").ok().says("1 removed");
    depot.untouched_by(|| depot.rockpkg("repo snapshot paper-2026").exits(2).says("never changes"));
    tree::assert_matches(&folder, &frozen);
    assert_eq!(depot.listed("--channel snapshots/paper-2026"), ["t-tool 1.0-1"]);
    depot.rockpkg("repo diff snapshots/paper-2026 stable").ok().says("+ t-tool 2.0-1").says("- t-tool 1.0-1");
    depot.rockpkg("verify").ok().says("snapshots/paper-2026");
    let client = depot.client(manager, "snapshots/paper-2026");
    client.install(&["t-tool"]).ok();
    assert_eq!(client.installed("t-tool")["t-tool"], "1.0-1");

    depot.rockpkg("repo promote snapshots/paper-2026 stable --version 1.0").ok();
    assert_eq!(depot.listed(""), ["t-tool 1.0-1", "t-tool 2.0-1"]);
}
