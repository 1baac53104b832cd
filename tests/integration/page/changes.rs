//! How the page follows the repository: partial publishes, named snapshots and mirrors.

use super::browser::require_browser;
use super::support::{TEXT, site};
use crate::harness::{Foreign, Manager, Repo, Workspace, require};

#[test]
fn the_grid_shows_who_lacks_what() {
    let browser = require_browser!();
    browser.open_file(&site());
    assert_eq!(browser.rows("#grid"), ["gfx90a ✓ ✓ ✓ – ✓ ✓ ✓", "gfx942 ✓ ✓ ✓ ✓ ✓ ✓ ✓", "gfx1100 ✓ ✓ ✓ ✓ ✓ ✓ ✓"]);

    let repo = Repo::of(Workspace::with_matrix(&["gfx90a", "gfx942", "gfx1100"], &["debian12", "rhel9"]));
    repo.per_target("blas").matrix("[output]\nformats = ['deb', 'rpm']");
    repo.rockpkg("build").ok();
    repo.per_target("solver");
    repo.rockpkg("build solver --gfx gfx942").ok();
    repo.rockpkg("build blas --distro rhel9 --release 2").ok();
    browser.open_file(&repo.out());
    assert_eq!(browser.rows("#grid"), ["gfx90a 1/2 1/2", "gfx942 older ✓", "gfx1100 1/2 1/2"]);
    assert_eq!(
        browser.texts("#lacking li"),
        [
            "gfx90a and gfx1100 in Debian 12: lacks solver; has only 7.14.0-1.",
            "gfx90a and gfx1100 in RHEL 9: lacks solver.",
            "gfx942 in Debian 12: has only 7.14.0-1 of blas.",
        ]
    );
    browser.follow("gpu=gfx90a&product=solver");
    assert!(browser.unmet()[0].starts_with("Product: solver is not offered"));
    browser.assert_no_errors();
}

#[test]
fn a_mirror_of_one_gpu_has_the_notice_and_the_gpus_name() {
    let (browser, repo) = (require_browser!(), Repo::new());
    repo.rockpkg(&format!("mirror {0} --trust {0}/key.asc --out repo-out --gfx gfx942", site().display())).ok();
    browser.open_file(&repo.out());
    assert_eq!(browser.text("#notice"), TEXT);
    assert_eq!(browser.texts("#gpu option"), ["AMD Instinct MI300X (gfx942)"]);
    assert_eq!(browser.options("family"), ["instinct", "other"]);
    browser.follow("gpu=mi250");
    assert!(browser.unmet()[0].ends_with("These commands are for AMD Instinct MI300X (gfx942)."));
    browser.assert_no_errors();
}

#[test]
fn named_snapshots_come_and_go_in_mirrors_too_and_cost_only_what_is_new_in_them() {
    require!("dpkg-deb");
    let (browser, repo) = (require_browser!(), Repo::new());
    let offered_after = |command: &str| {
        repo.rockpkg(command).ok();
        repo.rockpkg("mirror repo-out --trust repo-out/key.asc --out mirror").ok();
        let [here, there] = [repo.out(), repo.path("mirror")].map(|folder| {
            browser.open_file(&folder);
            browser.options("channel")
        });
        assert_eq!(here, there);
        here
    };
    let names = Vec::from_iter((0..10).map(|number| format!("a-package-with-a-rather-long-name-{number}")));
    repo.publish(Manager::Apt, &Vec::from_iter(names.iter().map(|name| Foreign::new(name, "1-1"))));
    assert_eq!(offered_after("repo snapshot first"), ["stable", "snapshots/first"]);
    repo.publish(Manager::Apt, &[Foreign::new("t-tool", "1-1")]);
    assert_eq!(offered_after("repo snapshot second"), ["stable", "snapshots/second", "snapshots/first"]);
    assert_eq!(repo.read("repo-out/index.html").matches(&format!("\"{}\"", names[7])).count(), 1);
    assert_eq!(offered_after("repo snapshot first --delete"), ["stable", "snapshots/second"]);
    browser.follow("channel=snapshots/first");
    assert_eq!(
        browser.unmet(),
        ["Channel: “snapshots/first” is not in this repository. These commands are for stable."]
    );
}
