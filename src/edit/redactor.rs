//! Finding faces, and hiding them.

use std::cmp::Reverse;
use std::fs::File;
use std::io::{self, BufWriter};
use std::path::Path;

use super::cover::{Cover, Shape, Style};
use crate::batch::Batch;
use crate::detect::{Detector, Findings, Frame};
use crate::media::{
    Container, Decoder, Photo, Picture, PictureFormat, Position, Video, write_atomically,
};
use crate::track::{Sighting, held, is_same_face};
use crate::types::{Detection, Error, Image, Rect, Result};

/// The least scores of faces that are to be hidden. `docs/accuracy.md` has what they find.
const HIDING_SCORE: f64 = 0.5;
const THOROUGH_HIDING_SCORE: f64 = 0.46;
/// The background that a transparent picture is searched on. Both black and white show against it.
const MID_GREY: u8 = 128;
/// The seconds of a frame that has no time, as in MJPEG. ffmpeg takes the same.
const USUAL_PERIOD: f64 = 0.04;

/// Hides the faces in photos, animations and videos, as `haarscan blur` does. It would rather hide
/// too much than miss a face, but no detector finds them all.
///
/// ```
/// # let scratch = tempfile::tempdir()?;
/// # let copy = scratch.path().join("copy.jpg");
/// let mut redactor = haarscan::Redactor::new(&haarscan::Detector::named("yunet")?);
/// redactor.style = haarscan::Style::Pixelate;
/// redactor.blur_file("assets/astronaut.jpg", copy)?;
/// # Ok::<(), haarscan::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Redactor {
    /// What finds the faces. A network's [settings are adapted](Redactor::detector_for) to hiding.
    pub detector: Detector,
    /// How hard a network searches.
    pub effort: Effort,
    /// What takes a face's place.
    pub style: Style,
    /// The outline of what is hidden.
    pub shape: Shape,
    /// The part of a box's size that is also hidden on each side, from 0 to 4.
    pub margin: f64,
    /// The seconds for which a face stays covered before and after it is seen, from 0 to 60.
    pub hold: f64,
    /// The [quality](Picture::with_quality) of JPEG files.
    pub quality: Option<u8>,
}

/// Which images a network searches thoroughly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Effort {
    /// None, as with `--quick`.
    Quick,
    /// Photos but not video, which has many chances at each face.
    Usual,
    /// All, as with `--thorough`.
    Thorough,
}

impl Redactor {
    /// The default margin.
    pub const MARGIN: f64 = 0.1;
    /// The default hold.
    pub const HOLD: f64 = 0.2;

    /// A redactor with the command's defaults.
    pub fn new(detector: &Detector) -> Self {
        Self {
            detector: detector.clone(),
            effort: Effort::Usual,
            style: Style::Blur,
            shape: Shape::Ellipse,
            margin: Self::MARGIN,
            hold: Self::HOLD,
            quality: None,
        }
    }

    /// Fails if a field is out of range, as every method that hides then does.
    pub fn check(&self) -> Result<()> {
        Error::unless_within("the margin", self.margin, 0.0..=4.0)?;
        Error::unless_within("the hold", self.hold, 0.0..=60.0)?;
        Picture::check_quality(self.quality)
    }

    /// A copy of `photo` with its faces hidden. [`Detector::open`] decodes all that a copy needs.
    pub fn blur(&self, photo: &Photo) -> Result<Picture> {
        self.cover(photo, &self.find(photo, Position::default())?.detections)
    }

    /// Writes a copy of a photo, an animation or a video, in the format that the extension of
    /// `output` names. It appears whole or not at all, and replaces any file but the input.
    ///
    /// Returns what was found in each frame, of which a photo has one. A file that fails is named.
    pub fn blur_file(
        &self,
        input: impl AsRef<Path>,
        output: impl AsRef<Path>,
    ) -> Result<Vec<Frame>> {
        let redactor = self.clone();
        self.blur_file_with(input, output, move |photo, position| redactor.find(photo, position))
    }

    /// Like [`Redactor::blur_file`], but hides what `find` gives for each frame.
    pub fn blur_file_with(
        &self,
        input: impl AsRef<Path>,
        output: impl AsRef<Path>,
        find: impl Fn(&Photo, Position) -> Result<Findings> + Send + Sync + 'static,
    ) -> Result<Vec<Frame>> {
        let (input, output) = (input.as_ref(), output.as_ref());
        let about_input = |error: Error| error.about(input.display());
        self.check()?;
        if Container::from_extension(output).is_none() {
            PictureFormat::for_output(output).map_err(|error| error.about(output.display()))?;
        }
        let mut batch = Batch::new(&self.detector_for(false)?);
        batch.decoding.picture = true;
        let video = match Video::open(input, batch.decoding) {
            Err(Error::NotAVideo) => {
                let photo = self.detector.open(input)?;
                let findings = find(&photo, Position::ONLY).map_err(about_input)?;
                let copy = self.cover(&photo, &findings.detections).map_err(about_input)?;
                copy.save_copy(Some(input), output)?;
                return Ok(vec![Frame { number: 0, time: None, findings }]);
            }
            opened => opened.map_err(about_input)?,
        };
        let checked = move |photo: &Photo, position| {
            let findings = find(photo, position)?;
            Detection::rects_in(&findings.detections, findings.size).and(Ok(findings))
        };
        let mut frames = batch.search_video(&video, checked).map_err(about_input)?;
        write_atomically(Some(input), output, |draft| {
            self.copy(&video, &mut frames, output, draft, || ())
        })?;
        Ok(frames)
    }

    /// The detector that searches video, or else photos. A network's is thorough as far as `effort`
    /// says, and unless it has a least score of its own, it gets a low one.
    pub fn detector_for(&self, video: bool) -> Result<Detector> {
        let mut settings = self.detector.settings().clone();
        if self.detector.is_network() {
            let is_thorough = self.effort > if video { Effort::Usual } else { Effort::Quick };
            let score = if is_thorough { THOROUGH_HIDING_SCORE } else { HIDING_SCORE };
            settings.min_score.get_or_insert(score);
            settings.mirror |= is_thorough;
            settings.double |= is_thorough;
        }
        self.detector.with_settings(&settings)
    }

    /// The faces to hide in a photo, or the frame at `position`, which is video if it has a time.
    pub fn find(&self, photo: &Photo, position: Position) -> Result<Findings> {
        let detector = self.detector_for(position.time.is_some())?;
        let mut findings = detector.find(photo)?;
        // A drawing can be all in its alpha, as after an editor's "colour to alpha".
        if is_partly_transparent(photo) {
            let flattened = Picture::from(photo).flattened_on(MID_GREY);
            let faces = &mut findings.detections;
            let mut seen = detector.detect(Image::try_from(&flattened.pixels)?)?;
            seen.retain(|new| !faces.iter().any(|face| is_same_face(face.rect, new.rect)));
            faces.extend(seen);
            faces.sort_by_key(|face| Reverse(face.rect.area()));
        }
        Ok(findings)
    }

    /// A copy of `photo` with these `faces` hidden. Fails if one is outside it.
    pub fn cover(&self, photo: &Photo, faces: &[Detection]) -> Result<Picture> {
        self.check().and(photo.check_picture())?;
        Ok(self.covered(photo, &Detection::rects_in(faces, photo.image().size())?))
    }

    /// Reads `video` again, and writes it to `target` with the faces of all its `frames` hidden.
    ///
    /// The extension of `name` gives the format, so `target` may be a draft. `progress` is called
    /// for each frame, and any warning about the copy is added to the first.
    pub fn copy(
        &self,
        video: &Video,
        frames: &mut [Frame],
        name: &Path,
        target: &Path,
        mut progress: impl FnMut(),
    ) -> Result<()> {
        self.check().and(self.detector.control.check())?;
        let (container, mut sightings) = (Container::from_extension(name), Vec::new());
        for Frame { number, time, findings } in &*frames {
            let faces = Detection::rects_in(&findings.detections, findings.size)?;
            let seconds = time.unwrap_or(*number as f64 * USUAL_PERIOD);
            sightings.push(Sighting { seconds, faces });
        }
        let are_pages = container.is_none() && frames.iter().all(|frame| frame.time.is_none());
        let covers = held(&sightings, if are_pages { 0.0 } else { self.hold });

        let changed = || Error::Image("the input gave other frames when read again".to_owned());
        let mut copied = 0;
        let mut faces_in = |number: usize| {
            self.detector.control.check()?;
            // A copy starts again if its sound does not fit, so only new frames count as progress.
            (copied..=number).for_each(|_| progress());
            copied = copied.max(number + 1);
            covers.get(number).ok_or_else(changed)
        };
        if let Some(container) = container {
            let warning = video.copy(target, container, |number, planes| {
                let (faces, cover) = (faces_in(number as usize)?, self.cover_settings());
                planes.into_iter().for_each(|plane| cover.apply_to_plane(plane, faces));
                Ok(())
            })?;
            frames.first_mut().ok_or_else(changed)?.findings.warn(warning);
        } else {
            let (mut sources, mut decoder) = (video.frames()?, Decoder::new(video.options()));
            let mut pictures = (0..frames.len()).map(|number| {
                let photo = decoder.decode(sources.next().ok_or_else(changed)?.1)?;
                let mut picture = self.covered(&photo, faces_in(number)?);
                // A video's frame lasts until the next, and its last as long as the one before.
                let pair = sightings[number.min(sightings.len().saturating_sub(2))..].first_chunk();
                let duration = pair.map(|[this, next]| next.seconds - this.seconds);
                picture.metadata.duration = picture.metadata.duration.or(duration);
                Ok(picture)
            });
            let mut out = BufWriter::new(File::create(target)?);
            PictureFormat::for_output(name)?.write_all(&mut pictures, &mut out)?;
            out.into_inner().map_err(io::Error::from)?;
        }
        if copied == frames.len() { Ok(()) } else { Err(changed()) }
    }

    fn covered(&self, photo: &Photo, faces: &[Rect]) -> Picture {
        let mut picture = Picture::from(photo).with_quality(self.quality);
        picture.follows_input = true;
        self.cover_settings().apply(&mut picture, faces);
        picture
    }

    fn cover_settings(&self) -> Cover {
        Cover { style: self.style, shape: self.shape, margin: self.margin }
    }
}

fn is_partly_transparent(photo: &Photo) -> bool {
    let (picture, channels) = (photo.picture(), photo.picture().color().channel_count().into());
    let mut pixels = picture.as_bytes().chunks(channels);
    picture.has_alpha() && pixels.any(|pixel| pixel[channels - 1] < u8::MAX)
}
