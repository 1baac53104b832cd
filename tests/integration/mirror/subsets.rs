//! Parts of a rockpkg repository, under the operator's own signature.

use super::support::{Mirror, built, fetched_packages, public, repo_of};
use crate::harness::{
    Execute, Foreign, Manager, PREFIX, Reply, Serving, other_key, require, tree, web, with_each_manager,
};

with_each_manager!(one_targets_packages_install_with_the_operators_key_alone);

fn signed(flags: &str) -> String {
    format!("{flags} --key {}", other_key().display())
}

fn one_targets_packages_install_with_the_operators_key_alone(manager: Manager) {
    require!("curl");
    let (mirror, server) = Mirror::over_http(&built());
    mirror.run(&signed(&format!("--gfx gfx942 --distro {} --json", manager.distro()))).ok().json_is("/exact", false);
    assert!(fetched_packages(&server).iter().all(|name| !name.contains("gfx90a")));
    mirror.verify(&format!("--trust {}", other_key().display())).ok();
    mirror.verify("--trust trusted.asc").exits(1);

    let serving = Serving::start(&mirror.out());
    let client = web::client(manager, &serving.url, "amdrocm");
    client.install(&["amdrocm-krylov7.14-gfx942", "amdrocm-notes"]).ok();
    client
        .sh(&format!("cd {PREFIX}/share; cat runtime.txt notes.txt krylov/tuning-*"))
        .ok()
        .prints("runtimenotesgfx942");
}

#[test]
fn names_bring_their_dependencies_and_nothing_else() {
    let (mirror, server) = Mirror::over_http(&built());
    mirror.run(&signed("amdrocm-krylof")).exits(2).says("amdrocm-krylov");
    mirror.run(&signed("--gfx gfx908")).exits(2).says("no package for gfx908");
    mirror.run(&signed("--distro ubuntu")).exits(2).says("ubuntu");
    let flags = signed("amdrocm-krylov*-gfx90a --distro debian");
    mirror.run(&format!("{flags} --dry-run --json")).ok().json_is("/copied_files", 3);
    mirror.run(&format!("{flags} --dry-run")).ok().stdout_has("amdrocm-runtime7.14").stdout_has("would have 3 added");
    assert_eq!((public(&mirror.out()).len(), fetched_packages(&server).len()), (0, 0));

    mirror.run(&flags).ok();
    let names = ["amdrocm-krylov-host7.14", "amdrocm-krylov7.14-gfx90a", "amdrocm-runtime7.14"];
    assert_eq!(mirror.packages(), names.map(|name| format!("debian12 {name} 7.14.0-1")));
    assert_eq!(fetched_packages(&server).len(), 3);
    let before = public(&mirror.out());
    mirror.run(&flags).ok();
    assert_eq!((public(&mirror.out()), fetched_packages(&server).len()), (before, 0));
}

#[test]
fn a_target_alone_selects_every_distro_and_its_tarball() {
    let (mirror, server) = Mirror::over_http(&built());
    mirror.run(&signed("--gfx gfx942")).ok();
    assert_eq!(mirror.files("*gfx90a*"), [""; 0]);
    assert_eq!(mirror.files("*.tar.gz"), ["amdrocm-7.14.0-gfx942.tar.gz"]);
    assert_eq!(mirror.files("amdrocm-krylov7.14-gfx942*").len(), 3);
    server.take_requests();
    mirror.run(&signed("--gfx gfx942")).ok();
    assert_eq!(fetched_packages(&server), [""; 0]);
    mirror.verify("").ok();
}

#[test]
fn a_subset_follows_upstream_and_keeps_the_operators_own_packages() {
    let upstream = repo_of(&["tool", "other"]);
    tree::copy(&upstream.out(), &upstream.path("stale"));
    let (mirror, server) = Mirror::over_http(&upstream.out());
    mirror.run(&signed("tool")).ok();
    let mut add = mirror.machine.keyless();
    add.args(signed("repo add --distro debian12").split(' ')).arg(upstream.deb(Foreign::new("local", "1-1")));
    add.run().ok();

    upstream.publish(Manager::Apt, &[Foreign::new("tool", "2-1").with("Depends: other")]);
    upstream.rockpkg("repo remove tool --version 1-1").ok();
    server.on_request(
        |request| if request.path.contains("other_") { Reply::Body(b"forged".into()) } else { Reply::Normal },
    );
    let before = public(&mirror.out());
    mirror.run(&signed("tool")).exits(1).says("is damaged");
    assert_eq!(public(&mirror.out()), before);

    server.behave();
    mirror.run(&signed("tool")).ok();
    assert_eq!(mirror.packages(), ["debian12 local 1-1", "debian12 other 1-1", "debian12 tool 2-1"]);
    assert_eq!(mirror.files("tool_*").len(), 2);
    mirror.run(&signed("tool --grace 0s")).ok();
    assert_eq!(mirror.files("tool_*"), ["tool_2-1_amd64.deb"]);

    tree::copy(&upstream.path("stale"), &upstream.out());
    mirror.run(&signed("tool")).exits(1).says("is older");
    mirror.run(&signed("tool --allow-older")).ok();
    assert_eq!(mirror.packages(), ["debian12 local 1-1", "debian12 other 1-1", "debian12 tool 1-1"]);
    mirror.verify("").ok();
}
