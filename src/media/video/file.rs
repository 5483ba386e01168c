//! Opening a file or a stream that may have several frames.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::iter;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::copy::{Plane, Transcoder};
use super::probe::Probe;
use super::{Container, playback};
use crate::media::format::Y4M_SIGNATURE;
use crate::media::frames::{self, MAX_IMAGES, MAX_VIDEO_FRAMES, to_the_end};
use crate::media::source::{Positioned, SharedFile, only};
use crate::media::{DecodeOptions, FileFormat, Position, Source, Warning, stream, y4m};
use crate::types::{Error, Result, contain_panic};

/// A file of several frames: a video, an animation, or the pages of a document.
///
/// Any video but Y4M and MJPEG needs `ffmpeg` and `ffprobe` on the PATH. It is probed once, however
/// often its frames are read.
#[derive(Debug)]
pub struct Video {
    path: PathBuf,
    options: DecodeOptions,
    reader: Reader,
    probe: OnceLock<Probe>,
}

/// What decodes the frames.
#[derive(Clone, Copy, Debug)]
enum Reader {
    Ffmpeg,
    Y4m,
    /// JPEG files in a row.
    Mjpeg,
    Images(FileFormat),
}

impl Video {
    /// Opens a file whose frames are to be decoded with `options`. Fails with [`Error::NotAVideo`]
    /// for a still image, and for a pipe, which cannot be read twice.
    pub fn open(path: impl AsRef<Path>, options: DecodeOptions) -> Result<Self> {
        let (path, options) = (path.as_ref(), DecodeOptions { all_frames: true, ..options });
        if !path.metadata()?.is_file() {
            return Err(Error::NotAVideo);
        }
        contain_panic(|| Self::recognise(path, options))?.ok_or(Error::NotAVideo)
    }

    /// Each frame, upright, as it is asked for. If the file is cut short, the last has a warning.
    pub fn frames(&self) -> Result<impl Iterator<Item = (Position, Source)> + Send + use<>> {
        let frames = contain_panic(|| self.read())?;
        Ok(frames.map(|(position, source)| (position.unwrap_or(Position::ONLY), source)))
    }

    /// Writes the video to `target`, with each frame as `edit` leaves it.
    ///
    /// `edit` gets the same [frames](Video::frames), with their numbers. The copy keeps their
    /// times, colours and rotation, and the sound. It has no tags, subtitles, cover or other
    /// tracks, since those can tell a place or show a face.
    ///
    /// Returns a warning if the sound could not be kept as it was. After an error, `target` holds
    /// nothing of use.
    pub fn copy(
        &self,
        target: &Path,
        container: Container,
        mut edit: impl FnMut(u64, [Plane; 3]) -> Result<()>,
    ) -> Result<Option<Warning>> {
        if matches!(self.reader, Reader::Images(_)) {
            return Err(Error::Output("a video is made only from a video".into()));
        }
        Transcoder::new(&self.path, target, container, self.options, self.probe()?)?.run(&mut edit)
    }

    pub(crate) fn options(&self) -> DecodeOptions {
        self.options
    }

    /// `None` for a still image. Unless `options` ask for all frames, any image file counts as one.
    fn recognise(path: &Path, options: DecodeOptions) -> Result<Option<Self>> {
        let has_video_name = FileFormat::from_extension(path) == Some(FileFormat::Video);
        let mut file = BufReader::new(File::open(path)?);
        let head = file.fill_buf()?;
        let has_frames =
            |format| frames::of_image_file(SharedFile::Path(path.into()), format, options);
        let reader = match FileFormat::from_signature(head) {
            _ if head.starts_with(Y4M_SIGNATURE) => Reader::Y4m,
            Some(FileFormat::Jpeg) if has_video_name => Reader::Mjpeg,
            Some(FileFormat::Video) => Reader::Ffmpeg,
            None if has_video_name && !head.is_empty() => Reader::Ffmpeg,
            Some(format)
                if options.all_frames
                    && FileFormat::of_image_file(path, head).is_ok()
                    && has_frames(format)?.is_some() =>
            {
                Reader::Images(format)
            }
            _ => return Ok(None),
        };
        Ok(Some(Self { path: path.to_owned(), options, reader, probe: OnceLock::new() }))
    }

    fn probe(&self) -> Result<&Probe> {
        if let Some(probe) = self.probe.get() {
            return Ok(probe);
        }
        let probe = Probe::run(&self.path, self.options)?;
        Ok(self.probe.get_or_init(|| probe))
    }

    fn read(&self) -> Result<Positioned> {
        let (path, options) = (&*self.path, self.options);
        let file = || File::open(path).map(BufReader::new);
        let (frames, limit) = match self.reader {
            Reader::Ffmpeg => (playback::frames(path, options, self.probe()?)?, MAX_VIDEO_FRAMES),
            Reader::Y4m => (y4m::frames(file()?, options)?, MAX_VIDEO_FRAMES),
            Reader::Mjpeg => {
                let mut frames = stream::images(file()?, options)?.peekable();
                return Ok(Box::new(iter::from_fn(move || {
                    let ((position, source), is_last) = (frames.next()?, frames.peek().is_none());
                    Some((position.map(|position| Position { is_last, ..position }), source))
                })));
            }
            Reader::Images(format) => {
                let frames = frames::of_image_file(SharedFile::Path(path.into()), format, options)?;
                (frames.ok_or(Error::NotAVideo)?, MAX_IMAGES)
            }
        };
        // Decoders report a failing disk as they do a cut file. Reading the file through tells which.
        let path = self.path.clone();
        let checked = frames.map(move |frame| {
            if matches!(frame, Err(Error::Decode(_))) {
                io::copy(&mut File::open(&path)?, &mut io::sink())?;
            }
            frame
        });
        Ok(to_the_end(Box::new(checked), limit))
    }
}

/// Opens the video at `source` and [copies](Video::copy) it, in one call. Returns any warning about
/// its sound, in words.
pub fn transcode(
    source: &Path,
    target: &Path,
    container: Container,
    options: DecodeOptions,
    edit: impl FnMut(u64, [Plane; 3]) -> Result<()>,
) -> Result<Option<&'static str>> {
    Ok(match Video::open(source, options)?.copy(target, container, edit)? {
        Some(Warning::SoundChanged(loss)) => Some(loss),
        _ => None,
    })
}

impl Source {
    /// Each frame of a video file, or else the file's one image, which has no position. With
    /// [`DecodeOptions::all_frames`], also each frame of an animation and each page.
    ///
    /// Frames are read as they are asked for, and only for these `options`. Any video but Y4M takes
    /// ffmpeg, which ends when the iterator is dropped. If the file is cut short, the last frame
    /// has a [warning](crate::Photo::warning).
    pub fn frames(
        path: impl Into<PathBuf>,
        options: DecodeOptions,
    ) -> impl Iterator<Item = (Option<Position>, Self)> + Send {
        let path = path.into();
        lazily(move || {
            if !path.metadata()?.is_file() {
                return stream::images(BufReader::new(File::open(&path)?), options);
            }
            match Video::recognise(&path, options)? {
                Some(video) => video.read(),
                None => Ok(only(Source::file(path))),
            }
        })
    }

    /// The same for what `reader` holds: a Y4M video, one image, or several in a row. An error in
    /// reading is the last source.
    pub fn stream(
        reader: impl Read + Send + 'static,
        options: DecodeOptions,
    ) -> impl Iterator<Item = (Option<Position>, Self)> + Send {
        lazily(move || stream::images(reader, options))
    }
}

fn lazily(
    open: impl FnOnce() -> Result<Positioned> + Send,
) -> impl Iterator<Item = (Option<Position>, Source)> + Send {
    let opened = iter::once_with(move || contain_panic(open));
    opened.flat_map(|opened| opened.unwrap_or_else(|error| only(Source::failed(error))))
}
