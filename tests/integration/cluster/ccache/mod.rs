//! Workers share what they compile.

use super::rig::Cluster;
use super::support::{below, sharing};
use crate::building::ccache::{hits, in_a_root};
use crate::harness::s3::{self, Bucket};
use crate::harness::{Execute, require, tree};

#[test]
fn nodes_that_start_together_compile_each_host_file_once() {
    require!("root", "bwrap", "ccache", "gcc", "flock", "slurmctld");
    let (workspace, cluster) = (in_a_root(""), Cluster::start(&[]));
    workspace.replace("arch-matrix.toml", "\"gfx942\"", "\"gfx908\", \"gfx90a\", \"gfx942\"");
    workspace.replace("recipes/tool.toml", "[build]", "[audit]\nallow = [\"gpu-code\"]\n[build]\nper-target = true");
    cluster.build(&workspace).run().ok().says("3 tasks built");
    let found = ["gfx908", "gfx90a", "gfx942"].map(|target| hits(&workspace, &format!("tool-{target}@made")).unwrap());
    let reused: u32 = found.iter().map(|found| found.strip_suffix(" of 2").unwrap().parse::<u32>().unwrap()).sum();
    assert_eq!(reused, 4, "{found:?}");
}

#[test]
fn a_fresh_worker_takes_what_another_compiled_from_the_bucket() {
    require!("root", "bwrap", "ccache", "gcc", &s3::server_program(), "curl");
    let (bucket, first, second) = (Bucket::private(), in_a_root(""), in_a_root(""));
    sharing(&first, &bucket, &["build"]).run().ok();
    assert_eq!(below(&bucket, "compiled/").len(), 1);
    second.replace("recipes/tool/two.c", "return 2", "return 3");
    sharing(&second, &bucket, &["build"]).run().ok();
    assert_eq!(hits(&second, "tool@made").as_deref(), Some("1 of 2"));
    second.build(&["--force", "--no-ccache", "--out", "clean"]);
    assert_eq!(tree::packages(&second.path("clean")), tree::packages(&second.out()));
}
