//! Images as part of a channel. skopeo is the judge, through `rockpkg serve`.

mod buckets;
mod damage;
mod editing;
mod interruptions;
mod mirrors;
pub mod support;
