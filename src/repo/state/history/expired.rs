//! The snapshots of a channel that have expired. Each keeps its own object, so the history stays one chain, but the
//! objects that list its packages may be gone.

use serde::{Deserialize, Serialize};

/// Sorted ranges of ids, each with its first and last. Repositories store this shape.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Expired(Vec<(u64, u64)>);

impl Expired {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, id: u64) -> bool {
        self.0.get(self.0.partition_point(|(_, last)| *last < id)).is_some_and(|(first, _)| *first <= id)
    }

    /// Whether this snapshot and all before it have expired.
    pub fn contains_all_up_to(&self, id: u64) -> bool {
        self.0.first().is_some_and(|&(first, last)| first <= 1 && id <= last)
    }

    pub fn add(&mut self, ids: impl IntoIterator<Item = u64>) {
        self.0.extend(ids.into_iter().map(|id| (id, id)));
        self.0.sort_unstable();
        self.0.dedup_by(|(first, last), (_, end)| {
            let joins = *first <= end.saturating_add(1);
            if joins {
                *end = (*last).max(*end);
            }
            joins
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbouring_ids_become_one_range() {
        let mut expired = Expired::default();
        expired.add([7, 3, 2, 5]);
        assert_eq!(Vec::from_iter((1..9).filter(|&id| expired.contains(id))), [2, 3, 5, 7]);
        assert!(!expired.contains_all_up_to(3));
        expired.add([4, 1, 3]);
        assert_eq!(expired.0, [(1, 5), (7, 7)]);
        assert!(expired.contains_all_up_to(5) && !expired.contains_all_up_to(7));
    }
}
