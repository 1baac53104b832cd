//! Links to the page: what it understands, and what it says of the rest.

use super::browser::require_browser;
use super::support::site;

#[test]
fn a_link_is_honoured_or_the_page_says_what_it_shows_instead() {
    let browser = require_browser!();
    browser.open_file(&site());
    let understood = [
        ("gpu=gfx942", "stable 7.14 other gfx942 debian debian12 apt default"),
        ("gpu=MI300X", "stable 7.14 instinct mi300x debian debian12 apt default"),
        ("GPU=amd instinct mi300x&distro=RHEL 8", "stable 7.14 instinct mi300x rhel rhel8 dnf default"),
        ("gpu=xtx", "stable 7.14 radeon rx7900 rhel rhel9 dnf default"),
        ("gpu=Radeon&distro=rhel&method=Spack", "stable 7.14 radeon rx7900 rhel rhel9 spack default"),
        ("distro=sles15", "stable 7.14 instinct mi300x sles sles15 zypper default"),
        ("channel=nightly", "nightly 7.14 instinct mi300x rhel rhel9 dnf default"),
        ("snapshot=paper&method=container", "snapshots/paper 7.13 instinct mi250 debian debian12 podman sdk"),
        ("packages-title", "stable 7.14 instinct mi250 debian debian12 apt default"),
        // As the page of 0.3.0 wrote them.
        (
            "family=radeon&gpu=rx7900&distribution=rhel&distro=rhel8&method=dnf&channel=stable&with=amdrocm-profiler",
            "stable 7.14 radeon rx7900 rhel rhel8 dnf default amdrocm-profiler",
        ),
        (
            "family=other&gpu=gfx90a&distribution=linux&distro=any&method=pip&channel=stable",
            "stable 7.14 other gfx90a linux any pip default",
        ),
    ];
    for (link, chosen) in understood {
        browser.follow(link);
        assert_eq!((&*browser.chosen(), browser.unmet()), (chosen, vec![]), "{link}");
    }

    let (absent, apart) = ("is not in this repository.", "is not offered with the other choices.");
    for (link, note) in [
        ("gpu=<b>mi999", format!("GPU: “<b>mi999” {absent} These commands are for AMD Instinct MI250 (gfx90a).")),
        ("gpu=mi250&distro=sles15", format!("Release: SLES 15 {apart} These commands are for Debian 12.")),
        ("gpu=rx7900&distro=debian12", format!("Release: Debian 12 {apart} These commands are for RHEL 9.")),
        ("channel=rc", format!("Channel: “rc” {absent} These commands are for stable.")),
        ("channel=%", format!("Channel: “%” {absent} These commands are for stable.")),
        ("channel=nightly&gpu=mi250", format!("Channel: nightly {apart} These commands are for stable.")),
        ("channel=stable&channel=nightly", format!("Channel: nightly {apart} These commands are for stable.")),
        ("snapshot=paper&series=7.14", format!("Series: 7.14 {apart} These commands are for 7.13.")),
        ("series=71.3", format!("Series: “71.3” {absent} These commands are for 7.14.")),
        ("distro=debian12&method=dnf", format!("Method: dnf {apart} These commands are for apt.")),
        ("gpu=all&method=spack", format!("Method: Spack {apart} These commands are for apt.")),
        ("method=tarball&product=profiler", format!("Product: profiler {apart} These commands are for Everything.")),
        ("method=pip&image=sdk", format!("Image: sdk {apart} It is left out.")),
        (
            "method=pip&with=amdrocm-profiler",
            "Also install: profiler cannot be picked with pip, which may install it anyway.".into(),
        ),
        ("with=unknown", format!("Also install: “unknown” {absent} It is left out.")),
        ("constructor=mi300x", "This page knows no “constructor” in a link. It is left out.".into()),
    ] {
        browser.follow(link);
        assert_eq!(browser.unmet(), [note], "{link}");
    }
    browser.pick("gpu=mi300x");
    assert!(browser.unmet().is_empty());

    browser.pick("series=7.13 distribution=rhel distro=rhel8 product=hpc with=amdrocm-profiler");
    let (address, shown) = (browser.value("location.href"), (browser.chosen(), browser.text("#steps")));
    browser.open(address.as_str().unwrap());
    assert_eq!((browser.chosen(), browser.text("#steps")), shown);
    browser.open(&address.as_str().unwrap().replace('#', "?"));
    assert_eq!((browser.chosen(), browser.text("#steps")), shown);
    browser.assert_no_errors();
}
