//! Recipes' tests: what they see, when they run, and what a failure keeps from being published.

mod gpu;
mod mistakes;
mod results;
mod support;
mod surroundings;
