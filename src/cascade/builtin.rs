//! OpenCV's own cascades, gzipped inside the program.

use crate::{Error, Result};

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_bytes!(concat!("../../assets/cascades/", $name, ".xml.gz")))),*]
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
    found.map(|&(_, bytes)| bytes).ok_or_else(|| unknown(name))
}

/// Offers the name of one of OpenCV's files as it is spelt here, or else all names.
fn unknown(name: &str) -> Error {
    let meant = name.to_lowercase().replace("haarcascade_", "").replace("lbpcascade_", "lbp_");
    let hint = match names().find(|&known| known == meant.trim_end_matches(".xml")) {
        Some(known) => format!("did you mean {known}?"),
        None => format!("there are {}", names().collect::<Vec<_>>().join(", ")),
    };
    Error::Cascade(format!("no built-in cascade has that name; {hint}"))
}
