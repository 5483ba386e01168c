//! The `haarscan` command.

mod cli;
mod commands;
mod console;
mod digest;
mod exit;
mod input;
mod output;
mod paths;
mod records;
mod resume;
mod review;
mod run;

use std::io::{self, Write};

use anyhow::{Context, Result};

use cli::Command;
use console::Progress;
use exit::{Status, WriteFailed};

fn main() {
    let progress = Progress::install();
    let status =
        cli::parse().and_then(|command| execute(command, progress)).unwrap_or_else(|error| {
            console::report_error(&error);
            if error.is::<WriteFailed>() { Status::Incomplete } else { Status::Refused }
        });
    exit::exit_if_interrupted();
    status.exit()
}

fn execute(command: Command, progress: Progress) -> Result<Status> {
    let (text, status) = match command {
        Command::Run(job) => return run::run(*job, progress),
        Command::Review(review) => return review.run(progress),
        Command::Train(train) => (train.run(&progress)?, Status::Success),
        Command::Evaluate(evaluate) => (evaluate.run(&progress)?, Status::Success),
        Command::Bench(bench) => bench.run()?,
        Command::Convert { input, output, force } => {
            return commands::convert(&input, &output, force).and(Ok(Status::Success));
        }
        Command::Info(model) => (commands::info(model.as_deref())?, Status::Success),
        Command::Devices => (commands::devices(), Status::Success),
        Command::Print(text) => (text, Status::Success),
    };
    let written = io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush());
    console::ignore_closed_pipe(written).context(WriteFailed("standard output".to_owned()))?;
    Ok(status)
}
