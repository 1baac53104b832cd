//! A wheel: a zip file of the files and their `.dist-info`.

use std::io::{BufWriter, Write};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::commands;
use crate::archive::{ChunkCache, zip};
use crate::build::scan_file;
use crate::model::{Entry, Result};
use crate::pack::package::Package;
use crate::pack::prose;

fn stem(package: &Package) -> String {
    format!("{}-{}", package.name.replace('-', "_"), package.version.portable())
}

fn tag(package: &Package) -> String {
    format!("py3-none-{}", package.wheel.as_ref().and_then(|facts| facts.platform.as_deref()).unwrap_or("any"))
}

pub fn file_name(package: &Package) -> String {
    format!("{}-{}.whl", stem(package), tag(package))
}

pub fn metadata(package: &Package) -> String {
    let (about, version) = (&package.about, package.version.portable());
    let fields = [
        ("Metadata-Version", "2.1"),
        ("Name", &package.name),
        ("Version", &version),
        ("Summary", &about.summary),
        ("Home-page", about.homepage.as_deref().unwrap_or_default()),
        ("Maintainer", &about.maintainer),
        ("License", &about.license),
        ("Description-Content-Type", "text/plain"),
    ];
    let mut text: String = fields
        .iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| format!("{name}: {value}\n"))
        .collect();
    text.extend(package.exact_depends.iter().map(|name| format!("Requires-Dist: {name}=={version}\n")));
    for (extra, wheels) in package.wheel.iter().flat_map(|facts| &facts.extras) {
        text += &format!("Provides-Extra: {extra}\n");
        text.extend(wheels.iter().map(|wheel| format!("Requires-Dist: {wheel}=={version}; extra == \"{extra}\"\n")));
    }
    format!("{text}\n{}\n", prose::description(package))
}

pub fn write_wheel(out: impl Write, package: &Package, chunks: &ChunkCache<'_>) -> Result<()> {
    let about = |name: &str, text: String| Entry::generated(format!("{}.dist-info/{name}", stem(package)), 0o644, text);
    let is_pure = tag(package).ends_with("-any");
    let mut info = vec![
        about("METADATA", metadata(package)),
        about(
            "WHEEL",
            format!("Wheel-Version: 1.0\nGenerator: rockpkg\nRoot-Is-Purelib: {is_pure}\nTag: {}\n", tag(package)),
        ),
    ];
    if let Some(facts) = &package.wheel {
        info.extend(commands::files(&package.name, &stem(package), facts)?);
    }
    let record = chunks.cache.temporary()?;
    let mut rows = BufWriter::new(&record);
    for (entry, content) in package.files.iter().chain(&info).filter_map(|entry| Some((entry, entry.content()?))) {
        let quote = if entry.path.contains([',', '"']) { "\"" } else { "" };
        let (path, digest) = (entry.path.replace('"', "\"\""), URL_SAFE_NO_PAD.encode(content.digest.0));
        writeln!(rows, "{quote}{path}{quote},sha256={digest},{}", content.size)?;
    }
    let name = format!("{}.dist-info/RECORD", stem(package));
    writeln!(rows, "{name},,")?;
    rows.flush()?;
    info.extend(scan_file(record.path(), &name)?.into_iter().map(|entry| Entry { mode: 0o644, ..entry }));
    chunks.prepare(info.iter().filter_map(Entry::content))?;
    zip::write(out, package.files.iter().chain(&info), package.file_time, chunks)
}
