//! Where credentials may come from.

use crate::harness::{Execute, Reply, Server, Workspace};

#[test]
fn without_credentials_the_metadata_service_is_asked_only_when_that_is_allowed() {
    let machine = Workspace::empty();
    let (s3, metadata) = (Server::start(machine.root()), Server::start(machine.root()));
    metadata.on_request(|_| Reply::Status(400));
    let list = || {
        let mut command = machine.keyless();
        command.env("AWS_ENDPOINT_URL", s3.url()).env("AWS_METADATA_ENDPOINT", metadata.url());
        command.args(["repo", "list", "--out", "s3://repo/site"]);
        command
    };
    list().run().exits(2).says("no credentials").says("ROCKPKG_S3_INSTANCE_ROLE");
    list().env("AWS_ACCESS_KEY_ID", "half").run().exits(2).says("AWS_SECRET_ACCESS_KEY");
    assert_eq!((s3.take_requests().len(), metadata.take_requests().len()), (0, 0));

    list().env("ROCKPKG_S3_INSTANCE_ROLE", "1").run().exits(1);
    assert_eq!((s3.take_requests().len(), metadata.take_requests()[0].path.as_str()), (0, "latest/api/token"));
}
