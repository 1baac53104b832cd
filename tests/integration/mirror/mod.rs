//! `mirror` and `serve`, judged by the real clients, and by aptly, reprepro, createrepo_c and nginx.

mod accepting;
mod additional;
mod damage;
mod downloads;
mod exact;
mod foreign;
mod foreign_repo;
mod interruptions;
mod nginx;
mod parts;
mod reaching;
mod serving;
mod subsets;
pub mod support;
