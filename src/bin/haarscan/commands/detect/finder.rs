//! Where the boxes of an image whose pictures are written come from: a search, or a file.

use std::io;

use anyhow::{Result, ensure};
use haarscan::{Detector, Findings, Photo};

use crate::args::run::RunArgs;
use crate::args::search::Setup;
use crate::input::Origin;
use crate::records::Boxes;

pub struct Finder {
    in_stills: Detector,
    in_video: Detector,
    /// With these, nothing is searched.
    boxes: Option<Boxes>,
    aligns: bool,
}

impl Finder {
    pub fn new(args: &RunArgs, setup: &Setup, detector: &Detector) -> Result<Self> {
        let aligns = args.exports.framing().aligns;
        ensure!(
            !aligns || setup.classes.have_landmarks,
            "--align needs the eyes, which only -c yunet finds"
        );
        Ok(Self {
            in_stills: detector.clone(),
            in_video: detector.with_settings(&setup.video_settings)?,
            boxes: args.boxes.as_deref().map(Boxes::read).transpose()?,
            aligns,
        })
    }

    pub fn find(&self, origin: &Origin, photo: &Photo) -> haarscan::Result<Findings> {
        let detector = if origin.time().is_some() { &self.in_video } else { &self.in_stills };
        let mut findings = match &self.boxes {
            Some(boxes) => boxes.findings(origin, photo).map_err(io::Error::other)?,
            None => Findings::new(photo, detector.detect(photo.image())?),
        };
        if self.aligns && findings.detections.iter().any(|it| it.landmarks.is_none()) {
            findings.warning.get_or_insert("a box has no landmarks, so it was not levelled".into());
        }
        Ok(findings)
    }
}
