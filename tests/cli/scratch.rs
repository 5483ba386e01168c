//! A scratch directory to run the binary in, and pictures to put there.

use std::collections::BTreeMap;
use std::io::{Cursor, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{fs, thread};

use image::{DynamicImage, ImageFormat};
use serde_json::Value;
use tempfile::TempDir;

use crate::run::{Run, Running, slashed};

pub const ASTRONAUT: &[u8] = include_bytes!("../../assets/astronaut.jpg");

/// The astronaut's head and shoulders: one face, off centre, in few enough pixels to be quick.
pub fn face() -> DynamicImage {
    image::load_from_memory(ASTRONAUT).unwrap().crop_imm(140, 20, 220, 180).thumbnail(110, 90)
}

pub fn blank() -> DynamicImage {
    DynamicImage::new_rgb8(40, 30)
}

/// A file of `tests/data/faults`.
pub fn fault(name: &str) -> Vec<u8> {
    fs::read(format!("tests/data/faults/{name}")).unwrap()
}

/// A file of `tests/data/formats`.
pub fn sample(name: &str) -> Vec<u8> {
    fs::read(format!("tests/data/formats/{name}")).unwrap()
}

pub fn encoded(picture: &DynamicImage, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    picture.write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

/// An EXIF block that holds only an orientation.
pub fn exif(orientation: u8) -> Vec<u8> {
    [b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0", &[orientation][..], &[0; 7]].concat()
}

/// The mean absolute difference between the 8-bit RGB samples of two pictures.
#[track_caller]
pub fn mean_difference(a: &DynamicImage, b: &DynamicImage) -> f64 {
    let (a, b) = (a.to_rgb8(), b.to_rgb8());
    assert_eq!(a.dimensions(), b.dimensions());
    a.iter().zip(&*b).map(|(a, b)| f64::from(a.abs_diff(*b))).sum::<f64>() / a.len() as f64
}

/// A temporary directory, which is removed when this is dropped.
pub struct Scratch(TempDir);

impl Scratch {
    /// A new directory that holds `face.png` and `blank.png`.
    pub fn new() -> Self {
        let scratch = Self(TempDir::new().unwrap());
        scratch.save("face.png", &face());
        scratch.save("blank.png", &blank());
        scratch
    }

    /// A new directory that also holds files of `tests/data/faults`. The `names` are separated by
    /// spaces.
    pub fn with_faults(names: &str) -> Self {
        let scratch = Self::new();
        names.split(' ').for_each(|name| scratch.write(name, fault(name)));
        scratch
    }

    /// A new directory that also holds two different photos, `photos/a.jpg` and `photos/b.jpg`.
    pub fn with_photos() -> Self {
        let scratch = Self::new();
        scratch.save("photos/a.jpg", &face());
        scratch.save("photos/b.jpg", &face().fliph());
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    /// Saves the `picture` in the format that the extension of `name` gives.
    pub fn save(&self, name: &str, picture: &DynamicImage) {
        self.write(name, encoded(picture, ImageFormat::from_path(name).unwrap()));
    }

    /// Opens an existing file, so that its length or its time can be changed.
    pub fn open(&self, name: &str) -> fs::File {
        fs::File::options().write(true).open(self.path(name)).unwrap()
    }

    pub fn remove(&self, name: &str) {
        fs::remove_file(self.path(name)).unwrap();
    }

    #[cfg(unix)]
    pub fn link(&self, name: &str, target: &str) {
        std::os::unix::fs::symlink(target, self.path(name)).unwrap();
    }

    #[cfg(unix)]
    pub fn mode(&self, name: &str) -> u32 {
        std::os::unix::fs::MetadataExt::mode(&self.path(name).metadata().unwrap()) & 0o777
    }

    #[cfg(unix)]
    pub fn set_mode(&self, name: &str, mode: u32) {
        let permissions = std::os::unix::fs::PermissionsExt::from_mode(mode);
        fs::set_permissions(self.path(name), permissions).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    pub fn picture(&self, name: &str) -> DynamicImage {
        image::open(self.path(name)).unwrap()
    }

    /// The pixels of a file as haarscan decodes them. They come from a copy, `pixels.png`, in which
    /// `blur` had no face to cover.
    #[track_caller]
    pub fn pixels(&self, name: &str) -> DynamicImage {
        self.ok(&format!("blur {name} -o pixels.png -c frontalface_alt2 --min-size 99999"));
        self.picture("pixels.png")
    }

    /// The name of every file below `directory`, including hidden ones. Windows always keeps marks
    /// in files, so those are left out there.
    pub fn files(&self, directory: &str) -> Vec<String> {
        let root = self.path(directory);
        let entries = walkdir::WalkDir::new(&root).sort_by_file_name().into_iter();
        let entries =
            entries.filter_entry(|entry| cfg!(unix) || entry.file_name() != ".haarscan-marks");
        let files = entries.flatten().filter(|entry| entry.file_type().is_file());
        files
            .map(|entry| slashed(entry.path().strip_prefix(&root).unwrap().to_str().unwrap()))
            .collect()
    }

    /// Every file below `directory`, with its content.
    pub fn tree(&self, directory: &str) -> BTreeMap<String, Vec<u8>> {
        let content = |name: &str| self.read(&format!("{directory}/{name}"));
        self.files(directory).into_iter().map(|name| (name.clone(), content(&name))).collect()
    }

    /// A command that runs haarscan on the CPU in this directory. The `arguments` are split at
    /// spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_haarscan"));
        command.args(arguments.split(' ')).current_dir(&self.0).env("HAARSCAN_DEVICE", "cpu");
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        self.pipe([], arguments)
    }

    pub fn pipe(&self, stdin: impl Into<Vec<u8>>, arguments: &str) -> Run {
        let mut command = self.command(arguments);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let (mut pipe, bytes) = (child.stdin.take().unwrap(), stdin.into());
        // The command may end without reading it all.
        thread::spawn(move || pipe.write_all(&bytes).ok());
        child.wait_with_output().unwrap().into()
    }

    /// Starts a command, with pipes for all three of its streams.
    pub fn start(&self, arguments: &str) -> Running {
        Running::new(&mut self.command(arguments))
    }

    /// Runs a command that must succeed, and print nothing on standard error.
    #[track_caller]
    pub fn ok(&self, arguments: &str) -> Run {
        self.run(arguments).succeeds()
    }

    /// Runs a command that must succeed, and print `message` on standard error.
    #[track_caller]
    pub fn ok_saying(&self, arguments: &str, message: &str) -> Run {
        self.run(arguments).ends_with(0, message)
    }

    /// The detections that `detect` finds in the first input.
    #[track_caller]
    pub fn detections(&self, arguments: &str) -> Vec<Value> {
        self.ok(&format!("detect {arguments}")).records()[0]["detections"]
            .as_array()
            .unwrap()
            .clone()
    }

    /// Runs a command that must end with `code`, and print `reason` on standard error.
    #[track_caller]
    pub fn fails(&self, code: i32, arguments: &str, reason: &str) -> Run {
        self.run(arguments).ends_with(code, reason)
    }
}
