//! Running a job, whose inputs go through one ordered pipeline to become records, pictures and
//! labels.

mod destination;
mod job;
mod plan;
mod report;
mod search;
mod stream;
mod tasks;
mod work;

use std::sync::Arc;
use std::time::Duration;
use std::{io, mem};

use anyhow::{Context, Result, ensure};
use haarscan::Batch;

use crate::console::{Progress, ignore_closed_pipe};
use crate::exit::{self, Status};
use crate::input;
use crate::output::Outputs;
use crate::records::Printer;
use crate::resume::{self, Journal};
use destination::Destination;
pub use destination::Records;
pub use job::{Finder, Job};
use report::{Ending, Report};
use search::NO_THREADS;
pub use search::{Search, builtin_names, load_model, start_threads};
use stream::StreamCopy;
use tasks::IndexedEntry;
pub use tasks::choose_cuda_queues;
use work::Work;

/// Each write to a file of results renews its mark, which is costly, so records are buffered for
/// this long.
const FILE_FLUSH_INTERVAL: Duration = Duration::from_millis(20);

/// Runs the `job`. Every check that can refuse it comes before the file of results is emptied, so
/// that a refusal loses no earlier results.
pub fn run(job: Job, progress: Progress) -> Result<Status> {
    let read = job.files_read();
    job.records.check(&read)?;
    let settings = match job.records.resume {
        true => Some(job.stored_settings()?),
        false => job.records.file().and_then(|_| job.stored_settings().ok()),
    };
    let Job { mut inputs, finder, products, records } = job;
    let places = products.places.iter().map(|(_, place)| place).chain(&records.path);
    ensure!(
        places.filter(|&place| place == "-").count() < 2,
        "standard output can take only one output"
    );

    let mut batch = Batch::new(&finder.detector);
    batch.threads = finder.search.threads;
    batch.decoding.picture = products.places.iter().any(|(product, _)| product.is_picture());
    batch.decoding.all_frames = inputs.filter.all_frames;
    // Closing a GPU takes longer than leaving it to the end of the process.
    mem::forget(batch.detector.clone());

    let entries = inputs.entries()?;
    let outputs = Outputs::new(products, &mut inputs, &read)?;
    let entries = input::walk(entries, inputs.filter.clone());
    exit::watch_signals(batch.stop.clone()).context(NO_THREADS)?;
    let (done, search_lock, copy_lock) = Default::default();
    let mut work = Work { batch, inputs, finder, outputs, done, progress, search_lock, copy_lock };

    ensure!(
        !records.resume || StreamCopy::of(&work).is_none(),
        "the copy of a stream cannot be resumed or reviewed"
    );
    let add_context = |error| records.add_context(error);
    let mut destination =
        records.open(settings.as_ref(), work.outputs.overwrite).map_err(add_context)?;
    work.outputs.claims().protect_results(destination.identity());
    let mut journal = None;
    if let (Destination::File(file), Some(path)) = (&mut destination, &records.path)
        && let Some(settings) = settings.filter(|_| records.resume)
    {
        let resumed =
            resume::resume_from(path, file, settings, &work.outputs).map_err(add_context)?;
        (work.done, journal) = Some(resumed).unzip();
    }
    let work = Arc::new(work);
    let entries = match plan::entries(&work, entries) {
        Ok(entries) => entries,
        Err(refusal) => {
            log::error!("{refusal:#}");
            return Ok(Status::Incomplete);
        }
    };
    if let (Destination::File(file), Some(path), None) = (&mut destination, &records.path, &journal)
    {
        resume::start_afresh(path, file).map_err(add_context)?;
    }
    let status = record_all(&work, entries, destination, &records, journal);
    work.progress.bar.finish_and_clear();
    status.map_err(add_context)
}

/// Processes all the `entries`, and writes their records. Any error that it returns is about the
/// `destination`.
fn record_all(
    work: &Arc<Work>,
    entries: impl Iterator<Item = IndexedEntry> + Send + 'static,
    mut destination: Destination,
    records: &Records,
    journal: Option<Journal>,
) -> Result<Status> {
    let Work { batch, inputs, outputs, .. } = &**work;
    let has_failed = outputs.write_data_yaml().inspect_err(|error| log::error!("{error}")).is_err();
    let is_terminal = destination.is_terminal();
    let is_file = matches!(destination, Destination::File(_));
    let interval = if is_file { FILE_FLUSH_INTERVAL } else { Duration::ZERO };
    let printer =
        Printer::begin(destination.writer(), is_terminal, records.format, &outputs.classes)?;
    let mut report = Report::new(work, printer, journal);
    report.adds_digests = records.with_digests;

    let ending = match StreamCopy::of(work) {
        Some(stream) => stream.run(work, &mut report),
        None => run_tasks(work, entries, &mut report, interval),
    };
    if batch.decoded_on_gpu() > 0 {
        log::info!("{} files were decoded on the GPU", batch.decoded_on_gpu());
    }
    let ending = ending.map(|ending| match ending {
        Ending::Done if inputs.filter.has_only_passed_over() => {
            Ending::Failed("nothing was searched, since every file was passed over".to_owned())
        }
        other => other,
    });
    let (counts, is_done) = (report.counts, matches!(ending, Ok(Ending::Done)));
    let status = match &ending {
        Ok(Ending::Interrupted) => Status::Interrupted,
        Ok(Ending::Failed(_)) => Status::Incomplete,
        _ if has_failed || counts.failed > 0 => Status::Incomplete,
        _ => Status::Success,
    };
    ignore_closed_pipe(ending.and_then(|ending| report.end(ending)))?;
    match &mut destination {
        Destination::File(file) if counts.repeated > 0 => resume::replace_old_records(file)?,
        Destination::File(file) => file.finish()?,
        _ => {}
    }
    if is_done && log::log_enabled!(log::Level::Warn) {
        outputs.warn_of_strays();
    }
    Ok(status)
}

/// Runs the tasks of all the `entries`, and reports their results. The records are flushed at most
/// once in each `interval`.
fn run_tasks(
    work: &Arc<Work>,
    entries: impl Iterator<Item = IndexedEntry> + Send + 'static,
    report: &mut Report,
    interval: Duration,
) -> io::Result<Ending> {
    work.progress.show(work.inputs.is_countable());
    let mut results = work.start(tasks::pending(work.clone(), entries));
    let ending = match &mut results {
        Ok(results) => report.add_all(results, interval),
        Err(cause) => Ok(Ending::Failed(format!("{NO_THREADS}: {cause}"))),
    };
    // Dropping the results waits for the images in progress, which is needed only if they may be
    // writing files.
    work.batch.stop.request();
    if work.outputs.is_empty() {
        mem::forget(results);
    }
    ending
}
