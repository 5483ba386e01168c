//! The threads of a run, and the bounded channels between them.
//!
//! ```text
//! feeder ──jobs──▶ workers ──one slot a job──▶ caller's thread ──▶ sink
//!    └────────── the slots, in input order ──────────▲
//! ```

use std::{io, thread};

use crossbeam_channel::{Receiver, Sender, bounded, select_biased};

use super::Search;
use crate::input::{Budget, Decoder, Source};
use crate::records::Record;

/// How far the workers may run ahead of one slow image. Records are small.
const MAX_RECORDS_AHEAD: usize = 1024;

/// Where records go.
pub trait Sink {
    fn accept(&mut self, record: Record) -> io::Result<()>;

    /// Called whenever the next record has to be waited for.
    fn flush(&mut self) -> io::Result<()>;
}

#[derive(PartialEq)]
pub enum Ending {
    Complete,
    Stopped,
}

type Job = (Source, Sender<Record>);

/// Searches `sources` on `workers` threads, until they end, `stop` disconnects or the sink fails.
/// Images already begun are finished in any case.
pub fn run(
    sources: impl Iterator<Item = Source> + Send + 'static,
    search: &Search,
    workers: usize,
    stop: &Receiver<()>,
    sink: &mut dyn Sink,
) -> io::Result<Ending> {
    let (job_sender, jobs) = bounded::<Job>(workers);
    let (slot_sender, slots) = bounded(MAX_RECORDS_AHEAD);
    // Not scoped: it may be waiting on standard input when the run is told to stop.
    let feeder = thread::Builder::new().spawn(move || feed(sources, &job_sender, &slot_sender))?;

    let budget = Budget::default();
    // Disconnects when the records are no longer wanted, which sends the workers home.
    let (draining, drained) = bounded::<()>(0);
    let ending = thread::scope(|scope| {
        let _draining = draining;
        for _ in 0..workers {
            thread::Builder::new().spawn_scoped(scope, || {
                let mut decoder = Decoder::new(search.request, &budget);
                while let Some((source, slot)) = receive(&jobs, &drained) {
                    slot.send(search.record(source, &mut decoder)).ok();
                }
            })?;
        }
        drain(&slots, stop, sink)
    })?;
    if ending == Ending::Complete {
        feeder.join().map_err(|_| io::Error::other("internal error while listing the inputs"))?;
    }
    Ok(ending)
}

fn feed(
    sources: impl Iterator<Item = Source>,
    jobs: &Sender<Job>,
    slots: &Sender<Receiver<Record>>,
) {
    for source in sources {
        let (slot_sender, slot) = bounded(1);
        if slots.send(slot).is_err() || jobs.send((source, slot_sender)).is_err() {
            break;
        }
    }
}

/// Hands the records to `sink` in order.
fn drain(
    slots: &Receiver<Receiver<Record>>,
    stop: &Receiver<()>,
    sink: &mut dyn Sink,
) -> io::Result<Ending> {
    while let Some(slot) = flush_and_receive(slots, stop, sink)? {
        let Some(record) = flush_and_receive(&slot, stop, sink)? else { break };
        sink.accept(record)?;
    }
    let is_stopped = stop.try_recv().is_err_and(|error| error.is_disconnected());
    Ok(if is_stopped { Ending::Stopped } else { Ending::Complete })
}

fn flush_and_receive<T>(
    channel: &Receiver<T>,
    stop: &Receiver<()>,
    sink: &mut dyn Sink,
) -> io::Result<Option<T>> {
    if channel.is_empty() {
        sink.flush()?;
    }
    Ok(receive(channel, stop))
}

/// `None` once either channel has disconnected.
fn receive<T>(channel: &Receiver<T>, stop: &Receiver<()>) -> Option<T> {
    select_biased! {
        recv(stop) -> _ => None,
        recv(channel) -> message => message.ok(),
    }
}
