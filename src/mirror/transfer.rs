//! Copies the files that a storage lacks. Each content is fetched once, and checked.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::inspect;
use crate::model::{Checksum, Context, Error, Hashing, Progress, Result};
use crate::sign::Keyring;
use crate::store::{FileRef, PARTIAL_DOWNLOADS, Storage, Upload, WritableStorage};
use crate::sys::atomic;
use crate::sys::parallel::map_concurrently;

/// Files are put in place in batches of this many, so that a run that is stopped keeps them.
const BATCH: usize = 256;

/// `--json` prints these field names.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Transferred {
    pub copied_files: usize,
    pub copied_bytes: u64,
}

impl Transferred {
    /// Counts a file of this size, if there is one.
    pub fn count(&mut self, size: Option<u64>) {
        self.copied_files += usize::from(size.is_some());
        self.copied_bytes = self.copied_bytes.saturating_add(size.unwrap_or(0));
    }
}

pub struct Transfer<'a> {
    from: &'a dyn Storage,
    to: &'a dyn WritableStorage,
    /// The folder of partial downloads, which the next run resumes.
    partials: PathBuf,
    progress: &'a dyn Progress,
    dry_run: bool,
    pub(super) present: BTreeMap<String, u64>,
    known: HashMap<String, Checksum>,
    sources: HashMap<Checksum, Upload>,
    /// Other bytes for a path that the old index still lists. They go in last.
    replacements: Vec<(String, Upload)>,
    moved: Transferred,
    /// If given, each file that is fetched is an rpm that one of these signed.
    pub(super) rpm_signers: Option<Keyring>,
}

impl<'a> Transfer<'a> {
    pub fn new(from: &'a dyn Storage, to: &'a dyn WritableStorage, progress: &'a dyn Progress) -> Self {
        Self {
            from,
            to,
            partials: to.local_path(PARTIAL_DOWNLOADS).unwrap_or_else(|| to.scratch().join("partial")),
            progress,
            dry_run: false,
            present: BTreeMap::new(),
            known: HashMap::new(),
            sources: HashMap::new(),
            replacements: Vec::new(),
            moved: Transferred::default(),
            rpm_signers: None,
        }
    }

    /// Lists what the destination has. `files` were checked when they were copied, and are not read again.
    pub(super) fn list_destination(&mut self, files: &[FileRef], dry_run: bool) -> Result<()> {
        (self.present, self.dry_run) = (self.to.list("")?.into_iter().collect(), dry_run);
        self.known = files.iter().map(|file| (file.path.clone(), file.checksum.clone())).collect();
        Ok(())
    }

    /// A checked file that need not be fetched again.
    pub(super) fn add_fetched(&mut self, checksum: &Checksum, local: &Path) {
        self.sources.insert(checksum.clone(), Upload::Scratch(local.into()));
    }

    fn is_there(&self, file: &FileRef) -> bool {
        let has_size = self.present.get(&file.path).is_some_and(|size| file.size.is_none_or(|wanted| wanted == *size));
        // What an interrupted run left is read once, since an ETag need not be a checksum.
        has_size
            && self
                .known
                .get(&file.path)
                .map_or_else(|| file.check(self.to).is_ok(), |checksum| *checksum == file.checksum)
    }

    pub(super) fn copy_missing(&mut self, files: &[FileRef]) -> Result<()> {
        let mut missing = BTreeMap::<&Checksum, Vec<&FileRef>>::new();
        for (file, is_there) in files.iter().zip(map_concurrently(files, |file| self.is_there(file))) {
            match is_there {
                true => drop(self.sources.insert(file.checksum.clone(), Upload::Published(file.path.clone()))),
                false => missing.entry(&file.checksum).or_default().push(file),
            }
        }
        let missing: Vec<Vec<&FileRef>> = missing.into_values().collect();
        let to_fetch = missing.iter().map(|copies| copies[0]).filter(|file| !self.sources.contains_key(&file.checksum));
        let count = to_fetch.inspect(|file| self.moved.count(Some(file.size.unwrap_or(0)))).count();
        if self.dry_run {
            return Ok(());
        }
        self.progress.phase("copy", count);
        for batch in missing.chunks(BATCH) {
            let source = |copies: &Vec<&FileRef>| {
                self.sources
                    .get(&copies[0].checksum)
                    .cloned()
                    .map_or_else(|| self.fetch(copies[0]).map(Upload::Scratch), Ok)
            };
            let (mut new, mut failure) = (Vec::new(), None::<Error>);
            for (copies, source) in batch.iter().zip(map_concurrently(batch, source)) {
                let Ok(source) = source.map_err(|error| failure = Some(error)) else { continue };
                for file in copies {
                    let is_listed = self.present.contains_key(&file.path)
                        && self.known.get(&file.path).is_none_or(|old| *old != file.checksum);
                    if is_listed { &mut self.replacements } else { &mut new }.push((file.path.clone(), source.clone()));
                }
            }
            self.to.put(&new)?;
            self.discard(&new)?;
            failure.map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    /// A checked local file that nobody changes.
    pub fn fetch(&self, file: &FileRef) -> Result<PathBuf> {
        let local = match self.from.local_path(&file.path).filter(|_| self.to.local_path("").is_none()) {
            Some(original) => file.check(self.from).map(|()| original),
            None => {
                let partial = self.partials.join(file.checksum.to_string());
                file.fetch(self.from, &partial).map(|()| partial)
            }
        };
        self.progress.tick();
        let (local, name) = (local?, || self.from.name_of(&file.path));
        let size = fs_err::metadata(&local)?.len();
        if let Some(listed) = file.size.filter(|listed| *listed != size) {
            return Err(Error::damage(format!("{} has {size} bytes, and its index says {listed}", name()))
                .help("clients refuse it too; tell the repository's owner"));
        }
        self.rpm_signers.iter().try_for_each(|keys| check_signed(&local, keys)).context(name)?;
        Ok(local)
    }

    fn discard(&self, placed: &[(String, Upload)]) -> Result<()> {
        for (_, source) in
            placed.iter().filter(|(_, source)| self.replacements.iter().all(|(_, needed)| needed != source))
        {
            if let Upload::Scratch(local) = source
                && local.starts_with(&self.partials)
            {
                atomic::if_present(fs_err::remove_file(local))?;
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Transferred> {
        if !self.dry_run {
            self.to.put(&self.replacements)?;
            atomic::remove_tree(&self.partials)?;
        }
        Ok(self.moved)
    }
}

/// rpm takes a signature that was good when it was made.
fn check_signed(local: &Path, keys: &Keyring) -> Result<()> {
    let mut input = BufReader::with_capacity(1 << 17, fs_err::File::open(local)?);
    let rpm = inspect::rpm::read(&mut input)?;
    if !keys.once_verified(&rpm.header, &rpm.signatures()) {
        let help = "give the key that signs the rpms with `--trust`, or leave `--trust` out to check checksums alone";
        keys.verify_packets(&rpm.header, &rpm.signatures()).map_err(|error| error.help(help))?;
    }
    let mut payload = Hashing::new(input);
    io::copy(&mut payload, &mut io::sink())?;
    rpm.check_digests(&payload)
}
