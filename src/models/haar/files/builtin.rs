//! OpenCV's own cascades, gzipped inside the program.

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_bytes!(concat!("../../../../assets/cascades/", $name, ".xml.gz")))),*]
    };
}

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
