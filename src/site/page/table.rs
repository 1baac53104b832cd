//! A list that holds each value once, so that distros, channels and named snapshots share what they have in common.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Index;
use std::rc::Rc;

use serde::Serialize;

#[derive(Serialize)]
#[serde(transparent)]
pub struct Table<T> {
    values: Vec<Rc<T>>,
    #[serde(skip)]
    positions: HashMap<Rc<T>, usize>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { values: Vec::new(), positions: HashMap::new() }
    }
}

impl<T: Eq + Hash> Table<T> {
    pub fn count(&self) -> usize {
        self.values.len()
    }

    /// Returns the value's position.
    pub fn add(&mut self, value: T) -> usize {
        *self.positions.entry(Rc::new(value)).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() - 1
        })
    }
}

impl<T> Index<usize> for Table<T> {
    type Output = T;

    fn index(&self, position: usize) -> &T {
        &self.values[position]
    }
}

/// The first position and the length of each run of consecutive positions.
pub fn runs(mut positions: Vec<usize>) -> Vec<(usize, usize)> {
    positions.sort_unstable();
    positions.chunk_by(|a, b| a + 1 == *b).map(|run| (run[0], run.len())).collect()
}
