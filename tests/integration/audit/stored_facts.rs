//! What an earlier release stored of a file is not trusted, and nothing is compiled again for that.

use std::path::PathBuf;

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::support::kpack;
use super::{per_target, refused};
use crate::harness::s3::{self, Bucket};
use crate::harness::{Execute, Workspace, compile, require, tree};

const PROBLEMS: [&str; 2] =
    ["`lib_gfx942.kpack` holds GPU code for gfx1201", "`libstack.so` needs an executable stack"];

fn with_bad_files() -> Workspace {
    let workspace = per_target(&["gfx942"]);
    workspace.file("recipes/demo/gfx942/lib_gfx942.kpack", kpack("gfx1201", "gfx1201"));
    compile::c(&workspace.path("recipes/demo/gfx942/libstack.so"), "int zero;", &["-shared", "-Wl,-z,execstack"]);
    workspace
}

fn built_by_script() -> Workspace {
    let workspace = with_bad_files();
    workspace.replace("recipes/demo.toml", "\"prebuilt\"", "\"script\"\nrun = 'cp * \"$DESTDIR$PREFIX\"'");
    workspace
}

fn stored(workspace: &Workspace, folder: &str) -> Vec<PathBuf> {
    tree::find(&workspace.path(".rockpkg/cache").join(folder), "*")
}

/// As release 0.2 found them: it read neither kpack archives nor the stack's flags.
fn age(facts: &mut Value) {
    match facts.get_mut("elf").and_then(Value::as_object_mut) {
        Some(elf) => elf.retain(|key, _| !["is_program", "needs_executable_stack"].contains(&key.as_str())),
        None => *facts = Value::Null,
    }
}

/// The name and bytes of the one build record, as that release wrote it.
fn old_record(workspace: &Workspace) -> (PathBuf, Vec<u8>) {
    let [path] = &stored(workspace, "builds")[..] else { panic!("there is not one record") };
    let mut record: Value = serde_json::from_slice(&fs_err::read(path).unwrap()[65..]).unwrap();
    record.as_object_mut().unwrap().remove("facts_version").unwrap();
    record["about"].as_object_mut().unwrap().remove("root_family").unwrap();
    record["files"].as_array_mut().unwrap().iter_mut().for_each(|entry| age(&mut entry["kind"]["file"]["facts"]));
    (path.clone(), format!("{}\n{record}", hex::encode(Sha256::digest(record.to_string()))).into())
}

#[test]
fn a_cached_build_is_inspected_again_once_and_not_built_again() {
    require!("clang");
    let workspace = built_by_script();
    refused(&workspace);
    let (path, old) = old_record(&workspace);
    fs_err::write(&path, &old).unwrap();
    fs_err::remove_dir_all(workspace.path(".rockpkg/cache/logs")).unwrap();
    refused(&workspace).says(PROBLEMS[0]).says(PROBLEMS[1]);
    assert!(!workspace.path(".rockpkg/cache/logs").exists());
    assert!(fs_err::read_to_string(path).unwrap().contains("facts_version"));
}

#[test]
fn a_build_from_the_bucket_is_inspected_again() {
    require!("clang", &s3::server_program(), "curl");
    let (bucket, workspace) = (Bucket::private(), built_by_script());
    let build = || workspace.command().envs(bucket.environment()).args(["--cache", &bucket.location(), "build"]).run();
    build().exits(1).says(PROBLEMS[0]);
    let (path, old) = old_record(&workspace);
    bucket.put(&format!("builds/{}", path.file_name().unwrap().display()), &zstd::encode_all(&old[..], 1).unwrap());
    fs_err::remove_dir_all(workspace.path(".rockpkg/cache")).unwrap();
    build().exits(1).says(PROBLEMS[0]).says(PROBLEMS[1]);
    assert!(!workspace.path(".rockpkg/cache/logs").exists());
}

#[test]
fn a_prebuilt_folder_is_inspected_again_though_its_files_are_unchanged() {
    require!("clang");
    let workspace = with_bad_files();
    // A file is remembered only once it is older than a tick of the clock.
    std::thread::sleep(std::time::Duration::from_millis(100));
    for version in [None, Some(0.into())] {
        refused(&workspace);
        let read = |path: PathBuf| Some((fs_err::read(&path).ok()?.split_last_chunk::<32>()?.0.to_vec(), path));
        let mut memos = stored(&workspace, "memos").into_iter().filter_map(read);
        let (json, path) = memos.find(|(json, _)| String::from_utf8_lossy(json).contains("executable_stack")).unwrap();
        let mut rows: Vec<Value> = serde_json::from_slice(&json).unwrap();
        for reading in rows.iter_mut().map(|row| row[2].as_array_mut().unwrap()) {
            age(&mut reading[1]);
            reading.splice(2.., version.clone());
        }
        let json = serde_json::to_vec(&rows).unwrap();
        fs_err::write(path, [&json[..], &Sha256::digest(&json)].concat()).unwrap();
        refused(&workspace).says(PROBLEMS[0]).says(PROBLEMS[1]);
    }
}
