//! The `haarscan` command.

mod cli;
mod commands;
mod console;
mod exit;
mod input;
mod output;
mod records;
mod resume;
mod run;
mod signals;

fn main() {
    let status = commands::run();
    signals::exit_if_interrupted();
    status.exit()
}
