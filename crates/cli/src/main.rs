//! The `zerogap` command.

fn main() {}
