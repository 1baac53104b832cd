//! Exact copies and parts.

use super::support::{blob, blobs, inode, names, needed, night, parts, pulled, stored_tags, two_nights};
use crate::harness::{Repo, Run, Server, require, tree};

fn mirror(repo: &Repo, server: &Server, flags: &str) -> Run {
    repo.rockpkg(&format!("mirror {} --trust repo-out/key.asc --out copy {flags}", server.url()))
}

fn fetched_blobs(server: &Server) -> usize {
    server.take_requests().iter().filter(|request| request.path.contains("/blobs/")).count()
}

#[test]
fn an_exact_mirror_fetches_each_blob_once_and_follows_what_leaves() {
    require!("root", "skopeo");
    let repo = two_nights();
    let (out, copy, server) = (repo.out(), repo.path("copy"), Server::start(&repo.out()));
    repo.rockpkg("repo snapshot january --channel nightly").ok();
    mirror(&repo, &server, "").ok();
    assert_eq!(fetched_blobs(&server), blobs(&out, "nightly").len());
    assert_eq!(pulled(&copy, "snapshots/january"), stored_tags(&out, "nightly"));

    repo.rockpkg(&night(&repo, 3)).ok();
    repo.rockpkg("repo prune --channel nightly --keep 1 --grace 0").ok();
    // The last four are the objects of expired snapshots.
    mirror(&repo, &server, "--json").ok().json_is("/waiting_files", 14 + 4 + 4);
    assert_eq!(fetched_blobs(&server), 7);
    assert_eq!(pulled(&copy, "nightly"), stored_tags(&out, "nightly"));
    mirror(&repo, &server, "--grace 0").ok();
    tree::assert_matches(&copy.join("nightly/oci"), &tree::listing(&out.join("nightly/oci")));

    fs_err::remove_dir_all(copy.join("nightly/oci")).unwrap();
    repo.rockpkg_keyless("verify --repair --out copy").ok();
    tree::assert_matches(&copy.join("nightly/oci"), &tree::listing(&out.join("nightly/oci")));
}

#[test]
fn a_changed_blob_upstream_leaves_a_mirror_without_any_tag() {
    let repo = two_nights();
    let (out, server) = (repo.out(), Server::start(&repo.out()));
    let layer = parts(&out.join("nightly/oci/sdk/manifests/7.14-gfx942")).pop().unwrap();
    tree::damage(&blob(&out, "nightly", &layer));
    for flags in ["--gfx gfx942", ""] {
        mirror(&repo, &server, flags).exits(1).says(&layer).says("is damaged");
        assert!(stored_tags(&repo.path("copy"), "nightly").is_empty());
    }
}

#[test]
fn a_part_holds_one_targets_images_and_only_their_blobs() {
    require!("root", "skopeo");
    let repo = two_nights();
    let (out, copy, server) = (repo.out(), repo.path("copy"), Server::start(&repo.out()));
    let holds_its_part = || {
        let mut wanted = stored_tags(&out, "nightly");
        wanted.retain(|tag, _| tag.ends_with("-gfx942"));
        assert_eq!(pulled(&copy, "nightly"), wanted);
        assert_eq!(blobs(&copy, "nightly"), needed(&out, "nightly", &wanted));
        repo.rockpkg("verify --out copy").ok();
    };
    mirror(&repo, &server, "--gpu mi300x --dry-run --json").ok().json_is("/copied_files", 5);
    assert_eq!(fetched_blobs(&server), 0);
    mirror(&repo, &server, "--gpu mi300x --json").ok().json_is("/copied_files", 5);
    holds_its_part();

    repo.rockpkg(&night(&repo, 3)).ok();
    repo.rockpkg("repo prune --channel nightly --keep 2").ok();
    fs_err::remove_file(blob(&copy, "nightly", &parts(&out.join("nightly/oci/sdk/manifests/7.14-gfx942"))[2])).unwrap();
    let lacking = "a shared layer, a configuration, and the layer that was lost";
    assert_eq!(mirror(&repo, &server, "--gfx gfx942 --grace 0 --json").ok().json()["copied_files"], 3, "{lacking}");
    holds_its_part();

    mirror(&repo, &server, "amdrocm-sdk-multiarch --distro oci").ok();
    assert_eq!(names(&stored_tags(&copy, "nightly")).iter().filter(|tag| tag.ends_with("multiarch")).count(), 3);
}

#[test]
fn a_part_takes_a_blob_from_the_channel_that_drops_it_in_the_same_run() {
    let repo = two_nights();
    let (copy, server) = (repo.path("copy"), Server::start(&repo.out()));
    mirror(&repo, &server, "--gfx gfx942").ok();
    let digest = &parts(&copy.join("nightly/oci/sdk/manifests/7.14.0a20260101-gfx942"))[1];
    let before = inode(&blob(&copy, "nightly", digest));
    for channel in ["dev", "rc"] {
        repo.rockpkg(&format!("repo promote nightly {channel} --version 7.14.0a20260101")).ok();
    }
    repo.rockpkg("repo prune --channel nightly --keep 1").ok();
    mirror(&repo, &server, "--gfx gfx942 --grace 0 --json").ok().json_is("/copied_files", 0);
    assert_eq!(["dev", "rc"].map(|channel| inode(&blob(&copy, channel, digest))), [before; 2]);
    assert!(!blob(&copy, "nightly", digest).exists());
    repo.rockpkg("verify --out copy").ok();
}

#[test]
fn a_parts_page_has_the_sources_notice_and_the_names_of_its_own_gpus() {
    let repo = two_nights();
    let (server, notice) = (Server::start(&repo.out()), "notice = \"For trials only\"\n");
    repo.replace("arch-matrix.toml", "maintainer =", &format!("{notice}maintainer ="));
    repo.rockpkg(&night(&repo, 2)).ok();
    mirror(&repo, &server, "--gfx gfx942").ok();
    let page = repo.read("copy/index.html");
    assert!(page.contains("For trials only") && page.contains("AMD Instinct MI300X") && !page.contains("MI210"));

    repo.replace("arch-matrix.toml", notice, "");
    repo.rockpkg(&night(&repo, 2)).ok();
    mirror(&repo, &server, "--gfx gfx90a").ok();
    let page = repo.read("copy/index.html");
    assert!(!page.contains("For trials only") && page.contains("MI300X") && page.contains("MI210"));
}

#[test]
fn a_push_to_a_folder_that_another_job_changed_adds_the_new_images() {
    let repo = two_nights();
    let copy = repo.path("copy");
    repo.rockpkg("repo push copy --json").ok().json_is("/exact", true);
    repo.rockpkg("repo prune --channel nightly --keep 1 --grace 0 --out copy").ok();
    repo.rockpkg(&night(&repo, 3)).ok();
    repo.rockpkg("repo push copy --json").ok().json_is("/exact", false).json_is("/copied_files", 4 + 2);
    let mut wanted = stored_tags(&repo.out(), "nightly");
    wanted.retain(|tag, _| !tag.contains("20260101"));
    assert_eq!(stored_tags(&copy, "nightly"), wanted);
    repo.rockpkg("verify --out copy").ok();
}

#[test]
fn a_copy_of_one_channel_names_the_others_whose_images_are_signed_for_an_old_base_url() {
    let repo = two_nights();
    let copies = [("mirror repo-out --trust repo-out/key.asc --out copy", "copy"), ("repo push pushed", "pushed")];
    repo.rockpkg("repo snapshot january --channel nightly").ok();
    copies.iter().for_each(|(line, _)| _ = repo.rockpkg(line).ok());
    repo.rockpkg(&format!("{} --base-url http://127.0.0.2", night(&repo, 3))).ok();
    for (line, folder) in copies {
        repo.rockpkg(&format!("{line} --channel nightly"))
            .ok()
            .says("those of `snapshots/january` in the copy are not");
        repo.rockpkg(line).ok().never_says("are now signed");
        repo.rockpkg(&format!("verify --out {folder}")).ok();
    }
}
