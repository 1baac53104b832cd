//! The workspaces that `rockpkg init` writes, which are embedded in the binary.

use std::path::{Path, PathBuf};

use include_dir::{Dir, DirEntry, include_dir};

use crate::model::{Error, Result};
use crate::sys::atomic;

static STARTER: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/recipes/starter");
static EMPTY: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/templates/workspace");
static THEROCK_RECIPES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/examples/therock-artifacts/recipes");
static PORTABLE_RECIPES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/examples/rocm-portable/recipes");
static PORTABLE_ROOT: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/examples/rocm-portable/root");

/// A path in a new workspace, and its content.
type File = (PathBuf, &'static [u8]);

/// Embeds named files only, since the top folder of an example may also hold a cache and a key.
macro_rules! files {
    ($folder:literal: $($name:literal),+) => {
        vec![$((PathBuf::from($name), &include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/", $folder, "/", $name))[..])),+]
    };
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Template {
    /// Small code of rockpkg's own, which builds in seconds
    Starter,
    /// rocALUTION and profilers, built for every distro from conda-forge, Debian and PyPI
    Portable,
    /// AMD's 7.14 sources; these recipes have not been built yet
    Rocm,
    /// Packages the artifacts of a finished TheRock build
    Therock,
    /// A small matrix, and no recipe
    Empty,
}

impl Template {
    /// Returns the names of its files. If one of them exists with other content, nothing is written.
    pub fn write(self, folder: &Path) -> Result<Vec<PathBuf>> {
        let mut files = self.files();
        files.sort();
        let is_taken = |name: &Path| folder.join(name).symlink_metadata().is_ok();
        for (name, bytes) in files.iter().filter(|(name, _)| is_taken(name)) {
            let path = folder.join(name);
            if atomic::if_present(fs_err::read(&path))?.is_none_or(|found| found != *bytes) {
                return Err(Error::input(format!("{} is already there, with other content", path.display()))
                    .help("name a new folder: `rockpkg init DIR`; nothing was written"));
            }
        }
        if !is_taken(Path::new(".gitignore")) {
            files.push((".gitignore".into(), b"/.rockpkg/\n/repo-out/\n"));
        }
        let mut missing = files.iter().filter(|(name, _)| !is_taken(name));
        missing.try_for_each(|(name, bytes)| atomic::write(&folder.join(name), bytes))?;
        Ok(files.into_iter().map(|(name, _)| name).collect())
    }

    fn files(self) -> Vec<File> {
        match self {
            Self::Starter => [files!(".": "arch-matrix.toml"), below("recipes/starter", &STARTER)].concat(),
            Self::Portable => {
                let top = files!("examples/rocm-portable": "README.md", "arch-matrix.toml", "rockpkg.lock", "cg.cpp");
                [top, below("recipes", &PORTABLE_RECIPES), below("root", &PORTABLE_ROOT)].concat()
            }
            Self::Rocm => files!(
                "recipes/rocm": "README.md", "arch-matrix.toml", "composable-kernel.toml", "core-sdk.toml", "hiptensor.toml",
                "hpc-sdk.toml", "hpc.toml", "profiler.toml", "rocalution.toml", "rocprofiler-compute.toml",
                "rocprofiler-systems.toml"
            ),
            Self::Therock => [
                files!("examples/therock-artifacts": "README.md", "arch-matrix.toml"),
                below("recipes", &THEROCK_RECIPES),
            ]
            .concat(),
            Self::Empty => below("", &EMPTY),
        }
    }
}

fn below(folder: &str, embedded: &'static Dir<'static>) -> Vec<File> {
    let (mut files, mut left) = (Vec::new(), embedded.entries().iter().collect::<Vec<&DirEntry<'static>>>());
    while let Some(entry) = left.pop() {
        left.extend(entry.children());
        files.extend(entry.as_file().map(|file| (Path::new(folder).join(file.path()), file.contents())));
    }
    files
}
