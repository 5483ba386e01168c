//! A list that comes through a pipe, in the groups in which it arrives.

use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{io, iter, thread};

use super::{Entries, Entry};

/// A list that pauses this long is taken to wait for answers.
const PAUSE: Duration = Duration::from_millis(10);
/// A list that never pauses is still begun after this long.
const LONGEST_BURST: Duration = Duration::from_secs(1);

/// Reads ahead on another thread. An output can be checked only against the inputs that are known,
/// so each group is as large as it can be without keeping anybody waiting.
pub fn bursts(mut entries: Entries) -> io::Result<impl Iterator<Item = Vec<Entry>> + Send> {
    let (sender, arrivals) = mpsc::channel();
    thread::Builder::new().spawn(move || entries.try_for_each(|entry| sender.send(entry)).ok())?;
    Ok(iter::from_fn(move || {
        let mut burst = vec![arrivals.recv().ok()?];
        let started = Instant::now();
        while started.elapsed() < LONGEST_BURST
            && let Ok(entry) = arrivals.recv_timeout(PAUSE)
        {
            burst.push(entry);
        }
        Some(burst)
    }))
}
