//! Version order, judged by the real dpkg and rpm. They judge neighbours in our sorted list, and so every pair of it.

use std::cmp::Ordering;
use std::io::Write;
use std::process::Command;

use proptest::strategy::{Strategy, ValueTree};

use super::runner::seeded_runner;
use crate::model::VersionOrder;

/// Few and short parts, so that many versions agree up to a late one.
const PART: &str = "(0|1|01|2|10|18446744073709551616|a|b|A|rc|[.]|[.]|[+]|~|~)";

/// `script` reads a pair from each line of the file `$1`, and prints -1, 0 or 1 for it.
fn agrees_with(program: &str, script: &str, order: VersionOrder, shape: &str, count: usize) {
    if Command::new(program).arg("--version").output().is_err() {
        assert!(std::env::var("CI").as_deref() != Ok("true"), "this test needs {program}");
        return writeln!(std::io::stderr(), "skipped: version order needs {program}").unwrap();
    }
    let strategy = proptest::collection::vec(shape, count);
    let mut versions = strategy.new_tree(&mut seeded_runner(1)).unwrap().current();
    versions.sort_by(|a, b| order.compare(a, b));
    let mut pairs = tempfile::NamedTempFile::new().unwrap();
    versions.windows(2).for_each(|pair| writeln!(pairs, "{}", pair.join(" ")).unwrap());
    let output = Command::new("sh").args(["-c", script, "sh"]).arg(pairs.path()).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");

    let verdicts: Vec<Ordering> = str::from_utf8(&output.stdout)
        .unwrap()
        .split_whitespace()
        .map(|word| word.parse::<i8>().unwrap().cmp(&0))
        .collect();
    assert_eq!(verdicts.len(), count - 1);
    let mut ranks = vec![0];
    for (pair, verdict) in versions.windows(2).zip(verdicts) {
        assert_eq!(order.compare(&pair[0], &pair[1]), verdict, "{pair:?}");
        ranks.push(ranks[ranks.len() - 1] + usize::from(verdict.is_lt()));
    }
    for (one, other) in (0..count).flat_map(|one| (one % 37..count).step_by(37).map(move |other| (one, other))) {
        let pair = [&versions[one], &versions[other]];
        assert_eq!(order.compare(pair[0], pair[1]), ranks[one].cmp(&ranks[other]), "{pair:?}");
    }
}

#[test]
fn debs_sort_as_dpkg_sorts_them() {
    // dpkg takes one pair at a time.
    let script = r#"while read -r a b; do
        if dpkg --compare-versions "$a" lt "$b"; then echo -1
        elif dpkg --compare-versions "$a" eq "$b"; then echo 0
        else echo 1; fi
    done <"$1""#;
    agrees_with(
        "dpkg",
        script,
        VersionOrder::Dpkg,
        &format!("(|||0:|1:|10:)1{PART}{{0,3}}(-{PART}{{1,2}}){{0,2}}"),
        300,
    );
}

#[test]
fn rpms_sort_as_rpm_sorts_them() {
    let script = r#"rpm --eval "%{lua: for line in io.lines('$1') do
        local a, b = line:match('([^ ]+) ([^ ]+)')
        print(rpm.vercmp(a, b) .. ' ')
    end}""#;
    let part = format!("({PART}|{PART}|[_^])");
    agrees_with("rpm", script, VersionOrder::Rpm, &format!("(|||0:|1:|10:){part}{{1,4}}-{part}{{1,2}}"), 600);
}
