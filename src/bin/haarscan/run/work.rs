//! What a thread does with one task: a single image, or all the frames of a file that is copied.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use haarscan::{Batch, Error, Findings, Frame, Photo, Result, Source, Video, Worker};

use super::job::Finder;
use crate::console::Progress;
use crate::input::{Inputs, Origin};
use crate::output::Outputs;
use crate::resume::Done;

/// A task's result. It comes only once its pictures and labels are on the disk.
pub enum Found {
    Image(Findings),
    Frames(Vec<Frame>),
}

/// What the threads of one run share.
pub struct Work {
    pub batch: Batch,
    pub inputs: Inputs,
    pub finder: Finder,
    pub outputs: Outputs,
    /// `None` without `--resume`.
    pub done: Option<Done>,
    pub progress: Progress,
    pub turns: Turns,
}

/// One video is searched, and one copied, at a time. Each of those can use all the cores, and holds
/// frames outside the batch's memory.
#[derive(Default)]
pub struct Turns {
    search: Mutex<()>,
    copy: Mutex<()>,
}

pub fn perform(
    work: &Arc<Work>,
    worker: &mut Worker,
    origin: &Origin,
    source: Source,
) -> Result<Found> {
    let Work { batch, finder, outputs, .. } = &**work;
    if outputs.is_empty() {
        return worker.search(source).map(Found::Image);
    }
    if !origin.is_stdin
        && !source.has_failed()
        && let Some(frames) = copy_frames(work, origin)?
    {
        return Ok(Found::Frames(frames));
    }
    let write = |photo: Option<&Photo>, findings| {
        outputs.write(origin, photo, &findings).map(|()| Found::Image(findings))
    };
    if !batch.decoding.picture {
        return write(None, worker.search(source)?);
    }
    let find = |photo: &Photo| finder.find(origin, photo);
    worker.find_then(source, find, |photo, findings| write(Some(photo), findings))?
}

/// `None` unless the input has several frames that go into one file. What to cover in a frame
/// depends on those after it, so the input is searched to its end, and then read once more.
fn copy_frames(work: &Arc<Work>, origin: &Origin) -> Result<Option<Vec<Frame>>> {
    let Work { batch, outputs, progress, turns, .. } = &**work;
    let Some((redactor, path)) = outputs.names.copy_of_frames(&origin.path) else {
        return Ok(None);
    };
    let video = match Video::open(&origin.path, batch.decoding) {
        Err(Error::NotAVideo) => return Ok(None),
        opened => opened?,
    };
    outputs.check(origin, 0)?;

    let searching = turns.search.lock().unwrap_or_else(PoisonError::into_inner);
    let (work, input) = (work.clone(), origin.clone());
    let mut frames = batch.search_video(&video, move |photo, position| {
        work.progress.bar.inc_length(1);
        work.progress.bar.inc(1);
        work.finder.find(&Origin { position: Some(position), ..input.clone() }, photo)
    })?;
    drop(searching);

    let _copying = turns.copy.lock().unwrap_or_else(PoisonError::into_inner);
    progress.bar.inc_length(frames.len() as u64);
    progress.show(true);
    let copy = |to: &Path| redactor.copy(&video, &mut frames, &path, to, || progress.bar.inc(1));
    outputs.write_copy(origin, &path, copy).and(Ok(Some(frames)))
}
