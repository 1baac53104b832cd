//! A download that fails changes nothing, and the next step does not go on as if it had worked.

use super::support::{BASH, STABLE, Visitor, ZSH, all_succeeded, method_of, outcomes, versions};
use crate::harness::{Manager, Reply, Server, require, tree, with_each_manager};
use crate::page::browser::require_browser;

/// An error, half a file, and a proxy's sign-in page.
const FAULTS: [fn() -> Reply; 3] =
    [|| Reply::Status(503), || Reply::CutOff(150), || Reply::Body("<html>Sign in</html>".into())];

fn fail(server: &Server, ending: &'static str, fault: fn() -> Reply) {
    server.on_request(move |request| if request.path.ends_with(ending) { fault() } else { Reply::Normal });
}

fn the_old_client_config_and_key_stay(manager: Manager) {
    require!("curl", "zsh");
    let (browser, server) = (require_browser!(), Server::start(&versions()));
    let visitor = Visitor::new(&browser, manager);
    let choose = |channel: &str| visitor.chooses(&server, &format!("{}&channel={channel}", method_of(manager)));
    all_succeeded(choose("stable").pastes(BASH, "@add"));
    let settings = tree::listing(&visitor.client.changed("/etc"));
    let downloads: &[&str] = if manager == Manager::Apt { &[".sources"] } else { &[".repo", "key.asc"] };
    for (ending, fault) in downloads.iter().flat_map(|ending| FAULTS.map(|fault| (ending, fault))) {
        fail(&server, ending, fault);
        visitor.runs("@add; echo went on").fails().never_says("went on");
        tree::assert_matches(&visitor.client.changed("/etc"), &settings);
    }

    // With stable there, the names could be installed.
    fail(&server, downloads[0], FAULTS[0]);
    let run = choose("nightly").pastes(ZSH, "@add; @install");
    assert_eq!(outcomes(&run), [false, false], "{run}");
    assert!(visitor.client.installed("amdrocm").is_empty());
    server.behave();
    all_succeeded(choose("stable").pastes(BASH, "@install")).says(STABLE);
}
with_each_manager!(the_old_client_config_and_key_stay);

#[test]
fn a_tarball_and_spacks_files_stay() {
    require!("root", "curl", "zsh");
    let (browser, server) = (require_browser!(), Server::start(&versions()));
    let visitor = Visitor::new(&browser, Manager::Apt);
    let home = visitor.client.changed("/home/visitor");
    let keeps = |ending: &'static str, pattern: &str| {
        let file = tree::find_one(&home, pattern);
        let before = tree::sha256(&file);
        for fault in FAULTS {
            fail(&server, ending, fault);
            visitor.runs("spack() { :;}; @add").fails();
            assert_eq!(tree::sha256(&file), before);
        }
        server.behave();
    };

    // A whole tarball, but not the one that the page names.
    server.on_request(|request| match request.path.ends_with(".tar.gz") {
        true => Reply::File(request.path.replace("7.14.1", "7.13.0")),
        false => Reply::Normal,
    });
    let run = visitor.chooses(&server, "gpu=gfx942&method=tarball").pastes(BASH, "@add; @install");
    assert_eq!(outcomes(&run), [false, false], "{run}");
    assert!(tree::find(&home, "*.txt").is_empty());
    server.behave();
    all_succeeded(visitor.pastes(ZSH, "@add; @install; @add; @install; echo $PATH"))
        .says("/home/visitor/amdrocm-7.14.1-gfx942/bin");
    keeps(".tar.gz", "*.tar.gz");

    // Neither Debian nor conda-forge has Spack, so only the downloads are run.
    all_succeeded(visitor.chooses(&server, "gpu=gfx942&method=spack").pastes(ZSH, "spack() { :;}; @add"));
    keeps("package.py", "package.py");
    let package = fs_err::read_to_string(home.join("spack_repo/amdrocm/packages/amdrocm/package.py")).unwrap();
    let addresses = Vec::from_iter(package.lines().filter(|line| line.trim_start().starts_with("url")));
    assert_eq!(addresses.len(), 4);
    assert!(addresses.iter().all(|line| line.contains(&format!("\"{}/stable/", server.url()))), "{package}");
}
