//! The Spack files. Spack itself is not run: a stand-in records what the package declares.

use serde_json::json;

use super::python;
use crate::harness::{Execute, PREFIX, Repo, Server, TARGETS, Workspace, scratch, tree};

/// Fetches each source and compares its checksum, then calls `install` on the newest gfx942 tarball as Spack stages it.
const CHECK: &str = r#"
import hashlib, json, os, pathlib, subprocess, sys, types, urllib.request, yaml

folder, calls = pathlib.Path(sys.argv[1]), {}
recorder = lambda name: lambda *words, **keys: calls.setdefault(name, []).append({"words": words, **keys})
api = {name: recorder(name) for name in ["version", "variant", "requires", "resource"]}
api["which"] = lambda name, required: lambda *words: subprocess.check_call([name, *words])
sys.modules["spack.package"] = types.SimpleNamespace(**api)
sys.modules["spack_repo.builtin.build_systems.generic"] = types.SimpleNamespace(Package=object)
exec((folder / "spack_repo/my_rocm/packages/my_rocm/package.py").read_text())

get = lambda url: urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).read()
for source in calls["version"] + calls["resource"]:
    assert hashlib.sha256(get(source["url"])).hexdigest() == source["sha256"] and source["expand"] is False, source
chosen = next(source for source in calls["resource"] if source["when"].endswith("gfx942"))
os.mkdir(chosen["placement"]), os.mkdir("prefix")
pathlib.Path(chosen["placement"], chosen["url"].split("/")[-1]).write_bytes(get(chosen["url"]))
MyRocm().install(None, "prefix")

print(json.dumps({
    "versions": [call["words"][0] for call in calls["version"]],
    "variant": [calls["variant"][0]["words"][0], calls["variant"][0]["values"]],
    "resources": {call["when"]: call["url"] for call in calls["resource"]},
    "repo": yaml.safe_load((folder / "spack_repo/my_rocm/repo.yaml").read_text()),
    "externals": yaml.safe_load((folder / "gfx942/packages.yaml").read_text()),
}))
"#;

#[test]
fn the_package_names_each_tarball_by_address_and_checksum_and_unpacks_it() {
    if !python::is_available() {
        return;
    }
    let repo = Repo::of(Workspace::with_matrix(&TARGETS, &["debian12"]));
    let (server, stage) = (Server::start(&repo.out()), scratch());
    repo.replace("arch-matrix.toml", "\"amdrocm\"", "\"my-rocm\"").per_target("tuner");
    repo.matrix("[output]\nformats = [\"tarball\"]\ntarball = \"zst\"");
    for release in [1, 2] {
        repo.rockpkg(&format!("build --release {release} --base-url {}", server.url())).ok();
    }
    let resource = |(version, target)| {
        let url = format!("{}/stable/tarball/my-rocm-{version}-{target}.tar.zst", server.url());
        (format!("@={version} amdgpu_target={target}"), json!(url))
    };
    let cells = ["7.14.0", "7.14.0.post2"].into_iter().flat_map(|version| TARGETS.map(|target| (version, target)));
    let external = json!({ "spec": "my-rocm@7.14.0.post2 amdgpu_target=gfx942", "prefix": PREFIX });

    let run = python::script(CHECK).arg(repo.out().join("stable/spack")).current_dir(stage.path()).run().ok();
    run.json_is("/versions", json!(["7.14.0.post2", "7.14.0"]))
        .json_is("/variant", json!(["amdgpu_target", TARGETS]))
        .json_is("/resources", cells.map(resource).collect::<serde_json::Map<_, _>>())
        .json_is("/repo", json!({ "repo": { "namespace": "my_rocm", "api": "v2.0" } }))
        .json_is("/externals", json!({ "packages": { "my-rocm": { "buildable": false, "externals": [external] } } }));
    assert_eq!(tree::find(stage.path(), "tuning-*"), [stage.path().join("prefix/share/tuner/tuning-gfx942.txt")]);
}
