//! The prefix as tarballs and wheels hold it: in one piece, and working wherever it is unpacked.

mod cmake;
mod mentions;
mod prefix;
mod python;
mod relocated;
mod runpath;
mod shell;
mod text;

pub use relocated::Relocated;
pub use shell::shell_of;
