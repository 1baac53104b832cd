//! The loop of writing a recipe: building a part, and looking inside a build.

mod explaining;
mod failing;
mod flags;
mod selecting;
mod support;
