//! Opens an apt suite: its release files, and the indexes that a section selects.

mod date;
mod open;
mod release_file;
