//! Writes blurred copies of files. A video or an animation is read twice: once to search its
//! frames, and once to cover them.

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::Path;

use super::{GivenBoxes, Redactor};
use crate::batch::Batch;
use crate::detect::Frame;
use crate::media::video::{Presentation, Transcoder};
use crate::media::{Container, Decoder, PictureFormat, Position, Video, write_atomically};
use crate::types::{Detection, Error, Result};

/// Browsers slow down any frame of a GIF that is shorter than two hundredths of a second.
const MIN_GIF_FRAME_SECONDS: f64 = 0.0199;

/// A checked plan for a blurred copy of a video or an animation, made by [`Redactor::plan`].
#[derive(Debug)]
pub struct CopyPlan<'a> {
    redactor: &'a Redactor,
    video: &'a Video,
    output: Output<'a>,
}

#[derive(Debug)]
enum Output<'a> {
    Video(Box<Transcoder<'a>>),
    Pictures(PictureFormat),
}

impl Redactor {
    /// Writes a copy of a photo, an animation or a video, in the format that the extension of
    /// `output` names. It appears whole or not at all, and replaces any file but the input.
    ///
    /// Returns what was found in each frame, of which a photo has one. An error names the file.
    pub fn blur_file(
        &self,
        input: impl AsRef<Path>,
        output: impl AsRef<Path>,
    ) -> Result<Vec<Frame>> {
        self.blur_file_with(input, output, |_: &_, _| Ok(None))
    }

    /// Like [`Redactor::blur_file`], but searches only the frames that have no `given` boxes.
    pub fn blur_file_with(
        &self,
        input: impl AsRef<Path>,
        output: impl AsRef<Path>,
        given: impl GivenBoxes,
    ) -> Result<Vec<Frame>> {
        let (input, output) = (input.as_ref(), output.as_ref());
        let about_input = |error: Error| error.about(input.display());
        self.check()?;
        let mut batch = Batch::new(&self.hiding_detector()?);
        batch.decoding.picture = true;
        if output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("y4m")) {
            return self.blur_y4m_file(&batch, input, output, given).map_err(about_input);
        }
        if Container::from_extension(output).is_none() {
            PictureFormat::for_output(output).map_err(|error| error.about(output.display()))?;
        }
        let video = match Video::open(input, batch.decoding) {
            Err(Error::NotAVideo) => {
                let photo = self.detector.open(input)?;
                let found = |given: Option<_>| {
                    given.map_or_else(|| self.find(&photo), |given| self.choose(given))
                };
                let findings =
                    given(&photo, Position::ONLY).and_then(found).map_err(about_input)?;
                let copy = self.cover(&photo, &findings.detections).map_err(about_input)?;
                copy.save_copy(Some(input), output)?;
                return Ok(vec![Frame { number: 0, time: None, findings }]);
            }
            opened => opened.map_err(about_input)?,
        };
        let plan = self.plan(&video, output).map_err(about_input)?;
        let mut frames = self.follow(&batch, &video, given).map_err(about_input)?;
        write_atomically(Some(input), output, |draft| plan.write(&mut frames, draft, || ()))?;
        Ok(frames)
    }

    /// Plans a copy of `video` in the format that the extension of `name` gives. It fails if such a
    /// copy cannot be made, so call it before the search.
    pub fn plan<'a>(&'a self, video: &'a Video, name: &Path) -> Result<CopyPlan<'a>> {
        self.check()?;
        let output = match Container::from_extension(name) {
            Some(container) => Output::Video(video.transcoder(self.encoding(container))?.into()),
            None => {
                let format = PictureFormat::for_output(name)?;
                video.check_copy_as(format, &self.metadata)?;
                Output::Pictures(format)
            }
        };
        Ok(CopyPlan { redactor: self, video, output })
    }
}

impl CopyPlan<'_> {
    /// Reads the video again, and writes it to `target` with the faces in `frames` hidden. The
    /// frames usually come from [`Redactor::follow`], and their boxes are used exactly as they are.
    ///
    /// `progress` is called for each frame. Warnings about the copy are added to the first frame.
    pub fn write(
        &self,
        frames: &mut [Frame],
        target: &Path,
        mut progress: impl FnMut(),
    ) -> Result<()> {
        let redactor = self.redactor;
        redactor.detector.control.check()?;
        let mut faces_by_frame = frames.iter().map(|frame| &frame.findings.detections[..]);
        let mut next_faces = || {
            progress();
            redactor.detector.control.check().and(faces_by_frame.next().ok_or_else(input_changed))
        };
        match &self.output {
            Output::Video(transcoder) => transcoder.run(target, |_, planes| {
                next_faces().map(|faces| redactor.cover_planes(planes, faces))
            })?,
            Output::Pictures(format) => self.write_pictures(*format, frames, target, next_faces)?,
        }
        if faces_by_frame.next().is_some() {
            return Err(input_changed());
        }
        if let (Output::Video(transcoder), [first, ..]) = (&self.output, frames) {
            for warning in &transcoder.warnings {
                first.findings.warn(Some(warning.clone()));
            }
        }
        Ok(())
    }

    fn write_pictures<'a>(
        &self,
        format: PictureFormat,
        frames: &[Frame],
        target: &Path,
        mut next_faces: impl FnMut() -> Result<&'a [Detection]>,
    ) -> Result<()> {
        // A video with more frames a second than a GIF can have loses some of them.
        let is_thinned = format == PictureFormat::Gif && !self.video.is_image_file();
        let seconds = |frame: &Frame| {
            frame.time.unwrap_or(frame.number as f64 * Presentation::DEFAULT_PERIOD)
        };
        let mut shown: Vec<_> = frames.iter().map(seconds).enumerate().collect();
        shown.dedup_by(|(_, later), (_, earlier)| {
            is_thinned && (0.0..MIN_GIF_FRAME_SECONDS).contains(&(*later - *earlier))
        });
        // A video's last frame lasts as long as the one before it.
        let end = frames.last_chunk().map(|[before, last]| 2.0 * seconds(last) - seconds(before));

        let (mut sources, mut decoder) = (self.video.frames()?, Decoder::new(self.video.options()));
        let mut pictures = shown.iter().enumerate().map(|(index, &(number, start))| {
            let (source, faces) = (sources.next().ok_or_else(input_changed)?.1, next_faces()?);
            let mut picture = self.redactor.cover_unchecked(&decoder.decode(source)?, faces);
            let next = shown.get(index + 1);
            let duration = next.map(|&(_, seconds)| seconds).or(end).map(|end| end - start);
            let shortest = if is_thinned { MIN_GIF_FRAME_SECONDS } else { 0.0 };
            picture.metadata.duration =
                picture.metadata.duration.or(duration.map(|seconds| seconds.max(shortest)));
            // Skip the frames that were dropped between this picture and the next.
            for _ in number + 1..next.map_or(frames.len(), |&(number, _)| number) {
                sources.next().ok_or_else(input_changed).and(next_faces())?;
            }
            Ok(picture)
        });
        let mut out = BufWriter::new(File::create(target)?);
        format.write_all(&mut pictures, &mut out)?;
        Ok(out.into_inner().map(drop).map_err(io::Error::from)?)
    }
}

fn input_changed() -> Error {
    Error::Image("the input gave other frames when read again".to_owned())
}
