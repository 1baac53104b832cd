//! Debug packages and debuginfod, judged by gdb.

mod building;
mod installing;
mod publishing;
mod serving;
pub mod support;
