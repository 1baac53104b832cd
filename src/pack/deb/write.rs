//! A deb: an ar archive of a version mark, the control files and the data.

use std::io::{Seek, Write};

use minijinja::context;
use minijinja::value::Serde;

use super::documents;
use crate::archive::{ChunkCache, Framing, ar, tar, write_stream};
use crate::model::{CpuArch, Entry, Result, path, template, wording};
use crate::pack::package::{Package, prefix_folders, system_entries};
use crate::pack::prose;

pub fn write_deb<W: Write + Seek>(out: &mut W, package: &Package, chunks: &ChunkCache<'_>) -> Result<()> {
    let (time, ending) = (package.file_time, chunks.compression.codec.extension());
    let (top, folders, documents) = ([Entry::folder("")], prefix_folders(package), documents::entries(package)?);
    let (control, lead) = (control_files(package, &documents)?, format!(".{}/", package.prefix));
    let system: Vec<Entry> = system_entries(package).cloned().collect();
    let archive = |out: &mut W, parts: &[(&str, &[Entry])]| {
        let members = parts.iter().flat_map(|(lead, entries)| tar::members(lead, entries, time));
        write_stream(out, members, tar::TRAILER, Framing::OneFrame, chunks).map(drop)
    };
    chunks.prepare(control.iter().chain(&documents).filter_map(Entry::content))?;
    out.write_all(ar::MAGIC)?;
    ar::append(out, "debian-binary", time, |out| Ok(out.write_all(b"2.0\n")?))?;
    ar::append(out, &format!("control.tar.{ending}"), time, |out| archive(out, &[("./", &top), ("./", &control)]))?;
    ar::append(out, &format!("data.tar.{ending}"), time, |out| {
        archive(out, &[("./", &top), ("./", &folders), (&lead, &package.files), ("./", &system), ("./", &documents)])
    })
}

/// The absolute path and the target of each link that may lead to a folder.
fn folder_links(package: &Package) -> Vec<(String, &str)> {
    let files = &package.files;
    let may_be_folder = |link: &Entry| match files.resolve(&link.path).and_then(|end| files.get(&end)) {
        Some(end) => end.is_folder(),
        None => !path::name(&link.path).contains(".so"),
    };
    let links = files.iter().filter_map(|entry| Some((entry, entry.link_target()?)));
    links
        .filter(|(link, _)| may_be_folder(link))
        .map(|(link, to)| (format!("{}/{}", package.prefix, link.path), to))
        .collect()
}

fn control_files(package: &Package, documents: &[Entry]) -> Result<Vec<Entry>> {
    let mut files = Vec::new();
    if !package.config.is_empty() {
        let lines: String = package.config_paths().iter().map(|path| format!("{path}\n")).collect();
        files.push(Entry::generated("conffiles", 0o644, lines));
    }
    files.push(Entry::generated("control", 0o644, control(package, documents)));
    let links = folder_links(package);
    for (script, body, actions, links) in [
        ("preinst", &package.before_install()?, &["install", "upgrade"][..], &[][..]),
        ("postinst", &package.after_install()?, &["configure", "abort-remove"][..], &links[..]),
        ("postrm", &package.scripts.after_removal, &["remove", "upgrade", "disappear"], &[]),
        ("prerm", &package.scripts.before_removal, &["remove"], &links),
    ] {
        let caller = package.recipe_scripts.caller(script, &package.name, &package.prefix)?;
        if body.is_some() || !links.is_empty() || caller.is_some() {
            // A recipe's script finds the package whole.
            let (first, last) = if script == "prerm" { (caller, None) } else { (None, caller) };
            let values = context!(
                script, prefix => &package.prefix, body => Serde(body), actions => Serde(actions), links => Serde(links),
                first => Serde(first), last => Serde(last),
            );
            files.push(Entry::generated(script, 0o755, template::render("scripts/deb.sh", &values)?));
        }
    }
    Ok(files)
}

fn section(package: &Package) -> &'static str {
    match package.debug {
        Some(_) => "debug",
        // apt then marks the package as no longer wanted, and its successors as wanted.
        None if package.takeover.is_transitional => "oldlibs",
        None if package.absolute_paths().next().is_none() => "metapackages",
        None => "devel",
    }
}

fn control(package: &Package, documents: &[Entry]) -> String {
    let (about, version) = (&package.about, package.version.native());
    let hard_links = package.files.hard_links();
    let stored = package.files.iter().filter(|entry| hard_links.target_of(&entry.path).is_none());
    let stored = stored.chain(package.system.iter()).chain(documents);
    let kibibytes: u64 = stored.map(|entry| entry.size().div_ceil(1024).max(1)).sum();
    let relations = package.relation_fields();
    // A continuation line starts with a space, and a lone dot means an empty line. So a leading dot is indented further.
    let indented = |line: &str| match line.trim_end() {
        "" => "\n .".into(),
        line if line.starts_with('.') => format!("\n  {line}"),
        line => format!("\n {line}"),
    };
    let description: String = prose::wrapped(&prose::description(package)).lines().map(indented).collect();
    let fields = [
        ("Package", package.name.clone()),
        ("Version", version.clone()),
        ("Architecture", CpuArch::NATIVE.deb.into()),
        ("Maintainer", about.maintainer.clone()),
        ("Installed-Size", kibibytes.to_string()),
        ("Depends", wording::list(package.all_dependencies(), ", ")),
        ("Recommends", wording::list(relations.recommends, ", ")),
        ("Conflicts", wording::list(relations.conflicts, ", ")),
        ("Breaks", wording::list(relations.breaks, ", ")),
        ("Replaces", wording::list(relations.replaces, ", ")),
        ("Provides", wording::list(relations.provides, ", ")),
        ("Section", section(package).into()),
        ("Priority", "optional".into()),
        ("Homepage", about.homepage.clone().unwrap_or_default()),
        ("Build-Ids", wording::list(package.debug.iter().flat_map(|debug| debug.executables.keys()), " ")),
        ("Description", about.summary.clone() + &description),
    ];
    fields.iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| format!("{name}: {value}\n")).collect()
}
