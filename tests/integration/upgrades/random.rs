//! Releases whose files are dealt to packages at random, and the real clients upgrading from each to the last.
//!
//! A seed gives recipes and paths of its own, so several seeds share one repository and one transaction.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rand::rngs::StdRng;
use rand::seq::{IteratorRandom, SliceRandom};
use rand::{Rng, SeedableRng};

use super::support::{files_of, has_every_client, repo_for};
use crate::harness::{Client, DISTROS, Manager, Repo, TARGETS};

const PATHS: [&str; 9] = ["f0", "f1", "f2", "d/f3", "d/f4", "d/e/f5", "g/f6", "k-gfx942.dat", "d/k-gfx90a.dat"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Part {
    Main,
    Dev,
    /// Each target has a copy, and the path is an alternative.
    EachTarget,
}

#[derive(Debug, Default)]
struct Recipe {
    per_target: bool,
    /// Each path with its part, and whether it is a link.
    files: BTreeMap<String, (Part, bool)>,
    depends: Vec<String>,
    replaces: Vec<String>,
}

type Release = BTreeMap<String, Recipe>;

fn deal(seed: u64, random: &mut StdRng, before: Option<&Release>) -> Release {
    let count = random.gen_range(2..=3);
    let names = ["a", "b", "c", "d"].choose_multiple(random, count).map(|letter| format!("s{seed}{letter}"));
    let names: Vec<String> = names.collect();
    let mut release = Release::new();
    for name in &names {
        let depends = release.keys().filter(|_| random.gen_bool(0.4)).cloned().collect();
        release.insert(name.clone(), Recipe { per_target: random.gen_bool(0.4), depends, ..Recipe::default() });
    }
    for path in PATHS {
        let recipe = release.values_mut().choose(random).unwrap();
        let parts = [Part::Main, Part::Dev, Part::Main, Part::EachTarget, Part::EachTarget];
        let part = *parts[..if recipe.per_target { 5 } else { 3 }].choose(random).unwrap();
        if random.gen_bool(0.85) {
            recipe.files.insert(format!("share/s{seed}/{path}"), (part, random.gen_bool(0.2)));
        }
    }
    // Only a recipe that leaves no file to another needs a word.
    for (name, old) in before.into_iter().flatten().filter(|(name, _)| !names.contains(name)) {
        if !release.values().any(|new| old.files.keys().any(|path| new.files.contains_key(path))) {
            release.values_mut().choose(random).unwrap().replaces.push(name.clone());
        }
    }
    release
}

impl Recipe {
    fn paths(&self, wanted: Part) -> Vec<&String> {
        self.files.iter().filter(|(_, (part, _))| *part == wanted).map(|(path, _)| path).collect()
    }

    fn write(&self, repo: &Repo, name: &str, content: &str) {
        let Self { per_target, depends, replaces, .. } = self;
        repo.file(format!("recipes/{name}/share/{name}"), content);
        for (path, (_, is_link)) in &self.files {
            let at = format!("recipes/{name}/{path}");
            match is_link {
                true => repo.symlink(at, "../".repeat(path.matches('/').count() - 1) + name),
                false => repo.file(at, content),
            };
        }
        let mut text = format!(
            "system = \"prebuilt\"\nper-target = {per_target}\n[audit]\nallow = [\"gpu-code\"]\n\
             [package]\ndepends = {depends:?}\nreplaces = {replaces:?}\n"
        );
        for (table, paths) in [("dev", self.paths(Part::Dev)), ("target", self.paths(Part::EachTarget))] {
            if !paths.is_empty() {
                text += &format!("[package.{table}]\nfiles = {paths:?}\n");
            }
        }
        repo.local_recipe(name, &text);
    }

    /// The paths that a client with these packages has of it.
    fn installed_paths(&self, name: &str, has: impl Fn(&str) -> bool) -> Vec<String> {
        let has_main = has(&format!("{name}{}7.14", if self.per_target { "-host" } else { "" }));
        let is_there = |(path, (part, _)): &(&String, &(Part, bool))| {
            let named = TARGETS.into_iter().find(|target| self.per_target && path.contains(target));
            let has_target = |target: &str| has(&format!("{name}7.14-{target}"));
            match (part, named) {
                (Part::Dev, _) => has(&format!("{name}-dev7.14")) || has(&format!("{name}-devel7.14")),
                (_, Some(target)) => has_target(target),
                (Part::EachTarget, None) => TARGETS.into_iter().any(has_target),
                (Part::Main, None) => has_main,
            }
        };
        let dealt = self.files.iter().filter(is_there).map(|(path, _)| path.clone());
        dealt.chain(has_main.then(|| format!("share/{name}"))).collect()
    }
}

/// Publishes the seeds' releases with one number. Returns each distro's packages.
fn publish(repo: &Repo, number: usize, releases: &[Release]) -> BTreeMap<String, BTreeSet<String>> {
    let _ = fs_err::remove_dir_all(repo.path("recipes"));
    releases.iter().flatten().for_each(|(name, recipe)| recipe.write(repo, name, &format!("{name} {number}")));
    let run = repo.rockpkg(&format!("build --release {number} --json")).ok();
    let report = run.never_says("not indexed").json_is("/stranded", serde_json::json!([])).json();
    let mut names = BTreeMap::<String, BTreeSet<String>>::new();
    for package in report["packages"].as_array().unwrap() {
        let [distro, name] = ["distro", "name"].map(|key| package[key].as_str().unwrap().to_owned());
        names.entry(distro).or_default().insert(name);
    }
    names
}

fn check_upgrade(client: &Client, number: usize, releases: &[Release], made: &BTreeSet<String>) {
    let (manager, before) = (client.manager, client.installed("amdrocm"));
    let run = client.upgrade().ok().never_says("scriptlet failed");
    let after = client.installed("amdrocm");
    assert!(after.values().all(|version| *version == format!("7.14.0-{number}")), "{manager:?}: {after:#?}\n{run}");
    let lost = Vec::from_iter(before.keys().filter(|name| made.contains(*name) && !after.contains_key(*name)));
    assert!(lost.is_empty(), "{manager:?} removed {lost:?}\n{run}");

    let has = |name: &str| after.contains_key(&format!("amdrocm-{name}"));
    let of_recipe = |(name, recipe): (&String, &Recipe)| {
        Vec::from_iter(recipe.installed_paths(name, has).into_iter().map(|path| format!("{path}:{name} {number}")))
    };
    let expected: BTreeSet<String> = releases.iter().flatten().flat_map(of_recipe).collect();
    let found = BTreeSet::from_iter(files_of(client));
    assert!(found == expected, "{manager:?}: lacks {:?}, and has {:?}\n{run}", &expected - &found, &found - &expected);
    client.manage(&Vec::from_iter(["remove"].into_iter().chain(after.keys().map(String::as_str)))).ok();
    client.assert_clean();
}

fn upgrade_each(seeds: Range<u64>, count: usize) {
    let repo = repo_for(&TARGETS, &DISTROS);
    let mut randoms: Vec<(u64, StdRng)> = seeds.map(|seed| (seed, StdRng::seed_from_u64(seed))).collect();
    let (mut releases, mut clients) = (Vec::new(), Vec::new());
    for number in 1..=count {
        let dealt = randoms.iter_mut().enumerate().map(|(at, (seed, random))| deal(*seed, random, releases.get(at)));
        releases = dealt.collect();
        println!("release {number}: {releases:?}");
        let names = publish(&repo, number, &releases);
        if number == count {
            clients
                .iter()
                .for_each(|client: &Client| check_upgrade(client, number, &releases, &names[client.manager.distro()]));
            break;
        }
        for manager in Manager::ALL {
            let mut wanted = Vec::new();
            for (seed, random) in &mut randoms {
                // Clients have anything from one package to all.
                let of_seed = names[manager.distro()].iter().map(String::as_str);
                let of_seed = of_seed.filter(|name| {
                    ["a", "b", "c", "d"].iter().any(|letter| name.starts_with(&format!("amdrocm-s{seed}{letter}")))
                });
                let count = *[1, 3, 6, 100].choose(random).unwrap();
                wanted.extend(of_seed.choose_multiple(random, count));
            }
            let client = repo.client(manager, "stable");
            client.install(&wanted).ok();
            clients.push(client);
        }
        if number > 1 {
            repo.rockpkg("repo prune --channel stable --keep 1 --grace 0").ok();
        }
    }
    repo.rockpkg("verify").ok();
}

#[test]
fn clients_upgrade_between_two_random_releases() {
    if has_every_client() {
        upgrade_each(0..3, 2);
    }
}

/// `UPGRADE_SEEDS=20..24` picks other seeds.
#[test]
#[ignore = "runs each client some hundred times"]
fn clients_upgrade_between_many_random_releases() {
    let range = std::env::var("UPGRADE_SEEDS").unwrap_or("4..64".into());
    let [first, end] = <[&str; 2]>::from(range.split_once("..").unwrap()).map(|seed| seed.parse::<u64>().unwrap());
    for start in (first..end).step_by(4).filter(|_| has_every_client()) {
        // Every other repository has a third release, so that some clients skip one.
        upgrade_each(start..end.min(start + 4), if start % 8 < 4 { 2 } else { 3 });
    }
}
