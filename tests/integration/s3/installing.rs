//! The real clients, with a bucket as their server.

use super::support::{bucket, on_bucket, push};
use crate::harness::{Execute, Foreign, Manager, Repo, web, with_each_manager};

with_each_manager!(a_version_with_a_plus_and_a_tilde_installs_and_upgrades_from_a_bucket);

fn a_version_with_a_plus_and_a_tilde_installs_and_upgrades_from_a_bucket(manager: Manager) {
    let (bucket, repo) = (bucket!(), Repo::new());
    let arch = Some(if manager == Manager::Apt { "all" } else { "noarch" });
    let package = |version| Foreign { arch, ..Foreign::new("xx", version) };
    repo.publish(manager, &[package("1.0+g1~b1-1")]);
    push(&repo, &bucket).run().ok();
    assert!(bucket.paths().iter().any(|path| path.contains("1.0+g1~b1-1")), "{:#?}", bucket.paths());

    let client = web::client(manager, &bucket.url(), "rockpkg");
    bucket.take_requests();
    client.install(&["xx"]).ok();
    assert_eq!(client.installed("xx")["xx"], "1.0+g1~b1-1");
    // Amazon's server would read a bare `+` as a space. zypper sends one, which the manual warns of.
    let asked = bucket.take_requests();
    assert!(manager == Manager::Zypper || asked.iter().all(|request| !request.target.contains('+')), "{asked:#?}");

    let mut add = on_bucket(&repo, &bucket, &format!("repo add --distro {}", manager.distro()));
    add.arg(repo.package_for(manager, package("1.0+g1-1"))).run().ok();
    client.upgrade().ok();
    client.run(&["cat", "/usr/share/xx/version"]).ok().prints("1.0+g1-1");
}
