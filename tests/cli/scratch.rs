//! A scratch directory to run the binary in, and pictures to put there.

use std::fs;
use std::io::Cursor;
use std::path::PathBuf;
use std::process::Command;

use image::{DynamicImage, ImageFormat};
use serde_json::Value;
use tempfile::TempDir;

pub const ASTRONAUT: &[u8] = include_bytes!("../../assets/astronaut.jpg");

/// The astronaut's head and shoulders: one face, off centre, in few enough pixels to be quick.
pub fn face() -> DynamicImage {
    image::load_from_memory(ASTRONAUT).unwrap().crop_imm(140, 20, 220, 180).thumbnail(110, 90)
}

pub fn blank() -> DynamicImage {
    DynamicImage::new_rgb8(40, 30)
}

pub fn encoded(picture: &DynamicImage, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    picture.write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

pub struct Scratch(TempDir);

pub struct Run {
    pub code: i32,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Scratch {
    /// Holds `face.png` and `blank.png`.
    pub fn new() -> Self {
        let scratch = Self(TempDir::new().unwrap());
        scratch.save("face.png", &face());
        scratch.save("blank.png", &blank());
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    /// In the format that the name says.
    pub fn save(&self, name: &str, picture: &DynamicImage) {
        self.write(name, encoded(picture, ImageFormat::from_path(name).unwrap()));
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

    /// Every file below `directory`, hidden ones too.
    pub fn files(&self, directory: &str) -> Vec<String> {
        let root = self.path(directory);
        let entries = walkdir::WalkDir::new(&root).sort_by_file_name().into_iter().flatten();
        let files = entries.filter(|entry| entry.file_type().is_file());
        files.map(|it| slashed(it.path().strip_prefix(&root).unwrap().to_str().unwrap())).collect()
    }

    /// `arguments` are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_haarscan"));
        command.args(arguments.split(' ')).current_dir(&self.0).env("HAARSCAN_DEVICE", "cpu");
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        self.pipe([], arguments)
    }

    pub fn pipe(&self, stdin: impl Into<Vec<u8>>, arguments: &str) -> Run {
        let mut command = assert_cmd::Command::from_std(self.command(arguments));
        let output = command.write_stdin(stdin).output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        Run { code: output.status.code().unwrap(), stdout: output.stdout, stderr }
    }

    /// Runs a command that must succeed without a word on standard error.
    #[track_caller]
    pub fn ok(&self, arguments: &str) -> Run {
        let run = self.run(arguments);
        assert_eq!((run.code, run.stderr.as_str()), (0, ""), "{arguments}");
        run
    }

    /// The detections in the only input.
    #[track_caller]
    pub fn detections(&self, arguments: &str) -> Vec<Value> {
        self.ok(&format!("detect {arguments}")).records()[0]["detections"]
            .as_array()
            .unwrap()
            .clone()
    }

    /// Runs a command that must end with `code`, and say `reason`.
    #[track_caller]
    pub fn fails(&self, code: i32, arguments: &str, reason: &str) -> Run {
        let run = self.run(arguments);
        assert_eq!(run.code, code, "{arguments}: {}", run.stderr);
        assert!(run.stderr.contains(reason), "{arguments}: {}", run.stderr);
        assert!(code != 2 || run.stdout.is_empty(), "{arguments}");
        run
    }
}

impl Run {
    pub fn text(&self) -> &str {
        str::from_utf8(&self.stdout).unwrap()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.stdout).unwrap()
    }

    pub fn records(&self) -> Vec<Value> {
        records(self.text())
    }

    pub fn paths(&self) -> Vec<String> {
        paths(self.text())
    }
}

pub fn records(lines: &str) -> Vec<Value> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn paths(lines: &str) -> Vec<String> {
    records(lines).iter().map(|record| slashed(record["path"].as_str().unwrap())).collect()
}

/// A detection's x, y, width and height.
pub fn rect(detection: &Value) -> [u32; 4] {
    ["x", "y", "width", "height"].map(|field| detection[field].as_u64().unwrap() as u32)
}

fn slashed(path: &str) -> String {
    path.replace(std::path::MAIN_SEPARATOR, "/")
}
