//! Locks between processes. The kernel frees them when their holder dies.

use std::fs::TryLockError;
use std::path::Path;

use super::atomic;
use crate::model::{Context, Result};

#[derive(Debug)]
pub struct Lock(#[expect(dead_code, reason = "closing the file frees the lock")] std::fs::File);

impl Lock {
    /// Waits for the lock, calling `on_wait` first if another process has it.
    pub fn exclusive(path: &Path, on_wait: impl FnOnce()) -> Result<Self> {
        if let Some(lock) = Self::if_free(path)? {
            return Ok(lock);
        }
        on_wait();
        let file = open(path)?;
        file.lock().context(|| format!("cannot lock {}", path.display()))?;
        Ok(Self(file))
    }

    pub fn if_free(path: &Path) -> Result<Option<Self>> {
        let file = open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).context(|| format!("cannot lock {}", path.display())),
        }
    }

    pub fn shared(path: &Path) -> Result<Self> {
        let file = open(path)?;
        file.lock_shared().context(|| format!("cannot lock {}", path.display()))?;
        Ok(Self(file))
    }
}

fn open(path: &Path) -> Result<std::fs::File> {
    fs_err::create_dir_all(atomic::parent(path))?;
    Ok(fs_err::OpenOptions::new().read(true).append(true).create(true).open(path)?.into_parts().0)
}
