//! `haarscan detect`, whose pipeline `blur` and `crop` run too.

mod destination;
mod finder;
mod gather;
mod report;
mod stored_settings;
mod work;

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use haarscan::{Batch, Device, Error, Photo, Results};
use indicatif::ProgressBar;

use crate::cli::resources::NO_THREADS;
use crate::cli::run::RunArgs;
use crate::cli::search::Setup;
use crate::commands::{WriteFailed, forgive_closed_pipe};
use crate::console;
use crate::exit::Status;
use crate::input::{self, Entries};
use crate::output::Exports;
use crate::output::files::{Identity, Keeper};
use crate::records::{Boxes, Classes, Printer};
use crate::resume::StoredSettings;
use crate::signals;
use destination::Destination;
use finder::Finder;
use gather::{Gatherer, Outcome};
use report::{Ending, Report};
use stored_settings::stored_and_default_settings;
use work::{LONG_RUN_IMAGES, Task, Work};

pub fn run(args: &RunArgs, bar: ProgressBar) -> Result<Status> {
    let keeper = Arc::new(Keeper::new(args.output.overwrite));
    let status = search(args, &keeper, bar.clone());
    bar.finish_and_clear();
    keeper.report();
    status
}

/// All that a run has checked and opened before it touches the file of results.
struct Prepared {
    batch: Batch,
    finder: Arc<Finder>,
    entries: Entries,
    exports: Option<Arc<Exports>>,
    classes: Classes,
    /// With `--resume`, the run's settings and the defaults.
    stored: Option<[StoredSettings; 2]>,
}

/// Does whatever can refuse to start a run, so that a refusal costs no earlier results.
fn prepare(args: &RunArgs, keeper: &Arc<Keeper>) -> Result<Prepared> {
    let other_files = args.search.files().chain(args.boxes.as_deref()).filter_map(Identity::of);
    let read: Vec<_> = args.input.files().chain(other_files).collect();
    args.output.check(&read)?;

    let mut setup = Setup::load(&args.search, &args.resources)?;
    let classes = setup.classes.labelled(&args.exports.label);
    setup.classes = classes.context("--label is given once for each -c, or once with --pool")?;
    // Never dropped: closing a GPU takes longer than leaving it to the end of the process.
    let detector = &*Box::leak(Box::new(setup.detector(args.device())?));
    let finder = Arc::new(Finder::new(args, &setup, detector)?);
    let stored = args.output.resume.then(|| stored_and_default_settings(args, &setup));
    let stored = stored.transpose()?;

    let names = args.exports.names(args.input.only())?;
    let (entries, mut filter) = (args.input.entries()?, args.input.filter()?);
    filter.outputs = names.make_directories();
    let entries = input::walk(entries, filter);
    let exports = args.exports.prepare(names, &read, keeper, &setup.classes)?.map(Arc::new);

    let mut batch = Batch::new(detector);
    batch.threads = setup.jobs;
    batch.decoding = setup.decoding;
    batch.decoding.picture = args.exports.wants_pictures();
    batch.decoding.all_frames = args.input.all_frames;
    Ok(Prepared { batch, finder, entries, exports, classes: setup.classes, stored })
}

fn search(args: &RunArgs, keeper: &Arc<Keeper>, bar: ProgressBar) -> Result<Status> {
    let Prepared { batch, finder, entries, exports, classes, stored } = prepare(args, keeper)?;

    let mut destination = Destination::open(&args.output)?;
    signals::watch(batch.stop.clone()).context(NO_THREADS)?;
    let (done, journal) = match stored {
        Some(settings) => {
            Some(destination.carry_on(&args.output, settings, keeper, exports.as_deref())?).unzip()
        }
        None => destination.start_afresh(&args.output, keeper).map(|()| (None, None))?,
    };
    let mut has_failures = false;
    if let Some(exports) = &exports {
        exports.claims().protect_results(destination.identity());
        has_failures = exports.describe_labels().inspect_err(|it| log::error!("{it}")).is_err();
    }
    suggest_network(args);

    let (terminal, interval) = (destination.is_terminal(), destination.flush_interval());
    let style = args.output.style(&args.input);
    let printer = Printer::begin(destination.writer(), terminal, style, classes)
        .with_context(|| write_failed(args))?;
    let mut report = Report::new(printer, journal, bar.clone(), args.input.is_countable());
    let gatherer = Gatherer::new(exports.as_deref(), &batch);
    let work = Work { exports: exports.clone(), done, bar };
    let mut results = start(work, entries, finder.clone(), args, &batch);
    let ending = match &mut results {
        Ok(results) => report_all(results, gatherer, &batch, &mut report, interval),
        Err(cause) => Ok(Ending::Failed(format!("{NO_THREADS}: {cause}"))),
    };

    if batch.decoded_on_gpu() > 0 {
        log::info!("{} files were decoded on the GPU", batch.decoded_on_gpu());
    }
    // Other shards, or an earlier run, may have had a use for the rest.
    if matches!(ending, Ok(Ending::Done)) && args.input.shard.is_whole() && !args.output.resume {
        finder.boxes.iter().for_each(Boxes::warn_of_unused);
    }
    let status = match &ending {
        Ok(Ending::Interrupted) => Status::Interrupted,
        Ok(Ending::Failed(_)) => Status::Incomplete,
        _ if has_failures || report.has_failures() => Status::Incomplete,
        _ => Status::Success,
    };
    let has_repeats = report.has_repeats();
    let ended = ending.and_then(move |ending| report.end(ending));
    let closed = ended.and_then(|()| destination.close(has_repeats, keeper));
    // Images that are still in work are waited for only if they may be writing files.
    if exports.is_none() {
        std::mem::forget(results);
    }
    forgive_closed_pipe(closed).with_context(|| write_failed(args))?;
    Ok(status)
}

fn start(
    work: Work,
    entries: Entries,
    finder: Arc<Finder>,
    args: &RunArgs,
    batch: &Batch,
) -> haarscan::Result<Results<Task, Outcome>> {
    let exports = work.exports.clone();
    // A record comes only once its image's pictures and labels are on the disk.
    let export = move |task: &Task, photo: Option<&Photo>, findings| match &exports {
        Some(exports) => exports.write(&task.origin, photo, &findings).map(|()| findings),
        None => Ok(findings),
    };
    let pending = work.pending(entries, &args.input, batch)?;
    if args.exports.wants_pictures() {
        let find = move |task: &Task, photo: &Photo| finder.find(&task.origin, photo);
        batch.find_then(pending, find, move |task, photo, findings| {
            export(task, Some(photo), findings)
        })
    } else {
        batch.search_map(pending, move |task, findings| export(task, None, findings))
    }
}

/// Flushes whenever the next result has to be waited for, so that a reader sees each without delay,
/// but no more often than every `interval`.
fn report_all(
    results: &mut Results<Task, Outcome>,
    mut gatherer: Gatherer,
    batch: &Batch,
    report: &mut Report,
    interval: Duration,
) -> io::Result<Ending> {
    let mut flushed = Instant::now();
    loop {
        if !results.is_ready_by(flushed + interval) {
            report.flush()?;
            flushed = Instant::now();
        }
        let Some((task, outcome)) = results.next() else {
            if !batch.stop.is_requested() {
                report.add(gatherer.finish())?;
            }
            return Ok(if batch.stop.is_requested() { Ending::Interrupted } else { Ending::Done });
        };
        let blames_device = matches!(outcome, Err(Error::Device(_)));
        report.advance(&task.origin);
        report.add(gatherer.add(task, outcome.map_err(input::explain).flatten()))?;
        if blames_device && let Err(cause) = batch.detector.check_device() {
            let advice = "--device auto or cpu does without it";
            return Ok(Ending::Failed(format!("stopped, as the GPU is lost: {cause}; {advice}")));
        }
    }
}

/// How many hardware queues the CUDA driver should open, if the run may use it. Each adds about
/// 25 ms to its start, but keeps one more image in work.
pub fn cuda_queues(args: &RunArgs) -> Option<u32> {
    const HUGE_RUN_IMAGES: usize = 10_000;
    matches!(args.device(), Device::Auto | Device::Cuda(_)).then(|| {
        match args.input.guess_count(HUGE_RUN_IMAGES) {
            ..LONG_RUN_IMAGES => 2,
            LONG_RUN_IMAGES..HUGE_RUN_IMAGES => 8,
            HUGE_RUN_IMAGES.. => 16,
        }
    })
}

/// A face that the default cascade misses is left showing, or gets no crop.
fn suggest_network(RunArgs { exports, search, .. }: &RunArgs) {
    let needs_every_face = exports.blur.is_some() || exports.crop.is_some();
    if needs_every_face && search.uses_default_cascade() && report::shows_progress() {
        console::say("haarscan: tip: `-c yunet` finds many faces that this cascade misses");
    }
}

fn write_failed(args: &RunArgs) -> WriteFailed {
    let file = args.output.file().map(|path| path.display().to_string());
    WriteFailed(file.unwrap_or("standard output".to_owned()))
}
