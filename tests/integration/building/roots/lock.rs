//! `rockpkg.lock`, with layers of debs and of conda packages from repositories on loopback.

use serde_json::json;

use super::layers::layered;
use crate::building::support::{materials, packed, task_key};
use crate::harness::{Execute, Foreign, Manager, Repo, Run, Server, Workspace, require, scratch, sh, tree, write};

/// A signed apt repository, and a workspace whose root holds its deb `sdk`.
struct Debs {
    repo: Repo,
    server: Server,
    workspace: Workspace,
}

impl Debs {
    fn new() -> Self {
        let repo = Repo::new();
        let needy = Foreign::new("sdk", "1.0-1").with("Depends: helper");
        repo.publish(Manager::Apt, &[needy, Foreign::new("helper", "1:2.0+b1-1")]);
        let server = Server::start(&repo.out());
        let sources = fs_err::read_to_string(repo.published("stable/debian12", "*.sources")).unwrap();
        let suite = sources.lines().find_map(|line| line.strip_prefix("Suites: ")).unwrap();
        let layer = format!(
            "[[roots.made.layers]]\ndebs = [\"sdk\"]\ninto = \"/opt\"\n\
             repositories = [{{ url = \"{}/stable/debian12\", suite = \"{suite}\", key = \"key.asc\" }}]",
            server.url()
        );
        let workspace = layered("cat /opt/usr/share/*/version", &layer);
        fs_err::copy(repo.out().join("key.asc"), workspace.path("key.asc")).unwrap();
        Self { repo, server, workspace }
    }

    fn publish(&self, version: &str) {
        self.repo.publish(Manager::Apt, &[Foreign::new("sdk", version)]);
    }

    fn run(&self, words: &str) -> Run {
        self.workspace.run(words.split(' '))
    }

    fn report(&self) -> String {
        packed(&self.workspace, "report")
    }
}

#[test]
fn a_lock_file_gives_the_same_packages_in_an_empty_cache_until_it_is_updated() {
    require!("bwrap", "apt-get", "dpkg-deb");
    let debs = Debs::new();
    debs.run("build --locked").exits(2).says("not up to date for the root `made`").says("rockpkg lock");
    debs.run("lock --locked").exits(2);
    debs.run("lock --json").ok().json_is("/changes/0/to", "1.0-1");
    let (lock, sha256) =
        (debs.workspace.read("rockpkg.lock"), tree::sha256(&debs.repo.published("stable", "sdk*.deb")));
    assert!(lock.contains(&sha256) && !lock.contains("127.0.0.1") && !lock.contains("helper"), "{lock}");
    debs.run("build --locked").ok().says("downloading 1 deb");
    let materials = materials(&debs.workspace);
    assert!(materials.contains(&sha256) && materials.contains("sdk@1.0-1"), "{materials}");

    debs.publish("2.0-1");
    debs.run("lock").ok().says("no version changed");
    debs.run("lock --locked").ok();
    debs.run("build --locked --cache second --out again").ok();
    assert_eq!(tree::packages(&debs.workspace.path("again")), tree::packages(&debs.workspace.out()));
    assert_eq!((debs.report(), debs.workspace.read("rockpkg.lock")), ("1.0-1".into(), lock.clone()));

    debs.repo.rockpkg("repo remove sdk --version 1.0-1").ok();
    debs.run("build --cache third").exits(1).says("no longer has: sdk=1.0-1").says("rockpkg lock --update made");
    debs.run("lock --update --locked").exits(2);
    debs.run("lock --update maed").exits(2).says("did you mean `made`?");
    assert_eq!(debs.workspace.read("rockpkg.lock"), lock);
    debs.run("lock --update").ok().stdout_has("made sdk 1.0-1 2.0-1");
    debs.run("plan").ok().says("the toolchain changed (root)");
    debs.run("build --release 2").ok();
    assert_eq!(debs.report(), "2.0-1");
}

#[test]
fn a_build_keeps_a_lock_file_up_to_date_and_the_key_follows_from_the_content() {
    require!("bwrap", "apt-get", "dpkg-deb");
    let debs = Debs::new();
    debs.run("lock").ok();
    let key = task_key(&debs.workspace);
    debs.workspace.replace("arch-matrix.toml", "[\"sdk\"]", "[\"sdk=1.0-1\"]");
    debs.run("plan --locked").exits(2);
    debs.run("build").ok().says("updated rockpkg.lock");
    assert_eq!(task_key(&debs.workspace), key);

    // Another mirror of the same repository needs no change.
    let mirror = Server::start(&debs.repo.out());
    debs.workspace.replace("arch-matrix.toml", &debs.server.url(), &mirror.url());
    debs.run("build --locked --cache second").ok();
    assert!(!mirror.take_requests().is_empty());

    debs.workspace.replace("arch-matrix.toml", "\"sdk=1.0-1\"", "\"sdk\", \"helper\"");
    debs.run("build --release 2").ok();
    assert_eq!(debs.report(), "1:2.0+b1-11.0-1");
    let lock = debs.workspace.read("rockpkg.lock");
    debs.workspace.replace("arch-matrix.toml", "\"helper\"", "\"help.*\"");
    debs.run("build").exits(2).says("there is no deb `help.*`");
    assert_eq!(debs.workspace.read("rockpkg.lock"), lock);
}

#[test]
fn with_no_lock_file_a_root_is_resolved_once_for_a_cache_and_a_plan_carries_its_pins() {
    require!("bwrap", "apt-get", "dpkg-deb");
    let debs = Debs::new();
    debs.run("plan").ok();
    debs.run("build --offline").exits(1).says("`--offline` forbids");
    assert_eq!(debs.server.take_requests().len(), 0);
    debs.run("plan --save night").ok();

    debs.publish("2.0-1");
    debs.workspace.file("worker/plans/night", debs.workspace.read(".rockpkg/cache/plans/night"));
    debs.run("task tool@made --plan night --cache worker").ok();
    debs.run("build --plan night --cache worker").ok();
    assert_eq!(debs.report(), "1.0-1");

    debs.run("build").ok();
    debs.server.take_requests();
    debs.run("plan --json").ok().json_is("/tasks/0/status", "cached");
    debs.run("build --offline").ok();
    assert_eq!(debs.server.take_requests().len(), 0);
    assert!(!debs.workspace.path("rockpkg.lock").exists());
}

#[test]
fn what_a_cache_remembers_reaches_the_lock_file_only_offline() {
    require!("bwrap", "apt-get", "dpkg-deb");
    let debs = Debs::new();
    let forget = || fs_err::remove_file(debs.workspace.path("rockpkg.lock")).unwrap();
    debs.run("build").ok();
    debs.publish("2.0-1");
    debs.run("lock --offline").ok().stdout_has("1.0-1");
    forget();
    debs.run("lock").ok().stdout_has("2.0-1");

    debs.publish("3.0-1");
    debs.workspace.file("rockpkg.lock", "version = 1\n");
    debs.run("build --release 2").ok().says("updated rockpkg.lock");
    assert_eq!(debs.report(), "3.0-1");
}

#[test]
fn a_renamed_root_keeps_its_pins() {
    require!("bwrap", "apt-get", "dpkg-deb");
    let debs = Debs::new();
    debs.run("lock").ok();
    debs.publish("2.0-1");
    let [matrix, lock] =
        ["arch-matrix.toml", "rockpkg.lock"].map(|name| debs.workspace.read(name).replace("made", "el8"));
    debs.workspace.file("arch-matrix.toml", matrix);
    debs.run("lock --locked").exits(2);
    debs.run("lock --cache second").ok();
    assert_eq!(debs.workspace.read("rockpkg.lock"), lock);
}

#[test]
fn a_lock_file_is_read_as_editors_save_it_and_a_damaged_one_names_the_mend() {
    require!("bwrap", "apt-get", "dpkg-deb");
    let debs = Debs::new();
    debs.run("lock").ok();
    let (lock, key) = (debs.workspace.read("rockpkg.lock"), task_key(&debs.workspace));
    debs.workspace.file("rockpkg.lock", format!("\u{feff}{}", lock.replace('\n', "\r\n")));
    debs.run("plan --locked --json").ok().json_is("/tasks/0/key", key);
    for (damaged, cause) in [
        (format!("<<<<<<< HEAD\n{lock}"), "cannot be read"),
        (lock.replace("name = \"sdk\"", "name = \"-oDebug=1\""), "is not a package's name and version"),
        (lock.replace("[[roots.", "[[rots."), "unknown field `rots`"),
        (format!("{lock}biuld = \"0\"\n"), "unknown field `biuld`"),
        ("version = 1\n[[roots.made]]\nrequest = \"image: el:8\"\n".into(), "has no `sha256`"),
        (lock.replace("version = 1\n", "version = 2\nnew = 1\n"), "use a newer rockpkg"),
    ] {
        debs.workspace.file("rockpkg.lock", damaged);
        debs.run("build").exits(2).says(cause).says("rockpkg lock --update");
    }
    debs.run("lock --update").ok();
    assert_eq!(debs.workspace.read("rockpkg.lock"), lock);

    // A repository that serves other bytes under the pinned version.
    let sha256 = tree::sha256(&debs.repo.published("stable", "sdk*.deb"));
    debs.workspace.replace("rockpkg.lock", &sha256, &"0".repeat(64));
    debs.run("build").exits(1).says("no longer has: sdk=1.0-1");
    // One that is not signed by the layer's key.
    debs.workspace.file("key.asc", fs_err::read("/usr/share/keyrings/debian-archive-keyring.gpg").unwrap());
    debs.run("lock --update").exits(1).says("reading the indexes");
}

/// Writes a conda channel of `(name, version, dependencies)`. Each package has a file that names its prefix, and a script.
pub fn write_channel(channel: &std::path::Path, packages: &[(&str, &str, &[&str])], marker: &std::path::Path) {
    let (placeholder, mut index) = (format!("/opt/{}", "placeholder_".repeat(20)), serde_json::Map::new());
    for (name, version, depends) in packages {
        let (folder, file) = (scratch(), channel.join(format!("linux-64/{name}-{version}-0.tar.bz2")));
        let mut record = json!({ "name": name, "version": version, "build": "0", "build_number": 0, "depends": depends, "subdir": "linux-64" });
        let (text, script) = (format!("share/{name}.txt"), format!("bin/.{name}-post-link.sh"));
        write(folder.path().join(&text), format!("{name} {version} in {placeholder}\n"));
        write(folder.path().join(&script), format!("touch {}\n", marker.display()));
        write(folder.path().join("info/index.json"), record.to_string());
        write(folder.path().join("info/files"), format!("{text}\n{script}\n"));
        write(folder.path().join("info/has_prefix"), format!("{placeholder} text {text}\n"));
        sh(r#"mkdir -p "${1%/*}"; test -e "$1" || tar -cjf "$1" info share bin"#)
            .arg(&file)
            .current_dir(folder.path())
            .run()
            .ok();
        (record["sha256"], record["size"]) = (tree::sha256(&file).into(), file.metadata().unwrap().len().into());
        index.insert(format!("{name}-{version}-0.tar.bz2"), record);
    }
    write(
        channel.join("linux-64/repodata.json"),
        json!({ "info": { "subdir": "linux-64" }, "packages": index }).to_string(),
    );
    write(channel.join("noarch/repodata.json"), json!({ "info": { "subdir": "noarch" }, "packages": {} }).to_string());
}

#[test]
fn conda_packages_come_with_their_dependencies_relocated_pinned_and_with_no_script_run() {
    require!("bwrap", "micromamba", "bzip2");
    let workspace = layered(
        "cat /opt/tools/share/*.txt; echo /opt/tools/*",
        "[[roots.made.layers]]\nconda = [\"compiler>=1\"]\ninto = \"/opt/tools\"",
    );
    let (channel, marker) = (workspace.path("served/conda-forge"), workspace.path("script-ran"));
    let server = Server::start(&workspace.path("served"));
    let url = server.url();
    workspace.file(
        "condarc",
        format!(
            "channel_alias: {url}\nmirrored_channels:\n  conda-forge: [{url}/conda-forge]\nlocal_repodata_ttl: 0\n"
        ),
    );
    let run = |words: &str| {
        workspace
            .command()
            .env("CONDARC", workspace.path("condarc"))
            .env("HOME", workspace.path("home"))
            .args(words.split(' '))
            .run()
    };
    let first: [(&str, &str, &[&str]); 3] =
        [("compiler", "1.0", &["runtime"]), ("runtime", "3.0", &[]), ("runtime", "4.0", &["__glibc >=2.37"])];
    write_channel(&channel, &first, &marker);
    run("lock").ok();
    let (lock, sha256) =
        (workspace.read("rockpkg.lock"), tree::sha256(&channel.join("linux-64/runtime-3.0-0.tar.bz2")));
    assert!(lock.contains(&sha256) && !lock.contains("127.0.0.1"), "{lock}");

    workspace.replace("arch-matrix.toml", "glibc = \"2.36\"", "glibc = \"2.28\"");
    run("lock --locked").exits(2).says("not up to date");
    workspace.replace("arch-matrix.toml", "glibc = \"2.28\"", "glibc = \"2.36\"");

    let newer: [(&str, &str, &[&str]); 1] = [("compiler", "2.0", &[])];
    write_channel(&channel, &[&first[..], &newer].concat(), &marker);
    run("build --locked").ok().says("downloading 2 packages from conda-forge");
    let report = "compiler 1.0 in /opt/tools\nruntime 3.0 in /opt/tools\n/opt/tools/bin /opt/tools/share\n";
    assert_eq!(packed(&workspace, "report"), report);
    assert!(materials(&workspace).contains("pkg:conda/runtime@3.0?build=0&channel=conda-forge"));
    assert!(!marker.exists());

    tree::damage(&channel.join("linux-64/runtime-3.0-0.tar.bz2"));
    run("build --cache second").exits(1).says("installing packages of conda-forge failed").says("SHA256");
    write_channel(&channel, &newer, &marker);
    run("build --cache third")
        .exits(1)
        .says("conda-forge no longer has")
        .says("compiler")
        .says("rockpkg lock --update made");
    run("lock --update").ok().stdout_has("made compiler 1.0 0 2.0 0").stdout_has("made runtime 3.0 0 -");

    workspace.replace("arch-matrix.toml", "compiler>=1", "complier");
    run("lock").exits(2).says("cannot supply these packages").says("complier");
}
