//! The files that Haar and LBP cascades come in.

pub mod nvbin;
pub mod xml;

use super::cascade::StagedCascade;
use crate::models::FileContent;
use crate::types::Result;

pub fn read(content: FileContent) -> Option<Result<StagedCascade>> {
    match content {
        FileContent::Bytes(bytes) => nvbin::is_nvbin(bytes).then(|| nvbin::read(bytes)),
        FileContent::Storage(cascade) => Some(xml::read(cascade)),
    }
}

/// The built-in cascade of this name.
#[cfg(test)]
pub fn builtin(name: &str) -> std::sync::Arc<StagedCascade> {
    let (_, file) = BUILTINS.iter().find(|(known, _)| *known == name).unwrap();
    from_xml(&std::io::read_to_string(flate2::read::GzDecoder::new(*file)).unwrap())
}

/// The cascade in this XML document, which must be valid.
#[cfg(test)]
pub fn from_xml(text: &str) -> std::sync::Arc<StagedCascade> {
    let document = crate::models::common::storage::parse(text).unwrap().unwrap();
    xml::read(document.content().unwrap()).unwrap().into()
}

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_bytes!(concat!("../../../../assets/cascades/", $name, ".xml.gz")))),*]
    };
}

/// OpenCV's own cascades, gzipped inside the program.
pub static BUILTINS: &[(&str, &[u8])] = embed![
    "frontalface_alt2",
    "frontalface_alt",
    "frontalface_default",
    "frontalface_alt_tree",
    "profileface",
    "eye",
    "eye_tree_eyeglasses",
    "lefteye_2splits",
    "righteye_2splits",
    "smile",
    "fullbody",
    "upperbody",
    "lowerbody",
    "frontalcatface",
    "frontalcatface_extended",
    "russian_plate_number",
    "license_plate_rus_16stages",
    "lbp_frontalface",
    "lbp_frontalface_improved",
    "lbp_profileface",
    "lbp_frontalcatface",
    "lbp_silverware",
];
