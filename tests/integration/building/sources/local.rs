//! Folders, archives and patches beside the recipe.

use std::path::Path;

use crate::building::support::{COPY_ALL, archive, assert_nothing_published, contents, names, packed, tool, workspace};
use crate::harness::{Execute, require, scratch, sh};

fn patch(file: &str, old: &str, new: &str) -> String {
    format!("--- a/{file}\n+++ b/{file}\n@@ -1 +1 @@\n-{old}\n+{new}\n")
}

#[test]
fn a_folder_is_patched_in_order_and_built_in_a_copy() {
    require!("patch");
    let workspace = workspace();
    workspace.file("recipes/code/inner/word", "one\n").file("recipes/code/other", "");
    workspace.file("recipes/z.patch", patch("inner/word", "one", "two"));
    workspace.file("recipes/a.patch", patch("inner/word", "two", "three"));
    tool(&workspace, "path = \"code\"\nsubdir = \"inner\"\npatches = [\"z.patch\", \"a.patch\"]", COPY_ALL);
    workspace.build(&[]);
    assert_eq!(names(&contents(&workspace, "tool7.14")), ["word"]);
    assert_eq!(packed(&workspace, "word"), "three\n");
    assert_eq!(workspace.read("recipes/code/inner/word"), "one\n");

    workspace.file("recipes/a.patch", patch("inner/word", "four", "five"));
    workspace.run(["build"]).exits(2).says("tool.toml").says("a.patch").says("FAILED");
}

#[test]
fn archives_of_each_compression_lose_their_wrapping_folder() {
    require!("zstd", "xz", "bzip2");
    let workspace = workspace();
    let endings = ["tar", "tar.gz", "tar.xz", "tar.zst", "tar.bz2"];
    for (index, ending) in endings.iter().enumerate() {
        archive(&workspace.path(format!("recipes/code.{ending}")), &[(&format!("share/{index}"), ending)]);
        let tables = format!("[source]\npath = \"code.{ending}\"\n[build]\nsystem = \"prebuilt\"");
        workspace.recipe(&format!("kind{index}x"), &format!("summary = \"Data\"\nlicense = \"MIT\"\n{tables}"));
    }
    workspace.build(&[]);
    for (index, ending) in endings.iter().enumerate() {
        let file = contents(&workspace, &format!("kind{index}x7.14")).join(format!("share/{index}"));
        assert_eq!(fs_err::read_to_string(file).unwrap(), *ending);
    }
}

#[test]
fn an_archive_inside_the_source_can_take_its_place() {
    let workspace = workspace();
    archive(&workspace.path("recipes/code/vendor/inner.tar.gz"), &[("word", "inner")]);
    tool(&workspace, "path = \"code\"\nunpack = \"vendor/missing.tar.gz\"", COPY_ALL);
    workspace.run(["build"]).exits(2).says("the source has no `vendor/missing.tar.gz`");
    workspace.replace("recipes/tool.toml", "missing", "inner").build(&[]);
    assert_eq!(names(&contents(&workspace, "tool7.14")), ["word"]);
}

/// Members are a name, and a link's kind and target or else nothing. The tar crate's setters would refuse these names.
fn raw_tar(members: &[(&str, Option<(tar::EntryType, &Path)>)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, link) in members {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        let data: &[u8] = if link.is_some() { b"" } else { b"changed\n" };
        if let Some((kind, to)) = link {
            header.set_entry_type(*kind);
            header.set_link_name(to).unwrap();
        }
        header.set_mode(0o644);
        header.set_size(data.len() as u64);
        header.set_cksum();
        builder.append(&header, data).unwrap();
    }
    builder.into_inner().unwrap()
}

#[test]
fn no_archive_writes_outside_its_folder() {
    use std::io::Write;
    use tar::EntryType::{Link, Symlink};

    let workspace = workspace();
    workspace.file("outside/file", "kept\n");
    let (outside, file) = (workspace.path("outside"), workspace.path("outside/file"));
    let climbing = format!("{}{}", "../".repeat(12), file.strip_prefix("/").unwrap().display());
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    zip.start_file(&climbing, zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(b"changed\n").unwrap();
    tool(&workspace, "path = \"code.archive\"", COPY_ALL);
    for bytes in [
        raw_tar(&[(&climbing, None)]),
        raw_tar(&[(file.to_str().unwrap(), None)]),
        raw_tar(&[("door", Some((Symlink, &outside))), ("door/file", None)]),
        raw_tar(&[("twin", Some((Link, &file))), ("twin", None)]),
        zip.finish().unwrap().into_inner(),
    ] {
        workspace.file("recipes/code.archive", bytes).run(["build"]).exits(2).says("leads out of the folder");
        assert_eq!(workspace.read("outside/file"), "kept\n");
    }
    assert_nothing_published(&workspace);

    workspace.file("recipes/code.archive", raw_tar(&[("word", Some((Symlink, &file))), ("word", None)])).build(&[]);
    assert_eq!((packed(&workspace, "word"), workspace.read("outside/file")), ("changed\n".into(), "kept\n".into()));
}

#[test]
fn no_patch_writes_outside_the_source() {
    require!("patch");
    let (workspace, outside) = (workspace(), scratch());
    let file = outside.path().join("file");
    sh(r#"echo kept >"$1""#).arg(&file).run().ok();
    workspace.symlink("recipes/code/door", outside.path()).symlink("recipes/code/alias", &file);
    tool(&workspace, "path = \"code\"\npatches = [\"bad.patch\"]", COPY_ALL);
    let climbing = format!("{}{}", "../".repeat(12), file.strip_prefix("/").unwrap().display());
    for name in [&climbing, file.to_str().unwrap(), "door/file", "alias"] {
        workspace.file("recipes/bad.patch", patch(name, "kept", "changed")).run(["build"]).exits(2).says("bad.patch");
        assert_eq!(fs_err::read_to_string(&file).unwrap(), "kept\n", "through {name}");
    }
    assert_nothing_published(&workspace);
}

#[test]
fn a_shared_source_has_one_id_whatever_is_selected() {
    let workspace = workspace();
    let recipe = |build: &str| {
        format!("summary = \"A part\"\nlicense = \"MIT\"\n[source]\npath = \".\"\n[build]\n{COPY_ALL}\n{build}")
    };
    workspace.recipe("a", &recipe("per-target = true\nskip-targets = [\"gfx942\"]")).recipe("b", &recipe(""));
    let whole = workspace.run(["plan", "--json"]).ok().json();
    assert_eq!(whole["tasks"][1]["id"], "b@host");
    let part = workspace.run(["plan", "--json", "--gfx", "gfx942"]).ok().json();
    assert_eq!(part["tasks"].as_array().unwrap(), &[whole["tasks"][1].clone()]);
}
