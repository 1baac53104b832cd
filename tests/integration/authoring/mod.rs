//! The loop of writing a recipe: building a part, and looking inside a build.

mod selecting;
mod support;
