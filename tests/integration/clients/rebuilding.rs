//! Building into a repository that already holds packages.

use crate::harness::{Workspace, tree};

fn packages(workspace: &Workspace) -> tree::Listing {
    let mut listing = tree::listing(&workspace.out());
    listing.retain(|path, _| [".deb", ".rpm", ".tar.gz"].iter().any(|ending| path.ends_with(ending)));
    listing
}

#[test]
fn a_second_target_adds_to_the_repository_and_the_same_again_changes_nothing() {
    let workspace = Workspace::new();
    workspace.per_target("fft").build(&["--gfx", "gfx942"]);
    let first = packages(&workspace);
    assert!(first.keys().any(|path| path.contains("amdrocm-fft7.14-gfx942")), "{first:#?}");
    assert!(!first.keys().any(|path| path.contains("gfx90a") || path.contains("amdrocm-fft7.14_")), "{first:#?}");

    workspace.build(&["--gfx", "gfx90a"]);
    let both = packages(&workspace);
    assert!(first.iter().all(|(path, description)| both.get(path) == Some(description)), "{first:#?}\n{both:#?}");
    workspace.published("stable/debian12", "amdrocm-fft7.14-gfx90a_*.deb");
    workspace.published("stable/debian12", "amdrocm-fft7.14_*.deb");

    workspace.build(&[]);
    let whole = tree::listing(&workspace.out());
    workspace.build(&[]);
    workspace.build(&["--gfx", "gfx942", "--cache", "another-cache"]);
    tree::assert_matches(&workspace.out(), &whole);
}

#[test]
fn other_content_under_a_published_version_is_refused_and_the_next_release_takes_it() {
    let workspace = Workspace::new();
    workspace.prebuilt("notes", &[("share/notes.txt", "hello")]).build(&[]);
    let (whole, first) = (tree::listing(&workspace.out()), packages(&workspace));

    workspace.file("recipes/notes/share/notes.txt", "hellO");
    workspace.run(["build"]).exits(1).says("amdrocm-").says("--release next").says("--channel dev");
    tree::assert_matches(&workspace.out(), &whole);

    workspace.build(&["--release", "next"]);
    workspace.published("stable/debian12", "amdrocm-notes7.14_7.14.0-2_amd64.deb");
    workspace.published("stable/rhel9", "amdrocm-notes7.14-7.14.0-2.x86_64.rpm");
    workspace.published("stable/tarball", "amdrocm-7.14.0.post2-gfx942.tar.gz");
    let both = packages(&workspace);
    assert!(first.iter().all(|(path, description)| both.get(path) == Some(description)), "{first:#?}\n{both:#?}");
}
