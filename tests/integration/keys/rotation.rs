//! `key rotate`, as clients live through it.

use crate::harness::{Client, Foreign, Manager, Repo, key, other_key, require, with_each_manager};

with_each_manager!(a_client_works_throughout_a_rotation);

/// The shared keys, under names that need no quoting.
fn repo() -> Repo {
    let repo = Repo::new();
    repo.symlink("old.asc", key()).symlink("new.asc", other_key());
    repo
}

#[track_caller]
fn assert_upgrades_to(client: &Client, version: &str) {
    client.upgrade().ok();
    assert_eq!(client.installed("t-tool")["t-tool"], version);
}

fn a_client_works_throughout_a_rotation(manager: Manager) {
    let repo = repo();
    let publish = |name: &str, version: &str, key: &str| {
        let file = repo.package_for(manager, Foreign::new(name, version));
        repo.rockpkg_keyless(&format!("repo add {} --distro {} --key {key}", file.display(), manager.distro()))
    };
    publish("t-early", "1.0-1", "old.asc").ok();
    let client = repo.client(manager, "stable");

    repo.rockpkg("key rotate new.asc").ok().says("rockpkg-keyring");
    publish("t-tool", "1.0-1", "new.asc").exits(2).says("signed by another key");
    publish("t-tool", "1.0-1", "old.asc").ok();
    client.refresh().ok();
    client.install(&["rockpkg-keyring", "t-tool"]).ok();

    repo.rockpkg("key rotate new.asc --finish").ok();
    publish("t-tool", "2.0-1", "old.asc").exits(2).says("signed by another key");
    publish("t-tool", "2.0-1", "new.asc").ok();
    assert_upgrades_to(&client, "2.0-1");
    client.install(&["t-early"]).ok();
    repo.rockpkg_keyless("verify --trust new.asc").ok();
    repo.client(manager, "stable").install(&["t-early", "t-tool"]).ok();
}

#[test]
fn a_second_rotation_comes_as_an_upgrade_and_a_client_without_the_keyring_is_left_behind() {
    require!("root", "apt-get");
    let repo = repo();
    repo.publish(Manager::Apt, &[Foreign::new("t-tool", "1.0-1")]);
    let [keen, idle] = [(); 2].map(|()| repo.client(Manager::Apt, "stable"));
    repo.untouched_by(|| {
        repo.rockpkg("key rotate --finish").exits(2).says("no rotation is under way");
        repo.rockpkg("key rotate old.asc").exits(2).says("signs the repository already");
    });
    repo.rockpkg("key rotate new.asc").ok();
    repo.rockpkg("key rotate new.asc").ok();
    assert_eq!(repo.listed("*-keyring"), ["rockpkg-keyring 2.0.0-1"]);
    repo.untouched_by(|| repo.rockpkg("key rotate old.asc --finish").exits(2).says("clients were given the key"));
    keen.refresh().ok();
    keen.install(&["rockpkg-keyring", "t-tool"]).ok();
    let newcomer = repo.client(Manager::Apt, "stable");
    // The old key may be lost by now.
    repo.rockpkg_keyless("key rotate new.asc --finish").ok();
    newcomer.refresh().ok();
    idle.refresh().fails().says("NO_PUBKEY");

    let third = repo.rockpkg_keyless("key rotate --key new.asc --json").ok().json()["new_key"]["fingerprint"].take();
    assert_upgrades_to(&keen, "1.0-1");
    repo.rockpkg_keyless("key rotate --finish --key new.asc").ok();
    repo.deb(Foreign::new("t-tool", "2.0-1"));
    repo.rockpkg_keyless("repo add made --distro debian12").ok();
    assert_upgrades_to(&keen, "2.0-1");
    repo.rockpkg_keyless("verify --json").ok().json_is("/signer", third);
}

#[test]
fn the_client_of_a_named_snapshot_gets_the_new_key_from_its_channel() {
    require!("root", "apt-get");
    let repo = repo();
    repo.publish(Manager::Apt, &[Foreign::new("t-tool", "1.0-1")]);
    repo.rockpkg("repo snapshot paper").ok();
    let client = repo.client(Manager::Apt, "snapshots/paper");
    repo.rockpkg("key rotate new.asc").ok();
    client.refresh().ok();
    client.install(&[repo.published("stable", "rockpkg-keyring*.deb").to_str().unwrap()]).ok();
    repo.rockpkg("key rotate new.asc --finish").ok();
    client.refresh().ok();
    client.install(&["t-tool"]).ok();
    assert_eq!(repo.listed("--channel snapshots/paper"), ["t-tool 1.0-1"]);
}

#[test]
#[ignore = "waits for a key to expire"]
fn a_rotation_finishes_after_the_old_key_has_expired() {
    require!("root", "apt-get", "rpmbuild");
    let repo = repo();
    repo.deb(Foreign::new("t-tool", "1.0-1"));
    repo.rpm(Foreign::new("t-tool", "1.0-1"));
    let generated = repo.rockpkg_keyless("key generate --name Brief --bits 2048 --expires 40s --json").ok().json();
    repo.rockpkg_keyless("repo add made --distro debian12,rhel9").ok().says("expires on");
    let client = repo.client(Manager::Apt, "stable");
    repo.rockpkg_keyless("key rotate new.asc").ok();
    client.refresh().ok();
    client.install(&["rockpkg-keyring"]).ok();

    let end: jiff::Timestamp = generated["keys"][0]["expires"].as_str().unwrap().parse().unwrap();
    std::thread::sleep(end.duration_since(jiff::Timestamp::now()).try_into().unwrap_or_default());
    repo.rockpkg_keyless("verify").exits(1).says("expired on");
    repo.rockpkg_keyless("key rotate new.asc --finish").ok();
    repo.rockpkg_keyless("verify").ok().stderr_has("has since expired").stderr_has("t-tool 1.0-1");
    client.refresh().ok();
    client.install(&["t-tool"]).ok();
}
