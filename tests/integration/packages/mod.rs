//! Faults that packaging tools are known for, judged by the real dpkg, rpm and their front ends.

mod dependencies;
mod files;
mod foreign;
mod huge;
mod metadata;
mod text;
mod upgrades;
