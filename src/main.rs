//! The `haarscan` command.

fn main() {}
