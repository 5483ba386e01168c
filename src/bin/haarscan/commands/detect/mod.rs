//! `haarscan detect`.

mod report;
mod stored_settings;
mod work;

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::Arc;
use std::thread;

use anyhow::{Context, Result};
use haarscan::{Batch, Device, Findings, Photo, Results};
use indicatif::ProgressBar;

use super::{Status, WriteFailed, forgive_closed_pipe};
use crate::args::inputs::InputArgs;
use crate::args::outputs::{ExportArgs, OutputArgs};
use crate::args::search::{RESOURCES, SearchArgs, Setup};
use crate::args::values;
use crate::exit::stop_on_interrupt;
use crate::exports::{Claims, Exports};
use crate::input::{self, Origin};
use crate::records::{Printer, Record};
use crate::resume::{self, Done};
use report::{Report, shows_progress};
use stored_settings::stored_settings;
use work::Work;

/// With this many images ahead, it pays to open a GPU and specialise its kernels from the start.
const LONG_RUN_IMAGES: usize = 500;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    exports: ExportArgs,
    #[command(flatten)]
    search: SearchArgs,
    /// Where to search: auto, cpu, cuda or cuda:N
    ///
    /// The results are the same on all. auto starts on the CPU and moves to the first GPU if the
    /// run goes on long enough. cuda never falls back: it runs, or fails with the reason.
    #[arg(short, long, env = "HAARSCAN_DEVICE", default_value = "auto", help_heading = RESOURCES)]
    #[arg(value_parser = values::device)]
    device: Device,
}

pub fn run(args: &Args, bar: ProgressBar) -> Result<Status> {
    let read: Vec<_> = args.input.paths().chain(args.search.files()).collect();
    args.output.check(&read)?;
    let setup = args.search.load()?;
    // Never dropped: closing a GPU takes longer than leaving it to the end of the process.
    let detector = &*Box::leak(Box::new(setup.detector(args.device)?));
    let (work, exports) = args.find_work(&setup, &read)?;

    // Only now that nothing else can refuse to start may an earlier run's results be replaced.
    let (printer, done) = args.open_results(&setup)?;
    let total = work.count_pending(args.input.shard, &done);
    let mut batch = Batch::new(detector);
    batch.threads = setup.jobs.min(total.unwrap_or(usize::MAX));
    batch.decoding = setup.decoding;
    batch.decoding.picture = args.exports.wants_pictures();
    stop_on_interrupt(batch.stop.clone())?;

    let mut sources = work.pending(args.input.shard, done, batch.decoding);
    let ahead = if args.input.are_at_hand() { LONG_RUN_IMAGES } else { 0 };
    let first: Vec<_> = sources.by_ref().take(ahead).collect();
    if first.len() == LONG_RUN_IMAGES {
        thread::Builder::new().spawn(|| detector.warm_up()).context("cannot start threads")?;
    }
    let mut report = Report::new(printer, bar, total);
    // A record comes only once its image's pictures and labels are in place.
    let export = move |origin: &Origin, photo: &Photo, findings| match &exports {
        Some(exports) => exports.write(origin, photo, &findings).map(|()| findings),
        None => Ok(findings),
    };
    let written = match batch.search_then(first.into_iter().chain(sources), export) {
        Ok(results) => report_all(results, &mut report),
        Err(error) => {
            log::error!("cannot start threads: {error}");
            return Ok(Status::Incomplete);
        }
    };

    let status = match written {
        Ok(()) if batch.stop.is_requested() => Status::Interrupted,
        _ if report.has_failures() => Status::Incomplete,
        _ => Status::Success,
    };
    forgive_closed_pipe(written.and_then(|()| report.end()))
        .with_context(|| args.write_failed())?;
    Ok(status)
}

/// Flushes whenever the next result has to be waited for, so that a reader sees each without delay.
fn report_all(
    mut results: Results<Origin, Result<Findings, String>>,
    report: &mut Report,
) -> io::Result<()> {
    loop {
        if !results.is_ready() {
            report.flush()?;
        }
        let Some((origin, outcome)) = results.next() else { return Ok(()) };
        report.add(Record { origin, outcome: outcome.map_err(input::explain).flatten() })?;
    }
}

impl Args {
    /// `read` are the files named on the command line.
    fn find_work(&self, setup: &Setup, read: &[&Path]) -> Result<(Work, Option<Exports>)> {
        let names = self.exports.names(self.input.only())?;
        let entries = input::walk(self.input.entries()?, names.make_directories());
        // Collisions and the time left can be told only from the whole list.
        let has_exports = !names.places.is_empty();
        let has_countdown = shows_progress() && self.input.are_at_hand();
        if !has_exports && !has_countdown {
            return Ok((Work::Streamed(entries), None));
        }
        let list = Arc::new(entries.collect::<Vec<_>>());
        let exports = has_exports.then(|| Exports {
            claims: Claims::new(list.clone(), &names, read, self.output.file()),
            names,
            classes: setup.classes.clone(),
            blur_margin: self.exports.blur_margin,
            crop_margin: self.exports.crop_margin,
        });
        Ok((Work::Listed(list), exports))
    }

    fn open_results(&self, setup: &Setup) -> Result<(Printer, Done)> {
        let (out, done): (Box<dyn Write>, _) = match self.output.file() {
            None => (Box::new(io::stdout()), Done::new()),
            Some(path) if self.output.resume => {
                let stored = stored_settings(&self.search, &setup.settings, &self.exports)?;
                match resume::carry_on(path, stored) {
                    Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                        return Err(error).context(format!("cannot resume {}", path.display()));
                    }
                    opened => {
                        let (file, done) = opened.with_context(|| self.write_failed())?;
                        log::info!("{} images are done already", done.len());
                        (Box::new(file), done)
                    }
                }
            }
            Some(path) => {
                let file = resume::start_afresh(path).with_context(|| self.write_failed())?;
                (Box::new(file), Done::new())
            }
        };
        let terminal = self.output.file().is_none() && io::stdout().is_terminal();
        let printer = Printer::begin(out, terminal, self.output.style(), setup.classes.clone());
        Ok((printer.with_context(|| self.write_failed())?, done))
    }

    fn write_failed(&self) -> WriteFailed {
        let file = self.output.file().map(|path| path.display().to_string());
        WriteFailed(file.unwrap_or("standard output".to_owned()))
    }
}
