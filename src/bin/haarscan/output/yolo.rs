//! Labels in YOLO's format, and the `data.yaml` through which Ultralytics loads a set of them.

use std::iter;
use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf};

use haarscan::Findings;

use crate::paths::resolve;
use crate::records::{Classes, json};

pub const DATA_YAML: &str = "data.yaml";

/// The text of a label file. Each detection has a line with its class, centre and size, the last
/// two as fractions of the image's size.
pub fn labels(findings: &Findings, classes: &Classes) -> String {
    let (image_width, image_height) =
        (f64::from(findings.size.width), f64::from(findings.size.height));
    let lines = findings.detections.iter().map(|detection| {
        let rect = detection.rect;
        let (width, height) =
            (f64::from(rect.width) / image_width, f64::from(rect.height) / image_height);
        let x = f64::from(rect.x) / image_width + width / 2.0;
        let y = f64::from(rect.y) / image_height + height / 2.0;
        format!(
            "{} {x:.6} {y:.6} {width:.6} {height:.6}\n",
            classes.index(&classes.object(*detection))
        )
    });
    lines.collect()
}

/// The text of the `data.yaml` that will lie in the directory of `labels`. `root` is the only
/// input, if that is a directory.
pub fn data_yaml(labels: &Path, root: Option<&Path>, classes: &Classes) -> String {
    let real_labels = resolve(labels);
    let images = root.map_or_else(|| renamed(&real_labels, "labels", "images"), resolve);
    let expected = renamed(&images, "images", "labels");
    if root.is_none() {
        log::warn!(
            "Ultralytics may not find these labels, as it looks for them by their photos' paths; \
             name the directory of photos as the only input"
        );
    } else if expected != real_labels {
        log::warn!(
            "Ultralytics will look for these labels in {}, not in {}: it changes `images` in a \
             photo's path to `labels`",
            expected.display(),
            labels.display()
        );
    }
    // A JSON string is valid YAML too, and keeps a name such as `no` or `a: b` as text.
    let quoted = |text: &str| String::from_utf8_lossy(&json::line(&text)).into_owned();
    let images =
        quoted(&relative(&images, &real_labels).to_string_lossy().replace(MAIN_SEPARATOR, "/"));
    let names =
        classes.names.iter().enumerate().map(|(at, name)| format!("  {at}: {}\n", quoted(name)));
    format!("train: {images}\nval: {images}\nnames:\n{}", names.collect::<String>())
}

/// `path`, with its last component that is called `old` renamed to `new`.
fn renamed(path: &Path, old: &str, new: &str) -> PathBuf {
    match path.ancestors().find(|ancestor| ancestor.ends_with(old)) {
        Some(head) => head.with_file_name(new).join(path.strip_prefix(head).unwrap_or(path)),
        None => path.to_owned(),
    }
}

/// The relative path from the directory `base` to `path`. Both must have their links resolved.
fn relative(path: &Path, base: &Path) -> PathBuf {
    let Some((steps_up, shared)) =
        base.ancestors().enumerate().find(|(_, ancestor)| path.starts_with(ancestor))
    else {
        return path.to_owned();
    };
    let up = iter::repeat_n(Component::ParentDir, steps_up);
    let steps: PathBuf = up.chain(path.components().skip(shared.components().count())).collect();
    if steps == Path::new("") { ".".into() } else { steps }
}
