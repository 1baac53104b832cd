//! Clients that read while the repository changes.

use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::harness::{
    Client, Execute, Foreign, Manager, Reply, Repo, Server, require, tree, with_each_format, with_each_manager,
};

with_each_format!(the_indexes_of_a_release_file_outlast_the_next_publish);

/// A client of a repository with one package, over HTTP.
fn served(repo: &Repo, manager: Manager) -> (Server, Client) {
    let server = Server::start(&repo.out());
    let file = repo.package_for(manager, Foreign::new("t-tool", "0-1"));
    repo.add(&[file], &format!("--distro {} --base-url {}", manager.distro(), server.url())).ok();
    (server, repo.client(manager, "stable"))
}

/// Publishes version 1. The next request whose path fits waits while version 2 is published and the `more` jobs run.
fn publish_within_a_request(
    repo: &Repo,
    manager: Manager,
    fits: fn(&str) -> bool,
    more: Vec<Command>,
) -> (Server, Client) {
    let (server, client) = served(repo, manager);
    repo.publish(manager, &[Foreign::new("t-tool", "1-1")]);
    let mut publish = repo.command();
    let file = repo.package_for(manager, Foreign::new("t-tool", "2-1"));
    publish.args(["repo", "add", "--distro", manager.distro()]).arg(file);
    let jobs: Mutex<Vec<Command>> = Mutex::new([publish].into_iter().chain(more).collect());
    server.on_request(move |request| {
        if fits(&request.path) {
            jobs.lock().unwrap().drain(..).for_each(|mut job| drop(job.run().ok()));
        }
        Reply::Normal
    });
    (server, client)
}

fn the_indexes_of_a_release_file_outlast_the_next_publish(manager: Manager) {
    let repo = Repo::new();
    let mut prune = repo.command();
    prune.args(["repo", "prune", "--channel", "stable", "--keep", "1"]);
    let is_index = |path: &str| path.contains("/by-hash/") || path.ends_with(".xml.gz");
    let (_server, client) = publish_within_a_request(&repo, manager, is_index, vec![prune]);
    client.refresh().ok();
    assert_eq!(repo.listed(""), ["t-tool 2-1"]);
    client.install(&["t-tool"]).ok();
    assert_eq!(client.installed("t-tool")["t-tool"], "1-1");
}

/// Updates and downloads the newest package, and returns its file's name.
fn fetch(client: &Client) -> Result<String, String> {
    let script = match client.manager {
        Manager::Apt => "apt-get update --error-on=any; apt-get download t-tool",
        Manager::Dnf => "dnf -y --noplugins --releasever=9 --refresh install --downloadonly --destdir . t-tool",
        Manager::Zypper => "zypper -n refresh; zypper -n --no-refresh --pkg-cache-dir $PWD download t-tool",
    };
    let run = client.sh(&format!("rm -rf /tmp/got; mkdir -m 777 /tmp/got; cd /tmp/got; {script}"));
    match (run.code, &tree::find(&client.changed("/tmp/got"), "t-tool*")[..]) {
        (Some(0), [file]) => Ok(file.file_name().unwrap().to_string_lossy().into()),
        _ => Err(run.to_string()),
    }
}

fn clients_download_throughout(publishes: usize) {
    let repo = Repo::new();
    repo.deb(Foreign::new("t-tool", "0-1"));
    repo.rpm(Foreign::new("t-tool", "0-1"));
    let server = Server::start(&repo.out());
    let flags = format!("--distro debian12,rhel9,sles15 --base-url {}", server.url());
    repo.add(&["made"], &flags).ok();
    let publish = |number: usize| {
        let version = format!("{number}-1");
        let files = [repo.deb(Foreign::new("t-tool", &version)), repo.rpm(Foreign::new("t-tool", &version))];
        repo.add(&files, &flags).ok();
    };
    let is_over = &AtomicBool::new(false);
    std::thread::scope(|scope| {
        for client in Manager::ALL.map(|manager| repo.client(manager, "stable")) {
            scope.spawn(move || watch(&client, is_over, publishes));
        }
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| (1..=publishes).for_each(publish)));
        is_over.store(true, Ordering::SeqCst);
        result.unwrap();
    });
}

/// apt may never fail. dnf and zypper fetch an index and its signature apart, so a publish between the two costs a
/// retry. Publishes come every second here, so the retry may meet the next one: then that must be the cause again.
fn watch(client: &Client, is_over: &AtomicBool, last: usize) {
    let (mut rounds, mut failures, mut in_a_row, mut longest) = (0, 0, 0, 0);
    loop {
        let is_last = is_over.load(Ordering::SeqCst);
        rounds += 1;
        match fetch(client) {
            Ok(name) if is_last => {
                break assert!(name.replace('_', "-").starts_with(&format!("t-tool-{last}-1")), "{name}");
            }
            Ok(_) => in_a_row = 0,
            Err(run) => {
                assert!(
                    client.manager != Manager::Apt && !is_last && run.to_lowercase().contains("signature"),
                    "{run}"
                );
                (failures, in_a_row) = (failures + 1, in_a_row + 1);
                longest = longest.max(in_a_row);
            }
        }
    }
    eprintln!("{:?}: {failures} of {rounds} rounds failed, at most {longest} in a row", client.manager);
}

#[test]
fn clients_update_and_download_through_three_publishes() {
    require!("root", "apt-get", "dnf", "zypper", "rpmbuild");
    clients_download_throughout(3);
}

#[test]
#[ignore = "takes minutes"]
fn clients_update_and_download_through_a_hundred_publishes() {
    require!("root", "apt-get", "dnf", "zypper", "rpmbuild");
    clients_download_throughout(100);
}

with_each_manager!(a_publish_between_an_index_and_its_signature_costs_at_most_a_retry: dnf Dnf, zypper Zypper);

fn a_publish_between_an_index_and_its_signature_costs_at_most_a_retry(manager: Manager) {
    let repo = Repo::new();
    let (_server, client) =
        publish_within_a_request(&repo, manager, |path| path.ends_with("repomd.xml.asc"), Vec::new());
    let first = fetch(&client);
    assert!(repo.listed("").contains(&"t-tool 2-1".into()), "the client never asked for the signature");
    let name = first.or_else(|_| fetch(&client)).unwrap();
    assert_eq!(name, "t-tool-2-1.x86_64.rpm");
}
