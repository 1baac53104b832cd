//! dnf and zypper, with nothing but the part.

use super::support::{Upstream, defaults, ids, module, require_upstream, rpm, served};
use crate::harness::{Client, Manager, Repo, tools};

#[test]
fn dnf_installs_modular_rpms_from_a_part_and_switches_streams() {
    require_upstream!("root", "dnf");
    let (upstream, part) = (Upstream::whole(), Repo::new());
    // A dependency is met from the default stream, though another has a newer version.
    upstream.mirror(&part, "app").ok();
    assert_eq!(ids(&part.out(), "stable"), "node:10 SA-NODE");
    upstream.mirror(&part, "node --latest 1").ok();
    let listed = ["app 1-1", "node 10-1", "node 1:18-1", "node-docs 10-1", "ssl 3.10-1"];
    let mut found = part.listed("");
    found.sort();
    assert_eq!(found, listed);
    assert_eq!(ids(&part.out(), "stable"), "empty:new node:10 node:18 ssl:3.10 SA-NODE");
    let modules = served(&part.out(), "stable", "modules");
    assert!(modules.contains("node has ended") && !modules.contains("db"), "{modules}");

    let client = part.client(Manager::Dnf, "stable");
    client.manage(&["module", "list"]).ok().says("node 10 [d] common [d] Stream 10").says("ssl 3.10 common");
    client.install(&["app"]).ok();
    assert_eq!(client.installed("node")["node"], "10-1");
    client.manage(&["module", "reset", "node"]).ok();
    client.manage(&["module", "enable", "node:18"]).ok().says("ssl 3.10").says("empty new");
    client.manage(&["module", "install", "node:18/common", "ssl:3.10/common"]).ok();
    assert_eq!([&client.installed("node")["node"], &client.installed("ssl")["ssl"]], ["18-1", "3.10-1"]);
    part.rockpkg("verify").ok();
}

#[test]
fn dnf_and_zypper_apply_a_parts_advisories_and_dnf_installs_its_groups() {
    require_upstream!("root", "dnf", "zypper");
    let (upstream, part) = (Upstream::whole(), Repo::new());
    let dropped = "Metadata that a part does not carry: appdata, productid.";
    upstream.mirror(&part, "tool extra").ok().stdout_has(dropped);
    upstream.mirror(&part, "tool --distro sles15 --json").ok().json_is("/dropped_metadata", ["appdata", "productid"]);
    assert_eq!(ids(&part.out(), "stable"), "SA-EARLIER SA-EXTRA SA-TOOL tools desk");
    for kind in ["updateinfo", "group_gz"] {
        assert!(!served(&part.out(), "stable", kind).contains("other"));
    }

    let client = part.client(Manager::Dnf, "stable");
    client.install(&["tool-1-1"]).ok();
    let info = client.manage(&["updateinfo", "info"]).ok();
    info.says("</title> & <é>").says("Update ID: SA-TOOL").says("CVE-SA-EARLIER").never_says("SA-LATER");
    // The part has only a later version than this advisory names.
    client.manage(&["upgrade", "--advisory", "SA-EARLIER"]).ok();
    assert_eq!(client.installed("tool")["tool"], "2-1");
    client.manage(&["group", "install", "desk"]).ok().says("The tools & co").never_says("No match");
    assert_eq!(client.installed("extra")["extra"], "1-1");

    let client = part.client(Manager::Zypper, "stable");
    client.install(&["tool=1-1"]).ok();
    client.manage(&["list-patches"]).ok().says("SA-TOOL").says("</title> & <é>").never_says("SA-OTHER");
    client.manage(&["patch"]).ok();
    assert_eq!(client.installed("tool")["tool"], "2-1");
}

#[test]
fn a_default_stream_hides_an_added_rpm_until_it_frees_the_name() {
    require_upstream!("root", "dnf");
    let (upstream, part, own) = (Upstream::of("{db,extra,tool-1}*"), Repo::new(), [rpm("tool-2-1.x86_64.rpm")]);
    let first = module("db", "1", "", "'db-0:1-1.x86_64', 'tool-0:1-1.x86_64'") + &defaults("db", "1", 1);
    upstream.publish(&first, "", "");
    upstream.mirror(&part, "db").ok();
    part.add(&own, "--distro rhel9").ok().stderr_has("a default module stream hides these from dnf: tool 2-1");
    let client = part.client(Manager::Dnf, "stable");
    client.install(&["tool"]).ok();
    assert_eq!(client.installed("tool")["tool"], "1-1");

    let second = module("db", "1", "", "'extra-0:1-1.x86_64'")
        .replace("  version: 1\n", "  version: 2\n  demodularized: {rpms: [tool]}\n");
    upstream.publish(&(first + &second), "", "");
    upstream.mirror(&part, "db").ok();
    part.rockpkg("repo remove tool --version 2").ok();
    part.add(&own, "--distro rhel9").ok().never_says("hides");
    client.upgrade().ok();
    assert_eq!(client.installed("tool")["tool"], "2-1");
}

#[test]
fn dnf5_reads_a_parts_advisories_and_groups() {
    require_upstream!("root", &tools::unpacked("forky/usr/bin/dnf5"));
    let part = Repo::new();
    Upstream::whole().mirror(&part, "tool extra").ok();
    let client = Client::dnf5().with(&part.out(), "stable");
    client.install(&["tool-1-1"]).ok();
    client.manage(&["advisory", "list"]).ok().says("SA-TOOL");
    client.manage(&["group", "install", "tools"]).ok().says("The tools & co");
    assert_eq!(client.installed("extra")["extra"], "1-1");
}
