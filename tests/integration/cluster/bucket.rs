//! `--cache s3://`

use super::support::{below, layered, sharing};
use crate::harness::s3::{self, Bucket};
use crate::harness::{Execute, Workspace, require, tree};

const LARGE_FILE: &str = "seq 100000 >\"$DESTDIR$PREFIX/large.txt\"";

fn packed(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap()
}

#[test]
fn what_one_machine_built_another_only_downloads_and_what_arrives_damaged_is_built_again() {
    require!(&s3::server_program(), "curl");
    let (bucket, machine) = (Bucket::private(), || layered(LARGE_FILE));
    let (first, second) = (machine(), machine());
    first.build(&[]);
    sharing(&first, &bucket, &["plan", "--save", "night"]).run().ok().says("0 of 3 tasks will run");
    // The large file, and one small one that all three builds have.
    assert_eq!((below(&bucket, "builds/").len(), below(&bucket, "bundles/").len()), (3, 2));
    bucket.take_requests();
    sharing(&second, &bucket, &["build"]).run().ok().says("0 tasks built, 3 cached");
    assert!(bucket.take_requests().iter().all(|request| request.method != "PUT"));
    assert_eq!(tree::packages(&second.out()), tree::packages(&first.out()));

    let bundles = below(&bucket, "bundles/");
    bucket.put(&bundles[0], &packed(b"bass\n"));
    bucket.put(&bundles[1], b"not even zstd");
    let collector = machine();
    let run = sharing(&collector, &bucket, &["build", "--plan", "night"]).run().exits(1);
    run.says("base@host arrived damaged").says("no result to collect");
    assert!(!collector.out().exists() && tree::find(&collector.path(".rockpkg/cache"), "[0-9a-f][0-9a-f]").is_empty());
    sharing(&machine(), &bucket, &["plan"]).run().ok().says("3 of 3 tasks will run");

    let mender = machine();
    sharing(&mender, &bucket, &["build"]).run().ok().says("3 tasks built");
    sharing(&collector, &bucket, &["build", "--plan", "night"]).run().ok();
    assert_eq!(tree::packages(&collector.out()), tree::packages(&first.out()));
}

#[test]
fn a_record_under_another_key_or_with_a_path_that_leaves_the_prefix_is_not_used() {
    use sha2::Digest;

    require!(&s3::server_program(), "curl");
    let (bucket, workspace) = (Bucket::private(), layered(""));
    let built = sharing(&workspace, &bucket, &["build", "--json"]).run().ok().json();
    let path = |task: usize| format!("builds/{}", built["tasks"][task]["key"].as_str().unwrap());
    let record = |task: usize| workspace.read(format!(".rockpkg/cache/{}", path(task)));
    let leaving = record(0)[65..].replace("share/base.txt", "../../base.txt");
    bucket.put(&path(0), &packed(format!("{}\n{leaving}", hex::encode(sha2::Sha256::digest(&leaving))).as_bytes()));
    bucket.put(&path(1), &packed(record(2).as_bytes()));

    let plan = sharing(&layered(""), &bucket, &["plan", "--json"]).run().ok();
    let plan = plan.json_is("/tasks/0/reason", "its cache entry is damaged").json_is("/tasks/1/status", "to-build");
    plan.json_is("/tasks/2/status", "cached");
}

#[test]
fn a_cache_at_a_web_address_or_without_credentials_is_refused() {
    let workspace = layered("");
    workspace.run(["build", "--cache", "https://127.0.0.1/cache"]).exits(2).says("name a folder, or s3://");
    let run =
        workspace.command().args(["plan", "--cache", "s3://cache"]).env("AWS_ENDPOINT_URL", "http://127.0.0.1:9").run();
    run.exits(2).says("there are no credentials for S3");
}

#[test]
fn a_forced_build_replaces_the_one_that_other_machines_get() {
    require!(&s3::server_program(), "curl");
    let (bucket, outside) = (Bucket::private(), Workspace::empty());
    let machine = || layered(&format!("cp {:?} \"$DESTDIR$PREFIX\"", outside.path("header")));
    outside.file("header", "old");
    sharing(&machine(), &bucket, &["build", "base", "--no-publish"]).run().ok();
    outside.file("header", "mended");
    sharing(&machine(), &bucket, &["build", "base", "--no-publish", "--force"]).run().ok().says("1 task built");
    let reader = machine();
    sharing(&reader, &bucket, &["files", "base"]).run().ok().stdout_has("6 B /opt/rocm/core-7.14/header");
    sharing(&reader, &bucket, &["log", "base"]).run().exits(1).says("a log stays on the machine that built it");
}

#[test]
fn another_machine_changes_run_without_compiling_and_force_compiles() {
    require!(&s3::server_program(), "curl", "cmake");
    let bucket = Bucket::private();
    let build = |run: &str, flags: &[&str]| {
        let workspace = Workspace::with_matrix(&["gfx942"], &["debian12"]);
        workspace.local_recipe("tool", &format!("system = \"cmake\"\nrun = '{run}'"));
        let project =
            "project(tool NONE)\nmessage(STATUS configuring)\ninstall(FILES CMakeLists.txt DESTINATION share)\n";
        workspace.file("recipes/tool/CMakeLists.txt", project);
        sharing(&workspace, &bucket, &["build", "tool", "--no-publish", "-v"]).args(flags).run().ok()
    };
    build("true", &[]).says("-- configuring");
    build("ls \"$DESTDIR$PREFIX/share\"", &[]).says("CMakeLists.txt").never_says("-- configuring");
    build("echo third", &["--force"]).says("-- configuring");
}
