//! Publishing through a proxy that drops, delays and repeats a tenth of all requests.

use std::collections::BTreeSet;

use crate::harness::{Foreign, Manager, Proxy, Workspace, require, web};
use crate::s3::support::{add, bucket, finish, indexed_names, on_bucket, push, repo_of, start, verify};

/// Every fifth round has three jobs at once: one adds, one pushes from a folder, and one prunes.
fn publishes_lose_nothing(rounds: std::ops::RangeInclusive<usize>) {
    require!("root", "apt-get");
    let (bucket, machine, folder) = (bucket!(), Workspace::empty(), repo_of(&["nth0"]));
    let [.., (_, server)] = bucket.environment();
    let proxy = Proxy::start(&server);
    proxy.disturb(17, 0.1);
    let (mut names, mut client, mut publishes) = (BTreeSet::new(), None, 0);
    for round in rounds {
        let mut new = vec![format!("nth{round}")];
        let mut jobs = vec![add(&machine, &bucket, &new[0])];
        if round % 5 == 0 {
            new.extend(["nth0".into(), format!("nth{round}-pushed")]);
            folder.publish(Manager::Apt, &[Foreign::new(&new[2], "1-1")]);
            jobs.extend([
                push(&folder, &bucket),
                on_bucket(&machine, &bucket, "repo prune --channel stable --grace 0s"),
            ]);
        }
        publishes += jobs.len();
        for job in &mut jobs {
            job.env("AWS_ENDPOINT_URL", proxy.url()).args(["--base-url", &bucket.url()]);
        }
        for job in Vec::from_iter(jobs.into_iter().map(start)) {
            finish(job).ok();
        }

        names.extend(new.clone());
        assert_eq!(BTreeSet::from_iter(indexed_names(&bucket)), names);
        let client = client.get_or_insert_with(|| web::client(Manager::Apt, &bucket.url(), "rockpkg"));
        client.refresh().ok();
        client.install(&Vec::from_iter(new.iter().map(String::as_str))).ok();
        assert_eq!(BTreeSet::from_iter(client.installed("nth").into_keys()), names);
        verify(&bucket).never_says("interrupted");
    }
    println!("{publishes} publishes, none failed; {}", proxy.counts());
    assert_eq!(proxy.counts().faults.len(), 5, "{}", proxy.counts());
}

#[test]
fn a_few_publishes_through_a_faulty_network_lose_nothing() {
    publishes_lose_nothing(4..=5);
}

#[test]
#[ignore = "takes minutes"]
fn fifty_rounds_of_publishes_through_a_faulty_network_lose_nothing() {
    publishes_lose_nothing(1..=50);
}
