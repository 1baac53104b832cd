//! Edits the signed state of a repository's `stable`, as a publisher with the key but another program could.

use std::path::Path;

use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use crate::harness::{Execute, key, scratch, sh};

fn read_signed(file: &Path) -> Value {
    let text = fs_err::read_to_string(file).unwrap();
    serde_json::from_str(&text[text.find('{').unwrap()..=text.rfind('}').unwrap()]).unwrap()
}

pub fn edit_signed(file: &Path, change: impl FnOnce(&mut Value)) {
    let (home, mut value) = (scratch(), read_signed(file));
    change(&mut value);
    fs_err::write(home.path().join("text"), format!("{value:#}")).unwrap();
    let script = r#"chmod 700 .; trap 'gpgconf --kill gpg-agent' EXIT
        gpg --batch --import "$1"; gpg --batch --yes --output "$2" --clearsign text"#;
    sh(script).arg(key()).arg(file).current_dir(home.path()).env("GNUPGHOME", home.path()).run().ok();
}

fn load(out: &Path, digest: &Value) -> Value {
    let file = fs_err::File::open(out.join("stable/state/objects").join(digest.as_str().unwrap())).unwrap();
    serde_json::from_slice(&zstd::decode_all(file).unwrap()).unwrap()
}

fn store(out: &Path, value: &Value) -> Value {
    let bytes = zstd::encode_all(value.to_string().as_bytes(), 1).unwrap();
    let digest = hex::encode(Sha256::digest(&bytes));
    fs_err::write(out.join("stable/state/objects").join(&digest), bytes).unwrap();
    digest.into()
}

pub fn records(out: &Path, folder: &str) -> Vec<Value> {
    let snapshot = load(out, &read_signed(&out.join("stable/state/head"))["snapshot"]);
    let runs = snapshot["shelves"][folder]["records"].as_array().unwrap().iter();
    runs.flat_map(|digest| load(out, digest).as_array().unwrap().clone()).collect()
}

/// `change` gets each record with its folder. The provenance is dropped, and the indexes stay as they are.
pub fn edit_records(out: &Path, mut change: impl FnMut(&str, &mut Value)) {
    edit_subrepos(out, |subrepos| {
        subrepos.remove("provenance");
        for (folder, subrepo) in subrepos {
            for digest in subrepo["records"].as_array_mut().unwrap() {
                let mut run = load(out, digest);
                run.as_array_mut().unwrap().iter_mut().for_each(|record| change(folder, record));
                *digest = store(out, &run);
            }
        }
    });
}

pub fn edit_subrepos(out: &Path, change: impl FnOnce(&mut Map<String, Value>)) {
    edit_signed(&out.join("stable/state/head"), |head| {
        let mut snapshot = load(out, &head["snapshot"]);
        change(snapshot["shelves"].as_object_mut().unwrap());
        head["snapshot"] = store(out, &snapshot);
        let marker = out.join("stable/state/published");
        let mut published: Value = serde_json::from_slice(&fs_err::read(&marker).unwrap()).unwrap();
        published["snapshot"] = head["snapshot"].clone();
        fs_err::write(marker, published.to_string()).unwrap();
    });
}
