//! Mends a repository: its state from what is signed, and its files from sound copies.

mod copies;
mod heads;
mod settings;

pub use copies::{Lost, Mender};
pub use settings::restore_settings;

use super::Publisher;
use crate::model::{Result, unless_damaged};

impl Publisher<'_> {
    /// Writes and signs again the indexes and entry points of every area. Returns those that needed it.
    pub fn restore_all(&self) -> Result<Vec<String>> {
        let mut restored = Vec::new();
        for (area, head) in self.repository.sound_heads(self.repository.areas())?.0 {
            // What cannot be mended is named by the checks that follow.
            restored.extend(unless_damaged(self.restore(&area, &head, |_| true))?.into_iter().flatten());
        }
        Ok(restored)
    }
}
