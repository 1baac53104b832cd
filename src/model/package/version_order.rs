//! The orders in which dpkg and rpm sort versions.

use std::cmp::Ordering;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VersionOrder {
    Dpkg,
    Rpm,
}

impl VersionOrder {
    /// Both versions are in full: `[epoch:]version[-release]`.
    pub fn compare(self, left: &str, right: &str) -> Ordering {
        match self {
            Self::Dpkg => dpkg(left, right),
            Self::Rpm => rpm_version::rpm_evr_compare(left, right),
        }
    }
}

fn dpkg(left: &str, right: &str) -> Ordering {
    let mut orders = parts(left).into_iter().zip(parts(right)).map(|(a, b)| compare_part(a.as_bytes(), b.as_bytes()));
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

/// Epoch, upstream version and revision.
fn parts(version: &str) -> [&str; 3] {
    let (epoch, rest) = version.split_once(':').unwrap_or(("", version));
    let (upstream, revision) = rest.rsplit_once('-').unwrap_or((rest, ""));
    [epoch, upstream, revision]
}

/// Compares the alternating runs of text and digits, pair by pair.
fn compare_part<'a>(mut left: &'a [u8], mut right: &'a [u8]) -> Ordering {
    while !left.is_empty() || !right.is_empty() {
        let (a, b) = (take(&mut left, |c| !c.is_ascii_digit()), take(&mut right, |c| !c.is_ascii_digit()));
        let mut orders = (0..a.len().max(b.len())).map(|at| weight(a.get(at)).cmp(&weight(b.get(at))));
        if let Some(order) = orders.find(|order| order.is_ne()) {
            return order;
        }
        let [a, b] = [&mut left, &mut right].map(|rest| {
            take(rest, |c| c == b'0');
            take(rest, |c| c.is_ascii_digit())
        });
        if a != b {
            return (a.len(), a).cmp(&(b.len(), b));
        }
    }
    Ordering::Equal
}

fn take<'a>(rest: &mut &'a [u8], wanted: impl Fn(u8) -> bool) -> &'a [u8] {
    let (taken, left) = rest.split_at(rest.iter().position(|&c| !wanted(c)).unwrap_or(rest.len()));
    *rest = left;
    taken
}

/// A tilde sorts before the end of the text, and letters before other signs.
fn weight(c: Option<&u8>) -> i32 {
    match c {
        Some(b'~') => -1,
        None => 0,
        Some(letter) if letter.is_ascii_alphabetic() => i32::from(*letter),
        Some(other) => i32::from(*other) + 256,
    }
}
