//! For each kind of dependency, exactly what a part holds.

use super::upstream::{Upstream, packages};
use crate::harness::{Client, Manager, Server, require};

/// Mirrors the names that end in `-x`. The part must hold the lines that start with `+`, and no others.
#[track_caller]
fn check(manager: Manager, flags: &str, table: &str) -> (Upstream, super::upstream::Part) {
    let all = packages(table);
    let listed = all.iter().cloned().map(|mut package| {
        package.name = package.name.trim_start_matches('+').into();
        package
    });
    let upstream = Upstream::new(manager, &Vec::from_iter(listed));
    let part = upstream.part();
    part.run(&format!("*-x {flags}")).ok();
    let mut expected = Vec::from_iter(all.iter().filter_map(|package| {
        let arch = package.arch.as_ref().filter(|arch| !["all", "noarch"].contains(&arch.as_str()));
        let arch = arch.map(|arch| format!("/{arch}")).unwrap_or_default();
        Some(format!("{}={}{arch}", package.name.strip_prefix('+')?, package.version))
    }));
    expected.sort();
    assert_eq!(part.contents(), expected.join(" "));
    part.mirror.verify("").ok();
    (upstream, part)
}

#[test]
fn a_part_of_an_apt_repository_holds_what_apt_would_choose() {
    require!("gpg");
    let table = "
        # The first alternative, the newest version with its epoch, and the provider with the highest priority.
        +a-x 1-1; Depends: a1 | a2, a-virtual, libc6; Pre-Depends: a3; Recommends: a2
        +a1 1:1-1
        a1 2-1
        a2 1-1
        +a3 2.0.0~rc1-1
        a4 1-1; Provides: a-virtual; Priority: optional
        +a5 1-1; Provides: a-virtual; Priority: required
        # Only a versioned Provides meets a versioned dependency.
        +b-x 1-1; Depends: b-virtual (>= 2)
        b1 3-1; Provides: b-virtual
        b2 1-1; Provides: b-virtual (= 1)
        +b3 1-1; Provides: b-virtual (= 2)
        # Breaks, further down, force the second alternative.
        +c-x 1-1; Depends: c1 | c2, c3
        c1 1-1
        +c2 1-1
        +c3 1-1; Depends: c4
        +c4 1-1; Breaks: c1 (<< 2)
        # Chosen packages conflict, and need different versions.
        +d1-x 1-1; Depends: d (= 1-1); Conflicts: d2-x
        +d2-x 1-1; Depends: d (>> 1-1), d (<< 3)
        +d 1-1
        +d 2-1
        d 3-1
        # The first alternative needs what the base distro may lack.
        +e-x 1-1; Depends: e-absent | e1 | e2 | e3
        +e1 1-1; Depends: e-absent
        +e2 1-1
        e3 1-1
        # Other architectures.
        +f-x 1-1; Depends: f1:any | f2:any, f3:i386
        f1 1-1
        +f2 1-1; Multi-Arch: allowed
        +f3 1-1 i386; Depends: f4, f5
        f3 1-1
        +f4 1-1; Multi-Arch: foreign
        f4 1-1 i386; Multi-Arch: foreign
        +f5 1-1 i386
        f5 1-1
        +g-x 1-1 all; Depends: g
        +g 1-1
        +g 1-1 i386
        # dpkg cannot install a circle that has a Pre-Depends.
        +i-x 1-1; Pre-Depends: i1 | i2
        i1 1-1; Depends: i-x
        +i2 1-1
        # The base distro may break the circle.
        +j-x 1-1; Pre-Depends: j1 | j-absent
        +j1 1-1; Depends: libc6 | j-x
        # The base distro may have one thing and lack another.
        +k-x 1-1; Depends: k1 | k2 | k3
        +k1 1-1; Depends: libc6, k-absent
        +k2 1-1; Depends: k-absent
        +k3 1-1; Depends: libc6
        # Too many such choices to try each.
        +l-x 1-1; Depends: l1 | l2, l3 | l4, l5 | l6, l7 | l8, l9 | l10, l11 | l12, l-first | l-second
        +l-first 1-1; Depends: l-absent
        +l-second 1-1
        # Without dpkg this is no base distro.
        h 1-1; Essential: yes";
    check(Manager::Apt, "", table);
}

#[test]
fn a_base_distros_essential_packages_come_unasked_and_recommended_ones_with_a_flag() {
    require!("gpg");
    let table = "
        +a-x 1-1; Recommends: a1 | a2, absent, a3; Suggests: a2
        +a1 1-1; Depends: a4
        a2 1-1
        a3 1-1; Conflicts: a-x
        +a4 1-1; Recommends: a5
        +a5 1-1
        +dpkg 1-1; Essential: yes; Pre-Depends: tar
        +tar 1-1
        +sed 2-1; Essential: yes
        sed 1-1; Essential: yes
        # Alone each takes its first choice, and together they need another.
        +b1-x 1-1; Depends: b1 | b2
        +b2-x 1-1; Conflicts: b1
        +b1 1-1
        +b2 1-1";
    check(Manager::Apt, "--recommends", table);
}

#[test]
fn a_package_that_upstream_cannot_install_is_copied_with_a_warning() {
    require!("gpg");
    let upstream = Upstream::new(Manager::Apt, &packages("tool 1-1; Depends: lib\nlib 1-1; Breaks: tool\nother 1-1"));
    let part = upstream.part();
    part.run("tool").ok().stderr_has("cannot install tool 1-1");
    assert_eq!(part.contents(), "lib=1-1 tool=1-1");
}

#[test]
fn a_part_of_an_rpm_repository_holds_what_dnf_would_choose() {
    require!("root", "dnf", "gpg", "rpmbuild", "createrepo_c");
    let table = "
        # Files, of which `primary.xml` lists only the second.
        +tool-x 1-1; Requires: /opt/x/libexec/shell, /opt/x/bin/run, /bin/sh, lib(x86-32)
        +shell 1-1; File: /opt/x/libexec/shell
        +run 1-1 noarch; File: /opt/x/bin/run
        # dnf keeps a 32-bit rpm in step with its 64-bit build.
        +lib 1-1 i686
        +lib 1-1
        lib 2-1
        # zypper reads no file lists.
        +e-x 1-1; Requires: (/opt/x/libexec/shell or e)
        +e 1-1
        # Ranges, and a Provides with no version.
        +a-x 1-1; Requires: (a1 >= 2 with a1 < 3), (a-virtual without a2), a-any > 5; Recommends: a2
        a1 1-1
        +a1 2-1
        a1 3-1
        a2 1-1; Provides: a-virtual
        +a3 1-1; Provides: a-virtual
        +a4 1-1; Provides: a-any
        # A condition is not made true, but may be so on the client's machine.
        +b-x 1-1; Requires: (b1 if b2 else b3), ((b4 and b5) or b2)
        +b1 1-1
        b2 1-1
        +b3 1-1
        +b4 1-1
        +b5 1-1
        # Conflicts and Obsoletes force an older version, or another provider.
        +c-x 1-1; Requires: c1, c-virtual, c4; Conflicts: (c1 >= 2 and c4)
        +c1 1-1
        c1 2-1
        c2 1-1; Provides: c-virtual
        +c3 1-1; Provides: c-virtual
        +c4 1-1; Obsoletes: c2
        # What the base distro has may rule out the first provider.
        +f-x 1-1; Requires: f-virtual
        +f1 1-1; Provides: f-virtual; Requires: (f-absent if glibc)
        +f2 1-1; Provides: f-virtual
        # zypper takes no 32-bit rpm that has a 64-bit build, and dnf none that is out of step with it.
        +g-x 1-1; Requires: (g1(x86-32) or g2), g1 = 1-1
        +g1 1-1
        +g1 1-1 i686
        g1 2-1
        g1 2-1 i686
        +g2 1-1
        # dnf installs the successor.
        +d-x 1-1
        d 1-1; Obsoletes: d-x < 2
        +d 2-1; Obsoletes: d-x < 2
        d 3-1";
    let (upstream, part) = check(Manager::Dnf, "", table);
    let client = Client::new(Manager::Dnf).with(&part.out(), "stable");
    client.install(&["tool-x"]).ok();
    client.sh("ls /opt/x/libexec/shell; rpm -q lib").ok().says("lib-1-1.i686");
    // Older releases would not list it for 64-bit machines.
    assert!(part.mirror.machine.read("repo-out/stable/state/head").contains(r#""format": 3"#));

    let server = Server::start(&upstream.repo.public());
    let reads_file_lists = |name| {
        upstream.part_from(server.url()).run(&format!("{name} --dry-run")).ok();
        server.take_requests().iter().any(|request| request.path.contains("filelists"))
    };
    assert_eq!(["a-x", "tool-x"].map(reads_file_lists), [false, true]);
}

#[test]
fn a_dependency_of_endless_brackets_is_refused() {
    require!("gpg", "rpmbuild", "createrepo_c");
    let deep = format!("tool 1-1; Requires: {}a{}", "(a or ".repeat(65), ")".repeat(65));
    Upstream::new(Manager::Dnf, &packages(&deep)).part().run("tool").exits(2).says("64 levels of brackets");
}
