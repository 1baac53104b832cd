//! The files that a container sees: the image's own, laid over its base's. No link is followed on this machine.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::WalkDir;

use crate::inspect::loader_facts;
use crate::model::{Elf, Entry, Facts, FileList, Kind, Result, path};
use crate::store::cache::Cache;
use crate::sys::chroot;

#[derive(Clone)]
enum Node {
    Folder,
    Link(PathBuf),
    File { mode: u32, facts: Option<Arc<Facts>> },
}

/// A regular file.
#[derive(Clone)]
pub struct File {
    /// Absolute, and with no link in it.
    pub path: String,
    pub is_own: bool,
    pub is_executable: bool,
    facts: Option<Arc<Facts>>,
}

impl File {
    pub fn elf(&self) -> Option<&Elf> {
        self.facts.as_ref()?.elf.as_ref().filter(|elf| elf.native)
    }

    /// The loader passes over a library of another CPU architecture or ELF class. It needs no section table, so a file
    /// that we cannot read may still load.
    pub fn may_load(&self) -> bool {
        self.facts.as_ref().is_some_and(|facts| facts.elf.as_ref().map_or(facts.damage.is_some(), |elf| elf.native))
    }
}

/// An unpacked base, of which only what is asked for is read, once for all targets.
pub struct Base {
    /// `None` for `scratch`.
    top: Option<PathBuf>,
    nodes: RefCell<HashMap<String, Option<Node>>>,
    /// One path for each file name that has `.so` in it.
    libraries: OnceCell<BTreeMap<String, String>>,
}

impl Base {
    pub fn new(top: Option<PathBuf>) -> Self {
        Self { top, nodes: RefCell::default(), libraries: OnceCell::new() }
    }

    pub fn is_scratch(&self) -> bool {
        self.top.is_none()
    }

    /// `inside` is relative, and is not there unless each of its folders is a real one.
    fn node(&self, inside: &str) -> Option<Node> {
        if inside.is_empty() {
            return Some(Node::Folder);
        }
        let top = self.top.as_ref()?;
        if let Some(known) = self.nodes.borrow().get(inside) {
            return known.clone();
        }
        let folder = self.node(path::folder(inside)).filter(|node| matches!(node, Node::Folder));
        let node = folder.and_then(|_| read_node(&top.join(inside)));
        self.nodes.borrow_mut().insert(inside.into(), node.clone());
        node
    }

    fn library_named(&self, name: &str) -> Option<&String> {
        let top = self.top.as_ref()?;
        let list = || {
            let found = WalkDir::new(top).sort_by_file_name().into_iter().flatten();
            let paths = found.filter_map(|entry| Some(entry.path().strip_prefix(top).ok()?.to_str()?.to_owned()));
            paths.filter(|path| path.contains(".so")).map(|path| (path::name(&path).to_owned(), path)).collect()
        };
        self.libraries.get_or_init(list).get(name)
    }
}

fn read_node(path: &Path) -> Option<Node> {
    let found = path.symlink_metadata().ok()?;
    if found.is_dir() {
        Some(Node::Folder)
    } else if found.is_file() {
        let facts = fs_err::File::open(path).ok().and_then(|file| loader_facts(file).ok()?);
        Some(Node::File { mode: found.permissions().mode(), facts: facts.map(Arc::new) })
    } else {
        path.read_link().ok().map(Node::Link)
    }
}

pub struct FileSystem<'a> {
    /// Relative to `/`.
    pub own: &'a FileList,
    pub base: &'a Base,
    pub cache: &'a Cache,
}

impl FileSystem<'_> {
    fn node(&self, inside: &str) -> Option<Node> {
        let Some(entry) = self.own.get(inside) else { return self.base.node(inside) };
        Some(match &entry.kind {
            Kind::Folder => Node::Folder,
            Kind::Link(to) => Node::Link(to.as_str().into()),
            Kind::File(content) => Node::File { mode: entry.mode, facts: content.facts.clone() },
        })
    }

    /// The file that an absolute path leads to.
    pub fn file(&self, absolute: &str) -> Option<File> {
        let mut is_there = true;
        let read_link = |step: &Path| {
            let node = is_there.then(|| self.node(step.to_str()?.trim_start_matches('/').trim_end_matches("/.")))?;
            is_there = node.is_some();
            if let Some(Node::Link(to)) = node { Some(to) } else { None }
        };
        let end = chroot::follow_links(Path::new(absolute), read_link).ok().filter(|_| is_there)?;
        let path = end.components().collect::<PathBuf>().to_str()?.to_owned();
        let Node::File { mode, facts } = self.node(&path[1..])? else { return None };
        Some(File { is_own: self.own.get(&path[1..]).is_some(), is_executable: mode & 0o111 != 0, facts, path })
    }

    pub fn own_files(&self, is_wanted: impl Fn(&Entry) -> bool) -> impl Iterator<Item = File> {
        let wanted = self.own.iter().filter(move |entry| entry.content().is_some() && is_wanted(entry));
        wanted.filter_map(|entry| self.file(&format!("/{}", entry.path)))
    }

    /// A library of this name in any folder, whether or not the loader looks there.
    pub fn anywhere(&self, name: &str) -> Option<(String, File)> {
        let own = self.own.iter().map(|entry| entry.path.as_str()).filter(|own| path::name(own) == name);
        let mut paths = own.chain(self.base.library_named(name).map(String::as_str)).map(|inside| format!("/{inside}"));
        paths.find_map(|path| self.file(&path).filter(File::may_load).map(|file| (path, file)))
    }

    /// At most so many of a file's first bytes.
    pub fn read(&self, file: &File, most: u64) -> Result<Vec<u8>> {
        let (inside, mut bytes) = (&file.path[1..], Vec::new());
        match (self.own.get(inside).and_then(Entry::content), &self.base.top) {
            (Some(content), _) => self.cache.read(content)?.take(most).read_to_end(&mut bytes)?,
            (None, Some(top)) => fs_err::File::open(top.join(inside))?.take(most).read_to_end(&mut bytes)?,
            (None, None) => 0,
        };
        Ok(bytes)
    }
}
