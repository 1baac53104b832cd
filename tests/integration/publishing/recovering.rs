//! Every command that changes a repository, killed at its writes: the next command finishes it, and does not do it twice.

use std::process::Command;

use crate::harness::faults::{self, Fault, Step};
use crate::harness::{Execute, Foreign, Manager, Repo, Workspace, other_key, require, tree};

fn job(repo: &Repo, words: &str) -> Command {
    let mut command = repo.command();
    command.args(words.split(' '));
    command
}

fn copy_of(start: &Workspace) -> Repo {
    let repo = Repo::new();
    tree::copy(start.root(), repo.root());
    // A release file that is under a second old makes the next publish wait.
    repo.rockpkg("--version").ok();
    repo
}

/// Releases 1 and 2 of `t-tool` for apt, a named snapshot, and a second key.
fn released() -> Repo {
    let repo = Repo::new();
    for version in ["1-1", "2-1"] {
        let deb = repo.deb(Foreign::new("t-tool", version));
        repo.add(&[deb], "--distro debian12 --base-url http://127.0.0.1/repository").ok();
    }
    repo.rockpkg("repo snapshot old").ok();
    repo.symlink("new.asc", other_key());
    repo
}

/// All that users can see of a repository but for its dates, and which files it has.
fn outcome(repo: &Repo) -> String {
    let verified = repo.rockpkg("verify --json").ok().json_is("/interrupted", serde_json::json!([])).json();
    let history = repo.rockpkg("repo history --json").ok().json();
    let actions =
        history["snapshots"].as_array().unwrap().iter().map(|step| format!("{} {}", step["channel"], step["action"]));
    let files = tree::find(&repo.out(), "{*.deb,.pending.json}");
    let files = files.iter().map(|file| file.strip_prefix(repo.out()).unwrap());
    format!("{} {:?} {:?} {:?}", verified["signer"], Vec::from_iter(actions), repo.listed(""), Vec::from_iter(files))
}

type Choice = fn(&Step) -> bool;

const VISIBLE: Choice = |step| step.is_visible && !step.call.contains("dir");
const EVERY: Choice = |_| true;

fn is_done_once(start: &Workspace, words: &str, choice: Choice) {
    let whole = copy_of(start);
    let mut steps = faults::steps(&job(&whole, words), &whole.out());
    steps.retain(|step| step.fault == Fault::Kill && choice(step));
    let expected = outcome(&whole);
    faults::each(&steps, |step| {
        let repo = copy_of(start);
        step.run(&job(&repo, words))?;
        let verified = repo.rockpkg("verify --json").json();
        let is_told = |problem: &serde_json::Value| problem["message"].as_str().unwrap().contains("was interrupted");
        assert!(verified["problems"].as_array().unwrap().iter().all(is_told), "{verified:#}");
        let again = repo.rockpkg(words).ok();
        assert_eq!(again.mentions("finishing it first"), verified["interrupted"] != serde_json::json!([]), "{again}");
        assert_eq!(outcome(&repo), expected);
        Some(())
    });
}

fn of_every_command(choice: Choice) {
    let repo = released();
    for words in [
        "repo rollback --to 1",
        "repo promote stable staging --version 2",
        "repo snapshot new",
        "repo snapshot old --delete",
        "key rotate new.asc",
    ] {
        is_done_once(&repo, words, choice);
    }
}

fn of_a_rollback_and_a_removal(choice: Choice) {
    let repo = released();
    is_done_once(&repo, "repo rollback", choice);
    is_done_once(&repo, "repo remove t-tool --version 2-1", choice);
}

fn of_a_rotation(choice: Choice) {
    let repo = released();
    repo.rockpkg("key rotate new.asc").ok();
    is_done_once(&repo, "key rotate new.asc --finish", choice);
}

fn of_a_next_release(choice: Choice) {
    let workspace = Workspace::with_matrix(&["gfx942"], &["debian12"]);
    workspace.prebuilt("tool", &[("share/word", "1")]).matrix("[output]\nformats = [\"deb\"]");
    workspace.build(&["--base-url", "http://127.0.0.1/repository"]);
    is_done_once(&Repo::of(workspace), "build --release next", choice);
}

#[test]
fn a_rollback_and_a_removal_are_done_once() {
    require!("strace", "dpkg-deb");
    of_a_rollback_and_a_removal(VISIBLE);
}

#[test]
fn the_end_of_a_rotation_is_done_once() {
    require!("strace", "dpkg-deb");
    of_a_rotation(VISIBLE);
}

#[test]
fn a_build_of_the_next_release_takes_one_number() {
    require!("strace");
    of_a_next_release(|step| step.call.starts_with("rename") && VISIBLE(step) || step.seen.contains(".pending"));
}

#[test]
fn the_other_commands_are_done_once() {
    require!("strace", "dpkg-deb");
    of_every_command(|step| {
        VISIBLE(step)
            && ["state/head", "state/published", "state/repository"].iter().any(|file| step.seen.contains(file))
    });
}

#[test]
#[ignore = "takes minutes"]
fn every_command_is_done_once_though_killed_at_each_write() {
    require!("strace", "dpkg-deb");
    for commands in [of_a_rollback_and_a_removal, of_a_rotation, of_a_next_release, of_every_command] {
        commands(EVERY);
    }
}

/// A copy of `start` in which the command was killed at the first step after it had written `file`.
fn killed_after(start: &Repo, words: &str, file: &str) -> Repo {
    let (rehearsal, before) = (copy_of(start), tree::listing(&start.out()));
    let mut steps = faults::steps(&job(&rehearsal, words), &rehearsal.out());
    steps.retain(|step| step.fault == Fault::Kill && step.call == "renameat2" || step.seen.contains(".pending"));
    let killed = steps.iter().filter(|step| step.fault == Fault::Kill).map(|step| {
        let repo = copy_of(start);
        step.run(&job(&repo, words));
        repo
    });
    let has_written = |repo: &Repo| tree::listing(&repo.out()).get(file) != before.get(file);
    let is_unfinished = |repo: &Repo| repo.rockpkg("verify").mentions("interrupted");
    killed.filter(has_written).find(is_unfinished).expect("verify reports an interrupted state")
}

#[test]
fn clients_get_the_older_release_once_a_killed_rollback_is_run_again_and_a_third_run_undoes_it() {
    require!("strace", "dpkg-deb", "root");
    let repo = killed_after(&released(), "repo rollback", "stable/state/head");
    repo.rockpkg("verify").exits(1).says("roll back to snapshot 1").says("clients still get");
    repo.rockpkg("repo rollback --dry-run").ok().says("was interrupted");
    repo.rockpkg("verify").exits(1);
    // As the last release would have left it.
    let _ = fs_err::remove_file(repo.out().join(".pending.json"));
    repo.rockpkg(&format!("repo rollback --base-url file://{}", repo.out().display()))
        .ok()
        .says("is not done twice")
        .says("snapshot 3");
    let client = repo.client(Manager::Apt, "stable");
    client.install(&["t-tool"]).ok();
    assert_eq!(client.installed("t-tool")["t-tool"], "1-1");
    repo.rockpkg("repo rollback").ok().says("snapshot 4");
}

#[test]
fn a_plain_rollback_does_not_undo_the_killed_one_that_it_finishes() {
    require!("strace", "dpkg-deb");
    let repo = killed_after(&released(), "repo rollback --to 1", "stable/state/head");
    repo.rockpkg("verify").exits(1).never_says("repo rollback");
    repo.rockpkg("repo rollback").ok().says("is not done twice");
    assert_eq!(repo.listed("--channel stable"), ["t-tool 1-1"]);
}

#[test]
fn a_rotation_that_finishes_a_killed_one_leaves_the_keyring_rpm_whole() {
    require!("strace", "dpkg-deb", "rpmbuild", "faketime");
    let repo = released();
    repo.publish(Manager::Dnf, &[Foreign::new("t-tool", "1-1")]);
    let rehearsal = copy_of(&repo);
    let steps = faults::steps(&job(&rehearsal, "key rotate new.asc"), &rehearsal.out());
    let before_the_packages = steps.iter().find(|step| step.fault == Fault::Kill && step.call == "linkat").unwrap();
    before_the_packages.run(&job(&repo, "key rotate new.asc")).unwrap();
    // The rpm is packed twice, and with a fast clock its two signatures differ.
    let (again, mut fast) = (job(&repo, "key rotate new.asc"), Command::new("faketime"));
    fast.args(["-f", "+0 x200"]).arg(again.get_program()).args(again.get_args()).current_dir(repo.root());
    fast.run().ok().says("finishing it first");
    repo.rockpkg("verify").ok();
}

#[test]
fn any_other_command_finishes_a_killed_one_first() {
    require!("strace", "dpkg-deb");
    let (start, other) = (released(), "repo promote snapshots/old staging --version 1");
    let repo = killed_after(&start, "repo rollback", "stable/state/head");
    repo.rockpkg(other).ok().says("(roll back to snapshot 1) was interrupted; finishing it first");
    repo.rockpkg("verify").ok().never_says("interrupted");
    repo.rockpkg("repo rollback").ok().says("is not done twice");

    let repo = killed_after(&start, "key rotate new.asc", "state/repository");
    repo.rockpkg(other).ok().says("the change to the key");
    assert!(repo.listed("--channel stable").contains(&"rockpkg-keyring 2.0.0-1".to_owned()));

    let repo = killed_after(&start, "repo snapshot new", "snapshots/new/state/head");
    repo.rockpkg("repo remove t-tool --version 2-1").ok().says("the snapshot `new`");
    repo.rockpkg("verify").ok().says("snapshots/new");
    repo.rockpkg("repo snapshot new").exits(2).says("a snapshot never changes");

    let (rehearsal, repo, delete) = (copy_of(&start), copy_of(&start), "repo snapshot old --delete");
    let steps = faults::steps(&job(&rehearsal, delete), &rehearsal.out());
    let is_deletion = |step: &&Step| step.call.contains("unlink") && step.seen.contains("snapshots/old");
    steps.iter().find(is_deletion).unwrap().run(&job(&repo, delete)).unwrap();
    assert!(repo.out().join("snapshots/old").exists());
    repo.rockpkg("repo remove t-tool --version 2-1").ok().says("the snapshot `old`");
    assert!(!repo.out().join("snapshots/old").exists());

    start.rockpkg("key rotate new.asc").ok();
    let repo = killed_after(&start, "key rotate new.asc --finish", "state/repository");
    repo.rockpkg("verify").exits(1).says("the change to the key");
    let _ = fs_err::remove_file(repo.out().join(".pending.json"));
    repo.rockpkg("key rotate new.asc --finish").ok().says("finishing it first");
    repo.rockpkg("verify").ok();
    repo.rockpkg("key rotate new.asc --finish").exits(2).says("no rotation is under way");
}
