//! Pins: resolving layers to exact packages and images, and comparing them with the lock file.

mod cached;
mod changes;
mod resolve;

pub use changes::{PinChange, describe_roots, pin_changes, refuse_if_locked, roots_to_update, stale_roots};
pub use resolve::{Unpinned, pin_all_roots, pin_root, unpinned_roots};
