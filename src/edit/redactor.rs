//! [`Redactor`], its settings, and how it finds and hides the faces in one photo.

use std::cmp::Reverse;

use super::cover::{Cover, Covers, Shape, Style};
use super::square::Squared;
use crate::detect::{Cascade, Detector, Findings};
use crate::media::video::Encoding;
use crate::media::{Container, MetadataKind, Photo, Picture, Plane};
use crate::track::{Choice, Chooser, DEFAULT_HOLD, Moment, Spot};
use crate::types::{Detection, Error, Image, Result, Settings};

/// The least score of a face to hide in a quick or a thorough search. The usual search keeps the
/// second look's default. `docs/accuracy.md` says how many faces each finds.
const HIDING_SCORE: f64 = 0.5;
/// A box that scores this much, but too little to be hidden, is suggested for review. The search
/// considers such boxes in any case, so asking for them does not change any other box.
const NEAR_MISS_SCORE: f64 = 0.4;
/// The background that a transparent picture is searched on. Both black and white show against it.
const MID_GREY: u8 = 128;
/// Two boxes show the same face if their intersection is at least this share of their union.
const SAME_FACE_OVERLAP: f64 = 0.5;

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
    /// The detector that finds the faces. A network's settings are
    /// [adapted](Redactor::hiding_detector) to hiding.
    pub detector: Detector,
    /// How hard a network searches.
    pub effort: Effort,
    /// What takes a face's place.
    pub style: Style,
    /// The outline of what is hidden.
    pub shape: Shape,
    /// The extra width to hide on each side of a box, as a share of its size, from 0 to 4.
    pub margin: f64,
    /// The seconds for which a face stays covered before and after it is seen, from 0 to 60.
    pub hold: f64,
    /// The faces to leave visible. In a video, each is followed along its track.
    pub keep: Vec<Spot>,
    /// The only faces to hide. If this is empty, all faces but those in `keep` are hidden.
    pub only: Vec<Spot>,
    /// The quality of [JPEG files](Picture::with_quality) and of video, from 1 to 100. The default
    /// for video is 80.
    pub quality: Option<u8>,
    /// One of ffmpeg's video encoders, such as `h264_nvenc`, in place of the usual one.
    pub encoder: Option<String>,
    /// The kinds of metadata that a copy keeps from its input.
    pub metadata: Vec<MetadataKind>,
}

/// How hard a network searches for faces to hide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Effort {
    /// A search with no second look, as with `--quick`. It misses most sideways and dark faces.
    Quick,
    /// A search with a [second look](crate::Settings::second_look).
    Usual,
    /// A search that adds a doubled copy and every mirror image, and has a lower threshold, as with
    /// `--thorough`.
    Thorough,
}

impl Redactor {
    /// The default margin.
    pub const MARGIN: f64 = 0.1;
    /// The default hold.
    pub const HOLD: f64 = DEFAULT_HOLD;

    /// A redactor with the command's defaults.
    pub fn new(detector: &Detector) -> Self {
        Self {
            detector: detector.clone(),
            effort: Effort::Usual,
            style: Style::Blur,
            shape: Shape::Auto,
            margin: Self::MARGIN,
            hold: Self::HOLD,
            keep: Vec::new(),
            only: Vec::new(),
            quality: None,
            encoder: None,
            metadata: Vec::new(),
        }
    }

    /// Fails if a field is out of range or contradicts another. Every method that hides faces makes
    /// this check too.
    pub fn check(&self) -> Result<()> {
        Error::check_range("the margin", self.margin, 0.0..=4.0)?;
        Error::check_range("the hold", self.hold, 0.0..=60.0)?;
        if self.effort == Effort::Quick && self.detector.settings().second_look {
            return Err(Error::Settings("a quick search takes no second look".into()));
        }
        if !self.keep.is_empty() && !self.only.is_empty() {
            return Err(Error::Settings(
                "give faces to keep or the only ones to hide, not both".into(),
            ));
        }
        Picture::check_quality(self.quality)
    }

    /// A copy of `photo` with its faces hidden. Use [`Detector::open`] to decode a suitable photo.
    pub fn blur(&self, photo: &Photo) -> Result<Picture> {
        self.cover(photo, &self.find(photo)?.detections)
    }

    /// The detector that the search really uses: `detector`, with a network's settings adapted to
    /// `effort`.
    pub fn hiding_detector(&self) -> Result<Detector> {
        let mut settings = self.detector.settings().clone();
        if self.uses_network() {
            settings.second_look = self.effort > Effort::Quick;
            settings.mirror |= self.effort == Effort::Thorough;
            settings.double |= self.effort == Effort::Thorough;
            if self.effort != Effort::Usual {
                settings.min_score.get_or_insert(HIDING_SCORE);
            }
        }
        self.detector.with_settings(&settings)
    }

    /// The faces in a photo, with those that are to stay visible [marked](Redactor::choose).
    pub fn find(&self, photo: &Photo) -> Result<Findings> {
        let detector = self.hiding_detector()?;
        let mut settings = detector.settings().clone();
        // The largest of many weak boxes is seldom a face.
        if !self.uses_network() || settings.largest {
            return self.choose(self.search(photo, detector)?);
        }
        let threshold = settings.min_score.unwrap_or(Settings::SECOND_LOOK_SCORE);
        settings.min_score = Some(threshold.min(NEAR_MISS_SCORE));
        let mut findings = self.search(photo, detector.with_settings(&settings)?)?;
        let is_weak = |face: &mut Detection| {
            face.score < threshold && detector.cascades()[face.cascade].is_network()
        };
        let near_misses = findings.detections.extract_if(.., is_weak).collect();
        findings.suggest(near_misses);
        self.choose(findings)
    }

    /// Sets [`Detection::keep`] in the `findings` of a photo, as `keep` or `only` asks. Fails if
    /// there is no face at one of their points.
    pub fn choose(&self, mut findings: Findings) -> Result<Findings> {
        let mut chooser = self.chooser();
        let moment = Moment { size: findings.size, ..Moment::default() };
        chooser.push(0.0, moment, findings.detections).and_then(|()| chooser.finish())?;
        findings.detections = chooser.pop().unwrap_or_default().faces;
        Ok(findings)
    }

    pub(super) fn chooser(&self) -> Chooser {
        match self.only.is_empty() {
            true => Chooser::new(Choice::Keep, &self.keep),
            false => Chooser::new(Choice::Only, &self.only),
        }
    }

    pub(super) fn uses_network(&self) -> bool {
        self.detector.cascades().iter().any(Cascade::is_network)
    }

    /// Searches `photo` as a viewer would see it: with square pixels, and with any transparency.
    pub(super) fn search(&self, photo: &Photo, detector: Detector) -> Result<Findings> {
        let squared = Squared::new(photo);
        let detector = squared.detector(detector)?;
        let photo = &*squared.photo;
        let mut findings = detector.find(photo)?;
        // A face may show only in the alpha channel, as after an editor's "colour to alpha".
        if is_partly_transparent(photo) {
            let flattened = Picture::from(photo).flattened_on(MID_GREY);
            let faces = &mut findings.detections;
            let mut extra = detector.detect(Image::try_from(flattened.pixels())?)?;
            let is_beaten = |face: &Detection, others: &[Detection]| {
                let is_same =
                    |other: &Detection| other.rect.overlap(face.rect) >= SAME_FACE_OVERLAP;
                others.iter().any(|other| is_same(other) && other.score >= face.score)
            };
            extra.retain(|new| !is_beaten(new, faces));
            faces.retain(|face| !is_beaten(face, &extra));
            faces.extend(extra);
            faces.sort_by_key(|face| Reverse(face.rect.area()));
        }
        Ok(squared.stored_findings(findings))
    }

    /// A copy of `photo` with these `faces` hidden, except those marked to keep. Fails if a face is
    /// outside the photo.
    pub fn cover(&self, photo: &Photo, faces: &[Detection]) -> Result<Picture> {
        self.check().and(photo.check_picture())?;
        Detection::check_inside(faces, photo.size())?;
        Ok(self.cover_unchecked(photo, faces))
    }

    /// Like [`Redactor::cover`], for a caller that has made the checks already.
    pub(super) fn cover_unchecked(&self, photo: &Photo, faces: &[Detection]) -> Picture {
        let squared = Squared::new(photo);
        let shown = |face| squared.shown_face(face);
        let (photo, faces) = (&*squared.photo, Vec::from_iter(faces.iter().map(shown)));
        let mut picture = Picture::from_photo(photo, photo.lazy_picture().clone(), &self.metadata)
            .edited(photo, Covers { cover: self.cover_settings(), faces });
        picture.quality = self.quality;
        picture.follows_input = true;
        picture.clear_hidden_colours();
        picture
    }

    /// Hides the `faces` in the planes of a video's frame.
    pub(super) fn cover_planes(&self, planes: [Plane; 3], faces: &[Detection]) {
        planes.into_iter().for_each(|plane| self.cover_settings().apply_to_plane(plane, faces));
    }

    pub(super) fn encoding(&self, container: Container) -> Encoding<'_> {
        let Self { encoder, quality, metadata, .. } = self;
        Encoding { container, encoder: encoder.as_deref(), quality: *quality, metadata }
    }

    fn cover_settings(&self) -> Cover {
        Cover { style: self.style, shape: self.shape, margin: self.margin }
    }
}

fn is_partly_transparent(photo: &Photo) -> bool {
    let colour = photo.lazy_picture().color();
    let pixels = || photo.picture().as_bytes().chunks(colour.channel_count().into());
    colour.has_alpha() && pixels().any(|pixel| pixel.last() < Some(&u8::MAX))
}
