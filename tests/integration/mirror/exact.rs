//! Exact copies of a rockpkg repository.

use super::support::{Mirror, built, fetched_packages, public, repo_of};
use crate::harness::{
    Execute, Foreign, Manager, PREFIX, Reply, Serving, Workspace, other_key, require, tree, web, with_each_manager,
};

with_each_manager!(a_mirror_of_a_served_repository_installs);

fn a_mirror_of_a_served_repository_installs(manager: Manager) {
    require!("curl");
    let upstream = Serving::start(&built());
    let mirror = Mirror::of(&upstream.url, &built().join("key.asc"));
    mirror.run("").ok();
    drop(upstream);
    let serving = Serving::start(&mirror.out());
    let client = web::client(manager, &serving.url, "amdrocm");
    client.install(&["amdrocm-krylov"]).ok();
    client.sh(&format!("cd {PREFIX}/share; cat runtime.txt krylov/tuning-*")).ok().prints("runtimegfx90a\ngfx942");
}

#[test]
fn a_copy_differs_from_upstream_only_in_its_address() {
    let upstream = built();
    let is_same_everywhere = |(path, _): &(String, String)| {
        ![".sources", ".repo", "package.py", "state/published", "state/site.json"].iter().any(|end| path.ends_with(end))
            && path != "index.html"
    };
    let signed = |folder| public(folder).into_iter().filter(is_same_everywhere).collect::<Vec<_>>();
    let (over_http, _server) = Mirror::over_http(&upstream);
    let from_folder = Mirror::of(upstream.display(), &upstream.join("key.asc"));
    let outs = [over_http.out(), from_folder.out()];
    for (mirror, out) in [over_http, from_folder].iter().zip(&outs) {
        mirror.run("--dry-run").ok();
        assert_eq!(public(out), tree::Listing::new());
        mirror.run("--base-url https://mirror.example.org/rocm --json").ok().json_is("/exact", true);
        assert_eq!(signed(out), signed(&upstream));
        mirror.verify("--trust trusted.asc").ok();
        let ready_file = mirror.machine.read("repo-out/stable/rhel9/amdrocm-stable.repo");
        assert!(ready_file.contains("baseurl=https://mirror.example.org/rocm/stable/rhel9/x86_64"), "{ready_file}");
        assert!(!mirror.machine.path(".rockpkg").exists(), "no key was made");
    }
}

#[test]
fn only_what_changed_is_fetched_and_equal_files_once() {
    let upstream = repo_of(&["first"]);
    let (mirror, server) = Mirror::over_http(&upstream.out());
    mirror.run("").ok();
    assert_eq!(fetched_packages(&server), ["first_1-1_amd64.deb"]);

    let before = tree::listing(&mirror.out());
    mirror.run("--json").ok().json_is("/copied_files", 0);
    tree::assert_matches(&mirror.out(), &before);

    upstream.add(&[upstream.deb(Foreign::new("second", "1-1"))], "--distro debian12,debian13").ok();
    upstream.rockpkg("repo snapshot frozen").ok();
    mirror.run("").ok();
    assert_eq!(fetched_packages(&server), ["second_1-1_amd64.deb"]);
    assert_eq!(mirror.files("second*").len(), 4);
    mirror.verify("").ok().says("snapshots/frozen");

    fs_err::remove_file(tree::find_one(&mirror.out().join("stable"), "first*")).unwrap();
    mirror.verify("").exits(1).says("first_1-1_amd64.deb is missing");
    mirror.run("").ok();
    assert_eq!(mirror.files("first*").len(), 2);
    mirror.verify("").ok();
}

#[test]
fn one_channel_can_be_mirrored_alone() {
    let upstream = repo_of(&["first"]);
    upstream.add(&[upstream.deb(Foreign::new("tonight", "1-1"))], "--distro debian12 --channel nightly").ok();
    let (mirror, _server) = Mirror::over_http(&upstream.out());
    mirror.run("--channel rc").exits(2).says("nothing was published to `rc`");
    mirror.run("--channel nightly").ok();
    assert_eq!(mirror.files("*.deb"), ["tonight_1-1_amd64.deb"]);
    mirror.verify("").ok();
}

#[test]
fn nothing_switches_while_any_file_is_damaged_or_missing() {
    let upstream = repo_of(&["first"]);
    let (mirror, server) = Mirror::over_http(&upstream.out());
    mirror.run("").ok();
    let before = public(&mirror.out());
    upstream.publish(Manager::Apt, &[Foreign::new("second", "1-1")]);
    upstream.add(&[upstream.deb(Foreign::new("tonight", "1-1"))], "--distro debian12 --channel nightly").ok();

    let refuses = |name: &str, why: &str| {
        mirror.run("").exits(1).says(name).says(why);
        let now = public(&mirror.out());
        assert!(before.iter().all(|(path, was)| now.get(path) == Some(was)), "{name}: {now:#?}");
        assert_eq!(mirror.packages(), ["debian12 first 1-1"]);
    };
    let package = upstream.published("nightly", "*.deb");
    tree::damage(&package);
    refuses("tonight_1-1_amd64.deb", "is damaged");
    tree::damage(&package);
    server.on_request(|request| if request.path.contains("tonight_") { Reply::Status(404) } else { Reply::Normal });
    refuses("tonight_1-1_amd64.deb", "404");
    for (path, old, new) in [
        ("stable/debian12/dists/stable/InRelease", "Suite: ", "Suite: x"),
        ("stable/state/head", "\"area\"", " \"area\""),
    ] {
        let forged = upstream.read(format!("repo-out/{path}")).replace(old, new);
        server.on_request(
            move |request| if request.path == path { Reply::Body(forged.clone().into()) } else { Reply::Normal },
        );
        refuses(path, "signature");
    }

    server.behave();
    mirror.run("").ok();
    assert_eq!(mirror.packages().len(), 3);
    mirror.verify("").ok();
}

#[test]
fn a_repository_that_another_key_signed_is_refused() {
    let (ours, theirs) = (repo_of(&["first"]), Workspace::empty());
    let mut add = theirs.keyless();
    add.args(["repo", "add", "--distro", "debian12", "--key"]).arg(other_key());
    add.arg(ours.deb(Foreign::new("other", "1-1"))).run().ok();

    let mut mirror = Mirror::of(theirs.out().display(), &ours.out().join("key.asc"));
    mirror.run("").exits(1).says("state/repository");
    assert_eq!(public(&mirror.out()), tree::Listing::new());

    mirror.run(&format!("--trust {}", theirs.out().join("key.asc").display())).ok();
    mirror.url = ours.out().display().to_string();
    mirror.run("--allow-older").exits(2).says("holds another repository");
    assert_eq!(mirror.packages(), ["debian12 other 1-1"]);
}

#[test]
fn an_older_state_is_taken_only_when_allowed_but_a_rollback_always() {
    let upstream = repo_of(&["first"]);
    tree::copy(&upstream.out(), &upstream.path("stale"));
    upstream.publish(Manager::Apt, &[Foreign::new("second", "1-1")]);
    let (mirror, server) = Mirror::over_http(&upstream.out());
    mirror.run("").ok();

    let stale = Mirror::of(upstream.path("stale").display(), &upstream.out().join("key.asc"));
    tree::copy(&mirror.out(), &stale.out());
    stale.run("").exits(1).says("is older").says("--allow-older");
    assert_eq!(public(&stale.out()), public(&mirror.out()));
    stale.run("--allow-older").ok();
    assert_eq!(stale.packages(), ["debian12 first 1-1"]);
    stale.verify("").ok();

    upstream.rockpkg("repo rollback").ok();
    server.take_requests();
    mirror.run("").ok();
    assert_eq!((mirror.packages(), fetched_packages(&server)), (vec!["debian12 first 1-1".into()], vec![]));
    mirror.verify("").ok();
}

#[test]
fn superseded_files_stay_for_the_grace_period() {
    let upstream = repo_of(&["first", "second"]);
    let (mirror, _server) = Mirror::over_http(&upstream.out());
    mirror.run("").ok();
    upstream.rockpkg("repo remove first").ok();
    upstream.rockpkg("repo prune --channel stable --keep 1 --grace 0s").ok();

    // The package, and the index that listed it.
    mirror.run("--json").ok().json_is("/waiting_files", 2);
    mirror.run("--json").ok().json_is("/waiting_files", 2);
    mirror.run("--grace 0s --dry-run").ok();
    assert_eq!((mirror.packages().len(), mirror.files("*.deb").len()), (1, 2));
    mirror.run("--grace 0s --json").ok().json_is("/waiting_files", 0);
    assert!(public(&mirror.out()).keys().eq(public(&upstream.out()).keys()), "{:#?}", public(&mirror.out()));
}

#[test]
fn the_files_of_a_failed_run_do_not_stay_for_ever() {
    let upstream = repo_of(&["first"]);
    let (mirror, server) = Mirror::over_http(&upstream.out());
    upstream.publish(Manager::Apt, &[Foreign::new("brief", "1-1")]);
    server.on_request(|request| if request.path.contains("first_") { Reply::Status(404) } else { Reply::Normal });
    mirror.run("").exits(1).says("first_1-1_amd64.deb").says("404");
    assert_eq!(mirror.files("*.deb"), ["brief_1-1_amd64.deb"]);

    server.behave();
    upstream.rockpkg("repo remove brief").ok();
    mirror.run("--grace 0s").ok();
    assert_eq!(mirror.files("*.deb"), ["first_1-1_amd64.deb"]);
}

#[test]
fn a_mirror_follows_a_key_rotation_but_never_back() {
    let upstream = repo_of(&["first"]);
    let [(daily, _a), (rare, _b)] = [(); 2].map(|()| Mirror::over_http(&upstream.out()));
    daily.run("").ok();
    rare.run("").ok();
    let new_key = other_key().display().to_string();

    upstream.rockpkg(&format!("key rotate {new_key}")).ok();
    tree::copy(&upstream.out(), &upstream.path("overlap"));
    daily.run("").ok();
    upstream.rockpkg(&format!("key rotate --finish {new_key}")).ok();
    let package = upstream.deb(Foreign::new("later", "1-1"));
    upstream.rockpkg_keyless(&format!("repo add {} --distro debian12 --key {new_key}", package.display())).ok();
    rare.run("").ok();
    // From here on the old key has signed nothing that a mirror reads.
    upstream.rockpkg_keyless(&format!("repo snapshot after --key {new_key}")).ok();

    for mirror in [&daily, &rare] {
        mirror.run("").ok();
        assert!(mirror.packages().contains(&"debian12 later 1-1".into()));
        mirror.verify(&format!("--trust {new_key}")).ok();
    }
    let stale = Mirror { url: upstream.path("overlap").display().to_string(), ..daily };
    stale.run("").exits(1).says("is older");
}
