//! Mends a repository: its state from what is signed, and its files from sound copies.

mod copies;
mod heads;
mod settings;

pub use copies::{Lost, Restorer};
pub use settings::restore_settings;

use crate::model::{Result, unless_damaged};
use crate::repo::publish::Publisher;

impl Publisher<'_> {
    /// Writes and signs again the indexes and release files of every publication. Returns those that needed it.
    pub fn restore_all(&self) -> Result<Vec<String>> {
        let mut restored = Vec::new();
        for (publication, head) in self.repository.sound_heads(self.repository.publications())?.0 {
            // What cannot be mended is named by the checks that follow.
            restored.extend(unless_damaged(self.restore(&publication, &head, |_| true))?.into_iter().flatten());
        }
        Ok(restored)
    }
}
