//! The native side of `haarscan.Redactor` and `Cropper`, and of reading, annotating and saving.

use std::collections::BTreeMap;
use std::path::PathBuf;

use haarscan::{
    Cropper, DecodeOptions, Detection, Effort, Error, Findings, Photo, Picture, Position, Redactor,
};
use numpy::PyArrayDyn;
use pyo3::prelude::*;

use crate::detector::Searcher;
use crate::errors::exception;
use crate::options::Options;
use crate::values::{
    FindingsRow, FrameRow, GivenBox, Original, detections, findings_row, frame_row,
};
use crate::{pixels, waiting};

type Array<'py> = Bound<'py, PyArrayDyn<u8>>;
/// Pictures as arrays, and any warning about the image that they were made from.
type Arrays<'py> = (Vec<Array<'py>>, Option<String>);

#[pyclass(frozen, module = "haarscan._native")]
pub struct Blurring {
    searcher: Py<Searcher>,
    /// Each call copies this and sets the detector, since a forked child needs one of its own.
    redactor: Redactor,
}

#[pymethods]
impl Blurring {
    #[new]
    fn new(searcher: Py<Searcher>, options: Options) -> PyResult<Self> {
        let mut redactor = Redactor::new(&searcher.get().template);
        redactor.effort = match (options.is_set("quick")?, options.is_set("thorough")?) {
            (true, true) => {
                return Err(exception(Error::Settings("give quick or thorough, not both".into())));
            }
            (true, false) => Effort::Quick,
            (false, false) => Effort::Usual,
            (false, true) => Effort::Thorough,
        };
        redactor.style = options.word("style")?.unwrap_or(redactor.style);
        redactor.shape = options.word("shape")?.unwrap_or(redactor.shape);
        redactor.margin = options.get("margin")?.unwrap_or(redactor.margin);
        redactor.hold = options.get("hold")?.unwrap_or(redactor.hold);
        (redactor.quality, redactor.encoder) = (options.get("quality")?, options.get("encoder")?);
        redactor.metadata = options.words("metadata")?;
        (redactor.keep, redactor.only) = (options.spots("keep")?, options.spots("only")?);
        redactor.check().map_err(exception)?;
        Ok(Self { searcher, redactor })
    }

    fn blur<'py>(
        &self,
        image: &Bound<'py, PyAny>,
        boxes: Option<Vec<GivenBox>>,
    ) -> PyResult<Arrays<'py>> {
        let (py, original, mut redactor) =
            (image.py(), Original::of(image)?, self.redactor.clone());
        let boxes = boxes.map(detections).transpose()?;
        let result = waiting::for_search(py, &self.searcher.get().detector(py)?, move |detector| {
            let photo = original.decode(detector.decode_options())?;
            redactor.detector = detector;
            let findings = match boxes {
                Some(faces) => redactor.choose(Findings::new(&photo, faces))?,
                None => redactor.find(&photo)?,
            };
            let copy = redactor.cover(&photo, &findings.detections)?;
            Ok((vec![copy], photo.warning().map(str::to_owned)))
        });
        arrays(py, result?)
    }

    /// `boxes` is keyed by frame number. The boxes of a still image have the key `None`.
    fn blur_file(
        &self,
        py: Python,
        input: PathBuf,
        output: PathBuf,
        boxes: Option<BTreeMap<Option<u64>, Vec<GivenBox>>>,
    ) -> PyResult<Vec<FrameRow>> {
        let convert = |(frame, boxes)| Ok((frame, detections(boxes)?));
        let boxes = boxes.map(|all| all.into_iter().map(convert).collect::<PyResult<_>>());
        let (boxes, mut redactor) = (boxes.transpose()?, self.redactor.clone());
        let frames = waiting::for_file(py, &self.searcher.get().detector(py)?, move |detector| {
            redactor.detector = detector;
            let Some(boxes) = boxes else { return redactor.blur_file(input, output) };
            redactor.blur_file_with(input, output, move |photo: &Photo, at| {
                boxes_for_frame(&boxes, photo, at).map(Some)
            })
        });
        Ok(frames?.into_iter().map(frame_row).collect())
    }
}

/// The boxes of the frame at `position`. A box that would go unused is an error, since it was meant
/// to hide a face.
fn boxes_for_frame(
    boxes: &BTreeMap<Option<u64>, Vec<Detection>>,
    photo: &Photo,
    Position { frame, is_last, .. }: Position,
) -> haarscan::Result<Findings> {
    let fault = match boxes.last_key_value() {
        Some((None, _)) if frame > 0 => {
            "it has several frames, so give a dict of boxes by frame".into()
        }
        Some((&Some(last), _)) if is_last && last > frame => format!("it has no frame {last}"),
        _ => {
            let faces = boxes.get(&Some(frame)).or(boxes.get(&None));
            return Ok(Findings::new(photo, faces.cloned().unwrap_or_default()));
        }
    };
    Err(Error::Image(fault))
}

#[pyclass(frozen, module = "haarscan._native")]
pub struct Cropping {
    searcher: Py<Searcher>,
    /// Each call copies this and sets the detector, since a forked child needs one of its own.
    cropper: Cropper,
}

#[pymethods]
impl Cropping {
    #[new]
    fn new(searcher: Py<Searcher>, options: Options) -> PyResult<Self> {
        let mut cropper = Cropper::new(&searcher.get().template);
        (cropper.size, cropper.align) = (options.size("size")?, options.is_set("align")?);
        (cropper.group, cropper.arcface) = (options.is_set("group")?, options.is_set("arcface")?);
        cropper.margin = options.get("margin")?.unwrap_or(cropper.margin);
        (cropper.quality, cropper.metadata) = (options.get("quality")?, options.words("metadata")?);
        cropper.check().map_err(exception)?;
        Ok(Self { searcher, cropper })
    }

    fn crop<'py>(
        &self,
        image: &Bound<'py, PyAny>,
        boxes: Option<Vec<GivenBox>>,
    ) -> PyResult<Arrays<'py>> {
        let (py, original, mut cropper) = (image.py(), Original::of(image)?, self.cropper.clone());
        let boxes = boxes.map(detections).transpose()?;
        let result = waiting::for_search(py, &self.searcher.get().detector(py)?, move |detector| {
            let photo = original.decode(detector.decode_options())?;
            cropper.detector = detector;
            let findings = match boxes {
                Some(faces) => cropper.complete(&photo, Findings::new(&photo, faces))?,
                None => cropper.find(&photo)?,
            };
            let portraits = cropper.cut(&photo, &findings.detections)?.collect::<Result<_, _>>()?;
            Ok((portraits, findings.warning))
        });
        arrays(py, result?)
    }

    fn crop_file(
        &self,
        py: Python,
        input: PathBuf,
        output: PathBuf,
    ) -> PyResult<(Vec<PathBuf>, FindingsRow)> {
        let mut cropper = self.cropper.clone();
        waiting::for_file(py, &self.searcher.get().detector(py)?, move |detector| {
            cropper.detector = detector;
            cropper
                .crop_file(input, output)
                .map(|(paths, findings)| (paths, findings_row(findings)))
        })
    }
}

/// The image's pixels, with any `boxes` outlined.
#[pyfunction]
pub fn picture<'py>(
    image: &Bound<'py, PyAny>,
    boxes: Option<Vec<GivenBox>>,
    labels: Vec<String>,
) -> PyResult<Arrays<'py>> {
    let (original, boxes) = (Original::of(image)?, boxes.map(detections).transpose()?);
    let result = waiting::interruptibly(image.py(), move || {
        let photo = original.decode(DecodeOptions::default())?;
        let labels: Vec<_> = labels.iter().map(String::as_str).collect();
        let picture = match boxes {
            Some(faces) => haarscan::annotate(&photo, &faces, &labels),
            None => Picture::from(&photo),
        };
        Ok((vec![picture], photo.warning().map(str::to_owned)))
    });
    arrays(image.py(), result?)
}

#[pyfunction]
pub fn save(path: PathBuf, image: &Bound<PyAny>, quality: Option<u8>) -> PyResult<()> {
    let original = Original::of(image)?;
    waiting::uninterruptibly(image.py(), move || {
        Picture::from(&original.decode(DecodeOptions::default())?).with_quality(quality).save(path)
    })
}

fn arrays(
    py: Python<'_>,
    (pictures, warning): (Vec<Picture>, Option<String>),
) -> PyResult<Arrays<'_>> {
    let arrays = pictures.iter().map(|picture| pixels::array(py, picture));
    Ok((arrays.collect::<PyResult<_>>()?, warning))
}
