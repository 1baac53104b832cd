//! Snapshots of what must stay the same from one release to the next: cache keys, package bytes and fingerprints,
//! stored files and `--json` answers. A new key may be added to a snapshot. Any other change breaks users.

mod answers;
mod outline;
mod packages;
mod stored;
mod support;
mod task_keys;
