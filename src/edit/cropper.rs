//! [`Cropper`], which finds faces and cuts each one out.

use std::cell::LazyCell;
use std::fs;
use std::path::{Path, PathBuf};

use image::DynamicImage;

use super::lean::leaning_landmarks;
use super::portrait::eye_angle;
use super::square::Squared;
use super::{arcface, framing};
use crate::detect::{Cascade, Detector, Findings};
use crate::media::{
    FileFormat, MetadataKind, Photo, Picture, PictureFormat, Warning, write_atomically,
};
use crate::types::{Detection, Error, Rect, Result, Settings, Size};

/// The least score while a face's lean is measured. It is low, as the face is known to be there.
const LEAN_MIN_SCORE: f64 = 0.3;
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
    /// The detector that finds the faces.
    pub detector: Detector,
    /// The size of each portrait, up to 4,096 a side. With `None`, a crop has the photo's own
    /// pixels, as with `haarscan detect --crop`.
    pub size: Option<Size>,
    /// The space to leave on each side of a box, as a share of its size, from 0 to 4. A portrait
    /// has less where the photo has no more to show.
    pub margin: f64,
    /// Whether to turn each face upright, so that its eyes are level. This needs a network.
    pub align: bool,
    /// Whether to make one picture of all the faces, or of the photo's middle if it has none.
    pub group: bool,
    /// Whether to make each portrait 112x112, with its landmarks where ArcFace recognition models
    /// expect them. This needs a network, and `size` and `margin` must stay at their defaults.
    pub arcface: bool,
    /// The [quality](Picture::with_quality) of JPEG files.
    pub quality: Option<u8>,
    /// The kinds of metadata that a portrait keeps from its photo.
    pub metadata: Vec<MetadataKind>,
}

impl Cropper {
    /// The default size.
    pub const SIZE: Size = Size::new(256, 256);
    /// The default margin, which is enough for the hair and the chin.
    pub const MARGIN: f64 = 0.35;

    /// A cropper with the command's defaults.
    pub fn new(detector: &Detector) -> Self {
        Self {
            detector: detector.clone(),
            size: Some(Self::SIZE),
            margin: Self::MARGIN,
            align: false,
            group: false,
            arcface: false,
            quality: None,
            metadata: Vec::new(),
        }
    }

    /// Fails if a field is out of range or contradicts another. Every method that finds or cuts
    /// faces makes this check too.
    pub fn check(&self) -> Result<()> {
        Error::check_range("the margin", self.margin, 0.0..=4.0)?;
        for side in self.size.iter().flat_map(|size| [size.width, size.height]) {
            Error::check_range("a side of a portrait", side, 1..=MAX_SIDE)?;
        }
        let is_framed = self.size != Some(Self::SIZE) || self.margin != Self::MARGIN;
        let fault = if self.group && self.needs_landmarks() {
            "a group cannot be aligned, since each face has its own lean"
        } else if self.group && self.detector.settings().largest {
            "a group shows all the faces, not only the largest"
        } else if self.arcface && is_framed {
            "arcface sets the size and the margin itself"
        } else if self.needs_landmarks()
            && !self.detector.cascades().iter().all(Cascade::is_network)
        {
            "aligning needs the eyes, which only yunet finds, so it takes no other model"
        } else {
            return Picture::check_quality(self.quality);
        };
        Err(Error::Settings(fault.into()))
    }

    /// Whether a photo gives at most one picture, which can then be given a name of its own.
    pub fn makes_one(&self) -> bool {
        self.group || self.detector.settings().largest
    }

    /// A portrait of each face in `photo`, from the largest down, or the one picture of a `group`.
    /// Use [`Detector::open`] to decode a suitable photo.
    pub fn crop(&self, photo: &Photo) -> Result<Vec<Picture>> {
        self.cut(photo, &self.find(photo)?.detections)?.collect()
    }

    /// Saves the portraits from the image at `input`, and returns their paths and what was found.
    ///
    /// In a directory, `b.jpg` gives `b.jpg-1.jpg`, `b.jpg-2.jpg` and so on, or `b.jpg` for a
    /// `group`. The caller did not choose those names, so if a file with other content has one of
    /// them, this fails and writes nothing.
    ///
    /// If the cropper [makes one](Cropper::makes_one) picture, `output` may be its file, with an
    /// image's extension. That replaces any file but the input, and fails if there is no picture.
    pub fn crop_file(
        &self,
        input: impl AsRef<Path>,
        output: impl AsRef<Path>,
    ) -> Result<(Vec<PathBuf>, Findings)> {
        let (input, output) = (input.as_ref(), output.as_ref());
        let is_named = FileFormat::from_extension(output).is_some() && !output.is_dir();
        if is_named && !self.makes_one() {
            let fault = "a photo may have several faces, so name a directory, or ask for only the \
                         largest or for a group";
            return Err(Error::Output(fault.into()).about(output.display()));
        }
        let about_input = |error: Error| error.about(input.display());
        let photo = self.detector.open(input)?;
        let findings = self.find(&photo).map_err(about_input)?;
        let mut files = Vec::new();
        if is_named {
            let picture = self.cut_one(&photo, &findings.detections).map_err(about_input)?;
            let bytes = picture.encode(output).map_err(|error| error.about(output.display()))?;
            files.push((output.to_owned(), bytes));
        } else {
            for (picture, number) in self.cut(&photo, &findings.detections)?.zip(1..) {
                let path = output.join(self.file_name(input, number));
                let about_path = |error: Error| error.about(path.display());
                let bytes = picture.map_err(about_input)?.encode(&path).map_err(about_path)?;
                if path.is_file() && !fs::read(&path).is_ok_and(|old| old == bytes) {
                    return Err(about_path(Error::Output("another file is in the way".into())));
                }
                files.push((path, bytes));
            }
        }
        for (path, bytes) in &files {
            write_atomically(Some(input), path, |draft| Ok(fs::write(draft, bytes)?))?;
        }
        Ok((files.into_iter().map(|(path, _)| path).collect(), findings))
    }

    /// The faces in `photo`. With `align` or `arcface`, each face's landmarks are measured again,
    /// so that they follow its lean.
    pub fn find(&self, photo: &Photo) -> Result<Findings> {
        self.check()?;
        let squared = Squared::new(photo);
        let findings =
            squared.stored_findings(squared.detector(self.detector.clone())?.find(&squared.photo)?);
        if self.needs_landmarks() {
            self.measure_landmarks(&squared, findings, true)
        } else {
            Ok(findings)
        }
    }

    /// Like [`Cropper::find`], but for `findings` from elsewhere. Landmarks are measured only for
    /// the faces that have none.
    pub fn complete(&self, photo: &Photo, findings: Findings) -> Result<Findings> {
        Detection::check_inside(&findings.detections, findings.size)?;
        self.check()?;
        if self.needs_landmarks() {
            self.measure_landmarks(&Squared::new(photo), findings, false)
        } else {
            Ok(findings)
        }
    }

    /// The portraits of these `faces`, or the one picture of a `group`. Each is made when it is
    /// asked for. Fails if a face is outside the photo.
    pub fn cut(
        &self,
        photo: &Photo,
        faces: &[Detection],
    ) -> Result<impl Iterator<Item = Result<Picture>>> {
        self.check().and(photo.check_picture())?;
        Detection::check_inside(faces, photo.size())?;
        let squared = LazyCell::new(|| Squared::new(photo));
        let subjects = if self.group { vec![faces] } else { faces.chunks(1).collect() };
        Ok(subjects.into_iter().map(move |faces| {
            let mut faces: Vec<_> = faces.iter().map(|face| squared.shown_face(face)).collect();
            let photo = &*squared.photo;
            let pixels = match self.size {
                Some(size) => {
                    // The part of a box outside the photo must not add padding.
                    faces.iter_mut().for_each(|face| _ = face.clip_to(photo.size()));
                    self.scaled(photo, &faces, size)?
                }
                None => self.unscaled(photo, &faces),
            };
            let mut picture =
                Picture::from_photo(photo, pixels, &self.metadata).with_quality(self.quality);
            picture.metadata.tags.remove_projection();
            picture.clear_hidden_colours();
            picture.follows_input = self.size.is_some();
            Ok(picture)
        }))
    }

    /// The first picture that [`Cropper::cut`] makes. Fails if there is none.
    pub fn cut_one(&self, photo: &Photo, faces: &[Detection]) -> Result<Picture> {
        let no_face = || Err(Error::Image("no face was found, so there is no portrait".into()));
        self.cut(photo, faces)?.next().unwrap_or_else(no_face)
    }

    /// The pixels of one picture of this `size`. Except in a group, there is exactly one face.
    fn scaled(&self, photo: &Photo, faces: &[Detection], size: Size) -> Result<DynamicImage> {
        let (source, whole) = (photo.picture(), photo.size());
        if self.group {
            let rects: Vec<_> = faces.iter().map(|face| face.rect).collect();
            return Ok(framing::group(&rects, self.margin, size, whole).render(source));
        }
        let face = &faces[0];
        if self.arcface {
            return arcface::render(source, face);
        }
        let angle = face.landmarks.filter(|_| self.align).map_or(0.0, eye_angle);
        if angle.is_nan() {
            return Err(Error::Image("the landmarks of a box are not numbers".into()));
        }
        Ok(framing::portrait(face.rect, angle, self.margin, size, whole).render(source))
    }

    /// The photo's own pixels around the `faces`, or all of them if there is no face.
    fn unscaled(&self, photo: &Photo, faces: &[Detection]) -> DynamicImage {
        let whole = Rect::covering(photo.size());
        let around = faces.iter().map(|face| grown(face.rect, self.margin)).reduce(Rect::union);
        let part = around.and_then(|around| around.intersection(whole)).unwrap_or(whole);
        photo.picture().crop_imm(part.x as u32, part.y as u32, part.width, part.height)
    }

    /// The name that the command gives the picture of this `number` in a directory.
    fn file_name(&self, input: &Path, number: usize) -> PathBuf {
        let mut name = PathBuf::from(input.file_name().unwrap_or_default());
        if PictureFormat::from_extension(&name).is_none() {
            name.add_extension("jpg");
        }
        if self.group {
            return name;
        }
        let mut stem = name.clone().into_os_string();
        stem.push(format!("-{number}"));
        Path::new(&stem).with_added_extension(name.extension().unwrap_or_default())
    }

    fn needs_landmarks(&self) -> bool {
        self.align || self.arcface
    }

    /// Measures landmarks that follow each face's lean. Existing landmarks are replaced only if
    /// `replace` is set.
    fn measure_landmarks(
        &self,
        squared: &Squared,
        mut findings: Findings,
        replace: bool,
    ) -> Result<Findings> {
        let network =
            self.detector.with_settings(&Settings::default().with_min_score(LEAN_MIN_SCORE))?;
        for face in
            findings.detections.iter_mut().filter(|face| replace || face.landmarks.is_none())
        {
            let mut shown = squared.shown_face(face);
            shown.landmarks = leaning_landmarks(squared.photo.picture(), &shown, &network)?;
            face.landmarks = squared.stored_face(&shown).landmarks;
        }
        let is_unlevelled = findings.detections.iter().any(|face| face.landmarks.is_none());
        findings.warn(is_unlevelled.then_some(Warning::NotLevelled));
        Ok(findings)
    }
}

/// `rect` with a `margin`, which is a share of its size, added on each side.
fn grown(rect: Rect, margin: f64) -> Rect {
    let [across, down] =
        [rect.width, rect.height].map(|side| (f64::from(side) * margin).round() as u32);
    let (x, y) = (rect.x.saturating_sub_unsigned(across), rect.y.saturating_sub_unsigned(down));
    Rect::new(x, y, rect.width + 2 * across, rect.height + 2 * down)
}
