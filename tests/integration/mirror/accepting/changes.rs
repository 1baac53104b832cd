//! An upstream that changes in untidy ways, or not at all.

use super::variants::Variants;
use crate::harness::faults::{self, Fault};
use crate::harness::{Execute, Manager, Serving, other_key, require, sh, tree};
use crate::mirror::support::public;
use crate::s3::support::bucket;

/// Gives the package other bytes of the same size, and a second one.
const REBUILT: &str = "spoil $F; deb_entry >$P; F=pool/zz.deb; echo zz >$F; (echo; deb_entry | sed s/tool$/zz/) >>$P";
const ARM: &str = "A=${P/amd64/arm64}; mkdir ${A%/*}; echo >$A";

fn copied() -> Variants {
    let variants = Variants::new(Manager::Apt);
    variants.write("a", "gzip -k $P");
    variants.mirror("a", "--unsigned").ok();
    variants
}

#[track_caller]
fn assert_exact(variants: &Variants) {
    assert_eq!(public(&variants.machine().path("copy/a")), public(&variants.machine().path("up/a")));
}

#[test]
fn a_run_with_nothing_new_asks_for_the_release_files_alone_and_still_mends_a_loss() {
    require!("dpkg-deb", "gpg");
    let variants = copied();
    variants.server.take_requests();
    variants.mirror("a", "--unsigned --json").ok().json_is("/copied_files", 0);
    assert!(variants.server.take_requests().iter().all(|request| request.path.contains("Release")));
    for name in ["tool.deb", "Packages.gz", "Release"] {
        let file = tree::find_one(&variants.machine().path("copy/a"), name);
        for harm in [r#"rm "$1""#, r#"truncate -s 9 "$1""#] {
            sh(harm).arg(&file).run().ok();
            variants.mirror("a", "--unsigned").ok();
            assert_exact(&variants);
        }
    }
}

#[test]
fn an_upstream_in_mid_update_changes_nothing_that_clients_read() {
    require!("apt-get", "dpkg-deb", "gpg");
    let variants = copied();
    let before = public(&variants.machine().path("copy/a"));
    for (script, words) in [
        (format!("{REBUILT}; rm $F"), "zz.deb"),
        (format!("{REBUILT}; release; cp $package pool/tool.deb"), "tool.deb is damaged"),
        (format!("cp $P ../old; {REBUILT}; release; cp ../old $P"), "Packages is damaged"),
        (format!("{REBUILT}; {ARM}; release; rm $P"), "binary-amd64/Packages is missing"),
    ] {
        variants.write("a", &script);
        variants.mirror("a", "--unsigned").exits(1).says(words);
        // Without the downloads of this run, the next row has to fetch its own.
        variants.foreign.sh("rm -rf copy/a/.partial", &[]);
        let mut after = public(&variants.machine().path("copy/a"));
        after.remove("pool/zz.deb");
        assert_eq!(after, before, "{script}");
    }
    // An index that comes after its release file is fetched then.
    variants.write("a", &format!("{REBUILT}; {ARM}; release; mv $A ../late"));
    variants.mirror("a", "--unsigned --arch arm64").exits(1).says("binary-arm64/Packages is missing");
    variants.mirror("a", "--unsigned").ok().says("main/binary-arm64/Packages, but serves no such index");
    variants.foreign.sh("mv up/late up/a/dists/lab/main/binary-arm64/Packages", &[]);
    variants.mirror("a", "--unsigned").ok();
    assert_exact(&variants);
    variants.apt_takes("copy/a", "trusted=yes").unwrap();
}

#[test]
fn a_variant_of_an_index_that_upstream_no_longer_serves_goes() {
    require!("apt-get", "dpkg-deb", "gpg");
    let variants = copied();
    // apt would prefer the old `Packages.gz`.
    variants.write("a", &format!("{REBUILT}; gzip -k $P; release; rm $P.gz"));
    variants.mirror("a", "--unsigned").ok();
    assert_exact(&variants);
    variants.apt_takes("copy/a", "trusted=yes").unwrap();
}

#[test]
fn a_translation_that_goes_missing_stops_the_run_until_it_is_deleted_from_the_copy() {
    require!("dpkg-deb", "gpg");
    let variants = Variants::new(Manager::Apt);
    let translated = "T=dists/lab/main/i18n/Translation-en; mkdir ${T%/*}; cp $P $T";
    variants.write("a", translated);
    variants.mirror("a", "--unsigned").ok();
    variants.write("a", &format!("{REBUILT}; {translated}; release; rm $T"));
    variants.mirror("a", "--unsigned").exits(1).says("delete dists/lab/main/i18n/Translation-en* from the copy");
    variants.foreign.sh("rm copy/a/dists/lab/main/i18n/Translation-en*", &[]);
    variants.mirror("a", "--unsigned").ok().says("Translation-en, but serves no such index");
}

#[test]
fn an_rpm_index_that_is_no_longer_listed_gets_the_grace_period_and_may_come_back() {
    require!("rpmbuild", "gpg");
    let variants = Variants::new(Manager::Dnf);
    for script in [":", "pack gz gzip"] {
        variants.write("a", script);
        variants.mirror("a", "--unsigned").ok();
        assert!(variants.machine().path("copy/a/repodata/primary.xml").exists());
    }
    variants.write("a", ":");
    variants.mirror("a", "--unsigned --grace 0s").ok();
    assert_exact(&variants);
}

#[test]
fn a_part_drops_nothing_for_a_list_that_goes_missing_whatever_it_remembers() {
    require!("dpkg-deb", "gpg");
    let variants = Variants::new(Manager::Apt);
    let part = format!("tool --distro debian12 --key {} --unsigned", other_key().display());
    variants.write("a", &format!("{ARM}; release; rm $A"));
    variants.mirror("a", &part).ok().says("binary-arm64/Packages, but serves no such index");
    variants.write("a", ARM);
    variants.mirror("a", &part).ok();
    variants.write("a", &format!("{ARM}; release; rm $P"));
    // A bucket keeps no indexes, and 0.4.0 kept no record of the lists either.
    for forget in
        ["rm -r copy/a/.indexes", r#"sed -i 's/,"lists":[^]]*]//w /dev/stdout' copy/a/.mirror.json | grep -q ."#]
    {
        variants.foreign.sh(forget, &[]);
        variants.mirror("a", &part).exits(1).says("binary-amd64/Packages is missing");
    }
    tree::find_one(&variants.machine().path("copy/a"), "tool_*");
}

#[test]
fn the_folder_of_a_suite_is_not_taken_for_an_empty_flat_repository() {
    require!("dpkg-deb", "gpg");
    let variants = copied();
    variants.machine().keyless().args(["mirror", "up/a/dists/lab", "--unsigned"]).run().exits(2).says("`--suite`");
}

#[test]
fn a_replaced_package_is_right_though_the_run_is_killed_and_upstream_goes_back() {
    require!("dpkg-deb", "gpg", "strace");
    let variants = copied();
    let (machine, copy) = (variants.machine(), variants.machine().path("copy/a"));
    let mut command = machine.keyless();
    command.args("mirror up/a --suite lab --unsigned --grace 0s --out".split(' ')).arg(&copy);
    variants.write("a", REBUILT);
    let steps = faults::steps(&command, &copy);
    assert_exact(&variants);
    for step in steps.iter().filter(|step| step.is_visible && step.fault == Fault::Kill) {
        variants.write("a", "gzip -k $P");
        command.run().ok();
        assert_exact(&variants);
        variants.write("a", REBUILT);
        step.run(&command);
    }
}

#[test]
fn a_bucket_follows_replaced_packages_and_indexes() {
    require!("gpg");
    let bucket = bucket!();
    let variants = Variants::new(Manager::Apt);
    let run = |words: &str| {
        let mut command = variants.machine().keyless();
        command
            .envs(bucket.environment())
            .args(words.split(' '))
            .args(["--suite", "lab", "--unsigned", "--out", &bucket.location()])
            .run()
    };
    for script in ["gzip -k $P".into(), format!("{REBUILT}; gzip -k $P; release; rm $P.gz")] {
        variants.write("a", &script);
        run("mirror up/a").ok();
        run("verify").ok();
        run("mirror up/a --json").ok().json_is("/copied_files", 0);
    }
}

#[test]
fn serve_answers_for_an_untidy_file_name() {
    require!("dpkg-deb", "gpg", "curl");
    let variants = copied();
    let serving = Serving::start(&variants.machine().path("copy/a"));
    for name in ["./pool/tool.deb", "pool//tool.deb", "/pool/tool.deb"] {
        sh(r#"curl --noproxy '*' --path-as-is -fsSo /dev/null "$1""#).arg(format!("{}/{name}", serving.url)).run().ok();
    }
}

#[test]
#[ignore = "writes an index of 600 MB"]
fn an_index_larger_than_memory_is_copied() {
    require!("dpkg-deb", "gpg", "prlimit");
    let variants = Variants::new(Manager::Apt);
    variants.write("a", "deb_entry >../entry; printf 'Description: %060000d\\n' 0 >>../entry; (yes \"$(cat ../entry)\"$'\\n' || :) | head -n 80000 >$P; gzip -1k $P");
    let job = variants.machine().keyless();
    let mut command = sh(r#"exec prlimit --data=200000000 "$@" --suite lab --unsigned --out copy/a"#);
    command.arg(job.get_program()).args(["mirror", "up/a"]).current_dir(variants.machine().root()).run().ok();
    variants.verify("a", "--unsigned").ok();
}
