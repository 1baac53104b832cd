//! The examples that need no GPU compiler, from their real sources.

mod site_stack;
