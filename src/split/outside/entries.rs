//! The files, links and folders that one line of `[package.system]` stands for.

use crate::model::{Entry, Error, Kind, Result, Target, path, system_path, wording};
use crate::split::tree::Tree;
use crate::split::{alternatives, rules};
use crate::workspace::SystemFile;

pub struct Placed {
    /// Relative to `/`.
    pub entry: Entry,
    /// What it comes from in the prefix.
    pub source: Entry,
}

/// A folder stands for all that is in it. A source may be an excluded file, which then lies outside the prefix alone.
pub fn of(tree: &Tree<'_>, wanted: &SystemFile, prefix: &str) -> Result<Vec<Placed>> {
    let files = &tree.staged.files;
    let in_real_folder = |folder: String| files.get(&path::join(&folder, path::name(&wanted.source)));
    let Some(source) = files.resolve(path::folder(&wanted.source)).and_then(in_real_folder) else {
        let named = Target::named_in(&wanted.path).filter(|_| !wanted.per_target);
        let is_anothers = named.zip(tree.task.target).is_some_and(|(named, own)| named != own);
        return if is_anothers { Ok(Vec::new()) } else { Err(missing(tree, wanted)) };
    };
    let top = match wanted.is_folder && !source.is_folder() {
        true => format!("{}/{}", wanted.path, path::name(&source.path)),
        false => wanted.path.clone(),
    };
    let placer = Placer { tree, wanted, prefix, source: &source.path, top };
    let is_needed = |entry: &&Entry| {
        !entry.is_folder() || files.below(&entry.path).is_empty() || tree.recipe.mode_of(entry) != 0o755
    };
    [source].into_iter().chain(files.below(&source.path)).filter(is_needed).map(|entry| placer.place(entry)).collect()
}

fn missing(tree: &Tree<'_>, wanted: &SystemFile) -> Error {
    let paths = tree.staged.files.iter().filter(|entry| !entry.is_folder()).map(|entry| &entry.path);
    let namesake = paths.clone().find(|other| path::name(other) == path::name(&wanted.source));
    let hint =
        namesake.map_or_else(|| wording::suggest(&wanted.source, paths), |path| format!("did you mean `{path}`?"));
    Error::job(format!("the build installed no `{}` for {}", wanted.source, wanted.path))
        .help(format!("name one file or folder, relative to the prefix; {hint}"))
}

struct Placer<'a> {
    tree: &'a Tree<'a>,
    wanted: &'a SystemFile,
    prefix: &'a str,
    /// The path in the prefix that `top` comes from.
    source: &'a str,
    top: String,
}

impl Placer<'_> {
    fn destination(&self, in_source: &str) -> String {
        format!("{}{}", self.top, &in_source[self.source.len()..])
    }

    fn place(&self, source: &Entry) -> Result<Placed> {
        let (destination, mode) = (self.destination(&source.path), self.tree.recipe.mode_of(source));
        system_path::check(&destination, self.prefix)?;
        let is_folder =
            system_path::is_distro_folder(&destination) || system_path::is_within(self.prefix, &destination);
        if is_folder && !source.is_folder() {
            return Err(Error::job(format!("{destination} is a folder, and `{}` is not", source.path))
                .help(format!("write \"{destination}/{}\"", path::name(&source.path))));
        } else if mode & 0o002 != 0 && source.content().is_some() && self.tree.files.get(&source.path).is_none() {
            // The audit sees only what stays in the prefix.
            return Err(Error::job(format!("`{}` has mode {mode:o}: anyone may change it", source.path))
                .help("run `chmod o-w` on it, or give its mode in `modes` under [package]"));
        }
        let entry = match self.link_target(source, &destination, mode)? {
            Some(to) => Entry::link(&destination[1..], to),
            // The prefix may be on another file system.
            None => Entry { mode, ..source.moved_to(&destination[1..]).unlinked() },
        };
        Ok(Placed { entry, source: source.clone() })
    }

    /// `None` for what is copied. Programs and libraries are not, since they find their files from their own place.
    fn link_target(&self, source: &Entry, destination: &str, mode: u32) -> Result<Option<String>> {
        let is_in_prefix = self.tree.files.get(&source.path).is_some();
        let is_link = match &source.kind {
            Kind::Folder => false,
            Kind::Link(to) if to.starts_with('/') => return Ok(Some(to.to_string())),
            Kind::Link(_) => {
                let end = self.tree.staged.files.resolve(&source.path);
                if let Some(end) = end.filter(|end| system_path::is_within(end, self.source)) {
                    return Ok(Some(path::relative(&destination[1..], &self.destination(&end)[1..])));
                }
                true
            }
            Kind::File(_) => {
                let is_script = mode & 0o100 != 0 && is_in_prefix && !system_path::is_within(destination, "/etc");
                source.elf().is_some() || is_script && !self.tree.recipe.config.matches(&source.path)
            }
        };
        if is_link && !is_in_prefix {
            return Err(Error::job(format!("{destination} is to be a link to `{}`, which is excluded", source.path))
                .help("programs, libraries and links stay in the prefix; take it out of `exclude`"));
        }
        Ok(is_link.then(|| format!("{}/{}", self.prefix, self.installed_path(source))))
    }

    /// A target's own path leads to that target's file, whichever is chosen.
    fn installed_path(&self, source: &Entry) -> String {
        let is_moved = self.wanted.per_target
            && rules::shared_part(source, self.tree).is_none()
            && Target::named_in(&source.path).is_none();
        let target = self.tree.task.target.filter(|_| is_moved);
        target.map_or_else(|| source.path.to_string(), |target| alternatives::own_path(target, &source.path))
    }
}
