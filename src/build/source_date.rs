//! The fixed time that builds see. A result serves every later version too, so it cannot hold a version's date.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub const SOURCE_DATE_EPOCH: u64 = 1_577_836_800;

pub fn source_time() -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(SOURCE_DATE_EPOCH)
}
