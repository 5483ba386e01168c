//! Choosing the inputs that belong to this run, and the checks on them that come before any search.

use std::collections::{HashMap, HashSet};
use std::iter;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::search::NO_THREADS;
use super::tasks::{IndexedEntry, is_done, tasks};
use super::work::Work;
use crate::console::shows_progress;
use crate::input::{self, Entries, Entry, Origin};
use crate::paths::resolve;
use crate::records::{DoubtfulPath, Suspects};

/// The number of inputs that are tried when every input has a file in the way. Those files may
/// equal the new outputs, and merely have lost their marks when their folder was copied.
const TRIALS: usize = 4;

/// The entries of this run's shard, or the reason why none of them can be searched.
///
/// Finding collisions between outputs and estimating the time left both need the whole list of
/// inputs, or as much of it as has arrived. A run that needs neither takes its inputs one by one,
/// so that it starts at once and holds no list in memory.
pub fn entries(
    work: &Arc<Work>,
    all: Entries,
) -> Result<Box<dyn Iterator<Item = IndexedEntry> + Send>> {
    let Work { inputs, outputs, finder, batch, .. } = &**work;
    let doubts =
        finder.boxes.as_ref().map(|boxes| boxes.doubtful_paths(&outputs.names.places[0].1));
    let (doubts, shard, shared) = (doubts.unwrap_or_default(), inputs.shard, work.clone());
    let in_shard = move |all: Entries| all.enumerate().filter(move |(_, entry)| shard.holds(entry));
    let admit = move |mut group: Vec<Entry>| {
        if !shared.outputs.is_empty() {
            group = shared.outputs.claims().admit(group);
        }
        let count = group.iter().filter(|entry| shard.holds(entry)).count();
        shared.progress.bar.inc_length(count as u64);
        group
    };
    if outputs.is_empty() {
        return Ok(Box::new(in_shard(match shows_progress() && inputs.is_countable() {
            true => Box::new(iter::once_with(|| all.collect()).flat_map(admit)),
            false => all,
        })));
    }
    if !inputs.are_listed_at_once() && doubts.is_empty() {
        return Ok(Box::new(in_shard(Box::new(
            input::bursts(all).context(NO_THREADS)?.flat_map(admit),
        ))));
    }
    let mut all = admit(all.take_while(|_| !batch.stop.is_requested()).collect());
    if batch.stop.is_requested() {
        return Ok(Box::new(iter::empty()));
    }
    refuse_misplaced_boxes(work, doubts, &mut all)?;
    let own: Vec<_> = in_shard(Box::new(all.into_iter())).collect();
    check_not_all_refused(work, &own)?;
    Ok(Box::new(own.into_iter()))
}

/// Handles the boxes whose path is not an input. Each entry of the shard that such boxes may have
/// been meant for is failed. If they may have been meant for any entry, the whole run fails.
fn refuse_misplaced_boxes(
    work: &Work,
    doubts: Vec<DoubtfulPath>,
    entries: &mut [Entry],
) -> Result<()> {
    if doubts.is_empty() {
        return Ok(());
    }
    let name = |path: &Path| path.file_prefix().unwrap_or_default().to_ascii_lowercase();
    let inputs: HashSet<_> = entries.iter().map(|entry| resolve(entry.path())).collect();
    let names: HashSet<_> = entries.iter().map(|entry| name(entry.path())).collect();
    let (mut by_path, mut by_name) = (HashMap::new(), HashMap::new());
    for doubt in doubts.into_iter().filter(|doubt| !inputs.contains(doubt.real_path)) {
        let (owner, own_name) =
            (work.outputs.claims().owner(doubt.path).map(resolve), name(doubt.path));
        match (owner, doubt.suspects) {
            (Some(owner), _) => by_path.insert(owner, doubt.to_string()),
            (_, Suspects::One(input)) => by_path.insert(input.to_owned(), doubt.to_string()),
            (_, Suspects::Any) if !names.contains(&own_name) => {
                bail!("{doubt}, so nothing was written")
            }
            (_, Suspects::Any | Suspects::SameName) => by_name.insert(own_name, doubt.to_string()),
            (_, Suspects::None) => None,
        };
    }
    for entry in entries.iter_mut().filter(|entry| work.inputs.shard.holds(entry)) {
        let path = entry.path();
        if let Some(doubt) = by_path.get(&resolve(path)).or_else(|| by_name.get(&name(path))) {
            *entry =
                Entry::Failed(path.to_owned(), format!("{doubt}, and may be meant for this one"));
        }
    }
    Ok(())
}

/// Fails with one error if there are several inputs, and each would fail because a file is in its
/// way.
fn check_not_all_refused(work: &Arc<Work>, entries: &[IndexedEntry]) -> Result<()> {
    let is_obstructed = |(index, entry): &IndexedEntry| {
        let mut file = Origin::new(*index, entry);
        // A trial reads the input an extra time, which only a regular file allows.
        !matches!(entry, Entry::Failed(..))
            && file.is_file()
            && work.outputs.are_obstructed(&file)
            && !is_done(work, &mut file)
    };
    if entries.len() < 2 || !entries.iter().all(is_obstructed) {
        return Ok(());
    }
    let mut errors = Vec::new();
    for entry in entries.iter().take(TRIALS) {
        let first = tasks(work.clone(), entry.clone()).next();
        match work.start(first).context(NO_THREADS)?.next() {
            Some((_, Err(error))) => errors.push(error),
            _ => return Ok(()),
        }
    }
    match errors.into_iter().find(|error| matches!(error, haarscan::Error::Output(_))) {
        Some(first) => {
            bail!("all {} inputs have a file in the way, so none was done; {first}", entries.len())
        }
        None => Ok(()),
    }
}
