//! The `haarscan` command.

mod args;
mod atomic_file;
#[path = "../../batch/mod.rs"]
mod batch;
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
