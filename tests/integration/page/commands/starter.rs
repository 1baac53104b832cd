//! Installing and removing the starter, at its own address and from a copy.

use super::support::Visitor;
use crate::harness::{Manager, PREFIX, Server, available, scratch, tree};
use crate::page::browser::{self, Browser, OTHER_HOST};
use crate::portable::starter;

fn can_run() -> bool {
    available(&["root", "apt-get", "dnf", "zypper", "rpmbuild", "curl"])
        && browser::is_available()
        && starter::can_be_built()
}

fn installs_and_removes_packages(browser: &Browser, manager: Manager, server: &Server) {
    let (gpu, target) = if manager == Manager::Dnf { ("mi250", "gfx90a") } else { ("mi300x", "gfx942") };
    let family = manager.distro().trim_end_matches(char::is_numeric);
    let method = format!("{manager:?}").to_lowercase();
    browser.pick(&format!("gpu={gpu} distribution={family} distro={} method={method}", manager.distro()));
    if !browser.chosen().contains("amdrocm-profiler") {
        browser.pick("with=amdrocm-profiler");
    }
    let visitor = Visitor::new(browser, manager);
    visitor.runs("@add; @install").ok();
    let report = format!("{PREFIX}/bin/kernel-report {PREFIX}/lib/einsum/*.hsaco; test -f {PREFIX}/include/krylov.h");
    visitor.runs(&report).ok().says(target).says("einsum_matmul");
    assert_eq!(tree::find(&visitor.client.changed(PREFIX), "*.hsaco").len(), 1);
    let is_download = |path: &str| path.contains(target) && (path.ends_with(".deb") || path.ends_with(".rpm"));
    assert!(server.take_requests().iter().any(|request| is_download(&request.path)));

    // zypper keeps its cookies in YaST's folder.
    visitor.runs("@remove; @forget; rmdir /home/visitor; rm -rf /var/lib/YaST2").ok();
    visitor.client.assert_clean();
    assert!(tree::find(&visitor.client.changed("/etc"), "amdrocm*").is_empty());
}

#[test]
fn the_package_managers_commands_install_and_remove() {
    if !can_run() {
        return;
    }
    let out = scratch();
    let (server, browser) = (Server::start(out.path()), Browser::start());
    starter::publish(out.path(), &server.url());
    browser.open(&server.url());
    for manager in Manager::ALL {
        installs_and_removes_packages(&browser, manager, &server);
        assert!(!browser.text("#commands-add").contains("sed -i 's|"), "the ready file is right as it is");
    }
    browser.assert_no_errors();
}

#[test]
fn each_methods_commands_work_on_a_plain_copy_at_another_address() {
    if !can_run() {
        return;
    }
    let site = scratch();
    tree::copy(&starter::repository(), &site.path().join("it's a (copy)"));
    let (server, browser) = (Server::start(site.path()), Browser::start());
    browser.open(&format!("{}/it's a (copy)/index.html", server.url().replace("127.0.0.1", OTHER_HOST)));
    for manager in Manager::ALL {
        installs_and_removes_packages(&browser, manager, &server);
    }

    browser.pick("gpu=mi250 distribution=debian method=tarball");
    let visitor = Visitor::new(&browser, Manager::Apt);
    let report = r#"kernel-report $(find . -name '*.hsaco')"#;
    let run = visitor.runs(&format!("@add; @install; {report}; @remove; test -z \"$(ls -A)\""));
    run.ok().says(".part: OK").says("einsum_matmul").says("gfx90a").never_says("gfx942");

    browser.pick("gpu=mi300x method=pip");
    let left = "find .venv -iname '*rocm*' -o -name kernel-report";
    let run = visitor.runs(&format!("@add; @install; {report}; @remove; test -z \"$({left})\""));
    run.ok().says("einsum_matmul").says("rocm-sdk-devel").says("gfx942").never_says("gfx90a");
    browser.assert_no_errors();
}
