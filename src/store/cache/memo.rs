//! Small values that are slow to compute, each kept under the digest of all that it follows from.

use std::io::{BufWriter, IntoInnerError, Write};
use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::folder::Cache;
use crate::model::{Digest, Hashing, Result};
use crate::sys::atomic;

pub struct Memo(PathBuf);

impl Memo {
    /// No release takes another's values.
    pub fn of(cache: &Cache, subject: &impl Serialize) -> Self {
        Self(cache.path(format!("memos/{}", Digest::of_value(&(subject, env!("CARGO_PKG_VERSION"))))))
    }

    /// `None` if it is missing or damaged.
    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        let bytes = fs_err::read(&self.0).ok()?;
        let (json, digest) = bytes.split_last_chunk::<32>()?;
        Cache::mark_used(&self.0);
        (Digest::of(json).0 == *digest).then(|| serde_json::from_slice(json).ok())?
    }

    pub fn write(&self, value: &impl Serialize) -> Result<()> {
        let mut file = Hashing::new(atomic::temporary_in(atomic::parent(&self.0))?);
        let mut json = BufWriter::with_capacity(1 << 16, &mut file);
        serde_json::to_writer(&mut json, value)?;
        json.into_inner().map_err(IntoInnerError::into_error)?;
        let digest = file.digest();
        file.write_all(&digest.0)?;
        atomic::persist(file.inner, &self.0)
    }
}
