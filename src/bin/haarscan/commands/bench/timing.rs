//! The two ways of timing work on a set of images.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{panic, thread};

use anyhow::Result;

/// How long each figure is measured for, unless one pass over the images takes longer.
const PERIOD: Duration = Duration::from_secs(1);

/// Milliseconds an image, one at a time: the mean of each image's median.
pub fn one_at_a_time(images: usize, mut work: impl FnMut(usize) -> Result<()>) -> Result<f64> {
    let mut times = vec![Vec::new(); images];
    let started = Instant::now();
    while times[0].is_empty() || started.elapsed() < PERIOD {
        for (image, times) in times.iter_mut().enumerate() {
            let started = Instant::now();
            work(image)?;
            times.push(started.elapsed());
        }
    }
    let medians = times.iter_mut().map(|times| {
        times.sort_unstable();
        times[times.len() / 2]
    });
    Ok(milliseconds(medians.sum(), images))
}

/// Milliseconds an image, with `threads` at work. Each gets its own worker from `new_worker`.
pub fn in_a_batch<W: FnMut(usize) -> Result<()>>(
    images: usize,
    threads: usize,
    new_worker: impl Fn() -> W + Sync,
) -> Result<f64> {
    let (next, end) = (AtomicUsize::new(0), AtomicUsize::new(usize::MAX));
    let started = Instant::now();
    let run = || -> Result<usize> {
        let (mut work, mut done) = (new_worker(), 0);
        loop {
            let ticket = next.fetch_add(1, Ordering::Relaxed);
            // Whole passes only, so that every image weighs the same.
            if started.elapsed() >= PERIOD {
                end.fetch_min(ticket.max(1).next_multiple_of(images), Ordering::Relaxed);
            }
            if ticket >= end.load(Ordering::Relaxed) {
                return Ok(done);
            }
            work(ticket % images)?;
            done += 1;
        }
    };
    let done = thread::scope(|scope| {
        let threads: Vec<_> = (0..threads).map(|_| scope.spawn(run)).collect();
        let counts =
            threads.into_iter().map(|it| it.join().unwrap_or_else(|it| panic::resume_unwind(it)));
        counts.sum::<Result<usize>>()
    })?;
    Ok(milliseconds(started.elapsed(), done))
}

fn milliseconds(total: Duration, images: usize) -> f64 {
    1000.0 * total.as_secs_f64() / images as f64
}
