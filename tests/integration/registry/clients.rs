//! The starter set on a Debian base, from the build to a program that runs. No GPU code is run.

use super::support::{fetch_image, policy, push};
use crate::clients::starter::{Starter, can_be_built};
use crate::harness::{Containers, Execute, PREFIX, Registry, Serving, require, reserve_ports, tools};

#[test]
fn skopeo_podman_and_apptainer_take_the_starters_image_from_serve_nginx_and_a_registry() {
    let debian = tools::unpacked("forky");
    require!("root", "skopeo", "podman", "bwrap", "gpg", "docker-registry");
    require!(&tools::nginx(), &tools::apptainer(), &format!("{debian}/usr/bin/dash"));
    if !can_be_built() {
        return;
    }
    let (starter, port) = (Starter::new(), reserve_ports(1));
    let (host, out) = (format!("127.0.0.1:{port}"), starter.workspace.out());
    starter.workspace.matrix(&format!(
        "[output]\nformats = []\n\n[roots.forky]\npath = \"{debian}\"\n\n[images.sdk]\nbase = \"forky\"\ndistro = \"debian13\""
    ));
    starter.build(&["--gfx", "gfx942", "--distro", "debian13", "--base-url", &format!("http://{host}")]);

    let (name, kernels) = (format!("{host}/stable/sdk:7.14-gfx942"), format!("{PREFIX}/lib/libkrylov_kernels.so"));
    for start in [Serving::on_port, Serving::nginx_on_port] {
        let (_serving, client) = (start(&out, port), Containers::new());
        client.set_policy(&policy(&host, &out.join("key.asc"), None));
        client
            .skopeo()
            .args(["list-tags", "--tls-verify=false", &format!("docker://{host}/stable/sdk")])
            .run()
            .ok()
            .says("7.14.0-gfx942");
        fetch_image(&client, &name).ok();
        client.pull(&name).ok();
        client.run(&name, &["kernel-report", &kernels]).ok().says("krylov_dot").says("gfx942");

        let build = [
            "build",
            "--no-https",
            "--mksquashfs-args",
            "-noD -noF -no-duplicates",
            "sdk.sif",
            &format!("docker://{name}"),
        ];
        client.apptainer().args(build).run().ok();
        client
            .apptainer()
            .args(["exec", "--userns", "sdk.sif", "kernel-report", &kernels])
            .run()
            .ok()
            .says("krylov_dot");
    }

    let registry = Registry::open();
    push(&out, &registry.host, "").ok();
    fetch_image(&Containers::new(), &format!("{}/stable/sdk:7.14-gfx942", registry.host)).ok();
    push(&out, &registry.host, "--json").ok().json_is("/copied_files", 0);
}
