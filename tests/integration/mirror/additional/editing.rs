//! They are part of the snapshot, and follow their packages.

use super::support::{Upstream, all_served, ids, require_upstream, rpm};
use crate::harness::{Repo, other_key, tree};

const ALL: &str = "empty:new node:10 node:18 ssl:3.10 SA-EARLIER SA-EXTRA SA-NODE SA-TOOL tools desk";

fn part_in(channel: &str) -> Repo {
    let part = Repo::new();
    Upstream::whole().mirror(&part, &format!("node tool extra --channel {channel}")).ok();
    assert_eq!(ids(&part.out(), channel), ALL);
    part
}

#[test]
fn edits_keep_them_with_their_packages() {
    require_upstream!();
    let part = part_in("staging");
    let (out, whole) = (part.out(), all_served(&part.out(), "staging"));
    let after = |words: &str, publication: &str| {
        part.rockpkg(words).ok();
        ids(&out, publication)
    };
    part.rockpkg("repo snapshot first --channel staging").ok();
    part.rockpkg("repo snapshot first --channel staging").ok();
    assert_eq!(all_served(&out, "snapshots/first"), whole);

    assert_eq!(after("repo promote staging stable --version 2", "stable"), "SA-EARLIER SA-TOOL tools desk");
    assert_eq!(
        after("repo promote staging stable --version 10", "stable"),
        "node:10 SA-EARLIER SA-NODE SA-TOOL tools desk"
    );
    assert!(!all_served(&out, "stable").concat().contains("extra"));

    // Each stream keeps its newest version.
    assert_eq!(after("repo prune --keep 1 --channel staging", "staging"), ALL);
    assert_eq!(part.listed("node tool --channel staging").len(), 3);
    assert_eq!(
        after("repo remove tool --channel staging", "staging"),
        "empty:new node:10 node:18 ssl:3.10 SA-EXTRA SA-NODE tools desk"
    );
    assert_eq!(after("repo remove node* extra --channel staging", "staging"), "ssl:3.10");
    part.rockpkg("repo rollback --to 1 --channel staging").ok();
    assert_eq!(all_served(&out, "staging"), whole);

    part.add(&[rpm("other-1-1.x86_64.rpm")], "--distro rhel9 --channel staging").ok();
    assert_eq!(ids(&out, "staging"), ALL);
    assert!(all_served(&out, "staging")[1..].iter().all(|text| text.contains("other")));
    let before = all_served(&out, "staging");
    part.rockpkg(&format!("key rotate {}", other_key().display())).ok();
    part.rockpkg(&format!("key rotate {} --finish", other_key().display())).ok();
    assert_eq!([all_served(&out, "staging"), all_served(&out, "snapshots/first")], [before, whole]);
    part.rockpkg_keyless("verify").ok();
}

#[test]
fn copies_have_them_and_lost_ones_are_repaired() {
    require_upstream!();
    let part = part_in("stable");
    let (out, whole) = (part.out(), all_served(&part.out(), "stable"));
    let mirror = |words: &str| part.rockpkg(&format!("mirror repo-out --trust repo-out/key.asc {words}")).ok();
    mirror("--out exact");
    assert_eq!(all_served(&part.path("exact"), "stable"), whole);
    part.rockpkg("verify --out exact").ok();
    mirror("ssl extra --out smaller");
    assert_eq!(ids(&part.path("smaller"), "stable"), "ssl:3.10 SA-EXTRA tools desk");
    mirror("ssl extra --out smaller --json").json_is("/changes/0/snapshot", ());

    // The second push finds changes that are not here, and merges.
    let pushed = part.path("pushed");
    part.rockpkg("repo remove extra").ok();
    part.rockpkg(&format!("repo push {}", pushed.display())).ok();
    part.add(&[rpm("app-1-1.x86_64.rpm")], "--distro rhel9 --out pushed").ok();
    Upstream::whole().mirror(&part, "db").ok();
    part.rockpkg(&format!("repo push {}", pushed.display())).ok().says("signed again");
    assert!(ids(&pushed, "stable").starts_with("db:1 empty:new node:10"));
    assert_eq!(all_served(&pushed, "stable"), all_served(&out, "stable"));

    part.rockpkg("repo snapshot spare").ok();
    let (before, stable) = (all_served(&out, "stable"), out.join("stable"));
    let holds_modules = |object: &std::path::PathBuf| {
        zstd::decode_all(fs_err::File::open(object).unwrap()).is_ok_and(|json| json.starts_with(b"[{\"source\""))
            && out.join("snapshots/spare/state/objects").join(object.file_name().unwrap()).exists()
    };
    let objects = Vec::from_iter(tree::find(&stable.join("state/objects"), "*").into_iter().filter(holds_modules));
    assert!(!objects.is_empty());
    for file in [objects, tree::find(&stable, "*-{modules.yaml,updateinfo.xml,comps.xml}.gz")].concat() {
        fs_err::remove_file(file).unwrap();
    }
    part.rockpkg("verify").exits(1).says("is missing");
    part.rockpkg("verify --repair").ok();
    assert_eq!(all_served(&out, "stable"), before);
}
