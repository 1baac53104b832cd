//! `verify --against`

use serde_json::json;

use crate::harness::{Foreign, Manager, Repo, Server, require};

#[test]
fn the_names_and_paths_that_another_repository_shares_are_listed() {
    require!("dpkg-deb", "rpmbuild");
    let (ours, theirs) = (Repo::new(), Repo::new());
    let at = |name, path| Foreign { path: Some(path), ..Foreign::new(name, "1.0-1") };
    for manager in [Manager::Apt, Manager::Dnf] {
        ours.publish(manager, &[at("t-both", "/opt/ours"), at("t-ours", "/opt/shared")]);
        theirs.publish(manager, &[at("t-both", "/opt/theirs"), at("t-theirs", "/opt/shared")]);
    }
    let server = Server::start(&theirs.out());
    for rest in ["", "/stable/debian12 --suite stable", "/stable/rhel9/x86_64"] {
        let run = ours.rockpkg_keyless(&format!("verify --json --against {}{rest}", server.url())).ok();
        run.json_is("/against/names", json!(["t-both"]))
            .json_is("/against/paths", json!([{"path": "/opt/shared", "ours": "t-ours", "theirs": "t-theirs"}]))
            .json_is("/against/all_paths_compared", true);
    }
    ours.rockpkg(&format!("verify --against {}", theirs.out().display())).ok().says("1 name and 1 path");
    ours.rockpkg(&format!("verify --against {}/absent", server.url())).fails().says("/absent");
}
