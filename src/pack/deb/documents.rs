//! The changelog and copyright file that Debian's policy wants in every deb.

use std::io::Write;

use minijinja::context;
use minijinja::value::Serde;

use crate::model::{Entry, FileList, Result, path, template};
use crate::pack::package::{Package, prefix_folders};
use crate::pack::prose;

const CHANGELOG: &str = "changelog.Debian.gz";
const COPYRIGHT: &str = "copyright";

/// The name and bytes of both files.
fn texts(package: &Package) -> Result<[(&'static str, Vec<u8>); 2]> {
    let is_license = |entry: &&Entry| {
        let name = path::name(&entry.path);
        !entry.is_folder() && ["LICENSE", "LICENCE", "COPYING", "NOTICE"].iter().any(|start| name.starts_with(start))
    };
    let texts: Vec<_> = package.files.iter().filter(is_license).map(|entry| &entry.path).collect();
    let time = jiff::Timestamp::from_second(package.file_time.into()).unwrap_or_default();
    let values = context!(
        name => &package.name, version => package.version.native(),
        maintainer => &package.about.maintainer, homepage => Serde(&package.about.homepage), license => &package.about.license,
        prefix => &package.prefix, texts => Serde(texts), change => prose::change(package),
        date => time.strftime("%a, %d %b %Y %H:%M:%S +0000").to_string(),
    );
    let mut changelog = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    changelog.write_all(template::render("deb/changelog", &values)?.as_bytes())?;
    Ok([(CHANGELOG, changelog.finish()?), (COPYRIGHT, template::render("deb/copyright", &values)?.into())])
}

/// What goes under `/usr/share/doc`, relative to `/`. A prefix such as `/usr` may bring some of it itself.
pub fn entries(package: &Package) -> Result<Vec<Entry>> {
    let file = |(name, bytes)| Entry::generated(format!("{}/{name}", folder(package)), 0o644, bytes);
    let (all, folders) = (FileList::new(texts(package)?.map(file))?, prefix_folders(package));
    let own = |path: &str| {
        let in_prefix = format!("/{path}").strip_prefix(&package.prefix)?.strip_prefix('/')?.to_owned();
        package.files.get(&in_prefix)
    };
    let own = |path: &str| own(path).or_else(|| package.system.get(path));
    let is_free = |entry: &&Entry| {
        own(&entry.path).is_none()
            && folders.iter().all(|folder| folder.path != entry.path)
            && path::folders_above(&entry.path).filter_map(own).all(Entry::is_folder)
    };
    Ok(all.iter().filter(is_free).cloned().collect())
}

fn folder(package: &Package) -> String {
    format!("usr/share/doc/{}", package.name)
}

/// The absolute paths of the generated documents. One that the recipe installs itself is left out.
pub fn paths(package: &Package) -> Vec<String> {
    let is_the_recipes = |path: &String| {
        let in_prefix = path::below(path, &package.prefix);
        in_prefix.is_some_and(|path| package.files.get(path).is_some()) || package.system.get(&path[1..]).is_some()
    };
    let paths = [CHANGELOG, COPYRIGHT].map(|name| format!("/{}/{name}", folder(package)));
    paths.into_iter().filter(|path| !is_the_recipes(path)).collect()
}
