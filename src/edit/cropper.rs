//! Finding faces, and cutting each out.

use std::fs;
use std::path::{Path, PathBuf};

use super::level::leaning_landmarks;
use super::portrait::{View, eye_angle};
use super::square::Squared;
use crate::detect::{Detector, Findings};
use crate::media::{MetadataKind, Photo, Picture, PictureFormat, Warning, write_atomically};
use crate::types::{Detection, Error, Rect, Result, Settings, Size};

/// The least score while levelling: the face is known to be there, however it is turned.
const LEVELLING_SCORE: f64 = 0.3;
const MAX_SIDE: u32 = 4096;

/// Makes a portrait of each face, as `haarscan crop` does.
///
/// ```
/// let mut cropper = haarscan::Cropper::new(&haarscan::Detector::named("yunet")?);
/// cropper.align = true;
/// let portraits = cropper.crop(&cropper.detector.open("assets/astronaut.jpg")?)?;
/// assert_eq!(portraits[0].pixels().width(), 256);
/// # Ok::<(), haarscan::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cropper {
    /// What finds the faces.
    pub detector: Detector,
    /// The size of each portrait, up to 4,096 a side. With `None`, a crop has the photo's own
    /// pixels, as with `haarscan detect --crop`.
    pub size: Option<Size>,
    /// The part of a box's size that is left on each side, from 0 to 4.
    pub margin: f64,
    /// Turn each portrait so that its eyes are level. This needs a network.
    pub align: bool,
    /// The [quality](Picture::with_quality) of JPEG files.
    pub quality: Option<u8>,
    /// What a portrait keeps of its photo's tags.
    pub metadata: Vec<MetadataKind>,
}

impl Cropper {
    /// The default size.
    pub const SIZE: Size = Size::new(256, 256);
    /// The default margin, which holds the hair and the chin.
    pub const MARGIN: f64 = 0.35;

    /// A cropper with the command's defaults.
    pub fn new(detector: &Detector) -> Self {
        Self {
            detector: detector.clone(),
            size: Some(Self::SIZE),
            margin: Self::MARGIN,
            align: false,
            quality: None,
            metadata: Vec::new(),
        }
    }

    /// Fails if a field is out of range, as every other method then does.
    pub fn check(&self) -> Result<()> {
        Error::unless_within("the margin", self.margin, 0.0..=4.0)?;
        for side in self.size.iter().flat_map(|size| [size.width, size.height]) {
            Error::unless_within("a side of a portrait", side, 1..=MAX_SIDE)?;
        }
        if self.align && !self.detector.is_network() {
            return Err(Error::Settings("aligning needs the eyes, which only yunet finds".into()));
        }
        Picture::check_quality(self.quality)
    }

    /// A portrait of each face in `photo`, from the largest down. [`Detector::open`] decodes all
    /// that they need.
    pub fn crop(&self, photo: &Photo) -> Result<Vec<Picture>> {
        self.find(photo)?.detections.iter().map(|face| self.cut(photo, face)).collect()
    }

    /// Saves the portraits from the image at `input` in `directory`, and returns their paths and
    /// what was found. `b.jpg` gives `b.jpg-1.jpg`, `b.jpg-2.jpg` and so on.
    ///
    /// The caller did not choose those names, so if a file with other content has one of them, this
    /// fails and writes nothing.
    pub fn crop_file(
        &self,
        input: impl AsRef<Path>,
        directory: impl AsRef<Path>,
    ) -> Result<(Vec<PathBuf>, Findings)> {
        let (input, mut files) = (input.as_ref(), Vec::new());
        let photo = self.detector.open(input)?;
        let findings = self.find(&photo).map_err(|error| error.about(input.display()))?;
        let mut name = directory.as_ref().join(input.file_name().unwrap_or_default());
        if PictureFormat::from_extension(&name).is_none() {
            name.add_extension("jpg");
        }
        for (face, number) in findings.detections.iter().zip(1..) {
            let mut stem = name.clone().into_os_string();
            stem.push(format!("-{number}"));
            let path = Path::new(&stem).with_added_extension(name.extension().unwrap_or_default());
            let about_path = |error: Error| error.about(path.display());
            let bytes = self.cut(&photo, face)?.encode(&path).map_err(about_path)?;
            if path.is_file() && !fs::read(&path).is_ok_and(|old| old == bytes) {
                return Err(about_path(Error::Output("another file is in the way".into())));
            }
            files.push((path, bytes));
        }
        for (path, bytes) in &files {
            write_atomically(Some(input), path, |draft| Ok(fs::write(draft, bytes)?))?;
        }
        Ok((files.into_iter().map(|(path, _)| path).collect(), findings))
    }

    /// The faces in `photo`. With `align`, their landmarks are measured again to lean as they do.
    pub fn find(&self, photo: &Photo) -> Result<Findings> {
        self.check()?;
        let squared = Squared::new(photo);
        let findings =
            squared.stored(squared.detector(self.detector.clone())?.find(&squared.photo)?);
        if self.align { self.level(&squared, findings, true) } else { Ok(findings) }
    }

    /// The same for `findings` from elsewhere. Any landmarks that they have are taken as they are.
    pub fn complete(&self, photo: &Photo, findings: Findings) -> Result<Findings> {
        Detection::rects_in(&findings.detections, findings.size)?;
        self.check()?;
        if self.align { self.level(&Squared::new(photo), findings, false) } else { Ok(findings) }
    }

    /// The portrait of one face. Fails if that is outside the photo.
    pub fn cut(&self, photo: &Photo, face: &Detection) -> Result<Picture> {
        self.check().and(photo.check_picture())?;
        Detection::rects_in(&[*face], photo.image().size())?;
        let squared = Squared::new(photo);
        let (photo, face) = (&*squared.photo, squared.shown(face));
        let (source, whole, rect) = (photo.picture(), photo.image().size(), face.rect);
        let pixels = if let Some(size) = self.size {
            let angle = face.landmarks.filter(|_| self.align).map_or(0.0, eye_angle);
            if angle.is_nan() {
                return Err(Error::Image("the landmarks of a box are not numbers".into()));
            }
            // A portrait that is turned could be shifted off its face, so it moves only so far.
            let margin = self.margin * f64::from(rect.width.max(rect.height));
            let room = if angle == 0.0 { f64::INFINITY } else { margin };
            View::new(rect, angle, self.margin, size).shifted_into(whole, room).render(source)
        } else {
            let part = grown(rect, self.margin).intersection(Rect::covering(whole)).unwrap_or(rect);
            source.crop_imm(part.x as u32, part.y as u32, part.width, part.height)
        };
        let mut picture =
            Picture::made_from(photo, pixels, &self.metadata).with_quality(self.quality);
        picture.metadata.tags.remove_projection();
        picture.clear_hidden_colours();
        picture.follows_input = self.size.is_some();
        Ok(picture)
    }

    /// Measures the landmarks of `all` faces, or else of those that have none.
    fn level(&self, squared: &Squared, mut findings: Findings, all: bool) -> Result<Findings> {
        let network =
            self.detector.with_settings(&Settings::default().with_min_score(LEVELLING_SCORE))?;
        for face in findings.detections.iter_mut().filter(|face| all || face.landmarks.is_none()) {
            let mut shown = squared.shown(face);
            shown.landmarks = leaning_landmarks(squared.photo.picture(), &shown, &network)?;
            face.landmarks = squared.stored_face(&shown).landmarks;
        }
        let is_unlevelled = findings.detections.iter().any(|face| face.landmarks.is_none());
        findings.warn(is_unlevelled.then_some(Warning::NotLevelled));
        Ok(findings)
    }
}

fn grown(rect: Rect, margin: f64) -> Rect {
    let [across, down] =
        [rect.width, rect.height].map(|side| (f64::from(side) * margin).round() as u32);
    let (x, y) = (rect.x.saturating_sub_unsigned(across), rect.y.saturating_sub_unsigned(down));
    Rect::new(x, y, rect.width + 2 * across, rect.height + 2 * down)
}
