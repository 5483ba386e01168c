//! The `haarscan` command.

mod batch;
mod cli;
mod input;
mod output;

fn main() {
    cli::run().exit()
}
