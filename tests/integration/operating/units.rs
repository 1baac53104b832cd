//! `examples/mirror-site`

use std::path::Path;
use std::process::{Command, Stdio};

use super::support::get;
use crate::harness::{
    Execute, Manager, Server, Serving, Workspace, binary, checkout, other_key, require, rockpkg, sh, tools, tree, web,
};
use crate::mirror::support::built;

const UNITS: [&str; 3] = ["rockpkg-mirror.service", "rockpkg-serve.service", "rockpkg-mirror.timer"];

/// A copy of the example, with the binary under test in place of the installed one.
fn example() -> Workspace {
    let site = Workspace::empty();
    tree::copy(&checkout("examples/mirror-site"), site.root());
    for unit in &UNITS[..2] {
        site.replace(unit, "/usr/local/bin/rockpkg", binary().to_str().unwrap());
    }
    site
}

fn exec_start(site: &Workspace, unit: &str) -> Command {
    let text = site.read(unit);
    let line = text.lines().find_map(|line| line.strip_prefix("ExecStart=")).unwrap();
    let (mut command, root) = (rockpkg(), site.root().to_str().unwrap());
    let line = line.strip_prefix(command.get_program().to_str().unwrap()).unwrap();
    let line = line.replace("/etc/rockpkg", root).replace("/var/lib/rockpkg", &format!("{root}/srv"));
    command.args(line.replace("0.0.0.0", "127.0.0.1").split_whitespace()).current_dir("/");
    command
}

#[test]
fn systemd_finds_no_fault_in_the_units_and_little_exposure() {
    require!("systemd-analyze");
    let site = example();
    let analyze = |words: &str| Command::new("systemd-analyze").args(words.split(' ')).current_dir(site.root()).run();
    // An unknown key is only a warning.
    analyze(&format!("verify ./{}", UNITS.join(" ./"))).ok().never_says("rockpkg-");
    for unit in &UNITS[..2] {
        analyze(&format!("security --offline=true --threshold=20 ./{unit}")).ok();
    }
}

#[test]
fn its_commands_make_and_serve_mirrors_that_dnf_installs_from_and_its_alerts_name_real_metrics() {
    require!("root", "dnf", "curl", &tools::promtool());
    let (site, upstream, port) = (example(), Server::start(&built()), crate::harness::reserve_ports(1).to_string());
    let check = r#""$1" schema mirrors >schema.json; "$2" --schemafile schema.json mirrors.toml"#;
    sh(check).arg(binary()).arg(tools::from_pypi("check-jsonschema")).current_dir(site.root()).run().ok();

    let rpms = tree::find_one(&built().join("stable/rhel9"), "repomd.xml");
    let rpms = rpms.ancestors().nth(2).unwrap().strip_prefix(built()).unwrap();
    let addresses = [
        ("https://repo.example.org/rocm", Path::new("")),
        ("https://apt.example.org/vendor", Path::new("stable/debian12")),
        ("https://nightly.example.org/el9", rpms),
    ];
    let text = site.read("mirrors.toml").replace("/var/lib/rockpkg", "srv");
    let text = addresses
        .iter()
        .fold(text.replace("mirror.example.org:8080", &format!("127.0.0.1:{port}")), |text, (url, path)| {
            text.replace(url, &format!("{}/{}", upstream.url(), path.display()))
        });
    assert_eq!(text.matches("://").count(), text.matches("://127.0.0.1:").count(), "only loopback may be asked");
    site.file("mirrors.toml", text).file("vendor.netrc", "machine 127.0.0.1 login me password word\n");
    for (name, key) in
        [("rocm.asc", built().join("key.asc")), ("vendor.asc", built().join("key.asc")), ("site-key.asc", other_key())]
    {
        fs_err::copy(key, site.path(name)).unwrap();
    }
    site.replace(UNITS[1], "8080", &port);

    // The unit can write only to its state folder.
    let outside =
        || Vec::from_iter(tree::listing(site.root()).into_iter().filter(|(path, _)| !path.starts_with("srv")));
    let before = outside();
    exec_start(&site, UNITS[0]).run().ok().says("rocm ok rocm-gfx942 ok vendor ok nightly-el9 ok");
    assert_eq!(outside(), before);
    let serving = Serving::spawn(exec_start(&site, UNITS[1]).stderr(Stdio::null()));
    let client = web::client(Manager::Dnf, &format!("{}/rocm-gfx942", serving.url), "amdrocm");
    client.install(&["amdrocm-krylov7.14-gfx942"]).ok();

    Command::new(tools::promtool()).args(["check", "rules"]).arg(site.path("alerts.yml")).run().ok();
    let (rules, (_, scraped)) = (site.read("alerts.yml"), get(&serving, "/metrics"));
    for name in rules.split([' ', '(', ')', '{', '\n']).filter(|word| word.starts_with("rockpkg_")) {
        assert!(scraped.contains(&format!("\n{name}{{")), "{name} is not in\n{scraped}");
    }
}
