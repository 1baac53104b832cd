//! Secrets stay where the user put them.

use std::os::unix::fs::PermissionsExt;

use crate::harness::{Execute, Repo, Workspace, key, tree};

const PASSPHRASE: &str = "a-passphrase-to-look-for";

#[test]
fn no_secret_reaches_the_output_the_repository_the_cache_or_a_build() {
    let workspace = Workspace::with_matrix(&["gfx942"], &["debian12", "rhel9"]);
    let script =
        r#"mkdir -p "$DESTDIR$PREFIX"; echo hello >"$DESTDIR$PREFIX/notes"; env; find . -type f -exec cat {} +"#;
    workspace.local_recipe("nosy", &format!("system = \"script\"\nrun = '{script}'"));
    // The secrets lie among the recipe's sources, as they do when a source is the whole checkout.
    let (key, passphrase) = ("recipes/nosy/signing.asc", "recipes/nosy/passphrase");
    workspace.file(passphrase, PASSPHRASE).file("recipes/nosy/notes.txt", "a plain source file");
    let run = |words: &str| {
        let mut command = workspace.keyless();
        command.env("ROCKPKG_KEY", key).env("ROCKPKG_PASSPHRASE_FILE", passphrase).env("CI_SECRET", PASSPHRASE);
        command.args(words.split(' ')).run()
    };
    let mut runs = vec![run(&format!("key generate --bits 2048 --output {key}")).ok()];
    assert_eq!(workspace.path(key).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let armored = workspace.read(key);
    runs.extend(["build", "key export", "key list --json"].map(|words| run(words).ok()));
    workspace.replace("recipes/nosy.toml", "{} +", "{} +; false");
    runs.push(run("build --release 2").exits(1).says("a plain source file"));
    workspace.file("cut.asc", &armored[..armored.len() / 2]);
    runs.push(run("key import cut.asc").exits(2));

    // The first lines are the public half.
    let secrets = [PASSPHRASE, "PRIVATE KEY", "ROCKPKG_KEY", "ROCKPKG_PASSPHRASE", armored.lines().nth(12).unwrap()];
    let files = [tree::find(&workspace.out(), "*"), tree::find(&workspace.path(".rockpkg"), "*")].concat();
    // The failed build's folder is behind a link.
    let files = Vec::from_iter(files.iter().flat_map(|file| tree::find(file, "*")).filter(|file| file.is_file()));
    assert!(files.iter().any(|file| file.starts_with(workspace.path(".rockpkg/cache/work"))));
    let read = |file: &std::path::PathBuf| {
        let bytes = fs_err::read(file).unwrap();
        format!("{}: {}", file.display(), String::from_utf8_lossy(&zstd::decode_all(&bytes[..]).unwrap_or(bytes)))
    };
    for text in runs.iter().map(ToString::to_string).chain(files.iter().map(read)) {
        assert!(!secrets.iter().any(|secret| text.contains(secret)), "{text}");
    }
}

#[test]
fn a_secret_is_never_put_where_it_is_served_nor_overwritten() {
    let repo = Repo::of(Workspace::new());
    repo.prebuilt("notes", &[("share/notes.txt", "hello")]).build(&["--distro", "debian12"]);
    repo.symlink("public", "repo-out");
    repo.untouched_by(|| {
        repo.rockpkg("key generate --output repo-out/secret.asc").exits(2).says("which is served");
        repo.rockpkg("key export --secret --output public/secret.asc").exits(2).says("which is served");
    });
    repo.rockpkg_keyless("build --out .").exits(2);

    repo.rockpkg("key export --secret --output copy.asc").ok();
    repo.rockpkg("key export --secret --output copy.asc").exits(2).says("already there");
    repo.rockpkg("key export --output copy.asc").exits(2).says("holds a secret key");
    assert_eq!(tree::sha256(&repo.path("copy.asc")), tree::sha256(&key()));
    fs_err::rename(repo.path("copy.asc"), repo.path("repo-out/copy.asc")).unwrap();
    repo.rockpkg_keyless("build --key repo-out/copy.asc").exits(2).says("which is served");
}
