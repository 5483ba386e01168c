//! Opening a file or a stream that may have several frames.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::iter;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::playback::Seek;
use super::probe::Probe;
use super::{Container, Encoding, Transcoder, playback};
use crate::media::format::Y4M_SIGNATURE;
use crate::media::frames::{self, MAX_IMAGES, MAX_VIDEO_FRAMES, with_last_marked};
use crate::media::source::{Content, PositionedSources, SharedFile, single};
use crate::media::tags::video as tags;
use crate::media::{
    DecodeOptions, FileFormat, MetadataKind, PictureFormat, Plane, Position, Source, Warning,
    stream, y4m,
};
use crate::types::{Error, Result, contain_panic};

/// A file of several frames: a video, an animation, or the pages of a document.
///
/// Any video but Y4M and MJPEG needs `ffmpeg` and `ffprobe` on the PATH. The file is probed once,
/// however often its frames are read.
#[derive(Debug)]
pub struct Video {
    file: SharedFile,
    options: DecodeOptions,
    reader: Reader,
    probe: OnceLock<Probe>,
}

type VideoFrames = Box<dyn Iterator<Item = (Position, Source)> + Send>;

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
        Self::from_source(&Source::file(path.as_ref()), options)
    }

    /// Like [`Video::open`], for the [file](Source::file) or the [bytes](Source::bytes) of a
    /// `source`. A video that needs ffmpeg can be read only from a file.
    pub fn from_source(source: &Source, options: DecodeOptions) -> Result<Self> {
        let file = match &source.content {
            Content::File(path) if path.metadata()?.is_file() => {
                SharedFile::Path(path.as_path().into())
            }
            // Bytes with a warning about their stream are treated as a still image, which keeps the
            // warning.
            Content::Bytes(bytes) if source.warning.is_none() => {
                SharedFile::Bytes(bytes[..].into())
            }
            _ => return Err(Error::NotAVideo),
        };
        let options = DecodeOptions { all_frames: true, ..options };
        contain_panic(|| Self::recognise(file, options))?.ok_or(Error::NotAVideo)
    }

    /// The upright frames, which are read as they are asked for. If the file is cut short, the last
    /// has a warning.
    pub fn frames(&self) -> Result<impl Iterator<Item = (Position, Source)> + Send + use<>> {
        let frames = contain_panic(|| self.read())?;
        Ok(frames.map(|(position, source)| (position.unwrap_or(Position::ONLY), source)))
    }

    /// Like [`Video::frames`], but starts at the frame numbered `first`.
    ///
    /// `times` are those that an earlier reading gave for all the frames. With them, most videos
    /// need not be decoded from their start.
    pub fn frames_from(&self, first: usize, times: &[f64]) -> Result<VideoFrames> {
        Ok(match self.seek(first, times)? {
            Some(frames) => frames,
            None => Box::new(self.frames()?.skip(first)),
        })
    }

    /// Tries to seek to the frame numbered `first`. Returns `None` unless a seek leads to a frame
    /// that has exactly its time.
    fn seek(&self, first: usize, times: &[f64]) -> Result<Option<VideoFrames>> {
        let (Reader::Ffmpeg, Some(&[.., before, time])) = (self.reader, times.get(..=first)) else {
            return Ok(None);
        };
        let probe = self.probe()?;
        for lead in probe.seek_leads(times).iter().take_while(|&&lead| lead < time) {
            // ffmpeg rounds the start to its time base, which may be a whole frame, so the start
            // lies only a quarter of a frame early.
            let seek = Seek { jump: time - lead, start: time - (time - before) / 4.0 };
            let frames = playback::frames(self.path()?, self.options, probe, Some(seek))?;
            let frames =
                with_last_marked(frames, MAX_VIDEO_FRAMES).map(move |(position, source)| {
                    let position = position.unwrap_or_default();
                    (Position { frame: position.frame + first as u64, ..position }, source)
                });
            let mut frames = frames.peekable();
            if frames.peek().is_some_and(|(position, _)| position.time == Some(time)) {
                return Ok(Some(Box::new(frames)));
            }
        }
        Ok(None)
    }

    /// Writes the video to `target`, with each frame as `edit` leaves it.
    ///
    /// `edit` gets the planes of the same [frames](Video::frames), with their numbers. The copy
    /// keeps their times, colours, rotation and projection, and the sound that is played. It has no
    /// tags, subtitles or cover, since those can reveal a place or show a face.
    ///
    /// Returns warnings about the tracks that could not be kept as they were. After an error,
    /// `target` holds nothing of use.
    pub fn copy(
        &self,
        target: &Path,
        container: Container,
        edit: impl FnMut(u64, [Plane; 3]) -> Result<()>,
    ) -> Result<Vec<Warning>> {
        let transcoder =
            self.transcoder(Encoding { container, encoder: None, quality: None, metadata: &[] })?;
        transcoder.run(target, edit)?;
        Ok(transcoder.warnings)
    }

    /// Plans a copy as a video, and fails if it cannot be made.
    pub(crate) fn transcoder(&self, encoding: Encoding) -> Result<Transcoder<'_>> {
        if self.is_image_file() {
            return Err(Error::Output("a video is made only from a video".into()));
        }
        self.check_one_stream()?;
        Transcoder::new(self.path()?, self.options, self.probe()?, encoding)
    }

    /// Fails if a copy as pictures in this `format` would lose a picture stream, or any of the
    /// `metadata` that was asked for.
    pub(crate) fn check_copy_as(
        &self,
        format: PictureFormat,
        metadata: &[MetadataKind],
    ) -> Result<()> {
        let Reader::Ffmpeg = self.reader else { return Ok(()) };
        self.check_one_stream()?;
        format.check_tags(&tags::for_pictures(&self.probe()?.tags).only(metadata))
    }

    /// Fails if a copy would lose a picture stream.
    fn check_one_stream(&self) -> Result<()> {
        let Reader::Ffmpeg = self.reader else { return Ok(()) };
        let Some(other) = self.probe()?.other_pictures.first() else { return Ok(()) };
        Err(Error::Output(format!(
            "it has several picture streams, and a copy would lose all but the first; give each a \
             file of its own, as with `ffmpeg -i INPUT -map 0:{other} -map 0:a? -c copy PART.mp4`"
        )))
    }

    /// Whether the file is an animation or has pages, as opposed to being a video.
    pub(crate) fn is_image_file(&self) -> bool {
        matches!(self.reader, Reader::Images(_))
    }

    pub(crate) fn options(&self) -> DecodeOptions {
        self.options
    }

    /// Chooses a reader for `file`, or returns `None` for a still image. Unless `options` ask for
    /// all frames, every image file counts as still.
    fn recognise(file: SharedFile, options: DecodeOptions) -> Result<Option<Self>> {
        let path = file.path().unwrap_or(Path::new(""));
        let has_video_name = FileFormat::from_extension(path) == Some(FileFormat::Video);
        let mut input = file.open()?;
        let head = input.fill_buf()?;
        let has_frames = |format| frames::of_image_file(file.clone(), format, options);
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
        Ok(Some(Self { file, options, reader, probe: OnceLock::new() }))
    }

    fn path(&self) -> Result<&Path> {
        self.file.path().ok_or_else(|| FileFormat::Video.refusal())
    }

    fn probe(&self) -> Result<&Probe> {
        if let Some(probe) = self.probe.get() {
            return Ok(probe);
        }
        let probe = Probe::run(self.path()?, self.options)?;
        Ok(self.probe.get_or_init(|| probe))
    }

    fn read(&self) -> Result<PositionedSources> {
        let (file, options) = (self.file.clone(), self.options);
        let (frames, limit) = match self.reader {
            Reader::Ffmpeg => {
                (playback::frames(self.path()?, options, self.probe()?, None)?, MAX_VIDEO_FRAMES)
            }
            Reader::Y4m => (y4m::frames(file.open()?, options)?, MAX_VIDEO_FRAMES),
            Reader::Mjpeg => {
                let mut frames = stream::images(file.open()?, options)?.peekable();
                return Ok(Box::new(iter::from_fn(move || {
                    let ((position, source), is_last) = (frames.next()?, frames.peek().is_none());
                    Some((position.map(|position| Position { is_last, ..position }), source))
                })));
            }
            Reader::Images(format) => {
                let frames = frames::of_image_file(file.clone(), format, options)?;
                (frames.ok_or(Error::NotAVideo)?, MAX_IMAGES)
            }
        };
        // Decoders report a failing disk in the same way as a truncated file. Reading the whole
        // file shows which it is.
        let checked = frames.map(move |frame| {
            if matches!(frame, Err(Error::Decode(_))) {
                io::copy(&mut file.open()?, &mut io::sink())?;
            }
            frame
        });
        Ok(with_last_marked(Box::new(checked), limit))
    }
}

/// Opens the video at `source` and [copies](Video::copy) it, in one call. Returns a summary of the
/// first warning, if there is one.
pub fn transcode(
    source: &Path,
    target: &Path,
    container: Container,
    options: DecodeOptions,
    edit: impl FnMut(u64, [Plane; 3]) -> Result<()>,
) -> Result<Option<&'static str>> {
    let warnings = Video::open(source, options)?.copy(target, container, edit)?;
    Ok(warnings.first().map(|warning| match warning {
        Warning::SoundEncoded { .. } => "the sound was encoded anew",
        _ => "the copy lacks a track of sound or of subtitles",
    }))
}

impl Source {
    /// Each frame of a video file, or else the file's one image, which has no position. With
    /// [`DecodeOptions::all_frames`], also each frame of an animation and each page.
    ///
    /// Frames are read as they are asked for, and can be decoded only with these `options`. Any
    /// video but Y4M and MJPEG needs ffmpeg, which ends when the iterator is dropped. If the file
    /// is cut short, the last frame has a [warning](crate::Photo::warning).
    pub fn frames(
        path: impl Into<PathBuf>,
        options: DecodeOptions,
    ) -> impl Iterator<Item = (Option<Position>, Self)> + Send {
        let path = path.into();
        lazily(move || {
            if !path.metadata()?.is_file() {
                return stream::images(BufReader::new(File::open(&path)?), options);
            }
            match Video::recognise(SharedFile::Path(path.as_path().into()), options)? {
                Some(video) => video.read(),
                None => Ok(single(Source::file(path))),
            }
        })
    }

    /// Like [`Source::frames`], for what `reader` holds: a Y4M video, one image, or several in a
    /// row. An error in reading becomes the last source.
    pub fn stream(
        reader: impl Read + Send + 'static,
        options: DecodeOptions,
    ) -> impl Iterator<Item = (Option<Position>, Self)> + Send {
        lazily(move || stream::images(reader, options))
    }
}

/// Calls `open` when the first image is asked for. An error becomes the only source.
fn lazily(
    open: impl FnOnce() -> Result<PositionedSources> + Send,
) -> impl Iterator<Item = (Option<Position>, Source)> + Send {
    let opened = iter::once_with(move || contain_panic(open));
    opened.flat_map(|opened| opened.unwrap_or_else(|error| single(Source::failed(error))))
}
