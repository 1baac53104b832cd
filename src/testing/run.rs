//! Runs one test in a work folder. That holds `test.sh`, the folders `test`, `home` and `tmp`, and the packages' files
//! in `installed`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::inputs::TestInputs;
use crate::build::{Overlay, Roots, Sandbox, WORK_FOLDER, WorkFolder, Worker, relocated_into, write_files};
use crate::model::{FileList, Result, Target};
use crate::store::cache::Cache;
use crate::sys::atomic;
use crate::workspace::Root;

/// Marks the processes of a test that runs with no sandbox.
pub const MARK_VARIABLE: &str = "ROCKPKG_TEST";

pub struct EnteredRoot {
    pub top: PathBuf,
    /// False on a host where bubblewrap does not work. The prefix then stays in the work folder.
    pub is_sandboxed: bool,
}

impl EnteredRoot {
    pub fn new(roots: Roots<'_>, root: &Root) -> Result<Self> {
        let top = roots.ready(root)?;
        Sandbox(&top).try_shell().map_err(|error| error.at(&root.span))?;
        let is_sandboxed = !Sandbox(&top).is_host() || Sandbox::try_bubblewrap().is_ok();
        if !is_sandboxed {
            roots.progress.note("without bubblewrap, tests find their files in a temporary $PREFIX");
        }
        Ok(Self { top, is_sandboxed })
    }
}

/// A test whose packages are built and whose root is made.
pub struct ReadyTest<'a> {
    pub inputs: &'a TestInputs<'a>,
    pub root: &'a EnteredRoot,
    pub gpu_devices: &'a [PathBuf],
    pub jobs: usize,
    /// The value of `MARK_VARIABLE`.
    pub mark: String,
}

impl ReadyTest<'_> {
    /// A work folder with the test's own files, in place of any that it left before.
    pub fn new_folder(&self, roots: Roots<'_>, worker: Option<Worker<'_>>) -> Result<WorkFolder> {
        let (prepared, Roots { cache, progress, .. }) = (self.inputs.prepared, roots);
        let (id, stem) = (&prepared.planned.id, prepared.planned.folder_stem());
        WorkFolder::discard_all(cache, id)?;
        let work = WorkFolder::claim_named(cache, &stem, id, worker, !self.root.is_sandboxed, progress)?;
        fs_err::write(work.path.join("test.sh"), format!("{}\n", prepared.planned.test.run))?;
        write_files(&prepared.own_files, &FileList::default(), &work.path.join("test"), None, cache)?;
        ["home", "tmp"].iter().try_for_each(|name| fs_err::create_dir(work.path.join(name)))?;
        Ok(work)
    }

    /// Writes the packages' files afresh. Returns the arguments with which bubblewrap shows them.
    pub fn install(&self, work: &Path, cache: &Cache) -> Result<Vec<OsString>> {
        let (TestInputs { installed, prefix, .. }, folder) = (self.inputs, work.join("installed"));
        atomic::remove_tree(&folder)?;
        let overlay = Overlay { root: &self.root.top, folder: &folder, prefix, shares_prefix: installed.shares_prefix };
        let files = match self.root.is_sandboxed {
            true => overlay.placed(&installed.files, &installed.system_files)?,
            false => relocated_into(&installed.files, prefix, &folder.to_string_lossy(), cache)?,
        };
        write_files(&files, &FileList::default(), &folder, None, cache)?;
        let mounts = if self.root.is_sandboxed { overlay.mounts()? } else { Vec::new() };
        // Folders come after what is in them. A setuid or setgid file would lend our own rights to other users.
        for entry in files.iter().rev().filter(|entry| entry.link_target().is_none()) {
            let mode = if entry.is_folder() { entry.mode } else { entry.mode & !0o6000 };
            fs_err::set_permissions(folder.join(entry.path.as_str()), Permissions::from_mode(mode))?;
        }
        Ok(mounts)
    }

    /// The work folder as the test sees it.
    pub fn work_path<'w>(&self, work: &'w Path) -> &'w Path {
        if self.root.is_sandboxed { Path::new(WORK_FOLDER) } else { work }
    }

    /// Starts a program in the test's folder, with its environment. `mounts` come from `install`.
    pub fn command(&self, program: &Path, work: &Path, mounts: &[OsString]) -> Result<Command> {
        let (sandbox, environment) = (Sandbox(&self.root.top), self.environment(work));
        if !self.root.is_sandboxed {
            let mut command = sandbox.command(program, work, &environment)?;
            command.current_dir(work.join("test"));
            return Ok(command);
        }
        let mut arguments = mounts.to_vec();
        if !self.gpu_devices.is_empty() {
            // The runtime reads the topology there.
            arguments.extend(["--ro-bind", "/sys", "/sys"].map(OsString::from));
        }
        for device in self.gpu_devices {
            arguments.extend(["--dev-bind".into(), device.into(), device.into()]);
        }
        arguments.extend(["--chdir".into(), self.work_path(work).join("test").into()]);
        sandbox.command_with_mounts(program, work, &environment, &arguments)
    }

    fn environment(&self, work: &Path) -> BTreeMap<String, String> {
        let seen = self.work_path(work).display();
        let prefix = if self.root.is_sandboxed { self.inputs.prefix.into() } else { format!("{seen}/installed") };
        let mut environment = Sandbox(&self.root.top).environment();
        let fixed = [
            ("HOME", format!("{seen}/home")),
            ("TMPDIR", format!("{seen}/tmp")),
            ("LC_ALL", "C.UTF-8".into()),
            ("TZ", "UTC".into()),
            ("PREFIX", prefix.clone()),
            ("JOBS", self.jobs.to_string()),
            ("GFX", self.inputs.prepared.planned.target.map_or("", Target::name).into()),
        ];
        environment.extend(fixed.map(|(name, value)| (name.into(), value)));
        if !self.root.is_sandboxed {
            // A module that the user has loaded would lend the test an installed release's programs.
            if let Some(path) = environment.get_mut("PATH").filter(|_| !self.inputs.installed.shares_prefix) {
                let others = path.split(':').filter(|folder| !Path::new(folder).starts_with(self.inputs.prefix));
                *path = others.collect::<Vec<_>>().join(":");
            }
            environment.insert("GIT_CEILING_DIRECTORIES".into(), atomic::parent(work).display().to_string());
            environment.insert(MARK_VARIABLE.into(), self.mark.clone());
        }
        self.inputs.installed.environment.apply(&prefix, &mut environment);
        environment
    }
}
