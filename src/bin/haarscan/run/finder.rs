//! Where the boxes of an image whose pictures are written come from: a search, or a file.

use std::io;

use anyhow::{Result, ensure};
use haarscan::{Detection, Detector, Findings, Image, Photo, Settings};

use crate::cli::run::RunArgs;
use crate::cli::search::{Aim, Setup};
use crate::input::Origin;
use crate::records::Boxes;
use haarscan::{Picture, is_same_face, leaning_landmarks};

/// Both black and white show on it.
const MID_GREY: u8 = 128;
/// For a face that is known to be there, however it is turned.
const LEVELLING_SCORE: f64 = 0.3;

pub struct Finder {
    in_stills: Detector,
    in_video: Detector,
    /// With `--align`, what measures each face's lean.
    leveller: Option<Detector>,
    /// Whether to search a transparent picture as it is seen, too.
    looks_through_alpha: bool,
    /// With these, nothing is searched.
    pub boxes: Option<Boxes>,
}

impl Finder {
    pub fn new(args: &RunArgs, setup: &Setup, detector: &Detector) -> Result<Self> {
        let aligns = args.exports.framing().aligns;
        ensure!(
            !aligns || setup.classes.have_landmarks,
            "--align needs the eyes, which only -c yunet finds"
        );
        let mut eager = Settings::default();
        eager.min_score = Some(LEVELLING_SCORE);
        Ok(Self {
            in_stills: detector.clone(),
            in_video: detector.with_settings(&setup.video_settings)?,
            leveller: aligns.then(|| detector.with_settings(&eager)).transpose()?,
            looks_through_alpha: args.search.aim != Aim::Find,
            boxes: args.boxes.as_deref().map(Boxes::read).transpose()?,
        })
    }

    pub fn find(&self, origin: &Origin, photo: &Photo) -> haarscan::Result<Findings> {
        let mut findings = match &self.boxes {
            Some(boxes) => boxes.findings(origin, photo).map_err(io::Error::other)?,
            None => Findings::new(photo, self.search(origin, photo)?),
        };
        let Some(leveller) = &self.leveller else { return Ok(findings) };
        for face in &mut findings.detections {
            // Landmarks in a file are taken as they are.
            if self.boxes.is_none() || face.landmarks.is_none() {
                face.landmarks = leaning_landmarks(photo.picture(), face, leveller)?;
            }
            if face.landmarks.is_none() {
                let warning = "a box has no face in it, so it was not levelled";
                findings.warning.get_or_insert(warning.into());
            }
        }
        Ok(findings)
    }

    fn search(&self, origin: &Origin, photo: &Photo) -> haarscan::Result<Vec<Detection>> {
        let detector = if origin.time().is_some() { &self.in_video } else { &self.in_stills };
        let mut faces = detector.detect(photo.image())?;
        // A drawing can be all in its alpha, as after an editor's "colour to alpha".
        if self.looks_through_alpha && is_partly_transparent(photo) {
            let flattened = Picture::of(photo).flattened_on(MID_GREY);
            let mut seen = detector.detect(Image::try_from(&flattened.pixels)?)?;
            seen.retain(|new| !faces.iter().any(|face| is_same_face(face.rect, new.rect)));
            faces.extend(seen);
            faces.sort_by_key(|face| std::cmp::Reverse(face.rect.area()));
        }
        Ok(faces)
    }
}

fn is_partly_transparent(photo: &Photo) -> bool {
    let picture = photo.picture();
    let channels = usize::from(picture.color().channel_count());
    picture.has_alpha() && picture.as_bytes().chunks(channels).any(|it| it[channels - 1] < u8::MAX)
}
