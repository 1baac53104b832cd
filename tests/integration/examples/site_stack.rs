//! `examples/site-stack`: real sources, through two releases and all three clients.

use std::path::Path;

use crate::harness::{Client, Execute, Manager, Workspace, checkout, lasting, require, sh, tree};

const PREFIX: &str = "/opt/site/1.0";
const GROUPS: &str = "/etc/clustershell/groups.d/local.cfg";
const MOVED: &str = "/opt/site/1.0/share/man/man3/numa.3";

/// Each is a file, a function in it, and a part of a line that gdb lists for it.
const FUNCTIONS: [(&str, &str, &str); 3] = [
    ("lib/liblz4.so.1", "LZ4_compress_default", "int LZ4_compress_default(const char* src"),
    ("bin/numactl", "main", "get_short_opts(opts,shortopts);"),
    ("lib/libblosc.so.1", "blosc_get_version_string", "const char* blosc_get_version_string(void)"),
];

/// What dev and debug packages' names end in.
fn suffixes(manager: Manager) -> (&'static str, &'static str) {
    if manager == Manager::Apt { ("dev", "dbgsym") } else { ("devel", "debuginfo") }
}

fn install(manager: Manager, repository: &Path) -> Client {
    let client = Client::new(manager);
    match manager {
        // What an admin answers to dpkg's question.
        Manager::Apt => client.write("/etc/apt/apt.conf.d/keep-edits", "Dpkg::Options { \"--force-confold\"; };"),
        _ => client.provide(&["python3 = 3.6.15", "libatomic.so.1()(64bit)"]),
    }
    let client = client.with(repository, "stable");
    let (dev, debug) = suffixes(manager);
    let debug = ["lz4", "numactl", "c-blosc"].map(|recipe| format!("site-{recipe}-1.0-{debug}"));
    let dev = ["numactl", "c-blosc"].map(|recipe| format!("site-{recipe}-1.0-{dev}"));
    let names: Vec<&str> = debug.iter().chain(&dev).map(String::as_str).chain(["site-stack"]).collect();
    client.install(&names).ok();
    client
}

fn assert_works(client: &Client) {
    client.write("/root/roundtrip.c", fs_err::read(checkout("examples/site-stack/recipes/tests/roundtrip.c")).unwrap());
    let script = format!(
        "cd /root; PATH={PREFIX}/bin:$PATH
        echo words | lz4 | lz4cat
        clush --worker exec -N -w node7 echo %h
        cc roundtrip.c -I{PREFIX}/include -L{PREFIX}/lib -Wl,-rpath,{PREFIX}/lib -lblosc; ./a.out
        ldd a.out {PREFIX}/bin/numactl | grep -c '=> {PREFIX}/'"
    );
    client.sh(&script).ok().prints("words\nnode7\nLZ4 1.9.4\n3");
    for (file, function, line) in FUNCTIONS {
        client
            .sh(&format!("PYTHONDONTWRITEBYTECODE=1 gdb -nx -batch -ex 'list {function}' {PREFIX}/{file}"))
            .ok()
            .stdout_has(line);
    }
}

fn owner(client: &Client, path: &str) -> String {
    let query =
        if client.manager == Manager::Apt { "dpkg -S \"$0\" | cut -d: -f1" } else { "rpm -qf --qf '%{NAME}' \"$0\"" };
    client.run(&["sh", "-ec", query, path]).ok().stdout.trim().into()
}

#[test]
#[ignore = "makes a Debian root, and compiles three projects twice"]
fn it_installs_shows_its_sources_and_upgrades_with_apt_dnf_and_zypper() {
    require!("root", "mmdebstrap", "bwrap", "python3", "patch", "cc", "gdb", "apt-get", "dnf", "zypper", "rpmbuild");
    let (workspace, cache) = (Workspace::empty(), lasting("cache-site-stack"));
    tree::copy(&checkout("examples/site-stack"), workspace.root());
    let rockpkg = |words: &[&str]| workspace.command().args(words).arg("--cache").arg(&cache).run().ok();
    let built = rockpkg(&["build", "--json"]).json();
    let tests = built["tests"].as_array().unwrap();
    assert!(
        tests.len() == 4 && tests.iter().all(|test| test["status"] == "passed" || test["status"] == "cached"),
        "{tests:#?}"
    );

    assert!(built["install"].to_string().contains("site-stack-1.0"), "{}", built["install"]);

    let clients = Manager::ALL.map(|manager| install(manager, &workspace.out()));
    let groups = format!("{PREFIX}/bin/nodeset --fold @compute");
    for client in &clients {
        assert_works(client);
        assert_eq!(owner(client, MOVED), "site-numactl-1.0");
        assert_eq!(owner(client, &format!("{PREFIX}/bin/node-report")), "site-node-report-1.0");
        client.sh(&groups).ok().prints("node[01-16]");
        client.write(GROUPS, "compute: mine[1-4]\n");
    }

    sh("patch -p1 <release-2.patch").current_dir(workspace.root()).run().ok();
    let built = rockpkg(&["build", "--json"]).json();
    for task in built["tasks"].as_array().unwrap() {
        assert!(task["status"] == "cached" || task["id"] == "clustershell@bookworm", "{task}");
    }
    for client in &clients {
        let manager = client.manager;
        client.upgrade().ok();
        let installed = client.installed("site-");
        assert!(
            installed.len() >= 11 && installed.values().all(|version| version == "1.0.0-2"),
            "{manager:?}: {installed:#?}"
        );
        assert_works(client);
        assert_eq!(owner(client, MOVED), format!("site-numactl-1.0-{}", suffixes(manager).0));
        client.sh(&format!("test -f {MOVED}; test ! -e {PREFIX}/bin/node-report")).ok();
        client.sh("grep ^fanout /etc/clustershell/clush.conf").ok().prints("fanout: 128");
        client.sh(&groups).ok().prints("mine[1-4]");
        client.sh(&format!("cat {GROUPS}.*")).ok().prints("compute: node[01-32]");

        client.remove(&installed.keys().map(String::as_str).collect::<Vec<_>>()).ok();
        let left = client.left_behind();
        assert!(left.iter().all(|path| path.starts_with("/etc/clustershell")), "{manager:?} left {left:#?}");
    }
    rockpkg(&["verify"]);
    rockpkg(&["verify", "--rebuild"]);
}
