//! What a wheel holds in place of each link, since pip and uv make none.
//!
//! A program gets a launcher and a library a stub, which work as soon as they are unpacked. Large data gets a
//! placeholder, which the wheels' module replaces with a hard link. All are files of the wheel, so pip removes them.
//! A link to one target's file can be in no wheel, since any targets install together. The module makes that too.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::Read;

use minijinja::context;
use minijinja::value::Serde;
use serde::Serialize;

use super::stub::library_stub;
use crate::model::{Content, Context, Entry, FileList, Glibc, HardLinks, PackageName, Result, path, template};
use crate::split::{Relocated, shell_of};
use crate::store::cache::Cache;

/// A copy of data needs no step after the install, so it is worth this much.
const LARGEST_COPY: u64 = 64 << 10;
/// Links to folders can lead to each other, and each level multiplies the names.
const MOST_FOLDER_LINKS: usize = 3;

/// The links of the wheels that one target installs.
pub struct Links<'a> {
    prefix: FileList,
    /// The package of each path that goes into a wheel.
    owners: &'a HashMap<&'a str, &'a PackageName>,
    /// The hard links that are treated as symbolic ones, each with the name that holds the data.
    first_names: HashMap<String, String>,
    relocated: &'a Relocated<'a>,
    cache: &'a Cache,
    has_filters: bool,
}

#[derive(Default)]
pub struct WheelFiles<'a> {
    pub entries: Vec<Entry>,
    /// The file behind each of the entries.
    pub originals: Vec<&'a Entry>,
    pub table: LinkTable,
    /// The glibc that its stubs need.
    pub glibc: Option<Glibc>,
    /// The packages that hold what these links lead to.
    pub needs: BTreeSet<&'a PackageName>,
}

/// What a wheel tells the module. `templates/wheel/sdk.py` reads these field names.
#[derive(Default, Serialize)]
pub struct LinkTable {
    /// Each placeholder's path, with that of its data.
    placeholders: BTreeMap<String, String>,
    /// Each shared path that leads to a file of this target, with that file's path.
    alternatives: BTreeMap<String, String>,
    /// What each library needs, by its file's name.
    needed: BTreeMap<String, Vec<String>>,
}

enum StandIn {
    Copy,
    Stub,
    /// With the shell that is to read the script under the link's name, or else nothing.
    Launcher(Vec<String>),
    Placeholder,
}

impl<'a> Links<'a> {
    /// `glibc` is that of the distro whose build the wheels hold.
    pub fn new(
        prefix: FileList,
        owners: &'a HashMap<&'a str, &'a PackageName>,
        relocated: &'a Relocated<'a>,
        cache: &'a Cache,
        glibc: Glibc,
    ) -> Self {
        let mut groups = BTreeMap::<_, Vec<&Entry>>::new();
        for file in prefix.iter().filter(|file| file.size() > LARGEST_COPY) {
            // Code finds its neighbours from the name that it was opened by, so each folder keeps a copy.
            let folder = (file.elf().is_some() || file.mode & 0o100 != 0).then(|| path::folder(&file.path));
            groups.entry((owners.get(file.path.as_str()), folder)).or_default().push(file);
        }
        let mut first_names = HashMap::new();
        for files in groups.into_values() {
            let links = HardLinks::among(files.iter().copied());
            let with_first = |file: &&Entry| Some((file.path.to_string(), links.target_of(&file.path)?.to_owned()));
            first_names.extend(files.iter().filter_map(with_first));
        }
        Self { prefix, owners, first_names, relocated, cache, has_filters: glibc >= Glibc::OPENS_FILTERS }
    }

    /// The file or folder that a path leads to.
    fn end_of(&self, name: &str) -> Option<&Entry> {
        let end = self.prefix.resolve(name)?;
        self.prefix.get(self.first_names.get(&end).unwrap_or(&end))
    }

    /// `own` are the entries of `package`, as they were built.
    pub fn replace(&'a self, package: &PackageName, own: impl Iterator<Item = &'a Entry>) -> Result<WheelFiles<'a>> {
        let table = LinkTable { alternatives: self.alternatives(package), ..LinkTable::default() };
        let mut files = WheelFiles { table, ..WheelFiles::default() };
        for entry in own.filter_map(|built| self.prefix.get(&built.path)).filter(|entry| !entry.is_folder()) {
            let mut names = Vec::new();
            self.collect_names(entry, entry.path.to_string(), &mut Vec::new(), &mut names);
            let owner = |file: &Entry| self.owners.get(file.path.as_str()).copied();
            // A link such as `lib64` is there for the package's own files, and asks for no other's.
            let serves_itself = names.iter().any(|(_, file)| owner(file) == Some(package));
            for (name, file) in names {
                let (stored, content) = (self.stored_path(file), file.content().expect("a name is a file's"));
                files.originals.push(file);
                if let Some(elf) = file.elf().filter(|_| is_library(file)) {
                    files.table.needed.insert(path::name(&name).into(), elf.needed.clone());
                }
                if name == stored {
                    files.entries.push(file.moved_to(name));
                    continue;
                }
                let stand_in = self.stand_in(&name, file, content)?;
                files.needs.extend(owner(file).filter(|_| !serves_itself && !matches!(stand_in, StandIn::Copy)));
                let entry =
                    self.write(&stand_in, &name, (file, content), &stored).context(|| format!("the link `{name}`"))?;
                files.entries.push(entry);
                if self.has_filters && matches!(stand_in, StandIn::Stub) {
                    files.glibc = Some(Glibc::OPENS_FILTERS);
                }
                files.table.placeholders.extend(matches!(stand_in, StandIn::Placeholder).then_some((name, stored)));
            }
        }
        Ok(files)
    }

    /// The links that lead to a target's package from no target's.
    fn alternatives(&self, package: &PackageName) -> BTreeMap<String, String> {
        if package.part.target().is_none() {
            return BTreeMap::new();
        }
        let owner = |entry: &Entry| self.owners.get(entry.path.as_str()).copied();
        let is_shared = |link: &&Entry| owner(link).is_none_or(|owner| owner.part.target().is_none());
        let with_file = |link: &Entry| {
            let file = self.end_of(&link.path)?;
            (file.content().is_some() && owner(file) == Some(package))
                .then(|| (link.path.to_string(), self.stored_path(file)))
        };
        self.prefix
            .iter()
            .filter(|entry| entry.link_target().is_some())
            .filter(is_shared)
            .filter_map(with_file)
            .collect()
    }

    /// The files that `entry` gives a name at or below `name`. A link that leads nowhere gives none.
    fn collect_names(
        &'a self,
        entry: &'a Entry,
        name: String,
        entered: &mut Vec<&'a str>,
        names: &mut Vec<(String, &'a Entry)>,
    ) {
        let Some(end) = self.end_of(&entry.path) else { return };
        if end.content().is_some() {
            names.push((name, end));
        } else if entered.len() < MOST_FOLDER_LINKS && !entered.contains(&end.path.as_str()) {
            entered.push(&end.path);
            for inner in self.prefix.below(&end.path).iter().filter(|inner| !inner.is_folder()) {
                self.collect_names(inner, path::join(&name, &inner.path[end.path.len() + 1..]), entered, names);
            }
            entered.pop();
        }
    }

    /// A library lies under its soname if it can, so that the loader meets no stub on its usual way.
    fn stored_path(&self, file: &Entry) -> String {
        let soname = file.elf().filter(|_| is_library(file)).and_then(|elf| elf.soname.as_ref());
        let is_its_link = |link: &String| {
            self.end_of(link).is_some_and(|end| end.path == file.path)
                && self.owners.get(link.as_str()) == self.owners.get(file.path.as_str())
        };
        let link = soname.map(|soname| path::join(path::folder(&file.path), soname));
        link.filter(is_its_link).unwrap_or_else(|| file.path.to_string())
    }

    fn stand_in(&self, name: &str, file: &Entry, content: &Content) -> Result<StandIn> {
        if is_library(file) {
            return Ok(StandIn::Stub);
        }
        let mut start = Vec::new();
        if file.mode & 0o100 != 0 {
            self.cache.read(content)?.take(1 << 20).read_to_end(&mut start)?;
        }
        // A GPU code object is an ELF file too.
        if start.starts_with(b"\x7fELF") && (file.elf().is_some() || file.gpu_code().next().is_none()) {
            return Ok(StandIn::Launcher(Vec::new()));
        }
        let launcher =
            start.starts_with(b"#!").then(|| self.script_launcher(name, file, &String::from_utf8_lossy(&start)));
        let is_copied = content.size <= LARGEST_COPY
            || self.relocated.is_rewritten(file)
            || !self.owners.contains_key(file.path.as_str());
        Ok(launcher.flatten().unwrap_or(if is_copied { StandIn::Copy } else { StandIn::Placeholder }))
    }

    /// The kernel tells a script the path that it was opened by, whatever `argv[0]` is. So a script counts as data,
    /// which keeps the link's name, unless it follows the link to find its own place.
    fn script_launcher(&self, name: &str, file: &Entry, text: &str) -> Option<StandIn> {
        let folder = path::folder(&file.path);
        let is_beside = path::folder(name) == folder;
        let is_module = |other: &Entry| other.path.ends_with(".py") && other.path != file.path;
        let imports_neighbours = !is_beside
            && text.lines().next().is_some_and(|line| line.contains("python"))
            && self.prefix.below(folder).iter().any(is_module);
        let follows_links =
            ["readlink", "realpath", ".resolve(", "abs_path", "RealBin"].iter().any(|word| text.contains(word));
        let bare = text.replace([' ', '"', '{', '-'], "");
        let reads_its_name = ["basename$0", "$0##", "case$0", "argv[0]"].iter().any(|words| bare.contains(words));
        let shell = shell_of(text).filter(|_| reads_its_name).into_iter().flatten().map(String::from).collect();
        ((follows_links || imports_neighbours) && !(is_beside && reads_its_name)).then_some(StandIn::Launcher(shell))
    }

    fn write(
        &self,
        stand_in: &StandIn,
        name: &str,
        (file, content): (&Entry, &Content),
        stored: &str,
    ) -> Result<Entry> {
        let to = path::relative(name, stored);
        let bytes = match stand_in {
            StandIn::Copy => return self.relocated.copy(file, name),
            StandIn::Stub => library_stub(self.cache, content, &to, self.has_filters)?,
            StandIn::Launcher(shell) => {
                let renamed = path::join(path::folder(&to), path::name(name));
                template::render("wheel/launcher.sh", &context!(to, renamed, shell => Serde(shell)))?.into()
            }
            StandIn::Placeholder => template::render("wheel/placeholder.txt", &context!(to))?.into(),
        };
        Ok(Entry::generated(name, file.mode, bytes))
    }
}

/// A static program can have a dynamic section too, but needs nothing and has no soname.
fn is_library(file: &Entry) -> bool {
    let is_named_so = path::name(&file.path).contains(".so");
    file.elf().is_some_and(|elf| !elf.is_program && (elf.soname.is_some() || !elf.needed.is_empty() || is_named_so))
}
