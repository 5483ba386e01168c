//! The `haarscan` command.

mod batch;
mod cli;
mod input;
mod output;

fn main() -> std::process::ExitCode {
    cli::run().into()
}
