//! Pulling an image with podman and Apptainer. Starting one with its devices would need a GPU.

use super::support::{ZSH, all_succeeded, outcomes, pasted, shown};
use crate::harness::{
    Containers, Execute, Repo, Run, Serving, Workspace, binary, other_key, require, reserve_ports, scratch, sh, tools,
    tree, write,
};
use crate::page::browser::{Browser, require_browser};

const IMAGE: &str = "[output]\nformats = []\n[images.sdk]\nbase = 'scratch'\ndistro = 'debian12'\nrecipes = ['tuner']";
const TUNING: &str = "/opt/rocm/core-7.14/share/tuner/tuning-gfx942.txt";

fn workspace() -> Repo {
    let repo = Repo::of(Workspace::with_matrix(&["gfx942"], &["debian12"]));
    repo.per_target("tuner").matrix(IMAGE);
    repo
}

/// `wrapper` is a command that runs its arguments.
fn paste(containers: &Containers, wrapper: &str, steps: &[String]) -> Run {
    let path = format!("PATH={}:$PATH", binary().parent().unwrap().display());
    write(containers.path("pasted"), format!("{path}\n{}", pasted(steps)));
    containers.command("sh").args(["-c", &format!("setsid --wait {wrapper} {ZSH} <../pasted")]).run()
}

fn pulls(browser: &Browser, containers: &Containers, url: &str, script: &str) -> Run {
    browser.open(url);
    assert_eq!(browser.unmet(), [""; 0]);
    paste(containers, "", &shown(browser, script))
}

#[test]
fn podman_checks_the_signature_at_the_base_url_and_on_a_mirror() {
    require!("root", "podman", "curl", "zsh", "gpg");
    let (browser, repo, port, containers) = (require_browser!(), workspace(), reserve_ports(1), Containers::new());
    let built = repo.rockpkg(&format!("build --json --base-url http://127.0.0.1:{port}")).ok().json();
    let _serving = Serving::on_port(&repo.out(), port);
    let steps = ["check", "install", "remove"].map(|step| built["pull"][0][step].as_str().unwrap().to_owned());
    all_succeeded(paste(&containers, "", &steps)).says("Storing signatures");

    repo.rockpkg("mirror repo-out --trust repo-out/key.asc --out mirror").ok();
    let mirror = Serving::start(&repo.path("mirror"));
    let url = format!("{}/#gpu=gfx942&method=podman", mirror.url);
    let read = format!("cat $(podman image mount $(podman images -q)){TUNING}; podman image umount -a");
    all_succeeded(pulls(&browser, &containers, &url, &format!("@check; @install; {read}; @remove")))
        .stdout_has("\ngfx942");

    let key = repo.path("mirror/key.asc");
    fs_err::remove_file(&key).unwrap();
    let run = pulls(&browser, &containers, &url, "@check; @install; @remove; @forget; @check; @install");
    assert_eq!(outcomes(&run), [false, true, true, true, false, false], "{run}");

    let home = scratch();
    let export = r#"gpg --homedir "$1" --no-autostart --import "$2" || :; gpg --homedir "$1" --armor --export >"$3""#;
    sh(export).args([home.path(), &other_key(), &key]).run().ok();
    let run = pulls(&browser, &containers, &url, "@check; @install").says("Source image rejected");
    assert_eq!(outcomes(&run), [true, false], "{run}");
}

#[test]
fn podman_and_apptainer_pull_from_a_base_url_with_a_path() {
    require!("root", "podman", "curl", "zsh", "gpg", &tools::apptainer(), &tools::nginx());
    let (browser, repo, port, containers) = (require_browser!(), workspace(), reserve_ports(1), Containers::new());
    let site = repo.path("site");
    repo.rockpkg(&format!("build --out site/hpc/rocm --base-url http://127.0.0.1:{port}/hpc/rocm")).ok();
    let serving = Serving::nginx_on_port(&site, port);
    let url = |method: &str| format!("{}/hpc/rocm/#gpu=all&method={method}", serving.url);
    all_succeeded(pulls(&browser, &containers, &url("podman"), "@check; @install")).says("Storing signatures");
    all_succeeded(pulls(&browser, &containers, &url("apptainer"), "@install; @install"));
    let file = tree::find_one(&containers.path("home"), "*.sif");
    containers.apptainer().args(["sif", "list"]).arg(&file).run().ok().says("Squashfs");
    all_succeeded(paste(&containers, "", &shown(&browser, "@remove")));
    assert!(!file.exists());
}

#[test]
fn a_folder_with_no_address_is_served_first() {
    require!("root", "podman", "curl", "zsh", "gpg", "ip");
    let (browser, repo, containers) = (require_browser!(), workspace(), Containers::new());
    let out = repo.path("it's here");
    let built = repo.command().args(["build", "--out"]).arg(&out).run().ok();
    browser.open(&format!("file://{}/index.html#gpu=gfx942&method=podman", out.display()));
    built.says("Run the image sdk with podman:").says(&shown(&browser, "@install; @run").join(" "));
    // The port is fixed, so this gets a network of its own.
    let steps = shown(&browser, "ip link set lo up; @add; @check; @install; @remove; @forget");
    all_succeeded(paste(&containers, "unshare --net --pid --fork --mount-proc", &steps)).says("Storing signatures");
}
