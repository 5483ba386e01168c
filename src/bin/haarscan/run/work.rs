//! What a thread does with one task, which is a single image, or all the frames of a file that is
//! copied.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use haarscan::{
    Batch, Error, Findings, Frame, Photo, Position, Redactor, Result, Results, Sighting, Source,
    Video, Worker,
};

use super::job::Finder;
use crate::console::Progress;
use crate::input::{Inputs, Origin};
use crate::output::{Outputs, Product, is_y4m};
use crate::resume::Done;

/// A task's result, which is returned only once the task's pictures and labels are on the disk.
pub enum TaskResult {
    Image(Findings),
    Frames(Vec<Frame>),
    /// A frame that is still to be tracked.
    Sighting(Box<Sighting>),
}

/// The state that all the threads of one run share.
pub struct Work {
    pub batch: Batch,
    pub inputs: Inputs,
    pub finder: Finder,
    pub outputs: Outputs,
    /// What earlier runs have done. It is `None` without `--resume`.
    pub done: Option<Done>,
    pub progress: Progress,
    /// These locks let only one video be searched, and one be copied, at a time. Either step can
    /// use all the cores, and holds frames outside the batch's memory budget.
    pub search_lock: OrderedLock,
    pub copy_lock: OrderedLock,
}

/// A lock that is granted to the earliest of the waiting inputs. Records are written in input
/// order, so an interruption would waste the work on any input that had overtaken another.
#[derive(Default)]
pub struct OrderedLock {
    waiting: Mutex<BTreeSet<usize>>,
    turn: Mutex<()>,
    taken: Condvar,
}

impl OrderedLock {
    fn lock(&self, input: usize) -> MutexGuard<'_, ()> {
        let waiting = || self.waiting.lock().unwrap_or_else(PoisonError::into_inner);
        waiting().insert(input);
        let mut turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        while waiting().first() != Some(&input) {
            turn = self.taken.wait(turn).unwrap_or_else(PoisonError::into_inner);
        }
        waiting().remove(&input);
        self.taken.notify_all();
        turn
    }
}

impl Work {
    /// Starts the `tasks` on the batch's threads. Their results come in the same order.
    pub fn start(
        self: &Arc<Self>,
        tasks: impl IntoIterator<Item = (Origin, Source), IntoIter: Send + 'static>,
    ) -> Result<Results<Origin, TaskResult>> {
        let work = self.clone();
        self.batch.run(tasks, move |worker, origin, source| run_task(&work, worker, origin, source))
    }

    /// Finds the boxes in a photo. How depends on the product, since a redactor searches more
    /// thoroughly and a cropper may locate the eyes. A job that needs either of those has just that
    /// one product.
    fn find(&self, origin: &Origin, photo: &Photo) -> Result<Findings> {
        let product = self.outputs.names.places.first().map(|(product, _)| product);
        let findings = match (product, self.given_boxes(origin, photo)?) {
            (Some(Product::Crops(cropper) | Product::Crop(cropper)), Some(mut given)) => {
                given.detections.retain(|face| !face.estimated);
                cropper.complete(photo, given)
            }
            (Some(Product::Crops(cropper) | Product::Crop(cropper)), None) => cropper.find(photo),
            (Some(Product::Blurred(Redactor { keep, only, .. })), _)
                if origin.position.is_some() && !(keep.is_empty() && only.is_empty()) =>
            {
                let fault =
                    "to follow a chosen face, its frames must go into one file, such as a GIF";
                Err(Error::Output(fault.to_owned()))
            }
            (Some(Product::Blurred(redactor)), Some(given)) => redactor.choose(given),
            (Some(Product::Blurred(redactor)), None) => redactor.find(photo),
            _ => self.finder.detector.find(photo),
        };
        findings.and_then(|findings| self.check_against_edits(origin, &findings).and(Ok(findings)))
    }

    /// The image's boxes from `--boxes`, if that was given.
    pub fn given_boxes(&self, origin: &Origin, photo: &Photo) -> Result<Option<Findings>> {
        // The digest is cached now, so that it describes the file as it was when it was decoded.
        origin.digest();
        let given = self.finder.boxes.as_ref().map(|boxes| boxes.findings(origin, photo));
        given.transpose().map_err(|fault| Error::Image(fault.to_string()))
    }

    /// Fails if outputs made from these `findings` would undo a person's edit of the records.
    fn check_against_edits(&self, origin: &Origin, findings: &Findings) -> Result<()> {
        let fault = "a new search differs from its record, which may be a correction; delete its \
                     lines, make its pictures with --boxes, or add the new record with --overwrite";
        match self.done.as_ref().and_then(|done| done.edit_matches(origin, findings)) {
            Some(false) if !self.outputs.overwrite => Err(Error::Image(fault.to_owned())),
            _ => Ok(()),
        }
    }
}

/// Searches one task's image or video, and writes its outputs.
fn run_task(
    work: &Arc<Work>,
    worker: &mut Worker,
    origin: &Origin,
    source: Source,
) -> Result<TaskResult> {
    let Work { batch, finder, outputs, .. } = &**work;
    if !source.has_failed()
        && !outputs.is_empty()
        && let Some(frames) = copy_frames(work, origin, &source)?
    {
        return Ok(TaskResult::Frames(frames));
    }
    let tracked = origin.position.filter(|_| finder.tracks);
    let write = |photo: Option<&Photo>, findings: Findings| {
        outputs.write(origin, photo.filter(|_| batch.decoding.picture), &findings)?;
        Ok(match photo.zip(tracked) {
            Some((photo, position)) => {
                TaskResult::Sighting(Sighting::new(photo, position, findings).into())
            }
            None => TaskResult::Image(findings),
        })
    };
    if batch.decoding.picture || tracked.is_some() {
        let find = |photo: &Photo| work.find(origin, photo);
        return worker.find_then(source, find, |photo, findings| write(Some(photo), findings))?;
    }
    let findings = worker.search(source)?;
    work.check_against_edits(origin, &findings).and_then(|()| write(None, findings))
}

/// Copies an input whose frames all go into one file, and returns `None` for any other input. What
/// to cover in a frame depends on later frames, so the input is searched to its end, and then read
/// again to make the copy.
fn copy_frames(work: &Arc<Work>, origin: &Origin, source: &Source) -> Result<Option<Vec<Frame>>> {
    let Work { batch, outputs, progress, search_lock, copy_lock, .. } = &**work;
    let Some((product @ Product::Blurred(redactor), path)) =
        outputs.names.copy_of_frames(&origin.path)
    else {
        return Ok(None);
    };
    if is_y4m(&path) {
        let fault =
            "Y4M is made only from Y4M; pipe it in with `ffmpeg -i INPUT -f yuv4mpegpipe -`";
        return Err(Error::Output(fault.to_owned()));
    }
    let video = match Video::from_source(source, batch.decoding) {
        Err(Error::NotAVideo) => return Ok(None),
        opened => opened?,
    };
    outputs.check_copy(origin, product, &path)?;
    let plan = redactor.plan(&video, &path)?;

    let turn = search_lock.lock(origin.index);
    let (shared, input) = (work.clone(), origin.clone());
    let mut frames = redactor.follow(batch, &video, move |photo: &Photo, position| {
        shared.progress.bar.inc_length(1);
        shared.progress.bar.inc(1);
        shared.given_boxes(&input.at(Some(position)), photo)
    })?;
    drop(turn);
    for Frame { number, findings, .. } in &frames {
        let mut position = Position::default();
        position.frame = *number;
        work.check_against_edits(&origin.at(Some(position)), findings)
            .map_err(|error| Error::Image(format!("frame {number}: {error}")))?;
    }

    if outputs.are_postponed {
        return Ok(Some(frames));
    }
    let _turn = copy_lock.lock(origin.index);
    progress.bar.inc_length(frames.len() as u64);
    progress.show(true);
    let copy = |to: &Path| plan.write(&mut frames, to, || progress.bar.inc(1));
    outputs.write_copy(origin, product, &path, copy).and(Ok(Some(frames)))
}
