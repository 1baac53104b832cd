//! A deb: an ar archive of a version mark, the control files and the data.

use std::io::{Seek, Write};

use minijinja::context;
use minijinja::value::Serde;

use crate::archive::{Framing, Pieces, ar, tar, write_stream};
use crate::model::{Dependency, Entry, Package, Relation, Result, template, wording};

pub fn write<W: Write + Seek>(out: &mut W, package: &Package, pieces: &Pieces<'_>) -> Result<()> {
    let (time, ending) = (package.file_time, pieces.compression.codec.extension());
    let (top, folders, control) = ([Entry::folder("")], super::prefix_folders(package), control_files(package)?);
    let lead = format!(".{}/", package.prefix);
    let archive = |out: &mut W, first: &[Entry], files: &[Entry]| {
        let members = top
            .iter()
            .chain(first)
            .map(|entry| tar::member("./", entry, time))
            .chain(files.iter().map(|entry| tar::member(&lead, entry, time)));
        write_stream(out, members, tar::TRAILER, Framing::OneFrame, pieces).map(drop)
    };
    pieces.prepare(control.iter().filter_map(Entry::content))?;
    out.write_all(ar::MAGIC)?;
    ar::append(out, "debian-binary", time, |out| Ok(out.write_all(b"2.0\n")?))?;
    ar::append(out, &format!("control.tar.{ending}"), time, |out| archive(out, &control, &[]))?;
    ar::append(out, &format!("data.tar.{ending}"), time, |out| archive(out, &folders, &package.files))
}

fn control_files(package: &Package) -> Result<Vec<Entry>> {
    let mut files = Vec::new();
    if !package.config.is_empty() {
        let lines: String = package.config.iter().map(|path| format!("{}/{path}\n", package.prefix)).collect();
        files.push(Entry::generated("conffiles", 0o644, lines));
    }
    files.push(Entry::generated("control", 0o644, control(package)));
    for (name, body, actions) in [
        ("postinst", &package.scripts.after_install, &["configure", "abort-remove"][..]),
        ("postrm", &package.scripts.after_removal, &["remove", "upgrade", "disappear"]),
        ("prerm", &package.scripts.before_removal, &["remove"]),
    ] {
        if let Some(body) = body {
            let script = template::render(
                "scripts/deb.sh",
                &context!(prefix => &package.prefix, body, actions => Serde(actions)),
            )?;
            files.push(Entry::generated(name, 0o755, script));
        }
    }
    Ok(files)
}

fn control(package: &Package) -> String {
    let (about, version) = (&package.about, package.version.native());
    let kibibytes: u64 = package.files.iter().map(|entry| entry.size().div_ceil(1024).max(1)).sum();
    let older = package.takes_over.iter().map(|name| Dependency::versioned(name, Relation::Below, &version));
    // A line of its own must start with a space, and an empty one is a dot.
    let indented = |line: &str| format!("\n {}", if line.trim().is_empty() { "." } else { line.trim_end() });
    let fields = [
        ("Package", package.name.clone()),
        ("Version", version.clone()),
        ("Architecture", "amd64".into()),
        ("Maintainer", about.maintainer.clone()),
        ("Installed-Size", kibibytes.to_string()),
        ("Depends", wording::list(package.all_dependencies(), ", ")),
        ("Replaces", wording::list(older, ", ")),
        ("Section", if package.files.is_empty() { "metapackages" } else { "devel" }.into()),
        ("Priority", "optional".into()),
        ("Homepage", about.homepage.clone().unwrap_or_default()),
        ("Description", about.summary.clone() + &super::description(package).lines().map(indented).collect::<String>()),
    ];
    fields.iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| format!("{name}: {value}\n")).collect()
}
