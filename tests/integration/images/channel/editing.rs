//! `build`, and the commands of `rockpkg repo`.

use super::support::{
    IMAGES, blob, blobs, inode, names, needed, night, parts, pulled, stored_tags, tags_of, two_nights, workspace,
};
use crate::harness::{Execute, Foreign, Repo, other_key, require, sh, tree};

const FIRST: &str = "7.14.0a20260101";
const SECOND: &str = "7.14.0a20260102";

#[test]
fn a_night_adds_its_tags_moves_the_series_and_touches_no_earlier_tag() {
    require!("root", "skopeo", "gpgv", "gpg");
    let repo = two_nights();
    let (out, folder) = (repo.out(), repo.out().join("nightly/oci"));
    let before = pulled(&out, "nightly");
    assert_eq!(names(&before), tags_of(&["7.14", FIRST, SECOND]));
    assert_eq!(before["7.14-gfx942"], before[&format!("{SECOND}-gfx942")]);
    let old_files = tree::find(&folder, "{7.14.0a*,sha256-*,[0-9a-f][0-9a-f]*}");
    let inodes = || Vec::from_iter(old_files.iter().map(|file| inode(file)).chain([inode(&folder)]));
    let (old_inodes, old_blobs) = (inodes(), blobs(&out, "nightly"));

    let build = night(&repo, 3);
    let report = repo.rockpkg(&format!("{build} --json")).ok().json_is("/packages/1/format", "image").json();
    let after = pulled(&out, "nightly");
    assert_eq!(inodes(), old_inodes);
    assert_eq!(blobs(&out, "nightly").len(), old_blobs.len() + 7, "a shared layer, and a config and manifest for each");
    let image = &report["packages"][1];
    assert_eq!(image["path"], "nightly/oci/sdk/manifests/7.14.0a20260103-gfx942");
    assert_eq!(image["sha256"], after["7.14-gfx942"]);
    assert_eq!([&image["image"]["tag"], &image["image"]["series_tag"]], ["7.14.0a20260103-gfx942", "7.14-gfx942"]);
    let digests =
        parts(&blob(&out, "nightly", &after["7.14-gfx942"])).into_iter().chain([after["7.14-gfx942"].clone()]);
    let size: u64 = digests.map(|digest| blob(&out, "nightly", &digest).metadata().unwrap().len()).sum();
    assert_eq!(image["image"]["size"], size);
    repo.rockpkg("repo list --json --version 7.14.0a20260103 --gfx gfx942")
        .ok()
        .json_is("/packages/0/image/size", size);

    let check = r#"gpg --homedir "$1" --dearmor <../../key.asc >"$1/key.gpg"
        gpgv --homedir "$1" --keyring "$1/key.gpg" --output - CHECKSUMS | sha256sum --check --strict"#;
    assert_eq!(sh(check).arg(repo.root()).current_dir(&folder).run().ok().lines().len(), after.len());
    repo.untouched_by(|| repo.rockpkg(&build).ok().says("nothing changed"));

    // An older night that comes late does not take the series.
    repo.rockpkg("build --channel nightly --date 2025-12-31").ok();
    assert_eq!(stored_tags(&out, "nightly")["7.14-gfx942"], after["7.14-gfx942"]);
}

#[test]
fn a_version_tag_never_names_another_digest_even_after_a_prune() {
    let repo = two_nights();
    let (out, first) = (repo.out(), "build --channel nightly --date 2026-01-01");
    let before = stored_tags(&out, "nightly");
    repo.untouched_by(|| repo.rockpkg(first).exits(1).says("a version never changes").says("--release next"));
    repo.rockpkg("repo prune --channel nightly --keep 1 --grace 0").ok();
    repo.untouched_by(|| repo.rockpkg(first).exits(1).says("a version never changes"));

    night(&repo, 1);
    repo.replace("arch-matrix.toml", "base =", "compression = \"gzip\"\nbase =");
    repo.untouched_by(|| repo.rockpkg(first).exits(1).says("a version never changes").says("--release next"));
    repo.rockpkg(&format!("{first} --release next")).ok();
    repo.replace("arch-matrix.toml", "compression = \"gzip\"\n", "");
    repo.rockpkg(first).ok();
    let mut after = stored_tags(&out, "nightly");
    assert!(after.remove(&format!("{FIRST}.post2-gfx942")).is_some());
    after.retain(|tag, _| !tag.contains("post2"));
    assert_eq!(after, before);
}

#[test]
fn rollback_and_remove_take_tags_away_at_once_and_leave_blobs_for_a_prune() {
    require!("root", "skopeo");
    let repo = two_nights();
    let out = repo.out();
    let (both, all_blobs) = (stored_tags(&out, "nightly"), blobs(&out, "nightly"));
    repo.rockpkg("repo diff --channel nightly")
        .ok()
        .says("+ amdrocm-sdk-gfx942 7.14.0~a20260102-1 oci")
        .says("3 added");
    repo.untouched_by(|| repo.rockpkg("repo rollback --channel nightly --dry-run").ok().says("3 removed"));

    repo.rockpkg("repo rollback --channel nightly").ok();
    let tags = pulled(&out, "nightly");
    assert_eq!(names(&tags), tags_of(&["7.14", FIRST]));
    assert_eq!(tags["7.14-gfx942"], both[&format!("{FIRST}-gfx942")]);
    assert_eq!(blobs(&out, "nightly"), all_blobs);
    repo.rockpkg("repo rollback --channel nightly").ok();
    assert_eq!(stored_tags(&out, "nightly"), both);

    repo.rockpkg("repo remove --channel nightly --gfx gfx90a").ok().says("2 removed");
    assert!(stored_tags(&out, "nightly").keys().eq(both.keys().filter(|tag| !tag.ends_with("gfx90a"))));
    repo.rockpkg("repo remove --channel nightly amdrocm-sdk-*").ok();
    assert!(pulled(&out, "nightly").is_empty());
    repo.rockpkg("verify").ok();
    repo.rockpkg("repo prune --channel nightly --grace 0").ok();
    assert_eq!(tree::find(&out.join("nightly/oci"), "*").len(), 2, "only the two empty lists stay");
    repo.untouched_by(|| {
        repo.rockpkg("repo rollback --channel nightly --to 2").exits(1).says("can no longer be restored")
    });
}

#[test]
fn a_prune_keeps_each_blob_while_an_image_or_a_client_needs_it() {
    require!("root", "skopeo");
    let repo = two_nights();
    let out = repo.out();
    let (both, all_blobs) = (stored_tags(&out, "nightly"), blobs(&out, "nightly"));
    repo.rockpkg("repo snapshot january --channel nightly").ok();
    for digest in all_blobs.iter().filter(|digest| !both.values().any(|manifest| manifest == *digest)) {
        assert_eq!(inode(&blob(&out, "nightly", digest)), inode(&blob(&out, "snapshots/january", digest)));
    }

    repo.rockpkg("repo prune --channel nightly --keep 1 --json").ok().json_is("/waiting_files", 7 + 2);
    assert_eq!(blobs(&out, "nightly"), all_blobs);
    repo.rockpkg("repo prune --channel nightly --keep 1 --grace 0").ok().says("Deleted 9 files");
    let tags = pulled(&out, "nightly");
    assert_eq!(names(&tags), tags_of(&["7.14", SECOND]));
    assert_eq!(blobs(&out, "nightly"), needed(&out, "nightly", &tags));
    assert_eq!(pulled(&out, "snapshots/january"), both);

    repo.rockpkg(&format!("repo promote snapshots/january nightly --version {FIRST}")).ok();
    assert_eq!(stored_tags(&out, "nightly"), both);
    repo.rockpkg("repo snapshot january --delete").ok();
    assert!(tree::find(&out.join("snapshots/january"), "*").is_empty());
    repo.rockpkg("verify").ok();
}

#[test]
fn promote_gives_the_same_digests_and_every_channel_links_the_same_blobs() {
    require!("root", "skopeo");
    let repo = workspace();
    let out = repo.out();
    repo.replace("arch-matrix.toml", "formats = []", "formats = [\"deb\"]");
    repo.rockpkg("build --channel staging").ok().says("image 3 3");
    repo.rockpkg("repo promote staging stable --version 7.14.0 --distro debian12").ok();
    assert!(!out.join("stable/oci").exists());
    let format = |channel: &str, number| repo.read(format!("repo-out/{channel}/state/head")).contains(number);
    assert!(format("stable", "\"format\": 1") && format("staging", "\"format\": 2"));

    repo.rockpkg("repo promote staging stable --version 7.14.0").ok().says("3 added");
    let tags = pulled(&out, "stable");
    assert_eq!(tags, stored_tags(&out, "staging"));
    repo.rockpkg("build --channel nightly --date 2026-01-01").ok();
    for layer in &parts(&blob(&out, "stable", &tags["7.14-multiarch"]))[1..] {
        let inodes = ["stable", "nightly"].map(|channel| inode(&blob(&out, channel, layer)));
        assert_eq!(inodes, [inode(&blob(&out, "staging", layer)); 2]);
    }
    let prerelease = "repo promote nightly stable --version 7.14.0a20260101 --distro oci";
    repo.untouched_by(|| repo.rockpkg(prerelease).exits(2).says("takes no pre-release"));
    repo.rockpkg("verify --json").ok().json_is("/provenance/unattested", 0);
}

#[test]
fn a_rotation_signs_the_list_of_tags_again_and_changes_no_digest() {
    let repo = two_nights();
    let before = stored_tags(&repo.out(), "nightly");
    let old_list = repo.read("repo-out/nightly/oci/CHECKSUMS");
    for step in [&[][..], &["--finish"]] {
        repo.command().args(["key", "rotate"]).arg(other_key()).args(step).run().ok();
    }
    assert_ne!(repo.read("repo-out/nightly/oci/CHECKSUMS"), old_list);
    repo.keyless().args(["verify", "--trust"]).arg(other_key()).run().ok();
    assert_eq!(stored_tags(&repo.out(), "nightly"), before);
}

#[test]
fn where_there_are_no_images_a_distro_may_be_called_oci() {
    require!("dpkg-deb");
    let repo = two_nights();
    let deb = [repo.deb(Foreign::new("tool-gfx942", "1-1"))];
    repo.untouched_by(|| repo.add(&deb, "--distro oci").exits(2).says("holds image packages"));

    let other = Repo::new();
    other.file("arch-matrix.toml", repo.read("arch-matrix.toml").replace(IMAGES, "").replace("formats = []", ""));
    other.add(&deb, "--distro oci,debian12").ok();
    other.rockpkg("repo list --gpu mi300x --json").ok().json_is("/packages/0/distro", "debian12");
    assert_eq!([other.listed("--gpu mi300x").len(), other.listed("--gfx gfx942").len()], [1, 2]);
}
