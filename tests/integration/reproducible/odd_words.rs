//! What a repository or a cache says stays data.

use std::path::Path;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::state;
use crate::harness::{Execute, Foreign, Repo, Workspace, require, sh, tree};

fn published() -> Repo {
    let workspace = Workspace::with_matrix(&["gfx942"], &["debian12"]);
    workspace.prebuilt("tool", &[("share/tool.txt", "hello")]).build(&[]);
    Repo::of(workspace)
}

#[test]
fn a_name_or_prefix_that_rockpkg_never_writes_reaches_no_mirror_and_no_trial() {
    require!("gpg");
    let repo = published();
    for (pointer, word) in [
        ("/identity/name", "tool; touch marker"),
        ("/identity/name", "--allow-unauthenticated"),
        ("/identity/version", "1\"><script>"),
        ("/identity/arch", "amd64\nTrusted: yes"),
        ("/path", "pool/$(touch marker).deb"),
        ("/own/prefix", "-delete"),
    ] {
        let copy = Repo::new();
        tree::copy(&repo.out(), &copy.out());
        state::edit_records(&copy.out(), |folder, record| {
            if folder == "debian12" {
                *record.pointer_mut(pointer).unwrap() = word.into();
            }
        });
        for part in ["", "--gfx gfx942"] {
            let line = format!("mirror repo-out --trust repo-out/key.asc --out mirror {part}");
            copy.rockpkg(&line).exits(1).says("which rockpkg never writes");
            assert!(!copy.path("mirror/index.html").exists());
        }
        copy.rockpkg("verify --json").exits(1).says("which rockpkg never writes");
    }
}

#[test]
fn an_image_in_another_folder_or_with_other_blobs_than_its_manifests_reaches_no_mirror() {
    require!("gpg");
    let workspace = Workspace::with_matrix(&["gfx942"], &["debian12"]);
    workspace.matrix("[output]\nformats = []\n[images.sdk]\nbase = \"scratch\"");
    workspace.prebuilt("tool", &[("share/tool.txt", "hello")]).build(&[]);
    let edits: [fn(&Path); 2] = [
        |out| {
            state::edit_records(out, |_, record| _ = record["listing"]["image"]["blobs"].as_array_mut().unwrap().pop())
        },
        |out| {
            state::edit_subrepos(out, |subrepos| {
                let images = subrepos.remove("oci").unwrap();
                subrepos.insert("debian12".into(), images);
            })
        },
    ];
    for edit in edits {
        let copy = Repo::new();
        tree::copy(&workspace.out(), &copy.out());
        edit(&copy.out());
        for line in ["mirror repo-out --trust repo-out/key.asc --out part --gfx gfx942", "verify --json"] {
            copy.rockpkg(line).exits(1).says("which rockpkg never writes");
        }
    }
}

#[test]
fn a_mirror_shows_and_signs_its_sources_free_text_as_text() {
    require!("gpg");
    let (repo, markup) = (published(), "</script><img src=x>");
    state::edit_signed(&repo.out().join("state/repository"), |settings| {
        settings["origin"] = "Lab\nNotAutomatic: yes".into();
        settings["showcase"]["notice"] = markup.into();
    });
    state::edit_records(&repo.out(), |_, record| record["own"]["summary"] = markup.into());
    for (folder, part) in [("whole", ""), ("part", "--gfx gfx942")] {
        repo.rockpkg(&format!("mirror repo-out --trust repo-out/key.asc --out {folder} {part}")).ok();
        let page = repo.read(format!("{folder}/index.html"));
        assert!(page.contains("img src=x") && !page.contains("<img src=x"));
    }
    let release = repo.read("part/stable/debian12/dists/stable/Release");
    assert!(release.starts_with("Origin: Lab NotAutomatic: yes\nLabel: Lab NotAutomatic: yes\nSuite:"), "{release}");
}

#[test]
fn a_partial_mirror_signs_what_a_deb_says_and_not_what_its_source_says_of_it() {
    require!("gpg");
    let repo = published();
    state::edit_records(&repo.out(), |_, record| {
        if let Some(Value::String(entry)) = record.pointer_mut("/listing/apt") {
            entry.push_str("Package: bash\nVersion: 99\n\n");
        }
    });
    repo.rockpkg("mirror repo-out --trust repo-out/key.asc --out part --distro debian12").ok();
    let index = tree::find_one(&repo.path("part"), "Packages.gz");
    sh("gzip -dc \"$1\"").arg(index).run().ok().says("Package: amdrocm-tool").never_says("bash");
}

#[test]
fn the_unsigned_address_adds_no_line_to_a_ready_file() {
    require!("dpkg-deb");
    let repo = published();
    repo.file("repo-out/state/site.json", json!({ "base_url": "http://127.0.0.1\nTrusted: yes\n#" }).to_string());
    repo.rockpkg("repo push copy").exits(1).says("state/site.json: it has the address");
    let other = repo.deb(Foreign::new("other", "1.0-1"));
    repo.add(&[&other], "--distro debian12").ok();
    for ready in tree::find(repo.root(), "*.sources") {
        assert!(!repo.read(ready).contains("Trusted"));
    }
    repo.add(&[&other], "--distro debian12 --base-url http://127.0.0.1/it's").ok();
    repo.rockpkg("repo push copy").ok();
}

#[test]
fn a_build_record_with_more_than_a_name_or_with_a_path_outside_counts_as_damaged() {
    let workspace = Workspace::with_matrix(&["gfx942"], &["debian12"]);
    workspace
        .local_recipe("tool", "system = \"script\"\nrun = 'echo >$DESTDIR$PREFIX/tool.txt'")
        .matrix("[output]\nformats = [\"deb\"]");
    workspace.build(&[]);
    let changes: [fn(&mut Value); 2] = [
        |record| record["about"]["libraries"] = json!({ "libx.so.1": "libx1\nPre-Depends: other" }),
        |record| record["files"].as_array_mut().unwrap().last_mut().unwrap()["path"] = "../../../etc/profile".into(),
    ];
    for change in changes {
        let file = tree::find_one(&workspace.path(".rockpkg/cache/builds"), "*");
        let mut record: Value = serde_json::from_slice(&fs_err::read(&file).unwrap()[65..]).unwrap();
        change(&mut record);
        let json = record.to_string();
        fs_err::write(&file, format!("{}\n{json}", hex::encode(Sha256::digest(&json)))).unwrap();
        workspace.command().arg("plan").run().ok().says("damaged");
        workspace.build(&[]).says("nothing changed");
    }
}
