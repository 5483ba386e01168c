//! Decoding any frame of any file under review. Frames have the same numbers as in a search.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use haarscan::{DecodeOptions, Decoder, Error, Photo, Position, Result, Source, Video};

/// Decoding this many frames to skip them costs about as much as a seek.
const NEAR_FRAMES: usize = 90;
/// A step back costs a seek, so up to this many frames are then decoded at once, for further steps
/// back.
const BACK_FRAMES: usize = 30;

/// A photo, or a file of frames.
pub struct Media {
    pub path: PathBuf,
    frames: Mutex<Frames>,
}

/// What is known of a file's frames.
pub struct Frames {
    /// The time of each frame, or NaN for a page. The list is empty for a photo.
    pub times: Vec<f64>,
    /// Whether the file may have more frames than `times` lists, because its records do not settle
    /// that.
    pub is_counting: bool,
}

/// Decodes pictures, and is quickest for those near the last one.
pub struct Reader {
    options: DecodeOptions,
    max_bytes: usize,
    /// The most recently decoded pictures, each with its file and frame.
    recent: VecDeque<((PathBuf, usize), Arc<Photo>)>,
    open: Option<OpenVideo>,
}

struct OpenVideo {
    path: PathBuf,
    video: Video,
    /// The number of the next frame, and the frames from there on.
    rest: Option<(usize, Sources)>,
}

type Sources = Box<dyn Iterator<Item = (Position, Source)> + Send>;

impl Media {
    pub fn new(path: PathBuf, frames: Frames) -> Self {
        Self { path, frames: frames.into() }
    }

    pub fn frames(&self) -> MutexGuard<'_, Frames> {
        self.frames.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Reader {
    /// The reader caches up to `max_bytes` of the latest pictures.
    pub fn new(options: DecodeOptions, max_bytes: usize) -> Self {
        Self { options, max_bytes, recent: VecDeque::new(), open: None }
    }

    pub fn photo(&mut self, media: &Media, frame: usize) -> Result<Arc<Photo>> {
        let recent = |frame| {
            let mut all = self.recent.iter();
            all.find(|(key, _)| key.1 == frame && key.0 == media.path).map(|(_, photo)| photo)
        };
        if let Some(photo) = recent(frame) {
            return Ok(photo.clone());
        }
        let fitting = |photo: &Arc<Photo>| self.max_bytes / bytes(photo);
        let back = recent(frame.saturating_add(1)).map_or(0, fitting).clamp(1, BACK_FRAMES) - 1;
        for earlier in frame.saturating_sub(back)..frame {
            self.decode(media, earlier)?;
        }
        self.decode(media, frame)
    }

    /// Counts more frames of a file whose frames are not all known, and stops at the time `until`.
    pub fn count(&mut self, media: &Media, until: Instant) -> Result<()> {
        while Instant::now() < until && media.frames().is_counting {
            let known = media.frames().times.len();
            let next = self.next(media, known);
            let mut frames = media.frames();
            frames.is_counting = matches!(&next, Ok(Some((position, _))) if !position.is_last);
            match next {
                Ok(Some((position, _))) => frames.times.push(position.time.unwrap_or(f64::NAN)),
                Ok(None) | Err(Error::NotAVideo) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn decode(&mut self, media: &Media, frame: usize) -> Result<Arc<Photo>> {
        // This check also rules out a pipe or a device, which might block for ever.
        if !media.path.is_file() {
            let fault = "no such file is there. Paths in records count from the directory in which haarscan runs";
            return Err(Error::Image(fault.to_owned()));
        }
        let is_photo =
            matches!(&*media.frames(), Frames { times, is_counting: false } if times.is_empty());
        let source = match if is_photo { Err(Error::NotAVideo) } else { self.next(media, frame) } {
            Err(Error::NotAVideo) if frame == 0 => Source::file(&media.path),
            next => next?.ok_or_else(|| Error::Image(format!("it has no frame {frame}")))?.1,
        };
        let photo = Arc::new(Decoder::new(self.options).decode(source)?);
        self.recent.push_back(((media.path.clone(), frame), photo.clone()));
        while self.recent.iter().map(|(_, photo)| bytes(photo)).sum::<usize>() > self.max_bytes {
            self.recent.pop_front();
        }
        Ok(photo)
    }

    /// Seeks or skips to a `frame`, and reads it. Returns `None` if that is after the end.
    fn next(&mut self, media: &Media, frame: usize) -> Result<Option<(Position, Source)>> {
        let open = match self.open.take().filter(|open| open.path == media.path) {
            Some(open) => open,
            None => {
                let video = Video::open(&media.path, self.options)?;
                OpenVideo { path: media.path.clone(), video, rest: None }
            }
        };
        let OpenVideo { video, rest, .. } = self.open.insert(open);
        let is_near = |(next, _): &(usize, _)| (*next..next + NEAR_FRAMES).contains(&frame);
        let (next, mut frames) = match rest.take().filter(is_near) {
            Some(near) => near,
            None => {
                let times = media.frames().times.clone();
                let known = frame.min(times.len().saturating_sub(1));
                (known, video.frames_from(known, &times)?)
            }
        };
        let wanted = frames.nth(frame - next);
        *rest = wanted.is_some().then(|| (frame + 1, frames));
        Ok(wanted)
    }
}

fn bytes(photo: &Photo) -> usize {
    photo.picture().as_bytes().len()
}
