//! What a resumed run need not do again, and which edits of the records it must not undo.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use haarscan::{Findings, Rect};

use super::journal::{ImageKey, Note};
use crate::digest::short_digest;
use crate::input::Origin;
use crate::output::Outputs;
use crate::paths::resolve;

pub struct Done {
    /// The note of each good record that an earlier run has left.
    pub(super) notes: HashMap<ImageKey, Note>,
    /// The images whose records were edited, by their real paths and then their frames. A photo
    /// counts as frame 0.
    pub(super) edited: HashMap<PathBuf, BTreeMap<u64, Edit>>,
    /// For each input's real path, a hash of the `digest` field in its record. It is filled only
    /// for a review whose records have edits.
    pub(super) input_digests: HashMap<PathBuf, u64>,
}

/// A line of the results that haarscan is not known to have written, and so never replaces.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Edit {
    /// An image's whole record, with a digest of its boxes.
    Record(u64),
    /// A line that adds to an image's record, and that no search would give.
    Addition,
}

impl Done {
    /// Whether all the images of a file are done, so that it need not be opened.
    pub fn has_file(&self, file: &Origin, outputs: &Outputs) -> bool {
        // A file that is gone, perhaps with its disk, keeps its records, since a search could only
        // replace them with an error.
        if file.stamp.is_none() {
            return file.metadata().is_none() && self.has_record(file);
        }
        // An edited file needs no search if its copy was corrected, or its records were reviewed,
        // since the file last changed.
        if self.is_edited(file) && (outputs.has_corrected_copy(file) || self.is_reviewed(file)) {
            return true;
        }
        let mut frames = (0..).map_while(|frame| self.valid_note(file, Some(frame), outputs));
        self.valid_note(file, None, outputs).is_some() || frames.any(|note| note.is_last)
    }

    /// Whether a new record of the image would replace an old one. A video's frame also replaces
    /// the record of a photo at the same path, and a photo replaces that of frame 0.
    pub fn has_record(&self, image: &Origin) -> bool {
        let frames = [None, image.frame().or(Some(0))];
        frames.iter().any(|&frame| self.notes.contains_key(&ImageKey::of(image, frame)))
    }

    /// The note of this `frame` of an input, if the input is unchanged and its outputs exist.
    pub fn valid_note(
        &self,
        input: &Origin,
        frame: Option<u64>,
        outputs: &Outputs,
    ) -> Option<&Note> {
        self.notes.get(&ImageKey::of(input, frame)).filter(|note| {
            note.stamp.zip(input.stamp).is_some_and(|(then, now)| then.matches(now))
                && note.depth.zip(outputs.names.depth(&input.path)).is_none_or(|(a, b)| a == b)
                && outputs.exist(input, frame, note.detections as usize)
        })
    }

    /// Whether the image's record was edited. For a whole file, an edit of any frame counts.
    pub fn is_edited(&self, image: &Origin) -> bool {
        let frames = self.edited_frames(image);
        frames.is_some_and(|frames| image.frame().is_none_or(|frame| frames.contains_key(&frame)))
    }

    /// Whether an edited record has exactly the boxes of these `findings`, or `None` if the image's
    /// record was not edited.
    pub fn edit_matches(&self, image: &Origin, findings: &Findings) -> Option<bool> {
        let edit = self.edited_frames(image)?.get(&image.frame().unwrap_or(0))?;
        Some(*edit == Edit::record(findings.detections.iter().map(|face| (face.rect, face.keep))))
    }

    /// Whether a review's records state the digest that `file` has now.
    fn is_reviewed(&self, file: &Origin) -> bool {
        let present = || file.digest().map(|digest| short_digest([digest.to_string().as_bytes()]));
        self.input_digests
            .get(&resolve(&file.path))
            .is_some_and(|&stated| Some(stated) == present())
    }

    fn edited_frames(&self, image: &Origin) -> Option<&BTreeMap<u64, Edit>> {
        Some(&self.edited).filter(|edited| !edited.is_empty())?.get(&resolve(&image.path))
    }
}

impl Edit {
    /// The edit for a whole record with these `boxes`. Each comes with whether its face is kept
    /// visible.
    pub fn record(boxes: impl Iterator<Item = (Rect, bool)>) -> Self {
        let sides = boxes.flat_map(|(rect, keep)| {
            [rect.x as u32, rect.y as u32, rect.width, rect.height, keep.into()]
        });
        Self::Record(short_digest([&*Vec::from_iter(sides.flat_map(u32::to_le_bytes))]))
    }
}
