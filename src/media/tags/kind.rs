//! The kinds of metadata that can be asked for.

use serde::{Deserialize, Serialize};

/// A kind of metadata that a file may have, and that a copy keeps only on request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum MetadataKind {
    /// The author, the copyright, the credit and the terms of use.
    Rights,
    /// When the picture was taken.
    Date,
    /// The make and model of the camera and the lens, and the exposure, but no serial number.
    Camera,
    /// Where the picture was taken: the position, and the names of the place.
    Place,
}
