//! What a `policy.json` with `signedBy` accepts and refuses.

use std::path::{Path, PathBuf};

use super::support::{built, copy, fetch_image, last_layer, manifest_file, policy, push, workspace};
use crate::harness::{
    Containers, Execute, Registry, Server, Serving, Workspace, key, other_key, require, reserve_ports, scratch, tools,
    tree, write,
};
use crate::keys::gpg::Gpg;

/// What a repository with no web address is signed for.
const LOCAL: &str = "127.0.0.1:8080";

fn signatures_of(out: &Path, tag: &str) -> PathBuf {
    out.join(format!("stable/oci/sdk/signatures/sha256-{}.json", tree::sha256(&manifest_file(out, tag))))
}

fn trusting(prefix: &str, key: &Path, signed_prefix: Option<&str>) -> Containers {
    let containers = Containers::new();
    containers.set_policy(&policy(prefix, key, signed_prefix));
    containers
}

#[test]
fn a_policy_refuses_a_changed_image_another_tag_and_another_key() {
    require!("root", "skopeo", "gpg");
    let (repo, stranger) = (copy(), workspace());
    let (out, serving) = (repo.out(), Serving::start(&repo.out()));
    let client = trusting(serving.host(), &out.join("key.asc"), Some(LOCAL));
    let fetch = |name: &str| fetch_image(&client, &format!("{}/{name}", serving.host()));
    let by_digest = format!("stable/sdk@sha256:{}", tree::sha256(&manifest_file(&out, "7.14.0-gfx942")));
    for name in ["stable/sdk:7.14.0-gfx942", "stable/sdk:7.14-multiarch", "snapshots/first/sdk:7.14-gfx90a", &by_digest]
    {
        fetch(name).ok();
    }

    // The same image, signed by someone else.
    stranger.keyless().arg("build").arg("--key").arg(other_key()).run().ok();
    write(signatures_of(&out, "7.14.0-gfx942"), fs_err::read(signatures_of(&stranger.out(), "7.14.0-gfx942")).unwrap());
    fetch("stable/sdk:7.14.0-gfx942").fails().says("Invalid GPG signature");

    fs_err::copy(manifest_file(&out, "7.14.0-gfx90a"), manifest_file(&out, "7.14.1-gfx90a")).unwrap();
    fetch("stable/sdk:7.14.1-gfx90a").fails().says("Signature for identity").says("is not accepted");

    let (signatures, manifest) = (signatures_of(&out, "7.14.1-gfx942"), manifest_file(&out, "7.14.1-gfx942"));
    let [(own, _), (other, _)] = ["7.14.1-gfx942", "7.14.1-gfx90a"].map(|tag| last_layer(&out, tag));
    write(&manifest, fs_err::read_to_string(&manifest).unwrap().replace(&own, &other));
    fetch("stable/sdk:7.14.1-gfx942").fails().says("no signature exists");
    fs_err::copy(signatures, signatures_of(&out, "7.14.1-gfx942")).unwrap();
    fetch("stable/sdk:7.14.1-gfx942").fails().says("Signature for digest").says("does not match");
}

#[test]
fn a_new_base_url_signs_again_and_its_path_is_part_of_the_name() {
    require!("root", "skopeo", "gpg", &tools::nginx());
    let (repo, port) = (copy(), reserve_ports(1));
    let prefix = format!("127.0.0.1:{port}/repo-out");
    let client = trusting(&prefix, &repo.out().join("key.asc"), None);
    let fetch = |name: &str| fetch_image(&client, &format!("{prefix}/{name}"));
    let nginx = Serving::nginx_on_port(repo.root(), port);
    fetch("stable/sdk:7.14-gfx942").fails().says(&format!("{LOCAL}/stable/sdk")).says("is not accepted");

    repo.rockpkg(&format!("build --base-url http://{prefix}")).ok();
    fetch("stable/sdk:7.14-gfx942").ok();
    fetch("snapshots/first/sdk:7.14.0-gfx942").ok();
    drop(nginx);
    let _serve = Serving::on_port(&repo.out(), port);
    fetch("stable/sdk:7.14.0-gfx90a").ok();
    repo.rockpkg("verify").ok();

    // This time with a change to the channel that is not to its images.
    repo.replace("arch-matrix.toml", "formats = []\n\n[images.sdk]\nbase = \"scratch\"", "formats = [\"tarball\"]");
    repo.rockpkg(&format!("build --version 7.14.2 --base-url http://127.0.0.1:{port}")).ok().never_says("restored");
    client.set_policy(&policy(&format!("127.0.0.1:{port}"), &repo.out().join("key.asc"), None));
    fetch_image(&client, &format!("127.0.0.1:{port}/stable/sdk:7.14-gfx942")).ok();
    repo.rockpkg("verify").ok();
}

#[test]
fn a_rotation_signs_again_with_the_key_that_clients_were_given() {
    require!("root", "skopeo", "gpg");
    let repo = copy();
    repo.symlink("new.asc", other_key()).file("old-only.asc", repo.read("repo-out/key.asc"));
    repo.rockpkg("key rotate new.asc").ok();
    repo.file("both.asc", repo.read("repo-out/key.asc"));
    let serving = Serving::start(&repo.out());
    let fetch = |key: &str| {
        let name = format!("{}/snapshots/first/sdk:7.14-gfx942", serving.host());
        fetch_image(&trusting(serving.host(), &repo.path(key), Some(LOCAL)), &name)
    };
    fetch("old-only.asc").ok();
    fetch("both.asc").ok();
    repo.rockpkg("key rotate new.asc --finish").ok();
    fetch("both.asc").ok();
    fetch("old-only.asc").fails().says("Invalid GPG signature");
    repo.rockpkg_keyless("verify --trust new.asc").ok();
}

#[test]
fn a_sign_command_is_asked_only_for_the_new_images() {
    require!("root", "skopeo", "gpg");
    let (repo, gpg) = (copy(), Gpg::new());
    gpg.run("", &format!("--import {}", key().display()));
    let sign = "tee -a signed | gpg --batch --detach-sign --digest-algo SHA256 $ROCKPKG_SIGN_TEXTMODE";
    gpg.rockpkg(&repo, "build --version 7.14.2 --jobs 1 --sign-command").args([sign, "--key"]).arg(key()).run().ok();
    let signed = String::from_utf8_lossy(&fs_err::read(repo.path("signed")).unwrap()).into_owned();
    assert_eq!(signed.matches("atomic container signature").count(), 3 * 2);

    let serving = Serving::start(&repo.out());
    let client = trusting(serving.host(), &repo.out().join("key.asc"), Some(LOCAL));
    fetch_image(&client, &format!("{}/stable/sdk:7.14.2-gfx942", serving.host())).ok();
}

#[test]
fn verify_names_a_bad_signature_and_repair_signs_again() {
    let repo = copy();
    let [damaged, swapped, lost] =
        ["7.14.0-gfx942", "7.14.1-gfx942", "7.14.0-gfx90a"].map(|tag| signatures_of(&repo.out(), tag));
    let text = fs_err::read_to_string(&damaged).unwrap();
    write(&swapped, text);
    tree::damage(&damaged);
    fs_err::remove_file(&lost).unwrap();
    let problems = repo.rockpkg("verify --json").exits(1).stdout;
    for file in [&damaged, &swapped, &lost] {
        assert!(problems.contains(file.file_name().unwrap().to_str().unwrap()), "{problems}");
    }
    repo.rockpkg("verify --repair").ok().says("stable/oci");
    repo.rockpkg("verify --repair --base-url http://127.0.0.1:1").ok();
    repo.rockpkg("verify").ok();
    assert!(repo.read("repo-out/state/repository").contains(r#""image_prefix": "127.0.0.1:1""#));

    repo.rockpkg("repo remove --version 7.14.0").ok();
    assert_eq!(tree::find(&repo.out().join("stable/oci/sdk/signatures"), "*").len(), 3);
}

#[test]
fn a_mirror_has_upstreams_signatures_and_a_partial_one_has_its_own() {
    require!("root", "skopeo", "gpg");
    let (machine, port) = (Workspace::empty(), reserve_ports(2));
    let mirror = |out: &str, port: u16, flags: &[&str]| {
        let mut command = machine.keyless();
        command.arg("mirror").arg(built()).arg("--trust").arg(built().join("key.asc"));
        command.args(["--out", out, "--base-url", &format!("http://127.0.0.1:{port}")]).args(flags).run().ok();
        Serving::on_port(&machine.path(out), port)
    };
    let whole = mirror("whole", port, &[]);
    let name = format!("{}/stable/sdk:7.14-gfx942", whole.host());
    fetch_image(&trusting(whole.host(), &built().join("key.asc"), None), &name).fails().says("is not accepted");
    fetch_image(&trusting(whole.host(), &built().join("key.asc"), Some(LOCAL)), &name).ok();

    let part = mirror("part", port + 1, &["--gfx", "gfx942", "--key", other_key().to_str().unwrap()]);
    let name = format!("{}/stable/sdk:7.14-gfx942", part.host());
    fetch_image(&trusting(part.host(), &machine.path("part/key.asc"), None), &name).ok();
}

#[test]
fn a_pushed_copy_is_accepted_with_its_lookaside_store() {
    require!("root", "podman", "gpg", "docker-registry");
    let (registry, store) = (Registry::open(), scratch());
    let (prefix, flags) =
        (format!("{}/hpc/rocm", registry.host), format!("--json --lookaside {}", store.path().display()));
    push(&built(), &prefix, &format!("{flags} --dry-run")).ok().json_is("/copied_signatures", 18);
    assert!(tree::listing(store.path()).is_empty());
    push(&built(), &prefix, &flags).ok().json_is("/copied_signatures", 18).json_is("/signed_prefix", LOCAL);
    push(&built(), &prefix, &flags).ok().json_is("/copied_signatures", 0);

    let (client, name) =
        (trusting(&prefix, &built().join("key.asc"), Some(LOCAL)), format!("{prefix}/stable/sdk:7.14-gfx942"));
    client.pull(&name).fails().says("no signature exists");
    let plain_server = Server::start(store.path());
    let settings = format!("docker:\n  {prefix}:\n    lookaside: {}\n", plain_server.url());
    write(client.path("etc/containers/registries.d/rocm.yaml"), settings);
    client.pull(&name).ok();
}

#[test]
fn a_key_that_signs_with_a_subkey_gets_a_warning() {
    require!("gpg");
    let (repo, gpg) = (workspace(), Gpg::new());
    let fingerprint = gpg.generate("", "", "ed25519 cert never");
    gpg.run("", &format!("--quick-add-key {fingerprint} ed25519 sign never"));
    gpg.export("", "--export-secret-keys", &repo, "subkey.asc");
    repo.rockpkg_keyless("build --key subkey.asc").ok().says("a subkey signs the images");
    repo.rockpkg("build --out other").ok().never_says("subkey");
}
