//! What `mirror` takes of another tool's repository. The real clients judge each variant, and then its copy.

mod apt;
mod changes;
mod rpm_md;
mod unsigned;
mod variants;
