//! Mirrors behind a proxy that drops, delays and repeats requests.

use crate::harness::{Fault, Proxy, Server, tree};
use crate::mirror::support::{Mirror, repo_of};

#[test]
fn a_package_comes_through_each_fault() {
    let upstream = repo_of(&["first"]);
    let server = Server::start(&upstream.out());
    let proxy = Proxy::start(&server.url());
    let mirror = Mirror::of(proxy.url(), &upstream.out().join("key.asc"));
    for fault in Fault::ALL {
        let mut fault = Some(fault);
        proxy.on_request(move |request| fault.take_if(|_| request.path.ends_with(".deb")));
        mirror.run("").ok();
        assert_eq!(tree::packages(&mirror.out()), tree::packages(&upstream.out()));
        fs_err::remove_dir_all(mirror.out()).unwrap();
    }
    assert_eq!(Vec::from_iter(proxy.counts().faults.into_keys()), Fault::ALL);
    proxy.disturb(1, 1.0);
    mirror.run("");
    assert!(proxy.counts().faults.values().sum::<usize>() > Fault::ALL.len());
}
