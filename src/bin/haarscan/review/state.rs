//! The state of a review, and its answer to each of the page's requests.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use haarscan::{Detection, Object, Record, Redactor, Size};
use serde::{Deserialize, Serialize};

use super::doubt;
use super::edit::{Edit, Editor};
use super::media::{Frames, Media, Reader};
use super::seen::{Ranges, Seen};
use super::store::{Refusal, Scope, Store};
use crate::console::explain;
use crate::digest::{FileDigest, short_digest};
use crate::output::seen_path;

/// The page loads a video in parts of this many frames, so that a long video costs it no more than
/// a short one.
const PART_FRAMES: u64 = 600;
/// A part comes with this many extra frames on each side, so that the page can see where its tracks
/// continue.
const MARGIN_FRAMES: u64 = 60;
/// The memory for caching the latest pictures, which makes a step back or a change of view quick.
const RECENT_BYTES: usize = 192 << 20;
/// A long file is read for this long in each request, so that the page can show the progress.
const READING_TIME: Duration = Duration::from_millis(100);
/// The JPEG quality of the pictures that are sent to the page.
const QUALITY: u8 = 88;

pub struct State {
    records: PathBuf,
    output: Option<PathBuf>,
    store: Mutex<Store>,
    seen: Mutex<Seen>,
    /// The media of the store's inputs. They are kept outside its lock, so that no picture waits
    /// for a save.
    media: Vec<Media>,
    redactor: Redactor,
    /// Thumbnails and counting have readers of their own, so that the main one stays at its frame.
    reader: Mutex<Reader>,
    thumbnailer: Mutex<Reader>,
    counter: Mutex<Reader>,
}

#[derive(Serialize)]
pub struct Overview {
    records: String,
    output: Option<String>,
    part_frames: u64,
    files: Vec<Summary>,
}

/// What the page's list of files shows about one file.
#[derive(Serialize)]
pub struct Summary {
    path: String,
    /// The number of frames, or 0 for a photo.
    frames: usize,
    /// Whether more frames may be found by reading more of the file.
    is_counting: bool,
    /// Whether some of the file's boxes have not been read yet, so that `doubts` is incomplete.
    is_reading_boxes: bool,
    has_record: bool,
    /// The greatest doubt about a frame in each part.
    doubts: Vec<f32>,
    /// The greatest number of doubtful boxes in one frame.
    doubtful: u32,
    error: Option<String>,
    seen: Ranges,
}

/// The boxes in one part of a video, or in a photo.
#[derive(Serialize)]
pub struct Part {
    file: Summary,
    /// The number of the first of the `frames`.
    first: u64,
    frames: Vec<Frame>,
}

#[derive(Default, Serialize)]
struct Frame {
    time: Option<f64>,
    size: Option<Size>,
    warning: Option<String>,
    boxes: Vec<ShownBox>,
}

#[derive(Serialize)]
struct ShownBox {
    #[serde(flatten)]
    object: Object,
    suggested: bool,
    doubt: f32,
    /// The first and the last frame of its record, if that has `until`.
    #[serde(skip_serializing_if = "Option::is_none")]
    span: Option<(u64, u64)>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum View {
    Original,
    Published,
    /// The original picture, decoded by another reader, for the page to cut a thumbnail from.
    Thumbnail,
}

pub struct Encoded {
    pub bytes: Vec<u8>,
    pub extension: &'static str,
    /// The size in the pixels that boxes are measured in. It differs from the encoded picture's if
    /// those pixels are not square.
    pub size: Size,
}

/// A saved edit, with the step that undoes it, and the number of any track that it started.
#[derive(Serialize)]
pub struct Saved {
    step: usize,
    track: Option<u32>,
}

impl State {
    /// `output` is where the copies will go, if any are to be written.
    pub fn open(
        records: &Path,
        scope: &Scope,
        mut redactor: Redactor,
        output: Option<&Path>,
    ) -> Result<Self> {
        let mut store =
            Store::open(records, scope).with_context(|| records.display().to_string())?;
        let media = store.inputs.iter_mut().map(|input| {
            let (is_counting, times) = (!input.is_known(), std::mem::take(&mut input.times));
            Media::new(input.path.clone(), Frames { times, is_counting })
        });
        let media = media.collect();
        (redactor.quality, redactor.metadata) = (Some(QUALITY), Vec::new());
        let counting = redactor.detector.decode_options();
        let mut showing = counting;
        (showing.colour, showing.picture) = (true, true);
        Ok(Self {
            records: records.to_owned(),
            output: output.map(Path::to_owned),
            store: store.into(),
            seen: Seen::read(seen_path(&records.canonicalize()?)).into(),
            media,
            redactor,
            reader: Reader::new(showing, RECENT_BYTES).into(),
            thumbnailer: Reader::new(showing, 0).into(),
            counter: Reader::new(counting, 0).into(),
        })
    }

    pub fn has_results(&self) -> bool {
        lock(&self.store).inputs.iter().any(|input| input.was_searched)
    }

    /// If there is only one file, decodes its first frame in advance, since ffmpeg takes about as
    /// long to start as the page does.
    pub fn warm_up(&self) {
        if let [only] = &self.media[..] {
            lock(&self.reader).photo(only, 0).ok();
        }
    }

    /// Waits for any save in progress, and allows no more.
    pub fn close(&self) {
        lock(&self.store).is_closed = true;
    }

    pub fn overview(&self) -> Result<Overview> {
        let store = lock(&self.store);
        let files = (0..self.media.len()).map(|file| self.summary(&store, file));
        Ok(Overview {
            records: self.name(),
            output: self.output.as_ref().map(|path| path.display().to_string()),
            part_frames: PART_FRAMES,
            files: files.collect::<Result<_>>()?,
        })
    }

    /// Spends a moment reading more of a file whose frames or doubts are not all known yet.
    pub fn read_more(&self, file: usize) -> Result<Summary> {
        let (media, mut counter) = (self.media(file)?, lock(&self.counter));
        let until = Instant::now() + READING_TIME;
        counter.count(media, until).map_err(|error| anyhow!(explain(error)))?;
        let mut store = lock(&self.store);
        store.read_boxes(file, |_| Instant::now() < until).with_context(|| self.name())?;
        self.summary(&store, file)
    }

    /// The boxes of one part of a file.
    pub fn part(&self, file: usize, part: u32) -> Result<Part> {
        let media = self.media(file)?;
        if matches!(&*media.frames(), Frames { times, is_counting: true } if times.is_empty()) {
            self.read_more(file)?;
        }
        self.check_digest(file);
        let start = u64::from(part) * PART_FRAMES;
        let count = media.frames().times.len().max(1) as u64;
        let (first, end) =
            (start.saturating_sub(MARGIN_FRAMES), start + PART_FRAMES + MARGIN_FRAMES);
        let frame = |number| Frame {
            time: media.frames().times.get(number as usize).copied(),
            ..Frame::default()
        };
        let mut frames: Vec<_> = (first..end.min(count)).map(frame).collect();
        let store = lock(&self.store);
        for (index, entry) in store.entries(file, first..=end - 1) {
            let record = store.record(index).with_context(|| self.name())?;
            let numbered = (first..).zip(&mut frames);
            for (_, frame) in numbered.filter(|(number, _)| entry.frames.contains(number)) {
                frame.add(&record);
            }
        }
        Ok(Part { file: self.summary(&store, file)?, first, frames })
    }

    pub fn picture(&self, file: usize, frame: u32, view: View) -> Result<Encoded> {
        let reader = if matches!(view, View::Thumbnail) { &self.thumbnailer } else { &self.reader };
        let (media, mut faces) = (self.media(file)?, Vec::new());
        let photo = lock(reader).photo(media, frame as usize);
        let photo = photo.map_err(|error| anyhow!(explain(error)))?;
        if matches!(view, View::Published) {
            let store = lock(&self.store);
            for (entry, _) in store.entries(file, frame.into()..=frame.into()) {
                faces.extend(store.record(entry)?.objects().iter().cloned().map(Detection::from));
            }
        }
        let picture = self.redactor.cover(&photo, &faces)?;
        let extension = if picture.pixels().has_alpha() { "png" } else { "jpeg" };
        let bytes = picture.encode(Path::new("picture").with_extension(extension))?;
        Ok(Encoded { bytes, extension, size: photo.size() })
    }

    /// Applies an `edit`, and returns once it is on the disk.
    pub fn edit(&self, file: usize, edit: Edit) -> Result<Saved> {
        let is_video = !self.media(file)?.frames().times.is_empty();
        let (mut store, mut track) = (lock(&self.store), None);
        ensure!(!store.is_closed, "the review has been finished");
        let seen = lock(&self.seen).of(seen_key(&store, file)?);
        let step = store.transact(file, |store| {
            Editor { store, input: file, is_video }.apply(edit).map(|new| track = new)
        });
        let step = step.map_err(|error| match error.is::<Refusal>() {
            true => error,
            false => error.context(format!("cannot write {}", self.name())),
        })?;
        // The edit may have changed the file's key, so the seen frames are noted again. The edit is
        // already saved, so a failure here is ignored.
        seen_key(&store, file).and_then(|key| Ok(lock(&self.seen).add(key, seen)?)).ok();
        Ok(Saved { step, track })
    }

    pub fn note_seen(&self, file: usize, frames: Ranges) -> Result<()> {
        let key = self.media(file).and_then(|_| seen_key(&lock(&self.store), file))?;
        lock(&self.seen).add(key, frames).context("cannot note what has been looked at")
    }

    /// Marks a photo as failed if it has changed since its search. `--boxes` would refuse it, so
    /// nobody should spend time on it. Videos are not checked, since they take too long to read.
    fn check_digest(&self, file: usize) {
        let (media, stated) = (&self.media[file], lock(&self.store).inputs[file].digest.clone());
        if let Some(stated) =
            stated.filter(|_| media.frames().times.is_empty() && media.path.is_file())
            && FileDigest::of_file(&media.path).is_ok_and(|digest| digest.to_string() != stated)
        {
            let fault = format!(
                "it has changed since its search; delete its line in {}, and search it again",
                self.name()
            );
            lock(&self.store).inputs[file].error = Some(fault);
        }
    }

    fn name(&self) -> String {
        self.records.display().to_string()
    }

    fn media(&self, file: usize) -> Result<&Media> {
        Ok(self.media.get(file).ok_or(Refusal("there is no such file"))?)
    }

    fn summary(&self, store: &Store, file: usize) -> Result<Summary> {
        let (media, seen) = (&self.media[file], lock(&self.seen));
        let frames = media.frames();
        let mut doubts = vec![0.0; frames.times.len().div_ceil(PART_FRAMES as usize).max(1)];
        let (mut doubtful, mut has_record) = (0, false);
        for (_, entry) in store.entries(file, 0..=u64::MAX) {
            if let Some(doubt) = doubts.get_mut((entry.frames.start() / PART_FRAMES) as usize) {
                *doubt = entry.version.doubt.max(*doubt);
            }
            (doubtful, has_record) = (entry.version.doubtful.max(doubtful), true);
        }
        Ok(Summary {
            path: media.path.display().to_string(),
            frames: frames.times.len(),
            is_counting: frames.is_counting,
            is_reading_boxes: !store.inputs[file].unread.is_empty(),
            has_record,
            doubts,
            doubtful,
            error: store.inputs[file].error.clone(),
            seen: if seen.is_empty() { Vec::new() } else { seen.of(seen_key(store, file)?) },
        })
    }
}

impl Frame {
    fn add(&mut self, record: &Record) {
        self.size = record.size().or(self.size);
        self.warning = record.error.clone().or(record.warning.clone()).or(self.warning.take());
        self.boxes.extend(doubt::objects(record).map(|(object, suggested)| {
            let (doubt, mut object) = (doubt::of_object(record, object, suggested), object.clone());
            object.landmarks = None;
            ShownBox { object, suggested, doubt, span: record.frame.zip(record.until) }
        }));
    }
}

/// The key of a file in [`Seen`]. It is a digest of the file's first record, or of its path if it
/// has no record.
fn seen_key(store: &Store, file: usize) -> Result<u64> {
    let first = store.entries(file, 0..=u64::MAX).next().map(|(entry, _)| store.text(entry));
    let path = store.inputs[file].path.as_os_str().as_encoded_bytes();
    Ok(short_digest([first.transpose()?.as_deref().unwrap_or(path)]))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
