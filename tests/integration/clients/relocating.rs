//! `rpm --prefix` puts everything, links too, somewhere else.

use super::starter::{self, answer, link_program};
use crate::harness::{Client, Manager, require, tree};

#[test]
fn rpms_install_under_another_prefix_and_leave_nothing() {
    require!("root", "rpm", "rpmbuild");
    if !starter::can_be_built() {
        return;
    }
    let (client, repository) = (Client::new(Manager::Dnf), starter::repository());
    client.share(&repository);
    client.trust(&repository.join("key.asc"));
    let files =
        tree::find(&repository.join("stable/rhel9"), "amdrocm-{hpc,krylov,einsum}*{host7.14,devel7.14,gfx942}-*.rpm");
    let files: Vec<&str> = files.iter().map(|path| path.to_str().unwrap()).collect();
    assert_eq!(files.len(), 8, "{files:#?}");

    let install = ["rpm", "--install", "--define", "_pkgverify_level all", "--prefix", "/srv/rocm"];
    client.run(&[&install[..], &files].concat()).ok().never_says("warning");
    let strays: Vec<String> = client.left_behind().into_iter().filter(|path| path.starts_with("/opt")).collect();
    assert_eq!(strays, Vec::<String>::new());
    link_program(&client, "/srv/rocm");
    client.run(&["/root/build/solve"]).ok().prints(&answer("gfx942"));

    client.sh("rpm --erase $(rpm -qa 'amdrocm*')").ok();
    client.assert_clean();
}
