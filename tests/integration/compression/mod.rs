//! Packages are spliced from cached chunks, and a wrong splice unpacks into wrong bytes without an
//! error. So the real dpkg, rpm and tar unpack them here, and every file is compared with its source.

mod cache;
mod payload;
mod splicing;
