//! Loads a file and its libraries in an image, as glibc's loader will.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};

use super::file_system::{File, FileSystem};
use super::ld_cache;
use crate::model::{Context, CpuArch, Result, limits, path};
use crate::split::loader::{SearchPath, absolute};

/// One file's need of one library.
pub struct Load {
    pub user: File,
    pub soname: String,
    pub found: Option<File>,
}

pub struct Loader<'a> {
    files: &'a FileSystem<'a>,
    library_path: Vec<String>,
    ld_cache: Vec<u8>,
    /// Searched last.
    built_in: Vec<&'static str>,
    /// What each path that was tried leads to, since every process tries the same ones.
    tried: RefCell<HashMap<String, Option<File>>>,
    /// Likewise, what the cache and the built-in folders give for each soname.
    of_system: RefCell<HashMap<String, Option<(String, File)>>>,
}

impl<'a> Loader<'a> {
    /// `library_path` is the value of `LD_LIBRARY_PATH`.
    pub fn new(files: &'a FileSystem<'a>, library_path: &str) -> Result<Self> {
        let read = |path: &str| -> Result<Vec<u8>> {
            let Some(file) = files.file(path) else { return Ok(Vec::new()) };
            let bytes = files.read(&file, limits::LOADER_FILE.max + 1)?;
            limits::LOADER_FILE.check(bytes.len() as u64).map(|()| bytes).context(|| path)
        };
        let (ld_cache, loader) = (read(ld_cache::PATH)?, read(CpuArch::NATIVE.loader)?);
        // Each distro builds its own folders into the loader: Debian's does not search /usr/lib64.
        let usual = CpuArch::NATIVE.library_folders;
        let is_named = |folder: &&str| memchr::memmem::find(&loader, format!("{folder}/\0").as_bytes()).is_some();
        let named: Vec<&str> = usual.iter().copied().filter(is_named).collect();
        Ok(Self {
            files,
            library_path: library_path.split([':', ';']).filter(|f| f.starts_with('/')).map(String::from).collect(),
            ld_cache,
            built_in: if named.is_empty() { usual.into() } else { named },
            tried: RefCell::default(),
            of_system: RefCell::default(),
        })
    }

    /// Loads breadth first, each soname once. Of a missing library, only the first need is listed.
    pub fn load(&self, first: &File) -> Vec<Load> {
        let interpreter = first.elf().and_then(|elf| elf.interpreter.as_deref()).unwrap_or(CpuArch::NATIVE.loader);
        let started = [Some(first.clone()), self.library_at(interpreter)].into_iter().flatten();
        let mut loaded: HashMap<String, Option<File>> =
            started.filter_map(|file| Some((file.elf()?.soname.clone()?, Some(file)))).collect();
        let (mut left, mut loads) = (VecDeque::from([(first.path.clone(), first.clone(), Vec::new())]), Vec::new());
        while let Some((opened_as, user, inherited)) = left.pop_front() {
            let (Some(elf), origin) = (user.elf(), path::folder(&opened_as)) else { continue };
            let search = SearchPath::of(elf, origin, inherited, &self.library_path);
            for soname in &elf.needed {
                let found = match loaded.get(soname) {
                    Some(None) => continue,
                    Some(found) => found.clone(),
                    None => {
                        let found = self.find(soname, origin, &search.folders);
                        left.extend(found.clone().map(|(path, file)| (path, file, search.rpath.clone())));
                        loaded.entry(soname.clone()).or_insert(found.map(|(_, file)| file)).clone()
                    }
                };
                loads.push(Load { user: user.clone(), soname: soname.clone(), found });
            }
        }
        loads
    }

    /// Also returns the path by which it is opened.
    fn find(&self, soname: &str, origin: &str, folders: &[String]) -> Option<(String, File)> {
        let open = |path: String| self.library_at(&path).map(|file| (path, file));
        if soname.contains('/') {
            return absolute(soname, origin).and_then(open);
        }
        let inside = |folder: &str| format!("{folder}/{soname}");
        let of_system = || {
            let cached = ld_cache::paths(&self.ld_cache, soname).map(String::from);
            cached.chain(self.built_in.iter().copied().map(inside)).find_map(open)
        };
        let by_search_path = folders.iter().map(|folder| inside(folder)).find_map(open);
        by_search_path.or_else(|| self.of_system.borrow_mut().entry(soname.into()).or_insert_with(of_system).clone())
    }

    fn library_at(&self, path: &str) -> Option<File> {
        let mut tried = self.tried.borrow_mut();
        tried.entry(path.into()).or_insert_with(|| self.files.file(path).filter(File::may_load)).clone()
    }
}
