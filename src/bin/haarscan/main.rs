//! The `haarscan` command.

mod args;
mod atomic_file;
mod commands;
mod console;
mod exit;
mod exports;
mod input;
mod records;
mod resume;

fn main() {
    commands::run().exit()
}
