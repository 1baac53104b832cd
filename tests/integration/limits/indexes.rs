//! Another repository's indexes, as `verify --against` and `mirror` read them.

use super::{LARGE, MIB, SMALL, repeated};
use crate::harness::{Workspace, require, tree};

const AGAINST: &str = "verify --against other";

fn ours() -> Workspace {
    let workspace = Workspace::with_matrix(&["gfx942"], &["debian12", "rhel9"]);
    workspace.matrix("[output]\nformats = [\"deb\", \"rpm\"]");
    workspace.prebuilt("demo", &[("data", "")]).build(&[]);
    workspace
}

/// Writes an index, and returns its checksum.
fn index(workspace: &Workspace, name: &str, bytes: &[u8]) -> String {
    tree::sha256(&workspace.file(format!("other/{name}"), bytes).path("other").join(name))
}

fn apt(workspace: &Workspace, packages: &[u8], claimed_size: Option<usize>) {
    let (sum, size) = (index(workspace, "Packages", packages), claimed_size.unwrap_or(packages.len()));
    workspace.file("other/Release", format!("Date: Fri, 02 Jan 2026 00:00:00 UTC\nSHA256:\n {sum} {size} Packages\n"));
}

fn rpm_md(workspace: &Workspace, primary: &[u8], filelists: &[u8]) {
    let data = |(role, bytes)| {
        let sum = index(workspace, role, bytes);
        format!("<data type=\"{role}\"><checksum type=\"sha256\">{sum}</checksum><location href=\"{role}\"/></data>")
    };
    let all = [("primary", primary), ("filelists", filelists)].map(data).concat();
    workspace.file("other/repodata/repomd.xml", format!("<repomd>{all}</repomd>"));
}

/// Unpacks to three gibibytes.
fn endless(start: &str, then: &str) -> Vec<u8> {
    [repeated(start.as_bytes(), 1), repeated(then.repeat(MIB / then.len()).as_bytes(), 3000)].concat()
}

#[test]
fn an_index_that_is_too_large_or_too_deep_is_refused() {
    require!("prlimit");
    let workspace = ours();
    workspace.symlink("other/InRelease", "/dev/zero");
    SMALL.refuses(&workspace, AGAINST, "limit of 16.00 MiB for a signed release file");
    fs_err::remove_file(workspace.path("other/InRelease")).unwrap();

    apt(&workspace, b"", Some(1 << 40));
    SMALL.refuses(&workspace, AGAINST, "limit of 2.00 GiB for an index");
    apt(&workspace, &endless("Package: ", "a"), None);
    SMALL.refuses(&workspace, AGAINST, "limit of 16.00 MiB for one entry of an index");
    // No more is read than the release file promised.
    fs_err::remove_file(workspace.path("other/Packages")).unwrap();
    SMALL.refuses(workspace.symlink("other/Packages", "/dev/zero"), AGAINST, "does not match its checksum");

    let entities = "<!DOCTYPE a [<!ENTITY b \"&a;&a;\">]><metadata><package>&b;</package></metadata>";
    for (primary, reason) in [
        (endless("<metadata><package>", "a"), "limit of 16.00 MiB for one entry of an index"),
        (endless("", "<a>"), "limit of 16 levels of nesting"),
        (endless("<metadata><package>", "<a b='' c='' d=''/>"), "limit of 1000000 elements and attributes"),
        (entities.into(), "unrecognized entity"),
    ] {
        rpm_md(&workspace, &primary, b"");
        SMALL.refuses(&workspace, AGAINST, reason);
    }
}

#[test]
fn one_packages_list_of_files_may_be_longer_than_an_entry() {
    require!("prlimit");
    let workspace = ours();
    let file = format!("<file>/{}</file>", "a".repeat(MIB));
    let last = "<file>/opt/rocm/core-7.14/data</file></package></filelists>";
    let parts = [("<filelists><package name=\"large\">", 1), (&file, 17), (last, 1)];
    rpm_md(&workspace, b"<metadata/>", &parts.map(|(text, times)| repeated(text.as_bytes(), times)).concat());
    SMALL.run(&workspace, &format!("{AGAINST} --json")).ok().json_is("/against/paths/0/theirs", "large");
}

#[test]
#[ignore = "reads gigabytes"]
fn an_index_that_unpacks_to_too_much_or_lists_too_much_is_refused() {
    require!("prlimit");
    let workspace = ours();
    apt(&workspace, &endless("", &format!("{}\n", "\r".repeat(4095))), None);
    SMALL.refuses(&workspace, AGAINST, "limit of 2.00 GiB for an index");

    let entry = |number| {
        let (sum, needs) = ("0".repeat(64), "a|".repeat(90_000));
        let text = format!(
            "Package: a\nVersion: 1\nArchitecture: all\nFilename: {number}\nSize: 1\nSHA256: {sum}\nDepends: {needs}a\n\n"
        );
        repeated(text.as_bytes(), 1)
    };
    apt(&workspace, &(0..5000).flat_map(entry).collect::<Vec<u8>>(), None);
    LARGE.refuses(&workspace, AGAINST, "limit of 16000000 files and dependencies");
}
