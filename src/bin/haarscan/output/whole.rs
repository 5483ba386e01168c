//! The blurred copy of a video, an animation or several pages, as one file.
//!
//! What to cover in a frame depends on the frames after it. So the input is searched to its end,
//! and then read once more.

use std::fs;
use std::io::{self, BufWriter};
use std::path::Path;

use haarscan::{Batch, Container, Decoder, FileFormat, Findings, Rect, Source, transcode};

use super::{Exports, Product, failure, readers};
use crate::input::{Origin, held_format};
use crate::output::files::{AtomicFile, directory};
use haarscan::{Format, Picture, Sighting, held};

/// The seconds of a frame that has no time, as in MJPEG. ffmpeg takes the same.
const USUAL_PERIOD: f64 = 0.04;

impl Exports {
    /// Whether this image's copy is part of such a file, and so is written only after the last.
    pub fn is_part_of_whole(&self, origin: &Origin) -> bool {
        origin.position.is_some() && self.names.whole(&origin.path).is_some()
    }

    /// `frames` are all those of one input. Returns any warning.
    pub fn write_whole(
        &self,
        frames: &[(&Origin, &Findings)],
        batch: &Batch,
    ) -> Result<Option<&'static str>, String> {
        let origin = frames[0].0;
        let path = &self.names.whole(&origin.path).expect("the frames are parts of a whole");
        let container = Container::from_extension(path);
        let sightings = frames.iter().enumerate().map(|(number, (origin, findings))| Sighting {
            seconds: origin.time().unwrap_or(number as f64 * USUAL_PERIOD),
            faces: findings.detections.iter().map(|it| it.rect).collect(),
        });
        let sightings: Vec<_> = sightings.collect();
        let are_pages = origin.time().is_none() && container.is_none();
        let faces = held(&sightings, if are_pages { 0.0 } else { self.hold });

        self.check(path, origin, Product::Anonymised)?;
        let mut warning = None;
        let write = |draft: &AtomicFile| match container {
            Some(container) => self
                .write_video(&origin.path, &faces, container, draft, batch)
                .map(|it| warning = it),
            None => self.write_pictures(&origin.path, &sightings, &faces, path, draft, batch),
        };
        let written = fs::create_dir_all(directory(path))
            .and_then(|()| self.keeper.write_with(path, readers(origin), write));
        written.map(|()| warning).map_err(|error| failure(path, &error))
    }

    fn write_video(
        &self,
        input: &Path,
        faces: &[Vec<Rect>],
        container: Container,
        draft: &AtomicFile,
        batch: &Batch,
    ) -> io::Result<Option<&'static str>> {
        if !matches!(held_format(input), None | Some(FileFormat::Video | FileFormat::Jpeg)) {
            return Err(io::Error::other(super::NO_VIDEO));
        }
        let mut count = 0;
        let warning = draft.write_by_name(|target| {
            let copied = transcode(input, target, container, batch.decoding, |number, planes| {
                let faces = faces.get(number as usize).ok_or_else(changed)?;
                planes.into_iter().for_each(|plane| self.cover.apply_to_plane(plane, faces));
                count = number as usize + 1;
                Ok(check_stop(batch)?)
            });
            copied.map_err(io::Error::other)
        })?;
        if count == faces.len() { Ok(warning) } else { Err(changed()) }
    }

    fn write_pictures(
        &self,
        input: &Path,
        sightings: &[Sighting],
        faces: &[Vec<Rect>],
        path: &Path,
        draft: &AtomicFile,
        batch: &Batch,
    ) -> io::Result<()> {
        let (mut sources, mut decoder) =
            (Source::frames(input, batch.decoding), Decoder::new(batch.decoding));
        let mut pictures = faces.iter().enumerate().map(|(number, faces)| {
            check_stop(batch)?;
            let photo =
                decoder.decode(sources.next().ok_or_else(changed)?.1).map_err(io::Error::other)?;
            let mut picture = Picture::of(&photo);
            self.cover.apply(&mut picture, faces);
            // A video's frame lasts until the next, and its last as long as the one before.
            let pair = sightings[number.min(sightings.len().saturating_sub(2))..].first_chunk();
            picture.metadata.duration =
                picture.metadata.duration.or(pair.map(|[a, b]| b.seconds - a.seconds));
            Ok(picture)
        });
        let mut out = BufWriter::new(draft.file());
        Format::of(path).unwrap_or(Format::Tiff).write_all(
            &mut pictures,
            self.quality,
            &mut out,
        )?;
        out.into_inner().map(drop).map_err(|error| error.into_error())
    }
}

fn check_stop(batch: &Batch) -> io::Result<()> {
    if batch.stop.is_requested() {
        Err(io::Error::other("the run was interrupted"))
    } else {
        Ok(())
    }
}

fn changed() -> io::Error {
    io::Error::other("the input gave other frames when it was read again")
}
