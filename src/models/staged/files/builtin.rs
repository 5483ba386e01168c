//! OpenCV's own cascades, gzipped inside the program.

use crate::types::{Error, Result};

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_bytes!(concat!("../../../../assets/cascades/", $name, ".xml.gz")))),*]
    };
}

static FILES: &[(&str, &[u8])] = embed![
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

pub fn names() -> impl Iterator<Item = &'static str> {
    FILES.iter().map(|&(name, _)| name)
}

pub fn file(name: &str) -> Result<&'static [u8]> {
    let found = FILES.iter().find(|(known, _)| *known == name);
    found.map(|&(_, bytes)| bytes).ok_or_else(|| {
        let known: Vec<_> = names().collect();
        Error::Cascade(format!(
            "{name:?} is not a built-in cascade; those are {}",
            known.join(", ")
        ))
    })
}
