//! Reading labels: haarscan's records, COCO, OpenCV's info file, and a folder of cut-outs.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;
use walkdir::{DirEntry, WalkDir};

use super::set::{Label, LabelledPhoto, Labels, refusal};
use crate::media::FileFormat;
use crate::types::{Error, Object, Record, Result, Size, malformed};

/// The limit on a file of labels. Those of all COCO's training photos take 450 MiB.
const MAX_BYTES: u64 = 512 << 20;
/// The limit on a file's photos and boxes together, which take far more room in memory than as
/// text. COCO's training set has a million.
const MAX_ENTRIES: usize = 2_000_000;

impl Labels {
    /// Reads haarscan's JSON lines, a COCO file, or OpenCV's info file, whose lines are `path count
    /// x y width height ...`. The format is recognised from the content. If `path` is a folder,
    /// each photo in it is taken to be one cut-out object.
    ///
    /// The photos' paths are taken as relative to the file's folder or to the current one,
    /// whichever has more of the photos. An error names the file and the line.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let file = path.as_ref().to_owned();
        let (folder, photos, are_cut_outs) = (PathBuf::new(), Vec::new(), file.is_dir());
        let mut labels = Self { file, folder, photos, are_cut_outs };
        if are_cut_outs {
            let names = photos_below(&labels.file)?.into_iter();
            labels.photos =
                names.map(|name| LabelledPhoto { name, ..LabelledPhoto::default() }).collect();
            return Ok(labels);
        }
        let mut bytes = Vec::new();
        let read = |file: File| file.take(MAX_BYTES + 1).read_to_end(&mut bytes);
        let length = File::open(&path).and_then(read);
        let length = length.map_err(|error| Error::from(error).about(labels.file.display()))?;
        if length as u64 > MAX_BYTES {
            return Err(labels.refusal(format!("it is over {} MiB, the limit", MAX_BYTES >> 20)));
        }
        if FileFormat::from_signature(&bytes).is_some() && bytes.contains(&0) {
            return Err(labels.refusal("it is a picture or a video, not a file of labels"));
        }
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        let is_json = text.trim_start_matches(['[', ' ', '\t', '\r', '\n']).starts_with('{');
        if count_entries(&text, is_json) > MAX_ENTRIES {
            let cause = format!("it has over {MAX_ENTRIES} photos and boxes, the limit");
            return Err(labels.refusal(cause));
        }
        let (own_folder, current) =
            (path.as_ref().parent().unwrap_or(Path::new("")), Path::new(""));
        // If both folders have equally many of the photos, the later one in the array is taken.
        let (photos, folders) = match is_json {
            false => (read_info(&text), [own_folder; 2]),
            true if is_coco(&text) => (read_coco(&text), [current, own_folder]),
            true => (read_records(&text), [own_folder, current]),
        };
        labels.photos = join_duplicates(photos.map_err(|fault| labels.refusal(fault))?);
        let present = |folder: &&Path| {
            labels.photos.iter().filter(|photo| folder.join(&photo.name).exists()).count()
        };
        labels.folder = folders.into_iter().max_by_key(present).unwrap_or(own_folder).to_owned();
        labels.check_boxes().and(Ok(labels))
    }

    fn check_boxes(&self) -> Result<()> {
        let is_sound = |label: &Label| {
            let [.., width, height] = label.bounds;
            width * height > 0.0 && width > 0.0 && label.bounds.iter().all(|at| at.is_finite())
        };
        let faults = self.photos.iter().flat_map(|photo| {
            let unsound = photo.boxes.iter().filter(|label| !is_sound(label));
            unsound.map(|label| self.box_fault(photo, label, "has no area"))
        });
        Error::check_no_faults(faults.collect())
    }
}

/// Lists the photos in a folder and below it, sorted by name and without hidden ones. Fails if
/// there are none.
pub fn photos_below(folder: &Path) -> Result<Vec<PathBuf>> {
    // A NAS keeps its thumbnails in folders such as `@eaDir`.
    let is_shown = |entry: &DirEntry| {
        entry.depth() == 0 || !matches!(entry.file_name().as_encoded_bytes(), [b'.' | b'@', ..])
    };
    let mut photos = Vec::new();
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name();
    for entry in walk.into_iter().filter_entry(is_shown) {
        let path = entry.map_err(io::Error::from)?.into_path();
        if FileFormat::from_extension(&path).is_some() && path.is_file() {
            photos.push(path);
        }
    }
    if photos.is_empty() { Err(refusal(folder, "the folder has no photos")) } else { Ok(photos) }
}

/// Counts a file's photos and boxes without reading them into memory. Each is an object in JSON.
/// In an info file, a photo is a line with two words, and a box is four more.
fn count_entries(text: &str, is_json: bool) -> usize {
    match is_json {
        true => memchr::memchr_iter(b'{', text.as_bytes()).count(),
        false => (text.split_ascii_whitespace().count() + 2 * text.lines().count()) / 4,
    }
}

/// Joins the entries that name the same photo.
fn join_duplicates(entries: Vec<LabelledPhoto>) -> Vec<LabelledPhoto> {
    let (mut photos, mut places) = (Vec::<LabelledPhoto>::new(), HashMap::new());
    for entry in entries {
        let place = *places.entry(entry.name.clone()).or_insert(photos.len());
        match photos.get_mut(place) {
            Some(photo) => photo.boxes.extend(entry.boxes),
            None => photos.push(entry),
        }
    }
    photos
}

/// Makes a photo with no boxes yet. Labels from Windows have backslashes in their paths.
fn new_photo(name: &str, line: usize, size: Option<Size>) -> LabelledPhoto {
    LabelledPhoto { name: name.replace('\\', "/").into(), line, size, boxes: Vec::new() }
}

fn at_line(line: usize, cause: impl Into<String>) -> Error {
    Error::Record { line, cause: cause.into() }
}

fn read_info(text: &str) -> Result<Vec<LabelledPhoto>> {
    let entry = |(line, text): (usize, &str)| {
        // A path may have spaces, so the numbers are taken from the end.
        let (mut name, mut numbers) = (text, Vec::new());
        while let Some((rest, last)) = name.rsplit_once(char::is_whitespace)
            && let Ok(number) = last.parse::<f64>()
        {
            name = rest.trim_end();
            numbers.push(number);
        }
        let Some(count) = numbers.pop() else {
            return Err(at_line(
                line,
                "expected a path, a count, and x y width height for each box",
            ));
        };
        if numbers.len() as f64 != 4.0 * count {
            let (needed, given) = (4.0 * count, numbers.len());
            return Err(at_line(
                line,
                format!("a count of {count} needs {needed} numbers, not {given}"),
            ));
        }
        numbers.reverse();
        let label = |&bounds| Label { bounds, line, score: 1.0, ..Label::default() };
        let boxes = numbers.as_chunks().0.iter().map(label).collect();
        Ok(LabelledPhoto { boxes, ..new_photo(name.trim_matches('"'), line, None) })
    };
    let lines = (1..).zip(text.lines().map(str::trim));
    lines.filter(|(_, text)| !text.is_empty() && !text.starts_with('#')).map(entry).collect()
}

fn read_records(text: &str) -> Result<Vec<LabelledPhoto>> {
    let entry = |line: usize, record: Record| {
        if record.until.or(record.frame).is_some_and(|last| last > 0) {
            return Err(at_line(
                line,
                "it is for a frame of a video or a page; save those as photos",
            ));
        }
        let photo = new_photo(&record.path, line, record.size());
        let label = |&Object { rect, ref label, ref cascade, score, neighbors, .. }: &Object| {
            let (bounds, class) = (rect.bounds(), label.as_ref().or(cascade.as_ref()).cloned());
            Label { bounds, line, class, is_crowd: false, score, neighbors }
        };
        let objects = record.detections.ok_or_else(|| at_line(line, "the record is an error"))?;
        Ok(LabelledPhoto { boxes: objects.iter().map(label).collect(), ..photo })
    };
    let mut photos = Vec::new();
    Record::read_each(text.as_bytes(), |line, _, record| photos.push(entry(line, record)))?;
    photos.into_iter().collect()
}

fn is_coco(text: &str) -> bool {
    let mut values =
        serde_json::Deserializer::from_str(text).into_iter::<HashMap<String, IgnoredAny>>();
    values.next().and_then(|first| first.ok()).is_some_and(|keys| keys.contains_key("images"))
}

/// A COCO file. Its entries stay unparsed at first, so that their places in the text give their
/// line numbers.
#[derive(Deserialize)]
struct Coco<'a> {
    #[serde(borrow)]
    images: Vec<&'a RawValue>,
    annotations: Vec<&'a RawValue>,
    #[serde(default)]
    categories: Vec<Category>,
}

#[derive(Deserialize)]
struct Category {
    id: Value,
    name: Arc<str>,
}

#[derive(Deserialize)]
struct CocoImage {
    id: Value,
    file_name: String,
    width: Option<f64>,
    height: Option<f64>,
}

#[derive(Deserialize)]
struct Annotation {
    image_id: Value,
    category_id: Option<Value>,
    bbox: [f64; 4],
    #[serde(default)]
    iscrowd: Value,
    score: Option<f64>,
    neighbors: Option<u32>,
}

fn read_coco(text: &str) -> Result<Vec<LabelledPhoto>> {
    let set: Coco = serde_json::from_str(text).map_err(|fault| malformed(1, &fault))?;
    let line_ends: Vec<_> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
    let line_of = |entry: &RawValue| {
        let offset = entry.get().as_ptr().addr() - text.as_ptr().addr();
        1 + line_ends.partition_point(|&end| end < offset)
    };
    // Photos are sorted by id, since COCO's own evaluation ranks equal scores in that order.
    let key = |id: &Value| (id.as_i64(), id.to_string());
    let mut photos = BTreeMap::new();
    for entry in set.images {
        let line = line_of(entry);
        let CocoImage { id, file_name, width, height } =
            serde_json::from_str(entry.get()).map_err(|fault| malformed(line, &fault))?;
        let size = width.zip(height).map(|(width, height)| Size::new(width as u32, height as u32));
        let photo = new_photo(&file_name, line, size.filter(|size| size.area() > 0));
        if photos.insert(key(&id), photo).is_some() {
            return Err(at_line(line, format!("two images have the id {id}")));
        }
    }
    let names: HashMap<_, _> =
        set.categories.into_iter().map(|Category { id, name }| (id, name)).collect();
    for entry in set.annotations {
        let line = line_of(entry);
        let Annotation { image_id, category_id, bbox, iscrowd, score, neighbors } =
            serde_json::from_str(entry.get()).map_err(|fault| malformed(line, &fault))?;
        let photo = photos.get_mut(&key(&image_id));
        let photo =
            photo.ok_or_else(|| at_line(line, format!("no image has the id {image_id}")))?;
        photo.boxes.push(Label {
            bounds: bbox,
            line,
            class: category_id
                .map(|id| names.get(&id).map_or_else(|| id.to_string().into(), Arc::clone)),
            is_crowd: iscrowd == 1 || iscrowd == true,
            score: score.unwrap_or(1.0),
            neighbors: neighbors.unwrap_or(1),
        });
    }
    Ok(photos.into_values().collect())
}
