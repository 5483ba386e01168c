//! The `haarscan` command.

mod args;
mod commands;
mod console;
mod exit;
mod exports;
mod files;
mod input;
mod records;
mod resume;
mod signals;

fn main() {
    let status = commands::run();
    signals::exit_if_interrupted();
    status.exit()
}
