//! Finds ccache and flock on this machine. In a root they run with this machine's loader and libraries, so the root
//! needs neither, and may have any glibc.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::model::{Error, Progress, Result, path};
use crate::sys::process;

/// Where a root gets these programs and the store.
pub const MOUNT_POINT: &str = "/rockpkg-ccache";
/// The first with namespaces.
const OLDEST_VERSION: [u32; 2] = [4, 4];

/// Looks for the programs when the first build needs them.
#[derive(Default)]
pub struct Ccache(OnceLock<Option<Programs>>);

pub struct Programs {
    pub ccache: Program,
    pub flock: Option<Program>,
}

pub struct Program {
    name: &'static str,
    file: PathBuf,
    /// `None` if it is linked statically.
    loader: Option<PathBuf>,
    /// Each with its soname.
    libraries: Vec<(String, PathBuf)>,
}

impl Ccache {
    pub(super) fn programs(&self, progress: &dyn Progress) -> Option<&Programs> {
        let find = || {
            let ccache = process::find("ccache")?;
            let checked = check_version(&ccache).and_then(|()| Program::at("ccache", ccache));
            let ccache = checked.inspect_err(|error| progress.warn(&format!("ccache is not used: {error}"))).ok()?;
            Some(Programs { ccache, flock: process::find("flock").and_then(|file| Program::at("flock", file).ok()) })
        };
        self.0.get_or_init(find).as_ref()
    }
}

fn check_version(ccache: &Path) -> Result<()> {
    let printed = process::output(process::command_with_empty_env(ccache).arg("--version"), &[])?;
    let printed = String::from_utf8_lossy(&printed);
    let version = printed.split_whitespace().nth(2).unwrap_or_default();
    let numbers: Vec<u32> = version.split('.').map_while(|number| number.parse().ok()).collect();
    match numbers[..] >= OLDEST_VERSION[..] {
        true => Ok(()),
        false => Err(Error::job(format!("it is version `{version:.20}`, and 4.4 or later is needed"))),
    }
}

impl Program {
    fn at(name: &'static str, file: PathBuf) -> Result<Self> {
        let mut command = process::command_with_empty_env(&file);
        let listed = process::output(command.env("LD_TRACE_LOADED_OBJECTS", "1").arg("--version"), &[])?;
        let mut program = Self { name, file, loader: None, libraries: Vec::new() };
        for line in String::from_utf8_lossy(&listed).lines().filter_map(|line| Some(line.trim().rsplit_once(" (0x")?.0))
        {
            match line.split_once(" => ") {
                Some((soname, file)) if !soname.starts_with('/') => {
                    program.libraries.push((soname.into(), file.into()))
                }
                Some((loader, _)) => program.loader = Some(loader.into()),
                None if line.starts_with('/') => program.loader = Some(line.into()),
                None => {}
            }
        }
        Ok(program)
    }

    fn in_root(&self, name: &str) -> String {
        format!("{MOUNT_POINT}/{}/{}", self.name, path::name(name))
    }

    /// The words that start it.
    pub fn command(&self, is_host: bool) -> Vec<String> {
        match (is_host, &self.loader) {
            (true, _) => vec![self.file.display().to_string()],
            (false, None) => vec![self.in_root(self.name)],
            (false, Some(_)) => {
                vec![self.in_root("loader"), "--library-path".into(), self.in_root(""), self.in_root(self.name)]
            }
        }
    }

    /// The arguments for bubblewrap that bring it into a root.
    pub fn mounts(&self) -> impl Iterator<Item = OsString> {
        let libraries = self.libraries.iter().map(|(soname, file)| (soname.as_str(), file));
        let files =
            libraries.chain(self.loader.iter().map(|loader| ("loader", loader))).chain([(self.name, &self.file)]);
        files.flat_map(|(name, file)| ["--ro-bind".into(), file.into(), self.in_root(name).into()])
    }
}
