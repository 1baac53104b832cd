//! Whatever a real client can install from a random upstream, it installs from a part of it.

use std::ops::Range;

use super::generate::{CHOSEN, generate, name};
use super::upstream::Upstream;
use crate::harness::{Client, Manager, require};

/// dnf is slow to start, so one process resolves each name in turn, as `dnf install` would.
const ASK_DNF: &str = r#"
import sys, dnf
base = dnf.Base()
base.conf.read()
base.conf.substitutions["releasever"] = "9"
base.conf.best = base.conf.install_weak_deps = False
base.read_all_repos()
base.fill_sack()
for name in sys.argv[1:]:
    try:
        base.install(name)
        base.resolve()
        print(name)
    except dnf.exceptions.DepsolveError:
        pass
    base.reset(goal=True)
"#;

fn machine(manager: Manager) -> Client {
    let client = Client::new(manager);
    if manager == Manager::Apt {
        client.run(&["dpkg", "--add-architecture", "i386"]).ok();
        client
            .write("/etc/apt/apt.conf.d/quick", "APT::Install-Recommends false; DPkg::Options { --force-unsafe-io; };");
    }
    client
}

fn client_of_whole(upstream: &Upstream) -> Client {
    let (client, folder) = (machine(upstream.manager), upstream.repo.public());
    client.share(&folder);
    match upstream.manager {
        Manager::Apt => client.add_file("whole.list", &format!("deb [trusted=yes] file:{} ./\n", folder.display())),
        _ => client.add_file("whole.repo", &format!("[whole]\nbaseurl=file://{}\ngpgcheck=0\n", folder.display())),
    }
    client.refresh().ok();
    client
}

/// The names for which the client finds a solution.
fn solvable(client: &Client, names: &[String]) -> Vec<String> {
    let each = |command: &str| format!(r#"for name; do if {command} "$name" >&2; then echo "$name"; fi; done"#);
    let script = match client.manager {
        Manager::Apt => each("apt-get --simulate install"),
        Manager::Dnf => format!("exec /usr/bin/python3 -c '{ASK_DNF}' \"$@\""),
        Manager::Zypper => each("zypper --non-interactive --no-refresh install --dry-run --no-recommends"),
    };
    let names = names.iter().map(String::as_str);
    client.run(&Vec::from_iter(["sh", "-ec", &script, "sh"].into_iter().chain(names))).ok().lines()
}

/// Installs for real, and then takes it all off again. The error is what the client said.
fn install(client: &Client, names: &[&str]) -> Result<(), String> {
    let flags: [&[&str]; 3] = [&[], &["--nobest", "--setopt=install_weak_deps=0"], &["--no-recommends"]];
    let run = client.install(&[flags[client.manager as usize], names].concat());
    let (list, remove) = match client.manager {
        Manager::Apt => ("dpkg-query -Wf '${binary:Package}\n' | grep ^seed", "dpkg --purge --force-all"),
        _ => ("rpm -qa 'seed*'", "rpm -e --nodeps"),
    };
    client.sh(&format!("{list} | xargs -r {remove}")).ok();
    if run.code == Some(0) { Ok(()) } else { Err(run.to_string()) }
}

/// apt takes one of equal providers by their order in the index, and seldom goes back on it. No choice of packages keeps
/// it from a conflict or a circle of Pre-Depends, so now and then another package of the part must be named too.
fn installs_with_a_hint(of_part: &Client, name: &str, held: &[&str]) -> bool {
    let mut others = held.iter().filter_map(|package| Some(package.split_once('=')?.0));
    of_part.manager == Manager::Apt && others.any(|other| install(of_part, &[other, name]).is_ok())
}

/// Describes each package that installs from the whole alone.
fn failures(manager: Manager, seeds: Range<u64>, hinted: &mut Vec<String>) -> Vec<String> {
    let packages: Vec<_> = seeds.clone().flat_map(|seed| generate(seed, manager != Manager::Apt)).collect();
    let upstream = Upstream::new(manager, &packages);
    let chosen: Vec<String> = seeds.clone().flat_map(|seed| (0..CHOSEN).map(move |it| name(seed, it))).collect();
    let part = upstream.part();
    // Old releases took no pre-release into `stable`, and should fail here for what they leave out.
    part.run(&format!("{} --channel staging", chosen.join(" "))).ok();
    let kept = part.contents().split(' ').count();
    assert!(kept * 4 < packages.len() * 3, "the part has {kept} of {} packages", packages.len());

    let (of_whole, of_part) = (client_of_whole(&upstream), machine(manager).with(&part.out(), "staging"));
    let possible = solvable(&of_whole, &chosen);
    assert!(possible.len() * 4 > chosen.len(), "only {possible:?} can be installed at all");
    let mut failures = Vec::new();
    for number in 0..CHOSEN {
        // Seeds have nothing in common, so one transaction can hold a package of each.
        let names = seeds.clone().map(|seed| name(seed, number));
        let names: Vec<&str> =
            names.filter_map(|name| Some(possible.iter().find(|it| **it == name)?.as_str())).collect();
        if !names.is_empty() && install(&of_part, &names).is_err() {
            for name in names {
                if let Err(said) = install(&of_part, &[name])
                    && install(&of_whole, &[name]).is_ok()
                {
                    let (prefix, contents) = (&name[..=name.find('-').unwrap()], part.contents());
                    let held: Vec<&str> = contents.split(' ').filter(|it| it.starts_with(prefix)).collect();
                    if installs_with_a_hint(&of_part, name, &held) {
                        hinted.push(name.into());
                        continue;
                    }
                    let of_seed = packages.iter().filter(|package| package.name.starts_with(prefix));
                    let of_seed: Vec<String> = of_seed.map(|package| format!("{package:?}")).collect();
                    failures.push(format!("{said}\nupstream:\n{}\nthe part: {}", of_seed.join("\n"), held.join(" ")));
                }
            }
        }
    }
    println!(
        "{manager:?}, seeds {seeds:?}: {} of {} solvable; kept {kept} of {}",
        possible.len(),
        chosen.len(),
        packages.len()
    );
    part.mirror.verify("").ok();
    failures
}

fn check(manager: Manager, seeds: Range<u64>) {
    let batches = seeds.clone().step_by(50).map(|start| start..seeds.end.min(start + 50));
    let mut hinted = Vec::new();
    let failures = Vec::from_iter(batches.flat_map(|batch| failures(manager, batch, &mut hinted)));
    println!("installed only with another package named: {hinted:?}");
    assert!(failures.is_empty(), "{} installed from the whole alone:\n{}", failures.len(), failures.join("\n\n"));
    assert!(hinted.len() * 100 <= seeds.count(), "over one seed in a hundred needs a hint");
}

/// `TEST_SEED` is the first seed.
fn check_many(manager: Manager, count: u64) {
    let first = std::env::var("TEST_SEED").map_or(0, |seed| seed.parse().unwrap());
    check(manager, first..first + count);
}

#[test]
fn apt_installs_from_a_part_what_it_can_from_the_whole() {
    require!("root", "apt-get", "gpg");
    check(Manager::Apt, 0..8);
}

#[test]
fn dnf_installs_from_a_part_what_it_can_from_the_whole() {
    require!("root", "dnf", "gpg", "rpmbuild", "createrepo_c");
    check(Manager::Dnf, 0..10);
}

#[test]
#[ignore = "makes thousands of packages"]
fn many_seeds_with_apt() {
    require!("root", "apt-get", "gpg");
    check_many(Manager::Apt, 400);
}

#[test]
#[ignore = "makes thousands of packages"]
fn many_seeds_with_dnf() {
    require!("root", "dnf", "gpg", "rpmbuild", "createrepo_c");
    check_many(Manager::Dnf, 400);
}

#[test]
#[ignore = "makes thousands of packages"]
fn many_seeds_with_zypper() {
    require!("root", "zypper", "gpg", "rpmbuild", "createrepo_c");
    check_many(Manager::Zypper, 100);
}
